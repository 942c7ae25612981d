/* The series of XY charts: a graph's lines, and the durations in a timed table. */
#include "base/histogram.h"
#include "server/pager.h"
#include "server/sheet.h"

enum {
    BAND_BITS = SX_HISTOGRAM_BITS - 2, /* A scatter chart tells apart four durations a doubling. */
    FINE_POINTS = 200000,              /* Past these, it keeps only the longest of a pixel. */
};

typedef struct charting {
    sx_exchange *exchange;
    sx_sheet *sheet;
    sx_picks picks;
    sx_sampling sampling;
    sx_interner names;        /* Of the picked series that stand for a name. */
    SX_VEC(uint32_t) pick_of; /* By a name's number. */
    sx_buf scratch;
} charting;

#define AUTO_CHARTING __attribute__((cleanup(end_chart)))

static sx_status begin_chart(charting *self, sx_error *err)
{
    sx_exchange *exchange = self->exchange;
    SX_TRY(sx_sheet_get(exchange, &self->sheet, err));
    SX_TRY(sx_sheet_pick(self->sheet, exchange, &self->picks, err));
    size_t kept = 0;
    for (size_t i = 0; i < self->picks.count; i++) {
        const sx_track *track = self->picks.tracks[kept] = self->picks.tracks[i];
        if (!self->sheet->graph && track->role == SX_ROLE_NAME) {
            uint32_t number = sx_intern(&self->names, sx_text_of(track->label));
            SX_ALLOC(number != SX_NOT_INTERNED && SX_VEC_EXTEND(&self->pick_of, number + 1));
            self->pick_of.items[number] = (uint32_t)kept;
        }
        kept += sx_sheet_has_data(self->sheet, track);
    }
    self->picks.count = kept;
    SX_TRY(sx_parameter_sampling(exchange, kept, &self->sampling, err));
    exchange->running = exchange->standing.running;
    sx_json_open(&exchange->json, NULL, '{');
    sx_json_put(&exchange->json, "title", sx_string(exchange->output.title));
    sx_json_open(&exchange->json, "series", '[');
    return SX_OK;
}

static void end_chart(charting *self)
{
    sx_json_close(&self->exchange->json, ']');
    sx_json_close(&self->exchange->json, '}');
    sx_release(self->sheet);
    sx_interner_free(&self->names);
    SX_VEC_FREE(&self->pick_of);
    sx_buf_free(&self->scratch);
}

/* Its place among the picks, or SX_NO_TRACK. */
static uint32_t pick_named(charting *self, sx_value name)
{
    uint32_t number = sx_interner_find(&self->names, sx_value_to_text(name, &self->scratch));
    return number == SX_NOT_INTERNED ? SX_NO_TRACK : self->pick_of.items[number];
}

/* The protocol's name for an axis, and the one that its Python client reads. */
static const char *const x_axis[] = {"xValuesDescription", "xAxis"};
static const char *const y_axis[] = {"yValuesDescription", "yAxis"};

static void put_axis(sx_json_writer *json, const char *const keys[2], const char *label,
                     sx_unit unit)
{
    const char *symbol = unit == SX_UNIT_TIME || unit == SX_UNIT_DURATION ? "ns"
                         : unit == SX_UNIT_BYTES                          ? "B"
                         : unit == SX_UNIT_PERCENT                        ? "%"
                                                                          : "";
    const char *type = sx_unit_data_type(unit == SX_UNIT_TEXT ? SX_UNIT_NUMBER : unit);
    sx_value axis =
        SX_RECORD_OF(SX_MEMBER("label", sx_string(label)), SX_MEMBER("unit", sx_string(symbol)),
                     SX_MEMBER("dataType", sx_string(type)));
    sx_json_put(json, keys[0], axis);
    sx_json_put(json, keys[1], axis);
}

/* Clients colour by name, so a series is named with the headings above it. */
static void put_name(charting *self, const sx_track *track)
{
    const sx_track *tracks = self->sheet->tracks.list.items;
    const sx_track *parent = track->parent == SX_NO_TRACK ? NULL : &tracks[track->parent];
    bool alone = !parent || (parent->parent == SX_NO_TRACK &&
                             (!self->sheet->graph || self->exchange->store->parts.count == 1));
    self->scratch.size = 0;
    sx_buf_printf(&self->scratch, "%s%s%s", alone ? "" : parent->label, alone ? "" : ": ",
                  track->label);
    sx_json_put(&self->exchange->json, "seriesName", sx_textual(sx_buf_text(&self->scratch)));
}

static void open_series(charting *self, const sx_track *track, const char *type)
{
    sx_json_writer *json = &self->exchange->json;
    sx_json_open(json, NULL, '{');
    sx_json_put(json, "seriesId", sx_sheet_id(self->sheet, track));
    put_name(self, track);
    sx_json_open(json, "style", '{');
    sx_json_put(json, "values", SX_RECORD_OF(SX_MEMBER("series-type", sx_string(type))));
    sx_json_close(json, '}');
}

