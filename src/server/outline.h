/* What the navigator shows of a result, read from the two ends of its trace without loading it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Its analysis, program, arguments, date, elapsed time and state, and whether it saw the target
 * end, as far as they are known. */
json_t *outline_read(const char *path, bool is_recording);
