#include "query/annotate/source_object.h"

#include "base/memory.h"
#include "base/name.h"

enum { LISTED_LIMIT = 8 };

static const char *const type_names[OBJECT_TYPE_COUNT] = {
    [OBJECT_FUNCTION] = "function", [OBJECT_MODULE] = "module", [OBJECT_FILE] = "source-file"};

struct error *query_add_source_object(struct query *query, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals || !equals[1])
        return error_hint(error_new(ERROR_USAGE, "-source-object cannot be '%s'", text),
                          "give function=NAME, module=NAME or source-file=NAME");
    AUTO(free) char *type = memory_copy(text, equals - text);
    size_t index;
    TRY(name_choose("source object", type, type_names, OBJECT_TYPE_COUNT, &index));
    if (query->object_names[index] && strcmp(query->object_names[index], equals + 1) != 0)
        return error_hint(
            error_new(ERROR_USAGE, "-source-object names more than one %s", type_names[index]),
            "run the report once for each");
    query->object_names[index] = equals + 1;
    return NULL;
}

/* The whole path, or its last parts. NULL fits any. */
static bool path_fits(const struct profile *profile, uint32_t path_id, const char *typed) {
    const char *path = profile_string(profile, path_id);
    if (!typed || strlen(typed) > strlen(path))
        return !typed;
    const char *tail = path + strlen(path) - strlen(typed);
    return strcmp(tail, typed) == 0 && (tail == path || tail[-1] == '/');
}

static bool is_code(const struct profile *profile, const struct profile_function *function) {
    return !function->is_loop && profile->modules.items[function->module].role != ROLE_MARKER;
}

static bool is_named(const struct profile *profile, const struct profile_function *function,
                     const char *typed) {
    uint32_t name = interner_find(&profile->strings, bytes_of_string(typed));
    return function->name == name || function->full_name == name || function->linkage_name == name;
}

/* Distinct texts, of which a message shows the first few. Frees the list. */
static struct error *hint_list(struct error *error, const char *lead, struct interner *list) {
    AUTO(buffer) struct buffer text = {0};
    uint32_t count = interner_count(list);
    for (uint32_t id = 1; id <= MIN(count, LISTED_LIMIT); id++)
        buffer_printf(&text, "%s%s", id > 1 ? "; " : "", interner_string(list, id));
    if (count > LISTED_LIMIT)
        buffer_printf(&text, "; and %u more", count - LISTED_LIMIT);
    return count > 0 ? error_hint(error, "%s: %s", lead, buffer_string(&text)) : error;
}

static void list_function(const struct profile *profile, const struct profile_function *function,
                          struct interner *list) {
    AUTO(buffer) struct buffer text = {0};
    buffer_printf(&text, "function=%s module=%s", profile_string(profile, function->full_name),
                  profile_string(profile, profile->modules.items[function->module].path));
    if (function->file)
        buffer_printf(&text, " source-file=%s",
                      profile_string(profile, profile->files.items[function->file].path));
    interner_add(list, buffer_bytes(&text), NULL);
}

static struct error *unknown_function(const struct profile *profile, const char *typed) {
    AUTO(interner) struct interner list = {0};
    AUTO(vector) VECTOR(const char *) names = {0};
    vector_each (function, &profile->functions) {
        if (is_code(profile, function))
            vector_push(&names, profile_string(profile, function->name));
        if (is_code(profile, function) && is_named(profile, function, typed))
            list_function(profile, function, &list);
    }
    if (interner_count(&list) > 0)
        return hint_list(
            error_new(ERROR_USAGE, "no function '%s' is in that module or source file", typed),
            "there is", &list);
    const char *nearest = name_suggest(typed, names.items, names.count);
    if (nearest)
        interner_add_string(&list, nearest);
    vector_each (name, &names)
        if (strcasestr(*name, typed))
            interner_add_string(&list, *name);
    bool has_similar = interner_count(&list) > 0;
    for (size_t i = 0; !has_similar && i < names.count; i++)
        interner_add_string(&list, names.items[i]);
    return hint_list(error_new(ERROR_USAGE, "no function '%s' was on a sampled stack", typed),
                     has_similar ? "similar names" : "the result has", &list);
}

