/* CTF 2's field classes. The JSON reader's limit on depth bounds the recursion. */
#include "formats/ctf/metadata/ctf2.h"

/* The groups of properties that a type of field class has. */
enum {
    BITS = 1 << 0,
    INTEGER = 1 << 1,
    SIGNED = 1 << 2,
    FLAGS = 1 << 3,
    ENCODING = 1 << 4,
    STATIC = 1 << 5,
    DYNAMIC = 1 << 6,
};

static const struct field_type {
    const char *name;
    sx_ctf_kind kind;
    unsigned traits;
} field_types[] = {
    {"fixed-length-unsigned-integer", SX_CTF_INTEGER, BITS | INTEGER},
    {"fixed-length-signed-integer", SX_CTF_INTEGER, BITS | INTEGER | SIGNED},
    {"fixed-length-bit-array", SX_CTF_BIT_ARRAY, BITS},
    {"fixed-length-bit-map", SX_CTF_BIT_ARRAY, BITS | FLAGS},
    {"fixed-length-boolean", SX_CTF_BOOL, BITS},
    {"fixed-length-floating-point-number", SX_CTF_FLOAT, BITS},
    {"variable-length-unsigned-integer", SX_CTF_VARINT, INTEGER},
    {"variable-length-signed-integer", SX_CTF_VARINT, INTEGER | SIGNED},
    {"null-terminated-string", SX_CTF_STRING, ENCODING},
    {"static-length-string", SX_CTF_SIZED_STRING, ENCODING | STATIC},
    {"dynamic-length-string", SX_CTF_SIZED_STRING, ENCODING | DYNAMIC},
    {"static-length-blob", SX_CTF_BLOB, STATIC},
    {"dynamic-length-blob", SX_CTF_BLOB, DYNAMIC},
    {"structure", SX_CTF_STRUCT, 0},
    {"static-length-array", SX_CTF_ARRAY, STATIC},
    {"dynamic-length-array", SX_CTF_ARRAY, DYNAMIC},
    {"optional", SX_CTF_OPTIONAL, 0},
    {"variant", SX_CTF_VARIANT, 0},
    /* From the release candidates. */
    {"fixed-length-unsigned-enumeration", SX_CTF_INTEGER, BITS | INTEGER},
    {"fixed-length-signed-enumeration", SX_CTF_INTEGER, BITS | INTEGER | SIGNED},
    {"variable-length-unsigned-enumeration", SX_CTF_VARINT, INTEGER},
    {"variable-length-signed-enumeration", SX_CTF_VARINT, INTEGER | SIGNED},
};

/* Each list is in the order of its enumeration, or of its flags' bits, and ends with NULL. */
static const char *const byte_orders[] = {"little-endian", "big-endian", NULL};
static const char *const bit_orders[] = {"first-to-last", "last-to-first", NULL};
static const char *const encodings[] = {"utf-8",    "utf-16be", "utf-16le",
                                        "utf-32be", "utf-32le", NULL};
static const char *const scopes[] = {
    "packet-header",
    "packet-context",
    "event-record-header",
    "event-record-common-context",
    "event-record-specific-context",
    "event-record-payload",
    NULL,
};
static const char *const roles[] = {
    "packet-magic-number",
    "metadata-stream-uuid",
    "data-stream-class-id",
    "data-stream-id",
    "packet-total-length",
    "packet-content-length",
    "packet-end-default-clock-timestamp",
    "discarded-event-record-counter-snapshot",
    "packet-sequence-number",
    "default-clock-timestamp",
    "event-record-class-id",
    NULL,
};

/* The place of a string among the words. If the value is null, *out is kept. */
static sx_status choose(const sx_ctf2 *parser, sx_value value, const char *const *words,
                        const char *what, unsigned *out, sx_error *err)
{
    if (value.type == SX_NULL) {
        return SX_OK;
    }
    sx_nearest nearest = {.wrong = sx_value_text(value)};
    for (unsigned i = 0; words[i]; i++) {
        if (sx_text_is(nearest.wrong, words[i])) {
            *out = i;
            return SX_OK;
        }
    }
    for (unsigned i = 0; words[i]; i++) {
        sx_nearest_offer(&nearest, words[i]);
    }
    sx_status status = sx_ctf_fail(parser->draft, sx_ctf2_line(parser, value), err,
                                   "unknown %s '%.*s'", what, SX_TEXT_ARG(nearest.wrong));
    return sx_nearest_hint(&nearest, status, err);
}

static bool is_range(sx_value pair)
{
    for (size_t i = 0; pair.type == SX_LIST && i < pair.size; i++) {
        if (pair.items[i].type != SX_INT && pair.items[i].type != SX_UINT) {
            return false;
        }
    }
    return pair.type == SX_LIST && pair.size == 2 &&
           sx_ctf_number(pair.items[0]) <= sx_ctf_number(pair.items[1]);
}

