#include "openmp/binding.h"

#include "base/macros.h"
#include "next.h"
#include "system.h"

#include <errno.h>
#include <link.h>
#include <string.h>

enum { MAX_RUNTIMES = 256, REMEMBERED_COUNT = 4 };

#define ENTRY_TEXT(name) #name,
static const char *const entry_names[] = {ENTRIES(ENTRY_TEXT)};

static const struct runtime *_Atomic runtimes[MAX_RUNTIMES];
static _Atomic uint32_t unload_count;

static _Thread_local struct {
    struct binding bindings[REMEMBERED_COUNT]; /* the latest first */
    uint32_t unload_count;
} remembered __attribute__((tls_model("initial-exec")));

extern const char own_begin[] __asm__("__ehdr_start");

/* Another library may come to lie where this one did. */
DECLARE_NEXT(dlclose);
EXPORTED int dlclose(void *handle) {
    int result = NEXT(dlclose)(handle);
    unload_count++;
    return result;
}

/* The handle is never closed: unloading a runtime whose threads live is a crash in any case. */
static const struct runtime *runtime_that_holds(void *function) {
    Dl_info info;
    void *handle = function && dladdr(function, &info)
                       ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    if (!handle)
        return NULL;
    struct runtime found = {0};
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        found.entries[i] = dlsym(handle, entry_names[i]);
    found.is_llvm = found.entries[ENTRY___kmpc_fork_call] != NULL;
    size_t index = 0;
    for (; index + 1 < MAX_RUNTIMES && runtimes[index]; index++)
        if (memcmp(runtimes[index]->entries, found.entries, sizeof found.entries) == 0)
            return runtimes[index];
    struct runtime *runtime = system_map(sizeof found, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    if (runtime) {
        *runtime = found;
        runtimes[index] = runtime;
    }
    return runtime;
}

/* For the object that holds `address`, or without one the object after `skip_count` others. */
struct search {
    uintptr_t address;
    size_t skip_count;
    uintptr_t begin, end;
    const char *path;
};

static int visit_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    uintptr_t begin = UINTPTR_MAX, end = 0;
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        if (header->p_type == PT_LOAD) {
            begin = MIN(begin, object->dlpi_addr + header->p_vaddr);
            end = MAX(end, object->dlpi_addr + header->p_vaddr + header->p_memsz);
        }
    }
    if (search->address ? search->address < begin || search->address >= end
                        : search->skip_count-- > 0)
        return false;
    *search = (struct search){.begin = begin, .end = end, .path = object->dlpi_name};
    return true;
}

static bool is_own(uintptr_t address) {
    return address >= (uintptr_t)own_begin && address < (uintptr_t)_DYNAMIC;
}

/* Among an object and what it depends on. */
static void *find_under(const char *path, const char *name) {
    void *handle = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = handle ? dlsym(handle, name) : NULL;
    if (handle)
        NEXT(dlclose)(handle);
    return is_own((uintptr_t)function) ? NULL : function;
}

/* In the loader's order: the global scope, and then that of the caller's dlopen. */
static struct binding resolve(uintptr_t caller, const char *name) {
    struct search own = {caller, .begin = caller, .end = caller + 1, .path = ""};
    dl_iterate_phdr(visit_object, &own);
    void *function = dlsym(RTLD_NEXT, name);
    /* A runtime in the global scope serves all, unless an earlier one may have been bound first. */
    if (function && !runtimes[1]) {
        const struct runtime *runtime = runtime_that_holds(function);
        if (!runtimes[1])
            return (struct binding){0, UINTPTR_MAX, runtime};
    }
    function = function ?: find_under(own.path, name);
    for (size_t i = 0; !function; i++) {
        struct search other = {.skip_count = i};
        if (!dl_iterate_phdr(visit_object, &other))
            break;
        function = find_under(other.path, name);
    }
    return (struct binding){own.begin, own.end, runtime_that_holds(function)};
}

static _Noreturn void fail(const char *name) {
    static const char message[] = "symbol lookup error: no OpenMP runtime defines ";
    SYSTEM_CALL(write, 2, message, sizeof message - 1);
    SYSTEM_CALL(write, 2, name, strlen(name));
    SYSTEM_CALL(write, 2, "\n", 1);
    for (;;)
        SYSTEM_CALL(exit_group, 127);
}

static const struct binding *put_first(struct binding binding, size_t from) {
    for (; from > 0; from--)
        remembered.bindings[from] = remembered.bindings[from - 1];
    remembered.bindings[0] = binding;
    return remembered.bindings;
}

static void forget_if_unloaded(void) {
    uint32_t count = atomic_load_explicit(&unload_count, memory_order_relaxed);
    for (size_t i = 0; remembered.unload_count != count && i < REMEMBERED_COUNT; i++)
        if (remembered.bindings[i].begin)
            remembered.bindings[i].end = 0;
    remembered.unload_count = count;
}

const struct binding *binding_find(uintptr_t caller, enum entry entry) {
    forget_if_unloaded();
    for (size_t i = 0; i < REMEMBERED_COUNT; i++) {
        struct binding binding = remembered.bindings[i];
        /* A body that ends in a tail call returns to us. */
        bool is_caller = (caller >= binding.begin && caller < binding.end) || is_own(caller);
        if (is_caller && binding.runtime && binding.runtime->entries[entry])
            return put_first(binding, i);
    }
    int saved_errno = errno;
    struct binding binding = resolve(caller, entry_names[entry]);
    dlerror(); /* the program must not find our errors there */
    errno = saved_errno;
    if (!binding.runtime || !binding.runtime->entries[entry])
        fail(entry_names[entry]);
    return put_first(binding, REMEMBERED_COUNT - 1);
}

void binding_adopt(const struct binding *binding) {
    forget_if_unloaded();
    size_t i = 0;
    while (i + 1 < REMEMBERED_COUNT && remembered.bindings[i].begin != binding->begin)
        i++;
    put_first(*binding, i);
}
