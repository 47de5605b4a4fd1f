/* Spins until it is sent SIGINT or SIGTERM, then tells how many came and exits with 7. */
#include "truth.h"

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void count(int number) { received += number > 0; }

VISIBLE void work(double duration_s) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration_s;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        BURN(100000);
}

int main(void) {
    signal(SIGINT, count);
    signal(SIGTERM, count);
    alarm(60);
    work(0.1);
    printf("ready %d\n", getpid());
    fflush(stdout);
    while (!received)
        work(0.001);
    work(0.2); /* time for a second copy of the signal to arrive */
    truth("signals", received);
    return 7;
}
