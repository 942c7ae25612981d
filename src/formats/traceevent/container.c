/* What surrounds the events: arrays, the object with "traceEvents", or nothing. */
#include "formats/ftrace/ftrace.h"
#include "formats/traceevent/layout.h"

typedef enum place {
    AT_TOP,
    IN_ARRAY,
    IN_OBJECT,
    IN_EVENTS, /* This and those below are members of the object. */
    IN_SAMPLES,
    IN_FRAMES,
    IN_SYSTEM_TEXT,
    IN_OTHER,
    PLACE_COUNT,
} place;

typedef struct state {
    uint32_t place;
    uint32_t lost;  /* After wrong text, until something is recognised. */
    uint64_t depth; /* Of brackets, IN_OTHER. */
} state;

static const struct {
    const char *quoted_key;
    char opener;
    place place;
} sections[] = {
    {"\"traceEvents\"", '[', IN_EVENTS},
    {"\"stackFrames\"", '{', IN_FRAMES},
    {"\"systemTraceEvents\"", '"', IN_SYSTEM_TEXT},
    {"\"samples\"", '[', IN_SAMPLES},
};

typedef struct parser {
    sx_emitter *emitter;
    sx_json json;
    state *state;
    sx_te_layouts *layouts;
} parser;

/*
 * Each step below takes one unit of text and acts on it, or leaves a fault and changes nothing. So
 * it can be repeated when more text has come.
 */

/* Its index in `sections`, or their count. */
static size_t find_section(sx_text key)
{
    size_t i = 0;
    while (i < SX_COUNT(sections) &&
           !sx_text_equal(
               key, (sx_text){sections[i].quoted_key + 1, strlen(sections[i].quoted_key) - 2})) {
        i++;
    }
    return i;
}

static void take_event(parser *work)
{
    const char *start = work->json.at;
    sx_te_event event;
    sx_te_emit_fitting(work->layouts, work->emitter, &work->json);
    if (work->json.at != start) {
        return;
    }
    sx_te_read_event(&work->json, &event);
    if (!work->json.fault && sx_te_emit_event(work->emitter, &event)) {
        sx_te_learn(work->layouts, work->emitter, &event);
    }
}

/* An object at the top holds sections, or else is an event of its own. */
static bool holds_sections(sx_json json)
{
    sx_json_enter(&json, '{');
    for (sx_text key; sx_json_member(&json, &key) && !sx_text_is(key, "ph"); sx_json_value(&json)) {
        size_t section = find_section(key);
        if (section < SX_COUNT(sections) && sx_json_peek(&json) == sections[section].opener) {
            return true;
        }
    }
    return false;
}

static void step_at_top(parser *work)
{
    sx_json *json = &work->json;
    if (sx_json_take(json, '[')) {
        work->state->place = IN_ARRAY;
    } else if (sx_json_take(json, ']')) {
        /* Its opening bracket was in text that was skipped. */
    } else if (*json->at == '{' && holds_sections(*json)) {
        json->at++;
        work->state->place = IN_OBJECT;
    } else {
        take_event(work);
    }
}

static void step_in_events(parser *work)
{
    if (sx_json_take(&work->json, ']')) {
        work->state->place = work->state->place == IN_ARRAY ? AT_TOP : IN_OBJECT;
    } else if (work->state->place == IN_ARRAY && sx_json_take(&work->json, '[')) {
        /* A second run appended its array to one that was never closed. */
    } else {
        take_event(work);
    }
}

static sx_text take_key(sx_json *json)
{
    sx_text key = sx_json_string(json);
    if (!sx_json_take(json, ':') || sx_json_peek(json) < 0) {
        sx_json_refuse(json, "expected ':'");
    }
    return key;
}

static void step_in_object(parser *work)
{
    sx_json *json = &work->json;
    if (sx_json_take(json, '}')) {
        work->state->place = AT_TOP;
        return;
    }
    size_t section = find_section(take_key(json));
    if (section < SX_COUNT(sections) && sx_json_take(json, sections[section].opener)) {
        work->state->place = sections[section].place;
    } else if (sx_json_take(json, '{') || sx_json_take(json, '[')) {
        *work->state = (state){.place = IN_OTHER, .depth = 1};
    } else {
        sx_json_skip(json);
    }
}

static void step_in_samples(parser *work)
{
    if (sx_json_take(&work->json, ']')) {
        work->state->place = IN_OBJECT;
        return;
    }
    sx_text sample = sx_json_skip(&work->json);
    if (!work->json.fault) {
        sx_te_defer_sample(work->emitter, sample);
    }
}

static void step_in_frames(parser *work)
{
    if (sx_json_take(&work->json, '}')) {
        work->state->place = IN_OBJECT;
        return;
    }
    sx_text id = take_key(&work->json);
    sx_text frame = sx_json_skip(&work->json);
    if (!work->json.fault) {
        sx_te_defer_frame(work->emitter, id, frame);
    }
}

/* "systemTraceEvents" is ftrace text on the events' clock. */
static void step_in_system_text(parser *work)
{
    sx_json *json = &work->json;
    const char *start = json->at;
    const char *stop = json->scanner->string_stop(start, json->end);
    while (json->end - stop >= 2 && stop[0] == '\\' && stop[1] != 'n') {
        stop = json->scanner->string_stop(stop + 2, json->end);
    }
    if (stop == json->end || (*stop == '\\' && stop + 1 == json->end)) {
        json->at = json->end;
        sx_json_refuse(json, "");
        return;
    }
    SX_AUTO_BUF sx_buf line = {0};
    if (sx_json_unescape((sx_text){start, (size_t)(stop - start)}, &line)) {
        sx_ftrace_emit_line(work->emitter, start, sx_text_trim(sx_buf_text(&line)));
    } else {
        sx_emit_note(work->emitter, start, SX_BAD_RECORDS, "skipped a line with a wrong escape");
    }
    json->at = stop + (*stop == '\\' ? 2 : 1);
    work->state->place = *stop == '"' ? IN_OBJECT : IN_SYSTEM_TEXT;
}

