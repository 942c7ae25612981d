/* Which thread a CPU ran when it logged an event, for events that do not say. For one thread. */
#ifndef SX_SERVER_ACTORS_H
#define SX_SERVER_ACTORS_H
#include "base/map.h"
#include "ingest/experiment.h"

/* Set the first two, which outlive it, and zero the rest. */
typedef struct sx_actors {
    const sx_events *events;
    const sx_store *store;
    sx_map cpus;
    sx_arena arena;
} sx_actors;

/* Null if the store does not know. A switch belongs to the thread that leaves. */
sx_status sx_actors_tid(sx_actors *actors, const sx_event *event, sx_value *out, sx_error *err);
void sx_actors_free(sx_actors *actors);

#endif
