/* Runs a known number of instructions in each of three functions: one in the first thread, one in
 * another, and one in a child. */
#include "truth.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNTED(name, rounds)                                                                      \
    VISIBLE void *name(void *unused) {                                                             \
        uint64_t left = (rounds);                                                                  \
        __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");                     \
        truth(#name, 2.0 * (rounds));                                                              \
        fflush(stdout);                                                                            \
        return unused;                                                                             \
    }
COUNTED(in_main, 90000000)
COUNTED(in_thread, 60000000)
COUNTED(in_child, 30000000)

int main(void) {
    in_main(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(in_child(NULL) != NULL);
    wait(NULL);
}
