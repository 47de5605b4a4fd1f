/* Loads the machine in known ways: it burns CPU time in two threads, sends bytes to itself over
 * loopback, and holds memory. With an argument, it starts when it reads a byte, and stays until its
 * input ends. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { CHUNK = 8 << 10, SENT = 256 << 20, HELD = 128 << 20 };

static double seconds_of(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void *burn(void *unused) {
    for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 0.2;
         seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return unused;
}

static void send_to_self(void) {
    static char chunk[CHUNK];
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(fd, (void *)&address, size) || getsockname(fd, (void *)&address, &size) ||
        connect(fd, (void *)&address, size))
        abort();
    for (int sent = 0; sent < SENT; sent += CHUNK)
        if (write(fd, chunk, CHUNK) != CHUNK || read(fd, chunk, CHUNK) != CHUNK)
            abort();
}

static long used_bytes(void) {
    long total, available;
    FILE *file = fopen("/proc/meminfo", "r");
    if (fscanf(file, "MemTotal: %ld kB MemFree: %*d kB MemAvailable: %ld", &total, &available) != 2)
        abort();
    fclose(file);
    return (total - available) * 1024;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        burn(argv); /* before the recording */
        puts("ready");
        fflush(stdout);
        getchar();
    }
    double begin = argc > 1 ? seconds_of(CLOCK_PROCESS_CPUTIME_ID) : 0;
    pthread_t thread;
    pthread_create(&thread, NULL, burn, NULL);
    burn(NULL);
    pthread_join(thread, NULL);
    send_to_self();
    if (mmap(NULL, HELD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
             0) == MAP_FAILED)
        abort();
    long least = used_bytes();
    for (int i = 0; i < 25; i++) {
        usleep(10000);
        long used = used_bytes();
        least = used < least ? used : least;
    }
    printf("truth used %ld\ntruth cpu %f\n", least, seconds_of(CLOCK_PROCESS_CPUTIME_ID) - begin);
    fflush(stdout);
    while (argc > 1 && getchar() != EOF)
        continue;
}
