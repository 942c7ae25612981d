/* Pulls a table's rows one by one. The scan, which pushes them, runs on a thread of its own. */
#ifndef SX_VIEWS_ROW_CURSOR_H
#define SX_VIEWS_ROW_CURSOR_H
#include "views/table.h"

typedef struct sx_row_cursor sx_row_cursor;

/*
 * The table, the store and what the query points to outlive it. `width` is the number of columns.
 */
sx_status sx_row_cursor_open(const sx_table *table, const sx_store *store, const sx_query *query,
                             size_t width, sx_row_cursor **out, sx_error *err);
/* *cells is NULL after the last row, and otherwise valid until the next call. */
sx_status sx_row_cursor_next(sx_row_cursor *cursor, const sx_value **cells, sx_error *err);
/* Stops the scan, and adds its warnings to the query's notes. Accepts NULL. */
void sx_row_cursor_close(sx_row_cursor *cursor);

#endif
