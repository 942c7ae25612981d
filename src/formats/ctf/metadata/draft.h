/*
 * Metadata as declared, before it becomes the model: aliases are shared, and fields refer to one
 * another by name. Both syntaxes are parsed into a draft, which lives for one parse.
 */
#ifndef SX_FORMATS_CTF_METADATA_DRAFT_H
#define SX_FORMATS_CTF_METADATA_DRAFT_H
#include "base/intern.h"
#include "formats/ctf/metadata/model.h"

/* In the order in which they are decoded. */
typedef enum sx_ctf_scope {
    SX_CTF_IN_PACKET_HEADER,
    SX_CTF_IN_PACKET_CONTEXT,
    SX_CTF_IN_EVENT_HEADER,
    SX_CTF_IN_COMMON_CONTEXT,
    SX_CTF_IN_EVENT_CONTEXT,
    SX_CTF_IN_PAYLOAD,
    SX_CTF_SCOPE_COUNT,
} sx_ctf_scope;

/* Where a length or a selector is. */
typedef struct sx_ctf_location {
    enum {
        SX_CTF_FROM_SCOPE,
        SX_CTF_FROM_PARENT,  /* From the enclosing structure, after leaving `up` of them. */
        SX_CTF_FROM_NEAREST, /* From the nearest structure or scope that has the first name. */
        SX_CTF_FROM_ENVIRONMENT,
    } from;
    sx_ctf_scope scope;
    size_t up;
    const char **names;
    size_t count;
    const char *written; /* For messages. */
    const char *source;  /* Its place in the TSDL text. */
} sx_ctf_location;

/* What ranges hold of the values of an unsigned selector, and of a signed one. */
typedef struct sx_ctf_selection {
    sx_ctf_ranges by_sign[2];
} sx_ctf_selection;

typedef struct sx_ctf_part {
    const char *name; /* As written. In the model's arena, as are all ranges and mappings. */
    const struct sx_ctf_type *type;
    sx_ctf_selection selection;
    const char *source; /* Where its declaration starts in the TSDL text. */
    uint32_t line;
    bool is_bit_field;
    uint8_t width;
} sx_ctf_part;

typedef struct sx_ctf_type {
    sx_ctf_field field; /* What is known without knowing where the type is used. */
    uint64_t bits;      /* Checked on use, so that an unused alias may be too wide. */
    uint64_t inner;     /* The number of field classes below this one. Saturates. */
    const sx_ctf_part *parts;
    const sx_ctf_part **parts_by_name;
    const struct sx_ctf_type *element;
    const sx_ctf_location *location;
    const sx_ctf_selection *selection; /* Of an optional, if it gives ranges. */
    const char *source_end;            /* Of a structure in the TSDL text. */
    const char *clock;                 /* The one that a 1.8 integer is mapped to. */
    uint32_t line;
    bool native_order;
    bool is_character;
} sx_ctf_type;

typedef struct sx_ctf_stream_draft {
    uint64_t id;
    const char *clock;
    const sx_ctf_type *packet_context;
    const sx_ctf_type *event_header;
    const sx_ctf_type *event_context;
    uint32_t line;
} sx_ctf_stream_draft;

typedef struct sx_ctf_event_draft {
    sx_ctf_event_class class;
    uint64_t stream_id;
    bool has_stream_id;
    const sx_ctf_type *context;
    const sx_ctf_type *payload;
    uint32_t line;
} sx_ctf_event_draft;

typedef struct sx_ctf_draft {
    sx_ctf_metadata *model;
    const char *origin;
    bool live;
    bool has_trace;
    bool big_endian;
    sx_arena scratch;
    const sx_ctf_type *packet_header;
    SX_VEC(sx_member) environment;
    SX_VEC(sx_ctf_clock) clocks;
    sx_interner clock_keys; /* Numbered as `clocks` is. */
    SX_VEC(sx_ctf_stream_draft) streams;
    SX_VEC(sx_ctf_event_draft) events;
} sx_ctf_draft;

/* SX_ECORRUPT, as "origin:line: cause". */
sx_status sx_ctf_fail(const sx_ctf_draft *draft, uint32_t line, sx_error *err, const char *format,
                      ...) SX_PRINTF(4, 5);
/* SX_ELIMIT, as "origin:line: more than LIMIT what". */
sx_status sx_ctf_fail_limit(const sx_ctf_draft *draft, uint32_t line, int limit, const char *what,
                            sx_error *err);
void sx_ctf_warn(sx_ctf_draft *draft, uint32_t line, const char *format, ...) SX_PRINTF(3, 4);

/* Aligned as its kind is by default. NULL when memory runs out. */
sx_ctf_type *sx_ctf_type_new(sx_ctf_draft *draft, sx_ctf_kind kind, uint32_t line);
void sx_ctf_type_set_element(sx_ctf_type *type, const sx_ctf_type *element);
/* Copies the parts. Fails if two have one name. */
sx_status sx_ctf_type_set_parts(sx_ctf_draft *draft, sx_ctf_type *type, const sx_ctf_part *parts,
                                size_t count, sx_error *err);
/* NULL if there is none of that name. */
const sx_ctf_part *sx_ctf_type_find(const sx_ctf_type *type, const char *name);
sx_status sx_ctf_type_align(const sx_ctf_draft *draft, sx_ctf_type *type, uint64_t bits,
                            sx_error *err);

/* Stream classes and integers refer to it by `key`. Sets its offset from the two given. */
sx_status sx_ctf_add_clock(sx_ctf_draft *draft, uint32_t line, const char *key, sx_ctf_clock clock,
                           __int128_t seconds, __int128_t cycles, sx_error *err);
/* In the model's arena. NULL when memory runs out. */
const char *sx_ctf_uuid_text(sx_ctf_draft *draft, const uint8_t uuid[SX_CTF_UUID_SIZE]);

/* The number that an SX_INT or SX_UINT stands for. */
static inline __int128_t sx_ctf_number(sx_value value)
{
    return value.type == SX_INT ? (__int128_t)value.i : (__int128_t)value.u;
}

sx_status sx_tsdl_parse(sx_ctf_draft *draft, sx_text text, sx_error *err);
sx_status sx_ctf2_parse(sx_ctf_draft *draft, sx_text text, sx_error *err);
/* Fills the model from a finished draft. */
sx_status sx_ctf_assemble(sx_ctf_draft *draft, sx_error *err);
/* All but the model. */
void sx_ctf_draft_free(sx_ctf_draft *draft);

#endif
