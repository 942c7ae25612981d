/* Random histories, written to disk and to a plain model in memory, must answer alike. */
#include "history/history.h"
#include "history/writer.h"
#include "support/test.h"

#include <stdio.h>

enum {
    STATES,
    APPENDED,
    INTERVALS,
    KEPT,
    FAMILIES,
    MAX_NODES = 700,
    STRINGS = 500,
    OFFSET_NS = 1000,
    LAST_UNSTEADY_SEED = 5,
};

static const sx_family families[FAMILIES] = {
    [STATES] = {"states", 1, SX_FAMILY_SUMMARIES, 0},
    [APPENDED] = {"appended", 1, SX_FAMILY_SUMMARIES, 1},
    [INTERVALS] = {"intervals", 1, SX_FAMILY_INTERVALS | SX_FAMILY_SUMMARIES, 3},
    [KEPT] = {"kept", 1, SX_FAMILY_INTERVALS | SX_FAMILY_KEPT, SX_MAX_COLUMNS},
};

typedef SX_VEC(sx_record) records;

typedef struct node {
    sx_attr attr;
    size_t parent;
    int family;
    char name[16];
    sx_datum value; /* Its open state. */
    int64_t since;  /* Or the end of its last record. */
} node;

/* What a checkpoint brings back. */
typedef struct contents {
    node nodes[MAX_NODES];
    size_t node_count;
    sx_string_id strings[STRINGS];
    size_t record_count;
    int64_t now;
} contents;

typedef struct model {
    uint64_t seed;
    const char *folder;
    sx_resources resources;
    sx_writer *writer;
    contents is;
    contents saved;
    bool steady;    /* Records mostly have the shape of the one before, and come in order. */
    uint64_t shape; /* The seed of that shape. */
    records all;    /* A blob's value is the number that its bytes spell. */
} model;

static int64_t pick(model *m, uint64_t bound)
{
    return (int64_t)test_random(&m->seed, bound);
}

/* A choice about a record's type or columns. Each has its own number. */
static int64_t pick_shape(model *m, uint64_t choice, uint64_t bound)
{
    if (!m->steady || pick(m, 1000) == 0) {
        m->shape = (uint64_t)pick(m, 0);
    }
    return (int64_t)((m->shape >> 8 * choice) % bound);
}

static int64_t pick_length(model *m)
{
    return pick(m, 200) == 0 ? pick(m, UINT64_C(1) << pick(m, 40)) : pick(m, 50);
}

static sx_text spell(char text[static 64], int64_t number)
{
    snprintf(text, 64, "%0*" PRId64, (int)(number % 50), number);
    return sx_text_of(text);
}

static sx_datum pick_value(model *m)
{
    char text[64];
    int64_t number = pick(m, STRINGS);
    switch (pick_shape(m, 0, 8)) {
    case 0:
        return sx_datum_real((double)pick(m, 1000) / 8 - 50);
    case 1: {
        sx_string_id id = sx_writer_string(m->writer, spell(text, number));
        assert_true(id > 0 && (m->is.strings[number] == 0 || m->is.strings[number] == id));
        ASSERT_TEXT(sx_writer_string_text(m->writer, id), text);
        return sx_datum_string(m->is.strings[number] = id);
    }
    case 2:
        return SX_NO_DATUM;
    case 3:
        return sx_datum_int(pick(m, 100) == 0 ? pick(m, 0) : -number);
    default:
        return sx_datum_int(number % 4);
    }
}

static void add_node(model *m)
{
    size_t parent = (size_t)pick(m, pick(m, 2) ? FAMILIES : m->is.node_count);
    node added = {.parent = parent, .family = m->is.nodes[parent].family, .since = m->is.now};
    snprintf(added.name, sizeof added.name, "%d", (int)pick(m, 150));
    sx_attr known = SX_NO_ATTR;
    for (size_t i = FAMILIES; i < m->is.node_count; i++) {
        if (m->is.nodes[i].parent == parent && strcmp(m->is.nodes[i].name, added.name) == 0) {
            known = m->is.nodes[i].attr;
        }
    }
    sx_attr above = m->is.nodes[parent].attr;
    assert_int_equal(sx_writer_find(m->writer, above, sx_text_of(added.name)), known);
    if (known != SX_NO_ATTR) {
        assert_int_equal(sx_writer_child(m->writer, above, sx_text_of(added.name)), known);
    } else if (m->is.node_count < MAX_NODES) {
        added.attr = sx_writer_child(m->writer, above, sx_text_of(added.name));
        m->is.nodes[m->is.node_count++] = added;
    }
}

