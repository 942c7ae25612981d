/* The input is the files of a folder, in the order below, with a form feed between them. */
#include "formats/uftrace/uftrace.h"
#include "fuzz/fuzz.h"
#include "support/listed.h"

static sx_status select_address(SX_UNUSED void *user, sx_projection *projection,
                                SX_UNUSED sx_arena *arena, SX_UNUSED sx_error *err)
{
    static const char *const names[] = {"address", "tid"};
    projection->names = names;
    projection->count = SX_COUNT(names);
    return SX_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"info",       "task.txt",      "sid-ab.map", "app.sym",
                                        "events.txt", "perf-cpu0.dat", "7.dat"};
    static const char *folder;
    folder = folder ? folder : test_folder();
    sx_text rest = {(const char *)data, size};
    for (size_t i = 0; i < SX_COUNT(names); i++) {
        sx_path path;
        sx_text content = SX_LITERAL("");
        if (i + 1 < SX_COUNT(names)) {
            sx_text_next(&rest, '\f', &content);
        } else if (rest.size > 0) {
            content = rest; /* Records hold any byte. */
        }
        if (sx_path_join(&path, folder, names[i], NULL) != SX_OK ||
            sx_file_replace(path.text, content, false, NULL) != SX_OK) {
            abort();
        }
    }
    test_reading reading;
    test_read_options options = {.select = size % 2 ? select_address : NULL};
    if (test_open(&sx_uftrace_format, folder, options, &reading, &(sx_error){0}) == SX_OK) {
        SX_VEC_EACH(stream, &reading.streams) {
            SX_AUTO_BUF sx_buf listing = {0};
            test_list(*stream, &listing);
        }
    }
    test_close(&reading);
    return 0;
}
