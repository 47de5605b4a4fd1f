/* A server of 200 threads that notices any disturbance: a wait that fails with EINTR or ends early,
 * a transfer that is cut short, a signal that is lost. It says "ready", and runs until its input
 * ends. */
#include "truth.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { THREADS = 200, KINDS = 5, BLOCK = 1 << 20 };

static atomic_long interrupted, early, cut, waits, sent, received, is_over;
static int stream[2];

static VISIBLE void wait_once(long kind, int epoll, int socket, int timeout_ms) {
    struct timespec time = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    sigset_t none;
    sigemptyset(&none);
    double begin = seconds(CLOCK_MONOTONIC);
    long result = kind == 0   ? epoll_wait(epoll, &(struct epoll_event){0}, 1, timeout_ms)
                  : kind == 1 ? poll(NULL, 0, timeout_ms)
                  : kind == 2 ? nanosleep(&time, NULL)
                  : kind == 3 ? sigtimedwait(&none, NULL, &time)
                              : recv(socket, &(char){0}, 1, 0);
    interrupted += result < 0 && errno == EINTR;
    /* A socket's timeout is counted in the kernel's ticks. */
    early += kind != 4 && seconds(CLOCK_MONOTONIC) - begin < timeout_ms / 1e3;
    waits++;
}

static void *serve(void *argument) {
    long number = (long)argument;
    int timeout_ms = number < 2L * KINDS ? 1 : 100000, pair[2], epoll = epoll_create1(0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO,
               &(struct timeval){timeout_ms / 1000, timeout_ms % 1000 * 1000L},
               sizeof(struct timeval));
    while (!is_over) {
        BURN(20000);
        wait_once(number % KINDS, epoll, pair[0], timeout_ms);
    }
    return NULL;
}

static void *produce(void *unused) {
    static unsigned char block[BLOCK];
    for (int zero = open("/dev/zero", O_RDONLY); !is_over; usleep(2000)) {
        cut += read(zero, block, BLOCK) != BLOCK;
        for (int i = 0; i < BLOCK; i += 64)
            block[i] = i / 64 % 251;
        cut += write(stream[0], block, BLOCK) != BLOCK;
    }
    return unused;
}

static void *consume(void *unused) {
    static unsigned char block[BLOCK];
    while (!is_over) {
        cut += recv(stream[1], block, BLOCK, MSG_WAITALL) != BLOCK;
        for (int i = 0; i < BLOCK; i += 64)
            cut += block[i] != i / 64 % 251;
    }
    return unused;
}

static void count_signal(int number) { received += number > 0; }

static void *signal_itself(void *unused) {
    for (; !is_over; usleep(1000))
        for (int i = 0; i < 50; i++)
            sent += raise(SIGRTMIN) == 0;
    return unused;
}

int main(void) {
    pthread_t thread, signaller;
    signal(SIGRTMIN, count_signal);
    socketpair(AF_UNIX, SOCK_STREAM, 0, stream);
    pthread_create(&thread, NULL, produce, NULL);
    pthread_create(&thread, NULL, consume, NULL);
    pthread_create(&signaller, NULL, signal_itself, NULL);
    for (long number = 0; number < THREADS - 4; number++)
        pthread_create(&thread, NULL, serve, (void *)number);
    puts("ready");
    fflush(stdout);
    interrupted += read(STDIN_FILENO, &(char){0}, 1) < 0;
    is_over = 1;
    pthread_join(signaller, NULL);
    truth("interrupted", (double)interrupted);
    truth("early", (double)early);
    truth("cut", (double)cut);
    truth("lost_signals", (double)(sent - received));
    truth("waits", (double)waits);
}
