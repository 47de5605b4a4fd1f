/* Reads the symbols file: functions, lines and loops. */
#include "profile/load/tables.h"

static void read_module_symbols(struct loader *loader, const struct record_module_symbols *record) {
    uint32_t index = MENTION(loader, RECORD_MODULE, modules, record->module);
    struct profile_module *module = &loader->profile->modules.items[index];
    loader->symbols_module = index;
    if (!index)
        return;
    module->role = record->is_system ? ROLE_SYSTEM : ROLE_USER;
    module->quality = record->quality;
    module->machine = record->machine;
    module->problem = text_id(loader, record->problem);
    module->hint = text_id(loader, record->hint);
}

static void read_source_file(struct loader *loader, const struct record_source_file *record) {
    struct profile_file file = {
        .name = base_name_id(loader, record->path),
        .path = name_id(loader, record->path),
    };
    DEFINE(loader, RECORD_SOURCE_FILE, files, record->id, file);
}

static void read_function(struct loader *loader, const struct record_function *record) {
    uint32_t name = name_id(loader, record->name);
    struct profile_function function = {
        .name = name,
        .full_name = text_id(loader, record->full_name) ?: name,
        .linkage_name = text_id(loader, record->linkage_name) ?: name,
        .module = MENTION(loader, RECORD_MODULE, modules, record->module),
        .file = MENTION(loader, RECORD_SOURCE_FILE, files, record->file),
        .address = record->address,
        .line = record->line,
    };
    DEFINE(loader, RECORD_FUNCTION, functions, record->id, function);
}

static void read_scope(struct loader *loader, const struct record_scope *record) {
    struct profile_scope scope = {
        .parent = MENTION(loader, RECORD_SCOPE, scopes, record->parent),
        .function = MENTION(loader, RECORD_FUNCTION, functions, record->function),
        .call_file = MENTION(loader, RECORD_SOURCE_FILE, files, record->call_file),
        .call_line = record->call_line,
    };
    DEFINE(loader, RECORD_SCOPE, scopes, record->id, scope);
}

static uint32_t loop_index(const struct loader *loader, uint32_t id) {
    const id_vector *indexes = &loader->indexes[RECORD_LOOP];
    return id < indexes->count ? indexes->items[id] : 0;
}

static void read_loop(struct loader *loader, struct record_loop loop) {
    loop.parent = loop_index(loader, loop.parent);
    loop.scope = MENTION(loader, RECORD_SCOPE, scopes, loop.scope);
    loop.file = MENTION(loader, RECORD_SOURCE_FILE, files, loop.file);
    loop.extension = arena_string(&loader->profile->strings.arena, loop.extension);
    vector_push(&loader->loops, loop);
    index_of(&loader->indexes[RECORD_LOOP], loop.id, loader->loops.count);
}

static void read_place(struct loader *loader, const struct record_place *record) {
    uint32_t index = MENTION(loader, RECORD_LOCATION, locations, record->location);
    struct profile_location *location = &loader->profile->locations.items[index];
    if (!index)
        return;
    location->scope = MENTION(loader, RECORD_SCOPE, scopes, record->scope);
    location->file = MENTION(loader, RECORD_SOURCE_FILE, files, record->file);
    location->line = record->line;
    location->address = record->address;
    location->block = record->block;
    location->loop = loop_index(loader, record->loop);
    if (record->flags || *record->callee) {
        vector_resize(&loader->places, loader->profile->locations.count);
        loader->places.items[index] =
            (struct loaded_place){record->flags, text_id(loader, record->callee)};
    }
    if (!record->skid)
        return;
    struct profile_location cause = *location;
    cause.address -= record->skid;
    cause.scope = MENTION(loader, RECORD_SCOPE, scopes, record->cause_scope);
    cause.file = MENTION(loader, RECORD_SOURCE_FILE, files, record->cause_file);
    cause.line = record->cause_line;
    if (index >= loader->causes.count)
        vector_resize(&loader->causes, loader->profile->locations.count);
    loader->causes.items[index] = cause;
}

static void read_symbols_record(struct loader *loader, const struct record *record) {
    switch (record->kind) {
    case RECORD_MODULE_SYMBOLS:
        read_module_symbols(loader, &record->module_symbols);
        break;
    case RECORD_SOURCE_FILE:
        read_source_file(loader, &record->source_file);
        break;
    case RECORD_FUNCTION:
        read_function(loader, &record->function);
        break;
    case RECORD_SCOPE:
        read_scope(loader, &record->scope);
        break;
    case RECORD_LOOP:
        read_loop(loader, record->loop);
        break;
    case RECORD_PLACE:
        read_place(loader, &record->place);
        break;
    case RECORD_VARIABLE:
        loader_read_variable(loader, &record->variable);
        break;
    case RECORD_TOUCH:
        loader_read_touch(loader, &record->touch);
        break;
    case RECORD_RECEIVER:
        loader_read_receiver(loader, &record->receiver);
        break;
    default:
        break;
    }
}

static void forget_symbols(struct loader *loader) {
    struct profile *profile = loader->profile;
    profile->files.count = 1;
    profile->functions.count = profile->scopes.count = MARKER_COUNT;
    vector_deinit(&loader->indexes[RECORD_SOURCE_FILE]);
    vector_deinit(&loader->indexes[RECORD_FUNCTION]);
    vector_deinit(&loader->indexes[RECORD_SCOPE]);
    vector_deinit(&loader->indexes[RECORD_LOOP]);
    vector_deinit(&loader->loops);
    vector_deinit(&loader->causes);
    vector_deinit(&loader->places);
    interner_deinit(&loader->variable_keys);
    vector_deinit(&loader->variables);
    loaded_memory_forget_symbols(&loader->memory);
    vector_each (location, &profile->locations)
        *location = (struct profile_location){
            .module = location->module,
            .scope = location->module < MARKER_COUNT ? location->module : 0,
        };
}

bool loader_read_symbols(struct loader *loader, struct bytes file) {
    forget_symbols(loader);
    loader->profile->symbols.size = 0;
    buffer_append(&loader->profile->symbols, file.data, file.size);
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    AUTO(error) struct error *error = trace_reader_new(file, "", TRACE_EVERYTHING, &reader);
    if (error)
        return false;
    for (struct record record; trace_reader_next(reader, &record);)
        read_symbols_record(loader, &record);
    const struct profile *profile = loader->profile;
    vector_each (location, &profile->locations)
        if (!location->scope && profile->modules.items[location->module].role != ROLE_MARKER)
            return false;
    struct trace_damage damage = trace_reader_damage(reader);
    return damage.damaged_bytes == 0 && damage.cut_bytes == 0;
}
