#include "preload/library.h"

#include "system.h"

#include <stdlib.h>
#include <string.h>

/* It would print complaints about the library, and count them as the program's errors. */
static bool is_under_valgrind(void) {
    const char *list = getenv("LD_PRELOAD") ?: "";
    return memmem(list, strlen(list), "vgpreload_core", strlen("vgpreload_core"));
}

bool library_find_collector(struct channel_address *out) {
    return channel_parse_address(getenv(preloaded_library.variable), out) && !is_under_valgrind();
}

/* The entry point. The collector runs the library as a program, to learn whether it loads. */
_Noreturn void end_trial(void);
_Noreturn void end_trial(void) {
    for (;;)
        SYSTEM_CALL(exit_group, 0);
}
