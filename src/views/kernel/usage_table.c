/* Time on a CPU over a range, by CPU, process or thread. */
#include "views/kernel/kernel.h"
#include "views/kernel/listing.h"
#include "views/sorted.h"

enum {
    CPU,
    PID,
    TID,
    LEVEL_COUNT,
};

static const char *const level_names[LEVEL_COUNT] = {"cpu", "pid", "tid"};

typedef struct grouping {
    int levels[LEVEL_COUNT];
    size_t count;
    bool has[LEVEL_COUNT];
} grouping;

/* Some time that belongs to one row. It only passes through a sorter, in this process. */
typedef struct share {
    int64_t ids[LEVEL_COUNT];
    int64_t time_ns;
    sx_range life;
    sx_datum name;
} share;

typedef struct usage {
    sx_listing *listing;
    grouping by;
    sx_range range;
    sx_sorter *sorter;
    sx_buf key;
    sx_map by_cpu; /* For the thread at hand. */
    share row;
} usage;

static sx_status read_grouping(const sx_query *query, grouping *out, sx_error *err)
{
    *out = query->by.count > 0 ? (grouping){0} : (grouping){{TID}, 1, {[TID] = true}};
    SX_VEC_EACH(name, &query->by) {
        int level = 0;
        while (level < LEVEL_COUNT && strcmp(*name, level_names[level]) != 0) {
            level++;
        }
        if (level == LEVEL_COUNT) {
            return sx_fail(err, SX_EINVAL, "cpu_usage has no level '%s'; it has cpu, pid and tid",
                           *name);
        }
        if (!out->has[level]) {
            out->has[level] = true;
            out->levels[out->count++] = level;
        }
    }
    return SX_OK;
}

static sx_status add_levels(SX_UNUSED const sx_table *table, SX_UNUSED const sx_store *store,
                            const sx_query *query, SX_UNUSED sx_arena *arena, sx_columns *columns,
                            sx_error *err)
{
    grouping by;
    SX_TRY(read_grouping(query, &by, err));
    for (size_t i = 0; i < by.count; i++) {
        SX_ALLOC(SX_VEC_PUSH(columns, (sx_column){level_names[by.levels[i]], SX_UNIT_ID}));
    }
    SX_ALLOC(!(by.has[PID] || by.has[TID]) ||
             SX_VEC_PUSH(columns, (sx_column){"name", SX_UNIT_TEXT}));
    return SX_OK;
}

static sx_status add_share(usage *self, const share *part, sx_error *err)
{
    self->key.size = 0;
    for (size_t i = 0; i < self->by.count; i++) {
        sx_sort_key_put(&self->key, sx_int(part->ids[self->by.levels[i]]), false);
    }
    SX_ALLOC(!self->key.failed);
    return sx_sorter_add(self->sorter, sx_buf_text(&self->key),
                         (sx_text){(const char *)part, sizeof *part}, err);
}

static sx_status add_cpus(usage *self, sx_error *err)
{
    sx_reading *reading = &self->listing->reading;
    SX_AUTO_VEC sx_numbered_attrs cpus = {0};
    SX_TRY(sx_reading_cpus(reading, NULL, &cpus, err));
    SX_VEC_EACH(cpu, &cpus) {
        share part = {.ids = {cpu->number}};
        sx_attr attr;
        SX_TRY(sx_history_find(reading->history, cpu->attr, SX_LITERAL(SX_CPU_THREAD), &attr, err));
        SX_TRY(sx_reading_busy(reading, attr, self->range, &part.time_ns, err));
        SX_TRY(add_share(self, &part, err));
    }
    return SX_OK;
}

static sx_status add_run(void *user, const sx_record *run, sx_error *err)
{
    usage *self = user;
    sx_range part = sx_range_within(self->range, run->start, run->end);
    uint64_t cpu = (uint64_t)run->value.i;
    uint64_t total = sx_map_get(&self->by_cpu, cpu) + (uint64_t)sx_time_sub(part.end, part.start);
    SX_ALLOC(total == 0 || sx_map_put(&self->by_cpu, cpu, total));
    return SX_OK;
}

