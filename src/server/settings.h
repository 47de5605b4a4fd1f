/* What was last entered in Configure Analysis, as texts by name, in a private file of the project.
 * It only ever fills the form: the server acts on none of it. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Empty unless the file is sound, the user's own and private. One that came with a checkout is
 * not private, and could put any program under the Start button. */
json_t *settings_read(const char *folder);
struct error *settings_write(const char *folder, json_t *settings) MUST_USE;
