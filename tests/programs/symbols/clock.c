/* Spends its time in the vDSO, then in the kernel, then in code that it generates. */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void read_clock(void) {
    struct timespec now;
    for (int i = 0; i < 3000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void read_zeros(void) {
    static char block[1 << 16];
    int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 20000 && read(fd, block, sizeof block) > 0;)
        i++;
}

static void run_generated(void) {
    /* 1: imul %eax,%eax; dec %edi; jnz 1b; ret */
    static const uint8_t loop[] = {0x0f, 0xaf, 0xc0, 0xff, 0xcf, 0x75, 0xf9, 0xc3};
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, loop, sizeof loop);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    ((void (*)(int))page)(50000000);
}

int main(void) {
    read_clock();
    read_zeros();
    run_generated();
    return 0;
}
