/*
 * The input is a count of definitions, those, and then the bytes of one block of records. They are
 * written with right checksums, which a fuzzer could never find.
 */
#include "formats/jsonl/jsonl.h"
#include "fuzz/fuzz.h"
#include "support/listed.h"
#include "trace/log/coding.h"

static void write_log(sx_cursor in, sx_log_file *file)
{
    sx_log_blocks blocks = {0};
    for (size_t count = sx_cursor_count(&in); count > 0; count--) {
        uint32_t number;
        sx_log_table_add(file->table, sx_cursor_blob(&in), SX_LOG_TABLE_LIMIT, &number, NULL);
    }
    sx_log_blocks_open(&blocks);
    blocks.count = sx_cursor_left(&in) + 1;
    sx_buf_put(&blocks.bytes, in.at, sx_cursor_left(&in));
    if (sx_log_file_append(file, &blocks, NULL) != SX_OK) {
        abort();
    }
    sx_buf_free(&blocks.bytes);
}

static void read_all(sx_stream *stream)
{
    sx_batch batch;
    if (sx_batch_init(&batch, 100, 1 << 16, NULL) != SX_OK) {
        abort();
    }
    for (sx_status status = SX_OK; status == SX_OK && batch.flow == SX_FLOW_MORE;) {
        SX_AUTO_BUF sx_buf text = {0};
        sx_batch_reset(&batch);
        status = stream->ops->read(stream, &batch, NULL);
        for (size_t i = 0; i < batch.count; i++) {
            const sx_event *event = &batch.events[i];
            sx_value_print(&text, sx_list(event->values, sx_projection_width(event->projection)));
        }
    }
    sx_batch_free(&batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *folder;
    sx_log_table table = SX_LOG_TABLE_INIT;
    sx_log_file file = {.name = "fuzzed log", .table = &table, .compress = size % 2};
    sx_source source = {.path = file.name};
    test_reading reading = {0};
    sx_stream *stream;
    folder = folder ? folder : test_folder();
    if (sx_file_temporary(folder, &file.fd, NULL) != SX_OK ||
        sx_input_from_memory(file.name, SX_LITERAL(""), &source.input, NULL) != SX_OK ||
        sx_trace_open(&sx_jsonl_format, &source, &reading.trace, NULL) != SX_OK ||
        sx_selector_create(sx_select_whole, NULL, &reading.selector, NULL) != SX_OK) {
        abort();
    }
    write_log(sx_cursor_of((sx_text){(const char *)data, size}), &file);
    sx_log_extent extent = {file.fd, file.name, SX_LOG_START, file.length};
    if (sx_log_stream_open(reading.trace, extent, reading.selector, &stream, NULL) != SX_OK) {
        abort();
    }
    read_all(stream);
    sx_cursor position = sx_cursor_of((sx_text){(const char *)data, size});
    if (stream->ops->seek(stream, &position, NULL) == SX_OK) {
        read_all(stream);
    }
    stream->ops->close(stream);
    test_close(&reading);
    sx_file_close(&file.fd);
    sx_log_file_free(&file);
    sx_log_table_free(&table);
    return 0;
}
