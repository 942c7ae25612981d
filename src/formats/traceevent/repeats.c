/*
 * The texts of events form a tree. A node is a piece of at most 64 bytes, and says what follows it:
 * another piece, a time, a duration, or nothing. An event that leads to a leaf equals the one that
 * made the leaf in every byte outside its times, so it has the same fields. Where the text is cut
 * into pieces is only a guess, which decides whether a repeat is found and never what it means.
 */
#include "formats/traceevent/repeats.h"

#include "formats/traceevent/pieces.h"

enum {
    LONGEST_EVENT = 8 * SX_TE_PIECE_SIZE,
    MOST_PROBES = 16,
    SIGHTINGS = 2,  /* An event becomes a preset when it has been seen so often. */
    TRIAL = 4096,   /* After so many events were parsed, as many must have been recognised, */
    REST = 1 << 17, /* or else so many are parsed without a look at the tree. */
};

typedef enum sequel {
    MORE,
    TIME,
    DURATION,
    END,
} sequel;

typedef struct node {
    sx_te_piece text;
    const struct node *parent; /* NULL in a free slot. */
    const struct node *only;   /* Its child, if it has just one. */
    uint32_t size;
    uint32_t preset; /* At the END, */
    uint32_t seen;   /* where this counts the events that led here; elsewhere the children. */
    uint8_t sequel;
    bool timed; /* Some child ends in a colon. */
} node;

struct sx_te_repeats {
    uint32_t slots;
    uint32_t used;
    uint32_t resting;
    uint32_t parsed; /* In this trial. */
    uint64_t recognised;
    node root;
    node nodes[]; /* A hash table, by parent and text. */
};

/* The node of that piece, or the free slot for it. NULL if neither is near. */
SX_TE_INLINE node *find(sx_te_repeats *repeats, const node *parent, const sx_te_piece *text,
                        size_t size, sx_te_piece_steps steps)
{
    uint64_t hash = sx_te_hash_piece(text, (uintptr_t)parent);
    node *at = &repeats->nodes[(hash >> 32) * repeats->slots >> 32];
    for (size_t probes = 0; probes < MOST_PROBES; probes++) {
        if (SX_LIKELY(steps.equal(&at->text, text) && at->parent == parent && at->size == size) ||
            !at->parent) {
            return at;
        }
        at = at + 1 == repeats->nodes + repeats->slots ? repeats->nodes : at + 1;
    }
    return NULL;
}

sx_te_repeats *sx_te_repeats_in(void *memo, size_t size)
{
    sx_te_repeats *repeats = memo;
    repeats->slots = (uint32_t)((size - sizeof *repeats) / sizeof(node));
    return repeats;
}

bool sx_te_repeats_pay(sx_te_repeats *repeats)
{
    if (repeats->resting > 0) {
        repeats->resting--;
        return false;
    }
    if (++repeats->parsed == TRIAL) {
        repeats->resting = repeats->recognised < TRIAL ? REST : 0;
        repeats->parsed = 0;
        repeats->recognised = 0;
    }
    return true;
}

/* NULL if there is no room, or if the same text has had another sequel. */
static node *add_child(sx_te_repeats *repeats, node *parent, const char *at, size_t size,
                       sequel then)
{
    sx_te_piece text;
    sx_te_load_piece(at, size, &text);
    node *found = find(repeats, parent, &text, size, SX_TE_PORTABLE_STEPS);
    if (found && !found->parent) {
        *found =
            (node){.text = text, .parent = parent, .size = (uint32_t)size, .sequel = (uint8_t)then};
        parent->only = parent->seen++ == 0 ? found : NULL;
        parent->timed |= at[size - 1] == ':';
        repeats->used++;
    }
    return found && found->sequel == then ? found : NULL;
}

/* Adds the event's path to the tree, and gives its leaf. NULL if the cuts miss one of its holes. */
static node *add_path(sx_te_repeats *repeats, const char *at, const char *end,
                      const sx_te_sighting *seen)
{
    const sx_te_hole *hole = seen->holes;
    for (node *reached = &repeats->root;;) {
        bool hole_ahead = hole < seen->holes + seen->hole_count;
        const char *start = at;
        size_t size = sx_te_portable_cut(at, true);
        at += size;
        sequel then = at == end ? END : MORE;
        if (at > (hole_ahead ? hole->start : end)) {
            return NULL;
        }
        if (hole_ahead && at + (*at == ' ') == hole->start) {
            then = hole->leaf ? DURATION : TIME;
            at = hole++->end;
        }
        reached = add_child(repeats, reached, start, size, then);
        if (!reached || then == END) {
            return reached;
        }
    }
}

