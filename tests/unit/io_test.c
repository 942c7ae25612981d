#include "analyses/intervals/pending.h"
#include "support/analysed.h"
#include "views/io/io.h"

#define LTTNG "0 !env tracer_name=lttng-modules kernel_release=6.1.0-amd64\n"
#define PLACES "sector,size,start,end,wait,service"
#define ASSERT_ROWS(table, columns, query, rows)                                                   \
    assert_string_equal(test_rows(store, table, columns, query), rows)

static const char map[] =
    "rules:\n"
    "- {on: queue, emit: io.queue, with: {device: sda, sector: at, size: size, direction: read}}\n"
    "- {on: issue, emit: io.issue, with: {device: sda, sector: at, size: size, direction: read}}\n"
    "- {on: done, emit: io.complete, with: {device: sda, sector: at}}\n";

static sx_query between(int64_t start, int64_t end)
{
    sx_query query = SX_QUERY_ALL;
    query.range = (sx_range){start, end};
    return query;
}

TEST(a_request_waits_is_served_and_counts_where_it_completes)
{
    AUTO_STORE store =
        test_analyse(LTTNG "0 lttng_statedump_block_device dev=8388608 diskname=sda\n"
                           "0 lttng_statedump_block_device dev=8388609 diskname=sda1\n"
                           "10 block_getrq dev=8388608 sector=8 nr_sector=8 rwbs=4\n"
                           "12 block_rq_insert dev=8388608 sector=8 nr_sector=8 rwbs=4\n"
                           "20 block_rq_issue dev=8388608 sector=8 nr_sector=8 rwbs=4\n"
                           "30 block_rq_issue dev=8388608 sector=64 nr_sector=2 rwbs=33\n"
                           "30 block_rq_issue dev=8388624 sector=8 nr_sector=8 rwbs=2\n"
                           "40 block_rq_complete dev=8388608 sector=8 nr_sector=8 rwbs=4\n"
                           "70 block_rq_complete dev=8388608 sector=64 nr_sector=2 rwbs=33\n"
                           "100 block_rq_complete dev=8388624 sector=8 nr_sector=8 rwbs=2\n",
                     NULL);
    ASSERT_ROWS("io_requests", "disk,direction," PLACES, NULL,
                "sda read 8 4096 10 40 10 20\n"
                "sda write 64 1024 30 70 0 40\n"
                "8:16 discard 8 4096 30 100 0 70\n");
    const char *totals = "disk,reads,writes,others,read,written,latency,max_depth";
    ASSERT_ROWS("disks", totals, NULL, "sda 1 1 0 4096 1024 35 2\n8:16 0 0 1 0 0 70 1\n");
    sx_query query = between(40, 70);
    ASSERT_ROWS("disks", totals, &query, "sda 1 0 0 4096 0 30 1\n8:16 0 0 0 0 0 - 1\n");
    query = between(0, 40);
    query.filter = "disk == 'sda' && busy == 50 && mean_depth == 0.75";
    ASSERT_ROWS("disks", "device,read", &query, "8:0 0\n");
}

TEST(merged_requests_are_one_whether_or_not_the_merges_are_recorded)
{
    AUTO_STORE store =
        test_analyse(LTTNG "10 block_getrq dev=1 sector=16 nr_sector=8 rwbs=1\n"
                           "11 block_bio_frontmerge dev=1 sector=8 nr_sector=8 rwbs=1\n"
                           "12 block_getrq dev=1 sector=32 nr_sector=8 rwbs=1\n"
                           "13 block_bio_backmerge dev=1 sector=24 nr_sector=8 rwbs=1\n"
                           "14 block_rq_merge dev=1 sector=32 nr_sector=8 rwbs=1\n"
                           "20 block_rq_issue dev=1 sector=8 nr_sector=32 rwbs=1\n"
                           "30 block_rq_complete dev=1 sector=8 nr_sector=32 rwbs=1\n"
                           "40 block_rq_insert dev=1 sector=124 nr_sector=8 rwbs=1\n"
                           "41 block_rq_insert dev=1 sector=100 nr_sector=8 rwbs=1\n"
                           "42 block_rq_insert dev=1 sector=108 nr_sector=8 rwbs=1\n"
                           "50 block_rq_issue dev=1 sector=100 nr_sector=32 rwbs=1\n"
                           "60 block_rq_complete dev=1 sector=100 nr_sector=32 rwbs=1\n",
                     NULL);
    ASSERT_ROWS("io_requests", PLACES, NULL, "8 16384 10 30 10 10\n100 16384 40 60 10 10\n");
    sx_query query = between(13, 20);
    query.filter = "attribute == '1/waiting'";
    query.sort = "+end";
    ASSERT_ROWS("states", "end,value", &query, "14 2\n20 1\n");
}

