/* A timer's handler jumps out of calls, and so out of their hooks at any point. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static sigjmp_buf outside;
static int ends[2];

static void jump_out(int signal) { siglongjmp(outside, signal); }

static void jump_within(int signal) {
    sigjmp_buf inside;
    if (!sigsetjmp(inside, 0))
        siglongjmp(inside, signal);
    if (write(ends[1], "", 1) != 1)
        _exit(2);
}

static void ring_in(long microseconds, void (*handler)(int)) {
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, microseconds}}, NULL);
}

__attribute__((noinline)) static int read_once(void) {
    char byte;
    ring_in(20000, jump_within);
    return read(ends[0], &byte, 1) != 1;
}

int main(void) {
    static volatile int jump_count;
    if (pipe(ends) != 0 || read_once())
        return 2;
    sigsetjmp(outside, 1);
    if (++jump_count < 50)
        for (ring_in(300, jump_out);;)
            close(open("/dev/null", O_RDONLY));
    return write(creat("afterwards", 0644), "12345", 5) != 5;
}
