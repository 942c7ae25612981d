#include "formats/tracedat/tracedat.h"
#include "support/listed.h"

enum {
    PAGE_SIZE = 4096,
    CPUS = 2,
    PAGES_A_CPU = 2,
    SWITCH_ID = 30,
    SWITCH_WORDS = 6,
    UNAME_OPTION = 5,
    LOST_WITH_COUNT = 3, /* The top bits of a page's length. */
};

typedef struct recording {
    bool big_endian;
    size_t long_size;
    sx_buf bytes;
    size_t data_at;
} recording;

static void put(recording *file, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        sx_buf_byte(&file->bytes, (uint8_t)(number >> 8 * (file->big_endian ? size - 1 - i : i)));
    }
}

static void put_string(recording *file, const char *string)
{
    sx_buf_put(&file->bytes, string, strlen(string) + 1);
}

static void put_sized(recording *file, const char *text, size_t size)
{
    put(file, strlen(text), size);
    sx_buf_puts(&file->bytes, text);
}

static void pad_to_page(recording *file)
{
    while (file->bytes.size % PAGE_SIZE != 0) {
        put(file, 0, 1);
    }
}

static void put_layouts(recording *file)
{
    SX_AUTO_BUF sx_buf page = {0};
    sx_buf_printf(&page,
                  "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                  "\tfield: local_t commit;\toffset:8;\tsize:%zu;\tsigned:1;\n"
                  "\tfield: char data;\toffset:%zu;\tsize:4080;\tsigned:1;\n",
                  file->long_size, 8 + file->long_size);
    put_string(file, "header_page");
    put_sized(file, sx_buf_string(&page), 8);
    put_string(file, "header_event");
    put_sized(file, "\n", 8);
}

static void put_formats(recording *file)
{
    put(file, 0, 4);
    put(file, 1, 4);
    put_string(file, "sched");
    put(file, 1, 4);
    put_sized(file,
              "name: sched_switch\nID: 30\nformat:\n"
              "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
              "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
              "\tfield:int prev_state;\toffset:8;\tsize:4;\tsigned:1;\n"
              "\tfield:int next_prio;\toffset:12;\tsize:4;\tsigned:1;\n"
              "\tfield:__data_loc char[] next_comm;\toffset:16;\tsize:4;\tsigned:1;\n"
              "\tfield:__u8 bytes[2];\toffset:22;\tsize:2;\tsigned:0;\n\n"
              "print fmt: \"x prev_state=%s ==>\", "
              "__print_flags(REC->prev_state, \"|\", { 1, \"S\" }, { 64, \"x\" })\n",
              8);
}

/* One switch. Events were lost before CPU 1's second page. */
static void put_page(recording *file, size_t cpu, size_t page)
{
    bool lost = cpu == 1 && page == 1;
    put(file, 1000 * (page + 1) + cpu, 8);
    put(file, (SWITCH_WORDS + 1) * 4 | (lost ? (uint64_t)LOST_WITH_COUNT << 30 : 0),
        file->long_size);
    put(file, file->big_endian ? SWITCH_WORDS << 27 | 10 : 10 << 5 | SWITCH_WORDS, 4);
    put(file, SWITCH_ID, 2);
    put(file, 0, 2);
    put(file, 7, 4);
    put(file, page == 0 ? 1 : 64, 4);
    put(file, (uint64_t)-2, 4);
    put(file, 4 << 16 | 20, 4);
    put_string(file, "abc");
    put(file, lost ? 5 : 0, file->long_size);
    pad_to_page(file);
}

static void record(recording *file)
{
    put_string(file, "\x17\x08\x44tracing6");
    put(file, file->big_endian, 1);
    put(file, file->long_size, 1);
    put(file, PAGE_SIZE, 4);
    put_layouts(file);
    put_formats(file);
    put_sized(file, "", 4);
    put_sized(file, "", 4);
    put_sized(file, "7 app\n", 8);
    put(file, CPUS, 4);
    put_string(file, "options  ");
    put(file, UNAME_OPTION, 2);
    put(file, sizeof "Linux board 3.10.0 ppc", 4);
    put_string(file, "Linux board 3.10.0 ppc");
    put(file, 0, 2);
    put_string(file, "flyrecord");
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        put(file, (1 + cpu * PAGES_A_CPU) * PAGE_SIZE, 8);
        put(file, (size_t)PAGES_A_CPU * PAGE_SIZE, 8);
    }
    file->data_at = file->bytes.size;
    pad_to_page(file);
    for (size_t i = 0; i < (size_t)CPUS * PAGES_A_CPU; i++) {
        put_page(file, i / PAGES_A_CPU, i % PAGES_A_CPU);
    }
}

static const char *save(const recording *file, size_t size)
{
    static const char *folder;
    folder = folder ? folder : test_folder();
    return test_file(folder, "trace.dat", (sx_text){file->bytes.data, size});
}

