#include "collect/unhooked/call.h"

#include "collect/procfs.h"

#include <sys/syscall.h>

#define PLAIN(name, kind)                                                                          \
    {                                                                                              \
        SYS_##name, { #name, kind, CALL_ON_NOTHING }                                               \
    }
#define ON_ADDRESS(name, kind)                                                                     \
    {                                                                                              \
        SYS_##name, { #name, kind, CALL_ON_ADDRESS }                                               \
    }
#define ON_DESCRIPTOR(name, kind)                                                                  \
    {                                                                                              \
        SYS_##name, { #name, kind, CALL_ON_DESCRIPTOR }                                            \
    }

const struct call call_page_fault = {"page fault", SYNC_KERNEL};
const struct call call_stop = {"stopped", SYNC_SIGNAL};
const struct call call_unlisted = {"system call", SYNC_KERNEL};

static const struct {
    long number;
    struct call call;
} calls[] = {
    ON_ADDRESS(futex, SYNC_FUTEX),
    ON_DESCRIPTOR(read, SYNC_FILE),
    ON_DESCRIPTOR(write, SYNC_FILE),
    ON_DESCRIPTOR(readv, SYNC_FILE),
    ON_DESCRIPTOR(writev, SYNC_FILE),
    ON_DESCRIPTOR(pread64, SYNC_FILE),
    ON_DESCRIPTOR(pwrite64, SYNC_FILE),
    ON_DESCRIPTOR(preadv, SYNC_FILE),
    ON_DESCRIPTOR(pwritev, SYNC_FILE),
    ON_DESCRIPTOR(preadv2, SYNC_FILE),
    ON_DESCRIPTOR(pwritev2, SYNC_FILE),
    ON_DESCRIPTOR(fsync, SYNC_FILE),
    ON_DESCRIPTOR(fdatasync, SYNC_FILE),
    ON_DESCRIPTOR(sync_file_range, SYNC_FILE),
    ON_DESCRIPTOR(fallocate, SYNC_FILE),
    ON_DESCRIPTOR(ftruncate, SYNC_FILE),
    ON_DESCRIPTOR(flock, SYNC_FILE),
    ON_DESCRIPTOR(fcntl, SYNC_FILE),
    ON_DESCRIPTOR(ioctl, SYNC_FILE),
    ON_DESCRIPTOR(getdents64, SYNC_FILE),
    ON_DESCRIPTOR(accept, SYNC_SOCKET),
    ON_DESCRIPTOR(accept4, SYNC_SOCKET),
    ON_DESCRIPTOR(connect, SYNC_SOCKET),
    ON_DESCRIPTOR(recvfrom, SYNC_SOCKET),
    ON_DESCRIPTOR(recvmsg, SYNC_SOCKET),
    ON_DESCRIPTOR(recvmmsg, SYNC_SOCKET),
    ON_DESCRIPTOR(sendto, SYNC_SOCKET),
    ON_DESCRIPTOR(sendmsg, SYNC_SOCKET),
    ON_DESCRIPTOR(sendmmsg, SYNC_SOCKET),
    PLAIN(nanosleep, SYNC_SLEEP),
    PLAIN(clock_nanosleep, SYNC_SLEEP),
    PLAIN(ppoll, SYNC_POLL),
    PLAIN(pselect6, SYNC_POLL),
    PLAIN(epoll_pwait, SYNC_POLL),
    PLAIN(wait4, SYNC_PROCESS),
    PLAIN(waitid, SYNC_PROCESS),
    PLAIN(rt_sigsuspend, SYNC_SIGNAL),
    PLAIN(rt_sigtimedwait, SYNC_SIGNAL),
    PLAIN(semop, SYNC_SEMAPHORE),
    PLAIN(semtimedop, SYNC_SEMAPHORE),
    PLAIN(openat, SYNC_KERNEL),
    PLAIN(close, SYNC_KERNEL),
    PLAIN(fstat, SYNC_KERNEL),
    PLAIN(newfstatat, SYNC_KERNEL),
    PLAIN(statx, SYNC_KERNEL),
    PLAIN(renameat, SYNC_KERNEL),
    PLAIN(renameat2, SYNC_KERNEL),
    PLAIN(unlinkat, SYNC_KERNEL),
    PLAIN(mkdirat, SYNC_KERNEL),
    PLAIN(sync, SYNC_KERNEL),
    PLAIN(syncfs, SYNC_KERNEL),
    PLAIN(msync, SYNC_KERNEL),
    PLAIN(sendfile, SYNC_KERNEL),
    PLAIN(splice, SYNC_KERNEL),
    PLAIN(tee, SYNC_KERNEL),
    PLAIN(copy_file_range, SYNC_KERNEL),
    PLAIN(io_getevents, SYNC_KERNEL),
    PLAIN(io_submit, SYNC_KERNEL),
    PLAIN(io_uring_enter, SYNC_KERNEL),
    PLAIN(mmap, SYNC_KERNEL),
    PLAIN(munmap, SYNC_KERNEL),
    PLAIN(mremap, SYNC_KERNEL),
    PLAIN(mprotect, SYNC_KERNEL),
    PLAIN(madvise, SYNC_KERNEL),
    PLAIN(brk, SYNC_KERNEL),
    PLAIN(mlock, SYNC_KERNEL),
    PLAIN(membarrier, SYNC_KERNEL),
    PLAIN(clone, SYNC_KERNEL),
    PLAIN(clone3, SYNC_KERNEL),
    PLAIN(execve, SYNC_KERNEL),
    PLAIN(exit, SYNC_KERNEL),
    PLAIN(exit_group, SYNC_KERNEL),
    PLAIN(msgrcv, SYNC_KERNEL),
    PLAIN(msgsnd, SYNC_KERNEL),
    PLAIN(mq_timedreceive, SYNC_KERNEL),
    PLAIN(mq_timedsend, SYNC_KERNEL),
    PLAIN(getrandom, SYNC_KERNEL),
    PLAIN(sched_setaffinity, SYNC_KERNEL),
    PLAIN(restart_syscall, SYNC_KERNEL),
#ifdef SYS_open /* newer architectures have only the successors of these */
    PLAIN(poll, SYNC_POLL),
    PLAIN(select, SYNC_POLL),
    PLAIN(epoll_wait, SYNC_POLL),
    PLAIN(vfork, SYNC_PROCESS),
    PLAIN(pause, SYNC_SIGNAL),
    PLAIN(open, SYNC_KERNEL),
    PLAIN(stat, SYNC_KERNEL),
    PLAIN(lstat, SYNC_KERNEL),
    PLAIN(access, SYNC_KERNEL),
    PLAIN(readlink, SYNC_KERNEL),
    PLAIN(rename, SYNC_KERNEL),
    PLAIN(unlink, SYNC_KERNEL),
    PLAIN(mkdir, SYNC_KERNEL),
    PLAIN(rmdir, SYNC_KERNEL),
#endif
    /* Newer than the oldest kernel headers that we build with. */
    {441, {"epoll_pwait2", SYNC_POLL}},
    {449, {"futex_waitv", SYNC_FUTEX}},
    {455, {"futex_wait", SYNC_FUTEX, CALL_ON_ADDRESS}},
};

