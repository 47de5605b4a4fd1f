/* Whose code a function is, by which frames are coloured. */
#pragma once

#include "profile/profile.h"

enum code_kind { CODE_USER, CODE_SYSTEM, CODE_KERNEL, CODE_RUNTIME, CODE_MARKER };

/* A language's own library is the system's, even where it was compiled into the program. */
enum code_kind code_kind_of(const struct profile *profile, uint32_t function);
const char *code_kind_name(enum code_kind kind);