/* Summaries do not tell CPUs apart, so this reads each of the thread's runs. */
static sx_status add_by_cpu(usage *self, sx_attr runs, share part, sx_error *err)
{
    sx_map_clear(&self->by_cpu);
    SX_TRY(sx_history_scan(self->listing->part->history, runs, part.life, add_run, self, err));
    SX_MAP_EACH(slot, &self->by_cpu) {
        part.ids[CPU] = (int64_t)slot->key;
        part.time_ns = (int64_t)slot->number;
        SX_TRY(add_share(self, &part, err));
    }
    return SX_OK;
}

static sx_status add_thread(void *user, int64_t tid, const sx_record *life, sx_error *err)
{
    usage *self = user;
    sx_reading *reading = &self->listing->reading;
    share part = {
        .ids = {[PID] = life->column[SX_LIFE_PID], [TID] = tid},
        .time_ns = life->column[SX_LIFE_CPU_TIME],
        .life = sx_range_within(self->range, life->start, life->end),
        .name = life->value,
    };
    bool whole = part.life.start == life->start && part.life.end == life->end;
    if (part.time_ns > 0 && (!whole || self->by.has[CPU])) {
        sx_attr runs;
        SX_TRY(sx_reading_attr(reading, &sx_thread_runs_family, tid, &runs, err));
        if (self->by.has[CPU]) {
            return add_by_cpu(self, runs, part, err);
        }
        part.time_ns = 0;
        SX_TRY(sx_reading_busy(reading, runs, part.life, &part.time_ns, err));
    }
    return part.time_ns > 0 ? add_share(self, &part, err) : SX_OK;
}

/* A row has the name of its last share. */
static sx_status sum_share(void *user, sx_text payload, SX_UNUSED sx_error *err)
{
    share *row = &((usage *)user)->row;
    int64_t before_ns = row->time_ns;
    memcpy(row, payload.data, sizeof *row);
    row->time_ns = sx_time_add(row->time_ns, before_ns);
    return SX_OK;
}

static sx_status put_row(void *user, SX_UNUSED sx_text key, sx_error *err)
{
    usage *self = user;
    share row = self->row;
    self->row.time_ns = 0;
    sx_reading *reading = &self->listing->reading;
    sx_value cells[LEVEL_COUNT + 3];
    size_t count = 0;
    for (size_t i = 0; i < self->by.count; i++) {
        cells[count++] = sx_cell_id(row.ids[self->by.levels[i]]);
    }
    if (self->by.has[PID] && !self->by.has[TID]) {
        SX_TRY(sx_reading_process_name(reading, row.ids[PID], row.life, &row.name, err));
    }
    if (self->by.has[PID] || self->by.has[TID]) {
        SX_TRY(sx_reading_value(reading, row.name, &cells[count++], err));
    }
    double range_ns = (double)sx_time_sub(self->range.end, self->range.start);
    cells[count++] = sx_int(row.time_ns);
    cells[count] = sx_real(100 * (double)row.time_ns / range_ns);
    return sx_listing_put(self->listing, cells, err);
}

static void free_usage(usage *self)
{
    sx_sorter_free(self->sorter);
    sx_buf_free(&self->key);
    sx_map_free(&self->by_cpu);
}

static sx_status list_usage(sx_listing *listing, sx_error *err)
{
    const sx_query *query = listing->query;
    const sx_range *traced = &listing->part->range;
    __attribute__((cleanup(free_usage))) usage self = {
        .listing = listing,
        .range = sx_range_within(query->range, traced->start, traced->end),
    };
    SX_TRY(read_grouping(query, &self.by, err));
    if (self.range.start >= self.range.end) {
        return SX_OK;
    }
    SX_TRY(sx_sorter_create(&listing->store->resources, &self.sorter, err));
    if (self.by.has[PID] || self.by.has[TID]) {
        SX_TRY(sx_reading_threads(&listing->reading, &sx_threads_family,
                                  self.by.has[TID] ? query->tid : SX_NO_ID, self.range, add_thread,
                                  &self, err));
    } else {
        SX_TRY(add_cpus(&self, err));
    }
    return sx_gather(self.sorter, &(sx_gatherer){sum_share, put_row, &self}, err);
}

const sx_table sx_cpu_usage_table = {
    .name = "cpu_usage",
    .summary = "Time on a CPU, by tid (the default), pid or cpu",
    .needs = SX_HAS(SX_CAP_CPU_STATE),
    .leading = add_levels,
    .columns = (const sx_column[]){{"cpu_time", SX_UNIT_DURATION}, {"usage", SX_UNIT_PERCENT}, {0}},
    .groups = true,
    SX_LISTED_BY(.list = list_usage),
};
