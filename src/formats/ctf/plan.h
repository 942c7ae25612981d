/* Event classes compiled flat, so that most events decode with a few loads. Immutable once made. */
#ifndef SX_FORMATS_CTF_PLAN_H
#define SX_FORMATS_CTF_PLAN_H
#include "formats/ctf/field.h"
#include "trace/event.h"

#define SX_CTF_NO_SLOT UINT32_MAX

/* Where an integer lies in a run of fixed-size fields that starts on a byte. */
typedef struct sx_ctf_spot {
    uint64_t mask; /* Undoes the extension of the sign. A zeroed spot reads 0. */
    int32_t byte;
    uint8_t left; /* The shifts that cut it out of the 8 bytes there. */
    uint8_t right;
    bool big_endian;
} sx_ctf_spot;

static inline uint64_t sx_ctf_spot_read(const sx_ctf_spot *spot, const uint8_t *run)
{
    uint64_t word;
    memcpy(&word, run + spot->byte, sizeof word);
    word = SX_UNLIKELY(spot->big_endian) ? be64toh(word) : le64toh(word);
    return (uint64_t)((int64_t)(word << spot->left) >> spot->right) & spot->mask;
}

/* False unless the field is a plain integer that one load reaches, `offset` bits into a run. */
bool sx_ctf_spot_of(const sx_ctf_field *field, uint64_t offset, sx_ctf_spot *out);

/* The two halves of an sx_value. */
typedef uint64_t sx_ctf_words __attribute__((vector_size(sizeof(sx_value)), aligned(8)));

/* A slot is the offset in bytes of an sx_value within an event's memory. */
typedef struct sx_ctf_pick {
    sx_ctf_spot spot;
    uint32_t slot;
    uint32_t type;
    /* In a bytewise plan, the whole value is ((its 8 bytes & bits) ^ sign) + rest. */
    sx_ctf_words bits;
    sx_ctf_words sign;
    sx_ctf_words rest; /* The type, and what extends the sign. */
} sx_ctf_pick;

typedef enum sx_ctf_action_kind {
    SX_CTF_DO_TEXT,   /* The run holds a text of at most `size` bytes at `from`. */
    SX_CTF_DO_NAME,   /* The same for 9 to 16 bytes, which are copied to the offset `copy`. */
    SX_CTF_DO_SAVE,   /* The integer at `spot` goes to the register `slot`. */
    SX_CTF_DO_STRING, /* A UTF-8 string follows the run. */
    SX_CTF_DO_FIELD,  /* `field` follows the run. */
    SX_CTF_DO_NULL,
    SX_CTF_DO_COPY,   /* What `path` leads to in the slot `from`. */
    SX_CTF_DO_PACKET, /* What `path` leads to in the packet context's member `from`. */
    SX_CTF_DO_RECORD, /* A record of `size` members at the offset `from`, named by `names`. */
} sx_ctf_action_kind;

typedef struct sx_ctf_action {
    sx_ctf_action_kind kind;
    uint32_t slot;
    uint32_t from;
    uint32_t size;
    union {
        uint32_t copy;
        sx_ctf_spot spot;
        const sx_ctf_field *field;
        sx_text path;
        const sx_text *names;
    };
} sx_ctf_action;

/* A run with one bounds check, the integers picked from it, and then everything else. */
typedef struct sx_ctf_step {
    uint32_t alignment_mask;
    uint32_t bits;
    uint32_t pick_count;
    uint32_t action_count;
    const sx_ctf_pick *picks;
    const sx_ctf_action *actions;
} sx_ctf_step;

/* Decodes all that follows an event's header. */
typedef struct sx_ctf_plan {
    const sx_projection *projection;
    uint32_t size;     /* Of an event's memory, which starts with the projection's values. */
    uint32_t cpu_slot; /* If events give their own CPU. */
    uint32_t step_count;
    /* One run of whole bytes without padding, whose picks are little-endian and start on a byte. */
    bool bytewise;
    sx_ctf_step steps[]; /* At least one. */
} sx_ctf_plan;

/* The plan lives in the arena, and borrows the rest. NULL when memory runs out. */
const sx_ctf_plan *sx_ctf_plan_compile(const sx_ctf_stream_class *stream,
                                       const sx_ctf_event_class *event,
                                       const sx_projection *projection, sx_arena *arena);

/*
 * The usual form of an event header: a head that holds the id, and then, perhaps after padding, a
 * tail from whose start the timestamp is found. It applies if the id is in `ids`.
 */
typedef struct sx_ctf_shape {
    bool usable;
    bool bytewise; /* Whole little-endian bytes without padding, and `ids` starts at 0. */
    uint32_t head_mask;
    uint32_t head_bits;
    uint32_t tail_mask;
    uint32_t tail_bits;
    uint32_t id_register;
    sx_ctf_spot id;
    sx_ctf_spot timestamp;
    sx_ctf_range ids;
} sx_ctf_shape;

sx_ctf_shape sx_ctf_shape_of(const sx_ctf_stream_class *stream);

#endif
