#include "formats/traceevent/layout.h"

#include "formats/traceevent/digits.h"
#include "formats/traceevent/repeats.h"

static const uint8_t phase_places[256] = {
    ['B'] = 1, ['E'] = 2, ['X'] = 3, ['i'] = 4, ['I'] = 5, ['R'] = 6};

static bool add_step(sx_te_layout *layout, const char **from, const char *to, sx_te_role role)
{
    if (layout->count > SX_TE_STEPS) {
        return false;
    }
    sx_te_step *step = &layout->steps[layout->count++];
    *step = (sx_te_step){.text = {*from, (size_t)(to - *from)}, .role = role};
    for (size_t i = 0; i < SX_MIN(step->text.size, sizeof step->word); i++) {
        step->word |= (uint64_t)(uint8_t)step->text.data[i] << 8 * i;
        step->mask |= (uint64_t)0xff << 8 * i;
    }
    return true;
}

/* Makes a step of each leaf of the object that comes next. A null is part of the fixed text. */
static bool learn_object(sx_te_layout *layout, sx_json *json, const char **from, bool top)
{
    sx_json_enter(json, '{');
    for (sx_text key; sx_json_member(json, &key);) {
        sx_te_role role = top ? sx_te_role_of(&key) : SX_TE_PLAIN;
        int first = sx_json_peek(json);
        if (first == '{') {
            if (role != SX_TE_PLAIN || !learn_object(layout, json, from, false)) {
                return false;
            }
        } else if (first == 'n') {
            sx_json_skip(json);
        } else if (add_step(layout, from, json->at, role)) {
            sx_json_skip(json);
            *from = json->at;
        } else {
            return false;
        }
    }
    return json->fault == SX_JSON_FINE;
}

void sx_te_learn(sx_te_layouts *layouts, sx_emitter *emitter, const sx_te_event *event)
{
    const sx_trace *trace = sx_emitter_user(emitter);
    const char *phases = SX_TE_SLICE_PHASES;
    if (!phase_places[(uint8_t)event->phase] || event->unreadable ||
        (event->phase == 'X' && trace->live)) {
        return;
    }
    sx_te_layout layout = {.has_tid = event->has_tid};
    sx_json json = sx_json_of(event->text, sx_emitter_arena(emitter));
    const char *from = json.at;
    if (!learn_object(&layout, &json, &from, true) ||
        !add_step(&layout, &from, json.at, SX_TE_PLAIN)) {
        return;
    }
    layout.count--;
    for (size_t i = 0; phases[i]; i++) {
        char name[SX_TE_NAME_SIZE];
        sx_text_event example = sx_te_describe(event, phases[i], name);
        bool moved = phases[i] == 'X' && trace->live;
        layout.shapes[phase_places[(uint8_t)phases[i]]] =
            moved ? 0 : sx_emit_shape(emitter, &example);
    }
    layouts->last = layout.follower = (uint32_t)(layouts->learnt++ % SX_TE_LAYOUTS);
    layouts->items[layouts->last] = layout;
}

/* An event's leaves so far, and the same as a record's body unless one of them is `unusual`. */
typedef struct gathered {
    sx_value *leaf;
    char *body;
    bool unusual;
} gathered;

SX_TE_INLINE void add_number(gathered *found, int64_t number)
{
    *found->leaf++ = sx_int(number);
    found->body = sx_log_put_number(found->body, sx_int(number));
}

/* The text starts within the margin's first half. */
SX_TE_INLINE void add_short_text(gathered *found, sx_text text)
{
    *found->leaf++ = sx_textual(text);
    found->body = sx_log_put_short_text(found->body, text);
}

SX_TE_INLINE void add_any(gathered *found, sx_value leaf)
{
    if (leaf.type == SX_INT) {
        add_number(found, leaf.i);
    } else {
        *found->leaf++ = leaf;
        found->unusual = true;
    }
}

/* This and the next return the end of the value, or NULL if it is not one for a layout. */
static const char *read_any_leaf(sx_json json, const char *at, sx_te_role role, sx_value *leaf)
{
    json.at = at;
    *leaf = sx_json_value(&json);
    if (leaf->type == SX_NULL || leaf->type == SX_RECORD) {
        return NULL;
    }
    *leaf = role != SX_TE_PLAIN && leaf->type != SX_INT ? sx_te_thread_id(*leaf) : *leaf;
    return json.at;
}

SX_TE_INLINE const char *read_leaf(const sx_json *json, const char *at, sx_te_role role,
                                   gathered *found)
{
    if (*at != '"') {
        uint64_t number;
        unsigned count = sx_te_read_digits(at, &number);
        if (SX_LIKELY(count > 0 && sx_te_ends_number(at[count]))) {
            add_number(found, (int64_t)number);
            return at + count;
        }
    } else if (SX_LIKELY(role == SX_TE_PLAIN)) {
        const char *start = at + 1;
        size_t size = sx_string_stop_within_16(start);
        if (SX_LIKELY(start[size] == '"')) {
            add_short_text(found, (sx_text){start, size});
            return start + size + 1;
        }
        const char *stop = json->scanner->string_stop(start + size, json->end);
        if (SX_LIKELY(stop < json->end && *stop == '"')) {
            add_any(found, sx_textual((sx_text){start, (size_t)(stop - start)}));
            return stop + 1;
        }
    }
    sx_value leaf;
    at = read_any_leaf(*json, at, role, &leaf);
    add_any(found, leaf);
    return at;
}