TEST(a_request_outlasts_requeues_and_partial_completions)
{
    AUTO_STORE store =
        test_analyse(LTTNG "10 block_rq_issue dev=1 sector=8 nr_sector=24 rwbs=4\n"
                           "20 block_rq_complete dev=1 sector=8 nr_sector=8 rwbs=4 error=0\n"
                           "21 block_rq_requeue dev=1 sector=16 nr_sector=16 rwbs=4\n"
                           "22 block_rq_insert dev=1 sector=16 nr_sector=16 rwbs=4\n"
                           "30 block_rq_issue dev=1 sector=16 nr_sector=16 rwbs=4\n"
                           "40 block_rq_complete dev=1 sector=16 nr_sector=8 rwbs=4 error=-5\n"
                           "50 block_rq_complete dev=1 sector=24 nr_sector=8 rwbs=4 error=0\n",
                     NULL);
    ASSERT_ROWS("io_requests", PLACES ",status", NULL, "8 12288 10 50 20 20 -5\n");
    ASSERT_ROWS("disks", "reads,read,max_depth", NULL, "1 8192 1\n");
}

#define FORCED_WRITE                                                                               \
    "10 block_getrq dev=1 sector=96 nr_sector=2 rwbs=1633\n"                                       \
    "20 block_rq_issue dev=1 sector=0 nr_sector=0 rwbs=1280\n"                                     \
    "30 block_rq_complete dev=1 sector=0xffffffffffffffff nr_sector=0 rwbs=1280\n"                 \
    "40 block_rq_issue dev=1 sector=96 nr_sector=2 rwbs=97\n"                                      \
    "50 block_rq_complete dev=1 sector=96 nr_sector=2 rwbs=97\n"                                   \
    "60 block_rq_complete dev=1 sector=96 nr_sector=0 rwbs=97\n"

TEST(a_flush_is_a_request_of_its_own_and_its_write_completes_once)
{
    AUTO_STORE store = test_analyse(LTTNG FORCED_WRITE, NULL);
    ASSERT_ROWS("io_requests", "direction," PLACES, NULL,
                "write 96 1024 10 50 30 10\nflush - 0 20 30 0 10\n");
    assert_int_equal(sx_notes_count(&store->notes, "unmatched_io_completions"), 0);
}

TEST(flushes_that_an_old_kernel_never_completes_are_left_out)
{
    AUTO_STORE store = test_analyse("0 !env tracer_name=lttng-modules kernel_release=3.10.0\n"
                                    "20 block_rq_issue dev=1 sector=0 nr_sector=0 rwbs=257\n"
                                    "30 block_rq_issue dev=1 sector=8 nr_sector=8 rwbs=1\n",
                                    NULL);
    ASSERT_ROWS("io_requests", "direction", NULL, "write\n");
}

TEST(requests_cut_by_the_start_a_gap_or_the_end_have_no_duration)
{
    AUTO_STORE store = test_analyse(LTTNG "10 block_rq_complete dev=1 sector=8 nr_sector=8 rwbs=4\n"
                                          "20 block_rq_issue dev=1 sector=16 nr_sector=8 rwbs=4\n"
                                          "30 !lost cpu=1\n"
                                          "40 block_rq_issue dev=1 sector=24 nr_sector=8 rwbs=4\n"
                                          "50 block_getrq dev=1 sector=32 nr_sector=8 rwbs=4\n",
                                    NULL);
    ASSERT_ROWS("io_requests", "sector,duration,wait", NULL, "16 - 0\n24 - 0\n32 - -\n");
    ASSERT_ROWS("disks", "reads,read,max_depth", NULL, "0 4096 1\n");
    assert_int_equal(sx_notes_count(&store->notes, "unmatched_io_completions"), 1);
    assert_int_equal(sx_notes_count(&store->notes, "abandoned_io_requests"), 1);
    assert_int_equal(sx_notes_count(&store->notes, "unfinished_io_requests"), 2);
}

