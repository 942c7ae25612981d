#include "ingest/map_set.h"

#include "base/file.h"

#include <strings.h>

static sx_rules **find(const sx_map_set *set, const char *name)
{
    SX_VEC_EACH(map, set) {
        if (strcmp(sx_rules_name(*map), name) == 0) {
            return map;
        }
    }
    return NULL;
}

static sx_status put(sx_map_set *set, sx_rules *rules, sx_error *err)
{
    sx_rules **same = find(set, sx_rules_name(rules));
    if (same) {
        sx_rules_free(*same);
        *same = rules;
    } else if (!SX_VEC_PUSH(set, rules)) {
        sx_rules_free(rules);
        return sx_fail_memory(err);
    }
    return SX_OK;
}

static sx_status load_file(sx_map_set *set, const char *folder, const char *name, sx_error *err)
{
    const char *ending = strrchr(name, '.');
    if (name[0] == '.' || !ending ||
        (strcasecmp(ending, ".yaml") != 0 && strcasecmp(ending, ".yml") != 0)) {
        return SX_OK;
    }
    sx_path path;
    sx_rules *rules;
    SX_TRY(sx_path_join(&path, folder, name, err));
    SX_TRY(sx_rules_load(path.text, &rules, err));
    return put(set, rules, err);
}

static sx_status load_text(sx_map_set *set, const sx_embedded_file *file, sx_error *err)
{
    sx_rules *rules;
    SX_TRY(sx_rules_parse(file->name, (sx_text){file->data, file->size}, &rules, err));
    return put(set, rules, err);
}

sx_status sx_map_set_load(sx_map_set *set, const sx_embedded_files *of_plugins, const char *folder,
                          sx_error *err)
{
    for (const sx_embedded_file *file = sx_embedded_maps; file->name; file++) {
        SX_TRY(load_text(set, file, err));
    }
    for (size_t i = 0; of_plugins && i < of_plugins->count; i++) {
        SX_TRY(load_text(set, &of_plugins->items[i], err));
    }
    if (!folder || !sx_path_is_folder(folder)) {
        return SX_OK;
    }
    SX_AUTO_ARENA sx_arena arena = {0};
    SX_AUTO_VEC sx_strings names = {0};
    SX_TRY(sx_folder_list(folder, &arena, &names, err));
    SX_VEC_EACH(name, &names) {
        SX_TRY(load_file(set, folder, *name, err));
    }
    return SX_OK;
}

static sx_status refuse(const sx_map_set *set, const char *name, sx_error *err)
{
    sx_nearest nearest = {.wrong = sx_text_of(name)};
    SX_VEC_EACH(map, set) {
        sx_nearest_offer(&nearest, sx_rules_name(*map));
    }
    return sx_nearest_hint(&nearest, sx_fail(err, SX_EINVAL, "no map '%s'", name), err);
}

sx_status sx_map_set_find(const sx_map_set *set, const char *name, const sx_rules **out,
                          sx_error *err)
{
    sx_rules **found = find(set, name);
    if (!found) {
        return refuse(set, name, err);
    }
    *out = *found;
    return SX_OK;
}

sx_status sx_map_set_remove(sx_map_set *set, const char *name, sx_error *err)
{
    sx_rules **found = find(set, name);
    if (!found) {
        return refuse(set, name, err);
    }
    sx_rules_free(*found);
    set->count--;
    memmove(found, found + 1, (size_t)(set->items + set->count - found) * sizeof(sx_rules *));
    return SX_OK;
}

void sx_map_set_free(sx_map_set *set)
{
    SX_VEC_EACH(map, set) {
        sx_rules_free(*map);
    }
    SX_VEC_FREE(set);
}
