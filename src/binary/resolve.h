/* Resolves the sampled addresses of one module, from the best that can be found: DWARF, then
 * symbols, then the bounds in its unwind tables. */
#pragma once

#include "binary/file_search.h"
#include "binary/resolution.h"

/* An address of static data that the trace refers to. */
struct data_use {
    uint64_t address; /* link-time */
    uint32_t width;   /* of the widest access there, or 0 */
};

enum location_use {
    USE_TOUCHES = 1 << 0,   /* it may have touched memory */
    USE_ALLOCATES = 1 << 1, /* it is a call on the stack of an allocation that was touched */
};

struct resolve_request {
    const struct record_module *module;
    const struct record_location *locations; /* sorted by offset */
    size_t location_count;
    struct bytes binary; /* known to be the file that ran, and writable; may be empty */
    const struct resolution *earlier;    /* lends code that cannot be read now; may be NULL */
    const struct record_method *methods; /* of generated code, in the order of the trace */
    size_t method_count;
    const struct data_use *data_uses; /* sorted and distinct; only in a file */
    size_t data_use_count;
    const struct map *location_uses; /* by id: enum location_use; may be NULL */
};

/* Fills an empty resolution, with a place for every location, but reads no source text. */
void resolve_module(const struct resolve_request *request, struct file_search *search,
                    struct resolution *out);

/* Whether it is the kernel, the vDSO, the loader, or a runtime of C or C++. */
bool module_is_system(const struct record_module *module);
