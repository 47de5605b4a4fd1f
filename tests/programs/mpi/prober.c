/* Has no MPI, looks for one, and then runs the `main` of a library: prober LIBRARY ARGUMENT... */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv) {
    printf("truth found %d\n", MPI_Init || dlsym(RTLD_DEFAULT, "PMPI_Init"));
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    return ((int (*)(int, char **))dlsym(library, "main"))(argc - 1, argv + 1);
}
