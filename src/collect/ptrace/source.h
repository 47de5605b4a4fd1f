/* The source that samples a running process where perf events are refused or see too little, by
 * stopping each thread that runs for a moment. */
#pragma once

#include "collect/source.h"

/* `perf_refusal` goes into the error if ptrace is refused too. It may be NULL. */
struct error *ptrace_source_open(struct session *session, const struct sampling_options *options,
                                 pid_t pid, const struct error *perf_refusal, struct source **out)
    MUST_USE;
