/* System calls that go straight to the kernel. Unlike libc's wrappers they leave errno alone, need
 * no thread-local storage, are no cancellation points, and pass no sanitizer's interceptors. */
#pragma once

#include "cpu.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

/* The smallest that there is. It serves to tell whether memory is there, but not to change it. */
enum { PAGE_SIZE = 4096 };

static inline uintptr_t system_page_size(void) { return getauxval(AT_PAGESZ); }

#define SYSTEM_CALL_(number, a, b, c, d, e, f, ...)                                                \
    system_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(name, ...) SYSTEM_CALL_(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* NULL if it fails. With `fd` -1, zeroed private memory that costs nothing until it is touched. */
static inline void *system_map(size_t size, int protection, int flags, int fd) {
    long address = SYSTEM_CALL(mmap, 0, size, protection,
                               flags | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    return address < 0 ? NULL : (void *)address;
}

/* The kernel reads the new mask before it finds fault with the first argument. */
static inline bool system_is_readable(uint64_t address) {
    return address && SYSTEM_CALL(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

static inline uint64_t system_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    SYSTEM_CALL(clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
