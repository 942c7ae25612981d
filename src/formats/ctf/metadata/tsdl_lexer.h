/* Splits TSDL into tokens. A lexer owns nothing: copy it to look ahead. */
#ifndef SX_FORMATS_CTF_METADATA_TSDL_LEXER_H
#define SX_FORMATS_CTF_METADATA_TSDL_LEXER_H
#include "base/buf.h"

/* Any other token is a single character, and is its own kind. */
enum {
    SX_TSDL_END = 256,
    SX_TSDL_WORD,
    SX_TSDL_NUMBER,
    SX_TSDL_STRING,   /* In double or single quotes. */
    SX_TSDL_DEFINE,   /* := */
    SX_TSDL_ELLIPSIS, /* ... */
    SX_TSDL_UNCLOSED, /* A comment or a string that runs to the end of the text. */
};

typedef struct sx_tsdl_lexer {
    const char *at;
    const char *end;
    uint32_t line_at;
    /* The token at hand. */
    int kind;
    sx_text text;
    uint32_t line;
} sx_tsdl_lexer;

/* At the first token. */
sx_tsdl_lexer sx_tsdl_lexer_of(sx_text text);
void sx_tsdl_next(sx_tsdl_lexer *lexer);
/* A number token's value. False if it is malformed or needs more than 64 bits. */
bool sx_tsdl_number(sx_text token, uint64_t *out);
/* These append what a word, or a string token, stands for. */
void sx_tsdl_unescape(sx_text word, sx_buf *out);
void sx_tsdl_unquote(sx_text token, sx_buf *out);
/* 0 to 15, or 16 for anything but a hexadecimal digit. */
unsigned sx_tsdl_digit(char character);

#endif
