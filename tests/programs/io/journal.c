/* Appends small records for half a second, and waits for each to reach the disk. */
#include "truth.h"
#include <fcntl.h>
#include <unistd.h>

int main(void) {
    static const char record[4096];
    int fd = open("journal.dat", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    double begin_s = seconds(CLOCK_MONOTONIC);
    while (seconds(CLOCK_MONOTONIC) < begin_s + 0.5)
        if (write(fd, record, sizeof record) < 0 || fsync(fd) != 0)
            return 1;
    truth("cpu_share", seconds(CLOCK_PROCESS_CPUTIME_ID) / (seconds(CLOCK_MONOTONIC) - begin_s));
    return unlink("journal.dat") != 0;
}
