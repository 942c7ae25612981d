/* What the parts of the TSDL parser share. Each function starts at the token at hand. */
#ifndef SX_FORMATS_CTF_METADATA_TSDL_H
#define SX_FORMATS_CTF_METADATA_TSDL_H
#include "formats/ctf/metadata/draft.h"
#include "formats/ctf/metadata/tsdl_lexer.h"

typedef struct sx_tsdl_binding {
    const sx_ctf_type *type;
    uint32_t name;
    uint32_t hidden; /* What `visible` held for the name before. */
} sx_tsdl_binding;

typedef struct sx_tsdl {
    sx_ctf_draft *draft;
    sx_tsdl_lexer token;
    sx_buf text; /* For one function at a time. */
    size_t depth;
    SX_VEC(sx_ctf_part) parts; /* Of all the structures and variants that are open. */

    sx_interner names;                /* "unsigned long", "struct header" */
    SX_VEC(sx_tsdl_binding) bindings; /* Of all the scopes that are open, outermost first. */
    SX_VEC(uint32_t) visible;         /* By name: 1 + the index of its binding, or 0. */
    size_t scope_start;               /* The first binding of the innermost scope. */
} sx_tsdl;

/* `key = value;` or `key := type;`. Its texts last for the parse. */
typedef struct sx_tsdl_attribute {
    sx_text key;
    sx_value value; /* SX_TEXT, SX_UINT, or SX_INT if negative. */
    const sx_ctf_type *type;
    uint32_t line;
} sx_tsdl_attribute;

/* A list of these ends with a NULL word. */
typedef struct sx_tsdl_choice {
    const char *word;
    int value;
} sx_tsdl_choice;

enum {
    SX_TSDL_LITTLE,
    SX_TSDL_BIG,
    SX_TSDL_NATIVE,
};

extern const sx_tsdl_choice sx_tsdl_truths[];
extern const sx_tsdl_choice sx_tsdl_byte_orders[];

static inline bool sx_tsdl_accept(sx_tsdl *parser, int kind)
{
    bool found = parser->token.kind == kind;
    if (found) {
        sx_tsdl_next(&parser->token);
    }
    return found;
}

static inline bool sx_tsdl_accept_word(sx_tsdl *parser, const char *word)
{
    return sx_text_is(parser->token.text, word) && sx_tsdl_accept(parser, SX_TSDL_WORD);
}

/* Passes any stray semicolons, then takes a closing brace if one stands there. */
static inline bool sx_tsdl_accept_close(sx_tsdl *parser)
{
    while (sx_tsdl_accept(parser, ';')) {
    }
    return sx_tsdl_accept(parser, '}');
}

/* Fails, saying what was wanted and what stands there. */
sx_status sx_tsdl_expected(const sx_tsdl *parser, const char *wanted, sx_error *err);
sx_status sx_tsdl_expect(sx_tsdl *parser, char character, sx_error *err);
/* A number, a string, or words joined by dots. */
sx_status sx_tsdl_value(sx_tsdl *parser, sx_value *out, sx_error *err);
/* A path, as a text; or, if `or_number`, a fixed length. */
sx_status sx_tsdl_reference(sx_tsdl *parser, bool or_number, sx_value *out, sx_error *err);
/* Makes the path the location of `user`'s length or tag. */
sx_status sx_tsdl_locate(sx_tsdl *parser, sx_text path, sx_ctf_type *user, sx_error *err);
sx_status sx_tsdl_read_attribute(sx_tsdl *parser, sx_tsdl_attribute *out, sx_error *err);
/* Fails, saying what the attribute must be. */
sx_status sx_tsdl_refuse(const sx_tsdl *parser, const sx_tsdl_attribute *attribute,
                         const char *wanted, sx_error *err);
sx_status sx_tsdl_as_unsigned(const sx_tsdl *parser, const sx_tsdl_attribute *attribute,
                              uint64_t *out, sx_error *err);
sx_status sx_tsdl_as_choice(const sx_tsdl *parser, const sx_tsdl_attribute *attribute,
                            const sx_tsdl_choice *choices, int *out, sx_error *err);
/* Warns that the attribute is unknown, and returns SX_OK. */
sx_status sx_tsdl_ignore(sx_tsdl *parser, const sx_tsdl_attribute *attribute);

/* Opens a scope for type names, and returns what sx_tsdl_leave needs to close it. */
size_t sx_tsdl_enter(sx_tsdl *parser);
void sx_tsdl_leave(sx_tsdl *parser, size_t outer);
sx_status sx_tsdl_bind(sx_tsdl *parser, sx_text name, const sx_ctf_type *type, uint32_t line,
                       sx_error *err);
sx_status sx_tsdl_look_up(const sx_tsdl *parser, sx_text name, uint32_t line,
                          const sx_ctf_type **out, sx_error *err);

/* A type that no declarator follows. */
sx_status sx_tsdl_type(sx_tsdl *parser, const sx_ctf_type **out, sx_error *err);
/* Reads a typealias, a typedef or a named type with its semicolon, if one stands there. */
sx_status sx_tsdl_declaration(sx_tsdl *parser, bool *found, sx_error *err);
/* What follows `integer`, `floating_point` or `string`. */
sx_status sx_tsdl_scalar(sx_tsdl *parser, sx_ctf_kind kind, const sx_ctf_type **out, sx_error *err);
/* What follows the colon of a bit field, whose name is NULL if it has none. */
sx_status sx_tsdl_read_width(sx_tsdl *parser, sx_ctf_part *part, sx_error *err);
/* Narrows the bit fields among the parts of `type`, and turns the nameless ones into padding. */
sx_status sx_tsdl_lay_out(sx_ctf_draft *draft, sx_ctf_type *type, sx_ctf_part *parts, size_t *count,
                          sx_error *err);
/* The labels in braces, which become the mappings of `type`. */
sx_status sx_tsdl_enumerators(sx_tsdl *parser, sx_ctf_type *type, sx_error *err);

#endif
