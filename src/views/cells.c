#include "views/cells.h"

sx_status sx_cell_string(sx_history *history, int64_t string, sx_arena *arena, sx_value *out,
                         sx_error *err)
{
    sx_datum datum = string ? sx_datum_string((sx_string_id)string) : SX_NO_DATUM;
    return sx_history_value(history, datum, arena, out, err);
}

sx_status sx_cell_encoded(sx_history *history, int64_t string, sx_arena *arena, sx_value *out,
                          sx_error *err)
{
    SX_TRY(sx_cell_string(history, string, arena, out, err));
    if (out->type == SX_NULL) {
        return SX_OK;
    }
    sx_cursor in = sx_cursor_of(sx_value_text(*out));
    *out = sx_value_decode(&in, arena);
    return in.failed ? sx_fail(err, SX_ECORRUPT, "a value in the store is damaged") : SX_OK;
}

static sx_status keep_first(void *user, const sx_record *record, SX_UNUSED sx_error *err)
{
    *(sx_datum *)user = record->value;
    return SX_STOP;
}

sx_status sx_first_value(sx_history *history, sx_attr attr, sx_datum *out, sx_error *err)
{
    *out = SX_NO_DATUM;
    sx_status status = sx_history_scan(history, attr, SX_ALL_TIME, keep_first, out, err);
    return status == SX_STOP ? SX_OK : status;
}
