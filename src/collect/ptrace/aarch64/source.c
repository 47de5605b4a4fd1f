/* Stopping a thread makes some system calls fail with EINTR, which the sampler undoes by starting
 * them again. On aarch64 the result overwrites the first argument, and ptrace does not give that
 * back. */
#include "collect/ptrace/source.h"

struct error *ptrace_source_open(struct session *session, const struct sampling_options *options,
                                 pid_t pid, const struct error *perf_refusal, struct source **out) {
    (void)session, (void)options, (void)out;
    return error_hint(error_new(ERROR_FAILED,
                                "cannot attach to process %d: %s, and on aarch64 ptrace cannot "
                                "sample without disturbing system calls",
                                pid, perf_refusal ? perf_refusal->message : "it must be stopped"),
                      "allow perf events (see `attune doctor`), or launch the program with Attune");
}
