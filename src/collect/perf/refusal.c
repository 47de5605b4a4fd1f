#include "collect/perf/refusal.h"

#include "base/memory.h"
#include "collect/procfs.h"

#include <errno.h>
#include <limits.h>

enum { STRICTEST_USABLE_PARANOIA = 2 };

static bool is_under_seccomp(void) {
    AUTO(free) char *status = file_read_text("/proc/self/status");
    AUTO(free) char *mode = procfs_field(status, "Seccomp");
    return mode && strcmp(mode, "0") != 0;
}

static struct error *refusal(const char *reason, const char *step) {
    return error_hint(error_new(ERROR_FAILED, "the kernel refuses perf_event_open: %s", reason),
                      "%s", step);
}

struct error *perf_explain_refusal(int errno_value) {
    long paranoia = file_read_number("/proc/sys/kernel/perf_event_paranoid", LONG_MIN);
    /* The kernel's own check gives EACCES, so EPERM and ENOSYS come from a filter. */
    if ((errno_value == EPERM || errno_value == ENOSYS) && is_under_seccomp())
        return refusal("a seccomp filter forbids it, as containers do by default",
                       "start the container with `--cap-add PERFMON` (Docker) or "
                       "`--security-opt seccomp=unconfined`");
    if (errno_value == ENOSYS)
        return refusal("it was built without CONFIG_PERF_EVENTS, or is an emulator",
                       "run on a kernel that has perf events, as every distribution's does");
    if ((errno_value == EACCES || errno_value == EPERM) && paranoia > STRICTEST_USABLE_PARANOIA) {
        AUTO(free) char *reason = string_format(
            "kernel.perf_event_paranoid is %ld, which closes it to ordinary users", paranoia);
        return refusal(reason, "run `sudo sysctl kernel.perf_event_paranoid=2`, or run Attune "
                               "under sudo");
    }
    if (errno_value == EACCES || errno_value == EPERM)
        return refusal("a security policy such as SELinux or AppArmor denies it",
                       "look for the denial with `sudo dmesg`, or run Attune under sudo");
    if (errno_value == EMFILE)
        return refusal("Attune needs two descriptors for each CPU", "raise `ulimit -n`");
    return refusal(strerror(errno_value), "Attune needs Linux 4.18 or later");
}

struct error *perf_explain_no_system(void) {
    return refusal("recording the whole system takes root, CAP_PERFMON, or "
                   "kernel.perf_event_paranoid at 0 or less",
                   "run Attune under sudo, or profile one process with -target-pid");
}

struct error *perf_explain_no_ring(int errno_value) {
    errno = errno_value;
    return error_hint(error_from_errno("cannot lock memory for the kernel's sample buffers"),
                      "end your other profilers, which share the allowance, or raise `ulimit -l`");
}
