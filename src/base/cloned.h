/* Letting the compiler use newer instructions, on the processors that have them. */
#ifndef SX_BASE_CLONED_H
#define SX_BASE_CLONED_H

/*
 * Compiles a function twice, for any x86-64 and for one with AVX2 and BMI2, and has the loader pick
 * one. What is inlined in it is compiled twice too. Sanitizers cannot run the loader's choice.
 */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__) &&                     \
    !defined(__SANITIZE_THREAD__)
#define SX_CLONED __attribute__((target_clones("default", "arch=x86-64-v3")))
#else
#define SX_CLONED
#endif

#endif
