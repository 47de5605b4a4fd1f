/* What the hooks of OpenMP need in assembly, and the functions that it calls. */
#pragma once

#define TASK_STUB_COUNT 4096
#define TASK_STUB_SIZE 16

#ifndef __ASSEMBLER__
#include <stdint.h>

/* Each goes on to `run_task` with its index. */
extern const char task_stubs[] __attribute__((visibility("hidden")));
void run_task(void *data, uint32_t index);

/* __kmpc_fork_call takes any number of pointers, which C cannot pass on. Its hook asks this where
 * to jump to. `frame` holds the caller's frame pointer and return address, and ends at its stack
 * pointer. */
struct source_location;
void *expect_fork(const struct source_location *location, const uint64_t *frame,
                  void (*body)(void *));
#endif
