/* loader close|keep ROUNDS LIBRARY:MILLISECONDS...: loads each build of spin.c in turn and has it
 * spin. With `close` the next one takes its address. */
#include "truth.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    void *last_entry = NULL;
    int reuses = 0;
    for (int round = argc > 2 ? atoi(argv[2]) : 0; round > 0; round--) {
        for (int i = 3; i < argc; i++) {
            char path[4096];
            int length = (int)strcspn(argv[i], ":");
            snprintf(path, sizeof path, "%.*s", length, argv[i]);
            void *library = dlopen(path, RTLD_NOW);
            void *entry = library ? dlsym(library, "entry") : NULL;
            if (!entry)
                return 1;
            ((void (*)(double))entry)(atof(argv[i] + length + 1) / 1000);
            reuses += entry == last_entry;
            last_entry = entry;
            if (strcmp(argv[1], "close") == 0)
                dlclose(library);
        }
    }
    truth("reuses", reuses);
}
