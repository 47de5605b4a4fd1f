/* When the sampler works. Unless the collector asks for every thread from the start, it is dormant:
 * it has its signal's handler, and nothing else. A runtime that needs it wakes it for the process,
 * and the signal for the thread that gets it. */
#pragma once

#include <stdbool.h>

/* False where the handler need not try, as when the collector is gone. */
bool lifetime_may_wake(void);

/* For the handler. Whether this process has a channel, which is opened if that was never tried. */
bool lifetime_wake(void);
