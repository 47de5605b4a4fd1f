/* children COUNT COMMAND...: runs COMMAND that many times, and tells the CPU time of them all. */
#include "truth.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

extern char **environ;

int main(int argc, char **argv) {
    for (int left = argc > 2 ? atoi(argv[1]) : 0; left > 0; left--) {
        pid_t pid;
        if (posix_spawn(&pid, argv[2], NULL, NULL, argv + 2, environ) != 0)
            return 1;
        waitpid(pid, NULL, 0);
    }
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    struct timeval user = usage.ru_utime, system = usage.ru_stime;
    truth("cpu", seconds(CLOCK_PROCESS_CPUTIME_ID) + (double)(user.tv_sec + system.tv_sec) +
                     (double)(user.tv_usec + system.tv_usec) / 1e6);
}
