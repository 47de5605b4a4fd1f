#include "collect/runtimes/python/codes.h"

#include "base/memory.h"
#include "runtime/python/code.h"

struct python_function {
    struct python_definition definition; /* it points into `data` */
    struct managed_site site;            /* without a module until it is in the trace */
    uint32_t last_offset, last_line;     /* a caller is met at one place again and again */
    uint8_t data[];
};

static const void *keep(uint8_t **room, const void *data, size_t size) {
    *room += size;
    return size > 0 ? memcpy(*room - size, data, size) : *room;
}

struct python_function *python_function_new(const struct python_definition *definition) {
    size_t name_size = strlen(definition->name) + 1, file_size = strlen(definition->file) + 1;
    struct bytes table = definition->line_table;
    struct python_function *function =
        memory_alloc(1, sizeof *function + name_size + file_size + table.size);
    uint8_t *room = function->data;
    function->definition = *definition;
    function->definition.name = keep(&room, definition->name, name_size);
    function->definition.file = keep(&room, definition->file, file_size);
    function->definition.line_table.data = keep(&room, table.data, table.size);
    return function;
}

struct managed_site python_define(const struct python_definition *code, struct managed *managed) {
    struct module *module =
        managed_module(managed, *code->file ? code->file : "[Python code]", code->uid, code->gid);
    return managed_define_interpreted(
        managed, module,
        (struct managed_function){code->name, .file = code->file, .line = code->first_line});
}

uint32_t python_function_push(struct python_function *function, struct managed *managed,
                              uint32_t stack, uint32_t offset) {
    const struct python_definition *code = &function->definition;
    if (!function->site.module)
        function->site = python_define(code, managed);
    if (!function->last_line || offset != function->last_offset) {
        function->last_offset = offset;
        function->last_line =
            python_line_at(code->minor, code->line_table, code->first_line, offset);
    }
    return managed_push(managed, stack, function->site, function->last_line);
}
