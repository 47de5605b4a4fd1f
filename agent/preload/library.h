/* What each library that LD_PRELOAD names says of itself. Several may be loaded at once: each has
 * its own copy of this folder, and their hooks pass calls on from one to the next. */
#pragma once

#include "channel.h"

struct preloaded_library {
    const char *file_name;
    const char *variable; /* that holds the collector's address */
    /* Makes its last system calls, as the process enters a sandbox. */
    void (*retire)(void);
    bool goes_first; /* in LD_PRELOAD, since it hooks what the user's own libraries may replace */
};

/* Each library defines it. */
extern const struct preloaded_library preloaded_library;

/* From now on, the library stays out of programs whose environment the target has taken it from. */
void library_stop_insisting(void);

/* False if the library is to stay idle. */
bool library_find_collector(struct channel_address *out);
