/* Tells a Python program's own code from the interpreter and from what is installed with it. */
#pragma once

#include "profile/profile.h"

/* From the least to the most likely to be what the user wrote. */
enum python_origin {
    PYTHON_ORIGIN_NONE,     /* it is no Python function */
    PYTHON_ORIGIN_STANDARD, /* the standard library, or a script that only starts a package */
    PYTHON_ORIGIN_PACKAGE,
    PYTHON_ORIGIN_USER,
};

enum python_origin profile_python_origin(const struct profile *profile, uint32_t function);

bool profile_is_python_interpreter(const struct profile *profile, uint32_t module);

/* Whether it is a function of the interpreter that says no more than the Python line above it. */
bool profile_is_python_machinery(const struct profile *profile, uint32_t function);

/* Whether the function, in Python or native, is part of an installation of Python. */
bool profile_is_python_library(const struct profile *profile, uint32_t function);