/* Keeps of each range what a 64-bit integer of that signedness can be. */
static sx_status read_ranges(const sx_ctf2 *parser, sx_value list, uint32_t line, bool is_signed,
                             sx_ctf_ranges *out, sx_error *err)
{
    if (list.type != SX_LIST || list.size == 0) {
        return sx_ctf_fail(parser->draft, line, err, "expected an array of at least one range");
    }
    sx_ctf_range *ranges = SX_NEW(&parser->draft->model->arena, sx_ctf_range, list.size);
    SX_ALLOC(ranges);
    *out = (sx_ctf_ranges){ranges, 0};
    __int128_t least = is_signed ? INT64_MIN : 0;
    __int128_t most = is_signed ? (uint64_t)INT64_MAX : UINT64_MAX;
    for (size_t i = 0; i < list.size; i++) {
        sx_value pair = list.items[i];
        if (!is_range(pair)) {
            return sx_ctf_fail(parser->draft, line, err,
                               "a range must be two 64-bit integers, the lower one first");
        }
        __int128_t lower = SX_MAX(sx_ctf_number(pair.items[0]), least);
        __int128_t upper = SX_MIN(sx_ctf_number(pair.items[1]), most);
        if (lower <= upper) {
            ranges[out->count++] = (sx_ctf_range){(uint64_t)lower, (uint64_t)upper};
        }
    }
    return SX_OK;
}

static sx_status read_selection(const sx_ctf2 *parser, sx_value object, uint32_t line,
                                sx_ctf_selection *out, sx_error *err)
{
    sx_value list = sx_ctf2_property(object, "selector-field-ranges");
    SX_TRY(read_ranges(parser, list, line, false, &out->by_sign[false], err));
    return read_ranges(parser, list, line, true, &out->by_sign[true], err);
}

static sx_status read_mappings(const sx_ctf2 *parser, sx_value object, const char *key,
                               sx_ctf_type *type, sx_error *err)
{
    sx_arena *arena = &parser->draft->model->arena;
    sx_value labels = {0};
    SX_TRY(sx_ctf2_optional(parser, object, key, SX_RECORD, &labels, err));
    if (labels.size == 0) {
        return SX_OK;
    }
    sx_ctf_mapping *mappings = SX_NEW(arena, sx_ctf_mapping, labels.size);
    SX_ALLOC(mappings);
    for (size_t i = 0; i < labels.size; i++) {
        sx_text label = labels.members[i].name;
        mappings[i].label = sx_arena_copy(arena, label.data, label.size);
        SX_ALLOC(mappings[i].label);
        SX_TRY(read_ranges(parser, labels.members[i].value, sx_ctf2_line(parser, sx_textual(label)),
                           type->field.is_signed, &mappings[i].ranges, err));
    }
    type->field.mappings = mappings;
    type->field.mapping_count = labels.size;
    return SX_OK;
}

static sx_status read_alignment(const sx_ctf2 *parser, sx_value object, const char *key,
                                sx_ctf_type *type, sx_error *err)
{
    sx_value bits = sx_uint(1);
    SX_TRY(sx_ctf2_optional(parser, object, key, SX_UINT, &bits, err));
    return sx_ctf_type_align(parser->draft, type, bits.u, err);
}

static sx_status read_bits(const sx_ctf2 *parser, sx_value object, sx_ctf_type *type, sx_error *err)
{
    sx_value length = {0};
    sx_value order = {0};
    SX_TRY(sx_ctf2_required(parser, object, "length", SX_UINT, &length, err));
    if (length.u == 0) {
        return sx_ctf2_refuse(parser, object, "length", "above 0", err);
    }
    type->bits = length.u;
    unsigned big_endian = 0;
    SX_TRY(sx_ctf2_required(parser, object, "byte-order", SX_TEXT, &order, err));
    SX_TRY(choose(parser, order, byte_orders, "byte order", &big_endian, err));
    unsigned last_first = big_endian;
    SX_TRY(choose(parser, sx_ctf2_property(object, "bit-order"), bit_orders, "bit order",
                  &last_first, err));
    type->field.big_endian = big_endian;
    type->field.reversed = last_first != big_endian;
    return read_alignment(parser, object, "alignment", type, err);
}

static sx_status read_integer(const sx_ctf2 *parser, sx_value object, sx_ctf_type *type,
                              sx_error *err)
{
    sx_value base = sx_uint(10);
    SX_TRY(sx_ctf2_optional(parser, object, "preferred-display-base", SX_UINT, &base, err));
    if (base.u != 2 && base.u != 8 && base.u != 10 && base.u != 16) {
        return sx_ctf2_refuse(parser, object, "preferred-display-base", "2, 8, 10 or 16", err);
    }
    type->field.base = (uint8_t)base.u;
    return read_mappings(parser, object, "mappings", type, err);
}

