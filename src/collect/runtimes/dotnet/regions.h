/* What is known of the code of one .NET process. It is read when a stack first meets it, and read
 * again for later samples if the runtime can free it. */
#pragma once

#include "collect/process/tasks.h"
#include "collect/runtimes/access.h"
#include "collect/runtimes/dotnet/assemblies.h"
#include "runtime/dotnet/vm.h"

struct region {
    enum dotnet_code_kind kind;
    uint64_t address;
    char *name; /* of a stub, or of a method without an assembly */
    struct assembly *image;
    struct dotnet_method method;

    /* Private. */
    uint64_t sure_ns;    /* an earlier sample may have been in what it replaced */
    uint64_t checked_ns; /* UINT64_MAX if it is there for good */
};

struct regions {
    struct assemblies *assemblies;
    const struct process *process;
    const struct module *home;
    struct access access;
    struct dotnet_vm vm;

    /* Private. */
    struct range_table table; /* its values are pointers */
    VECTOR(struct region *) all;
    VECTOR(struct loaded_assembly) loaded;
    struct map loaded_indexes; /* by the address of the name, plus 1 */
    struct range_table pages;  /* outside the runtime's map; its values are names, or NULL */
};

/* `regions` must stay where it is. */
void regions_init(struct regions *regions, struct assemblies *assemblies,
                  struct access_policy *policy, const struct process *process,
                  const struct module *home, unsigned version, uint64_t globals);
void regions_deinit(struct regions *regions);

/* NULL unless it is the runtime's. `clock_ns` is that of the sample, or 0. */
struct region *regions_find(struct regions *regions, uint64_t address, uint64_t clock_ns);
