/* `attune command` on a job: it reaches the parts that are being recorded on this host. */
#pragma once

#include "collect/steer/control.h"

struct part_answer {
    uint32_t rank;
    struct control_status status;
};

struct job_answers {
    VECTOR(struct part_answer) parts;
    size_t silent_count; /* of those that seem to be recorded, but did not answer */
    uint32_t first_silent;
};

bool job_has_parts(const char *path);

/* All are asked before any answer is awaited. An error if none answers. */
struct error *job_ask(const char *path, const struct control_request *request,
                      struct job_answers *out) MUST_USE;
