/* The folders that the page may pick traces from. */
#include "server/viewer/viewer.h"

#include <sys/stat.h>

enum {
    MAX_ENTRIES = 2000,
};

/* Several roots have no common folder, so the list of them stands above them all. */
#define ABOVE_ROOTS ""

static void put_entry(sx_json_writer *json, const char *name, const char *path)
{
    struct stat about;
    if (stat(path, &about) == 0 && (S_ISDIR(about.st_mode) || S_ISREG(about.st_mode))) {
        sx_json_put(json, NULL,
                    SX_RECORD_OF(SX_MEMBER("name", sx_string(name)),
                                 SX_MEMBER("path", sx_string(path)),
                                 SX_MEMBER("folder", sx_bool(S_ISDIR(about.st_mode))),
                                 SX_MEMBER("size", sx_int(about.st_size))));
    }
}

static sx_status put_entries(sx_exchange *exchange, const char *folder, sx_error *err)
{
    sx_json_writer *json = &exchange->json;
    SX_AUTO_VEC sx_strings names = {0};
    SX_TRY(sx_folder_list(folder, &exchange->arena, &names, err));
    sx_json_put(json, "cut", sx_bool(names.count > MAX_ENTRIES));
    sx_json_open(json, "entries", '[');
    for (size_t i = 0; i < SX_MIN(names.count, (size_t)MAX_ENTRIES); i++) {
        sx_path path;
        SX_TRY(sx_path_join(&path, folder[1] == '\0' ? "" : folder, names.items[i], err));
        SX_AUTO_FREE char *real = realpath(path.text, NULL);
        if (names.items[i][0] != '.' && real && sx_guard_allows(&exchange->server->guard, real)) {
            put_entry(json, names.items[i], path.text);
        }
    }
    sx_json_close(json, ']');
    return SX_OK;
}

static sx_status put_folder(sx_exchange *exchange, const char *path, sx_error *err)
{
    const sx_guard *guard = &exchange->server->guard;
    SX_AUTO_FREE char *real = realpath(path, NULL);
    if (!real || !sx_guard_allows(guard, real) || !sx_path_is_folder(real)) {
        return sx_fail(err, SX_ENOTFOUND, "%s: no such folder is open to the viewer", path);
    }
    size_t size = (size_t)(strrchr(real, '/') - real);
    const char *above = size == 0 ? "/" : sx_arena_copy(&exchange->arena, real, size);
    SX_ALLOC(above);
    above = sx_guard_allows(guard, above) ? above : ABOVE_ROOTS;
    sx_json_put(&exchange->json, "path", sx_string(real));
    sx_json_put(&exchange->json, "parent", sx_string(real[1] == '\0' ? NULL : above));
    return put_entries(exchange, real, err);
}

sx_status sx_viewer_files(sx_exchange *exchange, sx_error *err)
{
    sx_json_writer *json = &exchange->json;
    const sx_strings *roots = &exchange->server->guard.roots;
    const char *path = roots->count == 0 ? "." : NULL;
    SX_TRY(sx_parameter_text(exchange, "path", false, &path, err));
    sx_json_open(json, NULL, '{');
    if (path) {
        SX_TRY(put_folder(exchange, path, err));
    } else {
        sx_json_put(json, "path", sx_string(ABOVE_ROOTS));
        sx_json_open(json, "entries", '[');
        SX_VEC_EACH(root, roots) {
            put_entry(json, *root, *root);
        }
        sx_json_close(json, ']');
    }
    sx_json_close(json, '}');
    return SX_OK;
}
