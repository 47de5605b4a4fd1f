#include "binary/resolution.h"

#include "base/buffer.h"

void resolution_deinit(struct resolution *resolution) {
    vector_deinit(&resolution->files);
    vector_deinit(&resolution->functions);
    vector_deinit(&resolution->scopes);
    vector_deinit(&resolution->bodies);
    vector_deinit(&resolution->spans);
    vector_deinit(&resolution->places);
    vector_deinit(&resolution->loops);
    vector_deinit(&resolution->labels);
    vector_deinit(&resolution->variables);
    vector_deinit(&resolution->touches);
    vector_deinit(&resolution->receivers);
    arena_deinit(&resolution->arena);
    interner_deinit(&resolution->file_keys);
    interner_deinit(&resolution->function_keys);
    interner_deinit(&resolution->scope_keys);
    *resolution = (struct resolution){0};
}

void resolution_note(struct resolution *resolution, struct error *error) {
    if (error && !resolution->problem) {
        resolution->problem = arena_string(&resolution->arena, error->message);
        resolution->hint = arena_string(&resolution->arena, error->hint ?: "");
    }
    error_free(error);
}

uint32_t resolution_add_file(struct resolution *resolution, const char *path,
                             struct bytes checksum) {
    bool is_new;
    uint32_t id = interner_add(&resolution->file_keys, bytes_of_string(path), &is_new);
    if (is_new)
        vector_push(&resolution->files, (struct record_source_file){
                                            .path = interner_string(&resolution->file_keys, id)});
    struct record_source_file *file = &resolution->files.items[id - 1];
    if (file->checksum.size == 0 && checksum.size > 0)
        file->checksum = arena_bytes(&resolution->arena, checksum);
    return id;
}

uint32_t resolution_add_function(struct resolution *resolution, struct function_names names,
                                 uint32_t file, uint32_t line, uint32_t distinction) {
    AUTO(buffer) struct buffer key = {0};
    const uint32_t numbers[] = {file, line, distinction};
    buffer_append(&key, numbers, sizeof numbers);
    buffer_append_string(&key, names.full_name);
    bool is_new;
    uint32_t id = interner_add(&resolution->function_keys, buffer_bytes(&key), &is_new);
    if (is_new)
        vector_push(&resolution->functions,
                    (struct record_function){.name = names.name,
                                             .full_name = names.full_name,
                                             .linkage_name = names.linkage_name,
                                             .file = file,
                                             .line = line});
    return id;
}

uint32_t resolution_add_scope(struct resolution *resolution, struct record_scope scope) {
    bool is_new;
    uint32_t id = interner_add(&resolution->scope_keys, bytes_of(&scope, sizeof scope), &is_new);
    if (is_new)
        vector_push(&resolution->scopes, scope);
    return id;
}

uint32_t resolution_unknown_scope(struct resolution *resolution) {
    static const char name[] = UNKNOWN_FUNCTION;
    struct function_names names = {name, name, name};
    uint32_t function = resolution_add_function(resolution, names, 0, 0, 0);
    return resolution_add_scope(resolution, (struct record_scope){.function = function});
}
