/*
 * A span waited for the child that ended last, before that for the last to end before that one
 * began, and so on. So the walk goes back in time, over the spans of one trace id by falling end,
 * and holds only those that run at one moment.
 */
#include "analyses/spans/spans.h"
#include "base/hash.h"
#include "views/critical/walks.h"
#include "views/intervals/intervals.h"
#include "views/sorted.h"

enum {
    SORT_PERCENT = 15,
    FEWEST_PRUNED = 64,
};

typedef struct span {
    sx_step step;
    uint64_t id; /* These two are hashes, or 0 for none. */
    uint64_t parent_id;
} span;

typedef struct walk {
    const sx_store *store;
    const sx_critical_subject *subject;
    sx_range range;
    sx_step_visitor visit;
    void *user;
    uint32_t part; /* The one being read. */
    uint64_t trace_id;
    sx_buf scratch;
    sx_sorter *by_end;
    sx_sorter *steps;
    span next;
    bool has_next;
    SX_VEC(span) passed; /* Those that ended after now, and may have begun before. */
    size_t prune_at;
    SX_VEC(span) path; /* From the subject down, each starting no earlier than its parent. */
    int64_t now_ns;
} walk;

static sx_status hash_id(walk *self, int64_t string, uint64_t *out, sx_error *err)
{
    self->scratch.size = 0;
    SX_TRY(sx_history_string(self->store->parts.items[self->part].history, (sx_string_id)string,
                             &self->scratch, err));
    *out = string == 0 ? 0 : sx_hash(sx_buf_text(&self->scratch), 0) | 1;
    return SX_OK;
}

static sx_status read_span(walk *self, const sx_record *record, span *out, sx_error *err)
{
    memset(out, 0, sizeof *out); /* Its padding may go to a file. */
    out->step.part = self->part;
    out->step.start = record->start;
    out->step.end = record->end;
    out->step.tid = SX_NO_ID;
    out->step.name = record->value;
    out->step.service = (sx_string_id)record->column[SX_SPANS_SERVICE];
    out->step.span_id = (sx_string_id)record->column[SX_SPANS_ID];
    SX_TRY(hash_id(self, record->column[SX_SPANS_ID], &out->id, err));
    return hash_id(self, record->column[SX_SPANS_PARENT], &out->parent_id, err);
}

static sx_status sort_span(void *user, const sx_record *record, sx_error *err)
{
    walk *self = user;
    const sx_record *root = &self->subject->span;
    bool is_root = self->part == self->subject->part && record->attr == root->attr &&
                   record->start == root->start && record->end == root->end;
    if (is_root || record->column[SX_SPANS_PARENT] == 0 || record->end == record->start) {
        return SX_OK;
    }
    uint64_t trace_id;
    SX_TRY(hash_id(self, record->column[SX_SPANS_TRACE], &trace_id, err));
    if (trace_id != self->trace_id) {
        return SX_OK;
    }
    span found;
    SX_TRY(read_span(self, record, &found, err));
    self->scratch.size = 0;
    sx_sort_key_put(&self->scratch, sx_int(record->end), true);
    sx_sort_key_put(&self->scratch, sx_int(record->start), false);
    SX_ALLOC(!self->scratch.failed);
    return sx_sorter_add(self->by_end, sx_buf_text(&self->scratch),
                         (sx_text){(const char *)&found, sizeof found}, err);
}

static sx_status pull(walk *self, sx_error *err)
{
    sx_text key;
    sx_text payload;
    SX_TRY(sx_resources_check(&self->store->resources, err));
    SX_TRY(sx_sorter_next(self->by_end, &key, &payload, &self->has_next, err));
    if (self->has_next) {
        memcpy(&self->next, payload.data, sizeof self->next);
    }
    return SX_OK;
}

static sx_status pass(walk *self, sx_error *err)
{
    if (self->passed.count >= self->prune_at) {
        size_t kept = 0;
        SX_VEC_EACH(each, &self->passed) {
            if (each->step.start < SX_MIN(self->next.step.end, self->now_ns)) {
                self->passed.items[kept++] = *each;
            }
        }
        self->passed.count = kept;
        self->prune_at = 2 * kept + FEWEST_PRUNED;
    }
    SX_ALLOC(SX_VEC_PUSH(&self->passed, self->next));
    return pull(self, err);
}

/* Spans that share one id nest by time. */
static bool is_child(const span *child, const span *parent)
{
    return child->parent_id == parent->id &&
           (child->id != parent->id ||
            (child->step.start >= parent->step.start && child->step.end <= parent->step.end));
}