TEST(requests_that_never_complete_are_bounded)
{
    SX_AUTO_BUF sx_buf events = {0};
    for (int i = 0; i < SX_MAX_PENDING + 3; i++) {
        sx_buf_printf(&events, "%d issue sda=a at=%d size=512\n", i, i);
    }
    AUTO_STORE store = test_analyse(sx_buf_string(&events), map);
    assert_int_equal(sx_notes_count(&store->notes, "abandoned_io_requests"), 3);
    ASSERT_ROWS("disks", "max_depth", NULL, "65536\n");
}

TEST(a_completion_needs_no_size_and_a_wrong_size_is_skipped)
{
    AUTO_STORE store = test_analyse("10 queue sda=flash at=4 size=100\n"
                                    "15 issue sda=flash at=9 size=-1\n"
                                    "20 done sda=flash at=4\n",
                                    map);
    ASSERT_ROWS("io_requests", "disk,size,duration,wait", NULL, "flash 100 10 -\n");
    ASSERT_ROWS("disks", "read", NULL, "100\n");
    assert_int_equal(sx_notes_count(&store->notes, "skipped_io_facts"), 1);
}

#define RUNS(tid, name)                                                                            \
    "sched_switch cpu=0 prev_tid=0 prev_state=0 next_tid=" #tid " next_comm=" #name "\n"

TEST(a_thread_counts_what_its_calls_return_and_a_reused_id_starts_anew)
{
    AUTO_STORE store = test_analyse(
        LTTNG "1 syscall_exit_read cpu=0 ret=1\n"
              "5 " RUNS(7, cat) "10 syscall_exit_read cpu=0 ret=100\n"
                                "11 syscall_exit_read cpu=0 ret=-11\n"
                                "12 syscall_exit_readlink cpu=0 ret=9\n"
                                "13 compat_syscall_exit_pwrite64 cpu=0 ret=20\n"
                                "14 syscall_exit_sendfile64 cpu=0 ret=3\n"
                                "20 sched_switch cpu=0 prev_tid=7 prev_state=16 next_tid=0\n"
                                "21 sched_process_free cpu=0 tid=7\n"
                                "30 " RUNS(7, dd) "40 syscall_exit_writev cpu=0 ret=5\n",
        NULL);
    ASSERT_ROWS("thread_io", "tid,name,read,written", NULL, "7 cat 103 23\n7 dd 0 5\n");
    sx_query query = between(11, 14);
    ASSERT_ROWS("thread_io", "name,read,written", &query, "cat 0 20\n");
    assert_int_equal(sx_notes_count(&store->notes, "skipped_io_facts"), 1);
}

TEST(where_all_calls_share_one_exit_the_entry_tells_the_direction)
{
    AUTO_STORE store = test_analyse(LTTNG "5 " RUNS(7, cat) "10 sys_read cpu=0\n"
                                                            "11 exit_syscall cpu=0 ret=100\n"
                                                            "12 sys_mmap cpu=0\n"
                                                            "13 exit_syscall cpu=0 ret=4096\n"
                                                            "14 sys_splice cpu=0\n"
                                                            "15 exit_syscall cpu=0 ret=7\n"
                                                            "16 sys_write cpu=0\n"
                                                            "17 !lost cpu=1\n"
                                                            "18 exit_syscall cpu=0 ret=8192\n",
                                    NULL);
    ASSERT_ROWS("thread_io", "tid,read,written", NULL, "7 107 7\n");
}