static void set_state(model *m, node *at)
{
    sx_datum value = pick_value(m);
    bool amend = pick(m, 10) == 0;
    bool back = amend && at->value.type != SX_DATUM_NULL;
    sx_writer_set(m->writer, at->attr, back ? at->since : m->is.now, value);
    if (sx_datum_equal(value, at->value)) {
        return;
    }
    bool was_null = at->value.type == SX_DATUM_NULL;
    if (!was_null && !amend && m->is.now > at->since) {
        assert_true(SX_VEC_PUSH(
            &m->all, (sx_record){at->attr, at->since, m->is.now, at->value, .open = false}));
    }
    at->since = was_null || !amend ? m->is.now : at->since;
    at->value = value;
}

static void append(model *m, node *at, bool open)
{
    sx_record record = {.attr = at->attr, .value = pick_value(m), .open = open};
    int64_t late = m->steady && pick(m, 3000) > 0 ? 0 : pick_length(m);
    record.start = at->family == APPENDED ? at->since + pick_length(m) : m->is.now - late;
    record.end = record.start + pick_length(m);
    at->since = open ? at->since : record.end;
    bool has_columns = pick_shape(m, 1, 4) > 0;
    for (uint32_t i = 0; has_columns && i < families[at->family].columns; i++) {
        record.column[i] = i % 3 == 0 ? m->is.now : i % 3 == 1 ? pick(m, 0) : 7;
    }
    const int64_t *columns = has_columns ? record.column : NULL;
    if (at->family == KEPT && pick_shape(m, 2, 2)) {
        char text[64];
        record.value = (sx_datum){.i = pick(m, 100000), .type = SX_DATUM_BLOB};
        sx_writer_append_blob(m->writer, at->attr, record.start, record.end,
                              spell(text, record.value.i), columns);
    } else {
        sx_writer_append(m->writer, at->attr, record.start, record.end, record.value, columns);
    }
    assert_true(SX_VEC_PUSH(&m->all, record));
}

static void write_some(model *m, int steps)
{
    for (; steps > 0; steps--) {
        m->is.now += pick(m, 3) * pick(m, 10);
        node *at = &m->is.nodes[pick(m, pick(m, 4) > 0 ? KEPT : m->is.node_count)];
        if (pick(m, 12) == 0) {
            add_node(m);
        } else if (at->family == STATES) {
            set_state(m, at);
        } else {
            append(m, at, false);
        }
    }
    m->is.record_count = m->all.count;
}

static void write_open(model *m)
{
    sx_writer_begin_open(m->writer);
    for (node *at = m->is.nodes; at < m->is.nodes + m->is.node_count; at++) {
        if (at->family != STATES && pick(m, 3) == 0) {
            append(m, at, true);
        } else if (at->value.type != SX_DATUM_NULL) {
            assert_true(SX_VEC_PUSH(
                &m->all, (sx_record){at->attr, at->since, m->is.now, at->value, .open = true}));
        }
    }
}

/* Undoes the reader's offset and reads the blob, so that it compares with the model's. */
static sx_record as_written(sx_history *history, const sx_record *record, sx_error *err)
{
    sx_record plain = {record->attr, record->start - OFFSET_NS, record->end - OFFSET_NS,
                       record->value, .open = record->open};
    memcpy(plain.column, record->column,
           sx_history_family_of(history, record->attr)->columns * sizeof(int64_t));
    if (plain.value.type == SX_DATUM_BLOB) {
        SX_AUTO_BUF sx_buf bytes = {0};
        ASSERT_OK(sx_history_blob(history, record->value, &bytes, err));
        plain.value.i = strtoll(sx_buf_string(&bytes), NULL, 10);
    }
    return plain;
}

