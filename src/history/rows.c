#include "history/rows.h"

void sx_row_batch_add_text(sx_row_batch *batch, uint64_t id, sx_attr parent, sx_text text)
{
    int64_t place = (int64_t)batch->bytes.size;
    sx_rows_add(&batch->texts, id, (int64_t)parent, (int64_t)parent,
                sx_datum_int((int64_t)text.size), &place, 1);
    sx_buf_put(&batch->bytes, text.data, text.size);
}

void sx_row_batch_clear(sx_row_batch *batch)
{
    batch->records.size = batch->short_rows.size = batch->texts.size = batch->bytes.size = 0;
}

void sx_row_batch_free(sx_row_batch *batch)
{
    sx_buf_free(&batch->records);
    sx_buf_free(&batch->short_rows);
    sx_buf_free(&batch->texts);
    sx_buf_free(&batch->bytes);
}
