/* Call counts: exact ones of named functions, or estimates for the hottest.
 * docs/internals/counters.md describes both methods. */
#pragma once

#include "binary/call_sites.h"
#include "collect/source.h"
#include "collect/target.h"

/* What to count. Recording reads no symbols and decodes no code, so it asks. Modules stay valid
 * while it does. */
struct calls_options {
    void *context;
    bool has_names;
    bool stops_at_exec; /* no loader will wait for us before the program's first instruction */
    /* With names. Each binary is asked about once. */
    void (*find_named)(void *context, const struct module *module, struct call_sites *out);
    struct error *(*explain_unfound)(void *context);
    /* Without: as `function_index_entry` and `function_index_sole_site`. */
    uint64_t (*find_entry)(void *context, const struct module *module, uint64_t offset);
    struct call_site (*find_sole_site)(void *context, const struct module *module, uint64_t entry,
                                       uint64_t caller);
};

/* NULL, after a warning, if this machine cannot count calls. `sampler` tells of new code, and is
 * drained and stopped before the new source. */
struct source *calls_source_open(struct session *session, const struct collect_options *options,
                                 struct target *target, struct source *sampler);
