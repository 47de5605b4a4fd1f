/* System calls that go straight to the kernel. Unlike libc's wrappers they leave errno alone, need
 * no thread-local storage, are no cancellation points, and pass no sanitizer's interceptors. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

enum { PAGE_SIZE = 4096 };

/* Returns the result, or the negated errno. */
static inline long system_call6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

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
