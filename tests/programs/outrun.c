/* outrun LIBRARY SWITCHES: stops its parent, the profiler, and meanwhile switches threads that
 * many times, spins, and loads a build of spin.c. Then it lets the parent go on, and spins there.
 */
#include "truth.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void *doze(void *count) {
    for (int left = atoi(count); left > 0; left--)
        nanosleep(&(struct timespec){0, 1}, NULL);
    return NULL;
}

VISIBLE void unseen(void) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.6;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        BURN(100000);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    kill(getppid(), SIGSTOP);
    pthread_t dozers[8];
    for (int i = 0; i < 8; i++)
        pthread_create(&dozers[i], NULL, doze, argv[2]);
    for (int i = 0; i < 8; i++)
        pthread_join(dozers[i], NULL);
    unseen();
    void *library = dlopen(argv[1], RTLD_NOW);
    kill(getppid(), SIGCONT);
    usleep(200000);
    ((void (*)(double))dlsym(library, "entry"))(0.3);
    truth("cpu", seconds(CLOCK_PROCESS_CPUTIME_ID));
}
