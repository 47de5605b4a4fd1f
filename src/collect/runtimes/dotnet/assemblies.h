/* The assemblies that .NET processes have loaded, one for each however many share it. */
#pragma once

#include "collect/process/managed.h"
#include "runtime/dotnet/metadata.h"
#include "runtime/dotnet/precompiled.h"

/* A method's code, and where it stands in the trace once a stack has passed through it. */
struct dotnet_method {
    struct dotnet_body body;
    struct assembly *assembly; /* NULL if it is in none that can be read */
    uint32_t row;
    uint64_t address; /* if it is precompiled, relative to its image */
    struct managed_site site;
};

struct assembly {
    struct module *module;
    struct pe_image image;
    struct metadata metadata;

    /* Private. */
    char *file_path; /* "" if it was loaded from memory */
    struct file_view view;
    struct buffer copy, pdb_file;
    struct metadata pdb;
    struct precompiled precompiled;
    struct map methods; /* the precompiled ones, by their first function */
    bool has_sought_pdb, has_indexed;
};

/* Starts zeroed. */
struct assemblies {
    struct managed *managed;
    char *stale_pdb; /* the first that lay beside an assembly, but was of another build */

    /* Private. */
    struct map by_module;
};

void assemblies_deinit(struct assemblies *assemblies);

/* An assembly as one process has it. */
struct loaded_assembly {
    struct assembly *assembly; /* NULL for one that has no image, as it was emitted */
    uint64_t id_address;       /* where the process has what tells its build from others */
};

/* The one whose metadata holds that address of the process. */
struct loaded_assembly assemblies_load(struct assemblies *assemblies, pid_t pid, uint64_t address);

/* Whether the process still has it there. */
bool loaded_assembly_is_current(struct loaded_assembly loaded, pid_t pid);

/* NULL outside methods. */
struct dotnet_method *assembly_precompiled_at(struct assembly *assembly, uint32_t rva);

/* Whether `assembly_precompiled_at` has found its table of methods. */
static inline bool assembly_is_indexed(const struct assembly *assembly) {
    return assembly->precompiled.count > 0;
}

/* Writes a method of an assembly to the trace, with its lines. */
struct managed_site assemblies_define(struct assemblies *assemblies,
                                      const struct dotnet_method *method, pid_t pid);
