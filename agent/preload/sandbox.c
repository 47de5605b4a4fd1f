#include "preload/sandbox.h"

#include "next.h"
#include "preload/library.h"
#include "system.h"

#include <errno.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <unistd.h>

/* Variadic arguments come in the same places, and this way passing them on is a jump. */
EXPORTED int prctl(int option, long a, long b, long c, long d);
EXPORTED long hook_syscall(long number, long a, long b, long c, long d, long e,
                           long f) __asm__("syscall")
    __attribute__((weak, alias("sandbox_syscall")));

DECLARE_NEXT(prctl);
DECLARE_NEXT(syscall);

static atomic_bool is_entered;

bool sandbox_is_entered(void) { return is_entered; }
void sandbox_enter(void) { is_entered = true; }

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

static void watch_call(long number, long a, long b, long c) {
    if (!confines(number, a, b, c) || is_entered)
        return;
    preloaded_library.retire();
    sandbox_enter();
    /* system and popen pass no hook, so their children load the library. */
    char *address = getenv(preloaded_library.variable);
    if (address)
        *address = '\0';
}

int prctl(int option, long a, long b, long c, long d) {
    watch_call(SYS_prctl, option, a, b);
    return next_prctl ? NEXT(prctl)(option, a, b, c, d)
                      : (int)call_kernel(SYS_prctl, option, a, b, c, d, 0);
}

long sandbox_syscall(long number, long a, long b, long c, long d, long e, long f) {
    watch_call(number, a, b, c);
    return next_syscall ? NEXT(syscall)(number, a, b, c, d, e, f)
                        : call_kernel(number, a, b, c, d, e, f);
}
