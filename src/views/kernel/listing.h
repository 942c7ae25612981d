/* What the kernel's tables share: a pass over the parts, each with its own reading. */
#ifndef SX_VIEWS_KERNEL_LISTING_H
#define SX_VIEWS_KERNEL_LISTING_H
#include "views/kernel/reading.h"
#include "views/table.h"

/* The rows of one part, on their way out. */
typedef struct sx_listing {
    sx_reading reading;
    const struct sx_lister *lister;
    const sx_store *store;
    const sx_part *part;
    const sx_query *query;
    const sx_row_sink *sink;
} sx_listing;

/* A table's config. */
typedef struct sx_lister {
    sx_status (*list)(sx_listing *listing, sx_error *err);
    const sx_family *family; /* These are for `list` to use. */
    const char *aspect;
    sx_thread_record_visitor row;
} sx_lister;

/* A table's `scan`. */
sx_status sx_listing_scan(const sx_table *table, const sx_store *store, const sx_query *query,
                          const sx_row_sink *sink, sx_error *err);

#define SX_LISTED_BY(...)                                                                          \
    .by_part = true, .scan = sx_listing_scan, .config = &(const sx_lister)                         \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* The texts that the reading gave for the row may be gone afterwards. */
sx_status sx_listing_put(sx_listing *listing, const sx_value *cells, sx_error *err);

#endif
