/* Undoes what stopping a thread does to the system call that it is in. To the kernel a stop is
 * like a signal: some calls fail with EINTR, and some return with part of their work done. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>

bool syscall_is_ending(const struct user_regs_struct *registers);

/* If the call failed with EINTR, changes the registers so that it starts again unless a real
 * signal's handler is to run, and returns true. */
bool syscall_restart(struct user_regs_struct *registers);

/* If the call would have moved more bytes, gives the registers that make it move the rest. */
bool syscall_remainder(pid_t tid, const struct user_regs_struct *registers,
                       struct user_regs_struct *out);
