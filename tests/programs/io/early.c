/* A library that reads a file before any preloaded one has been started. */
#include <stdio.h>

__attribute__((constructor)) static void read_settings(void) {
    FILE *file = fopen("settings", "r");
    if (file) {
        fgetc(file);
        fclose(file);
    }
}
