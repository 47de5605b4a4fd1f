/* A user's own preloaded library, which ends the program after its 50th swap. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

void glXSwapBuffers(void *display, unsigned long drawable) {
    static int count;
    ((__typeof__(glXSwapBuffers) *)dlsym(RTLD_NEXT, "glXSwapBuffers"))(display, drawable);
    if (++count == 50)
        exit(0);
}
