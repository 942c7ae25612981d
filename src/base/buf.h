/*
 * Writing bytes to memory, and reading them back without trusting them. In both directions a
 * failure sticks, so a run of calls needs one check at its end. Numbers are little-endian.
 */
#ifndef SX_BASE_BUF_H
#define SX_BASE_BUF_H
#include "base/text.h"

#include <endian.h>

enum {
    SX_MAX_VARINT = 10,
};

/* A zeroed one is empty. */
typedef struct sx_buf {
    char *data;
    size_t size;
    size_t capacity;
    bool failed; /* Memory ran out, and something was dropped. */
} sx_buf;

#define SX_AUTO_BUF __attribute__((cleanup(sx_buf_free)))

char *sx_buf_grow(sx_buf *buf, size_t more);

/* Room for `more` bytes at the end, or NULL. The caller adds what it uses to `size`. */
static inline char *sx_buf_room(sx_buf *buf, size_t more)
{
    return SX_LIKELY(more < buf->capacity - buf->size) ? buf->data + buf->size
                                                       : sx_buf_grow(buf, more);
}

static inline void sx_buf_put(sx_buf *buf, const void *data, size_t size)
{
    char *room = sx_buf_room(buf, size);
    if (room && size > 0) {
        memcpy(room, data, size);
        buf->size += size;
    }
}

static inline void sx_buf_byte(sx_buf *buf, int byte)
{
    char narrow = (char)byte;
    sx_buf_put(buf, &narrow, 1);
}

static inline uint64_t sx_zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
}

static inline int64_t sx_unzigzag(uint64_t number)
{
    return (int64_t)(number >> 1 ^ (0 - (number & 1)));
}

/* LEB128. Needs SX_MAX_VARINT bytes of room, and returns the end. */
static inline char *sx_varint_write(char *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        *to++ = (char)(number | 0x80);
    }
    *to++ = (char)number;
    return to;
}

static inline void sx_buf_uint(sx_buf *buf, uint64_t number)
{
    char *room = sx_buf_room(buf, SX_MAX_VARINT);
    if (room) {
        buf->size += (size_t)(sx_varint_write(room, number) - room);
    }
}

static inline void sx_buf_int(sx_buf *buf, int64_t number)
{
    sx_buf_uint(buf, sx_zigzag(number));
}

static inline void sx_buf_u64(sx_buf *buf, uint64_t number)
{
    number = htole64(number);
    sx_buf_put(buf, &number, sizeof number);
}

/* Its length, then its bytes. */
static inline void sx_buf_blob(sx_buf *buf, sx_text text)
{
    sx_buf_uint(buf, text.size);
    sx_buf_put(buf, text.data, text.size);
}

static inline void sx_buf_puts(sx_buf *buf, const char *string)
{
    sx_buf_put(buf, string, strlen(string));
}

static inline sx_text sx_buf_text(const sx_buf *buf)
{
    return (sx_text){buf->data ? buf->data : "", buf->size};
}

void sx_buf_printf(sx_buf *buf, const char *format, ...) SX_PRINTF(2, 3);
/* Appends an item of a list, after ", " unless the buffer is empty. */
void sx_buf_list(sx_buf *buf, const char *item);
/* As decimal digits. */
void sx_buf_decimal(sx_buf *buf, int64_t number);
void sx_buf_unsigned(sx_buf *buf, uint64_t number);
/* The content with a NUL after it, valid until the next change; "" after a failure. */
const char *sx_buf_string(sx_buf *buf);
void sx_buf_free(sx_buf *buf);

/* Reads what an sx_buf wrote. Past the end, or after a failure, everything reads as zero. */
typedef struct sx_cursor {
    const char *at;
    const char *end;
    bool failed;
} sx_cursor;

static inline sx_cursor sx_cursor_of(sx_text bytes)
{
    const char *start = bytes.data ? bytes.data : "";
    return (sx_cursor){start, start + bytes.size, false};
}

static inline size_t sx_cursor_left(const sx_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void sx_cursor_fail(sx_cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

static inline sx_text sx_cursor_take(sx_cursor *cursor, uint64_t size)
{
    if (SX_UNLIKELY(size > sx_cursor_left(cursor))) {
        sx_cursor_fail(cursor);
        return SX_LITERAL("");
    }
    cursor->at += size;
    return (sx_text){cursor->at - size, size};
}

static inline uint8_t sx_cursor_byte(sx_cursor *cursor)
{
    return (uint8_t)sx_cursor_take(cursor, 1).data[0];
}

static inline uint64_t sx_cursor_uint(sx_cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = (uint8_t)*cursor->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
    sx_cursor_fail(cursor);
    return 0;
}

static inline int64_t sx_cursor_int(sx_cursor *cursor)
{
    return sx_unzigzag(sx_cursor_uint(cursor));
}

static inline uint64_t sx_cursor_u64(sx_cursor *cursor)
{
    uint64_t number = 0;
    sx_text bytes = sx_cursor_take(cursor, sizeof number);
    memcpy(&number, bytes.data, bytes.size);
    return le64toh(number);
}

static inline sx_text sx_cursor_blob(sx_cursor *cursor)
{
    return sx_cursor_take(cursor, sx_cursor_uint(cursor));
}

/* A count of items of at least a byte each: never more than the bytes that are left. */
static inline size_t sx_cursor_count(sx_cursor *cursor)
{
    uint64_t count = sx_cursor_uint(cursor);
    if (count > sx_cursor_left(cursor)) {
        sx_cursor_fail(cursor);
        return 0;
    }
    return count;
}

#endif
