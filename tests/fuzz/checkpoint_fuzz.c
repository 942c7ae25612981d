/*
 * A checkpoint whose checksum is right and whose saved state is not. The input is an edit and then
 * facts. Their analysis stops halfway, the edit is made, and it goes on.
 */
#include "fuzz/facts.h"
#include "fuzz/fuzz.h"
#include "history/manifest.h"

size_t fuzz_mutants = 40;

static void forge(const char *part, size_t place, sx_text edit)
{
    sx_error *err = &(sx_error){0};
    sx_folder folder = {0};
    sx_manifest manifest = {0};
    REQUIRE_OK(sx_folder_open_to_read(&folder, part, err));
    REQUIRE_OK(sx_manifest_load(&folder, SX_CHECKPOINT_NAME, &manifest, err));
    SX_AUTO_BUF sx_buf state = {0};
    SX_VEC_EACH(section, &manifest.sections) {
        if (strcmp(section->name, "resume") == 0) {
            sx_buf_put(&state, section->bytes.data, section->bytes.size);
            place %= state.size;
            memcpy(state.data + place, edit.data, SX_MIN(edit.size, state.size - place));
            section->bytes = sx_buf_text(&state);
        }
    }
    require(state.size > 0);
    SX_AUTO_BUF sx_buf file = {0};
    sx_path path;
    sx_manifest_encode(&manifest, manifest.sections.items, manifest.sections.count, &file);
    REQUIRE_OK(sx_path_join(&path, part, SX_CHECKPOINT_NAME, err));
    REQUIRE_OK(sx_file_replace(path.text, sx_buf_text(&file), false, err));
    sx_manifest_free(&manifest);
    sx_folder_close(&folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sx_error *err = &(sx_error){0};
    sx_cursor in = sx_cursor_of((sx_text){(const char *)data, size});
    size_t place = sx_cursor_byte(&in);
    place += (size_t)sx_cursor_byte(&in) << 8;
    sx_text edit = sx_cursor_take(&in, sx_cursor_byte(&in) % (SX_MAX_VARINT + 1));
    fact_plan facts;
    fact_plan_open(&facts, in);
    const char *part = fact_plan_path(&facts, "part");
    REQUIRE_OK(fact_plan_begin(&facts, part, err));
    forge(part, place, edit);
    require(sx_pipeline_run(&facts.plan, part, err) != SX_ENOMEM);
    fact_plan_close(&facts);
    return 0;
}
