#include "runtime/v8/functions.h"

#include "base/macros.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

enum {
    SIZE_LIMIT = 128 << 20, /* above it, all is forgotten and read again */
    MINIFIED_COLUMN = 500,

    SCOPE_FLAGS = 8,
    SCOPE_LOCAL_COUNT = 24,
    SCOPE_INLINED_NAME_LIMIT = 75, /* so many names are in one table */
    SCOPE_HAS_NAME = 3 << 12,
    SCOPE_HAS_INFERRED_NAME = 1 << 14, /* as every function's has */
};

struct script_head {
    uint64_t map, source, name, line_offset, column_offset, context, type, line_ends, id;
};

struct v8_script {
    struct script_head head;
    char *file;
    bool has_lines;
    v8_line_ends line_ends;
};

static void forget(struct map *map) {
    map_deinit(map);
    *map = (struct map){0};
}

void v8_functions_deinit(struct v8_functions *functions) {
    vector_each (function, &functions->all) {
        free((*function)->name);
        free((*function)->full_name);
        vector_deinit(&(*function)->positions);
        free(*function);
    }
    vector_each (script, &functions->all_scripts) {
        free((*script)->file);
        vector_deinit(&(*script)->line_ends);
        free(*script);
    }
    vector_deinit(&functions->all);
    vector_deinit(&functions->all_scripts);
    map_deinit(&functions->by_shared);
    map_deinit(&functions->by_bytecode);
    map_deinit(&functions->scripts);
    map_deinit(&functions->closures);
    *functions = (struct v8_functions){functions->reader, functions->round};
}

void v8_functions_begin_round(struct v8_functions *functions) {
    functions->round++;
    forget(&functions->closures);
    if (functions->size > SIZE_LIMIT)
        v8_functions_deinit(functions);
}

uint64_t v8_shared_of(struct v8_functions *functions, uint64_t closure) {
    enum { NONE = 2 };
    const struct v8_reader *reader = &functions->reader;
    if (!v8_is_object(closure))
        return 0;
    uint64_t shared = map_get(&functions->closures, closure);
    if (!shared) {
        /* A closure that has just moved has lost its type, but not this field. */
        shared = v8_field(reader, closure, reader->layout->at.closure_shared);
        shared = v8_type(reader, shared) == reader->layout->shared_type ? shared : NONE;
        map_put(&functions->closures, closure, shared);
    }
    return shared == NONE ? 0 : shared;
}

/* A module is named by its URL. */
static void turn_url_into_path(char *name) {
    static const char scheme[] = "file://";
    if (!text_starts_with(name, scheme))
        return;
    for (const char *from = name + strlen(scheme); *from && !strchr("?#", *from); name++) {
        bool is_escape = from[0] == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2]);
        *name = (char)(is_escape ? strtol((char[]){from[1], from[2], 0}, NULL, 16) : *from);
        from += is_escape ? 3 : 1;
    }
    *name = '\0';
}

/* False if its strings moved meanwhile, or cannot be read. */
static bool read_script(const struct v8_reader *reader, uint64_t object, struct v8_script *script) {
    struct script_head after;
    free(script->file);
    script->line_ends.count = 0;
    v8_read(reader, object, 0, &script->head, sizeof script->head);
    script->file = v8_read_string(reader, script->head.name);
    return v8_read_line_ends(reader, script->head.source, &script->line_ends) &&
           v8_read(reader, object, 0, &after, sizeof after) && after.name == script->head.name &&
           after.source == script->head.source;
}

static struct v8_script *script_at(struct v8_functions *functions, uint64_t object) {
    enum { ATTEMPT_LIMIT = 3 };
    const struct v8_reader *reader = &functions->reader;
    struct script_head head;
    if (v8_type(reader, object) != reader->layout->script_type ||
        !v8_read(reader, object, 0, &head, sizeof head))
        return NULL;
    struct v8_script *script = map_get_pointer(&functions->scripts, object);
    if (script && script->head.id == head.id && script->head.source == head.source)
        return script;
    script = NEW(struct v8_script);
    for (int attempt = 0; attempt < ATTEMPT_LIMIT && !script->has_lines; attempt++)
        script->has_lines = read_script(reader, object, script);
    if (script->file)
        turn_url_into_path(script->file);
    functions->size += 256 + script->line_ends.count * sizeof(uint32_t);
    vector_push(&functions->all_scripts, script);
    map_put_pointer(&functions->scripts, object, script);
    return script;
}

