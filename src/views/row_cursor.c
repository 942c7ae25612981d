#include "views/row_cursor.h"

#include <pthread.h>

enum {
    FIRST_PARCEL = 1 << 10, /* Small, since the caller may want only a row or two. */
    LARGEST_PARCEL = 1 << 17,
};

struct sx_row_cursor {
    const sx_table *table;
    const sx_store *store;
    sx_query query;
    sx_notes *callers_notes;
    size_t width;
    pthread_t thread;

    /* The scan's own, until it has finished. */
    sx_buf filling;
    size_t parcel_size;
    sx_notes notes;
    sx_error failure;
    sx_status status;

    pthread_mutex_t lock; /* Of the next three. */
    pthread_cond_t changed;
    sx_buf waiting;
    bool finished;
    bool closing;

    sx_buf reading;
    sx_cursor rows;
    sx_arena arena;
};

static void swap(sx_buf *a, sx_buf *b)
{
    sx_buf moved = *a;
    *a = *b;
    *b = moved;
}

static sx_status hand_over(sx_row_cursor *self, sx_error *err)
{
    SX_ALLOC(!self->filling.failed);
    pthread_mutex_lock(&self->lock);
    while (self->waiting.size > 0 && !self->closing) {
        pthread_cond_wait(&self->changed, &self->lock);
    }
    swap(&self->filling, &self->waiting);
    bool closing = self->closing;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    self->parcel_size = SX_MIN(self->parcel_size * 2, (size_t)LARGEST_PARCEL);
    return closing ? SX_STOP : SX_OK;
}

static sx_status put_row(void *user, const sx_value *cells, sx_error *err)
{
    sx_row_cursor *self = user;
    sx_value_encode(&self->filling, sx_list(cells, self->width));
    return self->filling.size >= self->parcel_size || self->filling.failed ? hand_over(self, err)
                                                                           : SX_OK;
}

static void *scan(void *user)
{
    sx_row_cursor *self = user;
    self->status = sx_table_run(self->table, self->store, &self->query,
                                &(sx_row_sink){put_row, self}, &self->failure);
    if (self->status == SX_OK) {
        self->status = hand_over(self, &self->failure);
    }
    pthread_mutex_lock(&self->lock);
    self->finished = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void destroy(sx_row_cursor *self)
{
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    sx_buf_free(&self->filling);
    sx_buf_free(&self->waiting);
    sx_buf_free(&self->reading);
    sx_notes_free(&self->notes);
    sx_arena_free(&self->arena);
    free(self);
}

sx_status sx_row_cursor_open(const sx_table *table, const sx_store *store, const sx_query *query,
                             size_t width, sx_row_cursor **out, sx_error *err)
{
    *out = NULL;
    sx_row_cursor *self = calloc(1, sizeof *self);
    SX_ALLOC(self);
    *self = (sx_row_cursor){.table = table,
                            .store = store,
                            .query = *query,
                            .callers_notes = query->notes,
                            .width = width,
                            .parcel_size = FIRST_PARCEL};
    self->query.notes = &self->notes;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (pthread_create(&self->thread, NULL, scan, self) != 0) {
        destroy(self);
        return sx_fail(err, SX_ENOMEM, "cannot start a thread to read the table %s", table->name);
    }
    *out = self;
    return SX_OK;
}

static void take_parcel(sx_row_cursor *self)
{
    self->reading.size = 0;
    pthread_mutex_lock(&self->lock);
    while (self->waiting.size == 0 && !self->finished) {
        pthread_cond_wait(&self->changed, &self->lock);
    }
    swap(&self->reading, &self->waiting);
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    self->rows = sx_cursor_of(sx_buf_text(&self->reading));
}

sx_status sx_row_cursor_next(sx_row_cursor *cursor, const sx_value **cells, sx_error *err)
{
    *cells = NULL;
    if (cursor->rows.at == cursor->rows.end) {
        take_parcel(cursor);
    }
    if (cursor->reading.size == 0) {
        cursor->failure.status = cursor->status;
        return sx_error_forward(&cursor->failure, err);
    }
    sx_arena_reset(&cursor->arena);
    *cells = sx_value_decode(&cursor->rows, &cursor->arena).items;
    SX_ALLOC(!cursor->rows.failed);
    return SX_OK;
}

void sx_row_cursor_close(sx_row_cursor *cursor)
{
    if (!cursor) {
        return;
    }
    pthread_mutex_lock(&cursor->lock);
    cursor->closing = true;
    pthread_cond_signal(&cursor->changed);
    pthread_mutex_unlock(&cursor->lock);
    pthread_join(cursor->thread, NULL);
    if (cursor->callers_notes) {
        sx_notes_merge_new(cursor->callers_notes, &cursor->notes);
    }
    destroy(cursor);
}
