#include "collect/runtimes/java/names.h"

enum { MAX_INLINING_DEPTH = 256 };

/* The scopes of one compiled method, each once. */
struct tree {
    struct java_names *names;
    const struct hotspot_blob *blob;
    uint64_t clock_ns;
    struct arena arena;
    VECTOR(struct managed_scope) scopes;
    struct interner keys; /* of the inlined ones, by index */
    struct map positions; /* a scope's index from 1 and a line, by their place in the blob */
};

static struct module *module_of(const struct java_names *names, const char *name) {
    return managed_module(names->managed, name, names->uid, names->gid);
}

static struct managed_function function_of(struct java_names *names,
                                           const struct hotspot_method *method) {
    return (struct managed_function){method->name, method->full_name,
                                     java_sources_find(&names->sources, method->file),
                                     method->first_line};
}

struct managed_site java_site_of_method(struct java_names *names, struct java_method *method) {
    if (!method->entry.site.module)
        method->entry.site =
            managed_define_interpreted(names->managed, module_of(names, JAVA_CODE_MODULE),
                                       function_of(names, &method->method));
    return method->entry.site;
}

static void add_scope(struct tree *tree, const struct hotspot_method *method, uint32_t parent,
                      uint32_t call_line) {
    struct managed_function function = function_of(tree->names, method);
    function.name = arena_string(&tree->arena, function.name);
    function.full_name = arena_string(&tree->arena, function.full_name);
    vector_push(&tree->scopes, (struct managed_scope){function, parent, call_line});
}

/* As in `positions`; 0 if it cannot be read. */
static uint64_t position_at(struct tree *tree, uint32_t place, unsigned depth) {
    struct java_cache *cache = tree->names->cache;
    uint64_t position = map_get(&tree->positions, place);
    struct hotspot_scope scope;
    if (position || depth == MAX_INLINING_DEPTH ||
        !hotspot_read_scope(&cache->vm, tree->blob, place, &scope))
        return position;
    uint64_t caller = scope.caller ? position_at(tree, scope.caller, depth + 1) : 0;
    if (scope.caller ? !caller : scope.method != tree->blob->method)
        return 0;
    const struct java_method *known = java_method_at(cache, scope.method, tree->clock_ns);
    if (!known)
        return 0;
    uint32_t index = 0;
    if (caller) {
        bool is_new;
        const uint64_t key[] = {caller, scope.method};
        index = interner_add(&tree->keys, bytes_of(key, sizeof key), &is_new);
        if (is_new)
            add_scope(tree, &known->method, (caller >> 32) - 1, (uint32_t)caller);
    }
    position = map_pair(index + 1, hotspot_line_at(&known->method, scope.index));
    map_put(&tree->positions, place, position);
    return position;
}

static struct managed_site define_method(struct java_names *names, const struct hotspot_blob *blob,
                                         uint64_t clock_ns) {
    const struct java_method *root = java_method_at(names->cache, blob->method, clock_ns);
    if (!root)
        return (struct managed_site){0};
    struct tree tree = {names, blob, clock_ns};
    add_scope(&tree, &root->method, 0, 0);
    AUTO(vector) VECTOR(struct managed_span) spans = {0};
    if (blob->frame_complete > blob->begin)
        vector_push(&spans, (struct managed_span){blob->frame_complete - blob->begin, 0,
                                                  root->method.first_line});
    vector_each (point, &blob->points) {
        uint64_t position = position_at(&tree, point->scope, 0) ?: map_pair(1, 0);
        struct managed_span span = {point->offset, (position >> 32) - 1, (uint32_t)position};
        if (spans.count > 0 && vector_last(&spans)->scope == span.scope &&
            vector_last(&spans)->line == span.line)
            spans.count--;
        vector_push(&spans, span);
    }
    struct managed_site site = managed_define(
        names->managed,
        &(struct managed_code){module_of(names, JAVA_CODE_MODULE), blob->begin,
                               blob->end - blob->begin, buffer_bytes(&blob->code),
                               tree.scopes.items, tree.scopes.count, spans.items, spans.count});
    arena_deinit(&tree.arena);
    vector_deinit(&tree.scopes);
    interner_deinit(&tree.keys);
    map_deinit(&tree.positions);
    return site;
}

/* Without their bytes, among which the VM keeps data. */
static struct managed_site define_stub(struct java_names *names, const struct hotspot_blob *blob) {
    /* Each version of the JVM numbers or titles the parts of these in its own way. */
    static const char routines[] = "StubRoutines";
    struct managed_scope scope = {
        {strncmp(blob->name, routines, strlen(routines)) == 0 ? routines : blob->name}};
    return managed_define(names->managed,
                          &(struct managed_code){module_of(names, JAVA_STUBS_MODULE), blob->begin,
                                                 blob->end - blob->begin, .scopes = &scope,
                                                 .scope_count = 1});
}

struct managed_site java_site_of_code(struct java_names *names, struct java_code *code,
                                      uint64_t clock_ns) {
    const struct hotspot_blob *blob = &code->blob;
    bool is_method = blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER;
    if (!code->entry.site.module)
        code->entry.site =
            is_method ? define_method(names, blob, clock_ns) : define_stub(names, blob);
    return code->entry.site;
}
