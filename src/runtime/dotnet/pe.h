/* The file of a .NET assembly: a PE image with metadata, as ECMA-335 lays it out. */
#pragma once

#include "base/buffer.h"

enum { PE_PDB_ID_SIZE = 20, PDB_SIZE_LIMIT = 128 << 20 };

/* It borrows the file's bytes. */
struct pe_image {
    struct bytes file, sections;
    struct bytes metadata;
    struct bytes debug_directory;
    uint32_t native_header_rva; /* 0 unless it has precompiled code */
    uint16_t machine;
};

/* False unless it is an assembly. `file` may go on beyond it. */
bool pe_image_init(struct pe_image *image, struct bytes file);

/* From an address relative to the image to the end of its section; nothing if it is in none. */
struct bytes pe_image_bytes_at(const struct pe_image *image, uint32_t rva);

struct pe_pdb_link {
    const char *path; /* where the compiler wrote it */
    uint8_t id[PE_PDB_ID_SIZE];
};

/* False unless it was compiled with a portable PDB. */
bool pe_image_pdb_link(const struct pe_image *image, struct pe_pdb_link *out);

/* Unpacks the PDB that it carries into an empty buffer. False if it has none. */
bool pe_image_embedded_pdb(const struct pe_image *image, struct buffer *out);
