/* Obeys lines on standard input, and answers each: "wanted MS" and "unwanted MS" spend CPU time in
 * the function of that name, "orphan" leaves one and waits until it is gone, and "exit N" ends. */
#include "truth.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPIN(milliseconds)                                                                         \
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + (milliseconds) / 1000.0;                  \
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)                                                  \
    BURN(100000)

static VISIBLE void wanted(int milliseconds) { SPIN(milliseconds); }
static VISIBLE void unwanted(int milliseconds) { SPIN(milliseconds); }

static void leave_orphan(void) {
    int ends[2];
    pid_t orphan = 0;
    if (pipe(ends) != 0)
        exit(100);
    if (fork() == 0) {
        orphan = fork();
        _exit(orphan > 0 && write(ends[1], &orphan, sizeof orphan) < 0);
    }
    if (read(ends[0], &orphan, sizeof orphan) < 0 || wait(NULL) < 0)
        exit(100);
    for (int tries = 0; kill(orphan, 0) == 0; tries++) { /* a zombie still counts */
        if (tries == 3000)
            exit(101);
        usleep(10000);
    }
}

int main(void) {
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        int number = atoi(strchr(line, ' ') ?: "");
        if (strncmp(line, "exit", 4) == 0)
            return number;
        if (line[0] == 'o')
            leave_orphan();
        else
            (line[0] == 'w' ? wanted : unwanted)(number);
        printf("done %d\n", getpid());
        fflush(stdout);
    }
    return 0;
}
