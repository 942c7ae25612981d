/*
 * The steps of repeats.c's loop, each in a portable form and in one for AVX2. Each may read
 * SX_TE_PIECE_SIZE bytes from `at` on, and the sixteen before.
 */
#ifndef SX_FORMATS_TRACEEVENT_PIECES_H
#define SX_FORMATS_TRACEEVENT_PIECES_H
#include "formats/traceevent/digits.h"

enum {
    SX_TE_PIECE_SIZE = 64,
};

typedef uint32_t sx_te_half __attribute__((vector_size(SX_TE_PIECE_SIZE / 2)));

/* A short text with zeros after it. */
typedef struct sx_te_piece {
    sx_te_half front;
    sx_te_half back;
} sx_te_piece;

typedef struct sx_te_piece_steps {
    /* Its size: it ends after a closing brace or, if `colons`, after a key like "ts" or "dur". */
    size_t (*cut)(const char *at, bool colons);
    bool (*equal)(const sx_te_piece *a, const sx_te_piece *b);
    /* Returns the number's end, which the caller must prove to be one. It may refuse any. */
    const char *(*read_microseconds)(const sx_json *json, const char *at, int64_t *nanoseconds);
} sx_te_piece_steps;

/* The same at any address. With memcpy, GCC goes through the stack in halves, and stalls. */
typedef sx_te_half sx_te_loose_half __attribute__((aligned(1), may_alias));

/* A mask whose first `size` bytes are ones, for a size from 0 to 64. */
SX_TE_INLINE const sx_te_loose_half *sx_te_mask(size_t size)
{
    static const int64_t ones_then_zeros[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return (const void *)((const char *)ones_then_zeros + SX_TE_PIECE_SIZE - size);
}

SX_TE_INLINE void sx_te_load_piece(const char *at, size_t size, sx_te_piece *out)
{
    const sx_te_loose_half *text = (const void *)at;
    const sx_te_loose_half *mask = sx_te_mask(size);
    *out = (sx_te_piece){text[0] & mask[0], text[1] & mask[1]};
}

/* Its high bits are the good ones. */
SX_TE_INLINE uint64_t sx_te_hash_piece(const sx_te_piece *piece, uint64_t seed)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    const sx_te_half front_odds = {0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f,
                                   0x165667b1, 0xcc9e2d51, 0x1b873593, 0xe6546b65};
    const sx_te_half back_odds = {0x7feb352d, 0x846ca68b, 0x21f0aaad, 0x735a2d97,
                                  0xed5ad4bb, 0xac4c1b51, 0x31848bab, 0x2c1b3c6d};
    union {
        sx_te_half whole;
        pair pairs[2];
    } mixed = {piece->front * front_odds + piece->back * back_odds};
    pair sum = mixed.pairs[0] + mixed.pairs[1];
    return (sum[0] + sum[1] + seed) * UINT64_C(0x9e3779b97f4a7c15);
}

SX_TE_INLINE size_t sx_te_portable_cut(const char *at, bool colons)
{
    for (size_t done = 0; done < SX_TE_PIECE_SIZE; done += sizeof(sx_bytes16)) {
        sx_bytes16 here = sx_load_bytes16(at + done);
        sx_bytes16 last = sx_load_bytes16(at + done - 2);
        sx_bytes16 before = sx_load_bytes16(at + done - 3);
        sx_bytes16 timing = ((before == 't') & (last == 's')) | ((before == 'u') & (last == 'r'));
        size_t size =
            sx_first_of_16((here == '}') | ((here == ':') & timing & (signed char)-colons));
        if (size < sizeof(sx_bytes16)) {
            return done + size + 1;
        }
    }
    return SX_TE_PIECE_SIZE;
}

SX_TE_INLINE bool sx_te_portable_equal(const sx_te_piece *a, const sx_te_piece *b)
{
    typedef uint64_t words __attribute__((vector_size(sizeof(sx_te_half))));
    words unlike = (words)((a->front ^ b->front) | (a->back ^ b->back));
    return (unlike[0] | unlike[1] | unlike[2] | unlike[3]) == 0;
}

#define SX_TE_PORTABLE_STEPS                                                                       \
    ((sx_te_piece_steps){sx_te_portable_cut, sx_te_portable_equal, sx_te_read_usual_microseconds})

