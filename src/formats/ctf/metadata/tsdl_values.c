/* TSDL's values, references, attributes and scoped names. */
#include "formats/ctf/metadata/tsdl.h"

#include <strings.h>

enum {
    MAX_QUOTED = 60,
};

const sx_tsdl_choice sx_tsdl_truths[] = {{"false", 0}, {"true", 1}, {"0", 0}, {"1", 1}, {0}};
const sx_tsdl_choice sx_tsdl_byte_orders[] = {{"le", SX_TSDL_LITTLE},
                                              {"be", SX_TSDL_BIG},
                                              {"network", SX_TSDL_BIG},
                                              {"native", SX_TSDL_NATIVE},
                                              {0}};

sx_status sx_tsdl_expected(const sx_tsdl *parser, const char *wanted, sx_error *err)
{
    const sx_tsdl_lexer *token = &parser->token;
    if (token->kind == SX_TSDL_END) {
        return sx_ctf_fail(parser->draft, token->line, err, "expected %s, but the metadata ends",
                           wanted);
    }
    if (token->kind == SX_TSDL_UNCLOSED) {
        return sx_ctf_fail(parser->draft, token->line, err, "this %s never ends",
                           token->text.data[0] == '/' ? "comment" : "string");
    }
    if (token->kind < ' ' || (token->kind > '~' && token->kind < SX_TSDL_END)) {
        return sx_ctf_fail(parser->draft, token->line, err, "expected %s, found the byte 0x%02x",
                           wanted, token->kind);
    }
    return sx_ctf_fail(parser->draft, token->line, err, "expected %s, found '%.*s'", wanted,
                       (int)SX_MIN(token->text.size, MAX_QUOTED), token->text.data);
}

sx_status sx_tsdl_expect(sx_tsdl *parser, char character, sx_error *err)
{
    return sx_tsdl_accept(parser, character)
               ? SX_OK
               : sx_tsdl_expected(parser, (char[]){'\'', character, '\'', '\0'}, err);
}

static sx_status keep_text(sx_tsdl *parser, sx_text *out, sx_error *err)
{
    /* As in C, an escaped zero ends a string. */
    *out = sx_text_of(sx_buf_string(&parser->text));
    out->data = sx_arena_copy(&parser->draft->scratch, out->data, out->size);
    SX_ALLOC(out->data && !parser->text.failed);
    return SX_OK;
}

static sx_status read_path(sx_tsdl *parser, sx_text *out, sx_error *err)
{
    *out = parser->token.text;
    if (!sx_tsdl_accept(parser, SX_TSDL_WORD)) {
        return sx_tsdl_expected(parser, "a name", err);
    }
    if (parser->token.kind != '.' && !memchr(out->data, '\\', out->size)) {
        return SX_OK;
    }
    parser->text.size = 0;
    sx_tsdl_unescape(*out, &parser->text);
    while (sx_tsdl_accept(parser, '.')) {
        sx_buf_byte(&parser->text, '.');
        sx_text word = parser->token.text;
        if (!sx_tsdl_accept(parser, SX_TSDL_WORD)) {
            return sx_tsdl_expected(parser, "a name after the dot", err);
        }
        sx_tsdl_unescape(word, &parser->text);
    }
    return keep_text(parser, out, err);
}

static sx_status read_number(sx_tsdl *parser, sx_value *out, sx_error *err)
{
    bool negative = !sx_tsdl_accept(parser, '+') && sx_tsdl_accept(parser, '-');
    uint64_t number = 0;
    if (parser->token.kind != SX_TSDL_NUMBER) {
        return sx_tsdl_expected(parser, "a value", err);
    }
    if (!sx_tsdl_number(parser->token.text, &number) || (negative && number > 1ULL << 63)) {
        return sx_tsdl_expected(parser, "an integer that fits in 64 bits", err);
    }
    sx_tsdl_next(&parser->token);
    *out = negative && number > 0 ? sx_int((int64_t)(0 - number)) : sx_uint(number);
    return SX_OK;
}

