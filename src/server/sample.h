/* The matrix sample, which the executable carries with its source. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Where it will lie, relative to the project, and its variants. */
json_t *sample_describe(void);

/* Replaces whatever is there, so that what runs is never something that came with the folder. */
struct error *sample_unpack(const char *project_folder) MUST_USE;
