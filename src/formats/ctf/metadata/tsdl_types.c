/* TSDL's structures, variants, arrays, declarators and type names. */
#include "formats/ctf/metadata/tsdl.h"

/* What stands before a declarator: a type spelt out, or else the name of an alias. */
typedef struct specifier {
    const sx_ctf_type *type;
    sx_text alias;
    uint32_t line;
} specifier;

static const char *const tag_keywords[] = {"struct", "variant", "enum", NULL};

static sx_ctf_type *copy_type(sx_tsdl *parser, const sx_ctf_type *type, uint32_t line)
{
    sx_ctf_type *copy = sx_arena_copy(&parser->draft->scratch, type, sizeof *type);
    if (copy) {
        copy->line = line;
    }
    return copy;
}

static sx_status wrap_in_array(sx_tsdl *parser, sx_value length, uint32_t line,
                               const sx_ctf_type **type, sx_error *err)
{
    bool is_text = (*type)->is_character;
    sx_ctf_type *array =
        sx_ctf_type_new(parser->draft, is_text ? SX_CTF_SIZED_STRING : SX_CTF_ARRAY, line);
    SX_ALLOC(array);
    if (!is_text) {
        sx_ctf_type_set_element(array, *type);
    }
    *type = array;
    if (length.type == SX_TEXT) {
        return sx_tsdl_locate(parser, sx_value_text(length), array, err);
    }
    array->field.length = length.u;
    return SX_OK;
}

/* Any lengths in brackets, among the parentheses still open. The last length is the innermost. */
static sx_status read_dimensions(sx_tsdl *parser, size_t parentheses, size_t depth,
                                 const sx_ctf_type **type, sx_error *err)
{
    while (parentheses > 0 && sx_tsdl_accept(parser, ')')) {
        parentheses--;
    }
    uint32_t line = parser->token.line;
    if (!sx_tsdl_accept(parser, '[')) {
        return parentheses > 0 ? sx_tsdl_expect(parser, ')', err) : SX_OK;
    }
    if (depth == SX_CTF_MAX_DEPTH) {
        return sx_ctf_fail_limit(parser->draft, line, SX_CTF_MAX_DEPTH, "dimensions", err);
    }
    sx_value length = {0};
    SX_TRY(sx_tsdl_reference(parser, true, &length, err));
    SX_TRY(sx_tsdl_expect(parser, ']', err));
    SX_TRY(read_dimensions(parser, parentheses, depth + 1, type, err));
    return wrap_in_array(parser, length, line, type, err);
}

static void skip_qualifiers(sx_tsdl *parser)
{
    while (sx_tsdl_accept_word(parser, "const")) {
    }
}

static sx_status append_word(sx_tsdl *parser, sx_text *name, sx_text word, sx_error *err)
{
    enum {
        MAX_NAME = 1024
    };
    if (name->size + word.size > MAX_NAME) {
        return sx_ctf_fail_limit(parser->draft, parser->token.line, MAX_NAME,
                                 "bytes in the name of a type", err);
    }
    char *joined = sx_arena_printf(&parser->draft->scratch, "%.*s %.*s", SX_TEXT_ARG(*name),
                                   SX_TEXT_ARG(word));
    SX_ALLOC(joined);
    *name = sx_text_of(joined);
    return SX_OK;
}

/* A pointer is no type of its own: its stars are part of an alias's name. */
static sx_status read_stars(sx_tsdl *parser, sx_text *alias, sx_error *err)
{
    while (sx_tsdl_accept(parser, '*')) {
        SX_TRY(append_word(parser, alias, SX_LITERAL("*"), err));
        skip_qualifiers(parser);
    }
    return SX_OK;
}

static bool is_one_of(sx_text word, const char *const *words)
{
    while (*words && !sx_text_is(word, *words)) {
        words++;
    }
    return *words;
}

/* Whether the word before `next` is a declarator's name. In `unsigned int : 3` it is not. */
static bool is_declarator(sx_text word, int next)
{
    static const char *const type_words[] = {"char",   "short",    "int", "long",
                                             "signed", "unsigned", NULL};
    return next != SX_TSDL_WORD && next != '*' && next != '(' &&
           !(next == ':' && is_one_of(word, type_words));
}

