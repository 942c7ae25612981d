/* The table of the host's functions, and what crosses between it and a plugin. */
#include "api/options.h"
#include "api/plugin_adapters.h"
#include "base/json_write.h"

sx_status sx_plugin_copy(const void *given, void *to, size_t size, const char *what, sx_error *err)
{
    if (*(const size_t *)given == 0) {
        return sx_fail(err, SX_EFORMAT, "%s has no `size`", what);
    }
    return sx_sized_copy(given, to, size)
               ? SX_OK
               : sx_fail(err, SX_EFORMAT, "%s needs a later release than Sextant " SX_VERSION,
                         what);
}

sx_status sx_plugin_check_name(const char *name, const char *what, sx_error *err)
{
    return sx_is_plain_name(name)
               ? SX_OK
               : sx_fail(err, SX_EFORMAT, "%s needs a name of letters, digits and ._-", what);
}

sx_status sx_plugin_count_names(const char *const *names, size_t *count, sx_error *err)
{
    for (*count = 0; names && names[*count]; ++*count) {
        if (*count == SX_PLUGIN_MAX_FIELDS) {
            return sx_fail(err, SX_ELIMIT, "more than the limit of %d fields or columns",
                           SX_PLUGIN_MAX_FIELDS);
        }
    }
    return SX_OK;
}

sx_status sx_plugin_blame(const char *name, sx_status status, sx_error *said, sx_error *err)
{
    if (status == SX_OK) {
        return SX_OK;
    }
    said->message[sizeof said->message - 1] = '\0';
    /* Further up, SX_STOP would pass for success. */
    return sx_fail(err, status == SX_STOP ? SX_EIO : status, "%s: %s", name,
                   said->message[0] != '\0' ? said->message
                                            : "the plugin failed, and gave no cause");
}

sx_value sx_value_from_plugin(sx_plugin_value value)
{
    switch (value.type) {
    case SX_PLUGIN_INT:
        return sx_int(value.i);
    case SX_PLUGIN_UINT:
        return sx_uint(value.u);
    case SX_PLUGIN_REAL:
        return sx_real(value.real);
    case SX_PLUGIN_TEXT:
        return sx_textual(value.text ? (sx_text){value.text, value.length} : SX_LITERAL(""));
    default:
        return (sx_value){0};
    }
}

bool sx_value_for_plugin(sx_value value, sx_arena *arena, sx_plugin_value *out)
{
    static const sx_plugin_type types[] = {
        [SX_NULL] = SX_PLUGIN_NULL, [SX_INT] = SX_PLUGIN_INT,  [SX_UINT] = SX_PLUGIN_UINT,
        [SX_HEX] = SX_PLUGIN_UINT,  [SX_BOOL] = SX_PLUGIN_INT, [SX_REAL] = SX_PLUGIN_REAL,
    };
    if (value.type < SX_COUNT(types)) {
        *out = (sx_plugin_value){.type = types[value.type], .u = value.u};
        return true;
    }
    SX_AUTO_BUF sx_buf scratch = {0};
    sx_text text = sx_value_to_text(value, &scratch);
    text.data = scratch.data ? sx_arena_copy(arena, text.data, text.size) : text.data;
    *out = (sx_plugin_value){SX_PLUGIN_TEXT, (uint32_t)text.size, .text = text.data};
    return text.data && !scratch.failed;
}

static void write_bytes(sx_plugin_buffer *buffer, const void *data, size_t size)
{
    sx_buf_put(buffer->bytes, data, size);
}

static void write_json(sx_plugin_buffer *buffer, sx_plugin_value value)
{
    sx_json_write_value(buffer->bytes, sx_value_from_plugin(value));
}

const sx_plugin_host sx_host_functions = {
    .size = sizeof sx_host_functions,
    .fail = sx_fail,
    .write = write_bytes,
    .write_json = write_json,
    .add_stream = sx_host_add_stream,
    .add_file = sx_host_add_file,
    .add_event_type = sx_host_add_event_type,
    .set_state = sx_host_set_state,
    .get_state = sx_host_get_state,
    .add_interval = sx_host_add_interval,
    .warn = sx_host_warn,
    .parameter = sx_host_parameter,
    .progress = sx_host_progress,
    .read_table = sx_host_read_table,
};