SX_TE_INLINE bool fits(const sx_te_step *step, const char *at, const char *end)
{
    size_t size = step->text.size;
    if (SX_UNLIKELY((size_t)(end - at) < size + SX_TE_MARGIN) ||
        (sx_load_word(at) & step->mask) != step->word) {
        return false;
    }
    return size <= 8 ||
           (size <= 16 ? sx_load_word(at + size - 8) == sx_load_word(step->text.data + size - 8)
                       : memcmp(at, step->text.data, size) == 0);
}

SX_TE_INLINE const char *read_hole(const sx_json *json, const char *at, sx_value *leaf,
                                   int64_t *nanoseconds, sx_te_sighting *seen)
{
    const char *end = sx_te_read_usual_microseconds(json, at, nanoseconds);
    seen->holes[seen->hole_count++] = (sx_te_hole){at, end, leaf};
    return end;
}

/* Emits the event at `at` and returns its end, or NULL if it does not fit. */
SX_TE_INLINE const char *emit_one(const sx_te_layout *layout, sx_emitter *emitter,
                                  const sx_json *json, const char *at, sx_te_sighting *seen)
{
    char body[(SX_COUNT(seen->leaves) + 1) * SX_LOG_LEAF_ROOM];
    gathered found = {seen->leaves, sx_log_put_cpu(body, SX_NO_CPU), false};
    const sx_value *pid = NULL;
    int64_t time_ns = 0;
    uint32_t shape = 0;
    const sx_te_step *step = layout->steps;
    seen->hole_count = 0;
    for (const sx_te_step *last = step + layout->count; step < last; step++) {
        if (!fits(step, at, json->end)) {
            return NULL;
        }
        at += step->text.size;
        if (step->role == SX_TE_TIME) {
            at = read_hole(json, at, NULL, &time_ns, seen);
        } else if (step->role == SX_TE_PHASE) {
            shape = layout->shapes[phase_places[(uint8_t)at[1]]];
            add_short_text(&found, (sx_text){at + 1, 1});
            at = shape && at[0] == '"' && at[2] == '"' ? at + 3 : NULL;
        } else if (step->role == SX_TE_MICROSECONDS) {
            int64_t nanoseconds = 0;
            at = read_hole(json, at, found.leaf, &nanoseconds, seen);
            add_number(&found, nanoseconds);
        } else {
            pid = step->role == SX_TE_PID ? found.leaf : pid;
            at = read_leaf(json, at, step->role, &found);
        }
        if (!at) {
            return NULL;
        }
    }
    if (!fits(step, at, json->end)) {
        return NULL;
    }
    if (!pid) {
        pid = found.leaf;
        add_number(&found, 0);
    }
    if (!layout->has_tid) {
        add_any(&found, *pid);
    }
    seen->shape = shape;
    seen->leaf_count = (size_t)(found.leaf - seen->leaves);
    if (SX_LIKELY(!found.unusual)) {
        sx_emit_body(emitter, shape, time_ns, (sx_text){body, (size_t)(found.body - body)});
    } else {
        sx_emit_leaves(emitter, shape, time_ns, SX_NO_CPU, seen->leaves, seen->leaf_count);
    }
    return at + step->text.size;
}

/* Tries the layouts, first the one that followed the last one before. */
SX_TE_INLINE const char *emit_by_any(sx_te_layouts *layouts, sx_emitter *emitter,
                                     const sx_json *json, sx_te_sighting *seen)
{
    uint32_t known = (uint32_t)SX_MIN(layouts->learnt, (size_t)SX_TE_LAYOUTS);
    for (uint32_t tried = 0; tried < known; tried++) {
        sx_te_layout *previous = &layouts->items[layouts->last];
        uint32_t index = previous->follower + tried;
        index -= index >= known ? known : 0;
        const char *end = emit_one(&layouts->items[index], emitter, json, json->at, seen);
        if (end) {
            layouts->last = previous->follower = index;
            return end;
        }
    }
    return NULL;
}

void sx_te_emit_fitting(sx_te_layouts *layouts, sx_emitter *emitter, sx_json *json)
{
    sx_te_repeats *repeats = sx_te_repeats_of(emitter);
    sx_te_sighting seen;
    const char *from = NULL;
    for (const char *end; (end = emit_by_any(layouts, emitter, json, &seen));) {
        json->at = end;
        if (repeats && sx_te_repeats_pay(repeats)) {
            if (from) {
                sx_te_remember(repeats, emitter, json, from, &seen);
            }
            sx_te_emit_repeats(repeats, emitter, json);
            from = json->at;
        } else {
            from = NULL;
        }
        if (SX_UNLIKELY(json->arena->left != json->arena->size)) {
            sx_arena_reset(json->arena);
        }
        sx_json_take(json, ',');
        if (sx_json_peek(json) != '{') {
            break;
        }
    }
}
