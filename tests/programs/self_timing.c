/* Reads its own CPU clock every few microseconds, as a program that times its work does. */
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void compute(void) {
    for (volatile int i = 0; i < 20000; i++)
        continue;
}

__attribute__((noinline)) static long read_clock(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec;
}

int main(void) {
    puts("ready");
    fflush(stdout);
    while (read_clock() < 60)
        compute();
}