static void assert_same(const sx_record *got, const sx_record *wanted)
{
    assert_int_equal(got->attr, wanted->attr);
    assert_int_equal(got->start, wanted->start);
    assert_int_equal(got->end, wanted->end);
    assert_true(sx_datum_equal(got->value, wanted->value));
    assert_int_equal(got->open, wanted->open);
    assert_memory_equal(got->column, wanted->column, sizeof got->column);
}

typedef SX_VEC(const sx_record *) selection;

static int by_start(const void *left, const void *right)
{
    const sx_record *a = *(const sx_record *const *)left;
    const sx_record *b = *(const sx_record *const *)right;
    return a->start != b->start ? SX_ORDER(a->start, b->start) : SX_ORDER(a, b);
}

static selection select_records(const model *m, sx_attr attr, sx_range range)
{
    selection chosen = {0};
    SX_VEC_EACH(record, &m->all) {
        if (record->attr == attr && sx_range_meets(range, record->start, record->end)) {
            assert_true(SX_VEC_PUSH(&chosen, record));
        }
    }
    SX_VEC_SORT(&chosen, by_start);
    return chosen;
}

static sx_range shifted(sx_range range)
{
    return (sx_range){range.start + OFFSET_NS, range.end + OFFSET_NS};
}

static void check_scan(const model *m, sx_history *history, const sx_attr attrs[2], sx_range range,
                       sx_error *err)
{
    selection wanted[2] = {select_records(m, attrs[0], range), select_records(m, attrs[1], range)};
    sx_scan *scan;
    const sx_record *record;
    ASSERT_OK(sx_scan_open(history, attrs, 2, shifted(range), &scan, err));
    for (size_t at[2] = {0, 0}; at[0] < wanted[0].count || at[1] < wanted[1].count;) {
        bool second = at[0] == wanted[0].count ||
                      (at[1] < wanted[1].count &&
                       wanted[1].items[at[1]]->start < wanted[0].items[at[0]]->start);
        ASSERT_OK(sx_scan_next(scan, &record, err));
        assert_non_null(record);
        sx_record got = as_written(history, record, err);
        assert_same(&got, wanted[second].items[at[second]++]);
    }
    ASSERT_OK(sx_scan_next(scan, &record, err));
    assert_null(record);
    sx_scan_close(scan);
    SX_VEC_FREE(&wanted[0]);
    SX_VEC_FREE(&wanted[1]);
}

static void check_point_and_extent(const model *m, sx_history *history, sx_attr attr, int64_t time,
                                   sx_error *err)
{
    selection all = select_records(m, attr, SX_ALL_TIME);
    sx_record wanted = {.attr = attr, .start = time, .end = time};
    int64_t end = INT64_MIN;
    SX_VEC_EACH(each, &all) {
        const sx_record *record = *each;
        end = SX_MAX(end, record->end);
        if (record->start <= time && time < record->end + record->open) {
            wanted = *record;
        }
    }
    sx_record got;
    ASSERT_OK(sx_history_at(history, attr, time + OFFSET_NS, &got, err));
    got = as_written(history, &got, err);
    assert_same(&got, &wanted);
    sx_range extent;
    uint64_t count;
    ASSERT_OK(sx_history_extent(history, attr, &extent, &count, err));
    assert_int_equal(count, all.count);
    assert_int_equal(extent.start, count > 0 ? all.items[0]->start + OFFSET_NS : 0);
    assert_int_equal(extent.end, count > 0 ? end + OFFSET_NS : 0);
    SX_VEC_FREE(&all);
}

typedef struct totals {
    int64_t step;
    uint64_t count;
    uint64_t long_count;
    int64_t busy;
    int64_t longest;
    int64_t last_start;
    double max;
} totals;

static sx_status add_summary(void *user, const sx_summary *run, SX_UNUSED sx_error *err)
{
    totals *sum = user;
    assert_true(run->start >= sum->last_start);
    assert_true(run->count == 1 ||
                (run->longest_ns < sum->step && run->end - run->start <= 2 * sum->step));
    sum->last_start = run->start;
    sum->count += run->count;
    sum->long_count += run->longest_ns >= sum->step;
    sum->busy += run->busy_ns;
    sum->longest = SX_MAX(sum->longest, run->longest_ns);
    sum->max = SX_MAX(sum->max, run->max);
    return SX_OK;
}

