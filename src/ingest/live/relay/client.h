/*
 * The viewer's side of the live protocol of LTTng's relay daemon. One thread at a time. A reply is
 * never trusted, and must be whole within SX_SOCKET_PATIENCE_S. After a failure, use it no more.
 */
#ifndef SX_INGEST_LIVE_RELAY_CLIENT_H
#define SX_INGEST_LIVE_RELAY_CLIENT_H
#include "base/buf.h"
#include "base/resources.h"

#define SX_RELAY_PORT "5344"

enum {
    SX_RELAY_MAX_LIST = 1 << 16, /* Sessions or streams in one reply. */
    SX_RELAY_NAME_SIZE = 255,
    SX_RELAY_PATH_SIZE = 4096,
};

/* Set the first three. It borrows them all. */
typedef struct sx_relay {
    int fd;
    const char *name;
    const sx_resources *resources;
    int64_t deadline_ns;
    uint32_t minor; /* Of the protocol that was agreed on, which is numbered as LTTng 2 is. */
} sx_relay;

typedef struct sx_relay_session {
    uint64_t id;
    int64_t timer_ns; /* How long its tracer may hold events back. 0 if it is not live. */
    char host[SX_RELAY_NAME_SIZE + 1];
    char name[SX_RELAY_NAME_SIZE + 1];
} sx_relay_session;

typedef struct sx_relay_stream {
    uint64_t id;
    uint64_t trace_id;
    bool is_metadata;
    char path[SX_RELAY_PATH_SIZE + 1];
    char name[SX_RELAY_NAME_SIZE + 1];
} sx_relay_stream;

typedef enum sx_relay_state {
    SX_RELAY_PACKET,
    SX_RELAY_NOTHING_YET,
    SX_RELAY_INACTIVE, /* It has no event before `end_cycles`. */
    SX_RELAY_HUNG_UP,
} sx_relay_state;

typedef struct sx_relay_index {
    sx_relay_state state;
    bool new_metadata;
    uint64_t offset;
    uint64_t size; /* Bytes, with the padding and without it. */
    uint64_t content_size;
    uint64_t begin_cycles;
    uint64_t end_cycles;
    uint64_t class_id;
} sx_relay_index;

/* What came of a request for bytes. */
typedef struct sx_relay_portion {
    size_t size; /* 0 without `again`: the relay no longer has them. */
    bool again;
    bool new_metadata;
} sx_relay_portion;

/* The first call. */
sx_status sx_relay_greet(sx_relay *relay, sx_error *err);

/* These three are followed by *count calls of sx_relay_next_session or sx_relay_next_stream. */
sx_status sx_relay_list(sx_relay *relay, uint32_t *count, sx_error *err);
/* From the beginning of what the relay has. *ended says that the session is no more. */
sx_status sx_relay_attach(sx_relay *relay, uint64_t session, uint32_t *count, bool *ended,
                          sx_error *err);
sx_status sx_relay_new_streams(sx_relay *relay, uint64_t session, uint32_t *count, bool *ended,
                               sx_error *err);
sx_status sx_relay_next_session(sx_relay *relay, sx_relay_session *out, sx_error *err);
sx_status sx_relay_next_stream(sx_relay *relay, sx_relay_stream *out, sx_error *err);

/*
 * Appends what is new of a metadata stream. SX_ELIMIT if `text` would pass `limit` bytes. Only by
 * being asked until *gone is set does the relay let go of a stream that has closed.
 */
sx_status sx_relay_metadata(sx_relay *relay, uint64_t stream, size_t limit, sx_buf *text,
                            bool *gone, sx_error *err);
/* Moves a stream on. Its earlier packets may then be gone. */
sx_status sx_relay_next_index(sx_relay *relay, uint64_t stream, sx_relay_index *out, sx_error *err);
/* Of a stream that has hung up: whether the relay received packets that it did not serve. */
sx_status sx_relay_withholds(sx_relay *relay, uint64_t stream, bool *out, sx_error *err);
/* Bytes of the stream's present packet. */
sx_status sx_relay_read(sx_relay *relay, uint64_t stream, uint64_t offset, char *to, uint32_t size,
                        sx_relay_portion *out, sx_error *err);

#endif
