/* The input is all that a relay daemon says to a viewer that follows its first session. */
#include "base/file.h"
#include "fuzz/fuzz.h"
#include "ingest/live/relay/client.h"

#include <sys/socket.h>

enum {
    MOST_INPUT = 1 << 15, /* A socket holds this much, and the requests of so many turns. */
    TURNS = 16,
    MOST_METADATA = 1 << 12,
};

static sx_status hear_streams(sx_relay *relay, uint32_t count)
{
    while (count-- > 0) {
        sx_relay_stream stream;
        SX_TRY(sx_relay_next_stream(relay, &stream, NULL));
        if (strlen(stream.path) > SX_RELAY_PATH_SIZE || strlen(stream.name) > SX_RELAY_NAME_SIZE) {
            abort();
        }
    }
    return SX_OK;
}

static sx_status take_turn(sx_relay *relay, sx_buf *metadata)
{
    sx_relay_index index;
    char bytes[64];
    sx_relay_portion got;
    uint32_t count;
    bool ended;
    SX_TRY(sx_relay_metadata(relay, 1, MOST_METADATA, metadata, &ended, NULL));
    SX_TRY(sx_relay_next_index(relay, 2, &index, NULL));
    SX_TRY(sx_relay_read(relay, 2, index.offset, bytes, sizeof bytes, &got, NULL));
    if (got.size > sizeof bytes || metadata->size > MOST_METADATA) {
        abort();
    }
    SX_TRY(sx_relay_new_streams(relay, 1, &count, &ended, NULL));
    return hear_streams(relay, count);
}

static sx_status follow(sx_relay *relay)
{
    SX_AUTO_BUF sx_buf metadata = {0};
    uint32_t count;
    bool ended;
    SX_TRY(sx_relay_greet(relay, NULL));
    SX_TRY(sx_relay_list(relay, &count, NULL));
    while (count-- > 0) {
        SX_TRY(sx_relay_next_session(relay, &(sx_relay_session){0}, NULL));
    }
    SX_TRY(sx_relay_attach(relay, 1, &count, &ended, NULL));
    SX_TRY(hear_streams(relay, count));
    for (int turn = 0; turn < TURNS; turn++) {
        SX_TRY(take_turn(relay, &metadata));
    }
    return SX_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        abort();
    }
    send(ends[1], data, SX_MIN(size, (size_t)MOST_INPUT), 0);
    shutdown(ends[1], SHUT_WR);
    follow(&(sx_relay){.fd = ends[0], .name = "fuzz", .resources = &(sx_resources){0}});
    sx_file_close(&ends[0]);
    sx_file_close(&ends[1]);
    return 0;
}
