/* Portable PDBs: the source line of each stretch of a method's IL. */
#pragma once

#include "runtime/dotnet/body.h"
#include "runtime/dotnet/metadata.h"
#include "runtime/dotnet/pe.h"

enum { PDB_PATH_LIMIT = 4096 };

/* False, and an empty `pdb`, unless it is the one that the assembly was compiled with. */
bool pdb_init(struct metadata *pdb, struct bytes file, const struct pe_pdb_link *link);

/* Starts zeroed. */
struct pdb_method {
    struct buffer path;
    struct bytes checksum; /* of the source, SHA-1 or SHA-256; it may be empty */
    uint32_t first_line;   /* the lowest; 0 if the method has none */
    VECTOR(struct pdb_point {
        uint32_t il_offset;
        uint32_t line; /* 0 in another file than `path` */
    })
    points;
};

void pdb_method_deinit(struct pdb_method *method);
DEFINE_AUTO_DEINIT(pdb_method)

void pdb_read_method(const struct metadata *pdb, uint32_t row, struct pdb_method *out);

/* Code that the compiler added has the line before it, as in .NET's own stack traces. */
uint32_t pdb_line_at(const struct pdb_method *method, uint32_t il_offset);

/* The line of each byte of the code, or 0, for the caller to free. The JIT states none for many
 * of the blocks that inlining makes. Those have the line that they are reached from, if it is
 * always the same. */
uint32_t *pdb_lines_of_code(const struct pdb_method *method, const struct dotnet_body *body);
