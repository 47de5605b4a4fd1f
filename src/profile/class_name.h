/* The class of a function, as far as its name tells. A namespace looks the same, and counts. */
#pragma once

#include <stddef.h>

#define PROFILE_NO_CLASS_NAME "[Not part of any known object class]"

/* The length of what comes before the name's last "::" outside brackets; 0 if there is none. */
size_t class_name_length(const char *function_name);