static size_t lines_before(const struct v8_script *script, uint32_t position) {
    size_t low = 0;
    for (size_t high = script->line_ends.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (script->line_ends.items[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t v8_line_of_position(const struct v8_function *function, int32_t position) {
    const struct v8_script *script = function->script;
    if (position < 0 || !script->has_lines)
        return 0;
    int64_t line =
        (int64_t)lines_before(script, position) + 1 + v8_integer(script->head.line_offset);
    return MAX(line, 0);
}

uint32_t v8_line_of_bytecode(const struct v8_function *function, int32_t offset) {
    size_t low = 0;
    for (size_t high = function->positions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (function->positions.items[middle].code_offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? v8_line_of_position(function, function->positions.items[low - 1].position) : 0;
}

/* A function without a name, or one of many on a line, is told apart by where it begins. */
static void name_function(struct v8_function *function, const char *name, int32_t position,
                          bool is_top_level) {
    const struct v8_script *script = function->script;
    size_t row = lines_before(script, position);
    uint32_t column = position - (row ? script->line_ends.items[row - 1] : UINT32_MAX);
    const char *file = script->file ? basename(script->file) : "eval";
    function->line = v8_line_of_position(function, position);
    if (name)
        function->name = string_copy(name);
    else if (is_top_level || position == 0)
        function->name = string_format("(top level of %s)", file);
    else
        function->name = string_format("(anonymous %s:%u:%u)", file, function->line, column);
    if (name && column > MINIFIED_COLUMN)
        function->full_name = string_format("%s (column %u)", name, column);
}

static bool read_scope(const struct v8_reader *reader, struct v8_function *function) {
    const struct v8_fields *at = &reader->layout->at;
    uint64_t scope = function->scope, word = v8_field(reader, scope, SCOPE_FLAGS);
    uint32_t flags = v8_is_integer(word) ? word >> 32 : word;
    uint64_t count = (uint32_t)v8_integer(v8_field(reader, scope, SCOPE_LOCAL_COUNT));
    if (v8_type(reader, scope) != reader->layout->scope_type)
        return false;
    if (!(flags & SCOPE_HAS_INFERRED_NAME)) {
        name_function(function, NULL, 0, true);
        return true;
    }
    uint64_t offset =
        at->scope_locals + 8 * (count + (count < SCOPE_INLINED_NAME_LIMIT ? count : 1));
    AUTO(free) char *name = NULL;
    if (flags & SCOPE_HAS_NAME) {
        name = v8_read_string(reader, v8_field(reader, scope, offset));
        offset += 16;
    }
    name = name ?: v8_read_string(reader, v8_field(reader, scope, offset));
    uint64_t position = v8_field(reader, scope, at->scope_position ?: offset + 8);
    if (!v8_is_integer(position))
        return false;
    name_function(function, name, v8_integer(position), false);
    return true;
}

static uint64_t bytecode_in(const struct v8_reader *reader, uint64_t data) {
    const struct v8_layout *layout = reader->layout;
    if (v8_type(reader, data) == layout->code_type)
        data = v8_field(reader, data, layout->at.code_data);
    if (v8_type(reader, data) == layout->interpreter_data_type)
        data = v8_field(reader, data, sizeof data);
    return v8_type(reader, data) == layout->bytecode_type ? data : 0;
}

static struct v8_function *read_function(struct v8_functions *functions, struct v8_function head) {
    const struct v8_reader *reader = &functions->reader;
    if (v8_type(reader, head.shared) != reader->layout->shared_type ||
        !(head.script = script_at(functions, head.script_object)) || !read_scope(reader, &head))
        return NULL;
    head.file = head.script->file;
    head.bytecode = bytecode_in(reader, head.data);
    v8_read_positions(reader,
                      v8_field(reader, head.bytecode, reader->layout->at.bytecode_positions),
                      &head.positions);
    struct v8_function *function = memory_copy(&head, sizeof head);
    functions->size += 256 + head.positions.count * sizeof(struct v8_position);
    vector_push(&functions->all, function);
    map_put_pointer(&functions->by_shared, head.shared, function);
    if (head.bytecode)
        map_put_pointer(&functions->by_bytecode, head.bytecode, function);
    return function;
}

struct v8_function *v8_function_at(struct v8_functions *functions, uint64_t shared) {
    const struct v8_reader *reader = &functions->reader;
    const struct v8_fields *at = &reader->layout->at;
    struct v8_function *known = map_get_pointer(&functions->by_shared, shared);
    uint64_t words[6];
    if ((known && known->round == functions->round) ||
        !v8_read(reader, shared, 0, words, sizeof words))
        return known;
    struct v8_function head = {
        shared, .scope = words[at->shared_scope / 8], .data = words[V8_SHARED_DATA / 8],
        .script_object = words[at->shared_script / 8], .round = functions->round};
    if (!known || known->scope != head.scope || known->script_object != head.script_object ||
        (known->data != head.data && known->bytecode != bytecode_in(reader, head.data)))
        return read_function(functions, head);
    known->data = head.data;
    known->round = functions->round;
    return known;
}

struct v8_function *v8_function_with(struct v8_functions *functions, uint64_t bytecode) {
    struct v8_function *function = map_get_pointer(&functions->by_bytecode, bytecode);
    function = function ? v8_function_at(functions, function->shared) : NULL;
    return function && function->bytecode == bytecode ? function : NULL;
}
