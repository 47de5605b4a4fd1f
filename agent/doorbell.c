/* An auditor for glibc's loader, which calls it after mapping each binary and before running any of
 * it. It waits there until the collector has placed its breakpoints.
 *
 * It uses no libc, since an auditor would get a second copy of that. So errno stays as it was. */
#include "wire/doorbell.h"

#include "system.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

enum { PATIENCE_S = 30 };

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static size_t name_length;
static long first_seccomp_mode;

static long seccomp_mode(void) { return SYSTEM_CALL(prctl, PR_GET_SECCOMP); }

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
    long fd = SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
    if (fd < 0)
        return 0;
    struct timeval patience = {.tv_sec = PATIENCE_S};
    SYSTEM_CALL(setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    long size = (long)(offsetof(struct sockaddr_un, sun_path) + 1 + name_length);
    char byte;
    if (SYSTEM_CALL(connect, fd, &address, size) == 0)
        while (SYSTEM_CALL(read, fd, &byte, 1) == -EINTR) {
        }
    SYSTEM_CALL(close, fd);
    return 0;
}
