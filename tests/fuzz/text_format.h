/* For the fuzz targets of text formats. */
#ifndef SX_TEST_FUZZ_TEXT_FORMAT_H
#define SX_TEST_FUZZ_TEXT_FORMAT_H
#include "support/listed.h"

#include <stdio.h>

/* Text as a pipe or a TCP connection brings it: so many bytes at a time, with pauses between. */
typedef struct trickle {
    sx_input input;
    sx_text rest;
    size_t step;
    bool pausing;
} trickle;

static inline sx_status read_trickle(sx_input *input, char *to, size_t size, size_t *got,
                                     SX_UNUSED sx_error *err)
{
    trickle *self = (trickle *)input;
    self->pausing = !self->pausing;
    *got = self->pausing ? 0 : SX_MIN(SX_MIN(size, self->step), self->rest.size);
    input->ended = self->rest.size == 0;
    memcpy(to, self->rest.data, *got);
    self->rest = (sx_text){self->rest.data + *got, self->rest.size - *got};
    return SX_OK;
}

static inline void close_trickle(SX_UNUSED sx_input *input)
{
}

/* What comes before a failure depends on how the text arrived, so then nothing is listed. */
static inline void list_all(sx_stream *stream, sx_buf *out)
{
    sx_status status = SX_OK;
    for (sx_flow flow = SX_FLOW_MORE; status == SX_OK && flow != SX_FLOW_END;) {
        status = test_try_batch(stream, 100, out, &flow, NULL);
    }
    out->size = status == SX_OK ? out->size : 0;
}

/* Lists nothing if the format refuses the text. */
static inline void list_source(const sx_format *format, sx_source *source, size_t memory,
                               sx_buf *out)
{
    static sx_resources resources;
    resources = resources.scratch ? resources : test_resources();
    resources.memory = memory;
    test_reading reading = {0};
    if (sx_selector_create(sx_select_whole, NULL, &reading.selector, NULL) != SX_OK) {
        abort();
    }
    sx_read_options options = {.selector = reading.selector, .resources = resources};
    format->detect(source);
    if (sx_trace_open(format, source, &reading.trace, NULL) == SX_OK &&
        format->streams(reading.trace, &options, &reading.streams, NULL) == SX_OK) {
        list_all(reading.streams.items[0], out);
    }
    test_close(&reading);
    sx_input_close(source->input);
}

static inline void fuzz_list(const sx_format *format, sx_text text, size_t memory, sx_buf *out)
{
    sx_source source = {.path = "fuzzed text", .head = text, .asked = format};
    if (sx_input_from_memory(source.path, text, &source.input, NULL) != SX_OK) {
        abort();
    }
    list_source(format, &source, memory, out);
}

static inline void fuzz_follow(const sx_format *format, sx_text text, size_t step, sx_buf *out)
{
    static const sx_input_ops ops = {read_trickle, NULL, close_trickle};
    trickle input = {{.ops = &ops, .name = "fuzzed text", .live = true}, text, step, false};
    sx_source source = {.path = input.input.name,
                        .input = &input.input,
                        .head = text,
                        .asked = format,
                        .live = true};
    list_source(format, &source, 1 << 20, out);
}

/*
 * Any text gives the same result in one chunk as in the smallest ones. One of odd size is read as a
 * live source, and gives the same however it arrives.
 */
static inline void fuzz_text_format(const sx_format *format, const uint8_t *data, size_t size)
{
    sx_text text = {(const char *)data, size};
    SX_AUTO_BUF sx_buf whole = {0};
    SX_AUTO_BUF sx_buf pieces = {0};
    if (size % 2 == 1) {
        fuzz_follow(format, text, size, &whole);
        fuzz_follow(format, text, 1 + size / 32, &pieces);
    } else {
        fuzz_list(format, text, 1 << 20, &whole);
        fuzz_list(format, text, 1, &pieces);
    }
    if (!sx_text_equal(sx_buf_text(&whole), sx_buf_text(&pieces))) {
        fprintf(stderr, "whole:\n%s\nin pieces:\n%s\n", sx_buf_string(&whole),
                sx_buf_string(&pieces));
        abort();
    }
}

#endif
