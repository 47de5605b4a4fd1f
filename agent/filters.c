#include "filters.h"

#include "system.h"

#include <fcntl.h>

/* The file has no bound on its size, and our stack may be small. */
uint64_t filters_count(void) {
    static const char key[] = "\nSeccomp_filters:";
    long fd = SYSTEM_CALL(openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    char text[256] = {0};
    size_t matched = 0;
    uint64_t count = 0;
    for (long size; (size = SYSTEM_CALL(read, fd, text, sizeof text)) > 0;)
        for (long i = 0; i < size; i++) {
            if (key[matched] || text[i] == '\n')
                matched = text[i] == key[matched] ? matched + 1 : text[i] == '\n';
            else if (text[i] >= '0' && text[i] <= '9')
                count = count * 10 + (text[i] - '0');
        }
    SYSTEM_CALL(close, fd);
    return count;
}
