#include "collect/ptrace/syscall.h"

#include "collect/procfs.h"

#include <errno.h>
#include <linux/major.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum {
    ERESTARTNOHAND = 514, /* the kernel's own: EINTR if a handler runs, else a restart */
    CODE_SEGMENT_32 = 0x23,
    CLOSE_32 = 6,
    SYSCALL_INSTRUCTION_SIZE = 2,
};

bool syscall_is_ending(const struct user_regs_struct *registers) {
    return (int32_t)registers->orig_rax >= 0;
}

bool syscall_restart(struct user_regs_struct *registers) {
    bool is_32_bit = registers->cs == CODE_SEGMENT_32;
    int64_t result = is_32_bit ? (int32_t)registers->rax : (int64_t)registers->rax;
    /* close has given up its descriptor, whatever it returns. */
    if (!syscall_is_ending(registers) || result != -EINTR ||
        registers->orig_rax == (is_32_bit ? CLOSE_32 : SYS_close))
        return false;
    registers->rax = -ERESTARTNOHAND;
    return true;
}

/* Whether the call returns early only for a signal, or for a cause that asking again finds too. */
static bool moves_all(pid_t tid, const struct user_regs_struct *registers) {
    struct procfs_descriptor file;
    switch (registers->orig_rax) {
    case SYS_getrandom:
    case SYS_sendto:
        return true;
    case SYS_write:
        return procfs_read_descriptor(tid, (int)registers->rdi, &file) &&
               (S_ISFIFO(file.mode) || S_ISSOCK(file.mode) || S_ISCHR(file.mode));
    case SYS_read: /* of /dev/zero and /dev/urandom */
        return procfs_read_descriptor(tid, (int)registers->rdi, &file) && S_ISCHR(file.mode) &&
               file.device_major == MEM_MAJOR;
    default:
        return false;
    }
}

/* MSG_WAITALL means nothing to a datagram socket, where asking again would take the next one. */
static bool receives_all(pid_t tid, const struct user_regs_struct *registers) {
    if (registers->orig_rax != SYS_recvfrom || registers->r10 != MSG_WAITALL)
        return false;
    char path[64], protocol[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)registers->rdi);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strncmp(protocol, "TCP", strlen("TCP")) == 0 || strcmp(protocol, "UNIX-STREAM") == 0;
}

bool syscall_remainder(pid_t tid, const struct user_regs_struct *registers,
                       struct user_regs_struct *out) {
    *out = *registers;
    bool has_descriptor = registers->orig_rax != SYS_getrandom;
    unsigned long long *address = has_descriptor ? &out->rsi : &out->rdi;
    unsigned long long *size = has_descriptor ? &out->rdx : &out->rsi;
    if (registers->cs == CODE_SEGMENT_32 || (int64_t)registers->rax <= 0 ||
        registers->rax >= *size || !(moves_all(tid, registers) || receives_all(tid, registers)))
        return false;
    *address += registers->rax;
    *size -= registers->rax;
    out->rax = registers->orig_rax;
    out->orig_rax = -1;
    out->rip -= SYSCALL_INSTRUCTION_SIZE;
    return true;
}
