/* Opening a text as a trace of one stream, and printing what the stream gives. */
#ifndef SX_TEST_LISTED_H
#define SX_TEST_LISTED_H
#include "support/test.h"
#include "trace/trace.h"

typedef struct test_reading {
    sx_trace *trace;
    sx_selector *selector;
    sx_streams streams;
} test_reading;

/* Set what differs from one thread, the default memory, no cache and whole events. */
typedef struct test_read_options {
    sx_pool *pool;
    size_t memory;
    const char *cache;
    bool live;
    sx_select select;
} test_read_options;

/* Close the reading after a failure too. */
sx_status test_open(const sx_format *format, const char *path, test_read_options options,
                    test_reading *out, sx_error *err);
void test_close(test_reading *reading);

/*
 * Reads one batch of up to `capacity` events, and appends a line for each: time, class, CPU if
 * known, and values as JSON. An incident is "!name count message", without the file's name.
 */
sx_flow test_list_batch(sx_stream *stream, size_t capacity, sx_buf *out);
/* The same where reading may fail. */
sx_status test_try_batch(sx_stream *stream, size_t capacity, sx_buf *out, sx_flow *flow,
                         sx_error *err);
/* The same until the stream ends or is idle. */
sx_flow test_list(sx_stream *stream, sx_buf *out);
/* Opens, lists and closes. */
void test_list_file(const sx_format *format, const char *path, test_read_options options,
                    sx_buf *out);

#endif
