/* Turns the names of -knob count-calls into what recording needs. It reads symbols and decodes
 * code, so the remote recorder does without it. */
#pragma once

#include "collect/collect.h"

/* `collect_run` with call counts. `names` is a list with commas, or NULL for estimates. An unknown
 * name, or more addresses than can be counted, is an error if it shows before the program runs. */
struct error *counting_run(const char *names, struct collect_options options,
                           struct collection **out) MUST_USE;
