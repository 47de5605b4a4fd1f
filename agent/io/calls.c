/* The hooks of calls on descriptors. */
#include "io/report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* Older headers lack these numbers, which are the same on every processor. */
enum { IO_URING_SETUP = 425, CLOSE_RANGE = 436 };

#define HOOK_TIMED(action, name)                                                                   \
    HOOK(name) { return TIMED(action, a, REAL(name)); }

HOOK(read) { return TIMED(IO_READ, a, REAL_OR_KERNEL(read, SYS_read, a, b, c)); }
HOOK_TIMED(IO_READ, readv)
HOOK_TIMED(IO_READ, pread)
HOOK_TIMED(IO_READ, pread64)
HOOK_TIMED(IO_READ, preadv)
HOOK_TIMED(IO_READ, preadv64)
HOOK_TIMED(IO_READ, preadv2)
HOOK_TIMED(IO_READ, preadv64v2)
HOOK_TIMED(IO_READ, __read_chk)
HOOK_TIMED(IO_READ, __pread_chk)
HOOK_TIMED(IO_READ, __pread64_chk)

HOOK(write) { return TIMED(IO_WRITE, a, REAL_OR_KERNEL(write, SYS_write, a, b, c)); }
HOOK_TIMED(IO_WRITE, writev)
HOOK_TIMED(IO_WRITE, pwrite)
HOOK_TIMED(IO_WRITE, pwrite64)
HOOK_TIMED(IO_WRITE, pwritev)
HOOK_TIMED(IO_WRITE, pwritev64)
HOOK_TIMED(IO_WRITE, pwritev2)
HOOK_TIMED(IO_WRITE, pwritev64v2)

#define HOOK_EVENT(action, name)                                                                   \
    HOOK(name) { return TIMED(action, a, (int)REAL(name) ?: (long)sizeof(uint64_t)) < 0 ? -1 : 0; }

HOOK_EVENT(IO_READ, eventfd_read)
HOOK_EVENT(IO_WRITE, eventfd_write)

HOOK_TIMED(IO_SYNC, fsync)
HOOK_TIMED(IO_SYNC, fdatasync)
HOOK_TIMED(IO_SYNC, sync_file_range)
HOOK_TIMED(IO_SYNC, syncfs)
HOOK_TIMED(IO_RESIZE, ftruncate)
HOOK_TIMED(IO_RESIZE, ftruncate64)
HOOK_TIMED(IO_RESIZE, fallocate)
HOOK_TIMED(IO_RESIZE, fallocate64)
HOOK_TIMED(IO_RESIZE, posix_fallocate)
HOOK_TIMED(IO_RESIZE, posix_fallocate64)

#define HOOK_SYNC_IN(slot, name)                                                                   \
    HOOK(name) {                                                                                   \
        struct io_begin call = call_begin_in(IO_SYNC, slot, HOOK_CALLER);                          \
        long result = REAL(name);                                                                  \
        call_end(call, 0);                                                                         \
        return result;                                                                             \
    }

HOOK_SYNC_IN(IO_SLOT_FILE_SYSTEMS, sync)
HOOK_SYNC_IN(IO_SLOT_MAPPINGS, msync)

#define COPYING(action, from, to, call)                                                            \
    ({                                                                                             \
        struct io_begin timed_ = call_begin_copy(action, (int)(from), (int)(to), HOOK_CALLER);     \
        long result_ = (call);                                                                     \
        call_end(timed_, result_);                                                                 \
        result_;                                                                                   \
    })

HOOK(sendfile) { return COPYING(IO_COPY, b, a, REAL(sendfile)); }
HOOK(sendfile64) { return COPYING(IO_COPY, b, a, REAL(sendfile64)); }
HOOK(copy_file_range) { return COPYING(IO_COPY, a, c, REAL(copy_file_range)); }
HOOK(splice) { return COPYING(IO_SPLICE, a, c, REAL(splice)); }
HOOK(tee) { return COPYING(IO_SPLICE, a, b, REAL(tee)); }

#define MAPPING(call) (d & MAP_ANONYMOUS ? (call) : TIMED(IO_MAP, e, call))

HOOK(mmap) { return MAPPING(REAL_OR_KERNEL(mmap, SYS_mmap, a, b, c, d, e, f)); }
HOOK(mmap64) { return MAPPING(REAL_OR_KERNEL(mmap64, SYS_mmap, a, b, c, d, e, f)); }

