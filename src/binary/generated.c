#include "binary/generated.h"

#include "base/cursor.h"
#include "base/range_table.h"
#include "binary/study.h"

#include <assert.h>

struct known_method {
    const struct record_method *record;
    uint32_t scope, file;
    struct range_table lines; /* values are lines */
};

struct generated {
    struct resolution *out;
    VECTOR(struct known_method) methods;
    struct map indexes;           /* by id, plus 1 */
    struct range_table outermost; /* values are indexes, here and below */
    struct range_table innermost;
};

static void generated_deinit(struct generated *generated) {
    vector_each (method, &generated->methods)
        range_table_deinit(&method->lines);
    vector_deinit(&generated->methods);
    map_deinit(&generated->indexes);
    range_table_deinit(&generated->outermost);
    range_table_deinit(&generated->innermost);
}
DEFINE_AUTO_DEINIT(generated)

static const struct known_method *method_at(const struct generated *generated, size_t index) {
    assert(generated->methods.items && index < generated->methods.count);
    return &generated->methods.items[index];
}

/* Gives the lowest line, which stands for the method's own. */
static uint32_t read_lines(struct known_method *method) {
    const struct record_method *record = method->record;
    uint64_t begin = 0;
    uint32_t lowest = 0;
    for (struct cursor cursor = cursor_over(record->lines); cursor_left(&cursor) > 0;) {
        uint64_t end = cursor_uleb128(&cursor);
        uint32_t line = cursor_uleb128(&cursor);
        end = MIN(end, record->size);
        if (end <= begin)
            continue;
        range_table_put(&method->lines,
                        (struct range){record->address + begin, record->address + end, 0, line});
        begin = end;
        lowest = line > 0 && (lowest == 0 || line < lowest) ? line : lowest;
    }
    return lowest;
}

static uint32_t line_at(const struct known_method *method, uint64_t address) {
    const struct range *range = range_table_find(&method->lines, address);
    return range && method->file ? range->value : 0;
}

static void add_method(struct generated *generated, const struct record_method *record) {
    struct resolution *out = generated->out;
    size_t parent_index = map_get(&generated->indexes, record->parent);
    if ((record->parent && !parent_index) || record->address + record->size <= record->address)
        return;
    struct known_method method = {record};
    method.file = *record->file ? resolution_add_file(out, record->file, (struct bytes){0}) : 0;
    uint32_t line = read_lines(&method);
    struct function_names names = demangle(
        arena_string(&out->arena, *record->name ? record->name : UNKNOWN_FUNCTION), &out->arena);
    /* Without its line, since each part and each compilation of a method has other lines. */
    struct record_scope scope = {.function =
                                     resolution_add_function(out, names, method.file, 0, 0)};
    struct record_function *function = resolution_function(out, scope.function);
    function->address = function->address ?: record->address;
    if (method.file && line > 0 && (function->line == 0 || line < function->line))
        function->line = line;
    if (parent_index) {
        const struct known_method *parent = method_at(generated, parent_index - 1);
        scope.parent = parent->scope;
        scope.call_line = line_at(parent, record->address);
        scope.call_file = scope.call_line ? parent->file : 0;
    }
    method.scope = resolution_add_scope(out, scope);
    struct range range = {record->address, record->address + record->size, 0,
                          generated->methods.count};
    if (!parent_index)
        range_table_put(&generated->outermost, range);
    range_table_put(&generated->innermost, range);
    vector_push(&generated->methods, method);
    map_put(&generated->indexes, record->id, generated->methods.count);
    out->machine = record->machine;
}

/* `end` is where the next span begins. */
static struct record_span span_at(const struct generated *generated, uint64_t address,
                                  uint64_t *end) {
    const struct range *range = range_table_find(&generated->innermost, address);
    const struct known_method *method = method_at(generated, range->value);
    const struct range *next = range_table_find_from(&method->lines, address);
    *end = MIN(range->end, !next ? UINT64_MAX : next->begin > address ? next->begin : next->end);
    uint32_t line = line_at(method, address);
    return (struct record_span){generated->out->bodies.count, address, method->scope,
                                line ? method->file : 0, line};
}

static void add_body(struct generated *generated, const struct range *range) {
    struct resolution *out = generated->out;
    const struct known_method *method = method_at(generated, range->value);
    uint64_t size = range->end - range->begin;
    bool has_code = method->record->code.size == size;
    vector_push(&out->bodies,
                (struct record_body){out->bodies.count + 1, method->scope, range->begin, size,
                                     has_code ? arena_bytes(&out->arena, method->record->code)
                                              : (struct bytes){0}});
    for (uint64_t address = range->begin; address < range->end;) {
        vector_push(&out->spans, span_at(generated, address, &address));
        if (vector_last(&out->spans)->line > 0)
            out->quality = SYMBOLS_LINES;
    }
}

static void add_place(struct generated *generated, const struct record_location *location) {
    struct resolution *out = generated->out;
    struct record_place place = {.location = location->id, .address = location->offset};
    const struct range *range = range_table_find(&generated->outermost, place.address);
    if (range) {
        if (out->bodies.count == 0 || vector_last(&out->bodies)->address != range->begin)
            add_body(generated, range);
        struct record_span span = span_at(generated, place.address, &(uint64_t){0});
        place = (struct record_place){place.location, span.body, place.address,
                                      span.scope,     span.file, span.line};
    } else {
        place.scope = resolution_unknown_scope(out);
    }
    vector_push(&out->places, place);
}

void generated_resolve(const struct resolve_request *request, struct resolution *out) {
    AUTO(generated) struct generated generated = {out};
    out->quality = SYMBOLS_NAMES;
    for (size_t i = 0; i < request->method_count; i++)
        add_method(&generated, &request->methods[i]);
    for (size_t i = 0; i < request->location_count; i++)
        add_place(&generated, &request->locations[i]);
    struct symbol_table none = {0};
    const struct isa *isa = isa_of_machine(out->machine);
    if (isa)
        study_code(&(struct study_sources){isa, NULL, NULL, &none, &none, &none}, out);
}
