/* The web application, as the build embeds it. */
#pragma once

#include "base/bytes.h"

extern const struct bytes embedded_app_script, embedded_app_style;
