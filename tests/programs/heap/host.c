/* host LIBRARY: a C program that loads C++ late and privately, as Python does. */
#include <dlfcn.h>

int main(int argc, char **argv) {
    if (argc < 2 || dlerror())
        return 1;
    int (*run)(void) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "run_guest");
    return run();
}
