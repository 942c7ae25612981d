/* Turns batches into segments on a manifest's shelves, and merges and drops those. */
#ifndef SX_HISTORY_PACKER_H
#define SX_HISTORY_PACKER_H
#include "base/pool.h"
#include "history/manifest.h"
#include "history/page_cache.h"

/*
 * Set the first four, which it borrows. The manifest has room for every family, zeroed, and never
 * moves them, so two packers may work on different shelves at once.
 */
typedef struct sx_packer {
    sx_folder *folder;
    sx_manifest *manifest;
    sx_page_cache *cache;
    size_t batch_limit;
    sx_pool *pool; /* Both are set for one that works as a task, which gives way after each page. */
    sx_task *task;

    sx_order records;
    sx_order texts;
    sx_page_codec codec;
    sx_buf summaries;
    sx_buf out;
    sx_sheet sheet;
} sx_packer;

/* Empties the batch onto a shelf. Meant for the detail shelf, kept families go to their own. */
sx_status sx_packer_write(sx_packer *packer, sx_row_batch *batch, sx_shelf_kind shelf,
                          sx_error *err);
void sx_packer_free(sx_packer *packer);

/* Keeps merged segments small beside what retention keeps, since it drops whole ones. */
typedef struct sx_merge_limits {
    uint64_t file_size;
    int64_t since_ns; /* Only what came after a segment that reaches this time. */
} sx_merge_limits;

#define SX_NO_MERGE_LIMITS ((sx_merge_limits){UINT64_MAX, INT64_MIN})

/* Merges a shelf's newest segments if that is due, by way of an empty batch. */
sx_status sx_shelf_compact(sx_packer *packer, sx_shelf_kind kind, sx_merge_limits limits,
                           sx_row_batch *scratch, sx_error *err);
/* Takes `count` segments off, from `first` on, and retires their files. */
void sx_shelf_drop(sx_shelf *shelf, sx_folder *folder, size_t first, size_t count);

#endif
