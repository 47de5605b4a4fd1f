#include "profile/finalize/symbols_file.h"

#include "base/memory.h"
#include "binary/resolve.h"
#include "trace/reader.h"

#include <xxhash.h>

/* Gives the stored id of each file by its local one. The caller frees the array. */
static uint32_t *write_files(struct symbols_writer *writer, const struct resolution *resolution) {
    uint32_t *ids = NEW_ARRAY(uint32_t, resolution->files.count + 1);
    for (size_t i = 0; i < resolution->files.count; i++) {
        struct record record = {RECORD_SOURCE_FILE, .source_file = resolution->files.items[i]};
        struct record_source_file *file = &record.source_file;
        const uint64_t key[] = {XXH3_64bits(file->path, strlen(file->path)), file->state,
                                XXH3_64bits(file->text.data, file->text.size)};
        bool is_new;
        ids[i + 1] = file->id = interner_add(&writer->files, bytes_of(key, sizeof key), &is_new);
        if (is_new)
            trace_writer_add(writer->records, &record);
    }
    return ids;
}

static uint32_t shifted(uint32_t id, uint32_t base) { return id ? id + base : 0; }

static const char *unless_same(const char *text, const char *name) {
    return strcmp(text, name) == 0 ? "" : text;
}

static void write_names(struct symbols_writer *writer, uint32_t module,
                        const struct resolution *resolution, const uint32_t *files) {
    uint32_t id = writer->function_count;
    vector_each (function, &resolution->functions)
        TRACE_ADD(writer->records, RECORD_FUNCTION, function, ++id, module, function->name,
                  unless_same(function->full_name, function->name),
                  unless_same(function->linkage_name, function->name), files[function->file],
                  function->line, function->address);
    id = writer->scope_count;
    vector_each (scope, &resolution->scopes)
        TRACE_ADD(
            writer->records, RECORD_SCOPE, scope, ++id, shifted(scope->parent, writer->scope_count),
            scope->function + writer->function_count, files[scope->call_file], scope->call_line);
}

static void write_loops(struct symbols_writer *writer, const struct resolution *resolution,
                        const uint32_t *files) {
    vector_each (loop, &resolution->loops) {
        struct record record = {RECORD_LOOP, .loop = *loop};
        record.loop.id += writer->loop_count;
        record.loop.parent = shifted(loop->parent, writer->loop_count);
        record.loop.scope += writer->scope_count;
        record.loop.file = files[loop->file];
        trace_writer_add(writer->records, &record);
    }
}

void symbols_writer_add(struct symbols_writer *writer, const struct record_module *module,
                        const struct resolution *resolution) {
    TRACE_ADD(writer->records, RECORD_MODULE_SYMBOLS, module_symbols, module->id,
              resolution->quality, module_is_system(module), resolution->problem, resolution->hint,
              resolution->machine);
    AUTO(free) uint32_t *files = write_files(writer, resolution);
    write_names(writer, module->id, resolution, files);
    uint32_t scopes = writer->scope_count, bodies = writer->body_count;
    vector_each (body, &resolution->bodies)
        TRACE_ADD(writer->records, RECORD_BODY, body, body->id + bodies, body->scope + scopes,
                  body->address, body->size, body->code, body->block_sizes);
    vector_each (span, &resolution->spans)
        TRACE_ADD(writer->records, RECORD_SPAN, span, span->body + bodies, span->address,
                  span->scope + scopes, files[span->file], span->line);
    write_loops(writer, resolution, files);
    vector_each (label, &resolution->labels)
        trace_writer_add(writer->records, &(struct record){RECORD_LABEL, .label = *label});
    vector_each (variable, &resolution->variables)
        trace_writer_add(writer->records, &(struct record){RECORD_VARIABLE, .variable = *variable});
    vector_each (touch, &resolution->touches)
        trace_writer_add(writer->records, &(struct record){RECORD_TOUCH, .touch = *touch});
    vector_each (receiver, &resolution->receivers)
        trace_writer_add(writer->records, &(struct record){RECORD_RECEIVER, .receiver = *receiver});
    vector_each (place, &resolution->places)
        TRACE_ADD(writer->records, RECORD_PLACE, place, place->location,
                  shifted(place->body, bodies), place->address, place->scope + scopes,
                  files[place->file], place->line, place->block,
                  shifted(place->loop, writer->loop_count), place->skid,
                  shifted(place->cause_scope, scopes), files[place->cause_file], place->cause_line,
                  place->flags, place->callee);
    writer->loop_count += resolution->loops.count;
    writer->function_count += resolution->functions.count;
    writer->scope_count += resolution->scopes.count;
    writer->body_count += resolution->bodies.count;
}

