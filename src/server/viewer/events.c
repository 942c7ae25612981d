/* Pages of events: all of them by rank, or by time those that pass a filter. */
#include "server/event_rows.h"
#include "server/viewer/viewer.h"

enum {
    MAX_EVENTS = 1000,
    MAX_CELL_BYTES = 4096,
};

/* The columns of sx_event_rows, counted from the last, since the first may be absent. */
enum {
    CONTEXT = 2,
    FIELDS,
    NAME,
    CPU = 6,
    TIME,
    TRACE,
};

/*
 * An event's place is its time and a rank. With a filter, the rank counts the matches at that time
 * before it, since nothing says how many there were earlier.
 */
typedef struct place {
    int64_t time_ns;
    int64_t rank;
} place;

typedef struct paging {
    sx_exchange *exchange;
    sx_query query;
    size_t width;
    place at;
    place first; /* The page is of the events from here, and before `end`. */
    place end;
    int64_t to_pass; /* Of those, how many to leave out, and then how many to put. */
    int64_t to_put;
    int64_t passed;
    sx_buf text;
} paging;

static bool is_before(place a, place b)
{
    return a.time_ns != b.time_ns ? a.time_ns < b.time_ns : a.rank < b.rank;
}

static void put_text(paging *self, const char *key, sx_value cell)
{
    self->text.size = 0;
    sx_print_cell(&self->text, cell, SX_UNIT_TEXT, false);
    if (self->text.size > MAX_CELL_BYTES) {
        self->text.size = MAX_CELL_BYTES;
        sx_buf_puts(&self->text, "…");
    }
    sx_json_put(&self->exchange->json, key, sx_textual(sx_buf_text(&self->text)));
}

static void put_event(paging *self, const sx_value *last)
{
    sx_json_writer *json = &self->exchange->json;
    sx_json_open(json, NULL, '{');
    sx_json_put(json, "time", last[-TIME]);
    sx_json_put(json, "rank", sx_int(self->at.rank));
    sx_json_put(json, "cpu", last[-CPU]);
    put_text(self, "trace", self->width >= TRACE ? last[-TRACE] : (sx_value){0});
    put_text(self, "name", last[-NAME]);
    put_text(self, "fields", last[-FIELDS]);
    put_text(self, "context", last[-CONTEXT]);
    sx_json_close(json, '}');
}

static sx_status take_event(void *user, const sx_value *cells, SX_UNUSED sx_error *err)
{
    paging *self = user;
    const sx_value *last = cells + self->width;
    bool restarts = self->query.filter && last[-TIME].i != self->at.time_ns;
    self->at = (place){last[-TIME].i, restarts ? 0 : self->at.rank + 1};
    if (is_before(self->at, self->first)) {
        return SX_OK;
    }
    if (!is_before(self->at, self->end) || self->to_put == 0) {
        return SX_STOP;
    }
    if (self->passed < self->to_pass) {
        self->passed++;
        return SX_OK;
    }
    put_event(self, last);
    return --self->to_put > 0 ? SX_OK : SX_STOP;
}

static sx_status read_events(paging *self, sx_error *err)
{
    self->at = (place){INT64_MIN, (int64_t)self->query.skip - 1};
    self->passed = 0;
    sx_status status = sx_event_rows(self->exchange->session->experiment, self->exchange->store,
                                     &self->query, &(sx_row_sink){take_event, self}, err);
    sx_buf_free(&self->text);
    return status == SX_STOP ? SX_OK : status;
}

static sx_status start_paging(paging *self, sx_exchange *exchange, sx_error *err)
{
    *self =
        (paging){exchange, SX_QUERY_ALL, .first = {INT64_MIN, 0}, .end = {INT64_MAX, INT64_MAX}};
    if (!sx_event_rows_exist(exchange->session->experiment, exchange->store)) {
        return sx_fail(err, SX_ENOTFOUND,
                       "The events were not kept. Open the trace itself, or make a store of it "
                       "with --keep-events.");
    }
    SX_AUTO_VEC sx_columns columns = {0};
    SX_TRY(sx_event_columns(exchange->session->experiment, exchange->store, &columns, err));
    self->width = columns.count;
    SX_TRY(sx_parameter_int(exchange, "count", true, &self->to_put, err));
    return self->to_put >= 0 && self->to_put <= MAX_EVENTS
               ? SX_OK
               : sx_fail(err, SX_ELIMIT, "the count must be from 0 to %d", MAX_EVENTS);
}

static sx_status put_page(paging *self, sx_error *err)
{
    sx_json_open(&self->exchange->json, NULL, '[');
    SX_TRY(read_events(self, err));
    sx_json_close(&self->exchange->json, ']');
    return SX_OK;
}

sx_status sx_viewer_events(sx_exchange *exchange, sx_error *err)
{
    paging self;
    int64_t rank = -1;
    SX_TRY(start_paging(&self, exchange, err));
    SX_TRY(sx_parameter_int(exchange, "rank", false, &rank, err));
    if (rank >= 0) {
        self.query.skip = (uint64_t)rank;
    } else {
        SX_TRY(sx_parameter_int(exchange, "time", true, &self.first.time_ns, err));
        SX_TRY(sx_event_rank_before(exchange->store, self.first.time_ns, &self.query.skip, err));
    }
    return put_page(&self, err);
}

/* The first matches from a place on, or the last before it, as far as the time `limit`. */
sx_status sx_viewer_matches(sx_exchange *exchange, sx_error *err)
{
    paging self;
    place from = {0};
    place limit = {0};
    SX_TRY(start_paging(&self, exchange, err));
    SX_TRY(sx_parameter_text(exchange, "filter", true, &self.query.filter, err));
    SX_TRY(sx_parameter_int(exchange, "time", true, &from.time_ns, err));
    SX_TRY(sx_parameter_int(exchange, "rank", true, &from.rank, err));
    SX_TRY(sx_parameter_int(exchange, "limit", true, &limit.time_ns, err));
    bool backward = sx_parameter_is_true(exchange, "backward");
    self.first = backward ? limit : from;
    self.end = backward ? from : limit;
    self.query.range = (sx_range){self.first.time_ns, sx_time_add(self.end.time_ns, 1)};
    if (backward) {
        self.to_pass = INT64_MAX;
        SX_TRY(read_events(&self, err));
        self.to_pass = self.passed - self.to_put;
    }
    return put_page(&self, err);
}
