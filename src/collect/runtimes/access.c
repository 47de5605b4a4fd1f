#include "collect/runtimes/access.h"

#include "collect/procfs.h"

#include <errno.h>

static void warn(struct access_policy *policy, pid_t pid) {
    if (!policy || policy->has_warned)
        return;
    policy->has_warned = true;
    session_warn(policy->session,
                 error_hint(error_new(ERROR_FAILED,
                                      "the stacks of process %d have no %s, as its memory may not "
                                      "be read",
                                      pid, policy->missing),
                            "launch it with Attune, or run Attune with the right to use ptrace "
                            "(see kernel.yama.ptrace_scope)%s%s",
                            policy->way_out ? ", or " : "", policy->way_out ?: ""));
}

static bool read_memory(void *context, uint64_t address, void *out, size_t size) {
    struct access *access = context;
    errno = 0;
    if (procfs_read_memory(access->pid, address, out, size) == size)
        return true;
    if (errno == EPERM || errno == ENOSYS) {
        access->was_refused = true;
        warn(access->policy, access->pid);
    }
    return false;
}

struct runtime_memory access_memory(struct access *access) {
    return (struct runtime_memory){access, read_memory};
}
