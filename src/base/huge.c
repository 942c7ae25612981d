#include "base/huge.h"

#include <stdlib.h>
#include <sys/mman.h>

void sx_buf_renew_huge(sx_buf *buf, size_t capacity)
{
    sx_buf_free(buf);
    void *data;
    if (posix_memalign(&data, SX_HUGE_PAGE_BYTES, capacity) == 0) {
        madvise(data, capacity / SX_HUGE_PAGE_BYTES * SX_HUGE_PAGE_BYTES, MADV_HUGEPAGE);
        *buf = (sx_buf){.data = data, .capacity = capacity};
    }
}
