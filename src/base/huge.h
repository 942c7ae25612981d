/* Huge pages, which spare a large buffer that is used all over most of its misses in the TLB. */
#ifndef SX_BASE_HUGE_H
#define SX_BASE_HUGE_H
#include "base/buf.h"

enum {
    SX_HUGE_PAGE_BYTES = 2 << 20,
};

/* Empties the buffer and gives it that capacity, or none if that cannot be had. */
void sx_buf_renew_huge(sx_buf *buf, size_t capacity);

#endif
