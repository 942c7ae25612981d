#include "views/calls/source.h"

#include "base/sorter.h"

enum {
    /* A family with more attributes is swept and sorted, which costs nothing for the quiet ones. */
    MOST_WALKED = 2048,
    KNOWN_PLACES = 1024,
    SORT_PERCENT = 20,
};

/* Where a numbered attribute hangs. */
typedef struct place {
    sx_attr attr;
    sx_attr stack;
    uint64_t number;
    size_t rank; /* Of its stack. */
} place;

typedef struct branch {
    sx_attr attr;
    sx_text binding;
} branch;

typedef struct reading {
    const sx_calls_source *source;
    const sx_calls_visitor *visitor;
    sx_range range;
    SX_VEC(branch) branches;
    size_t rank; /* Of the branch that is being listed. */
    sx_arena names;
    SX_VEC(place) places;
    sx_attr parent;
    sx_sorter *sorter;
    sx_buf text;
    sx_buf bindings;
} reading;

typedef struct naming {
    sx_calls_sources *sources;
    sx_calls_source *source;
} naming;

sx_status sx_calls_fail_damaged(sx_error *err, const char *what)
{
    return sx_fail(err, SX_ECORRUPT, "the store is damaged: %s cannot be read", what);
}

static bool has_level(const sx_strings *levels, const char *name)
{
    SX_VEC_EACH(level, levels) {
        if (strcmp(*level, name) == 0) {
            return true;
        }
    }
    return false;
}

static sx_status add_level(void *user, SX_UNUSED sx_attr attr, sx_text name, sx_error *err)
{
    naming *to = user;
    if (to->source->level_count == SX_MAX_LEVELS) {
        return sx_calls_fail_damaged(err, "the list of grouping levels");
    }
    const char *copy = sx_arena_copy(&to->sources->arena, name.data, name.size);
    SX_ALLOC(copy);
    to->source->levels[to->source->level_count++] = copy;
    SX_ALLOC(has_level(&to->sources->levels, copy) || SX_VEC_PUSH(&to->sources->levels, copy));
    return SX_OK;
}

static sx_status add_source(sx_calls_sources *sources, sx_calls_source source, const char *suffix,
                            sx_error *err)
{
    for (int i = 0; i < SX_CALLS_FAMILY_COUNT; i++) {
        sx_family family = sx_calls_families[i];
        SX_ALLOC(family.name = sx_arena_printf(&sources->arena, "%s%s", family.name, suffix));
        SX_TRY(sx_history_family(source.history, &family, &source.roots[i], err));
    }
    SX_TRY(sx_history_children(source.history, source.roots[SX_CALLS_LEVELS], add_level,
                               &(naming){sources, &source}, err));
    SX_ALLOC(SX_VEC_PUSH(&sources->list, source));
    return SX_OK;
}

/* What follows the common name of the next instance's families, or NULL after the last. */
static const char *next_instance(const sx_part *part, size_t *index)
{
    const char *prefix = sx_calls_families[SX_CALLS_LEVELS].name;
    for (sx_attr root; (root = sx_history_family_at(part->history, (*index)++)) != SX_NO_ATTR;) {
        const char *name = sx_history_family_of(part->history, root)->name;
        if (sx_text_starts(sx_text_of(name), prefix)) {
            return name + strlen(prefix);
        }
    }
    return NULL;
}

/* An added call stack mostly sees the events that the built-in one does, which would count twice.
 */
static bool has_added_instance(const sx_store *store, const sx_part *part)
{
    SX_VEC_EACH(other, &store->parts) {
        bool same =
            other == part || (other->extra && other->trace_count > 0 && part->trace_count > 0 &&
                              strcmp(other->traces[0].path, part->traces[0].path) == 0);
        size_t index = 0;
        for (const char *suffix; same && (suffix = next_instance(other, &index));) {
            if (*suffix) {
                return true;
            }
        }
    }
    return false;
}

