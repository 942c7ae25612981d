#include "base/json_read.h"
#include "formats/jsonl/jsonl.h"
#include "support/listed.h"
#include "trace/event_log.h"

static const sx_field fields[] = {{"n", SX_IN_PAYLOAD, SX_INT}, {"tid", SX_IN_CONTEXT, SX_INT}};
static const sx_event_class tick = {.name = "tick", .fields = fields, .field_count = 2};
static const sx_projection whole = {.event_class = &tick, .whole = true};

/* `records` is JSON: the context and the payload. */
static void add(sx_event_log *log, int64_t time_ns, int32_t cpu, const char *records, sx_error *err)
{
    SX_AUTO_ARENA sx_arena arena = {0};
    sx_value pair;
    ASSERT_OK(sx_json_parse(sx_text_of(records), &arena, &pair, err));
    ASSERT_OK(sx_event_log_add(log, &(sx_event){time_ns, &whole, pair.items, cpu}, err));
}

static sx_stream *read_log(const char *path, uint64_t length, sx_select select,
                           test_reading *reading, sx_error *err)
{
    sx_source source = {.path = "log"};
    sx_stream *stream;
    *reading = (test_reading){0};
    ASSERT_OK(sx_input_from_memory("log", SX_LITERAL(""), &source.input, err));
    ASSERT_OK(sx_trace_open(&sx_jsonl_format, &source, &reading->trace, err));
    ASSERT_OK(sx_selector_create(select, NULL, &reading->selector, err));
    ASSERT_OK(sx_event_log_read(reading->trace, path, length, reading->selector, &stream, err));
    assert_true(SX_VEC_PUSH(&reading->streams, stream));
    return stream;
}

static void assert_log(const char *path, uint64_t length, sx_select select, const char *wanted,
                       sx_error *err)
{
    SX_AUTO_BUF sx_buf got = {0};
    test_reading reading;
    test_list(read_log(path, length, select, &reading, err), &got);
    ASSERT_TEXT(sx_buf_text(&got), wanted);
    test_close(&reading);
}

static sx_status select_some(SX_UNUSED void *user, sx_projection *projection,
                             SX_UNUSED sx_arena *arena, SX_UNUSED sx_error *err)
{
    static const char *const names[] = {"a.b", "tid", "context.tid", "a", "a.b"};
    projection->names = names;
    projection->count = SX_COUNT(names);
    return SX_OK;
}

static sx_event_log *start_log(const char **path, bool compress, sx_error *err)
{
    sx_event_log *log;
    *path = test_file(test_folder(), "log", SX_LITERAL("older"));
    ASSERT_OK(sx_event_log_open(*path, 0, compress, &log, err));
    return log;
}

TEST(events_and_incidents_read_back_whole_or_projected)
{
    const char *path;
    uint64_t length;
    sx_event_log *log = start_log(&path, true, err);
    add(log, 5, 3, "[{\"tid\":1},{\"l\":[1,{\"x\":2}],\"a\":{\"b\":\"t\",\"c\":-1.5},\"tid\":-2}]",
        err);
    ASSERT_OK(sx_event_log_add_incident(log, &(sx_incident){"lost", "why", .count = 4}, err));
    add(log, INT64_MIN, SX_NO_CPU, "[{\"tid\":1},{\"tid\":null}]", err);
    ASSERT_OK(sx_event_log_flush(log, true, &length, err));
    sx_event_log_close(log);
    assert_log(
        path, length, sx_select_whole,
        "5 tick cpu3 {\"tid\":1} {\"l\":[1,{\"x\":2}],\"a\":{\"b\":\"t\",\"c\":-1.5},\"tid\":-2}\n"
        "!lost 4 why\n-9223372036854775808 tick {\"tid\":1} {\"tid\":null}\n",
        err);
    assert_log(path, length, select_some,
               "5 tick cpu3 \"t\" -2 1 {\"b\":\"t\",\"c\":-1.5} \"t\"\n!lost 4 why\n"
               "-9223372036854775808 tick null 1 1 null null\n",
               err);
}

