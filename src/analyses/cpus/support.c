#include "analyses/cpus/support.h"

sx_string_id sx_name_cache_fill(sx_run *run, sx_name_cache *cache, sx_value value)
{
    *cache = (sx_name_cache){.id = sx_run_string(run, value)};
    sx_text text = sx_value_text(value);
    if (text.size <= sizeof cache->bytes) {
        cache->size = text.size;
        memcpy(cache->bytes, text.data, text.size);
    }
    return cache->id;
}

void sx_words_save(sx_buf *out, const void *words, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(int64_t)) {
        int64_t word;
        memcpy(&word, (const char *)words + at, sizeof word);
        sx_buf_int(out, word);
    }
}

void sx_words_restore(sx_cursor *in, void *words, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(int64_t)) {
        int64_t word = sx_cursor_int(in);
        memcpy((char *)words + at, &word, sizeof word);
    }
}
