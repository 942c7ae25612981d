/* The bytes that each thread reads and writes. */
#include "analyses/intervals/pending.h"
#include "analyses/io/io.h"

enum {
    RECENT_THREADS = 1024,
};

const sx_family sx_thread_bytes_family = {"thread_bytes", 1,
                                          SX_FAMILY_INTERVALS | SX_FAMILY_SUMMARIES, 0};

typedef struct recent {
    int64_t tid;
    sx_attr attr;
} recent;

typedef struct transfers {
    sx_run *run;
    sx_map awaited; /* From a tid to a bit for each direction that its call's result counts in. */
    recent recents[SX_IO_WRITE + 1][RECENT_THREADS];
} transfers;

__attribute__((noinline)) static sx_attr make_attr(sx_writer *writer, int64_t tid,
                                                   sx_io_direction direction)
{
    sx_attr root = sx_writer_family(writer, &sx_thread_bytes_family);
    sx_attr thread = sx_writer_child_int(writer, root, tid);
    return sx_writer_child(writer, thread, sx_text_of(sx_io_direction_words[direction]));
}

__attribute__((always_inline)) static inline void add(transfers *self, const sx_fact *fact,
                                                      sx_io_direction direction, int64_t bytes)
{
    if (bytes <= 0) {
        return;
    }
    sx_writer *writer = self->run->writer;
    recent *slot = &self->recents[direction][(uint64_t)fact->tid % RECENT_THREADS];
    if (SX_UNLIKELY(slot->attr == SX_NO_ATTR || slot->tid != fact->tid)) {
        *slot = (recent){fact->tid, make_attr(writer, fact->tid, direction)};
    }
    sx_io_append_bytes(writer, slot->attr, fact->time_ns, bytes);
}

static void on_transfer(void *state, const sx_fact *fact)
{
    transfers *self = state;
    sx_io_direction direction = sx_io_direction_of(fact);
    if (fact->tid == SX_NO_ID || direction > SX_IO_WRITE) {
        sx_notes_add(self->run->notes, "skipped_io_facts", 1,
                     "a read or write is not counted, since its %s is not known",
                     fact->tid == SX_NO_ID ? "thread" : "direction");
    } else if (fact->arg[SX_IO_SIZE].type != SX_NULL) {
        add(self, fact, direction, sx_value_int_or(fact->arg[SX_IO_SIZE], 0));
    } else if (self->awaited.count >= SX_MAX_PENDING) {
        sx_notes_add(self->run->notes, "skipped_io_facts", 1,
                     "a read or write is not counted, since too many were under way");
    } else {
        uint64_t tid = (uint64_t)fact->tid;
        uint64_t directions = sx_map_get(&self->awaited, tid) | 1U << direction;
        sx_run_allocated(self->run, sx_map_put(&self->awaited, tid, directions));
    }
}

/* A thread that is freed has no result, so its call counts as 0 bytes. */
static void on_call_end(void *state, const sx_fact *fact)
{
    transfers *self = state;
    uint64_t directions = sx_map_get(&self->awaited, (uint64_t)fact->tid);
    if (SX_LIKELY(directions == 0)) {
        return;
    }
    sx_map_remove(&self->awaited, (uint64_t)fact->tid);
    bool returned = fact->kind == SX_FACT_SYSCALL_EXIT;
    int64_t bytes = returned ? sx_value_int_or(fact->arg[SX_SYSCALL_RET], 0) : 0;
    for (sx_io_direction direction = SX_IO_READ; direction <= SX_IO_WRITE; direction++) {
        add(self, fact, direction, directions >> direction & 1 ? bytes : 0);
    }
}

/* The next result may be that of another call, such as an address. */
static void gap(void *state, SX_UNUSED const sx_incident *incident)
{
    sx_map_clear(&((transfers *)state)->awaited);
}

static void save(void *state, sx_buf *out)
{
    transfers *self = state;
    SX_AUTO_FREE sx_map_slot *slots = sx_map_sorted(&self->awaited);
    sx_buf_uint(out, self->awaited.count);
    for (size_t i = 0; i < self->awaited.count && sx_run_allocated(self->run, slots); i++) {
        sx_buf_uint(out, slots[i].key);
        sx_buf_uint(out, slots[i].number);
    }
}

static void restore(void *state, sx_cursor *in)
{
    transfers *self = state;
    for (size_t left = sx_cursor_count(in); left > 0 && !in->failed; left--) {
        uint64_t tid = sx_cursor_uint(in);
        uint64_t directions = sx_cursor_uint(in);
        if (directions == 0 || !sx_map_put(&self->awaited, tid, directions)) {
            sx_cursor_fail(in);
        }
    }
}

static void destroy(void *state)
{
    sx_map_free(&((transfers *)state)->awaited);
    free(state);
}

static sx_status create(SX_UNUSED const sx_analysis *analysis, sx_run *run, void **state,
                        sx_error *err)
{
    static const sx_fact_handler handlers[SX_FACT_KIND_COUNT] = {
        [SX_FACT_IO_TRANSFER] = on_transfer,
        [SX_FACT_SYSCALL_EXIT] = on_call_end,
        [SX_FACT_THREAD_FREE] = on_call_end,
    };
    transfers *self = *state = calloc(1, sizeof *self);
    SX_ALLOC(self);
    self->run = run;
    return sx_run_subscribe(run, handlers, self, err);
}

const sx_analysis sx_transfers_analysis = {
    .name = "transfers",
    .version = 1,
    .create = create,
    .gap = gap,
    .save = save,
    .restore = restore,
    .destroy = destroy,
};
