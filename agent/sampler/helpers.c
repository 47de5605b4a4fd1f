/* The functions for which glibc makes helper threads. With a process's first thread it installs its
 * own handler for our signal, and these do not pass our pthread_create, so each takes it back. */
#include "next.h"
#include "sampler/handler.h"
#include "system.h"

/* Each takes at most four arguments, all in registers, and returns an int. */
#define HOOK(name, version)                                                                        \
    EXPORTED int hook_##name(long a, long b, long c, long d) __asm__(#name);                       \
    int hook_##name(long a, long b, long c, long d) {                                              \
        static __typeof__(hook_##name) *_Atomic next;                                              \
        if (!next)                                                                                 \
            next = (__typeof__(hook_##name) *)next_lookup(#name, version);                         \
        int result = next(a, b, c, d);                                                             \
        handler_reclaim();                                                                         \
        return result;                                                                             \
    }

HOOK(aio_fsync, GLIBC_SINCE("2.2.5"))
HOOK(aio_fsync64, GLIBC_SINCE("2.2.5"))
HOOK(aio_read, GLIBC_SINCE("2.2.5"))
HOOK(aio_read64, GLIBC_SINCE("2.2.5"))
HOOK(aio_write, GLIBC_SINCE("2.2.5"))
HOOK(aio_write64, GLIBC_SINCE("2.2.5"))
HOOK(getaddrinfo_a, GLIBC_SINCE("2.2.5"))
HOOK(lio_listio, GLIBC_SINCE("2.4"))
HOOK(lio_listio64, GLIBC_SINCE("2.4"))
HOOK(mq_notify, GLIBC_SINCE("2.3.4"))
HOOK(timer_create, GLIBC_SINCE("2.3.3"))
