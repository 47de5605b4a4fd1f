/* The tables in which HotSpot describes its own structures to debuggers. They are searched in the
 * process, and their names are read from the file. Nothing here allocates. */
#pragma once

#include "runtime/memory.h"
#include "unwind/elf_image.h"

#define HOTSPOT_ABSENT UINT64_MAX

struct hotspot_library {
    struct runtime_memory memory;
    const struct elf_image *image; /* libjvm.so */
    uint64_t load_bias;
};

/* What to look up: a field's offset, a static field's address, or without a `field` a type's size.
 * Several may share a `slot`, where versions differ in a name. */
struct hotspot_wish {
    const char *type, *field;
    size_t slot; /* the offset of a uint64_t in the answers */
};

/* An answer is HOTSPOT_ABSENT if this version has no such thing. False if the tables cannot be
 * read, as before the loader has relocated them. */
bool hotspot_look_up(const struct hotspot_library *library, const struct hotspot_wish *wishes,
                     size_t count, void *answers);

/* The string constant at an address of the process; "" if it is not in the library's file. */
const char *hotspot_constant_text(const struct hotspot_library *library, uint64_t address);
