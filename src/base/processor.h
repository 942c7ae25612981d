/* Instructions that only some processors have, each behind a choice at run time. */
#ifndef SX_BASE_PROCESSOR_H
#define SX_BASE_PROCESSOR_H
#include <stddef.h>
#include <stdint.h>

enum {
    SX_CACHE_LINE_BYTES = 64,
};

/*
 * Compiles a function twice, for any x86-64 and for one with AVX2 and BMI2, and has the loader pick
 * one. What is inlined in it is compiled twice too. Sanitizers cannot run the loader's choice.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 &&                                 \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define SX_CLONED __attribute__((target_clones("default", "arch=x86-64-v3")))
#else
#define SX_CLONED
#endif

/*
 * Asks for the line that lies `ahead` of an address, even past its buffer, in order to write to it.
 * Use it on memory that another core has read since it was last written: taking a line back can
 * cost several times as much as filling it, and a plain prefetch only gets a copy to read. On
 * x86-64 the compiler gives nothing else, since the oldest processors lack the instruction.
 */
static inline void sx_prefetch_to_write(const void *address, size_t ahead)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a sum of pointers must stay within its buffer. */
    const char *line = (const char *)((uintptr_t)address + ahead);
#ifdef __x86_64__
    if (__builtin_expect(__builtin_cpu_supports("avx2") != 0, 1)) {
        __asm__("prefetchw (%0)" : : "r"(line));
    }
#else
    __builtin_prefetch(line, 1);
#endif
}

#endif