/* Exactly one of the paths must fit. */
static struct error *check_path(struct source_object *object, enum object_type type,
                                const char *typed) {
    const struct profile *profile = object->profile;
    AUTO(interner) struct interner fitting = {0};
    AUTO(interner) struct interner all = {0};
    bool is_module = type == OBJECT_MODULE;
    for (size_t i = 1; i < (is_module ? profile->modules.count : profile->files.count); i++) {
        if (is_module && profile->modules.items[i].role == ROLE_MARKER)
            continue;
        uint32_t path = is_module ? profile->modules.items[i].path : profile->files.items[i].path;
        interner_add_string(&all, basename(profile_string(profile, path)));
        if (path_fits(profile, path, typed))
            interner_add_string(&fitting, profile_string(profile, path));
    }
    object->is_absent |= interner_count(&fitting) == 0;
    if (interner_count(&fitting) == 0)
        return hint_list(
            error_new(ERROR_USAGE, "the result has no %s '%s'", type_names[type], typed), "it has",
            &all);
    if (interner_count(&fitting) > 1)
        return hint_list(error_new(ERROR_USAGE, "%s '%s' is ambiguous", type_names[type], typed),
                         "give more of the path", &fitting);
    return NULL;
}

static struct error *choose_function(struct source_object *object, const char *const *names) {
    const struct profile *profile = object->profile;
    AUTO(interner) struct interner candidates = {0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        object->has_function[i] =
            object->has_function[i] && is_named(profile, function, names[OBJECT_FUNCTION]) &&
            path_fits(profile, profile->files.items[function->file].path, names[OBJECT_FILE]);
        if (object->has_function[i])
            list_function(profile, function, &candidates);
    }
    object->is_absent = interner_count(&candidates) == 0;
    if (object->is_absent)
        return unknown_function(profile, names[OBJECT_FUNCTION]);
    if (interner_count(&candidates) > 1)
        return hint_list(
            error_new(ERROR_USAGE, "function '%s' is ambiguous", names[OBJECT_FUNCTION]),
            "repeat -source-object with enough of one of these", &candidates);
    return NULL;
}

struct error *source_object_init(struct source_object *object, const struct profile *profile,
                                 const struct query *query) {
    const char *const *names = query->object_names;
    *object = (struct source_object){profile, NEW_ARRAY(bool, profile->functions.count),
                                     .shows_inlines = query->shows_inlines};
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        object->has_function[i] =
            is_code(profile, function) &&
            path_fits(profile, profile->modules.items[function->module].path, names[OBJECT_MODULE]);
    }
    if (names[OBJECT_FUNCTION])
        return choose_function(object, names);
    if (names[OBJECT_MODULE])
        TRY(check_path(object, OBJECT_MODULE, names[OBJECT_MODULE]));
    if (!names[OBJECT_FILE])
        return NULL;
    object->has_file = NEW_ARRAY(bool, profile->files.count);
    for (size_t i = 1; i < profile->files.count; i++)
        object->has_file[i] = path_fits(profile, profile->files.items[i].path, names[OBJECT_FILE]);
    return check_path(object, OBJECT_FILE, names[OBJECT_FILE]);
}

void source_object_deinit(struct source_object *object) {
    free(object->has_function);
    free(object->has_file);
}

bool source_object_origins(const struct source_object *object, uint32_t scope, uint32_t file,
                           uint32_t line, origin_vector *out) {
    size_t kept = 0;
    bool is_innermost = true, has_self = !object->has_file || !object->shows_inlines;
    out->count = 0;
    do {
        const struct profile_scope *entry = &object->profile->scopes.items[scope];
        bool is_own =
            object->has_function[entry->function] && (!object->has_file || object->has_file[file]);
        if (is_own && !object->shows_inlines)
            out->count = 0;
        if (is_own || !object->has_file)
            vector_push(out, (struct origin){entry->function, file, line, is_own});
        kept = is_own ? out->count : kept;
        has_self |= is_own && is_innermost;
        is_innermost = false;
        file = entry->call_file;
        line = entry->call_line;
        scope = entry->parent;
    } while (scope);
    out->count = kept;
    return has_self && kept > 0;
}