static sx_status read_roles(const sx_ctf2 *parser, sx_value object, unsigned traits,
                            sx_ctf_field *field, sx_error *err)
{
    sx_value names = {0};
    SX_TRY(sx_ctf2_optional(parser, object, "roles", SX_LIST, &names, err));
    for (size_t i = 0; i < names.size; i++) {
        unsigned bit = 0;
        SX_TRY(choose(parser, sx_textual(sx_value_text(names.items[i])), roles, "role", &bit, err));
        bool suits = 1U << bit == SX_CTF_UUID
                         ? field->kind == SX_CTF_BLOB && field->length == SX_CTF_UUID_SIZE
                         : (traits & (INTEGER | SIGNED)) == INTEGER;
        if (!suits) {
            return sx_ctf_fail(parser->draft, sx_ctf2_line(parser, names.items[i]), err,
                               "this type of field cannot have the role '%s'", roles[bit]);
        }
        field->roles |= 1U << bit;
    }
    return SX_OK;
}

/* A null in the path leads to the parent. False if the path is malformed or names nothing. */
static bool read_path(sx_arena *scratch, sx_value path, sx_ctf_location *to, sx_buf *written)
{
    for (size_t i = 0; i < path.size; i++) {
        sx_value step = path.items[i];
        sx_text name = step.type == SX_NULL ? SX_LITERAL("..") : sx_value_text(step);
        sx_buf_printf(written, "%s%.*s", i > 0 ? "/" : "", SX_TEXT_ARG(name));
        if (step.type == SX_TEXT) {
            to->names[to->count] = sx_arena_copy(scratch, name.data, name.size);
            written->failed |= !to->names[to->count++];
        } else if (step.type != SX_NULL) {
            return false;
        } else if (to->count > 0) {
            to->count--;
        } else {
            to->up++;
        }
    }
    return to->count > 0 && (to->up == 0 || to->from == SX_CTF_FROM_PARENT);
}

static sx_status read_location(const sx_ctf2 *parser, sx_value object, const char *key,
                               sx_ctf_type *type, sx_error *err)
{
    sx_arena *scratch = &parser->draft->scratch;
    sx_value given = sx_ctf2_property(object, key);
    sx_value origin = {0};
    sx_value path = {0};
    if (given.type == SX_LIST && given.size > 0) {
        /* The release candidates' form: the origin, then the path. */
        origin = given.items[0];
        path = sx_list(given.items + 1, given.size - 1);
    } else {
        SX_TRY(sx_ctf2_required(parser, object, key, SX_RECORD, &given, err));
        SX_TRY(sx_ctf2_required(parser, given, "path", SX_LIST, &path, err));
        origin = sx_ctf2_property(given, "origin");
    }
    unsigned scope = 0;
    SX_TRY(choose(parser, origin, scopes, "origin", &scope, err));
    sx_ctf_location *location = SX_NEW(scratch, sx_ctf_location, 1);
    const char **names = SX_NEW(scratch, const char *, path.size);
    SX_ALLOC(location && names);
    location->from = origin.type == SX_NULL ? SX_CTF_FROM_PARENT : SX_CTF_FROM_SCOPE;
    location->scope = (sx_ctf_scope)scope;
    location->names = names;
    SX_AUTO_BUF sx_buf written = {0};
    if (!read_path(scratch, path, location, &written)) {
        return sx_ctf2_refuse(parser, object, key, "a path to a member of a structure", err);
    }
    location->written = sx_arena_string(scratch, sx_buf_string(&written));
    SX_ALLOC(location->written && !written.failed);
    type->location = location;
    return SX_OK;
}

static sx_status read_parts(sx_ctf2 *parser, sx_value object, sx_ctf_type *type, sx_error *err)
{
    bool is_variant = type->field.kind == SX_CTF_VARIANT;
    const char *key = is_variant ? "options" : "member-classes";
    sx_value list = {0};
    SX_TRY(sx_ctf2_optional(parser, object, key, SX_LIST, &list, err));
    SX_AUTO_FREE sx_ctf_part *parts = calloc((size_t)list.size + 1, sizeof *parts);
    SX_ALLOC(parts);
    for (size_t i = 0; i < list.size; i++) {
        sx_value item = list.items[i];
        sx_ctf_part *part = &parts[i];
        if (item.type != SX_RECORD) {
            return sx_ctf2_refuse(parser, object, key, "an array of objects", err);
        }
        *part = (sx_ctf_part){.name = is_variant ? "" : NULL, .line = sx_ctf2_line(parser, item)};
        SX_TRY(sx_ctf2_no_extensions(parser, item, err));
        SX_TRY(sx_ctf2_string(parser, item, "name", &part->name, err));
        if (!part->name) {
            return sx_ctf2_refuse(parser, item, "name", "given", err);
        }
        SX_TRY(sx_ctf2_field_class(parser, item, "field-class", &part->type, err));
        if (is_variant) {
            SX_TRY(read_selection(parser, item, part->line, &part->selection, err));
        }
    }
    return sx_ctf_type_set_parts(parser->draft, type, parts, list.size, err);
}

