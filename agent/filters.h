/* The seccomp filters of the calling thread. */
#pragma once

#include <stdint.h>

/* 0 if the kernel does not tell. */
uint64_t filters_count(void);