sx_status sx_calls_sources_open(const sx_store *store, sx_calls_sources *sources, sx_error *err)
{
    SX_ALLOC(!sx_store_names_parts(store) || SX_VEC_PUSH(&sources->levels, "trace"));
    SX_VEC_EACH(part, &store->parts) {
        size_t index = 0;
        for (const char *suffix; (suffix = next_instance(part, &index));) {
            if (*suffix || !has_added_instance(store, part)) {
                sx_calls_source source = {.store = store, .part = part, .history = part->history};
                SX_TRY(add_source(sources, source, suffix, err));
            }
        }
    }
    return SX_OK;
}

void sx_calls_sources_free(sx_calls_sources *sources)
{
    SX_VEC_FREE(&sources->list);
    SX_VEC_FREE(&sources->levels);
    sx_arena_free(&sources->arena);
}

sx_value sx_calls_part_level(const sx_calls_source *source, const char *level)
{
    if (strcmp(level, "host") == 0) {
        return sx_string(source->part->host);
    }
    return sx_string(strcmp(level, "trace") == 0 ? source->part->name : NULL);
}

sx_status sx_calls_sources_check(const sx_calls_sources *sources, const sx_strings *levels,
                                 sx_error *err)
{
    SX_VEC_EACH(wanted, levels) {
        /* A live store may have had no call yet, and then any level may still come. */
        if (sources->list.count == 0 || has_level(&sources->levels, *wanted) ||
            strcmp(*wanted, "trace") == 0 || strcmp(*wanted, "host") == 0) {
            continue;
        }
        SX_AUTO_BUF sx_buf known = {0};
        sx_nearest nearest = {.wrong = sx_text_of(*wanted)};
        SX_VEC_EACH(level, &sources->levels) {
            sx_buf_list(&known, *level);
            sx_nearest_offer(&nearest, *level);
        }
        sx_fail(err, SX_EINVAL, "the calls have no level '%s' (they have: %s)", *wanted,
                sx_buf_string(&known));
        return sx_nearest_hint(&nearest, SX_EINVAL, err);
    }
    return SX_OK;
}

static sx_status stop(SX_UNUSED void *user, SX_UNUSED sx_attr child, SX_UNUSED sx_text name,
                      SX_UNUSED sx_error *err)
{
    return SX_STOP;
}

sx_status sx_calls_source_has(const sx_calls_source *source, sx_calls_family family, bool *out,
                              sx_error *err)
{
    sx_status status = sx_history_children(source->history, source->roots[family], stop, NULL, err);
    *out = status == SX_STOP;
    return *out ? SX_OK : status;
}

sx_value sx_level_cell(sx_text binding)
{
    sx_text level;
    sx_text value;
    if (!sx_binding_split(binding, &level, &value) || value.size == 0) {
        return (sx_value){0};
    }
    /* Only what would print the same again is a number: not 007, +7 or 0x7. */
    size_t first = value.size > 1 && value.data[0] == '-';
    bool plain = (value.data[first] >= '1' && value.data[first] <= '9') || sx_text_is(value, "0");
    int64_t number;
    return plain && sx_text_to_int(value, &number) ? sx_int(number) : sx_textual(value);
}

int sx_level_compare(sx_text a, sx_text b)
{
    int order = sx_value_compare(sx_level_cell(a), sx_level_cell(b));
    return order != 0 ? order : sx_text_compare(a, b);
}

sx_unit sx_level_unit(const char *level)
{
    return strcmp(level, "pid") == 0 || strcmp(level, "tid") == 0 ? SX_UNIT_ID : SX_UNIT_TEXT;
}

static bool find_level(const sx_calls_source *source, sx_binding *binding)
{
    sx_text level;
    sx_text value;
    if (sx_binding_split(binding->text, &level, &value)) {
        for (binding->level = 0; binding->level < source->level_count; binding->level++) {
            if (sx_text_is(level, source->levels[binding->level])) {
                return true;
            }
        }
    }
    return false;
}