static totals total_of(const model *m, sx_attr attr, sx_range range, int64_t step)
{
    totals sum = {.step = step, .last_start = INT64_MIN};
    selection chosen = select_records(m, attr, range);
    SX_VEC_EACH(each, &chosen) {
        const sx_record *record = *each;
        int64_t length = record->end - record->start;
        sx_summary alone = {record->start, record->end, 1, length, .longest_ns = length};
        alone.max = record->value.type == SX_DATUM_INT    ? (double)record->value.i
                    : record->value.type == SX_DATUM_REAL ? record->value.real
                                                          : 0;
        add_summary(&sum, &alone, NULL);
    }
    SX_VEC_FREE(&chosen);
    return sum;
}

static void check_sample(const model *m, sx_history *history, sx_attr attr, sx_range range,
                         int64_t step, sx_error *err)
{
    totals least = total_of(m, attr, range, step);
    totals most = total_of(m, attr, (sx_range){range.start - 2 * step, range.end + step}, step);
    totals got = {.step = step, .last_start = INT64_MIN};
    ASSERT_OK(sx_history_sample(history, attr, shifted(range), step, add_summary, &got, err));
    assert_in_range(got.count, least.count, most.count);
    assert_in_range(got.busy, least.busy, most.busy);
    assert_in_range(got.longest, least.longest, most.longest);
    assert_int_equal(got.long_count, least.long_count);
    assert_true(got.max >= least.max && got.max <= most.max);
}

static sx_status add_fingerprint(void *user, const sx_record *record, SX_UNUSED sx_error *err)
{
    *(uint64_t *)user += (record->attr + 3) * (uint64_t)(record->end - record->start + 1);
    return SX_OK;
}

static void check_sweep(const model *m, sx_history *history, sx_attr root, sx_range range,
                        sx_error *err)
{
    uint64_t wanted = 0;
    uint64_t got = 0;
    SX_VEC_EACH(record, &m->all) {
        if (sx_attr_root(record->attr) == root &&
            sx_range_meets(range, record->start, record->end)) {
            add_fingerprint(&wanted, record, err);
        }
    }
    ASSERT_OK(sx_history_sweep(history, root, shifted(range), add_fingerprint, &got, err));
    assert_int_equal(got, wanted);
}

static sx_status list_child(void *user, sx_attr child, sx_text name, SX_UNUSED sx_error *err)
{
    sx_buf_printf(user, "%" PRIu64 "=%.*s ", child, SX_TEXT_ARG(name));
    return SX_OK;
}

static void check_names(model *m, sx_history *history, size_t index, sx_error *err)
{
    const node *at = &m->is.nodes[index];
    SX_AUTO_BUF sx_buf wanted = {0};
    SX_AUTO_BUF sx_buf got = {0};
    for (const node *child = m->is.nodes + FAMILIES; child < m->is.nodes + m->is.node_count;
         child++) {
        if (child->parent == index) {
            sx_attr found;
            ASSERT_OK(sx_history_find(history, at->attr, sx_text_of(child->name), &found, err));
            assert_int_equal(found, child->attr);
            list_child(&wanted, child->attr, sx_text_of(child->name), err);
        }
    }
    ASSERT_OK(sx_history_children(history, at->attr, list_child, &got, err));
    sx_attr parent;
    ASSERT_OK(sx_history_name(history, at->attr, &parent, &got, err));
    assert_int_equal(parent, index < FAMILIES ? SX_NO_ATTR : m->is.nodes[at->parent].attr);
    sx_buf_puts(&wanted, at->name);
    int64_t number = pick(m, STRINGS);
    char text[64];
    ASSERT_OK(sx_history_string(history, m->is.strings[number], &got, err));
    sx_buf_puts(&wanted, m->is.strings[number] > 0 ? spell(text, number).data : "");
    assert_string_equal(sx_buf_string(&got), sx_buf_string(&wanted));
}

