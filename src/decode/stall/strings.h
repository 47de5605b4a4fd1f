/* The string instructions of x86, which are loops of their own, and the flag that they share with
 * page faults. */
#pragma once

#include "decode/stall/stall.h"

/* These two are for the step that the sample shows. */
bool strings_is_back_from_fault(const struct step *step, const struct moment *moment);
bool strings_is_unfinished(const struct step *step, const struct moment *moment);

/* Sets the address, its kind, the width and the touch. */
void strings_describe(const struct step *step, const struct moment *moment, bool is_finished,
                      struct stall *out);
