#include "views/event_table.h"
#include "views/cells.h"

static const sx_column columns[] = {
    {"time", SX_UNIT_TIME},
    {"name", SX_UNIT_TEXT},
    {"trace", SX_UNIT_TEXT},
    {"cpu", SX_UNIT_ID},
    {"fields", SX_UNIT_TEXT},
    {"context", SX_UNIT_TEXT},
    {0},
};

static sx_status put_event(const sx_event *event, const sx_row_sink *sink, sx_error *err)
{
    const sx_projection *projection = event->projection;
    const sx_value none = {0};
    const sx_value cells[] = {
        sx_int(event->time_ns),
        projection->whole ? sx_textual(sx_event_name(event))
                          : sx_string(projection->event_class->name),
        sx_string(projection->event_class->trace->name),
        sx_cell_cpu(event->cpu),
        projection->whole ? sx_event_payload(event) : none,
        projection->whole ? sx_event_context(event) : none,
    };
    return sx_row_put(sink, cells, err);
}

static sx_status scan(const sx_table *table, sx_event_query wanted, const sx_row_sink *sink,
                      sx_error *err)
{
    sx_events *events;
    SX_TRY(sx_events_open((sx_experiment *)table->config, &wanted, &events, err));
    sx_status status = SX_OK;
    for (size_t count = 1; count > 0 && status == SX_OK;) {
        const sx_event *const *chunk;
        status = sx_events_next(events, &chunk, &count, err);
        for (size_t i = 0; status == SX_OK && i < count; i++) {
            status = put_event(chunk[i], sink, err);
        }
    }
    sx_events_close(events);
    return status;
}

static sx_status scan_whole(const sx_table *table, const sx_store *store, const sx_query *query,
                            const sx_row_sink *sink, sx_error *err)
{
    return scan(table, (sx_event_query){.range = query->range, .whole = true, .index = store}, sink,
                err);
}

/* Where classes are not declared ahead, an event's name may be one of its fields. */
static sx_status scan_bare(const sx_table *table, const sx_store *store, const sx_query *query,
                           const sx_row_sink *sink, sx_error *err)
{
    const sx_traces *traces = sx_experiment_traces(table->config);
    bool whole = traces->count == 0;
    SX_VEC_EACH(trace, traces) {
        const sx_event_class *first = sx_trace_class_at(*trace, 0);
        whole = whole || (*trace)->more_classes || !first || first->open;
    }
    return scan(table, (sx_event_query){.range = query->range, .whole = whole, .index = store},
                sink, err);
}

sx_table sx_event_table(sx_experiment *experiment, bool whole)
{
    return (sx_table){
        .name = "events",
        .summary = "Every event, with its fields and context as JSON",
        .columns = columns,
        .scan = whole ? scan_whole : scan_bare,
        .config = experiment,
    };
}