static sx_status append_bindings(reading *self, sx_attr attr, int depth, sx_error *err)
{
    if (attr == sx_attr_root(attr)) {
        return SX_OK;
    }
    SX_AUTO_BUF sx_buf name = {0};
    sx_attr parent;
    SX_TRY(sx_history_name(self->source->history, attr, &parent, &name, err));
    sx_binding binding = {.text = sx_buf_text(&name)};
    if (depth == SX_MAX_LEVELS || !find_level(self->source, &binding)) {
        return sx_calls_fail_damaged(err, "the name of a call stack");
    }
    SX_TRY(append_bindings(self, parent, depth + 1, err));
    sx_binding_encode(&self->bindings, binding);
    return SX_OK;
}

static sx_status begin_stack(reading *self, sx_attr stack, sx_error *err)
{
    self->bindings.size = 0;
    SX_TRY(append_bindings(self, stack, 0, err));
    SX_ALLOC(!self->bindings.failed);
    return self->visitor->stack(self->visitor->user, sx_buf_text(&self->bindings), err);
}

static sx_status collect(void *user, sx_attr child, sx_text name, sx_error *err)
{
    reading *self = user;
    uint64_t number;
    if (sx_text_to_uint(name, &number)) {
        SX_ALLOC(SX_VEC_PUSH(&self->places, (place){child, self->parent, number, self->rank}));
    } else {
        name.data = sx_arena_copy(&self->names, name.data, name.size);
        SX_ALLOC(name.data && SX_VEC_PUSH(&self->branches, (branch){child, name}));
    }
    return self->places.count + self->branches.count > MOST_WALKED ? SX_STOP : SX_OK;
}

static int by_binding(const void *a, const void *b)
{
    return sx_level_compare(((const branch *)a)->binding, ((const branch *)b)->binding);
}

/* SX_STOP if there are too many. */
static sx_status collect_places(reading *self, sx_attr root, sx_error *err)
{
    SX_ALLOC(SX_VEC_PUSH(&self->branches, (branch){.attr = root}));
    for (self->rank = 0; self->rank < self->branches.count; self->rank++) {
        size_t first = self->branches.count;
        self->parent = self->branches.items[self->rank].attr;
        SX_TRY(sx_history_children(self->source->history, self->parent, collect, self, err));
        qsort(self->branches.items + first, self->branches.count - first, sizeof(branch),
              by_binding);
    }
    return SX_OK;
}

static int by_stack(const void *left, const void *right)
{
    const place *a = left;
    const place *b = right;
    return a->rank != b->rank ? SX_ORDER(a->rank, b->rank) : SX_ORDER(a->number, b->number);
}

static sx_status pull(reading *self, sx_scan *scan, const sx_map *numbers, sx_error *err)
{
    for (uint64_t count = 0;; count++) {
        const sx_record *record;
        SX_TRY(sx_scan_next(scan, &record, err));
        if (!record) {
            return SX_OK;
        }
        if (count == 0) {
            SX_TRY(begin_stack(self, self->parent, err));
        }
        SX_TRY(sx_resources_check(&self->source->store->resources, err));
        SX_TRY(self->visitor->record(self->visitor->user, sx_map_get(numbers, record->attr) - 1,
                                     record, err));
    }
}

static sx_status scan_stack(reading *self, const place *places, size_t count, sx_error *err)
{
    __attribute__((cleanup(sx_map_free))) sx_map numbers = {0};
    SX_AUTO_FREE sx_attr *attrs = calloc(count, sizeof *attrs);
    SX_ALLOC(attrs);
    for (size_t i = 0; i < count; i++) {
        attrs[i] = places[i].attr;
        SX_ALLOC(sx_map_put(&numbers, attrs[i], (places[i].number & INT64_MAX) + 1));
    }
    self->parent = places->stack;
    sx_scan *scan;
    SX_TRY(sx_scan_open(self->source->history, attrs, count, self->range, &scan, err));
    sx_status status = pull(self, scan, &numbers, err);
    sx_scan_close(scan);
    return status;
}

static sx_status scan_stacks(reading *self, sx_error *err)
{
    SX_VEC_SORT(&self->places, by_stack);
    const place *places = self->places.items;
    for (size_t first = 0, end = 0; first < self->places.count; first = end) {
        while (end < self->places.count && places[end].stack == places[first].stack) {
            end++;
        }
        SX_TRY(scan_stack(self, places + first, end - first, err));
    }
    return SX_OK;
}

