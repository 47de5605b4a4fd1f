#include "collect/itt/methods.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "collect/process/code_history.h"
#include "wire/itt.h"

enum { ORPHAN_LIMIT = 4096 };

typedef VECTOR(struct method *) method_list;

struct method {
    struct code_entry entry;
    struct itt_method in;
    uint8_t *report; /* which the next five point into */
    struct bytes lines, code;
    const char *name, *file, *module_name;
    method_list inlined;
    bool is_defined; /* in the trace, at `site` */
    struct managed_site site;
};

struct methods {
    struct managed *managed;
    uint32_t uid, gid;
    struct map pieces;   /* buffers by tid */
    struct map by_id;    /* lists of the loaded parts of each */
    method_list orphans; /* inlined into a method that has not come yet */
    struct code_history history;
};

static void free_alone(struct method *method) {
    vector_deinit(&method->inlined);
    free(method->report);
    free(method);
}

static void free_method(struct method *method) {
    vector_each (inlined, &method->inlined)
        free_alone(*inlined);
    free_alone(method);
}

static uint64_t key_of(const struct method *method) {
    return map_pair(method->in.engine, method->in.id);
}

static void release(void *context, struct code_entry *entry) {
    struct methods *methods = context;
    struct method *method = (struct method *)entry;
    method_list *parts = map_get_pointer(&methods->by_id, key_of(method));
    size_t kept = 0;
    for (size_t i = 0; parts && i < parts->count; i++)
        if (parts->items[i] != method)
            parts->items[kept++] = parts->items[i];
    if (kept > 0) {
        parts->count = kept;
    } else if (parts) {
        map_remove(&methods->by_id, key_of(method));
        vector_deinit(parts);
        free(parts);
    }
    free_method(method);
}

struct methods *methods_new(struct managed *managed, uint32_t uid, uint32_t gid) {
    struct methods *methods = NEW(struct methods);
    *methods = (struct methods){managed, uid, gid, .history = {release, methods}};
    return methods;
}

void methods_free(struct methods *methods) {
    map_each (entry, &methods->pieces) {
        buffer_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&methods->pieces);
    code_history_deinit(&methods->history);
    map_deinit(&methods->by_id);
    vector_each (method, &methods->orphans)
        free_method(*method);
    vector_deinit(&methods->orphans);
    free(methods);
}

static uint64_t end_of(const struct method *method) { return method->in.address + method->in.size; }

static bool holds(const struct method *outer, const struct method *inner) {
    return outer->in.address <= inner->in.address && end_of(inner) <= end_of(outer);
}

static struct method *find(const struct methods *methods, uint64_t address, uint64_t clock_ns) {
    return (struct method *)code_history_find(&methods->history, address, clock_ns);
}

static void add_method(struct methods *methods, struct method *method) {
    if (!code_history_add(&methods->history, &method->entry))
        return;
    method_list *parts = map_get_pointer(&methods->by_id, key_of(method));
    if (!parts)
        map_put_pointer(&methods->by_id, key_of(method), parts = NEW(method_list));
    vector_push(parts, method);
    size_t kept = 0;
    vector_each (orphan, &methods->orphans) {
        if (holds(method, *orphan))
            vector_push(&method->inlined, *orphan);
        else
            methods->orphans.items[kept++] = *orphan;
    }
    methods->orphans.count = kept;
}

static struct method *parse(uint8_t *report, size_t size) {
    struct method *method = NEW(struct method);
    *method = (struct method){.report = report};
    struct cursor cursor = cursor_over(bytes_of(report, size));
    cursor_copy(&cursor, &method->in, sizeof method->in);
    method->lines = cursor_bytes(&cursor, method->in.line_count * sizeof(struct itt_line));
    method->name = cursor_string(&cursor);
    method->file = cursor_string(&cursor);
    method->module_name = cursor_string(&cursor);
    method->code = cursor_bytes(&cursor, cursor_left(&cursor));
    method->entry = (struct code_entry){method->in.address, method->in.size, method->in.clock_ns};
    if (!cursor.failed && method->in.size <= CODE_SIZE_LIMIT &&
        end_of(method) >= method->in.address)
        return method;
    free_method(method);
    return NULL;
}