struct symbols_reader {
    struct resolution *current; /* NULL while records are passed over */
    struct map local_ids;       /* of the current module, by kind and stored id */
    bool is_broken;             /* the current module refers to a record that is lost */
    struct map files;           /* of all modules so far, by stored id */
    struct arena arena;
};

static struct record_source_file copy_file(struct arena *arena, struct record_source_file file) {
    return (struct record_source_file){0, arena_string(arena, file.path), file.state,
                                       arena_bytes(arena, file.text),
                                       arena_bytes(arena, file.checksum)};
}

static void define(struct symbols_reader *reader, enum record_kind kind, uint32_t id,
                   size_t local) {
    map_put(&reader->local_ids, map_pair(kind, id), local);
}

static uint32_t required(struct symbols_reader *reader, enum record_kind kind, uint32_t id) {
    uint32_t local = map_get(&reader->local_ids, map_pair(kind, id));
    reader->is_broken |= !local;
    return local;
}

static uint32_t optional(struct symbols_reader *reader, enum record_kind kind, uint32_t id) {
    return id ? required(reader, kind, id) : 0;
}

static uint32_t local_file(struct symbols_reader *reader, uint32_t id) {
    const struct record_source_file *file = map_get_pointer(&reader->files, id);
    if (file && !map_get(&reader->local_ids, map_pair(RECORD_SOURCE_FILE, id))) {
        vector_push(&reader->current->files, copy_file(&reader->current->arena, *file));
        define(reader, RECORD_SOURCE_FILE, id, reader->current->files.count);
    }
    return optional(reader, RECORD_SOURCE_FILE, id);
}

static void read_function(struct symbols_reader *reader, struct record_function function) {
    struct resolution *out = reader->current;
    function.name = arena_string(&out->arena, function.name);
    function.full_name = arena_string(&out->arena, function.full_name);
    function.linkage_name = arena_string(&out->arena, function.linkage_name);
    function.file = local_file(reader, function.file);
    vector_push(&out->functions, function);
    define(reader, RECORD_FUNCTION, function.id, out->functions.count);
}

static void read_loop(struct symbols_reader *reader, struct record_loop loop) {
    struct resolution *out = reader->current;
    loop.parent = optional(reader, RECORD_LOOP, loop.parent);
    define(reader, RECORD_LOOP, loop.id, out->loops.count + 1);
    loop.id = out->loops.count + 1;
    loop.scope = required(reader, RECORD_SCOPE, loop.scope);
    loop.file = local_file(reader, loop.file);
    loop.extension = arena_string(&out->arena, loop.extension);
    loop.runs = arena_bytes(&out->arena, loop.runs);
    vector_push(&out->loops, loop);
}

static void read_data_record(struct resolution *out, struct record record) {
    if (record.kind == RECORD_VARIABLE) {
        record.variable.name = arena_string(&out->arena, record.variable.name);
        record.variable.path = arena_string(&out->arena, record.variable.path);
        vector_push(&out->variables, record.variable);
    } else if (record.kind == RECORD_TOUCH) {
        record.touch.field = arena_string(&out->arena, record.touch.field);
        vector_push(&out->touches, record.touch);
    } else if (record.kind == RECORD_RECEIVER) {
        record.receiver.variable = arena_string(&out->arena, record.receiver.variable);
        record.receiver.type = arena_string(&out->arena, record.receiver.type);
        record.receiver.members = arena_bytes(&out->arena, record.receiver.members);
        vector_push(&out->receivers, record.receiver);
    }
}