static sx_status sort_record(void *user, const sx_record *record, sx_error *err)
{
    reading *self = user;
    place *known = &self->places.items[record->attr % KNOWN_PLACES];
    if (known->attr != record->attr) {
        self->text.size = 0;
        known->attr = record->attr;
        SX_TRY(
            sx_history_name(self->source->history, record->attr, &known->stack, &self->text, err));
        if (!sx_text_to_uint(sx_buf_text(&self->text), &known->number)) {
            return sx_calls_fail_damaged(err, "the depth of a call");
        }
    }
    uint64_t key[] = {htobe64(known->stack), htobe64((uint64_t)record->start ^ UINT64_C(1) << 63),
                      htobe64(known->number)};
    sx_buf *rest = &self->text;
    rest->size = 0;
    sx_buf_uint(rest, (uint64_t)record->end - (uint64_t)record->start);
    sx_buf_byte(rest, (int)record->value.type);
    sx_buf_int(rest, record->value.i);
    for (int column = 0; column < SX_CALLS_COLUMN_COUNT; column++) {
        sx_buf_int(rest, record->column[column]);
    }
    SX_ALLOC(!rest->failed);
    SX_TRY(sx_resources_check(&self->source->store->resources, err));
    return sx_sorter_add(self->sorter, (sx_text){(const char *)key, sizeof key}, sx_buf_text(rest),
                         err);
}

static sx_status visit_sorted(reading *self, sx_text key, sx_text rest, sx_error *err)
{
    uint64_t parts[3];
    memcpy(parts, key.data, sizeof parts);
    if (be64toh(parts[0]) != self->parent) {
        self->parent = be64toh(parts[0]);
        SX_TRY(begin_stack(self, self->parent, err));
    }
    sx_cursor in = sx_cursor_of(rest);
    sx_record record = {.start = (int64_t)(be64toh(parts[1]) ^ UINT64_C(1) << 63)};
    record.end = (int64_t)((uint64_t)record.start + sx_cursor_uint(&in));
    record.value.type = sx_cursor_byte(&in);
    record.value.i = sx_cursor_int(&in);
    for (int column = 0; column < SX_CALLS_COLUMN_COUNT; column++) {
        record.column[column] = sx_cursor_int(&in);
    }
    SX_TRY(sx_resources_check(&self->source->store->resources, err));
    return self->visitor->record(self->visitor->user, be64toh(parts[2]), &record, err);
}

static sx_status sweep_stacks(reading *self, sx_attr root, sx_error *err)
{
    self->places.count = 0;
    self->parent = SX_NO_ATTR;
    SX_ALLOC(SX_VEC_EXTEND(&self->places, KNOWN_PLACES));
    sx_resources share = sx_resources_share(&self->source->store->resources, SORT_PERCENT);
    SX_TRY(sx_sorter_create(&share, &self->sorter, err));
    SX_TRY(sx_history_sweep(self->source->history, root, self->range, sort_record, self, err));
    for (;;) {
        sx_text key;
        sx_text rest;
        bool more;
        SX_TRY(sx_sorter_next(self->sorter, &key, &rest, &more, err));
        if (!more) {
            return SX_OK;
        }
        SX_TRY(visit_sorted(self, key, rest, err));
    }
}

sx_status sx_calls_source_read(const sx_calls_source *source, sx_calls_family family,
                               sx_range range, const sx_calls_visitor *visitor, sx_error *err)
{
    reading self = {.source = source, .visitor = visitor, .range = range};
    sx_status status = collect_places(&self, source->roots[family], err);
    if (status == SX_OK) {
        status = scan_stacks(&self, err);
    } else if (status == SX_STOP) {
        status = sweep_stacks(&self, source->roots[family], err);
    }
    sx_sorter_free(self.sorter);
    SX_VEC_FREE(&self.branches);
    sx_arena_free(&self.names);
    SX_VEC_FREE(&self.places);
    sx_buf_free(&self.text);
    sx_buf_free(&self.bindings);
    return status;
}
