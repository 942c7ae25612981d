/*
 * What a fuzz target, tests/fuzz/NAME_fuzz.c, defines. `./dev fuzz NAME` runs it under libFuzzer,
 * and `./dev test` under driver.c. Both start from the files in tests/fuzz/seeds/NAME/.
 */
#ifndef SX_TEST_FUZZ_H
#define SX_TEST_FUZZ_H
#include <stddef.h>
#include <stdint.h>

/* Returns 0. A fault is a crash, a leak, a hang or abort(). */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* How many mutations of its seeds driver.c runs. A slow target defines a smaller number. */
extern size_t fuzz_mutants;

#endif