static sx_status close_series(charting *self, const double *y, size_t count, sx_error *err)
{
    sx_json_writer *json = &self->exchange->json;
    sx_json_open(json, "yValues", '[');
    for (size_t i = 0; i < count; i++) {
        sx_put_real(json, y[i]);
    }
    sx_json_close(json, ']');
    sx_json_close(json, '}');
    return sx_exchange_check_size(self->exchange, err);
}

static sx_status put_timed_series(charting *self, const sx_track *track, const int64_t *x,
                                  const double *y, size_t count, sx_error *err)
{
    sx_json_writer *json = &self->exchange->json;
    const sx_graph *graph = self->sheet->graph;
    open_series(self, track, graph ? "line" : "scatter");
    put_axis(json, x_axis, "Time", SX_UNIT_TIME);
    put_axis(json, y_axis, graph ? graph->title : "Duration",
             graph ? track->unit : SX_UNIT_DURATION);
    sx_json_open(json, "xValues", '[');
    for (size_t i = 0; i < count; i++) {
        sx_json_put(json, NULL, sx_int(x[i]));
    }
    sx_json_close(json, ']');
    return close_series(self, y, count, err);
}

static sx_status put_lines(charting *self, sx_error *err)
{
    const sx_sampling *sampling = &self->sampling;
    SX_AUTO_LOOK sx_look look = sx_sheet_look(self->sheet, self->exchange, sampling);
    double *y = SX_NEW(&self->exchange->arena, double, sampling->count);
    SX_ALLOC(y);
    for (size_t i = 0; i < self->picks.count; i++) {
        const sx_track *track = self->picks.tracks[i];
        memset(y, 0, sampling->count * sizeof *y);
        SX_TRY(sx_resources_check(&look.store->resources, err));
        SX_TRY(look.graph->series(&look, track, sampling->times, sampling->count, y, err));
        SX_TRY(put_timed_series(self, track, sampling->times, y, sampling->count, err));
    }
    return SX_OK;
}

typedef struct point {
    uint32_t pick;
    int64_t start;
    int64_t duration;
} point;

enum {
    POINT_NAME,
    POINT_START,
    POINT_DURATION,
    POINT_COLUMNS
};

/* Of the rows that would be drawn on the same spot, it keeps the longest. */
typedef struct scattering {
    charting *chart;
    uint32_t columns[POINT_COLUMNS];
    SX_VEC(point) points;
    sx_map spots;
} scattering;

static sx_status add_point(void *user, const sx_value *cells, sx_error *err)
{
    scattering *self = user;
    const sx_sampling *sampling = &self->chart->sampling;
    sx_value duration = cells[self->columns[POINT_DURATION]];
    point found = {pick_named(self->chart, cells[self->columns[POINT_NAME]]),
                   cells[self->columns[POINT_START]].i, SX_MAX(duration.i, 0)};
    if (found.pick == SX_NO_TRACK || duration.type == SX_NULL ||
        found.start < sampling->range.start || found.start >= sampling->range.end) {
        return SX_OK;
    }
    uint64_t pixel =
        (uint64_t)(sx_time_sub(found.start, sampling->range.start) / sampling->step_ns);
    uint64_t coarse = (uint64_t)found.pick << 40 | pixel << 16;
    uint64_t spot = coarse | (1 + (sx_histogram_bucket((uint64_t)found.duration) >> BAND_BITS));
    uint64_t known = sx_map_get(&self->spots, spot);
    if (known == 0 && self->points.count >= FINE_POINTS) {
        spot = coarse;
        known = sx_map_get(&self->spots, spot);
    }
    if (known == 0) {
        SX_ALLOC(SX_VEC_PUSH(&self->points, found) &&
                 sx_map_put(&self->spots, spot, self->points.count));
    } else if (found.duration > self->points.items[known - 1].duration) {
        self->points.items[known - 1] = found;
    }
    return SX_OK;
}

static int by_series(const void *left, const void *right)
{
    const point *a = left;
    const point *b = right;
    return a->pick != b->pick     ? SX_ORDER(a->pick, b->pick)
           : a->start != b->start ? SX_ORDER(a->start, b->start)
                                  : SX_ORDER(a->duration, b->duration);
}

static sx_status put_points(scattering *self, sx_error *err)
{
    charting *chart = self->chart;
    sx_exchange *exchange = chart->exchange;
    const sx_table *table = exchange->output.table;
    sx_query query = SX_QUERY_ALL;
    query.range = chart->sampling.range;
    const char *const names[POINT_COLUMNS] = {table->timed_by, "start", "duration"};
    SX_TRY(
        sx_table_locate(table, exchange->store, &query, names, POINT_COLUMNS, self->columns, err));
    SX_TRY(sx_table_run(table, exchange->store, &query, &(sx_row_sink){add_point, self}, err));
    SX_VEC_SORT(&self->points, by_series);
    int64_t *x = SX_NEW(&exchange->arena, int64_t, self->points.count + 1);
    double *y = SX_NEW(&exchange->arena, double, self->points.count + 1);
    SX_ALLOC(x && y);
    for (size_t pick = 0, at = 0; pick < chart->picks.count; pick++) {
        size_t count = 0;
        for (; at < self->points.count && self->points.items[at].pick == pick; at++) {
            x[count] = self->points.items[at].start;
            y[count++] = (double)self->points.items[at].duration;
        }
        SX_TRY(put_timed_series(chart, chart->picks.tracks[pick], x, y, count, err));
    }
    return SX_OK;
}