/* One word or several, as in `unsigned long`. A declarator's name is left unread. */
static sx_status read_alias_name(sx_tsdl *parser, bool before_declarator, sx_text *out,
                                 sx_error *err)
{
    skip_qualifiers(parser);
    *out = parser->token.text;
    if (!sx_tsdl_accept(parser, SX_TSDL_WORD)) {
        return sx_tsdl_expected(parser, "a type", err);
    }
    for (skip_qualifiers(parser); parser->token.kind == SX_TSDL_WORD; skip_qualifiers(parser)) {
        sx_tsdl_lexer ahead = parser->token;
        sx_tsdl_next(&ahead);
        if (before_declarator && (is_declarator(parser->token.text, ahead.kind) ||
                                  sx_text_is(parser->token.text, "typedef"))) {
            break;
        }
        SX_TRY(append_word(parser, out, parser->token.text, err));
        parser->token = ahead;
    }
    return SX_OK;
}

/* `name` is NULL for a declarator that has none. */
static sx_status read_declarator(sx_tsdl *parser, specifier base, sx_text *name,
                                 const sx_ctf_type **out, sx_error *err)
{
    *out = base.type;
    if (!base.type) {
        SX_TRY(read_stars(parser, &base.alias, err));
        SX_TRY(sx_tsdl_look_up(parser, base.alias, base.line, out, err));
    }
    size_t parentheses = 0;
    if (name) {
        while (sx_tsdl_accept(parser, '(')) {
            parentheses++;
        }
        *name = parser->token.text;
        if (!sx_tsdl_accept(parser, SX_TSDL_WORD)) {
            return sx_tsdl_expected(parser, "a name", err);
        }
    }
    return read_dimensions(parser, parentheses, 0, out, err);
}

static sx_status read_specifier(sx_tsdl *parser, bool before_declarator, specifier *out,
                                sx_error *err);

static sx_status read_typealias(sx_tsdl *parser, sx_error *err)
{
    const sx_ctf_type *type = NULL;
    SX_TRY(sx_tsdl_type(parser, &type, err));
    if (!sx_tsdl_accept(parser, SX_TSDL_DEFINE)) {
        return sx_tsdl_expected(parser, "':='", err);
    }
    do {
        uint32_t line = parser->token.line;
        sx_text name = {0};
        const sx_ctf_type *named = type;
        SX_TRY(read_alias_name(parser, false, &name, err));
        SX_TRY(read_stars(parser, &name, err));
        SX_TRY(read_dimensions(parser, 0, 0, &named, err));
        SX_TRY(sx_tsdl_bind(parser, name, named, line, err));
    } while (sx_tsdl_accept(parser, ','));
    return sx_tsdl_expect(parser, ';', err);
}

static sx_status read_field(sx_tsdl *parser, specifier base, const char *source, sx_error *err)
{
    sx_ctf_part part = {.line = parser->token.line, .source = source};
    sx_text name = {0};
    bool named = parser->token.kind != ':';
    SX_TRY(read_declarator(parser, base, named ? &name : NULL, &part.type, err));
    if (named) {
        parser->text.size = 0;
        sx_tsdl_unescape(name, &parser->text);
        part.name = sx_arena_string(&parser->draft->model->arena, sx_buf_string(&parser->text));
        SX_ALLOC(part.name && !parser->text.failed);
    }
    SX_TRY(sx_tsdl_accept(parser, ':') ? sx_tsdl_read_width(parser, &part, err) : SX_OK);
    SX_ALLOC(SX_VEC_PUSH(&parser->parts, part));
    return SX_OK;
}

static sx_status read_type_name(sx_tsdl *parser, specifier base, sx_error *err)
{
    uint32_t line = parser->token.line;
    sx_text name = {0};
    const sx_ctf_type *type = NULL;
    SX_TRY(read_declarator(parser, base, &name, &type, err));
    return sx_tsdl_bind(parser, name, type, line, err);
}

/* Declares fields, or after `typedef` types, or with no declarator only what the specifier names.
 */
static sx_status read_declaration(sx_tsdl *parser, bool fields_allowed, sx_error *err)
{
    if (sx_tsdl_accept_word(parser, "typealias")) {
        return read_typealias(parser, err);
    }
    const char *source = parser->token.text.data;
    skip_qualifiers(parser);
    bool is_typedef = sx_tsdl_accept_word(parser, "typedef");
    specifier base = {0};
    SX_TRY(read_specifier(parser, true, &base, err));
    is_typedef = is_typedef || sx_tsdl_accept_word(parser, "typedef");
    if (!is_typedef && !fields_allowed && is_one_of(parser->token.text, tag_keywords)) {
        return SX_OK; /* The grammar lets one declaration have several specifiers. */
    }
    if (!is_typedef && (!fields_allowed || (base.type && parser->token.kind == ';'))) {
        return sx_tsdl_expect(parser, ';', err);
    }
    do {
        SX_TRY(is_typedef ? read_type_name(parser, base, err)
                          : read_field(parser, base, source, err));
    } while (sx_tsdl_accept(parser, ','));
    return sx_tsdl_expect(parser, ';', err);
}

