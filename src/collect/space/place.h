/* What an address lies in, and where. */
#pragma once

#include "base/interner.h"
#include "trace/record.h"

/* The first names of mappings. The others follow in the same interner. */
enum { NAME_OF_HEAP = 1, NAME_OF_STACK, NAME_OF_GUARD };

/* As struct record_memory_object. It has no padding, and so can be a key. */
struct place_object {
    uint32_t kind; /* enum memory_kind */
    uint32_t process, thread, stack, module;
    uint32_t name; /* 0 for none */
};

struct place {
    struct place_object object;
    uint64_t offset, size;
};

/* Gives an empty interner the first names. */
void place_names_init(struct interner *names);

/* The name of a mapping that the kernel calls `path`; 0 if it is anonymous. */
uint32_t place_name(struct interner *names, const char *path);
