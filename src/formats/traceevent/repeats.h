/*
 * A program that is traced does the same things again and again, so most events have been seen
 * before, byte for byte but for their times. Such a repeat is recognised instead of parsed.
 */
#ifndef SX_FORMATS_TRACEEVENT_REPEATS_H
#define SX_FORMATS_TRACEEVENT_REPEATS_H
#include "formats/traceevent/parser.h"

enum {
    SX_TE_STEPS = 32, /* The most values that an event with a layout has. */
};

/* A time or a duration in an event's text. */
typedef struct sx_te_hole {
    const char *start;
    const char *end;
    sx_value *leaf; /* NULL for the event's time. */
} sx_te_hole;

/* What a layout found in an event. */
typedef struct sx_te_sighting {
    uint32_t shape;
    sx_value leaves[SX_TE_STEPS + 2];
    size_t leaf_count;
    sx_te_hole holes[SX_TE_STEPS];
    size_t hole_count;
} sx_te_sighting;

typedef struct sx_te_repeats sx_te_repeats;

/* In a part of the emitter's memo, of at least 1 KiB and aligned as that is. */
sx_te_repeats *sx_te_repeats_in(void *memo, size_t size);
/* To be asked after each event that was parsed. False while too few repeat to look for them. */
bool sx_te_repeats_pay(sx_te_repeats *repeats);
/* Learns the text from the end of the event before to json->at. It changes the leaves. */
void sx_te_remember(sx_te_repeats *repeats, sx_emitter *emitter, const sx_json *json,
                    const char *from, sx_te_sighting *seen);
/* From the end of an event, emits those that come next as long as they are repeats. */
void sx_te_emit_repeats(sx_te_repeats *repeats, sx_emitter *emitter, sx_json *json);

#endif
