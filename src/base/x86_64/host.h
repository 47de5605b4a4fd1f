/* See base/host.h. */
#pragma once

#include <stdint.h>

#define HOST_ARCHITECTURE "x86_64" /* as uname gives it */
#define HOST_LOADER "/lib64/ld-linux-x86-64.so.2"

/* What else glibc's loader may turn $PLATFORM into, for 64-bit programs and for 32-bit ones. */
#define HOST_OTHER_PLATFORMS "haswell", "xeon_phi",
#define HOST_32_BIT_PLATFORMS "i686",

enum {
    HOST_LARGEST_PAGE_SIZE = 4096,
    HOST_READS_MANAGED_RUNTIMES = 1, /* those of Java, .NET and JavaScript */
};

/* A counter that runs at a steady rate, and needs no system call. */
static inline uint64_t host_ticks(void) { return __builtin_ia32_rdtsc(); }

/* For each round of a loop that spins. */
static inline void host_relax(void) { __builtin_ia32_pause(); }
