/* The labels of sync objects. Reports pool the objects that share one. That is meant for those that
 * one line of code made, and for one variable in several processes: addresses differ between runs,
 * and a thousand rows for the locks of one table would hide what they cost together. */
#include "base/memory.h"
#include "profile/load/load.h"

#include <inttypes.h>

static const char *const kind_titles[SYNC_KIND_COUNT] = {
    [SYNC_USER] = "Object",
    [SYNC_MUTEX] = "Mutex",
    [SYNC_RWLOCK] = "Read/Write Lock",
    [SYNC_SPIN_LOCK] = "Spin Lock",
    [SYNC_CONDITION] = "Condition Variable",
    [SYNC_SEMAPHORE] = "Semaphore",
    [SYNC_BARRIER] = "Barrier",
    [SYNC_ONCE] = "Once",
    [SYNC_FUTEX] = "Futex",
    [SYNC_THREAD] = "Thread",
    [SYNC_PROCESS] = "Process",
    [SYNC_SLEEP] = "Sleep",
    [SYNC_POLL] = "Poll",
    [SYNC_FILE] = "File",
    [SYNC_SOCKET] = "Socket",
    [SYNC_PIPE] = "Pipe",
    [SYNC_SIGNAL] = "Signal",
    [SYNC_KERNEL] = "Kernel",
    [SYNC_OPENMP_BARRIER] = "OpenMP Barrier",
    [SYNC_OPENMP_LOCK] = "OpenMP Lock",
    [SYNC_OPENMP_IDLE] = "OpenMP Idle",
};

struct data_key {
    uint64_t module, address;
};

void loader_read_variable(struct loader *loader, const struct record_variable *record) {
    /* A described path ends at the object itself, of which a futex may be any part. */
    AUTO(free) char *name = record->offset > 0 && !record->is_described
                                ? string_format("%s+0x%" PRIx64, record->name, record->offset)
                                : string_format("%s%s", record->name, record->path);
    struct data_key key = {loader->symbols_module, record->address};
    bool is_new;
    interner_add(&loader->variable_keys, bytes_of(&key, sizeof key), &is_new);
    if (is_new)
        vector_push(&loader->variables,
                    (struct loaded_variable){
                        interner_add_string(&loader->profile->strings, name), key.module,
                        record->address - (record->is_described ? record->offset : 0)});
}

static const struct loaded_variable *variable_of(const struct loader *loader,
                                                 const struct record_sync_object *record) {
    struct data_key key = {record->module, record->link_address};
    uint32_t id = interner_find(&loader->variable_keys, bytes_of(&key, sizeof key));
    return id ? &loader->variables.items[id - 1] : NULL;
}

struct namer {
    const struct loader *loader;
    /* Both by module, or 0 for any, and name. */
    struct map first_variables, shared_names;
};

/* One file may be two modules, if one source knew it by its build id and another by its inode. */
static void find_shared_names(struct namer *namer) {
    const struct profile_module *modules = namer->loader->profile->modules.items;
    vector_each (variable, &namer->loader->variables) {
        uint64_t keys[] = {map_pair(0, variable->name), map_pair(variable->module, variable->name)};
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            const struct loaded_variable *first = map_get_pointer(&namer->first_variables, keys[i]);
            if (!first)
                map_put_pointer(&namer->first_variables, keys[i], variable);
            else if (modules[first->module].path != modules[variable->module].path ||
                     first->address != variable->address)
                map_put(&namer->shared_names, keys[i], true);
        }
    }
}

static void append_variable(const struct namer *namer, const struct loaded_variable *variable,
                            struct buffer *label) {
    const struct profile *profile = namer->loader->profile;
    const struct profile_module *module = &profile->modules.items[variable->module];
    buffer_printf(label, " %s", profile_string(profile, variable->name));
    if (module->role == ROLE_SYSTEM || map_get(&namer->shared_names, map_pair(0, variable->name)))
        buffer_printf(label, " in %s", profile_string(profile, module->name));
    if (map_get(&namer->shared_names, map_pair(variable->module, variable->name)))
        buffer_printf(label, " at 0x%" PRIx64, variable->address);
}

/* Where the user's own code made or used the object. False if the stack has no such code. */
static bool append_place(const struct profile *profile, uint32_t stack, bool is_made,
                         struct buffer *label) {
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[stack].location];
        uint32_t file = location->file, line = location->line;
        for (uint32_t id = location->scope; id; id = profile->scopes.items[id].parent) {
            const struct profile_scope *scope = &profile->scopes.items[id];
            const char *name =
                profile_string(profile, profile->functions.items[scope->function].name);
            if (profile_is_user_function(profile, scope->function)) {
                buffer_printf(label, " %s in %s", is_made ? "made" : "used", name);
                if (line)
                    buffer_printf(label, " at %s:%u",
                                  profile_string(profile, profile->files.items[file].name), line);
                return true;
            }
            file = scope->call_file;
            line = scope->call_line;
        }
    }
    return false;
}

static void append_identity(const struct namer *namer, const struct profile_sync_object *object,
                            const struct record_sync_object *record, struct buffer *label) {
    const struct profile *profile = namer->loader->profile;
    const struct loaded_variable *variable = variable_of(namer->loader, record);
    /* Without an address it stands for all sleeps, say, and its stack for the first alone. */
    bool has_place = object->address || object->kind >= SYNC_OPENMP_BARRIER;
    if (*record->name)
        buffer_printf(label, " %s", record->name);
    else if (variable)
        append_variable(namer, variable, label);
    else if (has_place && append_place(profile, object->stack, record->was_made_there, label))
        return;
    else if (record->module)
        buffer_printf(label, " in %s at 0x%" PRIx64,
                      profile_string(profile, profile->modules.items[record->module].name),
                      record->link_address);
    else if (object->address)
        buffer_printf(label, " 0x%" PRIx64, object->address);
}

void loader_name_sync_objects(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct namer namer = {loader};
    find_shared_names(&namer);
    AUTO(buffer) struct buffer label = {0};
    for (size_t i = 1; i < loader->sync_objects.count; i++) {
        const struct record_sync_object *record = &loader->sync_objects.items[i];
        struct profile_sync_object *object = &profile->sync_objects.items[i];
        if (!record->id)
            continue;
        const struct loaded_variable *variable = variable_of(loader, record);
        object->variable = variable ? variable->name : 0;
        label.size = 0;
        buffer_append_string(&label, *record->type ? record->type : kind_titles[object->kind]);
        append_identity(&namer, object, record, &label);
        object->label = interner_add_string(&profile->strings, buffer_string(&label));
    }
    map_deinit(&namer.first_variables);
    map_deinit(&namer.shared_names);
}
