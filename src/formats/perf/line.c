#include "formats/perf/line.h"
#include "base/scan.h"

enum {
    MOST_WORDS_BEFORE_TIME = 16, /* A comm has at most 15 bytes, and so 8 words. */
    NANOSECOND_DIGITS = 9,
};

static bool is_hexadecimal(sx_text text)
{
    uint64_t number;
    return sx_text_to_hex(text, &number);
}

static sx_text between(const char *start, const char *end)
{
    return (sx_text){start, (size_t)(end - start)};
}

/* As sx_text_take_word, off the end. */
static sx_text take_last(sx_text *text)
{
    size_t start = text->size;
    while (start > 0 && !is_blank(text->data[start - 1])) {
        start--;
    }
    sx_text word = {text->data + start, text->size - start};
    *text = sx_text_trim((sx_text){text->data, start});
    return word;
}

static bool ends_with(sx_text text, char byte)
{
    return text.size > 0 && text.data[text.size - 1] == byte;
}

/* Null if it is not one. */
static sx_value integer(sx_text text)
{
    int64_t number;
    return sx_text_to_int(text, &number) ? sx_int(number) : (sx_value){0};
}

static bool read_time(sx_text word, int64_t *time_ns)
{
    return ends_with(word, ':') && is_digit(*word.data) && memchr(word.data, '.', word.size) &&
           sx_text_to_scaled((sx_text){word.data, word.size - 1}, NANOSECOND_DIGITS, time_ns);
}

/* From the right, since a comm may hold anything. False if there is neither thread nor CPU. */
static bool read_task(sx_text text, sx_perf_header *out)
{
    sx_text before = text;
    sx_text word = take_last(&before);
    if (sx_text_starts(word, "[") && ends_with(word, ']')) {
        out->cpu = integer((sx_text){word.data + 1, word.size - 2});
    }
    if (out->cpu.type != SX_NULL) {
        text = before;
        word = take_last(&before);
    }
    const char *slash = memchr(word.data, '/', word.size);
    sx_value pid = slash ? integer(between(word.data, slash)) : (sx_value){0};
    sx_value tid = integer(slash ? between(slash + 1, word.data + word.size) : word);
    if (tid.type != SX_NULL && (!slash || pid.type != SX_NULL)) {
        out->pid = pid;
        out->tid = tid;
        text = before;
    }
    out->comm = text;
    return out->tid.type != SX_NULL || out->cpu.type != SX_NULL;
}

static void read_event(sx_text text, sx_perf_header *out)
{
    sx_text after = text;
    sx_text word = sx_text_take_word(&after);
    sx_text ahead = after;
    sx_text next = sx_text_take_word(&ahead);
    /* Before a symbol, a number is an address that happens to have no letter. */
    if (integer(word).type != SX_NULL &&
        (next.size == 0 || ends_with(next, ':') || is_hexadecimal(next))) {
        out->period = integer(word);
        text = after;
        after = ahead;
        word = next;
    }
    if (word.size > 1 && (ends_with(word, ':') || sx_text_starts(word, "PERF_RECORD_"))) {
        out->event = (sx_text){word.data, word.size - ends_with(word, ':')};
        text = after;
    }
    out->rest = text;
}

bool sx_perf_read_header(sx_text line, sx_perf_header *out)
{
    line = sx_text_trim(line);
    sx_text rest = line;
    for (int i = 0; i <= MOST_WORDS_BEFORE_TIME && rest.size > 0; i++) {
        sx_text word = sx_text_take_word(&rest);
        int64_t time_ns;
        if (read_time(word, &time_ns)) {
            *out = (sx_perf_header){.time_ns = time_ns};
            if (read_task(sx_text_trim(between(line.data, word.data)), out)) {
                read_event(rest, out);
                return true;
            }
        }
    }
    return false;
}

/* Takes "(MODULE)" off the end. Both a symbol and a path may have brackets of their own. */
static sx_text take_module(sx_text *text)
{
    size_t at = text->size;
    for (size_t depth = 0; ends_with(*text, ')') && at-- > 0;) {
        depth += text->data[at] == ')';
        if (text->data[at] == '(' && --depth == 0) {
            if (at > 0 && !is_blank(text->data[at - 1])) {
                break;
            }
            sx_text path = between(text->data + at + 1, text->data + text->size - 1);
            *text = sx_text_trim((sx_text){text->data, at});
            return sx_text_last(path, '/');
        }
    }
    return SX_LITERAL("");
}

static sx_text known(sx_text name)
{
    return sx_text_is(name, "[unknown]") ? SX_LITERAL("") : name;
}

bool sx_perf_read_frame(sx_text line, sx_perf_frame *out)
{
    line = sx_text_trim(line);
    if (!is_hexadecimal(sx_text_take_word(&line))) {
        return false;
    }
    out->module = known(take_module(&line));
    const char *plus = memrchr(line.data, '+', line.size);
    sx_text offset = plus ? between(plus + 1, line.data + line.size) : SX_LITERAL("");
    if (plus && sx_text_starts(offset, "0x") && is_hexadecimal(offset)) {
        line = between(line.data, plus);
    }
    out->symbol = known(line);
    return true;
}

/* The length of NAME in a word that starts with NAME=, or 0. */
static size_t name_size(sx_text word)
{
    sx_text name = take_while(&word, is_word_byte);
    return !is_digit(peek(name)) && peek(word) == '=' ? name.size : 0;
}

bool sx_perf_next_field(sx_text *rest, sx_member *out)
{
    sx_text word;
    do {
        if (rest->size == 0) {
            return false;
        }
        word = sx_text_take_word(rest);
    } while (name_size(word) == 0);
    out->name = (sx_text){word.data, name_size(word)};
    sx_text value = between(word.data + out->name.size + 1, word.data + word.size);
    /* Words that follow belong to a comm or a path, but a unit does not: "runtime=5 [ns]". */
    for (sx_text ahead = *rest; ahead.size > 0; *rest = ahead) {
        word = sx_text_take_word(&ahead);
        if (name_size(word) > 0 || sx_text_is(word, "==>") || *word.data == '[') {
            break;
        }
        value = between(value.data, word.data + word.size);
    }
    value.size -= ends_with(value, ',');
    out->value = integer(value).type != SX_NULL ? integer(value) : sx_textual(value);
    return true;
}
