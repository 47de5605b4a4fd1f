/* So that a test need not guess when its first thread has begun to wait. */
#pragma once
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static inline int is_asleep(pid_t pid) {
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY);
    memset(text, 0, sizeof text);
    int is_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    return is_read && strstr(text, ") S ");
}
