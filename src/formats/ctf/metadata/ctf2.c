/* CTF 2's fragments: JSON objects, each after a record separator. */
#include "formats/ctf/metadata/ctf2.h"

#include "base/json_read.h"

static sx_status read_scope(sx_ctf2 *parser, sx_value fragment, const char *key,
                            const sx_ctf_type **out, sx_error *err)
{
    return sx_ctf2_has(fragment, key) ? sx_ctf2_field_class(parser, fragment, key, out, err)
                                      : SX_OK;
}

static sx_status read_id(const sx_ctf2 *parser, sx_value fragment, const char *key, uint64_t *out,
                         sx_error *err)
{
    sx_value id = sx_uint(0);
    SX_TRY(sx_ctf2_optional(parser, fragment, key, SX_UINT, &id, err));
    *out = id.u;
    return SX_OK;
}

/* If the fragment has one, sets its bytes and its text. */
static sx_status read_uuid(const sx_ctf2 *parser, sx_value fragment, uint8_t uuid[SX_CTF_UUID_SIZE],
                           const char **text, sx_error *err)
{
    sx_value bytes = sx_ctf2_property(fragment, "uuid");
    if (bytes.type == SX_NULL) {
        return SX_OK;
    }
    for (size_t i = 0; i < SX_CTF_UUID_SIZE; i++) {
        if (bytes.type != SX_LIST || bytes.size != SX_CTF_UUID_SIZE ||
            bytes.items[i].type != SX_INT || bytes.items[i].u > UINT8_MAX) {
            return sx_ctf2_refuse(parser, fragment, "uuid", "an array of 16 bytes", err);
        }
        uuid[i] = (uint8_t)bytes.items[i].u;
    }
    *text = sx_ctf_uuid_text(parser->draft, uuid);
    SX_ALLOC(*text);
    return SX_OK;
}

static sx_status read_preamble(sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_ctf_metadata *model = parser->draft->model;
    sx_value version = {0};
    SX_TRY(sx_ctf2_required(parser, fragment, "version", SX_UINT, &version, err));
    if (version.u != 2) {
        return sx_fail(err, SX_EFORMAT, "%s:%" PRIu32 ": the trace is of CTF %" PRIu64 ", not of 2",
                       parser->draft->origin, parser->fragment_line, version.u);
    }
    parser->draft->has_trace = true;
    model->has_uuid = sx_ctf2_has(fragment, "uuid");
    /* This names the metadata, which several traces may share. */
    return read_uuid(parser, fragment, model->uuid, &(const char *){NULL}, err);
}

/* A trace's `uid` is unique only among those of its namespace and name. */
static sx_status read_identity(const sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_ctf_metadata *model = parser->draft->model;
    const char *space = "";
    const char *name = "";
    const char *uid = NULL;
    SX_TRY(sx_ctf2_string(parser, fragment, "namespace", &space, err));
    SX_TRY(sx_ctf2_string(parser, fragment, "name", &name, err));
    SX_TRY(read_uuid(parser, fragment, (uint8_t[SX_CTF_UUID_SIZE]){0}, &uid, err));
    SX_TRY(sx_ctf2_string(parser, fragment, "uid", &uid, err));
    SX_ALLOC(!uid || (model->uid = sx_arena_printf(&model->arena, "%s\n%s\n%s", space, name, uid)));
    return SX_OK;
}

static sx_status read_alias(sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_value name = {0};
    const sx_ctf_type *type = NULL;
    SX_TRY(sx_ctf2_required(parser, fragment, "name", SX_TEXT, &name, err));
    SX_TRY(sx_ctf2_field_class(parser, fragment, "field-class", &type, err));
    uint32_t number = sx_intern(&parser->alias_names, sx_value_text(name));
    if (number < parser->aliases.count) {
        return sx_ctf_fail(parser->draft, sx_ctf2_line(parser, name), err,
                           "the alias '%.*s' is declared twice", SX_TEXT_ARG(sx_value_text(name)));
    }
    SX_ALLOC(number != SX_NOT_INTERNED && SX_VEC_PUSH(&parser->aliases, type));
    return SX_OK;
}