#ifdef __x86_64__
#include <immintrin.h>

#define SX_TE_AVX2 __attribute__((target("avx2,bmi,bmi2")))

static inline bool sx_te_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
}

SX_TE_AVX2 SX_TE_INLINE __m256i sx_te_avx2_find(const char *at, char byte)
{
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)at), _mm256_set1_epi8(byte));
}

SX_TE_AVX2 SX_TE_INLINE uint64_t sx_te_avx2_ends(const char *at, bool colons)
{
    if (!colons) {
        return (uint32_t)_mm256_movemask_epi8(sx_te_avx2_find(at, '}'));
    }
    __m256i timing = (sx_te_avx2_find(at - 3, 't') & sx_te_avx2_find(at - 2, 's')) |
                     (sx_te_avx2_find(at - 3, 'u') & sx_te_avx2_find(at - 2, 'r'));
    return (uint32_t)_mm256_movemask_epi8(sx_te_avx2_find(at, '}') |
                                          (sx_te_avx2_find(at, ':') & timing));
}

SX_TE_AVX2 SX_TE_INLINE size_t sx_te_avx2_cut(const char *at, bool colons)
{
    return _tzcnt_u64(sx_te_avx2_ends(at, colons) | sx_te_avx2_ends(at + 32, colons) << 32 |
                      UINT64_C(1) << 63) +
           1;
}

SX_TE_AVX2 SX_TE_INLINE bool sx_te_avx2_equal(const sx_te_piece *a, const sx_te_piece *b)
{
    __m256i unlike = (__m256i)((a->front ^ b->front) | (a->back ^ b->back));
    return _mm256_testz_si256(unlike, unlike);
}

SX_TE_AVX2 SX_TE_INLINE __m256i sx_te_avx2_digits(const char *at)
{
    return _mm256_loadu_si256((const void *)at) ^ _mm256_set1_epi8('0');
}

/*
 * Loads the number so that its point is byte 16, clears what is around it, and adds neighbours in
 * three rounds. That leaves two groups of eight digits in the low half, and the decimals above.
 */
SX_TE_AVX2 SX_TE_INLINE const char *sx_te_avx2_microseconds(SX_UNUSED const sx_json *json,
                                                            const char *at, int64_t *nanoseconds)
{
    __m256i excess = _mm256_adds_epu8(sx_te_avx2_digits(at), _mm256_set1_epi8(0x80 - 10));
    uint64_t others = (uint32_t)_mm256_movemask_epi8(excess) | UINT64_C(1) << 32;
    size_t point = _tzcnt_u64(others);
    size_t size = point;
    bool round_up = false;
    if (SX_UNLIKELY(point < 1 || point > 16)) {
        return NULL;
    }
    if (at[point] == '.') {
        size = _tzcnt_u64(others & (others - 1));
        if (SX_UNLIKELY(size - point < 2 || size - point > 4)) {
            if (size - point < 2) {
                return NULL;
            }
            round_up = at[point + 4] >= '5';
        }
    }
    __m256i mask = (__m256i)(*sx_te_mask(16 - point) ^ *sx_te_mask(16 - point + size));
    __m256i sums = sx_te_avx2_digits(at + point - 16) & mask;
    sums = _mm256_maddubs_epi16(
        sums, _mm256_setr_epi64x(0x010a010a010a010a, 0x010a010a010a010a, 0x010a0100, 0));
    sums = _mm256_madd_epi16(sums, _mm256_set1_epi32(1 << 16 | 100));
    uint64_t decimals = (uint32_t)_mm_cvtsi128_si32(_mm256_extracti128_si256(sums, 1));
    __m128i fours = _mm256_castsi256_si128(sums);
    uint64_t eights = (uint64_t)_mm_cvtsi128_si64(
        _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));
    uint64_t total =
        (uint32_t)eights * UINT64_C(100000000000) + (eights >> 32) * 1000 + decimals + round_up;
    if (SX_UNLIKELY(total > INT64_MAX)) {
        return NULL;
    }
    *nanoseconds = (int64_t)total;
    return at + size;
}

#define SX_TE_AVX2_STEPS                                                                           \
    ((sx_te_piece_steps){sx_te_avx2_cut, sx_te_avx2_equal, sx_te_avx2_microseconds})
#endif

#endif
