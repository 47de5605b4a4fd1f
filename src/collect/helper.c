#include "collect/helper.h"

#include "collect/procfs.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

pid_t helper_fork(const char *name, int *fd) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = fork();
    close(ends[pid == 0]);
    *fd = ends[pid != 0];
    if (pid == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        setsid();
        prctl(PR_SET_NAME, name);
    }
    return pid;
}

void helper_close_all_but(int kept_fd) {
    AUTO(vector) pid_list descriptors = {0};
    procfs_list_own_descriptors(&descriptors);
    vector_each (fd, &descriptors)
        if (*fd != kept_fd)
            close(*fd);
}