static sx_status read_element(sx_ctf2 *parser, sx_value object, const char *key, sx_ctf_type *type,
                              sx_error *err)
{
    const sx_ctf_type *element = NULL;
    SX_TRY(sx_ctf2_field_class(parser, object, key, &element, err));
    sx_ctf_type_set_element(type, element);
    return SX_OK;
}

static sx_status read_inside(sx_ctf2 *parser, sx_value object, sx_ctf_type *type, sx_error *err)
{
    switch (type->field.kind) {
    case SX_CTF_STRUCT:
        SX_TRY(read_alignment(parser, object, "minimum-alignment", type, err));
        return read_parts(parser, object, type, err);
    case SX_CTF_ARRAY:
        SX_TRY(read_alignment(parser, object, "minimum-alignment", type, err));
        return read_element(parser, object, "element-field-class", type, err);
    case SX_CTF_VARIANT:
        SX_TRY(read_location(parser, object, "selector-field-location", type, err));
        return read_parts(parser, object, type, err);
    case SX_CTF_OPTIONAL:
        SX_TRY(read_location(parser, object, "selector-field-location", type, err));
        if (sx_ctf2_has(object, "selector-field-ranges")) {
            sx_ctf_selection *selection = SX_NEW(&parser->draft->scratch, sx_ctf_selection, 1);
            SX_ALLOC(type->selection = selection);
            SX_TRY(read_selection(parser, object, type->line, selection, err));
        }
        return read_element(parser, object, "field-class", type, err);
    default:
        return SX_OK;
    }
}

static sx_status read_traits(const sx_ctf2 *parser, sx_value object, unsigned traits,
                             sx_ctf_type *type, sx_error *err)
{
    type->field.is_signed = traits & SIGNED;
    if (traits & BITS) {
        SX_TRY(read_bits(parser, object, type, err));
    }
    if (traits & INTEGER) {
        SX_TRY(read_integer(parser, object, type, err));
    }
    if (traits & FLAGS) {
        SX_TRY(read_mappings(parser, object, "flags", type, err));
    }
    if (traits & ENCODING) {
        unsigned encoding = SX_CTF_UTF8;
        SX_TRY(choose(parser, sx_ctf2_property(object, "encoding"), encodings, "encoding",
                      &encoding, err));
        type->field.encoding = (sx_ctf_encoding)encoding;
    }
    if (traits & STATIC) {
        sx_value length = {0};
        SX_TRY(sx_ctf2_required(parser, object, "length", SX_UINT, &length, err));
        type->field.length = length.u;
    }
    if (traits & DYNAMIC) {
        SX_TRY(read_location(parser, object, "length-field-location", type, err));
    }
    return read_roles(parser, object, traits, &type->field, err);
}

sx_status sx_ctf2_field_class(sx_ctf2 *parser, sx_value object, const char *key,
                              const sx_ctf_type **out, sx_error *err)
{
    sx_value class = sx_ctf2_property(object, key);
    if (class.type == SX_TEXT) {
        uint32_t number = sx_interner_find(&parser->alias_names, sx_value_text(class));
        if (number == SX_NOT_INTERNED) {
            return sx_ctf_fail(parser->draft, sx_ctf2_line(parser, class), err,
                               "the alias '%.*s' is not declared before its use",
                               SX_TEXT_ARG(sx_value_text(class)));
        }
        *out = parser->aliases.items[number];
        return SX_OK;
    }
    sx_value name = {0};
    SX_TRY(sx_ctf2_required(parser, object, key, SX_RECORD, &class, err));
    SX_TRY(sx_ctf2_no_extensions(parser, class, err));
    SX_TRY(sx_ctf2_required(parser, class, "type", SX_TEXT, &name, err));
    uint32_t line = sx_ctf2_line(parser, name);
    for (size_t i = 0; i < SX_COUNT(field_types); i++) {
        if (sx_text_is(sx_value_text(name), field_types[i].name)) {
            sx_ctf_type *type = sx_ctf_type_new(parser->draft, field_types[i].kind, line);
            SX_ALLOC(type);
            *out = type;
            SX_TRY(read_traits(parser, class, field_types[i].traits, type, err));
            return read_inside(parser, class, type, err);
        }
    }
    return sx_ctf_fail(parser->draft, line, err, "unknown type of field class '%.*s'",
                       SX_TEXT_ARG(sx_value_text(name)));
}
