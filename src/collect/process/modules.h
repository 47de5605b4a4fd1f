/* The binaries and other code that the profiled processes map, one module for each however many
 * processes share it. A module enters the trace when a stack first passes through it. */
#pragma once

#include "base/interner.h"
#include "base/range_table.h"
#include "collect/process/held_file.h"
#include "collect/recorder.h"
#include "unwind/unwind.h"

struct module {
    struct record_module record; /* its id is 0 until it is in the trace */
    struct held_file file;       /* empty if there is none */
    uint32_t index;              /* in `struct modules` */
    void *unwind_memory;
    struct unwind_module *unwind;
    uint32_t runtimes;    /* a bit for each that it is the home of */
    uint32_t asked_count; /* of runtimes */
};

struct modules {
    struct recorder *recorder;
    VECTOR(struct module *) all;
    struct interner identities; /* ids are indexes into `all`, plus 1 */
    struct arena arena;
    VECTOR(struct bytes) binaries; /* by module id */
    uint32_t defined_count;
    size_t copy_budget;
    struct module *kernel;          /* NULL until its first use */
    struct range_table kernel_code; /* outside the kernel's own module; values are indexes */
    /* Set for a recording that was made earlier: it finds files and the vDSO in place of /proc. */
    struct module *(*find_recorded)(void *context, const struct mapping *mapping);
    void *context;
};

void modules_init(struct modules *modules, struct recorder *recorder);
void modules_deinit(struct modules *modules);

/* Two modules are one if their path and `identity` are the same. */
struct module *modules_intern(struct modules *modules, enum module_kind kind, const char *path,
                              struct bytes identity, bool *is_new);

/* The module behind a mapping of a process. */
struct module *modules_find(struct modules *modules, const struct mapping *mapping, pid_t pid,
                            pid_t parent_pid);
struct module *modules_kernel(struct modules *modules);
struct module *modules_own_vdso(struct modules *modules);

/* Writes the module's definition if this is its first use. */
uint32_t modules_id_of(struct modules *modules, struct module *module);

/* NULL if the module has no ELF file. */
const struct unwind_module *module_unwind_tables(struct module *module);

/* The files that still read as they did when they were mapped, by module id. */
const struct bytes *modules_binaries(struct modules *modules, size_t *count);
