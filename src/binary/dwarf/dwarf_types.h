/* The members and elements of DWARF's types. A way into a type ends at one of the language's own
 * library, such as a mutex, whose parts mean nothing to its user. */
#pragma once

#include "base/buffer.h"
#include "binary/dwarf/dwarf_index.h"

bool dwarf_type_of(Dwarf_Die *entry, Dwarf_Die *type);
uint64_t dwarf_size_of(Dwarf_Die *type); /* 0 if it is unknown */
bool dwarf_is_fortran(Dwarf_Die *entry);

/* C and C++ keep these names for their libraries. */
bool dwarf_is_reserved(const char *name);

/* A way down into a type: the type that it has reached, and the offset in that. */
struct descent {
    struct dwarf_index *index;
    bool is_fortran;
    Dwarf_Die type;
    uint64_t offset;
    uint64_t width;     /* of the access there, or 0 */
    struct buffer path; /* ".queues[2].lock" */
    /* So much of the path holds the whole access, and enters no union or bit field. */
    size_t sure_length;
    bool is_unsure; /* of the rest */
};

/* Goes as far as it can. */
void descent_run(struct descent *descent);

static inline void descent_deinit(struct descent *descent) { buffer_deinit(&descent->path); }
DEFINE_AUTO_DEINIT(descent)

struct pointee {
    Dwarf_Die type;
    const char *name;
    uint64_t size;
};

/* False unless the type is a pointer or a reference to a structure of the user's. */
bool dwarf_find_pointee(struct dwarf_index *index, Dwarf_Die pointer, struct pointee *out);

/* Appends its members as in `record_receiver`, at most 1024. Returns whether it looks like the
 * header of a larger block: it links to others of its type, or ends in a flexible array. */
bool dwarf_list_members(struct dwarf_index *index, const struct pointee *pointee,
                        struct buffer *out);
