/* TSDL's integers, reals, strings and enumerations. */
#include "formats/ctf/metadata/tsdl.h"

static const sx_tsdl_choice encodings[] = {
    {"none", 0}, {"UTF8", 1}, {"UTF-8", 1}, {"ASCII", 1}, {0}};
static const sx_tsdl_choice bases[] = {
    {"10", 10},  {"16", 16},    {"8", 8},   {"2", 2},     {"decimal", 10},
    {"dec", 10}, {"d", 10},     {"i", 10},  {"u", 10},    {"hexadecimal", 16},
    {"hex", 16}, {"x", 16},     {"p", 16},  {"octal", 8}, {"oct", 8},
    {"o", 8},    {"binary", 2}, {"bin", 2}, {"b", 2},     {0},
};

typedef struct scalar {
    sx_ctf_type *type;
    uint64_t exponent_bits;
    uint64_t mantissa_bits;
    bool aligned;
    int is_signed;
    int base;
    int encoded;
    int byte_order;
} scalar;

static sx_status set_clock(sx_tsdl *parser, const sx_tsdl_attribute *attribute, sx_ctf_type *type,
                           sx_error *err)
{
    sx_text path = sx_value_text(attribute->value);
    if (!sx_text_glob(SX_LITERAL("clock.*.value"), path)) {
        sx_ctf_warn(parser->draft, attribute->line, "ignored a 'map' that is not clock.NAME.value");
        return SX_OK;
    }
    type->clock = sx_arena_copy(&parser->draft->scratch, path.data + strlen("clock."),
                                path.size - strlen("clock..value"));
    SX_ALLOC(type->clock);
    return SX_OK;
}

static sx_status set_attribute(sx_tsdl *parser, const sx_tsdl_attribute *attribute, scalar *to,
                               sx_error *err)
{
    sx_text key = attribute->key;
    sx_ctf_kind kind = to->type->field.kind;
    if (kind == SX_CTF_INTEGER && sx_text_is(key, "size")) {
        return sx_tsdl_as_unsigned(parser, attribute, &to->type->bits, err);
    }
    if (kind != SX_CTF_STRING && sx_text_is(key, "align")) {
        uint64_t bits = 0;
        to->aligned = true;
        SX_TRY(sx_tsdl_as_unsigned(parser, attribute, &bits, err));
        return sx_ctf_type_align(parser->draft, to->type, bits, err);
    }
    if (kind == SX_CTF_INTEGER && sx_text_is(key, "signed")) {
        return sx_tsdl_as_choice(parser, attribute, sx_tsdl_truths, &to->is_signed, err);
    }
    if (kind != SX_CTF_FLOAT && sx_text_is(key, "encoding")) {
        return sx_tsdl_as_choice(parser, attribute, encodings, &to->encoded, err);
    }
    if (kind == SX_CTF_INTEGER && sx_text_is(key, "base")) {
        return sx_tsdl_as_choice(parser, attribute, bases, &to->base, err);
    }
    if (kind != SX_CTF_STRING && sx_text_is(key, "byte_order")) {
        return sx_tsdl_as_choice(parser, attribute, sx_tsdl_byte_orders, &to->byte_order, err);
    }
    if (kind == SX_CTF_INTEGER && sx_text_is(key, "map")) {
        return set_clock(parser, attribute, to->type, err);
    }
    if (kind == SX_CTF_FLOAT && sx_text_is(key, "exp_dig")) {
        return sx_tsdl_as_unsigned(parser, attribute, &to->exponent_bits, err);
    }
    if (kind == SX_CTF_FLOAT && sx_text_is(key, "mant_dig")) {
        return sx_tsdl_as_unsigned(parser, attribute, &to->mantissa_bits, err);
    }
    return sx_tsdl_ignore(parser, attribute);
}

static sx_status finish_number(const sx_tsdl *parser, const scalar *from, sx_error *err)
{
    sx_ctf_type *type = from->type;
    if (type->field.kind == SX_CTF_FLOAT) {
        type->bits = from->exponent_bits + from->mantissa_bits;
        if (from->exponent_bits == 0 || from->mantissa_bits == 0 || type->bits == 0) {
            return sx_ctf_fail(parser->draft, type->line, err,
                               "a real needs an exp_dig and a mant_dig above 0");
        }
        if (from->exponent_bits != sx_ctf_exponent_bits(type->bits)) {
            sx_ctf_warn(parser->draft, type->line,
                        "a real that is not IEEE 754's is shown as bits");
            type->field.kind = SX_CTF_BIT_ARRAY;
        }
    }
    if (type->bits == 0) {
        return sx_ctf_fail(parser->draft, type->line, err, "an integer needs a size above 0");
    }
    if (!from->aligned && type->bits % 8 == 0) {
        type->field.alignment = 8;
    }
    type->field.is_signed = from->is_signed;
    type->field.base = (uint8_t)from->base;
    type->field.big_endian = from->byte_order == SX_TSDL_BIG;
    type->native_order = from->byte_order == SX_TSDL_NATIVE;
    type->is_character = from->encoded && type->bits == 8 && type->field.alignment == 8;
    return SX_OK;
}