static sx_status read_body(sx_tsdl *parser, sx_ctf_type *type, sx_error *err)
{
    size_t first = parser->parts.count;
    size_t outer = sx_tsdl_enter(parser);
    SX_TRY(sx_tsdl_expect(parser, '{', err));
    while (!sx_tsdl_accept_close(parser)) {
        SX_TRY(read_declaration(parser, true, err));
    }
    sx_tsdl_leave(parser, outer);
    size_t count = parser->parts.count - first;
    parser->parts.count = first;
    sx_ctf_part *parts = count ? parser->parts.items + first : NULL;
    type->source_end = parser->token.text.data;
    SX_TRY(sx_tsdl_lay_out(parser->draft, type, parts, &count, err));
    return sx_ctf_type_set_parts(parser->draft, type, parts, count, err);
}

/* The name after a keyword, as "struct name"; empty if there is none. */
static sx_status read_tag_name(sx_tsdl *parser, const char *keyword, sx_text *out, sx_error *err)
{
    sx_text word = parser->token.text;
    if (!sx_tsdl_accept(parser, SX_TSDL_WORD)) {
        return SX_OK;
    }
    *out = sx_text_of(keyword);
    return append_word(parser, out, word, err);
}

static sx_status read_struct(sx_tsdl *parser, uint32_t line, const sx_ctf_type **out, sx_error *err)
{
    sx_text name = {0};
    SX_TRY(read_tag_name(parser, "struct", &name, err));
    bool defines = name.size == 0 || parser->token.kind == '{';
    if (!defines) {
        SX_TRY(sx_tsdl_look_up(parser, name, line, out, err));
    }
    sx_ctf_type *type = defines ? sx_ctf_type_new(parser->draft, SX_CTF_STRUCT, line)
                                : copy_type(parser, *out, line);
    SX_ALLOC(type);
    *out = type;
    if (defines) {
        SX_TRY(read_body(parser, type, err));
    }
    sx_tsdl_lexer before = parser->token;
    if (sx_tsdl_accept_word(parser, "align") && parser->token.kind == '(') {
        sx_tsdl_attribute align = {.key = before.text, .line = before.line};
        uint64_t bits = 0;
        SX_TRY(sx_tsdl_value(parser, &align.value, err));
        SX_TRY(sx_tsdl_as_unsigned(parser, &align, &bits, err));
        SX_TRY(sx_ctf_type_align(parser->draft, type, bits, err));
    } else {
        parser->token = before;
    }
    return defines && name.size > 0 ? sx_tsdl_bind(parser, name, type, line, err) : SX_OK;
}

static sx_status read_variant(sx_tsdl *parser, uint32_t line, const sx_ctf_type **out,
                              sx_error *err)
{
    sx_text name = {0};
    sx_value tag = {0};
    SX_TRY(read_tag_name(parser, "variant", &name, err));
    if (sx_tsdl_accept(parser, '<')) {
        SX_TRY(sx_tsdl_reference(parser, false, &tag, err));
        SX_TRY(sx_tsdl_expect(parser, '>', err));
    }
    bool defines = name.size == 0 || parser->token.kind == '{';
    if (!defines) {
        SX_TRY(sx_tsdl_look_up(parser, name, line, out, err));
    }
    sx_ctf_type *type = defines ? sx_ctf_type_new(parser->draft, SX_CTF_VARIANT, line)
                                : copy_type(parser, *out, line);
    SX_ALLOC(type);
    *out = type;
    if (type->field.kind != SX_CTF_VARIANT) {
        return sx_ctf_fail(parser->draft, line, err, "'%.*s' is not a variant", SX_TEXT_ARG(name));
    }
    if (defines) {
        SX_TRY(read_body(parser, type, err));
    }
    if (tag.type == SX_TEXT) {
        SX_TRY(sx_tsdl_locate(parser, sx_value_text(tag), type, err));
    }
    return defines && name.size > 0 ? sx_tsdl_bind(parser, name, type, line, err) : SX_OK;
}

