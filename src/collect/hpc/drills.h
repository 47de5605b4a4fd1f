/* Loops that work a part of the machine as hard as it goes. They are written in assembly, so that
 * no compiler has a say in the roofs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Runs for well under a millisecond, and returns how many operations or bytes that took. */
typedef uint64_t drill_function(void *memory);

enum { DRILL_BYTES = 256 << 10 }; /* that a drill of memory goes through */

struct drills {
    drill_function *vector,
        *scalar; /* in double precision, with fused multiply-adds if there are any */
    drill_function *read, *update; /* an update moves each cache line in and out */
};

/* All are NULL on a CPU for which there are none. */
struct drills drills_of_this_cpu(void);
