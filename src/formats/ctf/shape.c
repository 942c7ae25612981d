/* Recognises event headers of fixed fields, and those that end in a variant on the id. */
#include "formats/ctf/plan.h"

enum {
    MAX_HEADER_BITS = 1 << 16,
};

typedef struct survey {
    sx_ctf_shape shape;
    uint64_t offset; /* Bits into the head, or into the tail once there is one. */
    bool in_tail;
    bool chosen;
} survey;

static bool align(survey *header, uint32_t alignment)
{
    sx_ctf_shape *shape = &header->shape;
    if (alignment - 1 <= (header->in_tail ? shape->tail_mask : shape->head_mask)) {
        header->offset = sx_ctf_align(header->offset, alignment - 1);
        return header->offset < MAX_HEADER_BITS;
    }
    if (header->in_tail || shape->timestamp.mask != 0) {
        return false;
    }
    header->in_tail = true;
    shape->head_bits = (uint32_t)header->offset;
    shape->tail_mask = alignment - 1;
    header->offset = 0;
    return true;
}

static bool add_scalar(survey *header, const sx_ctf_field *field)
{
    sx_ctf_shape *shape = &header->shape;
    uint64_t offset = header->offset;
    header->offset += field->bits;
    if (field->roles == 0) {
        return !field->save;
    }
    if (field->is_signed) {
        return false;
    }
    if (field->roles == SX_CTF_EVENT_CLASS_ID && shape->id.mask == 0 && !header->in_tail) {
        shape->id_register = field->save;
        return sx_ctf_spot_of(field, offset, &shape->id);
    }
    return field->roles == SX_CTF_TIMESTAMP && shape->timestamp.mask == 0 && !field->save &&
           sx_ctf_spot_of(field, offset, &shape->timestamp);
}

static bool add_field(survey *header, const sx_ctf_field *field)
{
    if (!align(header, field->alignment)) {
        return false;
    }
    if (field->kind == SX_CTF_STRUCT) {
        for (size_t i = 0; i < field->member_count; i++) {
            if (!add_field(header, field->members[i].field)) {
                return false;
            }
        }
        return true;
    }
    if (field->kind != SX_CTF_VARIANT) {
        return sx_ctf_field_is_scalar(field) && add_scalar(header, field);
    }
    if (header->chosen || field->forgets || field->load != header->shape.id_register ||
        field->member_count == 0 || field->members[0].ranges.count == 0) {
        return false;
    }
    header->chosen = true;
    header->shape.ids = field->members[0].ranges.items[0];
    return add_field(header, field->members[0].field);
}

sx_ctf_shape sx_ctf_shape_of(const sx_ctf_stream_class *stream)
{
    const sx_ctf_field *field = stream->event_header;
    if (!field || field->alignment < 8) {
        return (sx_ctf_shape){0};
    }
    survey header = {.shape = {.head_mask = field->alignment - 1, .ids = {0, UINT64_MAX}}};
    sx_ctf_shape *shape = &header.shape;
    shape->usable = add_field(&header, field) && shape->id.mask != 0;
    /* Without a tail of its own, the head is empty, and both start at the same place. */
    shape->tail_bits = (uint32_t)header.offset;
    shape->bytewise = shape->usable && shape->head_mask == 7 && !header.in_tail &&
                      shape->tail_bits % 8 == 0 && shape->ids.lower == 0 && !shape->id.big_endian &&
                      !shape->timestamp.big_endian;
    return *shape;
}
