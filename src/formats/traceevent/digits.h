/* Reading numbers a word at a time, for the short cuts. */
#ifndef SX_FORMATS_TRACEEVENT_DIGITS_H
#define SX_FORMATS_TRACEEVENT_DIGITS_H
#include "formats/traceevent/parser.h"

/* Sanitized builds use -Og, at which GCC refuses to inline a call through a pointer. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SX_TE_INLINE static inline
#else
#define SX_TE_INLINE __attribute__((always_inline)) static inline
#endif

enum {
    SX_TE_MARGIN = 32, /* So many bytes must follow wherever one of these starts to read. */
};

/* Up to eight digits, turned into a number by adding neighbours in three rounds. */
SX_TE_INLINE unsigned sx_te_read_eight_digits(const char *at, uint64_t *number)
{
    uint64_t word = sx_load_word(at) ^ SX_EACH_BYTE('0');
    uint64_t others = ((word + SX_EACH_BYTE(0x76)) | word) & SX_EACH_BYTE(0x80);
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    word = count > 0 ? word << (64 - 8 * count) : 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *number = (word * 10000 + (word >> 32)) & 0xffffffff;
    return count;
}

static const uint32_t sx_te_powers_of_ten[] = {1,      10,      100,      1000,     10000,
                                               100000, 1000000, 10000000, 100000000};

/* Up to sixteen digits. Returns how many. */
SX_TE_INLINE unsigned sx_te_read_digits(const char *at, uint64_t *number)
{
    unsigned count = sx_te_read_eight_digits(at, number);
    if (count == 8) {
        uint64_t rest;
        unsigned more = sx_te_read_eight_digits(at + 8, &rest);
        *number = *number * sx_te_powers_of_ten[more] + rest;
        count += more;
    }
    return count;
}

SX_TE_INLINE bool sx_te_ends_number(char byte)
{
    return byte == ',' || byte == '}' || (uint8_t)byte <= ' ';
}

/* This and the next return the end of the value, or NULL if it is no time. */
__attribute__((cold)) static inline const char *
sx_te_read_any_microseconds(const sx_json *json, const char *at, int64_t *nanoseconds)
{
    sx_json trial = *json;
    trial.at = at;
    return sx_te_read_microseconds(&trial, nanoseconds) && !trial.fault ? trial.at : NULL;
}

SX_TE_INLINE const char *sx_te_read_usual_microseconds(const sx_json *json, const char *at,
                                                       int64_t *nanoseconds)
{
    uint64_t whole;
    uint64_t fraction = 0;
    const char *next = at + sx_te_read_digits(at, &whole);
    bool usual = next > at && whole < INT64_MAX / 1000;
    if (*next == '.') {
        unsigned decimals = sx_te_read_eight_digits(next + 1, &fraction);
        usual = usual && decimals >= 1 && decimals <= 3;
        fraction *= sx_te_powers_of_ten[(3 - decimals) & 3];
        next += 1 + decimals;
    }
    if (SX_UNLIKELY(!usual || !sx_te_ends_number(*next))) {
        return sx_te_read_any_microseconds(json, at, nanoseconds);
    }
    *nanoseconds = (int64_t)(whole * 1000 + fraction);
    return next;
}

#endif
