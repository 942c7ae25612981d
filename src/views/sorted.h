/* Ways to read a sorter to its end. What a visitor is given lasts for the call. */
#ifndef SX_VIEWS_SORTED_H
#define SX_VIEWS_SORTED_H
#include "base/sorter.h"
#include "views/table.h"

typedef sx_status (*sx_sorted_visitor)(void *user, sx_text payload, sx_error *err);
sx_status sx_sorted_each(sx_sorter *sorter, sx_sorted_visitor visit, void *user, sx_error *err);

/* For payloads that are the cells of a row, encoded as one list. */
sx_status sx_sorted_rows(sx_sorter *sorter, const sx_row_sink *sink, sx_error *err);

typedef struct sx_gatherer {
    sx_sorted_visitor add;
    /* After the last payload of a key. */
    sx_status (*finish)(void *user, sx_text key, sx_error *err);
    void *user;
} sx_gatherer;

/* Brings together the payloads that have equal keys. */
sx_status sx_gather(sx_sorter *sorter, const sx_gatherer *gatherer, sx_error *err);

#endif