static void read_module_record(struct symbols_reader *reader, struct record record) {
    struct resolution *out = reader->current;
    if (record.kind == RECORD_FUNCTION) {
        read_function(reader, record.function);
    } else if (record.kind == RECORD_SCOPE) {
        record.scope.parent = optional(reader, RECORD_SCOPE, record.scope.parent);
        record.scope.function = required(reader, RECORD_FUNCTION, record.scope.function);
        record.scope.call_file = local_file(reader, record.scope.call_file);
        vector_push(&out->scopes, record.scope);
        define(reader, RECORD_SCOPE, record.scope.id, out->scopes.count);
    } else if (record.kind == RECORD_BODY) {
        define(reader, RECORD_BODY, record.body.id, out->bodies.count + 1);
        record.body.id = out->bodies.count + 1;
        record.body.scope = required(reader, RECORD_SCOPE, record.body.scope);
        record.body.code = arena_bytes(&out->arena, record.body.code);
        record.body.block_sizes = arena_bytes(&out->arena, record.body.block_sizes);
        vector_push(&out->bodies, record.body);
    } else if (record.kind == RECORD_SPAN) {
        record.span.body = required(reader, RECORD_BODY, record.span.body);
        record.span.scope = required(reader, RECORD_SCOPE, record.span.scope);
        record.span.file = local_file(reader, record.span.file);
        vector_push(&out->spans, record.span);
    } else if (record.kind == RECORD_PLACE) {
        record.place.body = optional(reader, RECORD_BODY, record.place.body);
        record.place.scope = required(reader, RECORD_SCOPE, record.place.scope);
        record.place.file = local_file(reader, record.place.file);
        record.place.loop = optional(reader, RECORD_LOOP, record.place.loop);
        record.place.cause_scope = optional(reader, RECORD_SCOPE, record.place.cause_scope);
        record.place.cause_file = local_file(reader, record.place.cause_file);
        record.place.callee = arena_string(&out->arena, record.place.callee);
        vector_push(&out->places, record.place);
    } else if (record.kind == RECORD_LOOP) {
        read_loop(reader, record.loop);
    } else if (record.kind == RECORD_LABEL) {
        record.label.name = arena_string(&out->arena, record.label.name);
        vector_push(&out->labels, record.label);
    } else {
        read_data_record(out, record);
    }
}

static void begin_module(struct symbols_reader *reader, const struct record_module_symbols *module,
                         struct resolution *out) {
    map_deinit(&reader->local_ids);
    reader->current = out;
    reader->is_broken = false;
    if (!out)
        return;
    resolution_deinit(out);
    out->quality = module->quality;
    out->machine = module->machine;
    out->problem = *module->problem ? arena_string(&out->arena, module->problem) : NULL;
    out->hint = arena_string(&out->arena, module->hint);
}

void symbols_file_read(struct bytes file, struct resolution *resolutions, size_t count) {
    AUTO(trace_reader) struct trace_reader *records = NULL;
    error_free(trace_reader_new(file, "symbols", TRACE_DEFINITIONS_ONLY, &records));
    struct symbols_reader reader = {0};
    for (struct record record; records && trace_reader_next(records, &record);) {
        if (record.kind == RECORD_MODULE_SYMBOLS) {
            uint32_t id = record.module_symbols.module;
            begin_module(&reader, &record.module_symbols, id < count ? &resolutions[id] : NULL);
        } else if (record.kind == RECORD_SOURCE_FILE && record.source_file.id) {
            struct record_source_file *copy =
                ARENA_ARRAY(&reader.arena, struct record_source_file, 1);
            *copy = copy_file(&reader.arena, record.source_file);
            map_put_pointer(&reader.files, record.source_file.id, copy);
        } else if (reader.current) {
            read_module_record(&reader, record);
        }
        if (reader.is_broken && reader.current)
            resolution_deinit(MOVE(reader.current));
    }
    map_deinit(&reader.local_ids);
    map_deinit(&reader.files);
    arena_deinit(&reader.arena);
}
