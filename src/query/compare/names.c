#include "query/compare/names.h"

#include "base/text.h"

enum { TASK_NAME_LIMIT = 15 }; /* the kernel cuts a program's name to this */

static const char DIGITS[] = "0123456789";

/* As in "make at app.c:12 from main at app.c:40". */
static bool is_line_of_place(const char *name, const char *number, size_t length) {
    const char *place = strstr(name, " at ");
    return place && place < number && number[-1] == ':' && strchr(" ", number[length]);
}

bool name_append_unnumbered(const char *name, struct buffer *out) {
    static const char *const leads[] = {"#",     "_omp_fn.", ".omp_outlined.", ".omp_outlined@",
                                        ".func", "$_",       "at line ",       "pipe:["};
    bool is_numbered = false;
    for (const char *rest = name; *rest;) {
        size_t digits = strspn(rest, DIGITS), length = digits ?: strcspn(rest, DIGITS);
        bool is_unstable = digits > 0 && is_line_of_place(name, rest, digits);
        for (size_t i = 0; digits > 0 && i < COUNT_OF(leads); i++)
            is_unstable |= (size_t)(rest - name) >= strlen(leads[i]) &&
                           text_starts_with(rest - strlen(leads[i]), leads[i]);
        buffer_append(out, is_unstable ? "*" : rest, is_unstable ? 1 : length);
        is_numbered |= is_unstable;
        rest += length;
    }
    return is_numbered;
}

/* Where ".so" starts in a library's name; NULL for any other. */
static const char *library_suffix(const char *module) {
    for (const char *suffix = module; (suffix = strstr(suffix, ".so")); suffix++)
        if (suffix[strlen(".so")] == '\0' || suffix[strlen(".so")] == '.')
            return suffix;
    return NULL;
}

/* "libssl.so" for "libssl.so.3" and for "libssl-3.0.so". */
static void append_unversioned(const char *module, struct buffer *out) {
    const char *suffix = library_suffix(module);
    if (!suffix) {
        buffer_append_string(out, module);
        return;
    }
    const char *version = suffix;
    while (version > module && strchr("0123456789.", version[-1]))
        version--;
    bool has_version = version > module && version < suffix && version[-1] == '-';
    buffer_append(out, module, (has_version ? version - 1 : suffix) - module);
    buffer_append_string(out, ".so");
}

static const char *only_own_executable(const struct profile *profile, const struct profile *other) {
    const char *found = NULL;
    vector_each (module, &profile->modules) {
        const char *name = profile_string(profile, module->name);
        if (module->role != ROLE_USER || *name == '[' || library_suffix(name) ||
            profile_has_module(other, name))
            continue;
        if (found && strcmp(found, name) != 0)
            return NULL;
        found = name;
    }
    return found;
}

struct renaming renaming_find(const struct profile *profile, const struct profile *reference) {
    struct renaming renaming = {only_own_executable(profile, reference),
                                only_own_executable(reference, profile)};
    return renaming.own && renaming.reference ? renaming : (struct renaming){0};
}

void renaming_append_module(struct renaming renaming, const char *module, struct buffer *out) {
    bool is_renamed = renaming.own && strcmp(module, renaming.own) == 0;
    append_unversioned(is_renamed ? renaming.reference : module, out);
}

size_t task_name_length(const char *label) {
    const char *id = strrchr(label, '(');
    bool has_id = id && id > label && text_starts_with(id - 1, " (TID: ");
    return has_id ? (size_t)(id - 1 - label) : strlen(label);
}

void renaming_append_task(struct renaming renaming, const char *label, struct buffer *out) {
    size_t length = MIN(task_name_length(label), TASK_NAME_LIMIT);
    if (renaming.own && strnlen(renaming.own, TASK_NAME_LIMIT) == length &&
        strncmp(label, renaming.own, length) == 0)
        buffer_append(out, renaming.reference, strnlen(renaming.reference, TASK_NAME_LIMIT));
    else
        buffer_append(out, label, task_name_length(label));
}

const char *path_end(const char *path, int count) {
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --count > 0))
        start--;
    return start;
}