/* A copy under another name, or at another time, that shares nothing with `from`. */
static struct method *copy_as(const struct method *from, const char *name, const char *file) {
    AUTO(buffer) struct buffer report = {0};
    buffer_append(&report, &from->in, sizeof from->in);
    buffer_append(&report, from->lines.data, from->lines.size);
    const char *texts[] = {name, file, from->module_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append(&report, texts[i], strlen(texts[i]) + 1);
    buffer_append(&report, from->code.data, from->code.size);
    return parse(memory_copy(report.data, report.size), report.size);
}

static struct method *copy_of(const struct method *from) {
    return copy_as(from, from->name, from->file);
}

/* The parts of a method share an id. They take the name of the first, and its file if they have
 * none. */
static void load(struct methods *methods, const struct method *method) {
    method_list *parts = map_get_pointer(&methods->by_id, key_of(method));
    size_t kept = 0;
    for (size_t i = 0; parts && i < parts->count; i++) {
        struct code_entry *part = &parts->items[i]->entry;
        if (code_entry_overlaps(part, &method->entry))
            code_entry_unload(part, method->in.clock_ns);
        if (part->unloaded_ns == UINT64_MAX)
            parts->items[kept++] = parts->items[i];
    }
    if (parts)
        parts->count = kept;
    const struct method *first = kept > 0 ? parts->items[0] : method;
    if (strcmp(first->module_name, method->module_name) != 0)
        first = method;
    add_method(methods, copy_as(method, first->name, *method->file ? method->file : first->file));
}

static void update(struct methods *methods, const struct method *change) {
    const struct method *old = find(methods, change->in.address, change->in.clock_ns);
    if (!old || !holds(old, change) || change->code.size != change->in.size ||
        old->code.size != old->in.size)
        return;
    struct method *method = copy_of(old);
    method->entry.loaded_ns = method->in.clock_ns = change->in.clock_ns;
    memcpy((uint8_t *)method->code.data + (change->in.address - old->in.address), change->code.data,
           change->code.size);
    vector_each (inlined, &old->inlined)
        vector_push(&method->inlined, copy_of(*inlined));
    add_method(methods, method);
}

static void apply(struct methods *methods, const struct method *method) {
    if (method->in.action == ITT_METHOD_LOAD && method->in.size > 0) {
        load(methods, method);
    } else if (method->in.action == ITT_METHOD_UPDATE && method->in.size > 0) {
        update(methods, method);
    } else if (method->in.action == ITT_METHOD_UNLOAD) {
        const method_list *parts = map_get_pointer(&methods->by_id, key_of(method));
        for (size_t i = 0; parts && i < parts->count; i++)
            code_entry_unload(&parts->items[i]->entry, method->in.clock_ns);
    } else if (method->in.action == ITT_METHOD_INLINE) {
        struct method *outer = find(methods, method->in.address, method->in.clock_ns);
        if (outer && holds(outer, method))
            vector_push(&outer->inlined, copy_of(method));
        else if (methods->orphans.count < ORPHAN_LIMIT)
            vector_push(&methods->orphans, copy_of(method));
    }
}

void methods_add_piece(struct methods *methods, pid_t tid, struct bytes piece) {
    struct buffer *report = map_get_pointer(&methods->pieces, tid);
    if (!report)
        map_put_pointer(&methods->pieces, tid, report = NEW(struct buffer));
    struct cursor cursor = cursor_over(piece);
    uint32_t offset = cursor_u32(&cursor);
    struct bytes rest = cursor_bytes(&cursor, cursor_left(&cursor));
    report->size = offset == 0 ? 0 : report->size;
    if (offset != report->size || offset > ITT_MAX_METHOD)
        return;
    buffer_append(report, rest.data, rest.size);
    cursor = cursor_over(buffer_bytes(report));
    if (report->size < sizeof(struct itt_method) || report->size != cursor_u32(&cursor))
        return;
    size_t size = report->size;
    struct method *method = parse((uint8_t *)buffer_take_string(report), size);
    map_remove(&methods->pieces, tid);
    free(report);
    if (method) {
        apply(methods, method);
        free_method(method);
    }
}

/* The scopes of a method, and which of them each byte of its code belongs to. */
struct layout {
    method_list methods;
    VECTOR(struct managed_scope) scopes;
    struct range_table pieces; /* a value is a scope above a line */
};

static uint32_t line_at(const struct method *method, uint64_t address) {
    for (struct cursor cursor = cursor_over(method->lines); cursor_left(&cursor) > 0;) {
        uint32_t end = cursor_u32(&cursor), line = cursor_u32(&cursor);
        if (address - method->in.address < end)
            return line;
    }
    return 0;
}

static void lay_out(struct layout *layout, struct method *method, uint32_t parent) {
    uint32_t scope = layout->scopes.count;
    uint64_t begin = method->in.address;
    vector_push(&layout->methods, method);
    vector_push(&layout->scopes,
                (struct managed_scope){{method->name, .file = method->file},
                                       parent,
                                       line_at(layout->methods.items[parent], begin)});
    range_table_put(&layout->pieces, (struct range){begin, end_of(method), 0, map_pair(scope, 0)});
    for (struct cursor cursor = cursor_over(method->lines); cursor_left(&cursor) > 0;) {
        uint32_t end_offset = cursor_u32(&cursor), line = cursor_u32(&cursor);
        uint64_t end = method->in.address + MIN(end_offset, method->in.size);
        if (end > begin)
            range_table_put(&layout->pieces, (struct range){begin, end, 0, map_pair(scope, line)});
        begin = MAX(begin, end);
    }
}

/* An inlined method whose parents do not lead to `outer` was meant for another. */
static void lay_out_with_inlined(struct layout *layout, struct method *outer) {
    lay_out(layout, outer, 0);
    for (size_t i = 0; i < layout->methods.count; i++) {
        const struct method *parent = layout->methods.items[i];
        vector_each (each, &outer->inlined) {
            struct method *inlined = *each;
            if (inlined->is_defined || inlined->in.size == 0 ||
                inlined->in.parent_id != parent->in.id || !holds(parent, inlined))
                continue;
            inlined->is_defined = true;
            lay_out(layout, inlined, i);
        }
    }
}

static void define(struct methods *methods, struct method *method) {
    struct layout layout = {0};
    lay_out_with_inlined(&layout, method);
    AUTO(vector) VECTOR(struct managed_span) spans = {0};
    vector_each (piece, &layout.pieces.ranges)
        vector_push(&spans, (struct managed_span){piece->end - method->in.address,
                                                  piece->value >> 32, (uint32_t)piece->value});
    const char *module = *method->module_name ? method->module_name : "[Dynamic code]";
    method->is_defined = true;
    method->site = managed_define(
        methods->managed,
        &(struct managed_code){managed_module(methods->managed, module, methods->uid, methods->gid),
                               method->in.address, method->in.size, method->code,
                               layout.scopes.items, layout.scopes.count, spans.items, spans.count});
    vector_deinit(&layout.methods);
    vector_deinit(&layout.scopes);
    range_table_deinit(&layout.pieces);
}

bool methods_push(struct methods *methods, uint64_t address, uint64_t clock_ns, uint32_t *stack) {
    struct method *method = find(methods, address, clock_ns);
    if (method && !method->is_defined)
        define(methods, method);
    if (method)
        *stack = managed_push(methods->managed, *stack, method->site, address);
    return method;
}
