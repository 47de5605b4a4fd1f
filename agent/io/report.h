/* What the hooks tell the collector of a call. Nothing here changes errno.
 *
 * No hook has a cleanup handler, so cancellation and exceptions pass as they would without it. A
 * call that is left that way ends with its thread. */
#pragma once

#include "io/descriptors.h"
#include "next.h"
#include "preload/sandbox.h"
#include "system.h"

struct io_thread {
    struct io_begin unfinished; /* its clock is 0 if there is none */
    uintptr_t unfinished_frame; /* of the hook of that call */
    struct descriptors descriptors;
};

static inline struct io_thread *io_of(struct hook_thread *thread) {
    return hook_thread_state(thread);
}

void streams_prepare(void);

/* Other libraries' constructors run before ours, and some read files. */
void start_early(void);

/* These return a call whose clock is 0 if it is not to be reported. */
struct io_begin call_begin(enum io_action action, int fd, struct hook_caller caller);
struct io_begin call_begin_copy(enum io_action action, int from_fd, int to_fd,
                                struct hook_caller caller);
struct io_begin call_begin_in(enum io_action action, enum io_slot slot, struct hook_caller caller);

/* `result` is the number of bytes, unless it is negative or the action moves none. */
void call_end(struct io_begin call, long result);

/* For those that learn something of their descriptor. A `peer` may be empty. */
void call_end_open(struct io_begin call, int fd, const char *path);
void call_end_with_peer(struct io_begin call, long result, int fd, struct peer peer);

void report_ring(void);

/* The value of `call`. For use in the hook itself. */
#define TIMED(action, fd, call)                                                                    \
    ({                                                                                             \
        struct io_begin timed_ = call_begin(action, (int)(fd), HOOK_CALLER);                       \
        long result_ = (call);                                                                     \
        call_end(timed_, result_);                                                                 \
        result_;                                                                                   \
    })

/* The number is forgotten afterwards too, since another thread may use it meanwhile. */
#define CLOSING(fd, call)                                                                          \
    ({                                                                                             \
        int fd_ = (int)(fd);                                                                       \
        struct io_begin timed_ = call_begin(IO_CLOSE, fd_, HOOK_CALLER);                           \
        descriptor_forget(fd_);                                                                    \
        long result_ = (call);                                                                     \
        descriptor_forget(fd_);                                                                    \
        call_end(timed_, 0);                                                                       \
        result_;                                                                                   \
    })

/* Every hooked function takes at most six integers or pointers, variadic or not, and those come in
 * the same registers. So all hooks have one type, and pass on what they do not look at:
 *
 *     HOOK(fsync) { return TIMED(IO_SYNC, a, REAL(fsync)); }
 *
 * Of an argument or a result that is an int, only the lower half means anything. */
#define ARGUMENTS long a, long b, long c, long d, long e, long f
typedef long hooked_function(ARGUMENTS);

/* The next function is looked up at load: a later dlsym would wait for the loader's lock. */
#define HOOK(name)                                                                                 \
    static void *_Atomic next_##name;                                                              \
    __attribute__((constructor(101))) static void find_##name(void) {                              \
        next_##name = dlsym(RTLD_NEXT, #name);                                                     \
    }                                                                                              \
    EXPORTED hooked_function hook_of_##name __asm__(#name);                                        \
    long hook_of_##name(ARGUMENTS)

#define REAL(name) ((hooked_function *)next_function(&next_##name, #name))(a, b, c, d, e, f)

/* For what an allocator may call while it starts up, when dlsym would call it back. */
#define REAL_OR_KERNEL(name, ...) (next_##name ? REAL(name) : call_kernel_early(__VA_ARGS__))
#define call_kernel_early(...) call_kernel_early_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define call_kernel_early_(number, a, b, c, d, e, f, ...) sandbox_syscall(number, a, b, c, d, e, f)
