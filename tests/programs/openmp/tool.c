/* An OMPT tool of the user's, which says that it was started. */
#include <stdio.h>

static int initialize(void) { return puts("tool started") >= 0; }
static void finalize(void) {}

void *ompt_start_tool(void);
void *ompt_start_tool(void) {
    static void *tool[3] = {initialize, finalize};
    return tool;
}
