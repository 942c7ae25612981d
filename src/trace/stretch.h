/*
 * Events that are next in turn, but not merged: a stretch of each stream. An analysis to which only
 * each thread's own order matters can take them as they lie, which spares the merge.
 */
#ifndef SX_TRACE_STRETCH_H
#define SX_TRACE_STRETCH_H
#include "trace/event.h"

enum {
    SX_MAX_STRETCHES = 64,
};

/* In time order. It may be empty. */
typedef struct sx_stretch {
    const sx_event *at;
    const sx_event *end;
} sx_stretch;

/* At equal times, the events of an earlier stretch come first. */
typedef struct sx_stretches {
    size_t count;
    sx_stretch of[SX_MAX_STRETCHES];
} sx_stretches;

/* Leaves only what comes before an event that a stream has at that time, after its stretch. */
void sx_stretches_end_before(sx_stretches *stretches, size_t stream, int64_t time_ns);

/* Leaves only what comes before an event of one of them. */
static inline void sx_stretches_cut(sx_stretches *stretches, size_t stream, const sx_event *event)
{
    stretches->of[stream].end = event;
    sx_stretches_end_before(stretches, stream, event->time_ns);
}

size_t sx_stretches_size(const sx_stretches *stretches);
/* The stretch with the last event. They are not all empty. */
size_t sx_stretches_last(const sx_stretches *stretches);
/* Takes the first `count` events off, which they have, and gives one of the latest. */
const sx_event *sx_stretches_skip(sx_stretches *stretches, size_t count);

#endif