/* `descriptor` is in terms of `result`. */
#define OPENING(path, call, descriptor)                                                            \
    ({                                                                                             \
        struct io_begin timed_ = call_begin_in(IO_OPEN, IO_SLOT_UNKNOWN, HOOK_CALLER);             \
        long result = (call);                                                                      \
        call_end_open(timed_, (int)(descriptor), (const char *)(path));                            \
        result;                                                                                    \
    })
#define HOOK_OPEN(name, path)                                                                      \
    HOOK(name) { return OPENING(path, REAL(name), result); }
/* An allocator that is starting up may call open, but nothing that allocates, as these do. */
#define HOOK_OPEN_STREAM(name, path)                                                               \
    HOOK(name) {                                                                                   \
        start_early();                                                                             \
        return OPENING(path, REAL(name), result ? ((FILE *)result)->_fileno : -1);                 \
    }

HOOK(open) { return OPENING(a, REAL_OR_KERNEL(open, SYS_openat, AT_FDCWD, a, b, c), result); }
HOOK(open64) { return OPENING(a, REAL_OR_KERNEL(open64, SYS_openat, AT_FDCWD, a, b, c), result); }
HOOK_OPEN(openat, b)
HOOK_OPEN(openat64, b)
HOOK_OPEN(__open_2, a)
HOOK_OPEN(__open64_2, a)
HOOK_OPEN(__openat_2, b)
HOOK_OPEN(__openat64_2, b)
HOOK_OPEN(creat, a)
HOOK_OPEN(creat64, a)
HOOK_OPEN(mkstemp, a)
HOOK_OPEN(mkstemp64, a)
HOOK_OPEN(mkostemp, a)
HOOK_OPEN(mkostemp64, a)
HOOK_OPEN(mkstemps, a)
HOOK_OPEN(mkstemps64, a)
HOOK_OPEN(mkostemps, a)
HOOK_OPEN(mkostemps64, a)
HOOK_OPEN_STREAM(fopen, a)
HOOK_OPEN_STREAM(fopen64, a)
HOOK_OPEN_STREAM(tmpfile, NULL)
HOOK_OPEN_STREAM(tmpfile64, NULL)
HOOK(opendir) { return OPENING(a, REAL(opendir), result ? dirfd((DIR *)result) : -1); }

HOOK(close) { return CLOSING(a, REAL_OR_KERNEL(close, SYS_close, a)); }
HOOK(closedir) { return CLOSING(a ? dirfd((DIR *)a) : -1, REAL(closedir)); }

static long forgetting(long fd) {
    descriptor_forget((int)fd);
    return fd;
}

static long forgetting_all(long result) {
    descriptors_forget_all();
    return result;
}

/* These are not timed, but may change what a number stands for, or what that is called. */
#define HOOK_RENUMBERING(name)                                                                     \
    HOOK(name) { return forgetting(REAL(name)); }
#define HOOK_RENAMING(name)                                                                        \
    HOOK(name) { return forgetting_all(REAL(name)); }

HOOK_RENUMBERING(dup)
HOOK_RENUMBERING(dup2)
HOOK_RENUMBERING(dup3)
HOOK_RENUMBERING(socket)
HOOK_RENAMING(freopen)
HOOK_RENAMING(freopen64)
HOOK_RENAMING(rename)
HOOK_RENAMING(renameat)
HOOK_RENAMING(renameat2)
#if __GLIBC_PREREQ(2, 34)
HOOK_RENAMING(close_range)
HOOK_RENAMING(closefrom)
#endif

static bool duplicates(long command) {
    return (int)command == F_DUPFD || (int)command == F_DUPFD_CLOEXEC;
}

HOOK(fcntl) { return duplicates(b) ? forgetting(REAL(fcntl)) : REAL(fcntl); }
HOOK(fcntl64) { return duplicates(b) ? forgetting(REAL(fcntl64)) : REAL(fcntl64); }

HOOK_TIMED(IO_RECEIVE, recv)
HOOK_TIMED(IO_RECEIVE, recvfrom)
HOOK_TIMED(IO_RECEIVE, recvmsg)
HOOK_TIMED(IO_RECEIVE, __recv_chk)
HOOK_TIMED(IO_RECEIVE, __recvfrom_chk)
HOOK_TIMED(IO_SEND, send)
HOOK(accept) { return forgetting(TIMED(IO_ACCEPT, a, REAL(accept))); }
HOOK(accept4) { return forgetting(TIMED(IO_ACCEPT, a, REAL(accept4))); }

