/* The names of static data, for sync objects and memory objects. */
#include "base/memory.h"
#include "profile/load/load.h"

#include <inttypes.h>

struct data_key {
    uint64_t module, address;
};

void loader_read_variable(struct loader *loader, const struct record_variable *record) {
    struct data_key key = {loader->symbols_module, record->address};
    bool is_new;
    interner_add(&loader->variable_keys, bytes_of(&key, sizeof key), &is_new);
    if (!is_new)
        return;
    /* A described path ends at the object itself, of which a futex may be any part. */
    AUTO(free) char *part = record->offset > 0 && !record->is_described
                                ? string_format("%s+0x%" PRIx64, record->name, record->offset)
                                : string_format("%s%s", record->name, record->path);
    struct interner *strings = &loader->profile->strings;
    struct bytes sure_path = bytes_of(record->path, strnlen(record->path, record->sure_length));
    struct loaded_variable variable = {
        {interner_add_string(strings, record->name), key.module, record->start},
        {interner_add_string(strings, part), key.module,
         record->address - (record->is_described ? record->offset : 0)},
        interner_add(strings, sure_path, NULL),
        record->size,
    };
    vector_push(&loader->variables, variable);
}

const struct loaded_variable *loader_find_variable(const struct loader *loader, uint32_t module,
                                                   uint64_t address) {
    struct data_key key = {module, address};
    uint32_t id = interner_find(&loader->variable_keys, bytes_of(&key, sizeof key));
    return id ? &loader->variables.items[id - 1] : NULL;
}

/* One file may be two modules, if one source knew it by its build id and another by its inode. */
static void note_name(struct loader *loader, struct map *firsts, struct variable_name *variable) {
    const struct profile_module *modules = loader->profile->modules.items;
    uint64_t keys[] = {map_pair(0, variable->name), map_pair(variable->module, variable->name)};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct variable_name *first = map_get_pointer(firsts, keys[i]);
        if (!first)
            map_put_pointer(firsts, keys[i], variable);
        else if (modules[first->module].path != modules[variable->module].path ||
                 first->address != variable->address)
            map_put(&loader->shared_names, keys[i], true);
    }
}

void loader_finish_variables(struct loader *loader) {
    AUTO(map) struct map firsts = {0};
    vector_each (variable, &loader->variables) {
        note_name(loader, &firsts, &variable->part);
        if (variable->size > 0)
            note_name(loader, &firsts, &variable->whole);
    }
}

const char *loader_spell_variable(const struct loader *loader, struct variable_name variable,
                                  struct arena *arena) {
    const struct profile *profile = loader->profile;
    const struct profile_module *module = &profile->modules.items[variable.module];
    const char *text = profile_string(profile, variable.name);
    if (module->role == ROLE_SYSTEM || map_get(&loader->shared_names, map_pair(0, variable.name)))
        text = arena_format(arena, "%s in %s", text, profile_string(profile, module->name));
    if (map_get(&loader->shared_names, map_pair(variable.module, variable.name)))
        text = arena_format(arena, "%s at 0x%" PRIx64, text, variable.address);
    return text;
}
