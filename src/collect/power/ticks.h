/* What /proc/stat says of each CPU that is online. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

/* The grain of its times. */
#define TICK_NS UINT64_C(10000000)

struct cpu_ticks {
    uint32_t cpu;
    uint64_t idle_ns; /* with a sleep that goes on, and with waiting for I/O */
    uint64_t busy_ns;
};
typedef VECTOR(struct cpu_ticks) cpu_ticks_list;

/* Empty if the file cannot be read. The caller frees the list. */
cpu_ticks_list ticks_read(void);