static void step_in_other(parser *work)
{
    sx_json *json = &work->json;
    char next = *json->at;
    if (next == '"') {
        sx_json_skip(json);
    } else if (sx_json_take(json, '{') || sx_json_take(json, '[')) {
        work->state->depth++;
    } else if (sx_json_take(json, '}') || sx_json_take(json, ']')) {
        work->state->place = --work->state->depth == 0 ? IN_OBJECT : IN_OTHER;
    } else {
        json->at = json->scanner->structure(json->at, json->end);
    }
}

/* True if the key of a section starts here. "samples" is no sure sign: events have it too. */
static bool finds_section(sx_json *json)
{
    size_t left = (size_t)(json->end - json->at);
    for (size_t i = 0; i < SX_COUNT(sections); i++) {
        size_t size = strlen(sections[i].quoted_key);
        if (sections[i].place != IN_SAMPLES &&
            memcmp(json->at, sections[i].quoted_key, SX_MIN(size, left)) == 0) {
            json->fault = left < size ? SX_JSON_SHORT : SX_JSON_FINE;
            return left >= size;
        }
    }
    return false;
}

static bool finds_event(sx_json *json)
{
    sx_json trial = *json;
    sx_te_event event;
    sx_te_read_event(&trial, &event);
    json->fault = trial.fault == SX_JSON_BAD || !json->partial ? SX_JSON_FINE : trial.fault;
    return !trial.fault && event.has_phase;
}

/* Brackets mean nothing after wrong text, so this looks for a whole event or a section's key. */
static void step_lost(parser *work)
{
    sx_json *json = &work->json;
    uint32_t was = work->state->place;
    if (*json->at == '"' && finds_section(json)) {
        *work->state = (state){.place = IN_OBJECT};
    } else if (*json->at == '{' && finds_event(json)) {
        *work->state = (state){.place = was < IN_OBJECT ? was : IN_EVENTS};
    } else {
        json->at = json->scanner->structure(json->at + 1, json->end);
    }
}

static void (*const steps[PLACE_COUNT])(parser *work) = {
    [AT_TOP] = step_at_top,
    [IN_ARRAY] = step_in_events,
    [IN_OBJECT] = step_in_object,
    [IN_EVENTS] = step_in_events,
    [IN_SAMPLES] = step_in_samples,
    [IN_FRAMES] = step_in_frames,
    [IN_SYSTEM_TEXT] = step_in_system_text,
    [IN_OTHER] = step_in_other,
};

/* False at the end of the text. Commas may be missing, repeated or left over. */
static bool reach_unit(parser *work)
{
    while (work->state->place != IN_SYSTEM_TEXT && sx_json_take(&work->json, ',')) {
    }
    return work->json.at < work->json.end;
}

/* Returns the start of a unit that is not whole yet, or the end of the text. */
static const char *parse_units(parser *work)
{
    sx_json *json = &work->json;
    while (reach_unit(work)) {
        const char *start = json->at;
        sx_arena_reset(json->arena);
        (work->state->lost ? step_lost : steps[work->state->place])(work);
        if (json->fault == SX_JSON_NO_MEMORY) {
            sx_te_fail_memory(work->emitter);
            return json->end;
        }
        if (json->fault == SX_JSON_SHORT) {
            return start;
        }
        if (json->fault == SX_JSON_BAD) {
            sx_emit_note(work->emitter, json->fault_at, SX_BAD_RECORDS,
                         "%s; skipped to the next event", json->cause);
            work->state->lost = true;
            json->fault = SX_JSON_FINE;
            json->at = start + 1;
        }
    }
    return json->end;
}

static size_t parse(sx_emitter *emitter, sx_text text, bool last, void *saved)
{
    parser work = {emitter, sx_json_of(text, sx_emitter_arena(emitter)), saved,
                   sx_te_layouts_of(emitter)};
    work.json.partial = !last;
    work.state->place %= PLACE_COUNT;
    const char *stop = parse_units(&work);
    bool whole = stop == work.json.end;
    /* The format lets a bare array stay open. */
    if (last && !work.state->lost && (!whole || work.state->place > IN_ARRAY)) {
        sx_emit_note(emitter, stop, "truncated", "the file is cut off; all whole events are kept");
    }
    return (size_t)(stop - text.data);
}

/* The last opening brace that follows a closing one. In an argument's list the guess is wrong. */
static size_t split(sx_text text)
{
    for (const char *brace; (brace = memrchr(text.data, '{', text.size));) {
        text.size = (size_t)(brace - text.data);
        size_t before = text.size;
        while (before > 0 &&
               (text.data[before - 1] == ',' || (uint8_t)text.data[before - 1] <= ' ')) {
            before--;
        }
        if (before > 0 && text.data[before - 1] == '}') {
            return text.size;
        }
    }
    return 0;
}

const sx_text_parser sx_trace_event_parser = {
    .version = 2,
    .state_size = sizeof(state),
    .by_offset = true,
    .parse = parse,
    .split = split,
    .finish = sx_te_resolve_samples,
};
