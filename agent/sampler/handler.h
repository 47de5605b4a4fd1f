/* The signal handler that takes a sample. */
#pragma once

/* Takes the signal over, also from a handler that glibc has put there since, which goes on getting
 * what is meant for it. */
void handler_install(void);
