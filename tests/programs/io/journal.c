/* journal SECONDS: appends small records and waits for each to reach the disk. */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    static const char record[4096];
    int fd = open("journal.dat", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (double end_s = now_s() + (argc > 1 ? strtod(argv[1], NULL) : 1); now_s() < end_s;)
        if (write(fd, record, sizeof record) < 0 || fsync(fd) != 0)
            return 1;
    return unlink("journal.dat") != 0;
}
