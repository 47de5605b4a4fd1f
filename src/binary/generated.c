#include "binary/generated.h"

#include "base/cursor.h"
#include "base/range_table.h"
#include "binary/study.h"

#include <assert.h>

struct known_method {
    const struct record_method *record;
    uint32_t scope, file;
};

struct generated {
    struct resolution *out;
    VECTOR(struct known_method) methods;
    struct map indexes;           /* by id, plus 1 */
    struct range_table outermost; /* values are indexes */
    size_t span_index;            /* of the latest place */
};

static void generated_deinit(struct generated *generated) {
    vector_deinit(&generated->methods);
    map_deinit(&generated->indexes);
    range_table_deinit(&generated->outermost);
}
DEFINE_AUTO_DEINIT(generated)

static const struct known_method *method_at(const struct generated *generated, size_t index) {
    assert(generated->methods.items && index < generated->methods.count);
    return &generated->methods.items[index];
}

static const struct known_method *method_of(const struct generated *generated, uint64_t id) {
    size_t index = map_get(&generated->indexes, id);
    return index ? method_at(generated, index - 1) : NULL;
}

static struct function_names names_of(const struct record_method *record, struct arena *arena) {
    const char *name = arena_string(arena, *record->name ? record->name : UNKNOWN_FUNCTION);
    if (!*record->full_name)
        return symbol_is_mangled(name) ? demangle(name, arena)
                                       : (struct function_names){name, name, name};
    return (struct function_names){name, arena_string(arena, record->full_name), name};
}

static void add_method(struct generated *generated, const struct record_method *record) {
    struct resolution *out = generated->out;
    const struct known_method *parent = method_of(generated, record->parent);
    if (record->parent ? !parent : record->address + record->size <= record->address)
        return;
    struct known_method method = {record};
    method.file = *record->file ? resolution_add_file(out, record->file, record->checksum) : 0;
    struct record_scope scope = {.function =
                                     resolution_add_function(out, names_of(record, &out->arena),
                                                             method.file, record->line, 0)};
    struct record_function *function = resolution_function(out, scope.function);
    if (!(record->flags & METHOD_IS_INTERPRETED))
        function->address = function->address ?: record->address;
    if (parent) {
        scope.parent = parent->scope;
        scope.call_line = parent->file ? record->call_line : 0;
        scope.call_file = scope.call_line ? parent->file : 0;
    } else {
        range_table_put(&generated->outermost,
                        (struct range){record->address, record->address + record->size, 0,
                                       generated->methods.count});
    }
    method.scope = resolution_add_scope(out, scope);
    vector_push(&generated->methods, method);
    map_put(&generated->indexes, record->id, generated->methods.count);
    out->machine = out->machine ?: record->machine;
}

/* A function that did not say where it is defined takes its lowest line. */
static struct record_span span_of(struct generated *generated, const struct known_method *method,
                                  uint64_t address, uint32_t line) {
    struct resolution *out = generated->out;
    if (!method->file || line == 0)
        return (struct record_span){out->bodies.count, address, method->scope};
    struct record_function *function =
        resolution_function(out, resolution_scope(out, method->scope)->function);
    if (method->record->line == 0 && (function->line == 0 || line < function->line))
        function->line = line;
    out->quality = SYMBOLS_LINES;
    return (struct record_span){out->bodies.count, address, method->scope, method->file, line};
}

static void add_body(struct generated *generated, const struct known_method *method) {
    struct resolution *out = generated->out;
    const struct record_method *record = method->record;
    bool has_code = record->code.size == record->size;
    vector_push(&out->bodies, (struct record_body){out->bodies.count + 1, method->scope,
                                                   record->address, record->size,
                                                   has_code ? arena_bytes(&out->arena, record->code)
                                                            : (struct bytes){0}});
    generated->span_index = out->spans.count;
    uint64_t offset = 0;
    for (struct cursor cursor = cursor_over(record->spans); cursor_left(&cursor) > 0;) {
        uint64_t size = cursor_uleb128(&cursor);
        const struct known_method *owner =
            method_of(generated, record->id + cursor_uleb128(&cursor));
        uint32_t line = cursor_uleb128(&cursor);
        if (cursor.failed || !owner || size == 0 || size > record->size - offset)
            break;
        vector_push(&out->spans, span_of(generated, owner, record->address + offset, line));
        offset += size;
    }
    if (offset < record->size)
        vector_push(&out->spans, span_of(generated, method, record->address + offset, 0));
}

/* Places come in the order of their addresses. */
static struct record_place place_in_code(struct generated *generated,
                                         const struct known_method *method, uint64_t address) {
    struct resolution *out = generated->out;
    if (out->bodies.count == 0 || vector_last(&out->bodies)->address != method->record->address)
        add_body(generated, method);
    while (generated->span_index + 1 < out->spans.count &&
           out->spans.items[generated->span_index + 1].address <= address)
        generated->span_index++;
    const struct record_span *span = &out->spans.items[generated->span_index];
    return (struct record_place){0, span->body, address, span->scope, span->file, span->line};
}

static struct record_place place_at(struct generated *generated, uint64_t offset) {
    const struct range *range = range_table_find(&generated->outermost, offset);
    if (!range)
        return (struct record_place){.address = offset,
                                     .scope = resolution_unknown_scope(generated->out)};
    const struct known_method *method = method_at(generated, range->value);
    if (!(method->record->flags & METHOD_IS_INTERPRETED))
        return place_in_code(generated, method, offset);
    struct record_span span = span_of(generated, method, 0, offset - method->record->address);
    return (struct record_place){.scope = span.scope, .file = span.file, .line = span.line};
}

void generated_resolve(const struct resolve_request *request, struct resolution *out) {
    AUTO(generated) struct generated generated = {out};
    out->quality = SYMBOLS_NAMES;
    for (size_t i = 0; i < request->method_count; i++)
        add_method(&generated, &request->methods[i]);
    for (size_t i = 0; i < request->location_count; i++) {
        vector_push(&out->places, place_at(&generated, request->locations[i].offset));
        vector_last(&out->places)->location = request->locations[i].id;
    }
    struct symbol_table none = {0};
    const struct isa *isa = isa_of_machine(out->machine);
    if (isa)
        study_code(&(struct study_sources){isa, NULL, NULL, &none, &none, &none}, out);
}
