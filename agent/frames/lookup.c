#include "frames/lookup.h"

#include "base/macros.h"
#include "cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

/* A sanitizer calls dlsym while it starts, when its own strcmp does not work yet. */
static bool is_same(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static lookup_function *next_dlsym(void) {
    static lookup_function *_Atomic next;
    if (!next) {
        lookup_function *of_libc = dlvsym(RTLD_NEXT, "dlsym", GLIBC_SINCE("2.2.5"));
        next = of_libc(RTLD_NEXT, "dlsym");
    }
    return next;
}

static struct entry_point *find_entry(const char *name) {
    for (struct entry_point *const *entry = entry_points; name && *entry; entry++)
        if (is_same((*entry)->name, name))
            return *entry;
    return NULL;
}

/* The module that asks may have been opened with RTLD_LOCAL, and its libraries with it. */
static void *find_in_system(const char *name) {
    static const char *const libraries[] = {"libGLX.so.0", "libGL.so.1", "libEGL.so.1"};
    void *function = next_dlsym()(RTLD_NEXT, name);
    for (size_t i = 0; !function && i < COUNT_OF(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            function = next_dlsym()(library, name);
            dlclose(library);
        }
    }
    dlerror(); /* the program must not find our error there */
    return function;
}

/* False if the copy stands for another function. */
static bool adopt(struct original *original, void *function) {
    void *present = NULL;
    if (!atomic_compare_exchange_strong(&original->function, &present, function))
        return present == function;
    Dl_info info;
    if (dladdr(function, &info))
        original->library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return true;
}

const struct original *lookup_original(struct entry_point *entry, size_t copy) {
    struct original *original = &entry->originals[copy];
    if (!original->function) {
        int saved_errno = errno;
        void *function = find_in_system(entry->name);
        if (function)
            adopt(original, function);
        errno = saved_errno;
    }
    return original;
}

void *lookup_substitute(const char *name, void *function) {
    struct entry_point *entry = function ? find_entry(name) : NULL;
    for (size_t copy = 0; entry && copy < LOOKUP_COPY_COUNT; copy++)
        if (function == entry->copies[copy])
            return function;
    for (size_t copy = 1; entry && copy < LOOKUP_COPY_COUNT; copy++)
        if (adopt(&entry->originals[copy], function))
            return entry->copies[copy];
    return function;
}

void *lookup_beside(const struct original *original, const char *name) {
    void *function = original->library ? next_dlsym()(original->library, name) : NULL;
    return function ?: find_in_system(name);
}

static void *answer_with_hook(void *handle, const char *name) {
    struct entry_point *entry = find_entry(name);
    void *function = next_dlsym()(handle, name);
    if (function != entry->copies[0] || lookup_original(entry, 0)->function)
        return lookup_substitute(name, function);
    /* Nothing but our export has the name. This fails, and sets dlerror, as the program's would. */
    function = next_dlsym()(RTLD_NEXT, name);
    __asm__ volatile("" : "+r"(function)); /* no tail call: the one who asks must be this library */
    return function;
}

lookup_function *lookup_route(void *handle, const char *name) {
    struct entry_point *entry = find_entry(name);
    /* What comes next depends on who asks, so that is left alone unless it would be a bare hook. */
    if (!entry || (handle == RTLD_NEXT && lookup_original(entry, 0)->function))
        return next_dlsym();
    return answer_with_hook;
}
