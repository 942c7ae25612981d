/* A CTF trace that a relay daemon serves. */
#ifndef SX_INGEST_LIVE_RELAY_TRACE_H
#define SX_INGEST_LIVE_RELAY_TRACE_H
#include "formats/ctf/schema.h"
#include "ingest/live/relay/client.h"

#include <stdatomic.h>

/* The one connection, which the source and all its streams take turns to use. */
typedef struct sx_relay_link {
    pthread_mutex_t lock; /* Of all this, and of the traces' metadata and lists of streams. */
    sx_relay relay;
    sx_error failure; /* Once it is set, the streams end where they are. */
    /* A trace may be about to join, so no stream goes on to a packet that could overtake it. */
    bool holding;
    atomic_size_t waiting; /* Bytes in packets that are fetched and not yet read. Needs no lock. */
} sx_relay_link;

typedef struct sx_relay_channel sx_relay_channel;

typedef struct sx_relay_trace {
    sx_ctf_catalogue catalogue; /* First, so that `refresh` finds the rest. */
    sx_trace *trace;
    sx_relay_link *link;
    uint64_t metadata_id;
    bool has_metadata;
    bool metadata_gone;
    bool perishable; /* See channel.h. */
    sx_buf metadata;
    SX_VEC(sx_relay_channel *) channels;
    sx_arena arena;
} sx_relay_trace;

/* It has no streams and no metadata yet. Closing *out's `trace` frees it. */
sx_status sx_relay_trace_open(sx_relay_link *link, const char *path, sx_relay_trace **out,
                              sx_error *err);
/* These three need the link's lock. */
sx_status sx_relay_trace_add(sx_relay_trace *trace, const sx_relay_stream *stream, sx_error *err);
sx_status sx_relay_trace_fetch_metadata(sx_relay_trace *trace, sx_error *err);
/* Asks the relay for what cannot wait until the trace's streams are read. */
sx_status sx_relay_trace_attend(sx_relay_trace *trace, sx_error *err);

#endif
