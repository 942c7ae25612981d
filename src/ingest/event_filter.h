/* Picks events by an expression on their fields, and on `name`, `time`, `cpu` and `trace`. */
#ifndef SX_INGEST_EVENT_FILTER_H
#define SX_INGEST_EVENT_FILTER_H
#include "capability/engine.h"

/* One thread at a time. */
typedef struct sx_event_filter sx_event_filter;

/* Subscribes to the engine, which it must outlive. "fields.name" is a field called `name`. */
sx_status sx_event_filter_create(const char *expression, sx_engine *engine, sx_event_filter **out,
                                 sx_error *err);
/* SX_EINVAL, with the nearest name, if it reads a field that no event of these traces can have. */
sx_status sx_event_filter_check(const sx_event_filter *filter, const sx_traces *traces,
                                sx_error *err);
/* Replaces the events by those that pass, which are valid until the next call. */
sx_status sx_event_filter_apply(sx_event_filter *filter, const sx_event *const **events,
                                size_t *count, sx_notes *notes, sx_error *err);
/* Accepts NULL. */
void sx_event_filter_free(sx_event_filter *filter);

#endif