/* `bytes` and `peer` are in terms of `result`, and read the program's memory only where the kernel
 * has just done so. */
#define WITH_PEER(action, fd, call, bytes, ...)                                                    \
    ({                                                                                             \
        struct io_begin timed_ = call_begin(action, (int)(fd), HOOK_CALLER);                       \
        long result = (call);                                                                      \
        call_end_with_peer(timed_, bytes, (int)(fd), __VA_ARGS__);                                 \
        result;                                                                                    \
    })

static struct peer peer_if(bool is_readable, long address, long size) {
    return (struct peer){is_readable ? (const void *)address : NULL, (uint32_t)size};
}

static struct peer peer_of_message(bool is_readable, long address) {
    const struct msghdr *message = (const struct msghdr *)address;
    return is_readable ? (struct peer){message->msg_name, message->msg_namelen} : (struct peer){0};
}

static long sum_lengths(long messages, long count) {
    long total = 0;
    for (int i = 0; i < (int)count; i++)
        total += ((const struct mmsghdr *)messages)[i].msg_len;
    return total;
}

static bool tried_to_connect(long result) {
    static const int outcomes[] = {EINPROGRESS, ECONNREFUSED, ETIMEDOUT, EHOSTUNREACH,
                                   ENETUNREACH, ENOENT,       EINTR,     EAGAIN};
    bool has_tried = (int)result == 0;
    for (size_t i = 0; i < sizeof outcomes / sizeof *outcomes; i++)
        has_tried |= errno == outcomes[i];
    return has_tried;
}

#define SENDING_MANY(fd, messages, call)                                                           \
    WITH_PEER(IO_SEND, fd, call, sum_lengths(messages, result),                                    \
              peer_of_message((int)result > 0, messages))
#define RECEIVING_MANY(fd, messages, call)                                                         \
    WITH_PEER(IO_RECEIVE, fd, call, sum_lengths(messages, result), (struct peer){0})

HOOK(sendto) { return WITH_PEER(IO_SEND, a, REAL(sendto), result, peer_if(result >= 0, e, f)); }
HOOK(sendmsg) {
    return WITH_PEER(IO_SEND, a, REAL(sendmsg), result, peer_of_message(result >= 0, b));
}
HOOK(sendmmsg) { return SENDING_MANY(a, b, REAL(sendmmsg)); }
HOOK(recvmmsg) { return RECEIVING_MANY(a, b, REAL(recvmmsg)); }
HOOK(connect) {
    return WITH_PEER(IO_CONNECT, a, REAL(connect), 0, peer_if(tried_to_connect(result), b, c));
}

static long serving(long fd, long result) {
    if ((int)result == 0 && hook_is_active)
        descriptor_serves((int)fd);
    return result;
}

HOOK(bind) { return serving(a, REAL(bind)); }
HOOK(listen) { return serving(a, REAL(listen)); }

/* libuv closes this way, and runtimes make the calls that an older libc lacks. */
EXPORTED long hook_syscall(long number, ARGUMENTS) __asm__("syscall");
long hook_syscall(long number, ARGUMENTS) {
#define PASS sandbox_syscall(number, a, b, c, d, e, f)
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
        return TIMED(IO_READ, a, PASS);
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        return TIMED(IO_WRITE, a, PASS);
    case SYS_recvfrom:
    case SYS_recvmsg:
        return TIMED(IO_RECEIVE, a, PASS);
    case SYS_sendto:
    case SYS_sendmsg:
        return TIMED(IO_SEND, a, PASS);
    case SYS_recvmmsg:
        return RECEIVING_MANY(a, b, PASS);
    case SYS_sendmmsg:
        return SENDING_MANY(a, b, PASS);
    case SYS_copy_file_range:
        return COPYING(IO_COPY, a, c, PASS);
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync_file_range:
        return TIMED(IO_SYNC, a, PASS);
    case SYS_openat:
        return OPENING(b, PASS, result);
    case SYS_close:
        return CLOSING(a, PASS);
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        return forgetting(PASS);
    case CLOSE_RANGE:
    case SYS_renameat2:
        return forgetting_all(PASS);
    case SYS_io_setup:
    case IO_URING_SETUP:
        report_ring();
        return PASS;
    default:
        return PASS;
    }
}