static sx_status read_enum(sx_tsdl *parser, uint32_t line, const sx_ctf_type **out, sx_error *err)
{
    sx_text name = {0};
    SX_TRY(read_tag_name(parser, "enum", &name, err));
    if (sx_tsdl_accept(parser, ':')) {
        SX_TRY(sx_tsdl_type(parser, out, err));
    } else if (name.size > 0 && parser->token.kind != '{') {
        return sx_tsdl_look_up(parser, name, line, out, err);
    } else {
        SX_TRY(sx_tsdl_look_up(parser, SX_LITERAL("int"), line, out, err));
    }
    sx_ctf_type *type = copy_type(parser, *out, line);
    SX_ALLOC(type);
    *out = type;
    if (type->field.kind != SX_CTF_INTEGER) {
        return sx_ctf_fail(parser->draft, line, err, "an enumeration must be based on an integer");
    }
    type->is_character = false;
    SX_TRY(sx_tsdl_enumerators(parser, type, err));
    return name.size > 0 ? sx_tsdl_bind(parser, name, type, line, err) : SX_OK;
}

/* As in `struct page *`, which only a typealias can have declared. */
static bool is_pointer_to_tag(sx_tsdl_lexer token)
{
    if (!is_one_of(token.text, tag_keywords)) {
        return false;
    }
    sx_tsdl_next(&token);
    bool named = token.kind == SX_TSDL_WORD;
    sx_tsdl_next(&token);
    return named && token.kind == '*';
}

static sx_status read_specifier(sx_tsdl *parser, bool before_declarator, specifier *out,
                                sx_error *err)
{
    out->line = parser->token.line;
    if (++parser->depth > SX_CTF_MAX_DEPTH) {
        return sx_ctf_fail_limit(parser->draft, out->line, SX_CTF_MAX_DEPTH,
                                 "levels of nested fields", err);
    }
    skip_qualifiers(parser);
    if (is_pointer_to_tag(parser->token)) {
        SX_TRY(read_alias_name(parser, before_declarator, &out->alias, err));
    } else if (sx_tsdl_accept_word(parser, "integer")) {
        SX_TRY(sx_tsdl_scalar(parser, SX_CTF_INTEGER, &out->type, err));
    } else if (sx_tsdl_accept_word(parser, "floating_point")) {
        SX_TRY(sx_tsdl_scalar(parser, SX_CTF_FLOAT, &out->type, err));
    } else if (sx_tsdl_accept_word(parser, "string")) {
        SX_TRY(sx_tsdl_scalar(parser, SX_CTF_STRING, &out->type, err));
    } else if (sx_tsdl_accept_word(parser, "struct")) {
        SX_TRY(read_struct(parser, out->line, &out->type, err));
    } else if (sx_tsdl_accept_word(parser, "variant")) {
        SX_TRY(read_variant(parser, out->line, &out->type, err));
    } else if (sx_tsdl_accept_word(parser, "enum")) {
        SX_TRY(read_enum(parser, out->line, &out->type, err));
    } else {
        SX_TRY(read_alias_name(parser, before_declarator, &out->alias, err));
    }
    skip_qualifiers(parser);
    parser->depth--;
    return SX_OK;
}

sx_status sx_tsdl_type(sx_tsdl *parser, const sx_ctf_type **out, sx_error *err)
{
    specifier base = {0};
    SX_TRY(read_specifier(parser, false, &base, err));
    return read_declarator(parser, base, NULL, out, err);
}

static bool starts_declaration(sx_tsdl_lexer token)
{
    static const char *const openers[] = {"typealias",      "typedef", "struct", "variant",
                                          "enum",           "const",   "string", "integer",
                                          "floating_point", NULL};
    if (is_one_of(token.text, openers)) {
        /* A keyword may be the key of an attribute, as in `env { string = "a"; }`. */
        sx_tsdl_next(&token);
        return token.kind != '=' && token.kind != '.';
    }
    /* As in C, `typedef` may follow the type. */
    while (token.kind == SX_TSDL_WORD && !sx_text_is(token.text, "typedef")) {
        sx_tsdl_next(&token);
    }
    return token.kind == SX_TSDL_WORD;
}

sx_status sx_tsdl_declaration(sx_tsdl *parser, bool *found, sx_error *err)
{
    *found = starts_declaration(parser->token);
    return *found ? read_declaration(parser, false, err) : SX_OK;
}
