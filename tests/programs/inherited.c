/* inherited FILE: writes there what this process was started with, for comparing two launches. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

extern char **environ;

int main(int argc, char **argv) {
    int flags[64];
    for (int fd = 0; fd < 64; fd++)
        flags[fd] = fcntl(fd, F_GETFL);
    FILE *out = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!out)
        return 1;
    for (int fd = 0; fd < 64; fd++)
        if (flags[fd] >= 0)
            fprintf(out, "descriptor %d %#x\n", fd, flags[fd]);

    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        fprintf(out, "signal %d %d %d\n", number, action.sa_handler == SIG_IGN,
                sigismember(&blocked, number));
    }
    for (char **variable = environ; *variable; variable++)
        fprintf(out, "variable %s\n", *variable);
    return fclose(out) != 0;
}
