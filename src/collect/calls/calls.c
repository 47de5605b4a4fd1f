#include "collect/calls/calls.h"

#include "collect/calls/estimates.h"
#include "collect/calls/named.h"
#include "collect/calls/traps.h"
#include "trace/property.h"

#include <inttypes.h>

struct source *calls_source_open(struct session *session, const struct collect_options *options,
                                 struct target *target, struct source *sampler) {
    uint64_t hit_ns;
    struct error *error = trap_try_breakpoint(&hit_ns);
    if (error) {
        session_warn(session, error_wrap(error, "call counts are unavailable"));
        return NULL;
    }
    recorder_add_property(&session->recorder, PROPERTY_CALL_HIT, "%" PRIu64, hit_ns);
    return options->calls->has_names ? named_source_new(session, options, target, sampler, hit_ns)
                                     : estimates_source_new(session, options->calls, hit_ns);
}
