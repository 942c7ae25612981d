/*
 * For a parser's innermost loop: makes the body of an event's record while its leaves are found,
 * as sx_log_add_event would afterwards. Each function returns where the body then ends.
 */
#ifndef SX_TRACE_LOG_BODY_H
#define SX_TRACE_LOG_BODY_H
#include "base/value.h"
#include "trace/log/block.h"

enum {
    SX_LOG_SHORT_TEXT = 16,
    SX_LOG_LEAF_ROOM = 2 + SX_LOG_SHORT_TEXT, /* The most that any of these writes. */
};

enum {
    SX_LOG_OPEN_LEAVES = 3,
    SX_LOG_MOST_REPEATS = 64,
};

/* An event of a preset whose open leaves are integers. It needs no body made. */
typedef struct sx_log_repeat {
    int64_t time_ns;
    uint32_t preset;
    uint32_t count;
    int64_t leaves[SX_LOG_OPEN_LEAVES];
} sx_log_repeat;

/* It comes before the leaves. */
static inline char *sx_log_put_cpu(char *to, int32_t cpu)
{
    return sx_log_put_tagged(to, 0, (uint32_t)cpu + 1);
}

static inline char *sx_log_put_number(char *to, sx_value number)
{
    return sx_log_put_tagged(to, number.type, number.u);
}

/* Of at most SX_LOG_SHORT_TEXT bytes. It reads that many, which spares a branch on the size. */
static inline char *sx_log_put_short_text(char *to, sx_text text)
{
    to = sx_log_put_tagged(to, SX_TEXT, (uint8_t)text.size);
    memcpy(to, text.data, SX_LOG_SHORT_TEXT);
    return to + text.size;
}

#endif
