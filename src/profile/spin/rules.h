/* What is known by name of parallel runtimes, and of functions that only wait. */
#pragma once

#include "profile/profile.h"

/* How time in a piece of code counts, if it works and if it waits. It holds for what that code
 * calls too, up to the next rule or the user's own code. */
struct time_rule {
    enum parallel_runtime runtime;
    enum activity work, spin;
    bool only_waits;
    bool is_template; /* the user's code may be inlined into it, which only DWARF shows */
};

/* By a file's name, such as "libgomp-a34b3233.so.1". */
enum parallel_runtime runtime_of_module(const char *name);
const char *runtime_title(enum parallel_runtime runtime);

/* For code of the runtime that no function's rule covers. */
struct time_rule rule_of_runtime(enum parallel_runtime runtime);

/* NULL if there is none. A rule without a runtime leaves the caller's in force. */
const struct time_rule *rule_of_function(const char *name);
