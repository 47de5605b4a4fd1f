/* Why a program will not load a preloaded library. */
#pragma once

#include "base/error.h"

/* NULL if no reason is seen. `program` is looked up as execvp would in `directory`, or ours. */
struct error *obstacle_to_preloading(const char *program, const char *directory) MUST_USE;