static void check(model *m, sx_error *err)
{
    sx_history *history;
    ASSERT_OK(sx_history_open(m->folder, OFFSET_NS, m->resources.memory * 16, &history, err));
    ASSERT_OK(sx_history_verify(history, err));
    for (size_t query = 0; query < 8; query++) {
        size_t index = query < FAMILIES ? query : (size_t)pick(m, m->is.node_count);
        sx_attr attrs[2] = {m->is.nodes[index].attr, m->is.nodes[pick(m, FAMILIES)].attr};
        const sx_record *near = &m->all.items[pick(m, m->all.count)];
        sx_range range = {pick(m, 2) ? near->start : near->end, 0};
        range.end = range.start + (INT64_C(1) << pick(m, 20));
        range = pick(m, 4) > 0 ? range : (sx_range){INT64_MIN / 2, INT64_MAX / 2};
        check_scan(m, history, attrs, range, err);
        check_point_and_extent(m, history, near->attr, pick(m, 2) ? near->start : near->end, err);
        check_point_and_extent(m, history, attrs[0], m->is.now - pick(m, 2) * pick(m, 9000), err);
        check_sample(m, history, attrs[0], range, 1 + pick(m, UINT64_C(1) << pick(m, 20)), err);
        check_sweep(m, history, sx_attr_root(attrs[0]), range, err);
        check_names(m, history, index, err);
    }
    sx_history_close(history);
}

static void reopen(model *m, sx_error *err)
{
    sx_writer_close(m->writer);
    ASSERT_OK(sx_writer_open(m->folder, &m->resources, &m->writer, err));
    m->is = m->saved;
    m->all.count = m->is.record_count;
    m->is.node_count = SX_MAX(m->is.node_count, FAMILIES);
    for (int i = 0; i < FAMILIES; i++) {
        m->is.nodes[i].attr = sx_writer_family(m->writer, &families[i]);
        m->is.nodes[i].family = i;
    }
}

static void run(uint64_t seed, size_t memory, unsigned threads, int rounds, int steps,
                sx_error *err)
{
    SX_AUTO_FREE model *m = calloc(1, sizeof *m);
    assert_non_null(m);
    m->seed = seed;
    m->steady = seed > LAST_UNSTEADY_SEED;
    m->folder = test_folder();
    m->resources.memory = memory;
    m->saved.now = -5000;
    ASSERT_OK(sx_pool_create(threads, &m->resources.pool, err));
    reopen(m, err);
    for (int round = 1; round <= rounds; round++) {
        write_some(m, 20 + (int)pick(m, (uint64_t)steps));
        write_open(m);
        sx_commit commit = {.time_ns = m->is.now, .durable = pick(m, 5) == 0};
        ASSERT_OK(sx_writer_commit(m->writer, &commit, err));
        m->saved = commit.durable ? m->is : m->saved;
        if (round == rounds || pick(m, 4) == 0) {
            check(m, err);
        }
        m->all.count = m->is.record_count;
        if (pick(m, 12) == 0) {
            write_some(m, steps / 4);
            reopen(m, err);
        }
    }
    sx_writer_close(m->writer);
    sx_pool_destroy(m->resources.pool);
    SX_VEC_FREE(&m->all);
}

TEST(a_tiny_budget_spills_names_and_makes_many_segments)
{
    run(1, 20 << 10, 1, 12, 1000, err);
    run(2, 60 << 10, 2, 12, 2000, err);
}

TEST(many_small_commits_are_merged_without_changing_an_answer)
{
    run(3, 1 << 20, 1, 40, 200, err);
    run(4, 200 << 10, 2, 40, 200, err);
}

TEST(busy_attributes_fill_many_pages_and_levels)
{
    run(5, 32 << 20, 2, 3, 60000, err);
}

TEST(steady_attributes_are_bunched_without_changing_an_answer)
{
    run(6, 1 << 20, 1, 6, 20000, err);
    run(7, 32 << 20, 2, 2, 60000, err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tiny_budget_spills_names_and_makes_many_segments),
        cmocka_unit_test(many_small_commits_are_merged_without_changing_an_answer),
        cmocka_unit_test(busy_attributes_fill_many_pages_and_levels),
        cmocka_unit_test(steady_attributes_are_bunched_without_changing_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
