/* The signal handler that takes a sample. */
#pragma once

#include <stdbool.h>

/* Whether samples are to come with their `struct sampler_state`. */
void handler_prepare(bool with_state);

void handler_install(void);

/* Takes the signal back from a handler that glibc has put there since, which goes on getting what
 * is meant for it. */
void handler_reclaim(void);

/* glibc puts its handler there only once, but may do so again in a forked child. */
void handler_expect_glibc(void);

/* Has the kernel discard the signal, unless glibc needs it. */
void handler_retire(void);
