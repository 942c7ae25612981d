/*
 * Runs a fuzz target without libFuzzer. Given a folder, it runs each file in it and a fixed series
 * of mutations of them; given a file, only that. After a crash, NAME_fuzz.input holds the cause.
 */
#include "fuzz.h"
#include "support/test.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MAX_SEED_SIZE = 1 << 20,
    MAX_SPLICE = 32,
};

__attribute__((weak)) size_t fuzz_mutants = 1000;

static void replace(sx_buf *input, size_t at, size_t size, sx_text with)
{
    sx_buf changed = {0};
    sx_text old = sx_buf_text(input);
    size = SX_MIN(size, old.size - at);
    sx_buf_put(&changed, old.data, at);
    sx_buf_put(&changed, with.data, with.size);
    sx_buf_put(&changed, old.data + at + size, old.size - at - size);
    sx_buf_free(input);
    *input = changed;
}

static void mutate(sx_buf *input, uint64_t *seed)
{
    const sx_text extremes[] = {
        SX_LITERAL("\0\0\0\0"),   SX_LITERAL("\xff\xff\xff\xff\xff\xff\xff\xff"),
        SX_LITERAL("\x80"),       SX_LITERAL("\xff\xff\xff\x7f"),
        SX_LITERAL("-1"),         SX_LITERAL("9223372036854775807"),
        SX_LITERAL("4294967296"), SX_LITERAL("\n"),
    };
    sx_text old = sx_buf_text(input);
    size_t at = test_random(seed, old.size + 1);
    size_t from = test_random(seed, old.size + 1);
    size_t size = 1 + test_random(seed, MAX_SPLICE);
    char flipped = (char)((at < old.size ? old.data[at] : 0) ^ 1 << test_random(seed, 8));
    sx_text extreme = extremes[test_random(seed, SX_COUNT(extremes))];
    const struct {
        size_t removed;
        sx_text added;
    } edits[] = {
        {1, {&flipped, 1}},     {extreme.size, extreme},
        {0, extreme},           {0, {old.data + from, SX_MIN(size, old.size - from)}},
        {size, SX_LITERAL("")}, {old.size, SX_LITERAL("")},
    };
    size_t pick = test_random(seed, SX_COUNT(edits));
    replace(input, at, edits[pick].removed, edits[pick].added);
}

static sx_status run_input(const char *kept, sx_text input, sx_error *err)
{
    SX_TRY(kept ? sx_file_replace(kept, input, false, err) : SX_OK);
    /* A block of just that size, so that ASan sees a read past its end. */
    SX_AUTO_FREE uint8_t *exact = malloc(SX_MAX(input.size, 1));
    SX_ALLOC(exact);
    memcpy(exact, input.data, input.size);
    LLVMFuzzerTestOneInput(exact, input.size);
    return SX_OK;
}

static sx_status run_file(const char *path, const char *kept, size_t mutants, sx_error *err)
{
    SX_AUTO_BUF sx_buf original = {0};
    SX_TRY(sx_file_load(path, MAX_SEED_SIZE, &original, err));
    SX_TRY(run_input(kept, sx_buf_text(&original), err));
    uint64_t seed = original.size + 1;
    for (size_t i = 0; i < mutants; i++) {
        SX_AUTO_BUF sx_buf mutant = {0};
        sx_buf_put(&mutant, original.data, original.size);
        for (uint64_t edits = 1 + test_random(&seed, 3); edits > 0; edits--) {
            mutate(&mutant, &seed);
        }
        SX_TRY(run_input(kept, sx_buf_text(&mutant), err));
    }
    return SX_OK;
}

static sx_status run_folder(const char *folder, const char *program, sx_error *err)
{
    SX_AUTO_ARENA sx_arena arena = {0};
    const char *kept = sx_arena_printf(&arena, "%s.input", program);
    SX_ALLOC(kept);
    sx_strings names = {0};
    sx_status status = sx_folder_list(folder, &arena, &names, err);
    if (status == SX_OK && names.count == 0) {
        status = sx_fail(err, SX_ENOTFOUND, "%s: no seeds", folder);
    }
    for (size_t i = 0; i < names.count && status == SX_OK; i++) {
        const char *path = sx_arena_printf(&arena, "%s/%s", folder, names.items[i]);
        status = path ? run_file(path, kept, fuzz_mutants / names.count, err) : sx_fail_memory(err);
    }
    SX_VEC_FREE(&names);
    unlink(kept);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER|FILE\n", argv[0]);
        return 2;
    }
    sx_error err = {0};
    sx_status status = sx_path_is_folder(argv[1]) ? run_folder(argv[1], argv[0], &err)
                                                  : run_file(argv[1], NULL, 0, &err);
    if (status != SX_OK) {
        fprintf(stderr, "%s\n", err.message);
    }
    return status != SX_OK;
}
