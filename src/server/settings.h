/* What was last entered in Configure Analysis, as texts by name, in a private file of the project.
 * It only ever fills the form: the server acts on none of it. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Empty unless the file is sound and the user's own. */
json_t *settings_read(const char *folder);
struct error *settings_write(const char *folder, json_t *settings) MUST_USE;
