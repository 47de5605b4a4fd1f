/* Works at ever greater depths of stack, in jumps, and in a thread and a process that start late.
 * After each part it counts the perf events that its parent holds. */
#include "truth.h"

#include <dirent.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int count_parents_events(void) {
    char path[64], link[64];
    snprintf(path, sizeof path, "/proc/%d/fd", getppid());
    DIR *folder = opendir(path);
    int count = 0;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        memset(link, 0, sizeof link);
        count += readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1) > 0 &&
                 strstr(link, "perf_event");
    }
    if (folder)
        closedir(folder);
    return count;
}

VISIBLE void work(double duration_s) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration_s;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        BURN(300000);
}

VISIBLE int descend(int kilobytes, double duration_s) {
    volatile char pad[1000];
    pad[0] = 1;
    __asm__ volatile("" : : "r"(pad) : "memory"); /* keeps the whole array on the stack */
    if (kilobytes > 0)
        descend(kilobytes - 1, duration_s);
    else
        work(duration_s);
    return pad[0];
}

#define PART(name, kilobytes, duration_s)                                                          \
    VISIBLE void *name(void *unused) {                                                             \
        double used_s = 0;                                                                         \
        CPU(used_s, descend(kilobytes, duration_s));                                               \
        truth(#name, used_s);                                                                      \
        truth(#name "_events", count_parents_events());                                            \
        fflush(stdout);                                                                            \
        return unused;                                                                             \
    }
PART(shallow, 0, 0.15)
PART(deeper, 20, 0.2)
PART(in_thread, 5, 0.2)
PART(in_process, 5, 0.05)
PART(beyond_copy, 200, 0.2)

int main(void) {
    truth("first_events", count_parents_events());
    shallow(NULL);
    deeper(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(in_process(NULL) != NULL);
    wait(NULL);
    beyond_copy(NULL);
}
