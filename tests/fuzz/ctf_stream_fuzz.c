/* The input is metadata, a form feed, and a stream. Batches and projections must not matter. */
#include "base/hash.h"
#include "formats/ctf/stream.h"
#include "fuzz/fuzz.h"
#include "fuzz/require.h"

static sx_status open_bytes(void *user, uint64_t least, sx_ctf_piece *out, sx_error *err)
{
    *out = (sx_ctf_piece){0};
    return least > 0 ? SX_OK : sx_input_from_memory("stream", *(sx_text *)user, &out->input, err);
}

static sx_status select_some(void *user, sx_projection *projection, SX_UNUSED sx_arena *arena,
                             SX_UNUSED sx_error *err)
{
    static const char *const names[] = {"a", "b", "c.a", "cpu_id"};
    projection->names = names;
    projection->count = SX_COUNT(names);
    projection->whole = *(bool *)user;
    return SX_OK;
}

static uint64_t hash_batch(const sx_batch *batch, uint64_t hash)
{
    SX_AUTO_BUF sx_buf text = {0};
    for (const sx_event *event = batch->events; event < batch->events + batch->count; event++) {
        text.size = 0;
        sx_buf_int(&text, event->time_ns);
        sx_buf_int(&text, event->cpu);
        sx_value_encode(&text, sx_list(event->values, event->projection->count));
        hash = sx_hash(sx_buf_text(&text), hash);
        sx_value_encode(&text, sx_list(event->values, sx_projection_width(event->projection)));
    }
    return hash;
}

/* A hash of the events. If `whole`, they are read in small batches, with a seek after each. */
static uint64_t read_all(sx_ctf_catalogue *catalogue, sx_text bytes, bool whole)
{
    sx_selector *selector = NULL;
    sx_ctf_reader *reader = NULL;
    sx_stream *stream = NULL;
    sx_batch batch;
    require(sx_selector_create(select_some, &whole, &selector, NULL) == SX_OK &&
            sx_ctf_reader_create(catalogue, selector, &reader, NULL) == SX_OK &&
            sx_ctf_stream_create(reader, "s", (sx_ctf_feed){open_bytes, &bytes, NULL}, &stream,
                                 NULL) == SX_OK &&
            sx_batch_init(&batch, whole ? 3 : 1024, whole ? 512 : 1 << 16, NULL) == SX_OK);
    uint64_t hash = 0;
    while (batch.flow == SX_FLOW_MORE) {
        sx_batch_reset(&batch);
        require(stream->ops->read(stream, &batch, NULL) == SX_OK);
        hash = hash_batch(&batch, hash);
        SX_AUTO_BUF sx_buf position = {0};
        stream->ops->tell(stream, &position);
        sx_cursor cursor = sx_cursor_of(sx_buf_text(&position));
        require(!whole || stream->ops->seek(stream, &cursor, NULL) == SX_OK);
    }
    sx_batch_free(&batch);
    stream->ops->close(stream);
    sx_ctf_reader_release(reader);
    sx_selector_free(selector);
    return hash;
}

static sx_status open_nothing(SX_UNUSED sx_trace *trace, SX_UNUSED sx_source *source,
                              SX_UNUSED sx_error *err)
{
    return SX_OK;
}

static void close_nothing(SX_UNUSED sx_trace *trace)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const sx_format format = {.open = open_nothing, .close = close_nothing};
    sx_text bytes = {(const char *)data, size};
    sx_text metadata;
    if (!sx_text_next(&bytes, '\f', &metadata)) {
        return 0;
    }
    sx_trace *trace;
    require(sx_trace_open(&format, &(sx_source){.path = "fuzz"}, &trace, NULL) == SX_OK);
    sx_ctf_catalogue catalogue;
    sx_ctf_catalogue_init(&catalogue, trace);
    if (sx_ctf_catalogue_offer(&catalogue, metadata, "metadata", NULL) == SX_OK) {
        require(read_all(&catalogue, bytes, false) == read_all(&catalogue, bytes, true));
    }
    sx_ctf_catalogue_free(&catalogue);
    sx_trace_close(trace);
    return 0;
}