sx_status sx_get_series(sx_exchange *exchange, sx_error *err)
{
    AUTO_CHARTING charting chart = {.exchange = exchange};
    SX_TRY(begin_chart(&chart, err));
    if (chart.sheet->graph || chart.picks.count == 0) {
        return put_lines(&chart, err);
    }
    scattering self = {.chart = &chart};
    sx_status status = put_points(&self, err);
    SX_VEC_FREE(&self.points);
    sx_map_free(&self.spots);
    return status;
}

/* The columns of a NAME_histogram table. */
enum {
    BAR_NAME,
    BAR_AT_LEAST,
    BAR_BELOW,
    BAR_COUNT
};

typedef struct binning {
    charting *chart;
    sx_map edges;   /* From an edge to 1, and later to 1 + the number of the bar that it begins. */
    double *counts; /* For each pick, and then for all names: a figure for each edge. */
} binning;

static sx_status add_edges(void *user, const sx_value *cells, sx_error *err)
{
    binning *self = user;
    SX_ALLOC(sx_map_put(&self->edges, cells[BAR_AT_LEAST].u, 1) &&
             sx_map_put(&self->edges, cells[BAR_BELOW].u, 1));
    return SX_OK;
}

static sx_status add_count(void *user, const sx_value *cells, SX_UNUSED sx_error *err)
{
    binning *self = user;
    double *bar = self->counts + sx_map_get(&self->edges, cells[BAR_AT_LEAST].u) - 1;
    uint32_t pick = pick_named(self->chart, cells[BAR_NAME]);
    bar[self->chart->picks.count * self->edges.count] += (double)cells[BAR_COUNT].i;
    if (pick != SX_NO_TRACK) {
        bar[pick * self->edges.count] += (double)cells[BAR_COUNT].i;
    }
    return SX_OK;
}

static sx_status put_bars(binning *self, const sx_map_slot *edges, size_t pick, sx_error *err)
{
    charting *chart = self->chart;
    sx_json_writer *json = &chart->exchange->json;
    const sx_track *track = chart->picks.tracks[pick];
    size_t bars = SX_MAX(self->edges.count, (size_t)1) - 1;
    open_series(chart, track, "bar");
    put_axis(json, x_axis, "Duration", SX_UNIT_DURATION);
    put_axis(json, y_axis, "Count", SX_UNIT_NUMBER);
    sx_json_open(json, "xRanges", '[');
    for (size_t i = 0; i < bars; i++) {
        sx_json_put(json, NULL,
                    SX_RECORD_OF(SX_MEMBER("start", sx_uint(edges[i].key)),
                                 SX_MEMBER("end", sx_uint(edges[i + 1].key - 1))));
    }
    sx_json_close(json, ']');
    size_t row = track->role == SX_ROLE_TOTAL ? chart->picks.count : pick;
    return close_series(chart, self->counts + row * self->edges.count, bars, err);
}

static sx_status put_density(binning *self, sx_error *err)
{
    charting *chart = self->chart;
    sx_exchange *exchange = chart->exchange;
    sx_query query = SX_QUERY_ALL;
    query.range = chart->sampling.range;
    SX_AUTO_PAGER sx_pager pager = {0};
    SX_TRY(sx_pager_open(exchange, exchange->output.table, &query, true, &pager, err));
    SX_TRY(sx_pager_read(&pager, 0, UINT64_MAX, &(sx_row_sink){add_edges, self}, err));
    SX_AUTO_FREE sx_map_slot *edges = sx_map_sorted(&self->edges);
    self->counts =
        SX_NEW(&exchange->arena, double, (chart->picks.count + 1) * self->edges.count + 1);
    SX_ALLOC(edges && self->counts);
    for (size_t i = 0; i < self->edges.count; i++) {
        sx_map_find(&self->edges, edges[i].key)->number = i + 1;
    }
    SX_TRY(sx_pager_read(&pager, 0, UINT64_MAX, &(sx_row_sink){add_count, self}, err));
    for (size_t pick = 0; pick < chart->picks.count; pick++) {
        SX_TRY(put_bars(self, edges, pick, err));
    }
    return SX_OK;
}

sx_status sx_get_density(sx_exchange *exchange, sx_error *err)
{
    AUTO_CHARTING charting chart = {.exchange = exchange};
    SX_TRY(begin_chart(&chart, err));
    binning self = {.chart = &chart};
    sx_status status = chart.picks.count > 0 ? put_density(&self, err) : SX_OK;
    sx_map_free(&self.edges);
    return status;
}
