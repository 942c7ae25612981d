#include "history/bunch.h"

enum {
    LEAST_STREAK = 16,
    LEAST_BUNCHED = 2, /* Fewer rows than this do not repay a bunch's marker. */
    MOST_BUNCHED = 256,
    PREFETCH_BYTES = 1024,
    MOST_STREAK = 4 * MOST_BUNCHED,
};

/* From a start before this, no bunch's steps and lengths can wrap around the end of time. */
static const int64_t latest_start = INT64_MAX - ((int64_t)(MOST_BUNCHED + 1) << 32);

static void close_bunch(sx_buncher *self, sx_bunch_slot *slot)
{
    sx_stored_row shape = {.head = slot->head};
    if (slot->head == 0 || sx_row_is_bunch(&shape)) {
        return;
    }
    sx_stored_row *marker = (void *)(self->batch.records.data + slot->marker);
    uint32_t count = (slot->next - (uint32_t)marker->value) /
                     (uint32_t)sx_short_row_size(sx_row_columns(&shape));
    marker->start = slot->start;
    marker->end = count;
    slot->head = sx_row_head(sx_row_key(&shape), 0, SX_ROW_BUNCH);
    slot->streak = count < LEAST_BUNCHED ? 0 : SX_MIN(slot->streak + count, MOST_STREAK);
}

void sx_buncher_close(sx_buncher *self)
{
    for (sx_bunch_slot *slot = self->slots; slot < self->slots + SX_BUNCH_SLOTS; slot++) {
        if (slot->head != 0) {
            close_bunch(self, slot);
            slot->next = slot->end = 0;
            slot->streak /= 2;
        }
    }
}

/* New room is for no more than half the rows that came before, which bounds the waste. */
static bool find_room(sx_buf *rows, sx_bunch_slot *slot, size_t row_size, size_t most_bytes)
{
    if (slot->end - slot->next >= LEAST_BUNCHED * row_size) {
        return true;
    }
    size_t size = SX_MIN(slot->streak / 2 * row_size, MOST_BUNCHED * sizeof(sx_short_row));
    size = SX_MIN(size, most_bytes / sizeof(sx_short_row) * sizeof(sx_short_row));
    char *room = size >= LEAST_BUNCHED * row_size ? sx_buf_room(rows, size) : NULL;
    if (!room) {
        return false;
    }
    for (size_t ahead = 0; ahead < SX_BUNCH_PREFETCH_BYTES; ahead += SX_CACHE_LINE_BYTES) {
        sx_prefetch_to_write(room, ahead);
    }
    slot->next = (uint32_t)rows->size;
    rows->size += size;
    slot->end = (uint32_t)rows->size;
    return true;
}

static void open_bunch(sx_buncher *self, sx_bunch_slot *slot, uint64_t head, int64_t start)
{
    sx_buf *records = &self->batch.records;
    sx_stored_row marker = {slot->head, start, 0, slot->next};
    slot->marker = (uint32_t)records->size;
    sx_buf_put(records, &marker, sizeof marker);
    if (!records->failed) {
        slot->head = head;
        slot->start = start;
    }
}

void sx_buncher_add(sx_buncher *self, sx_attr attr, int64_t start, int64_t end, sx_datum value,
                    const int64_t *columns, uint32_t count, size_t most_bytes)
{
    sx_prefetch_to_write(self->batch.records.data, self->batch.records.size + PREFETCH_BYTES);
    sx_rows_add(&self->batch.records, attr, start, end, value, columns, count);
    sx_bunch_slot *slot = sx_buncher_slot(self, attr);
    bool holds_slot = sx_row_key(&(sx_stored_row){.head = slot->head}) == attr;
    if (!holds_slot && slot->streak > 0) {
        slot->streak--; /* A busy attribute keeps its slot against passing ones. */
        return;
    }
    close_bunch(self, slot);
    slot->head = sx_row_head(attr, 0, SX_ROW_BUNCH);
    slot->streak = holds_slot ? SX_MIN(slot->streak + 1, MOST_STREAK) : 0;
    if (slot->streak >= LEAST_STREAK && start < latest_start && attr != SX_NO_ATTR &&
        find_room(&self->batch.short_rows, slot, sx_short_row_size(count), most_bytes)) {
        open_bunch(self, slot, sx_row_head(attr, count, value.type), start);
    }
}
