/*
 * C bit fields, laid out as GCC does: one that does not fit in the current unit of its type starts
 * the next. Units count from the start of the structure, or anew after a member of unknown size.
 */
#include "formats/ctf/metadata/tsdl.h"

typedef struct layout {
    sx_ctf_draft *draft;
    sx_ctf_part *parts; /* Those kept so far. */
    size_t count;
    uint64_t lead;       /* The padding before the first of them. */
    uint64_t offset;     /* Bits from a place whose alignment is `certain`. */
    uint32_t certain;    /* 0 after a member of unknown size. */
    sx_ctf_type *padded; /* The last part's type, once that has padding. */
} layout;

static uint64_t distance_to_multiple(uint64_t offset, uint64_t unit)
{
    return (unit - offset % unit) % unit;
}

/* Of a number, or of a fixed array of numbers or characters; else 0. */
static uint64_t fixed_bits(const sx_ctf_type *type)
{
    const sx_ctf_type *element = type->element;
    if (type->location) {
        return 0;
    }
    if (element) {
        bool packed = element->bits % element->field.alignment == 0;
        return packed ? type->field.length * element->bits : 0;
    }
    return type->field.kind == SX_CTF_SIZED_STRING ? type->field.length * 8 : type->bits;
}

static bool wrap_last(layout *self)
{
    sx_ctf_part *last = &self->parts[self->count - 1];
    self->padded = sx_ctf_type_new(self->draft, SX_CTF_PADDED, last->line);
    if (self->padded) {
        self->padded->field.trail_alignment = 1;
        sx_ctf_type_set_element(self->padded, last->type);
        last->type = self->padded;
    }
    return self->padded;
}

static bool pad(layout *self, uint32_t alignment, uint64_t bits)
{
    self->offset += bits;
    if (self->count == 0 || (alignment == 1 && bits == 0)) {
        self->lead += bits;
        return true;
    }
    if ((!self->padded || alignment > 1) && !wrap_last(self)) {
        return false;
    }
    self->padded->field.trail_alignment = SX_MAX(self->padded->field.trail_alignment, alignment);
    self->padded->field.trail += bits;
    return true;
}

static bool keep(layout *self, sx_ctf_part part)
{
    self->parts[self->count++] = part;
    self->padded = NULL;
    if (self->count > 1 || self->lead == 0) {
        return true;
    }
    if (!wrap_last(self)) {
        return false;
    }
    self->padded->field.lead = self->lead;
    return true;
}

/* Whether the count of units starts again, because the padding to that alignment is not known. */
static bool restarts(layout *self, uint32_t alignment)
{
    if (alignment <= self->certain) {
        return false;
    }
    self->certain = alignment;
    self->offset = 0;
    return true;
}

static bool add_plain(layout *self, sx_ctf_part part)
{
    uint32_t alignment = part.type->field.alignment;
    uint64_t bits = fixed_bits(part.type);
    restarts(self, alignment);
    self->offset += distance_to_multiple(self->offset, alignment) + bits;
    self->certain = bits > 0 ? self->certain : 0;
    return keep(self, part);
}

static bool add_bit_field(layout *self, sx_ctf_part part)
{
    const sx_ctf_type *unit = part.type;
    uint32_t alignment = restarts(self, unit->field.alignment) ? unit->field.alignment : 1;
    uint64_t left = distance_to_multiple(self->offset, unit->bits);
    uint64_t gap = part.width == 0 || part.width > left ? left : 0;
    if (!part.name) {
        return pad(self, alignment, gap + part.width);
    }
    sx_ctf_type *narrow = sx_arena_copy(&self->draft->scratch, unit, sizeof *unit);
    if (!narrow || !pad(self, alignment, gap)) {
        return false;
    }
    narrow->bits = part.width;
    narrow->field.alignment = 1;
    part.type = narrow;
    self->offset += part.width;
    return keep(self, part);
}

sx_status sx_tsdl_read_width(sx_tsdl *parser, sx_ctf_part *part, sx_error *err)
{
    sx_value width = {0};
    SX_TRY(sx_tsdl_value(parser, &width, err));
    if (part->type->field.kind != SX_CTF_INTEGER || part->type->bits > 64) {
        return sx_ctf_fail(parser->draft, part->line, err,
                           "a bit field must be an integer of at most 64 bits");
    }
    unsigned least = part->name ? 1 : 0;
    if (width.type != SX_UINT || width.u < least || width.u > part->type->bits) {
        return sx_ctf_fail(parser->draft, part->line, err,
                           "the width of this bit field must be from %u to %" PRIu64, least,
                           part->type->bits);
    }
    part->is_bit_field = true;
    part->width = (uint8_t)width.u;
    return SX_OK;
}

/* Lays out the members of a structure, or one option of a variant. */
static sx_status lay_out(sx_ctf_draft *draft, sx_ctf_part *parts, size_t *count,
                         uint32_t *alignment, sx_error *err)
{
    layout self = {draft, parts, .certain = SX_CTF_MAX_ALIGNMENT};
    for (size_t i = 0; i < *count; i++) {
        *alignment = SX_MAX(*alignment, parts[i].type->field.alignment);
        SX_ALLOC((parts[i].is_bit_field ? add_bit_field : add_plain)(&self, parts[i]));
    }
    if (self.count == 0 && *count > 0) {
        return sx_ctf_fail(draft, parts[0].line, err,
                           "a bit field without a name needs a named member beside it");
    }
    *count = self.count;
    return SX_OK;
}

sx_status sx_tsdl_lay_out(sx_ctf_draft *draft, sx_ctf_type *type, sx_ctf_part *parts, size_t *count,
                          sx_error *err)
{
    if (type->field.kind == SX_CTF_STRUCT) {
        return lay_out(draft, parts, count, &type->field.alignment, err);
    }
    for (size_t i = 0; i < *count; i++) {
        if (parts[i].is_bit_field) {
            uint32_t alignment = 1;
            SX_TRY(lay_out(draft, &parts[i], &(size_t){1}, &alignment, err));
            /* This is the narrowed copy, which nothing shares. */
            ((sx_ctf_type *)parts[i].type)->field.alignment = alignment;
        }
    }
    return SX_OK;
}