#define SWITCH(time, cpu, state)                                                                   \
#time " sched_switch cpu" #cpu " {\"tid\":7,\"comm\":\"app\"} {\"prev_state\":\"" #state       \
          "\",\"next_prio\":-2,\"next_comm\":\"abc\",\"bytes\":[99,0]}\n"
#define LOSS "!lost_events 5 the tracer lost 5 events\n"

static void assert_lists(const recording *file, size_t size, const char *wanted)
{
    SX_AUTO_BUF sx_buf got = {0};
    test_list_file(&sx_trace_dat_format, save(file, size), (test_read_options){0}, &got);
    ASSERT_TEXT(sx_buf_text(&got), wanted);
}

TEST(byte_order_and_word_size_change_nothing)
{
    for (size_t i = 0; i < 4; i++) {
        recording file = {.big_endian = i & 1, .long_size = i & 2 ? 8 : 4};
        record(&file);
        assert_lists(&file, file.bytes.size,
                     SWITCH(1010, 0, S) SWITCH(1011, 1, S) LOSS SWITCH(2010, 0, x)
                         SWITCH(2011, 1, x));
        sx_buf_free(&file.bytes);
    }
}

TEST(the_host_is_known_and_a_stream_returns_to_its_place)
{
    recording file = {.long_size = 8};
    record(&file);
    const char *path = save(&file, file.bytes.size);
    SX_AUTO_BUF sx_buf listed = {0};
    SX_AUTO_BUF sx_buf place = {0};
    test_reading reading;
    ASSERT_OK(test_open(&sx_trace_dat_format, path, (test_read_options){0}, &reading, err));
    assert_string_equal(reading.trace->host, "board");
    ASSERT_TEXT(sx_value_text(sx_value_find(reading.trace->env, SX_LITERAL("machine"))), "ppc");
    test_list_batch(reading.streams.items[0], 3, &listed);
    reading.streams.items[0]->ops->tell(reading.streams.items[0], &place);
    test_close(&reading);

    ASSERT_OK(test_open(&sx_trace_dat_format, path, (test_read_options){0}, &reading, err));
    sx_stream *stream = reading.streams.items[0];
    sx_cursor position = sx_cursor_of(sx_buf_text(&place));
    ASSERT_OK(stream->ops->seek(stream, &position, err));
    listed.size = 0;
    test_list(stream, &listed);
    ASSERT_TEXT(sx_buf_text(&listed), SWITCH(2011, 1, x));
    test_close(&reading);
    sx_buf_free(&file.bytes);
}

TEST(a_cut_file_keeps_its_whole_pages)
{
    recording file = {.big_endian = true, .long_size = 4};
    record(&file);
    assert_lists(&file, 2 * PAGE_SIZE + 100,
                 "!damaged_input 1 the file is cut off; what came before that was read\n" SWITCH(
                     1010, 0, S));
    test_reading reading;
    ASSERT_FAILS(
        test_open(&sx_trace_dat_format, save(&file, 300), (test_read_options){0}, &reading, err),
        SX_ECORRUPT, "cut off");
    test_close(&reading);
    sx_buf_free(&file.bytes);
}

TEST(a_damaged_page_costs_only_the_rest_of_its_cpu)
{
    recording file = {.long_size = 8};
    record(&file);
    memset(file.bytes.data + (size_t)2 * PAGE_SIZE + 8, 0x7f, 3);
    assert_lists(
        &file, file.bytes.size,
        "!bad_records 1 CPU 0: its data is damaged; the events before that were read\n" SWITCH(
            1010, 0, S) SWITCH(1011, 1, S) LOSS SWITCH(2011, 1, x));
    sx_buf_free(&file.bytes);
}

TEST(damaged_headers_give_events_or_an_error)
{
    uint64_t seed = 1;
    size_t refused = 0;
    for (int round = 0; round < 24; round++) {
        recording file = {.long_size = 8};
        record(&file);
        file.bytes.data[test_random(&seed, file.data_at)] ^= (char)(1 + test_random(&seed, 255));
        test_reading reading;
        SX_AUTO_BUF sx_buf listed = {0};
        if (test_open(&sx_trace_dat_format, save(&file, file.bytes.size), (test_read_options){0},
                      &reading, err) == SX_OK) {
            assert_int_equal(test_list(reading.streams.items[0], &listed), SX_FLOW_END);
        } else {
            assert_non_null(strstr(err->message, "trace.dat: "));
            refused++;
        }
        test_close(&reading);
        sx_buf_free(&file.bytes);
    }
    assert_true(refused > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byte_order_and_word_size_change_nothing),
        cmocka_unit_test(the_host_is_known_and_a_stream_returns_to_its_place),
        cmocka_unit_test(a_cut_file_keeps_its_whole_pages),
        cmocka_unit_test(a_damaged_page_costs_only_the_rest_of_its_cpu),
        cmocka_unit_test(damaged_headers_give_events_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
