/* Finds the MPI library, at load or when dlopen brings it, and turns its own symbols into hooks.
 *
 * We export none of MPI's names. So a program that looks for MPI finds it only where it is, one
 * that we do not know is left alone, and every road to the library passes a hook just once: from C,
 * from Fortran's bindings, through dlsym, or through another tool that wraps MPI_ around PMPI_. */
#include "mpi/hooks.h"
#include "system.h"

#include <string.h>

static const char *const spellings[] = {"PMPI_", "MPI_"};

static uintptr_t originals[MPI_FUNCTION_COUNT][COUNT_OF(spellings)];
static atomic_bool may_search;

static void redirect_function(const struct image *library, enum mpi_function function) {
    const char *name = hooks_name(function);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        char spelled[64];
        size_t length = strlen(spellings[i]);
        memcpy(spelled, spellings[i], length);
        memcpy(spelled + length, name, strlen(name) + 1);
        ElfW(Sym) *symbol = image_find(library, spelled);
        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            return;
        originals[function][i] = image_address(library, symbol);
        symbol->st_value =
            hooks_lead_to(function, originals[function][0]) - library->object.dlpi_addr;
    }
}

static uintptr_t hook_in_place_of(uintptr_t address) {
    for (size_t function = 0; address && function < MPI_FUNCTION_COUNT; function++)
        if (originals[function][0] == address || originals[function][1] == address)
            return hooks_address(function);
    return 0;
}

static int rebind(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size, (void)context;
    struct image image = image_of(object);
    image_rebind(&image, "MPI_", hook_in_place_of);
    return false;
}

/* What the loader binds from now on leads to the hooks, and what it has bound is changed. */
static bool redirect(const struct image *library) {
    if (!image_unlock_symbols(library, true))
        return false;
    memset(originals, 0, sizeof originals);
    for (size_t function = 0; function < MPI_FUNCTION_COUNT; function++)
        redirect_function(library, function);
    image_unlock_symbols(library, false);
    dl_iterate_phdr(rebind, NULL);
    return true;
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    *(unsigned long long *)context = object->dlpi_adds;
    return true;
}

static int find_hooked(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size, (void)context;
    struct image image = image_of(object);
    return image_address(&image, image_find(&image, "PMPI_Init")) == hooks_address(FUNCTION_Init);
}

static int hook_if_known(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size, (void)context;
    struct image image = image_of(object);
    if (!image_find(&image, "PMPI_Init"))
        return false;
    enum mpi_finding finding = *object->dlpi_name ? abi_adopt(&image) : MPI_FOUND_IN_PROGRAM;
    if (finding < MPI_FOUND_UNKNOWN_ABI && !redirect(&image))
        finding = MPI_FOUND_READ_ONLY;
    report_finding(finding, object->dlpi_name);
    return finding < MPI_FOUND_UNKNOWN_ABI;
}

static void search(void) {
    static unsigned long long searched_count;
    if (!hook_is_active || !atomic_exchange(&may_search, false))
        return;
    unsigned long long load_count = 0;
    dl_iterate_phdr(count_loads, &load_count);
    if (load_count != searched_count && !dl_iterate_phdr(find_hooked, NULL))
        dl_iterate_phdr(hook_if_known, NULL);
    searched_count = load_count;
    may_search = true;
}

/* The start code of every object calls this, if anything defines it, after the loader has relocated
 * all that come with it and before its constructors. A hook of dlopen would change where that looks
 * for libraries, which depends on its caller. */
EXPORTED void note_load(void) __asm__("__gmon_start__");
void note_load(void) { search(); }

__attribute__((constructor)) static void start(void) {
    hook_start();
    may_search = true;
    search();
}
