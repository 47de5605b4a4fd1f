/* The language runtimes that need something of the sampler in their process. */
#pragma once

enum runtime_need {
    /* Its frames can only be read in place, so every thread takes its own samples. */
    RUNTIME_NEEDS_SAMPLES = 1 << 0,
    /* The collector reads its memory, so the process waits for that before it ends. */
    RUNTIME_NEEDS_READER = 1 << 1,
};

/* Each looks for runtimes, prepares those that are new, and gives the needs of all found so far.
 * The first is for those that the program is linked to; the second asks the loader, under its lock,
 * for those that came with dlopen. */
unsigned runtimes_find_linked(void);
unsigned runtimes_find_loaded(void);

unsigned runtimes_needs(void);