static sx_status read_trace_class(sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_ctf_draft *draft = parser->draft;
    if (parser->has_trace_class) {
        return sx_ctf_fail(draft, parser->fragment_line, err, "there is a second trace class");
    }
    parser->has_trace_class = true;
    sx_value environment = {0};
    SX_TRY(sx_ctf2_optional(parser, fragment, "environment", SX_RECORD, &environment, err));
    SX_ALLOC(sx_value_copy(&draft->scratch, environment, &environment));
    for (size_t i = 0; i < environment.size; i++) {
        sx_member entry = environment.members[i];
        if (entry.value.type == SX_TEXT || sx_value_is_integer(entry.value)) {
            SX_ALLOC(SX_VEC_PUSH(&draft->environment, entry));
        } else {
            sx_ctf_warn(draft, parser->fragment_line,
                        "ignored '%.*s' in the environment: it is no string or integer",
                        SX_TEXT_ARG(entry.name));
        }
    }
    SX_TRY(read_identity(parser, fragment, err));
    return read_scope(parser, fragment, "packet-header-field-class", &draft->packet_header, err);
}

static sx_status read_clock_class(sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_ctf_clock clock = {0};
    SX_TRY(sx_ctf2_string(parser, fragment, "name", &clock.name, err));
    const char *id = clock.name;
    SX_TRY(sx_ctf2_string(parser, fragment, "id", &id, err));
    if (!id) {
        return sx_ctf2_refuse(parser, fragment, "id", "given", err);
    }
    clock.name = clock.name ? clock.name : id;
    uint8_t uuid[SX_CTF_UUID_SIZE];
    SX_TRY(read_uuid(parser, fragment, uuid, &clock.uid, err));
    SX_TRY(sx_ctf2_string(parser, fragment, "uid", &clock.uid, err));
    clock.from_unix_epoch =
        sx_text_is(sx_value_text(sx_ctf2_property(fragment, "origin")), "unix-epoch") ||
        sx_value_int_or(sx_ctf2_property(fragment, "origin-is-unix-epoch"), 0) != 0;

    sx_value frequency = {0};
    sx_value offset = {0};
    sx_value seconds = {0};
    sx_value cycles = {0};
    SX_TRY(sx_ctf2_required(parser, fragment, "frequency", SX_UINT, &frequency, err));
    SX_TRY(sx_ctf2_optional(parser, fragment, "offset", SX_RECORD, &offset, err));
    SX_TRY(sx_ctf2_optional(parser, fragment, "offset-from-origin", SX_RECORD, &offset, err));
    SX_TRY(sx_ctf2_optional(parser, offset, "seconds", SX_INT, &seconds, err));
    SX_TRY(sx_ctf2_optional(parser, offset, "cycles", SX_UINT, &cycles, err));
    clock.frequency = frequency.u;
    return sx_ctf_add_clock(parser->draft, parser->fragment_line, id, clock, seconds.i, cycles.u,
                            err);
}

static sx_status read_stream_class(sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_ctf_stream_draft stream = {.line = parser->fragment_line};
    SX_TRY(read_id(parser, fragment, "id", &stream.id, err));
    SX_TRY(sx_ctf2_string(parser, fragment, "default-clock-class-name", &stream.clock, err));
    SX_TRY(sx_ctf2_string(parser, fragment, "default-clock-class-id", &stream.clock, err));
    SX_TRY(read_scope(parser, fragment, "packet-context-field-class", &stream.packet_context, err));
    SX_TRY(
        read_scope(parser, fragment, "event-record-header-field-class", &stream.event_header, err));
    SX_TRY(read_scope(parser, fragment, "event-record-common-context-field-class",
                      &stream.event_context, err));
    SX_ALLOC(SX_VEC_PUSH(&parser->draft->streams, stream));
    return SX_OK;
}

/* The standard has no log level. LTTng and Babeltrace each put one in their own attributes. */
static int log_level_in(sx_value attributes)
{
    static const char *const levels[] = {
        "emergency",    "alert",      "critical",       "error",         "warning",
        "notice",       "info",       "debug:system",   "debug:program", "debug:process",
        "debug:module", "debug:unit", "debug:function", "debug:line",    "debug",
    };
    for (size_t i = 0; attributes.type == SX_RECORD && i < attributes.size; i++) {
        sx_text name = sx_value_text(sx_ctf2_property(attributes.members[i].value, "log-level"));
        for (size_t level = 0; level < SX_COUNT(levels); level++) {
            if (sx_text_is(name, levels[level])) {
                return (int)level;
            }
        }
    }
    return -1;
}