const struct call *call_by_number(long number) {
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return &calls[i].call;
    return NULL;
}

const struct call *call_by_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].call.name, name) == 0)
            return &calls[i].call;
    return NULL;
}

static uint32_t own_object(struct waits *waits, const struct process *process,
                           const struct call *call, uint32_t stack) {
    return waits_find_object(
        waits, process,
        (struct record_sync_object){.name = call->name, .kind = call->kind, .stack = stack});
}

static enum sync_kind kind_of_file(const struct procfs_descriptor *file) {
    if (S_ISSOCK(file->mode))
        return SYNC_SOCKET;
    if (S_ISFIFO(file->mode))
        return SYNC_PIPE;
    if (strcmp(file->path, "anon_inode:[timerfd]") == 0)
        return SYNC_SLEEP;
    return strcmp(file->path, "anon_inode:[signalfd]") == 0 ? SYNC_SIGNAL : SYNC_FILE;
}

uint32_t call_object(struct waits *waits, const struct thread *thread, const struct call *call,
                     uint64_t argument, uint32_t stack) {
    struct procfs_descriptor file;
    if (call->subject == CALL_ON_ADDRESS)
        return waits_find_object(
            waits, thread->process,
            (struct record_sync_object){.address = argument, .kind = call->kind, .stack = stack});
    if (call->subject == CALL_ON_DESCRIPTOR &&
        procfs_read_descriptor(thread->tid, (int)argument, &file))
        return waits_find_object(waits, thread->process,
                                 (struct record_sync_object){.name = file.path,
                                                             .kind = kind_of_file(&file),
                                                             .stack = stack});
    return own_object(waits, thread->process, call, stack);
}
