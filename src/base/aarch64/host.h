/* See base/host.h, and the x86-64 file for what each of these means. */
#pragma once

#include <stdint.h>

#define HOST_ARCHITECTURE "aarch64"
#define HOST_LOADER "/lib/ld-linux-aarch64.so.1"

#define HOST_OTHER_PLATFORMS
#define HOST_32_BIT_PLATFORMS /* the compiler cannot build for "v8l" */

enum { HOST_LARGEST_PAGE_SIZE = 64 << 10, HOST_READS_MANAGED_RUNTIMES = 0 };

static inline uint64_t host_ticks(void) {
    uint64_t ticks;
    __asm__ volatile("isb\nmrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static inline void host_relax(void) { __asm__ volatile("yield"); }
