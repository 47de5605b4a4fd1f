/* Why a program will not load a preloaded library. */
#pragma once

#include "base/error.h"
#include "wire/allocator.h"

/* NULL if no reason is seen. `program` is looked up as execvp would in `directory`, or ours. */
struct error *obstacle_to_preloading(const char *program, const char *directory) MUST_USE;

/* The words for what the hooks of the allocator found, which is not ALLOCATOR_IS_HOOKED. */
struct error *obstacle_to_allocator(enum allocator_obstacle obstacle) RETURNS_ERROR;