sx_status sx_tsdl_value(sx_tsdl *parser, sx_value *out, sx_error *err)
{
    size_t parentheses = 0;
    while (sx_tsdl_accept(parser, '(')) {
        parentheses++;
    }
    sx_text text = {0};
    if (parser->token.kind == SX_TSDL_WORD) {
        SX_TRY(read_path(parser, &text, err));
        *out = sx_textual(text);
    } else if (parser->token.kind == SX_TSDL_STRING) {
        if (memchr(parser->token.text.data, '\0', parser->token.text.size)) {
            return sx_ctf_fail(parser->draft, parser->token.line, err, "a string has a NUL byte");
        }
        parser->text.size = 0;
        sx_tsdl_unquote(parser->token.text, &parser->text);
        sx_tsdl_next(&parser->token);
        SX_TRY(keep_text(parser, &text, err));
        *out = sx_textual(text);
    } else {
        SX_TRY(read_number(parser, out, err));
    }
    for (; parentheses > 0; parentheses--) {
        SX_TRY(sx_tsdl_expect(parser, ')', err));
    }
    return SX_OK;
}

static const char *const scope_prefixes[SX_CTF_SCOPE_COUNT] = {
    "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
    "stream.event.context.", "event.context.",         "event.fields.",
};

sx_status sx_tsdl_locate(sx_tsdl *parser, sx_text path, sx_ctf_type *user, sx_error *err)
{
    sx_arena *scratch = &parser->draft->scratch;
    sx_ctf_location *location = SX_NEW(scratch, sx_ctf_location, 1);
    SX_ALLOC(location);
    user->location = location;
    location->written = sx_arena_copy(scratch, path.data, path.size);
    location->from = SX_CTF_FROM_NEAREST;
    location->source = parser->token.text.data;
    size_t skipped = 0;
    for (int scope = 0; scope < SX_CTF_SCOPE_COUNT; scope++) {
        if (sx_text_starts(path, scope_prefixes[scope])) {
            location->from = SX_CTF_FROM_SCOPE;
            location->scope = (sx_ctf_scope)scope;
            skipped = strlen(scope_prefixes[scope]);
        }
    }
    if (sx_text_starts(path, "env.")) {
        location->from = SX_CTF_FROM_ENVIRONMENT;
        skipped = strlen("env.");
    }
    char *rest = sx_arena_copy(scratch, path.data + skipped, path.size - skipped);
    location->names = SX_NEW(scratch, const char *, path.size / 2 + 1);
    SX_ALLOC(location->written && rest && location->names);
    while (rest) {
        location->names[location->count++] = strsep(&rest, ".");
    }
    return SX_OK;
}

sx_status sx_tsdl_reference(sx_tsdl *parser, bool or_number, sx_value *out, sx_error *err)
{
    sx_tsdl_lexer inside = parser->token;
    while (inside.kind == '(') {
        sx_tsdl_next(&inside);
    }
    int kind = inside.kind;
    if (kind != SX_TSDL_WORD && !(or_number && (kind == SX_TSDL_NUMBER || kind == '+'))) {
        return sx_tsdl_expected(parser, or_number ? "a length" : "the name of a field", err);
    }
    return sx_tsdl_value(parser, out, err);
}

sx_status sx_tsdl_read_attribute(sx_tsdl *parser, sx_tsdl_attribute *out, sx_error *err)
{
    *out = (sx_tsdl_attribute){.line = parser->token.line};
    SX_TRY(read_path(parser, &out->key, err));
    if (sx_tsdl_accept(parser, SX_TSDL_DEFINE)) {
        SX_TRY(sx_tsdl_type(parser, &out->type, err));
    } else {
        SX_TRY(sx_tsdl_expect(parser, '=', err));
        SX_TRY(sx_tsdl_value(parser, &out->value, err));
    }
    return sx_tsdl_expect(parser, ';', err);
}

sx_status sx_tsdl_refuse(const sx_tsdl *parser, const sx_tsdl_attribute *attribute,
                         const char *wanted, sx_error *err)
{
    return sx_ctf_fail(parser->draft, attribute->line, err, "'%.*s' must be %s",
                       SX_TEXT_ARG(attribute->key), wanted);
}

