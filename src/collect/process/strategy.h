/* Decides which processes are profiled, from their names and their ancestry. An empty strategy
 * profiles all.
 *
 * A program that a rule names follows that rule. Any other process follows what its nearest named
 * ancestor says of children, and without one the rule that has no name. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

struct strategy_rule {
    char *name; /* empty for all others */
    bool traces_self, traces_children;
};

struct strategy {
    VECTOR(struct strategy_rule) rules;
};

/* What a process's ancestors say of it. */
enum legacy {
    LEGACY_NONE,
    LEGACY_TRACE,
    LEGACY_NOTRACE,
};

struct verdict {
    bool is_profiled;
    enum legacy received, passed_on;
};

/* Adds the rules of a list such as "make:notrace:trace,ld:notrace:notrace". */
struct error *strategy_parse(const char *text, struct strategy *strategy) MUST_USE;
void strategy_deinit(struct strategy *strategy);

/* `program` is the name that the kernel has, or NULL for a fork that has not called exec. */
struct verdict strategy_judge(const struct strategy *strategy, const char *program,
                              enum legacy received);
