/* Finding the next byte that matters in JSON text, many bytes at a time. */
#ifndef SX_BASE_JSON_SCAN_H
#define SX_BASE_JSON_SCAN_H
#include "base/text.h"

#include <endian.h>

/* Each returns the first such byte in [at, end), or `end`, and reads nothing past it. */
typedef struct sx_json_scanner {
    const char *(*string_stop)(const char *at, const char *end); /* Quote, backslash, line feed. */
    const char *(*structure)(const char *at, const char *end);   /* Quote, bracket, brace. */
} sx_json_scanner;

extern const sx_json_scanner sx_json_portable_scanner;

/* The fastest one that this processor can run. */
const sx_json_scanner *sx_json_best_scanner(void);

/* Eight bytes, the first one lowest. */
static inline uint64_t sx_load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

#define SX_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The lowest set bit lies in the first byte that equals `byte`. Higher bits may be wrong. */
static inline uint64_t sx_word_find_byte(uint64_t word, uint8_t byte)
{
    word ^= SX_EACH_BYTE(byte);
    return (word - SX_EACH_BYTE(1)) & ~word & SX_EACH_BYTE(0x80);
}

static inline uint64_t sx_word_string_stops(uint64_t word)
{
    return sx_word_find_byte(word, '"') | sx_word_find_byte(word, '\\') |
           sx_word_find_byte(word, '\n');
}

typedef signed char sx_bytes16 __attribute__((vector_size(16)));

static inline sx_bytes16 sx_load_bytes16(const char *at)
{
    sx_bytes16 bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* The place of the first byte that a comparison has set, or 16. It takes no branch. */
static inline size_t sx_first_of_16(sx_bytes16 found)
{
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    const uint64_t last = UINT64_C(1) << 63;
    size_t near = ((size_t)__builtin_ctzll(le64toh(halves[0]) | last) + 1) / 8;
    size_t far = ((size_t)__builtin_ctzll(le64toh(halves[1]) | last) + 1) / 8;
    return near + (far & (0 - near / 8));
}

/* How many of the 16 bytes there come before a string's stop. */
static inline size_t sx_string_stop_within_16(const char *at)
{
    sx_bytes16 text = sx_load_bytes16(at);
    return sx_first_of_16((text == '"') | (text == '\\') | (text == '\n'));
}

#endif