void sx_te_remember(sx_te_repeats *repeats, sx_emitter *emitter, const sx_json *json,
                    const char *from, sx_te_sighting *seen)
{
    size_t durations = 0;
    for (const sx_te_hole *hole = seen->holes; hole < seen->holes + seen->hole_count; hole++) {
        if (hole->leaf) {
            *hole->leaf = (sx_value){0};
            durations++;
        }
    }
    if (durations > SX_LOG_OPEN_LEAVES || json->at - from > LONGEST_EVENT ||
        json->end - json->at < SX_TE_PIECE_SIZE) {
        return;
    }
    if (repeats->used > repeats->slots / 2) {
        memset(repeats->nodes, 0, repeats->slots * sizeof(node));
        repeats->root = (node){.sequel = MORE};
        repeats->used = 0;
    }
    node *leaf = add_path(repeats, from, json->at, seen);
    if (leaf && ++leaf->seen == SIGHTINGS) {
        leaf->preset =
            sx_emit_preset(emitter, seen->shape, SX_NO_CPU, seen->leaves, seen->leaf_count);
    }
}

/* The child whose text is at `at`, or NULL. An only child needs no cut and no search. */
SX_TE_INLINE const node *descend(sx_te_repeats *repeats, const node *parent, const char **at,
                                 sx_te_piece_steps steps)
{
    const node *child = parent->only;
    sx_te_piece text;
    if (child) {
        sx_te_load_piece(*at, child->size, &text);
        *at += child->size;
        return steps.equal(&child->text, &text) ? child : NULL;
    }
    size_t size = parent->timed ? steps.cut(*at, true) : steps.cut(*at, false);
    sx_te_load_piece(*at, size, &text);
    *at += size;
    child = find(repeats, parent, &text, size, steps);
    return child && child->parent ? child : NULL;
}

/*
 * Returns the end of the event after `at`, or NULL if it is no repeat. The piece after a number
 * begins with what ended one before, so finding that piece proves that the number was read whole.
 */
SX_TE_INLINE const char *recognise(sx_te_repeats *repeats, const sx_json *json, const char *at,
                                   sx_te_piece_steps steps, sx_log_repeat *out)
{
    const node *reached = &repeats->root;
    out->count = 0;
    while (at && json->end - at > (ptrdiff_t)3 * SX_TE_PIECE_SIZE &&
           (reached = descend(repeats, reached, &at, steps))) {
        if (reached->sequel == END) {
            out->preset = reached->preset;
            return reached->preset ? at : NULL;
        }
        if (SX_UNLIKELY(*at == ' ') && reached->sequel != MORE) {
            at++;
        }
        if (reached->sequel == TIME) {
            at = steps.read_microseconds(json, at, &out->time_ns);
        } else if (reached->sequel == DURATION) {
            at = steps.read_microseconds(json, at, &out->leaves[out->count++]);
        }
    }
    return NULL;
}

SX_TE_INLINE void emit_all(sx_te_repeats *repeats, sx_emitter *emitter, sx_json *json,
                           sx_te_piece_steps steps)
{
    sx_log_repeat found[SX_LOG_MOST_REPEATS];
    sx_log_repeat *next;
    do {
        const char *at = json->at;
        next = found;
        for (const char *end;
             next < found + SX_COUNT(found) && (end = recognise(repeats, json, at, steps, next));
             next++) {
            at = end;
        }
        json->at = at;
        sx_emit_repeats(emitter, found, (size_t)(next - found));
        repeats->recognised += (size_t)(next - found);
    } while (next == found + SX_COUNT(found));
}

#ifdef __x86_64__
SX_TE_AVX2 static void avx2_emit_all(sx_te_repeats *repeats, sx_emitter *emitter, sx_json *json)
{
    emit_all(repeats, emitter, json, SX_TE_AVX2_STEPS);
}
#endif

void sx_te_emit_repeats(sx_te_repeats *repeats, sx_emitter *emitter, sx_json *json)
{
#ifdef __x86_64__
    if (sx_te_has_avx2()) {
        avx2_emit_all(repeats, emitter, json);
        return;
    }
#endif
    emit_all(repeats, emitter, json, SX_TE_PORTABLE_STEPS);
}
