/*
 * The packets of one of the relay's data streams, in order. Every call but the last two needs the
 * link's lock.
 *
 * A relay before LTTng 2.14 serves nothing more of a process's own buffers once that has exited.
 * Such a trace is `perishable`: its packets are fetched as they come, and wait here to be read.
 */
#ifndef SX_INGEST_LIVE_RELAY_CHANNEL_H
#define SX_INGEST_LIVE_RELAY_CHANNEL_H
#include "ingest/live/relay/trace.h"

typedef struct sx_relay_packet {
    struct sx_relay_packet *next;
    sx_relay_index index;
    bool fetched; /* Otherwise its bytes must be read from the relay before the next is taken. */
    char bytes[];
} sx_relay_packet;

/* Zero it, then set the first three. */
struct sx_relay_channel {
    sx_relay_trace *trace;
    uint64_t id;
    const char *name;
    sx_relay_packet *first;
    sx_relay_packet *last;
    sx_relay_index latest; /* What the relay said last. */
    bool pinned;           /* A packet that is not fetched may still be read. */
    bool withheld;         /* It hung up with packets that it did not serve. */
};

static inline bool sx_relay_channel_hung_up(const sx_relay_channel *channel)
{
    return channel->latest.state == SX_RELAY_HUNG_UP;
}

/* Fetches what the relay has, as far as the link has room for it. */
sx_status sx_relay_channel_fetch(sx_relay_channel *channel, sx_error *err);
/* The caller is done with the packet before, and owns *out. If that is NULL, `latest` says why. */
sx_status sx_relay_channel_take(sx_relay_channel *channel, sx_relay_packet **out, sx_error *err);
/* Reads from the relay. *got is less than `size` only if that no longer has the bytes. */
sx_status sx_relay_channel_read(sx_relay_channel *channel, uint64_t offset, char *to, size_t size,
                                size_t *got, sx_error *err);
void sx_relay_channel_release(sx_relay_channel *channel, sx_relay_packet *packet);
void sx_relay_channel_free(sx_relay_channel *channel);

#endif
