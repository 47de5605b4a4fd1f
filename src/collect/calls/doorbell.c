#include "collect/calls/doorbell.h"

#include "base/memory.h"
#include "collect/agent/library.h"
#include "wire/doorbell.h"

#include <sys/socket.h>
#include <sys/un.h>

extern const struct bytes embedded_doorbell;

struct error *doorbell_open(struct session *session, struct target *target, int *fd) {
    AUTO(free) char *entry = NULL;
    TRY(library_place_for_each_platform(DOORBELL_LIBRARY, embedded_doorbell, &entry));
    AUTO(fd) int bell = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    /* Given no name, the kernel makes one up. */
    if (bell < 0 || bind(bell, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        listen(bell, SOMAXCONN) != 0 || getsockname(bell, (struct sockaddr *)&address, &size) != 0)
        return error_from_errno("cannot listen for the program's loader");
    session_watch(session, bell);
    target_set_variable(target, DOORBELL_VARIABLE, address.sun_path + 1);
    const char *others = getenv("LD_AUDIT") ?: "";
    AUTO(free) char *list = string_format("%s%s%s", others, *others ? ":" : "", entry);
    if (!strstr(others, DOORBELL_LIBRARY))
        target_set_variable(target, "LD_AUDIT", list);
    *fd = MOVE_FD(bell);
    return NULL;
}

int doorbell_answer(int fd, pid_t *pid) {
    int connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (connection >= 0)
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    *pid = peer.pid;
    return connection;
}
