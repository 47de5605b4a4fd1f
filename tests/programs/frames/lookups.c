/* Prints what dlsym answers in a program that has no OpenGL. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    const char *names[] = {"glXSwapBuffers", "eglGetProcAddress", "puts", "main", "nothing"};
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW),
                       dlopen("libm.so.6", RTLD_NOW)};
    for (int i = 0; i < 5; i++) {
        for (int j = 0; j < 4; j++) {
            int is_found = dlsym(handles[j], names[i]) != NULL;
            printf("%s %d: %d %d\n", names[i], j, is_found, dlerror() != NULL);
        }
    }
    return 0;
}
