/* How a fuzz target reports a broken promise. */
#ifndef SX_TEST_FUZZ_REQUIRE_H
#define SX_TEST_FUZZ_REQUIRE_H
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

static inline void require(bool promise)
{
    if (!promise) {
        abort();
    }
}

static inline void require_ok(sx_status status, const sx_error *err)
{
    if (status != SX_OK) {
        fprintf(stderr, "%s\n", err->message);
        abort();
    }
}

#define REQUIRE_OK(call) require_ok(call, err)

#endif
