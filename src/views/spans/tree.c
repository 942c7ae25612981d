/*
 * Spans are sorted by trace and start, and a trace is joined in memory. One that is too large, as
 * when spans have no trace id, is joined in windows: what still runs is carried into the next.
 */
#include "views/spans/tree.h"

#include "analyses/spans/spans.h"
#include "views/cells.h"
#include "views/intervals/intervals.h"
#include "views/sorted.h"

enum {
    SORT_PERCENT = 25,
    WINDOW_PERCENT = 20,
    INDEX_BYTES = 4 * sizeof(sx_map_slot),
};

typedef struct node {
    sx_tree_span span;
    uint64_t id; /* These two are hashes, or 0 for none. */
    uint64_t parent_id;
    struct node *parent;
    struct node *namesake; /* An earlier one with its id, which ran when it began. */
    struct node *copy;     /* In the next window. */
    int64_t covered_until;
    bool linked; /* Its parent is final, and has been charged for it. */
    bool carried;
} node;

typedef struct window {
    SX_VEC(node *) nodes; /* By rising start. */
    sx_map newest_by_id;
    sx_arena arena;
} window;

typedef struct joining {
    const sx_query *query;
    sx_span_visitor visit;
    void *user;
    const sx_resources *resources;
    size_t budget;
    sx_history *history;
    sx_sorter *sorter;
    sx_buf key;
    sx_buf payload;
    sx_buf trace_id;
    sx_arena scratch;
    window now;
    uint64_t orphans;
    uint64_t too_deep;
} joining;

static uint64_t hash_id(sx_value id)
{
    return id.type == SX_NULL ? 0 : sx_hash(sx_value_text(id), 0) | 1;
}

static sx_status sort_span(void *user, const sx_record *record, sx_error *err)
{
    joining *self = user;
    sx_arena_reset(&self->scratch);
    sx_value name;
    sx_value text[SX_SPANS_COLUMN_COUNT];
    SX_TRY(sx_history_value(self->history, record->value, &self->scratch, &name, err));
    for (int i = SX_SPANS_ID; i < SX_SPANS_COLUMN_COUNT; i++) {
        SX_TRY(sx_cell_string(self->history, record->column[i], &self->scratch, &text[i], err));
    }
    self->key.size = self->payload.size = 0;
    sx_sort_key_put(&self->key, text[SX_SPANS_TRACE], false);
    sx_sort_key_put(&self->key, sx_int(record->start), false);
    sx_sort_key_put(&self->key, sx_int(record->end), true);
    sx_buf *out = &self->payload;
    sx_buf_blob(out, sx_value_text(text[SX_SPANS_TRACE]));
    sx_buf_int(out, record->start);
    sx_buf_int(out, record->end);
    sx_buf_u64(out, hash_id(text[SX_SPANS_ID]));
    sx_buf_u64(out, hash_id(text[SX_SPANS_PARENT]));
    sx_text service = sx_value_text(text[SX_SPANS_SERVICE]);
    sx_buf_uint(out, service.size);
    sx_buf_put(out, service.data, service.size);
    sx_buf_puts(out, service.size > 0 ? ": " : "");
    sx_value_print(out, name);
    SX_ALLOC(!self->key.failed && !out->failed);
    return sx_sorter_add(self->sorter, sx_buf_text(&self->key), sx_buf_text(out), err);
}

static size_t window_size(const window *self)
{
    return self->arena.size + self->nodes.count * INDEX_BYTES;
}

static void window_free(window *self)
{
    SX_VEC_FREE(&self->nodes);
    sx_map_free(&self->newest_by_id);
    sx_arena_free(&self->arena);
}

/* The innermost span with that id that runs at the time. Times asked for never go back. */
static node *running(const window *self, uint64_t id, int64_t time_ns)
{
    node *newest = sx_map_get_pointer(&self->newest_by_id, id);
    if (!newest || newest->span.end > time_ns) {
        return newest;
    }
    while (newest->namesake && newest->namesake->span.end <= time_ns) {
        newest->namesake = newest->namesake->namesake;
    }
    return newest->namesake;
}

static sx_status window_add(window *self, node added, node **out, sx_error *err)
{
    sx_text *frame = &added.span.frame;
    SX_ALLOC(frame->data = sx_arena_copy(&self->arena, frame->data, frame->size));
    added.span.service.data = frame->data;
    added.namesake = running(self, added.id, added.span.start);
    SX_ALLOC(*out = sx_arena_copy(&self->arena, &added, sizeof added));
    SX_ALLOC(SX_VEC_PUSH(&self->nodes, *out));
    SX_ALLOC(added.id == 0 || sx_map_put_pointer(&self->newest_by_id, added.id, *out));
    return SX_OK;
}

static bool descends_from(const node *at, const node *ancestor)
{
    for (int steps = 0; at && at != ancestor && steps < SX_MAX_SPAN_DEPTH; steps++) {
        at = at->parent;
    }
    return at != NULL;
}

/* Children come by rising start, so the time that they cover together is one sweep. */
static void link_to_parent(joining *self, node *child)
{
    child->linked = true;
    if (!child->parent && child->parent_id) {
        /* Clocks differ between services, so a child may seem to start before its parent. */
        node *later = sx_map_get_pointer(&self->now.newest_by_id, child->parent_id);
        child->parent = descends_from(later, child) ? NULL : later;
        self->orphans += !child->parent && child->span.total > 0;
    }
    node *parent = child->parent;
    if (parent) {
        int64_t from = SX_MAX(child->span.start, parent->covered_until);
        int64_t to = SX_MIN(SX_MIN(child->span.end, parent->span.end), self->query->range.end);
        if (to > from) {
            parent->span.self -= SX_MIN(sx_time_sub(to, from), parent->span.self);
            parent->covered_until = to;
        }
    }
}

