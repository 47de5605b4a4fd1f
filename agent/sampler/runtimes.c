#include "sampler/runtimes.h"

#include "base/macros.h"

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

/* The loader leaves these NULL where no module exports them. */
extern const char python_mark[] __asm__("_PyEval_EvalFrameDefault") __attribute__((weak));
extern const char v8_mark[] __asm__("v8dbg_SmiShiftSize") __attribute__((weak));
extern const char dotnet_mark[] __asm__("g_dacTable") __attribute__((weak));

static const struct known_runtime {
    const char *file_name; /* how that of its library begins */
    const void *mark;      /* optional: a symbol of its own, for a program that is linked to it */
    unsigned needs;
    /* Optional. It runs once, before the runtime's first thread is made. `library` is NULL if it
     * was found by its mark; otherwise the loader's lock is held, which rules out dlsym. */
    void (*prepare)(const struct dl_phdr_info *library);
} runtimes[] = {
    {"libpython3", python_mark, RUNTIME_NEEDS_SAMPLES},
    {"libnode.so", v8_mark, RUNTIME_NEEDS_READER},
    {"libjvm.so", NULL, RUNTIME_NEEDS_READER},
    {"libcoreclr.so", dotnet_mark, RUNTIME_NEEDS_READER},
};

static atomic_bool is_found[COUNT_OF(runtimes)];
static atomic_uint all_needs;
static unsigned long long seen_load_count; /* under the loader's lock */

static void add(size_t index, const struct dl_phdr_info *library) {
    if (!atomic_exchange(&is_found[index], true) && runtimes[index].prepare)
        runtimes[index].prepare(library);
    all_needs |= runtimes[index].needs;
}

unsigned runtimes_find_linked(void) {
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i].mark)
            add(i, NULL);
    return all_needs;
}

static int look_at(struct dl_phdr_info *library, size_t size, void *is_first) {
    (void)size;
    if (*(bool *)is_first && library->dlpi_adds == seen_load_count)
        return 1;
    *(bool *)is_first = false;
    seen_load_count = library->dlpi_adds;
    const char *name = library->dlpi_name;
    for (const char *slash; (slash = strchr(name, '/'));)
        name = slash + 1;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (strncmp(name, runtimes[i].file_name, strlen(runtimes[i].file_name)) == 0)
            add(i, library);
    return 0;
}

unsigned runtimes_find_loaded(void) {
    dl_iterate_phdr(look_at, &(bool){true});
    return all_needs;
}

unsigned runtimes_needs(void) { return all_needs; }
