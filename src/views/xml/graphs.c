/* Makes graphs of the views in the XML files that a store carries. */
#include "analyses/xml/xml.h"
#include "base/hash.h"
#include "views/cells.h"
#include "views/series.h"
#include "views/xml/entries.h"
#include "views/xml/xml.h"

#include <math.h>

typedef struct gathering {
    sx_history *history;
    sx_arena *arena;
    sx_graphs *graphs;
} gathering;

/* A value that the view defines gets its colour, and is labelled with its name. */
static sx_status paint(sx_look *look, const sx_track *track, sx_datum value, sx_box *box,
                       sx_error *err)
{
    SX_TRY(sx_look_label(look, track, value, &box->label, err));
    for (const sx_style *style = look->graph->styles; style->key; style++) {
        if (sx_text_is(box->label, style->key)) {
            box->style = style->key;
            box->label = sx_text_of(style->title);
            break;
        }
    }
    return SX_OK;
}

/* After the history, it stays what it last was. */
static sx_status number_at(sx_look *look, const sx_track *track, int64_t time_ns, double *out,
                           sx_error *err)
{
    sx_range range = look->store->parts.items[track->part].range;
    sx_record record;
    sx_text text;
    SX_TRY(sx_history_at(sx_look_history(look, track), track->attr, SX_MIN(time_ns, range.end),
                         &record, err));
    SX_TRY(sx_look_label(look, track, record.value, &text, err));
    if (!sx_value_to_real(sx_textual(text), out) || !isfinite(*out)) {
        *out = 0;
    }
    return SX_OK;
}

static sx_status sample_values(sx_look *look, const sx_track *track, const int64_t *times,
                               size_t count, double *y, sx_error *err)
{
    sx_history *history = sx_look_history(look, track);
    sx_datum first;
    SX_TRY(sx_first_value(history, track->attr, &first, err));
    if (first.type != SX_DATUM_STRING) {
        return sx_series_sample(history, track->attr, SX_SERIES_PEAK, times, count, y, err);
    }
    /* Summaries know nothing of the numbers that texts spell. */
    int64_t end_ns = look->store->parts.items[track->part].range.end;
    for (size_t i = 0; i < count && times[i] <= end_ns; i++) {
        SX_TRY(number_at(look, track, times[i], &y[i], err));
    }
    return SX_OK;
}

static sx_status sample_changes(sx_look *look, const sx_track *track, const int64_t *times,
                                size_t count, double *y, sx_error *err)
{
    double before = 0;
    for (size_t i = 0; count > 0 && i <= count; i++) {
        double now;
        SX_TRY(number_at(look, track, sx_time_sub(times[i], 1), &now, err));
        if (i > 0) {
            y[i - 1] = now - before;
        }
        before = now;
    }
    return SX_OK;
}

static sx_status read_styles(const sx_xml_element *view, sx_arena *arena, const sx_style **out,
                             sx_error *err)
{
    sx_style *style = SX_NEW(arena, sx_style, sx_xml_count(view, "definedValue") + 1);
    SX_ALLOC(*out = style);
    SX_XML_EACH(defined, view, "definedValue") {
        const char *name = sx_xml_get(defined, "name");
        /* Without a colour of its own it gets one that is not too dark for a label. */
        uint32_t colour = ((uint32_t)sx_hash(sx_text_of(name), 0) & 0x7f7f7f) + 0x606060;
        sx_xml_colour(sx_xml_text(defined, "color", ""), &colour);
        *style++ = (sx_style){sx_xml_get(defined, "value"), name, colour, 1};
    }
    return SX_OK;
}

static sx_status add_view(const gathering *self, const sx_xml_element *root,
                          const sx_xml_element *element, size_t own_from, sx_error *err)
{
    sx_xml_view *view = SX_NEW(self->arena, sx_xml_view, 1);
    sx_graph *graph = SX_NEW(self->arena, sx_graph, 1);
    SX_ALLOC(view && graph);
    *view = (sx_xml_view){root, element};
    *graph = (sx_graph){
        .name = sx_xml_get(element, "id"),
        .title = sx_xml_label(element),
        .summary = "A view of an XML analysis",
        .applies = sx_xml_view_applies,
        .tracks = sx_xml_view_tracks,
        .config = view,
    };
    if (sx_xml_is(element, "xyView")) {
        bool delta = sx_xml_has(sx_xml_child(element, "entry"), "displayType", "delta");
        graph->series = delta ? sample_changes : sample_values;
    } else {
        graph->paint = paint;
        SX_TRY(read_styles(element, self->arena, &graph->styles, err));
    }
    for (size_t i = 0; i < self->graphs->count; i++) {
        if (strcmp(self->graphs->items[i]->name, graph->name) == 0) {
            self->graphs->items[i] = i >= own_from ? graph : self->graphs->items[i];
            return SX_OK;
        }
    }
    SX_ALLOC(SX_VEC_PUSH(self->graphs, graph));
    return SX_OK;
}

static sx_status add_file(void *user, const sx_record *record, sx_error *err)
{
    const gathering *self = user;
    SX_AUTO_BUF sx_buf name = {0};
    SX_AUTO_BUF sx_buf text = {0};
    SX_TRY(sx_history_name(self->history, record->attr, NULL, &name, err));
    SX_TRY(sx_history_blob(self->history, record->value, &text, err));
    const sx_xml_element *root;
    sx_notes ignored = {0}; /* The store has them already. */
    sx_status status = sx_xml_document_read(sx_buf_string(&name), sx_buf_text(&text), self->arena,
                                            &ignored, &root, err);
    sx_notes_free(&ignored);
    SX_TRY(status);
    size_t own_from = self->graphs->count;
    SX_XML_EACH(element, root, NULL) {
        if (sx_xml_is(element, "timeGraphView") || sx_xml_is(element, "xyView")) {
            SX_TRY(add_view(self, root, element, own_from, err));
        }
    }
    return SX_OK;
}

sx_status sx_xml_graphs(const sx_store *store, sx_arena *arena, sx_graphs *graphs, sx_error *err)
{
    SX_VEC_EACH(part, &store->parts) {
        gathering self = {part->history, arena, graphs};
        sx_attr files;
        SX_TRY(sx_history_family(part->history, &sx_xml_files_family, &files, err));
        SX_TRY(sx_history_sweep(part->history, files, SX_ALL_TIME, add_file, &self, err));
    }
    return SX_OK;
}