TEST(linuxs_own_tracepoints_give_requests_and_transfers)
{
    AUTO_STORE store =
        test_analyse("0 !env tracer_name=perf release=6.1.0 machine=aarch64\n"
                     "10 block:block_getrq perf_tid=7 dev=1 sector=96 nr_sector=2 rwbs=FWFSM\n"
                     "20 block:block_rq_issue perf_tid=3 dev=1 sector=0 nr_sector=0 rwbs=FF\n"
                     "30 block:block_rq_complete dev=1 sector=-1 nr_sector=0 rwbs=FF\n"
                     "40 block:block_rq_issue perf_tid=3 dev=1 sector=96 nr_sector=2 rwbs=WSM\n"
                     "50 block:block_rq_complete dev=1 sector=96 nr_sector=2 rwbs=WSM\n"
                     "60 block:block_rq_complete dev=1 sector=96 nr_sector=0 rwbs=WSM\n"
                     "70 raw_syscalls:sys_exit perf_tid=7 id=63 ret=10\n"
                     "71 raw_syscalls:sys_exit perf_tid=7 id=0 ret=1000\n"
                     "72 raw_syscalls:sys_exit perf_tid=7 id=71 ret=1\n"
                     "73 syscalls:sys_exit_write perf_tid=7 ret=20\n",
                     NULL);
    ASSERT_ROWS("io_requests", "direction,tid,start,end", NULL, "write 7 10 50\nflush 3 20 30\n");
    ASSERT_ROWS("thread_io", "tid,read,written", NULL, "7 11 21\n");
}

/* Each track's label, and for a series its two points. */
static void assert_chart(const sx_graph *graph, const sx_store *store, const char *wanted)
{
    sx_error *err = &(sx_error){0};
    const int64_t times[] = {0, SX_SECOND_NS, 3 * SX_SECOND_NS};
    sx_tracks tracks = {0};
    assert_true(sx_graph_applies(graph, store));
    ASSERT_OK(sx_graph_tracks(graph, store, &tracks, err));
    sx_look look = {graph, store, &tracks, {times[0], times[2]}, .step_ns = SX_SECOND_NS};
    SX_AUTO_BUF sx_buf text = {0};
    SX_VEC_EACH(track, &tracks.list) {
        double y[2] = {0};
        sx_buf_printf(&text, "%s/", track->label);
        if (track->attr != SX_NO_ATTR) {
            ASSERT_OK(graph->series(&look, track, times, 2, y, err));
            sx_buf_printf(&text, "%g %g;", y[0], y[1]);
        }
    }
    assert_string_equal(sx_buf_string(&text), wanted);
    sx_look_free(&look);
    sx_tracks_free(&tracks);
}

TEST(charts_show_bytes_a_second_and_the_deepest_queue)
{
    AUTO_STORE store = test_analyse(
        LTTNG "5 " RUNS(7, cat) "10 block_rq_issue dev=1 sector=8 nr_sector=8 rwbs=4\n"
                                "11 block_rq_issue dev=1 sector=64 nr_sector=2 rwbs=4\n"
                                "12 block_rq_complete dev=1 sector=8 nr_sector=8 rwbs=4\n"
                                "2000000000 block_rq_complete dev=1 sector=64 nr_sector=2 rwbs=4\n"
                                "2000000001 syscall_exit_write cpu=0 ret=50\n",
        NULL);
    assert_chart(&sx_disk_throughput_graph, store, "array/1/read/4096 512;");
    assert_chart(&sx_disk_queues_graph, store, "array/1/in flight/2 1;waiting/0 0;");
    assert_chart(&sx_thread_io_graph, store, "array/cat (7)/write/0 25;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_waits_is_served_and_counts_where_it_completes),
        cmocka_unit_test(merged_requests_are_one_whether_or_not_the_merges_are_recorded),
        cmocka_unit_test(a_request_outlasts_requeues_and_partial_completions),
        cmocka_unit_test(a_flush_is_a_request_of_its_own_and_its_write_completes_once),
        cmocka_unit_test(flushes_that_an_old_kernel_never_completes_are_left_out),
        cmocka_unit_test(requests_cut_by_the_start_a_gap_or_the_end_have_no_duration),
        cmocka_unit_test(requests_that_never_complete_are_bounded),
        cmocka_unit_test(a_completion_needs_no_size_and_a_wrong_size_is_skipped),
        cmocka_unit_test(a_thread_counts_what_its_calls_return_and_a_reused_id_starts_anew),
        cmocka_unit_test(where_all_calls_share_one_exit_the_entry_tells_the_direction),
        cmocka_unit_test(linuxs_own_tracepoints_give_requests_and_transfers),
        cmocka_unit_test(charts_show_bytes_a_second_and_the_deepest_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
