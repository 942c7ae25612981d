/* Times are int64 nanoseconds, and ranges are half-open. */
#ifndef SX_BASE_TIME_H
#define SX_BASE_TIME_H
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SX_SECOND_NS INT64_C(1000000000)
#define SX_MILLISECOND_NS INT64_C(1000000)

typedef struct sx_range {
    int64_t start;
    int64_t end;
} sx_range;

#define SX_ALL_TIME ((sx_range){INT64_MIN, INT64_MAX})

/* a + b and a - b, held at the ends of time instead of overflowing. */
static inline int64_t sx_time_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}

static inline int64_t sx_time_sub(int64_t a, int64_t b)
{
    int64_t difference;
    return __builtin_sub_overflow(a, b, &difference) ? (b > 0 ? INT64_MIN : INT64_MAX) : difference;
}

/* The range that holds only this time. */
static inline sx_range sx_instant(int64_t time_ns)
{
    return (sx_range){time_ns, sx_time_add(time_ns, 1)};
}

/* What the range shares with [start, end). If that is nothing, it may end before it starts. */
static inline sx_range sx_range_within(sx_range range, int64_t start, int64_t end)
{
    return (sx_range){range.start > start ? range.start : start, range.end < end ? range.end : end};
}

/* Whether [start, end) shares time with the range. One of zero length does if it starts there. */
static inline bool sx_range_meets(sx_range range, int64_t start, int64_t end)
{
    return start < range.end && (end > range.start || start >= range.start);
}

/* The range, with both its ends brought within the bounds. */
static inline sx_range sx_range_clamp(sx_range range, sx_range bounds)
{
    int64_t start = range.start < bounds.start ? bounds.start : range.start;
    int64_t end = range.end > bounds.end ? bounds.end : range.end;
    start = start > bounds.end ? bounds.end : start;
    return (sx_range){start, end < start ? start : end};
}

static inline int64_t sx_timespec_ns(struct timespec time)
{
    return time.tv_sec * SX_SECOND_NS + time.tv_nsec;
}

/* This machine's monotonic clock, for pacing. */
static inline int64_t sx_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return sx_timespec_ns(now);
}

/* Whether `period_ns` has passed since *last_ns, which it then moves. A period of 0 never has. */
static inline bool sx_is_due(int64_t *last_ns, int64_t period_ns, int64_t now_ns)
{
    bool due = period_ns > 0 && now_ns - *last_ns >= period_ns;
    *last_ns = due ? now_ns : *last_ns;
    return due;
}

#endif