sx_status sx_tsdl_scalar(sx_tsdl *parser, sx_ctf_kind kind, const sx_ctf_type **out, sx_error *err)
{
    scalar read = {.type = sx_ctf_type_new(parser->draft, kind, parser->token.line),
                   .base = 10,
                   .byte_order = SX_TSDL_NATIVE};
    SX_ALLOC(read.type);
    *out = read.type;
    if (kind == SX_CTF_STRING && parser->token.kind != '{') {
        return SX_OK;
    }
    SX_TRY(sx_tsdl_expect(parser, '{', err));
    while (!sx_tsdl_accept_close(parser)) {
        sx_tsdl_attribute attribute;
        SX_TRY(sx_tsdl_read_attribute(parser, &attribute, err));
        SX_TRY(set_attribute(parser, &attribute, &read, err));
    }
    return kind == SX_CTF_STRING ? SX_OK : finish_number(parser, &read, err);
}

typedef struct enumerator {
    uint32_t label;
    sx_ctf_range range;
} enumerator;

typedef struct enumeration {
    sx_interner labels;
    SX_VEC(enumerator) entries;
    __int128_t next; /* The value of an enumerator that gives none. */
} enumeration;

static void enumeration_free(enumeration *read)
{
    sx_interner_free(&read->labels);
    SX_VEC_FREE(&read->entries);
}

static sx_status read_bound(sx_tsdl *parser, __int128_t *out, sx_error *err)
{
    if (parser->token.kind == SX_TSDL_STRING && parser->token.text.data[0] == '\'') {
        parser->text.size = 0;
        sx_tsdl_unquote(parser->token.text, &parser->text);
        if (parser->text.size == 1) {
            *out = (uint8_t)parser->text.data[0];
            sx_tsdl_next(&parser->token);
            return SX_OK;
        }
    }
    if (parser->token.kind == SX_TSDL_WORD || parser->token.kind == SX_TSDL_STRING) {
        return sx_tsdl_expected(parser, "an integer", err);
    }
    sx_value value = {0};
    SX_TRY(sx_tsdl_value(parser, &value, err));
    *out = value.type == SX_TEXT ? (__int128_t)UINT64_MAX + 1 : sx_ctf_number(value);
    return SX_OK;
}

static sx_status read_enumerator(sx_tsdl *parser, bool is_signed, enumeration *to, sx_error *err)
{
    uint32_t line = parser->token.line;
    if (parser->token.kind != SX_TSDL_WORD && parser->token.kind != SX_TSDL_STRING) {
        return sx_tsdl_expected(parser, "a label", err);
    }
    sx_value label = {0};
    SX_TRY(sx_tsdl_value(parser, &label, err));
    __int128_t lower = to->next;
    if (sx_tsdl_accept(parser, '=')) {
        SX_TRY(read_bound(parser, &lower, err));
    }
    __int128_t upper = lower;
    if (sx_tsdl_accept(parser, SX_TSDL_ELLIPSIS)) {
        SX_TRY(read_bound(parser, &upper, err));
    }
    if (lower > upper || lower < (is_signed ? INT64_MIN : 0) ||
        upper > (is_signed ? (uint64_t)INT64_MAX : UINT64_MAX)) {
        return sx_ctf_fail(parser->draft, line, err, "the range of the label '%.*s' %s",
                           SX_TEXT_ARG(sx_value_text(label)),
                           lower > upper ? "ends before it starts" : "does not fit its integer");
    }
    to->next = upper + 1;
    enumerator entry = {sx_intern(&to->labels, sx_value_text(label)),
                        {(uint64_t)lower, (uint64_t)upper}};
    SX_ALLOC(entry.label != SX_NOT_INTERNED && SX_VEC_PUSH(&to->entries, entry));
    return SX_OK;
}

/* Gathers the ranges of each label, and keeps the labels in order of first sight. */
static sx_status make_mappings(sx_arena *arena, const enumeration *from, sx_ctf_field *field,
                               sx_error *err)
{
    size_t count = from->labels.texts.count;
    sx_ctf_mapping *mappings = SX_NEW(arena, sx_ctf_mapping, count);
    sx_ctf_range *ranges = SX_NEW(arena, sx_ctf_range, from->entries.count);
    SX_ALLOC(mappings && ranges);
    SX_VEC_EACH(entry, &from->entries) {
        mappings[entry->label].ranges.count++;
    }
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        mappings[i].label = sx_arena_string(arena, from->labels.texts.items[i].data);
        SX_ALLOC(mappings[i].label);
        size_t own = mappings[i].ranges.count;
        mappings[i].ranges = (sx_ctf_ranges){ranges + used, 0};
        used += own;
    }
    SX_VEC_EACH(entry, &from->entries) {
        sx_ctf_ranges *own = &mappings[entry->label].ranges;
        ranges[(size_t)(own->items - ranges) + own->count++] = entry->range;
    }
    field->mappings = mappings;
    field->mapping_count = count;
    return SX_OK;
}

sx_status sx_tsdl_enumerators(sx_tsdl *parser, sx_ctf_type *type, sx_error *err)
{
    __attribute__((cleanup(enumeration_free))) enumeration read = {0};
    SX_TRY(sx_tsdl_expect(parser, '{', err));
    while (parser->token.kind != '}') {
        SX_TRY(read_enumerator(parser, type->field.is_signed, &read, err));
        if (!sx_tsdl_accept(parser, ',')) {
            break;
        }
    }
    SX_TRY(sx_tsdl_expect(parser, '}', err));
    return make_mappings(&parser->draft->model->arena, &read, &type->field, err);
}
