/*
 * A program writes its events from a few patterns, so the text between the values repeats. A layout
 * is that text, learnt from one event. An event that fits it needs no key read and no tree built.
 */
#ifndef SX_FORMATS_TRACEEVENT_LAYOUT_H
#define SX_FORMATS_TRACEEVENT_LAYOUT_H
#include "formats/traceevent/parser.h"

typedef struct sx_te_layouts sx_te_layouts;

/* They live in the emitter's memo. NULL if that is too small, which the functions below accept. */
sx_te_layouts *sx_te_layouts_of(sx_emitter *emitter);
/* From an event that was just emitted. Does nothing if it is of a kind that layouts cannot do. */
void sx_te_learn(sx_te_layouts *layouts, sx_emitter *emitter, const sx_te_event *event);
/* Emits the events that come next, as long as they fit, and passes the commas after them. */
void sx_te_emit_fitting(sx_te_layouts *layouts, sx_emitter *emitter, sx_json *json);

#endif
