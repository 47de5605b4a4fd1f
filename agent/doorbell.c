/* An auditor for glibc's loader, which calls it after mapping each binary and before running any of
 * it. It waits there until the collector has placed its breakpoints.
 *
 * It uses no libc, since an auditor would get a second copy of that. So errno stays as it was. */
#include "wire/doorbell.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>

#define EXPORTED __attribute__((visibility("default")))

enum { PATIENCE_S = 30 };

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static size_t name_length;
static long first_seccomp_mode;

static long call_kernel(long number, long a, long b, long c, long d, long e) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                     : "rcx", "r11", "memory");
    return number;
}

static long seccomp_mode(void) { return call_kernel(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0); }

__attribute__((constructor)) static void find_address(int argc, char **argv, char **environment) {
    (void)argc, (void)argv;
    first_seccomp_mode = seccomp_mode();
    for (; environment && *environment && name_length == 0; environment++) {
        const char *text = *environment, *key = DOORBELL_VARIABLE "=";
        while (*key && *key == *text)
            key++, text++;
        while (!*key && *text && name_length + 1 < sizeof address.sun_path)
            address.sun_path[++name_length] = *text++;
    }
}

EXPORTED unsigned la_version(unsigned version);
EXPORTED unsigned la_objopen(void *map, long namespace, const uintptr_t *cookie);

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(void *map, long namespace, const uintptr_t *cookie) {
    (void)map, (void)namespace, (void)cookie;
    /* A sandbox that the program has entered might kill it for a socket. */
    if (name_length == 0 || seccomp_mode() != first_seccomp_mode)
        return 0;
    long fd = call_kernel(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, 0, 0);
    if (fd < 0)
        return 0;
    struct timeval patience = {.tv_sec = PATIENCE_S};
    call_kernel(SYS_setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, (long)&patience, sizeof patience);
    long size = (long)(offsetof(struct sockaddr_un, sun_path) + 1 + name_length);
    char byte;
    if (call_kernel(SYS_connect, fd, (long)&address, size, 0, 0) == 0)
        while (call_kernel(SYS_read, fd, (long)&byte, 1, 0, 0) == -EINTR) {
        }
    call_kernel(SYS_close, fd, 0, 0, 0, 0);
    return 0;
}
