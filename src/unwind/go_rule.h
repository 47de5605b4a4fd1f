/* How the frames of Go's runtime are left, as far as that is the same on every CPU. */
#pragma once

#include "unwind/go_table.h"
#include "unwind/rule.h"

static inline bool go_is_named(const struct go_function *function, const char *name) {
    return strcmp(function->name, name) == 0;
}

static inline enum rule_kind go_rule_kind(const struct go_function *function, bool is_interrupted) {
    /* Go's tracebacks end at its signal handler, but a signal frame lies behind it. */
    if (function->is_outermost && !go_is_named(function, "runtime.sigtramp"))
        return RULE_ENTRY;
    /* This leaves the goroutine for good, and starts the scheduler on an empty stack. */
    if (!is_interrupted && go_is_named(function, "runtime.mcall"))
        return RULE_ENTRY;
    return function->writes_sp ? RULE_GO_SWITCH : RULE_GO_STEP;
}
