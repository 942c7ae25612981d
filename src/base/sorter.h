/* Sorts any number of byte records within a memory budget, through a temporary file. Stable. */
#ifndef SX_BASE_SORTER_H
#define SX_BASE_SORTER_H
#include "base/resources.h"
#include "base/value.h"

/* One thread at a time. */
typedef struct sx_sorter sx_sorter;

sx_status sx_sorter_create(const sx_resources *resources, sx_sorter **out, sx_error *err);
/* Keys compare as sx_text_compare does. Copies both. */
sx_status sx_sorter_add(sx_sorter *sorter, sx_text key, sx_text payload, sx_error *err);
/* Lets it drop all but the first `count` records. Call before adding. */
void sx_sorter_keep_first(sx_sorter *sorter, uint64_t count);
/* The next record, valid until the next call; *more is false after the last. Ends the adding. */
sx_status sx_sorter_next(sx_sorter *sorter, sx_text *key, sx_text *payload, bool *more,
                         sx_error *err);
/* Accepts NULL. */
void sx_sorter_free(sx_sorter *sorter);

/* Appends a part of a key, so that keys order as sx_value_compare orders their parts. */
void sx_sort_key_put(sx_buf *key, sx_value value, bool descending);

#endif
