/* The way of a record into a batch. */
#include "history/writer_private.h"

enum {
    BUNCH_SHARE = 16, /* No bunch takes more than this part of a batch. */
};

static sx_family_entry *family_of(sx_writer *writer, sx_attr attr)
{
    return &writer->manifest.families.items[sx_key_family(attr) % SX_FAMILY_SLOTS];
}

static void flush_if_full(sx_writer *writer)
{
    if (SX_UNLIKELY(sx_row_batch_size(&writer->filling.batch) >= writer->batch_limit)) {
        sx_writer_flush(writer);
    }
}

/* No bunch is open while open records are appended, so those never fit in one. */
static void add_finished(sx_writer *writer, sx_attr attr, int64_t start_ns, int64_t end_ns,
                         sx_datum value, const int64_t *columns, uint32_t count)
{
    size_t most_bytes =
        writer->appending == &writer->open_batch ? 0 : writer->batch_limit / BUNCH_SHARE;
    sx_buncher_add(&writer->filling, attr, start_ns, end_ns, value, columns, count, most_bytes);
    flush_if_full(writer);
}

void sx_writer_append_finished(sx_writer *writer, sx_attr attr, int64_t start_ns, int64_t end_ns,
                               sx_datum value)
{
    add_finished(writer, attr, start_ns, end_ns, value, NULL, 0);
}

void sx_writer_append_any(sx_writer *writer, sx_attr attr, int64_t start_ns, int64_t end_ns,
                          sx_datum value, const int64_t *columns)
{
    uint32_t count = columns ? family_of(writer, attr)->family.columns : 0;
    if (sx_buncher_extend(&writer->filling, attr, start_ns, end_ns, value, columns, count)) {
        return;
    }
    if (writer->appending != &writer->open_batch) {
        add_finished(writer, attr, start_ns, end_ns, value, columns, count);
        return;
    }
    sx_rows_add(&writer->open_batch.records, attr, start_ns, end_ns, value, columns, count);
    if (sx_row_batch_size(&writer->open_batch) >= writer->batch_limit) {
        sx_writer_flush_open(writer, SX_SHELF_OPEN_RECORDS);
    }
}

void sx_writer_append_blob(sx_writer *writer, sx_attr attr, int64_t start_ns, int64_t end_ns,
                           sx_text bytes, const int64_t *columns)
{
    if (writer->error.status != SX_OK) {
        return;
    }
    if (bytes.size > SX_MAX_TEXT_SIZE) {
        sx_fail(&writer->error, SX_ELIMIT, "a value of %zu bytes is past a store's limit of %d",
                bytes.size, SX_MAX_TEXT_SIZE);
        return;
    }
    sx_datum blob = {.blob = sx_attr_root(attr) | ++family_of(writer, attr)->last_blob,
                     .type = SX_DATUM_BLOB};
    sx_row_batch_add_text(writer->appending, blob.blob, SX_NO_ATTR, bytes);
    sx_writer_append_any(writer, attr, start_ns, end_ns, blob, columns);
    flush_if_full(writer);
}

void sx_writer_begin_open(sx_writer *writer)
{
    sx_buncher_close(&writer->filling);
    writer->appending = &writer->open_batch;
}
