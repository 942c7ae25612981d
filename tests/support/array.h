/* A trace whose events are an array in memory. */
#ifndef SX_TEST_ARRAY_H
#define SX_TEST_ARRAY_H
#include "trace/trace.h"

typedef struct test_array_event {
    int64_t time_ns;
    const char *name; /* NULL marks a place where events were lost. */
    int32_t cpu;
    sx_value fields; /* A record. */
} test_array_event;

/* The events are in time order, and outlive the trace with all that they point to. */
sx_status test_array_trace_open(const char *name, const test_array_event *events, size_t count,
                                sx_trace **out, sx_error *err);

#endif