static sx_status read_event_class(sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_ctf_event_draft event = {
        .class.name = "", .has_stream_id = true, .line = parser->fragment_line};
    const char *attributes = sx_ctf2_has(fragment, "attributes") ? "attributes" : "user-attributes";
    event.class.log_level = log_level_in(sx_ctf2_property(fragment, attributes));
    SX_TRY(read_id(parser, fragment, "id", &event.class.id, err));
    SX_TRY(read_id(parser, fragment, "data-stream-class-id", &event.stream_id, err));
    SX_TRY(sx_ctf2_string(parser, fragment, "name", &event.class.name, err));
    SX_TRY(read_scope(parser, fragment, "specific-context-field-class", &event.context, err));
    SX_TRY(read_scope(parser, fragment, "payload-field-class", &event.payload, err));
    SX_ALLOC(SX_VEC_PUSH(&parser->draft->events, event));
    return SX_OK;
}

static const struct {
    const char *type;
    sx_status (*read)(sx_ctf2 *parser, sx_value fragment, sx_error *err);
} fragment_types[] = {
    {"preamble", read_preamble},
    {"field-class-alias", read_alias},
    {"trace-class", read_trace_class},
    {"clock-class", read_clock_class},
    {"data-stream-class", read_stream_class},
    {"event-record-class", read_event_class},
};

static sx_status read_fragment(sx_ctf2 *parser, sx_value fragment, sx_error *err)
{
    sx_ctf_draft *draft = parser->draft;
    if (fragment.type != SX_RECORD) {
        return sx_ctf_fail(draft, parser->fragment_line, err, "a fragment must be an object");
    }
    sx_value type = {0};
    SX_TRY(sx_ctf2_required(parser, fragment, "type", SX_TEXT, &type, err));
    SX_TRY(sx_ctf2_no_extensions(parser, fragment, err));
    if (sx_text_is(sx_value_text(type), "preamble") == draft->has_trace) {
        return sx_ctf_fail(draft, parser->fragment_line, err,
                           "the first fragment, and no other, must be the preamble");
    }
    for (size_t i = 0; i < SX_COUNT(fragment_types); i++) {
        if (sx_text_is(sx_value_text(type), fragment_types[i].type)) {
            return fragment_types[i].read(parser, fragment, err);
        }
    }
    return sx_ctf_fail(draft, sx_ctf2_line(parser, type), err, "unknown type of fragment '%.*s'",
                       SX_TEXT_ARG(sx_value_text(type)));
}

static uint32_t line_at(const sx_ctf2 *parser, const char *at)
{
    return sx_ctf2_line(parser, sx_textual((sx_text){at, 1}));
}

static sx_status report_fault(const sx_ctf2 *parser, const sx_json *json, sx_error *err)
{
    sx_ctf_draft *draft = parser->draft;
    SX_ALLOC(json->fault != SX_JSON_NO_MEMORY);
    if (json->fault == SX_JSON_BAD) {
        return sx_ctf_fail(draft, line_at(parser, json->fault_at), err, "bad JSON: %s",
                           json->cause);
    }
    draft->model->cut = true;
    return draft->live ? SX_OK
                       : sx_ctf_fail(draft, parser->fragment_line, err,
                                     "the metadata ends within this fragment");
}

static sx_status read_fragments(sx_ctf2 *parser, sx_error *err)
{
    SX_AUTO_ARENA sx_arena values = {0};
    sx_json json = sx_json_of(parser->text, &values);
    json.partial = true;
    while (sx_json_peek(&json) >= 0) {
        if (sx_json_take(&json, '\x1e') || sx_json_take(&json, '\0')) {
            continue;
        }
        parser->fragment_line = line_at(parser, json.at);
        sx_arena_reset(&values);
        sx_value fragment = sx_json_value(&json);
        if (json.fault != SX_JSON_FINE) {
            return report_fault(parser, &json, err);
        }
        SX_TRY(read_fragment(parser, fragment, err));
    }
    return parser->draft->has_trace || parser->draft->live
               ? SX_OK
               : sx_ctf_fail(parser->draft, 1, err, "the metadata has no preamble");
}

static void parser_free(sx_ctf2 *parser)
{
    sx_interner_free(&parser->alias_names);
    SX_VEC_FREE(&parser->aliases);
    SX_VEC_FREE(&parser->line_starts);
}

sx_status sx_ctf2_parse(sx_ctf_draft *draft, sx_text text, sx_error *err)
{
    __attribute__((cleanup(parser_free))) sx_ctf2 parser = {.draft = draft, .text = text};
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '\n', (size_t)(end - at))) != NULL;) {
        at++;
        SX_ALLOC(SX_VEC_PUSH(&parser.line_starts, (uint32_t)(at - text.data)));
    }
    return read_fragments(&parser, err);
}