/* Gives the innermost span of the path the time back to `start_ns`. */
static sx_status go_back(walk *self, int64_t start_ns, sx_error *err)
{
    sx_step step = self->path.items[self->path.count - 1].step;
    step.start = SX_MAX(start_ns, self->range.start);
    step.end = SX_MIN(self->now_ns, self->range.end);
    self->now_ns = start_ns;
    if (step.start >= step.end) {
        return SX_OK;
    }
    self->scratch.size = 0;
    sx_sort_key_put(&self->scratch, sx_int(step.start), false);
    SX_ALLOC(!self->scratch.failed);
    return sx_sorter_add(self->steps, sx_buf_text(&self->scratch),
                         (sx_text){(const char *)&step, sizeof step}, err);
}

/* Takes the child that ends last out of those passed, if it still runs now. */
static bool take_running_child(walk *self, const span *parent, span *out)
{
    SX_VEC_EACH(each, &self->passed) {
        if (each->step.start < self->now_ns && is_child(each, parent)) {
            *out = *each;
            each->step.start = INT64_MAX;
            return true;
        }
    }
    return false;
}

/* A child that outlasts its parent, as it may seem to on another clock, is cut to fit. */
static sx_status enter(walk *self, span entered, sx_error *err)
{
    while (self->has_next && self->next.step.end >= self->now_ns) {
        SX_TRY(pass(self, err));
    }
    do {
        if (self->path.count > 0) {
            int64_t earliest_ns = self->path.items[self->path.count - 1].step.start;
            entered.step.start = SX_MAX(entered.step.start, earliest_ns);
        }
        SX_ALLOC(SX_VEC_PUSH(&self->path, entered));
    } while (take_running_child(self, &self->path.items[self->path.count - 1], &entered));
    return SX_OK;
}

static sx_status take_turn(walk *self, sx_error *err)
{
    const span *last = &self->path.items[self->path.count - 1];
    span next = self->next;
    if (!self->has_next || next.step.end <= last->step.start) {
        SX_TRY(go_back(self, last->step.start, err));
        self->path.count--;
        return SX_OK;
    }
    if (!is_child(&next, last)) {
        return pass(self, err);
    }
    SX_TRY(go_back(self, next.step.end, err));
    SX_TRY(pull(self, err));
    return enter(self, next, err);
}

static sx_status find_steps(walk *self, sx_error *err)
{
    const sx_record *record = &self->subject->span;
    span root;
    self->part = self->subject->part;
    SX_TRY(read_span(self, record, &root, err));
    SX_TRY(hash_id(self, record->column[SX_SPANS_TRACE], &self->trace_id, err));
    for (self->part = 0; self->part < self->store->parts.count; self->part++) {
        SX_TRY(sx_intervals_read(self->store, self->store->parts.items[self->part].history,
                                 &sx_spans_family, (sx_range){record->start, record->end},
                                 sort_span, self, err));
    }
    self->now_ns = record->end;
    SX_TRY(pull(self, err));
    SX_TRY(enter(self, root, err));
    while (self->path.count > 0) {
        SX_TRY(take_turn(self, err));
    }
    return SX_OK;
}

static sx_status give_step(void *user, sx_text payload, sx_error *err)
{
    const walk *self = user;
    sx_step step;
    memcpy(&step, payload.data, sizeof step);
    return self->visit(self->user, &step, err);
}

static sx_status run_walk(walk *self, sx_error *err)
{
    sx_resources share = sx_resources_share(&self->store->resources, SORT_PERCENT);
    SX_TRY(sx_sorter_create(&share, &self->by_end, err));
    SX_TRY(sx_sorter_create(&share, &self->steps, err));
    SX_TRY(find_steps(self, err));
    return sx_sorted_each(self->steps, give_step, self, err);
}

sx_status sx_critical_walk_span(const sx_store *store, const sx_critical_subject *subject,
                                sx_range range, sx_step_visitor visit, void *user, sx_error *err)
{
    walk self = {.store = store, .subject = subject, .range = range, .visit = visit, .user = user};
    sx_status status = run_walk(&self, err);
    sx_sorter_free(self.by_end);
    sx_sorter_free(self.steps);
    sx_buf_free(&self.scratch);
    SX_VEC_FREE(&self.passed);
    SX_VEC_FREE(&self.path);
    return status;
}