sx_status sx_tsdl_as_unsigned(const sx_tsdl *parser, const sx_tsdl_attribute *attribute,
                              uint64_t *out, sx_error *err)
{
    if (attribute->value.type != SX_UINT) {
        return sx_tsdl_refuse(parser, attribute, "an integer, not negative", err);
    }
    *out = attribute->value.u;
    return SX_OK;
}

sx_status sx_tsdl_as_choice(const sx_tsdl *parser, const sx_tsdl_attribute *attribute,
                            const sx_tsdl_choice *choices, int *out, sx_error *err)
{
    sx_value value = attribute->value;
    for (const sx_tsdl_choice *choice = choices; choice->word; choice++) {
        bool is_number = choice->word[0] <= '9';
        if (is_number ? value.type == SX_UINT && value.u == (uint64_t)choice->value
                      : value.type == SX_TEXT && value.size == strlen(choice->word) &&
                            strncasecmp(value.text, choice->word, value.size) == 0) {
            *out = choice->value;
            return SX_OK;
        }
    }
    SX_AUTO_BUF sx_buf wanted = {0};
    for (const sx_tsdl_choice *choice = choices; choice->word; choice++) {
        sx_buf_printf(&wanted, "%s%s", choice == choices ? "one of " : ", ", choice->word);
    }
    return sx_tsdl_refuse(parser, attribute, sx_buf_string(&wanted), err);
}

sx_status sx_tsdl_ignore(sx_tsdl *parser, const sx_tsdl_attribute *attribute)
{
    sx_ctf_warn(parser->draft, attribute->line, "ignored the unknown attribute '%.*s'",
                SX_TEXT_ARG(attribute->key));
    return SX_OK;
}

size_t sx_tsdl_enter(sx_tsdl *parser)
{
    size_t outer = parser->scope_start;
    parser->scope_start = parser->bindings.count;
    return outer;
}

void sx_tsdl_leave(sx_tsdl *parser, size_t outer)
{
    while (parser->bindings.count > parser->scope_start) {
        const sx_tsdl_binding *binding = &parser->bindings.items[--parser->bindings.count];
        parser->visible.items[binding->name] = binding->hidden;
    }
    parser->scope_start = outer;
}

sx_status sx_tsdl_bind(sx_tsdl *parser, sx_text name, const sx_ctf_type *type, uint32_t line,
                       sx_error *err)
{
    uint32_t number = sx_intern(&parser->names, name);
    SX_ALLOC(number != SX_NOT_INTERNED && SX_VEC_EXTEND(&parser->visible, (size_t)number + 1));
    uint32_t hidden = parser->visible.items[number];
    if (hidden > parser->scope_start) {
        return sx_ctf_fail(parser->draft, line, err, "the type '%.*s' is declared twice",
                           SX_TEXT_ARG(name));
    }
    SX_ALLOC(SX_VEC_PUSH(&parser->bindings, (sx_tsdl_binding){type, number, hidden}));
    parser->visible.items[number] = (uint32_t)parser->bindings.count;
    return SX_OK;
}

sx_status sx_tsdl_look_up(const sx_tsdl *parser, sx_text name, uint32_t line,
                          const sx_ctf_type **out, sx_error *err)
{
    uint32_t number = sx_interner_find(&parser->names, name);
    if (number != SX_NOT_INTERNED && parser->visible.items[number] != 0) {
        *out = parser->bindings.items[parser->visible.items[number] - 1].type;
        return SX_OK;
    }
    sx_nearest nearest = {.wrong = name};
    SX_VEC_EACH(binding, &parser->bindings) {
        sx_nearest_offer(&nearest, parser->names.texts.items[binding->name].data);
    }
    sx_status status =
        sx_ctf_fail(parser->draft, line, err, "the type '%.*s' is not declared", SX_TEXT_ARG(name));
    return sx_nearest_hint(&nearest, status, err);
}
