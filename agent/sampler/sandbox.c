#include "sampler/sandbox.h"

#include "next.h"
#include "sampler/handler.h"
#include "sampler/thread.h"
#include "system.h"

#include <errno.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <unistd.h>

/* Variadic arguments come in the same places, and this way passing them on is a jump. */
EXPORTED int prctl(int option, long a, long b, long c, long d);
EXPORTED long hook_syscall(long number, long a, long b, long c, long d, long e,
                           long f) __asm__("syscall");

DECLARE_NEXT(prctl);
DECLARE_NEXT(syscall);

static atomic_bool is_entered;

bool sandbox_is_entered(void) { return is_entered; }

/* Until this has run the hooks do without libc, since dlsym must not be called from an allocator
 * or a sanitizer that is starting up. */
__attribute__((constructor)) static void find_next(void) { (void)NEXT(prctl), (void)NEXT(syscall); }

static long call_kernel(long number, long a, long b, long c, long d, long e, long f) {
    long result = system_call6(number, a, b, c, d, e, f);
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

/* Libraries probe for features with calls that are bound to fail, such as without a filter. */
static bool confines(long number, long a, long b, long c) {
    if (number == SYS_prctl)
        return (int)a == PR_SET_SECCOMP && (b == SECCOMP_MODE_STRICT || c);
    return number == SYS_seccomp &&
           ((int)a == SECCOMP_SET_MODE_STRICT ? (int)b == 0
                                              : (int)a == SECCOMP_SET_MODE_FILTER && c);
}

static void enter(void) {
    if (is_entered)
        return;
    struct sampled_thread *thread = thread_current();
    is_entered = true;
    if (thread)
        thread_end(thread);
    thread_stop_all_timers();
    handler_retire();
    /* system and popen pass no hook, so their children load the library. */
    char *address = getenv(SAMPLER_VARIABLE);
    if (address)
        *address = '\0';
}

int prctl(int option, long a, long b, long c, long d) {
    if (confines(SYS_prctl, option, a, b))
        enter();
    return next_prctl ? NEXT(prctl)(option, a, b, c, d)
                      : (int)call_kernel(SYS_prctl, option, a, b, c, d, 0);
}

long hook_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (confines(number, a, b, c))
        enter();
    return next_syscall ? NEXT(syscall)(number, a, b, c, d, e, f)
                        : call_kernel(number, a, b, c, d, e, f);
}