static sx_status visit_node(joining *self, node *at, sx_error *err)
{
    if (!sx_range_meets(self->query->range, at->span.start, at->span.end)) {
        return SX_OK;
    }
    at->span.trace_id = sx_buf_text(&self->trace_id);
    const sx_tree_span *path[SX_MAX_SPAN_DEPTH];
    size_t first = SX_MAX_SPAN_DEPTH;
    for (; at && first > 0; at = at->parent) {
        path[--first] = &at->span;
    }
    self->too_deep += at != NULL;
    return self->visit(self->user, path + first, SX_MAX_SPAN_DEPTH - first, err);
}

/* Marks what runs at the time, and its ancestors. Gives the memory that they need. */
static size_t mark_running(window *self, int64_t time_ns)
{
    size_t size = 0;
    SX_VEC_EACH(each, &self->nodes) {
        for (node *at = (*each)->span.end >= time_ns ? *each : NULL; at && !at->carried;
             at = at->parent) {
            at->carried = true;
            size += sizeof *at + at->span.frame.size + INDEX_BYTES;
        }
    }
    return size;
}

static sx_status carry(window *from, window *to, sx_error *err)
{
    SX_VEC_EACH(each, &from->nodes) {
        SX_TRY((*each)->carried ? window_add(to, **each, &(*each)->copy, err) : SX_OK);
    }
    SX_VEC_EACH(each, &to->nodes) {
        (*each)->parent = (*each)->parent ? (*each)->parent->copy : NULL;
        (*each)->carried = false;
    }
    return SX_OK;
}

/* `next` is the trace's next span, or NULL if it has no more. */
static sx_status close_window(joining *self, const node *next, sx_error *err)
{
    window *now = &self->now;
    SX_VEC_EACH(each, &now->nodes) {
        if (!(*each)->linked) {
            link_to_parent(self, *each);
        }
    }
    bool carries = next && mark_running(now, next->span.start) < self->budget / 2;
    SX_VEC_EACH(each, &now->nodes) {
        SX_TRY(carries && (*each)->carried ? SX_OK : visit_node(self, *each, err));
    }
    window fresh = {0};
    sx_status status = carries ? carry(now, &fresh, err) : SX_OK;
    window_free(now);
    *now = fresh;
    return status;
}

static node decode(sx_cursor *in, sx_range range)
{
    node span = {0};
    span.span.start = sx_cursor_int(in);
    span.span.end = sx_cursor_int(in);
    span.id = sx_cursor_u64(in);
    span.parent_id = sx_cursor_u64(in);
    span.span.service.size = sx_cursor_uint(in);
    span.span.frame = sx_cursor_take(in, sx_cursor_left(in));
    span.covered_until = SX_MAX(span.span.start, range.start);
    int64_t total = sx_time_sub(SX_MIN(span.span.end, range.end), span.covered_until);
    span.span.total = span.span.self = SX_MAX(total, 0);
    return span;
}

static sx_status take(void *user, sx_text payload, sx_error *err)
{
    joining *self = user;
    SX_TRY(sx_resources_check(self->resources, err));
    sx_cursor in = sx_cursor_of(payload);
    sx_text trace_id = sx_cursor_blob(&in);
    node span = decode(&in, self->query->range);
    if (!sx_text_equal(trace_id, sx_buf_text(&self->trace_id))) {
        SX_TRY(close_window(self, NULL, err));
        self->trace_id.size = 0;
        sx_buf_put(&self->trace_id, trace_id.data, trace_id.size);
        SX_ALLOC(!self->trace_id.failed);
    } else if (window_size(&self->now) > self->budget) {
        SX_TRY(close_window(self, &span, err));
    }
    span.parent = running(&self->now, span.parent_id, span.span.start);
    if (!span.parent) {
        span.parent = sx_map_get_pointer(&self->now.newest_by_id, span.parent_id);
    }
    node *added;
    return window_add(&self->now, span, &added, err);
}

static void report(const joining *self, sx_notes *notes)
{
    if (self->orphans > 0) {
        sx_notes_add(notes, "orphan_spans", self->orphans,
                     "a span whose parent was not found, or is its own descendant, is a root");
    }
    if (self->too_deep > 0) {
        sx_notes_add(notes, "deep_spans", self->too_deep,
                     "only the innermost %d spans of a stack are shown", SX_MAX_SPAN_DEPTH);
    }
}

static sx_status join(joining *self, const sx_store *store, sx_error *err)
{
    sx_resources share = sx_resources_share(&store->resources, SORT_PERCENT);
    SX_TRY(sx_sorter_create(&share, &self->sorter, err));
    SX_VEC_EACH(part, &store->parts) {
        /* A parent need not meet the range that its child does. */
        self->history = part->history;
        SX_TRY(sx_intervals_read(store, part->history, &sx_spans_family, SX_ALL_TIME, sort_span,
                                 self, err));
    }
    SX_TRY(sx_sorted_each(self->sorter, take, self, err));
    SX_TRY(close_window(self, NULL, err));
    if (self->query->notes) {
        report(self, self->query->notes);
    }
    return SX_OK;
}

sx_status sx_span_trees(const sx_store *store, const sx_query *query, sx_span_visitor visit,
                        void *user, sx_error *err)
{
    joining self = {query, visit, user, &store->resources,
                    .budget = sx_resources_share(&store->resources, WINDOW_PERCENT).memory};
    sx_status status = join(&self, store, err);
    sx_sorter_free(self.sorter);
    sx_buf_free(&self.key);
    sx_buf_free(&self.payload);
    sx_buf_free(&self.trace_id);
    sx_arena_free(&self.scratch);
    window_free(&self.now);
    return status;
}