TEST(reopening_at_a_recorded_length_drops_what_came_after)
{
    const char *path;
    uint64_t kept;
    uint64_t length;
    sx_event_log *log = start_log(&path, false, err);
    add(log, 1, 0, "[null,{\"n\":1}]", err);
    ASSERT_OK(sx_event_log_flush(log, false, &kept, err));
    add(log, 2, 0, "[null,{\"dropped\":2}]", err);
    ASSERT_OK(sx_event_log_flush(log, false, &length, err));
    sx_event_log_close(log);
    assert_log(path, kept, sx_select_whole, "1 tick cpu0 {\"n\":1}\n", err);
    ASSERT_FAILS(sx_event_log_open(path, length + 1, true, &log, err), SX_ECORRUPT, "length");
    ASSERT_OK(sx_event_log_open(path, kept, true, &log, err));
    add(log, 3, 0, "[null,{\"m\":3}]", err);
    add(log, 4, 0, "[null,{\"n\":4}]", err);
    ASSERT_OK(sx_event_log_flush(log, false, &length, err));
    sx_event_log_close(log);
    assert_log(path, length, sx_select_whole,
               "1 tick cpu0 {\"n\":1}\n3 tick cpu0 {\"m\":3}\n4 tick cpu0 {\"n\":4}\n", err);
}

TEST(ever_new_keys_and_long_values_read_back_from_any_position)
{
    SX_AUTO_BUF sx_buf wanted = {0};
    SX_AUTO_BUF sx_buf got = {0};
    SX_AUTO_BUF sx_buf text = {0};
    const char *path;
    uint64_t length;
    sx_event_log *log = start_log(&path, true, err);
    for (int i = 0; i < 2000; i++) {
        text.size = 0;
        sx_buf_printf(&text, "[null,{\"%0*d\":\"%0*d\"}]", i % 500 ? 900 : 5000, i,
                      i % 700 ? 1 : 70000, i);
        add(log, i, SX_NO_CPU, sx_buf_string(&text), err);
        sx_buf_printf(&wanted, "%d tick %.*s\n", i, (int)text.size - 7, text.data + 6);
    }
    ASSERT_OK(sx_event_log_flush(log, false, &length, err));
    sx_event_log_close(log);
    text.size = 0;
    for (sx_flow flow = SX_FLOW_MORE; flow == SX_FLOW_MORE;) {
        test_reading reading;
        sx_stream *stream = read_log(path, length, sx_select_whole, &reading, err);
        sx_cursor position = sx_cursor_of(sx_buf_text(&text));
        ASSERT_OK(text.size > 0 ? stream->ops->seek(stream, &position, err) : SX_OK);
        flow = test_list_batch(stream, 300, &got);
        text.size = 0;
        stream->ops->tell(stream, &text);
        test_close(&reading);
    }
    ASSERT_TEXT(sx_buf_text(&got), sx_buf_string(&wanted));
}

TEST(damage_to_any_byte_is_an_error_that_spares_earlier_blocks)
{
    SX_AUTO_BUF sx_buf bytes = {0};
    const char *path;
    uint64_t first;
    uint64_t length;
    sx_event_log *log = start_log(&path, false, err);
    add(log, 1, SX_NO_CPU, "[null,{\"n\":1}]", err);
    ASSERT_OK(sx_event_log_flush(log, false, &first, err));
    add(log, 2, SX_NO_CPU, "[null,{\"m\":2}]", err);
    ASSERT_OK(sx_event_log_flush(log, false, &length, err));
    sx_event_log_close(log);
    ASSERT_OK(sx_file_load(path, SIZE_MAX, &bytes, err));
    for (size_t at = first; at < length; at++) {
        SX_AUTO_BUF sx_buf got = {0};
        test_reading reading;
        bytes.data[at] ^= 0x10;
        ASSERT_OK(sx_file_replace(path, sx_buf_text(&bytes), false, err));
        bytes.data[at] ^= 0x10;
        sx_stream *stream = read_log(path, length, sx_select_whole, &reading, err);
        test_list_batch(stream, 1, &got);
        ASSERT_TEXT(sx_buf_text(&got), "1 tick {\"n\":1}\n");
        sx_batch batch;
        ASSERT_OK(sx_batch_init(&batch, 1, 1 << 16, err));
        ASSERT_FAILS(stream->ops->read(stream, &batch, err), SX_ECORRUPT, "offset");
        sx_batch_free(&batch);
        test_close(&reading);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_and_incidents_read_back_whole_or_projected),
        cmocka_unit_test(reopening_at_a_recorded_length_drops_what_came_after),
        cmocka_unit_test(ever_new_keys_and_long_values_read_back_from_any_position),
        cmocka_unit_test(damage_to_any_byte_is_an_error_that_spares_earlier_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
