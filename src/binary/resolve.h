/* Resolves the sampled addresses of one module, from the best that can be found: DWARF, then
 * symbols, then the bounds in its unwind tables. */
#pragma once

#include "binary/file_search.h"
#include "binary/resolution.h"

struct resolve_request {
    const struct record_module *module;
    const struct record_location *locations; /* sorted by offset */
    size_t location_count;
    struct bytes binary; /* known to be the file that ran, and writable; may be empty */
    const struct resolution *earlier;    /* lends code that cannot be read now; may be NULL */
    const struct record_method *methods; /* of generated code, in the order of the trace */
    size_t method_count;
    const uint64_t *data_addresses; /* link-time, sorted and distinct; only in a file */
    size_t data_address_count;
};

/* Fills an empty resolution, with a place for every location, but reads no source text. */
void resolve_module(const struct resolve_request *request, struct file_search *search,
                    struct resolution *out);

/* Whether it is the kernel, the vDSO, the loader, or a runtime of C or C++. */
bool module_is_system(const struct record_module *module);
