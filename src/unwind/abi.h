/* The registers and the calling convention of the one architecture that this build unwinds: the
 * host's. The unit tests also build the unwinder with UNWIND_AARCH64, on any host. */
#pragma once

#include <elf.h>
#include <stdint.h>

/* In CPU_PERF_REGISTERS, those that have no number here. */
enum { CPU_PERF_UNUSED = -1, CPU_PERF_FLAGS = -2 };

#if defined(__aarch64__) || defined(UNWIND_AARCH64)
#include "unwind/aarch64/abi.h"
#else
#include "unwind/x86_64/abi.h"
#endif
