/* What a trace's accesses need of finalizing. They are timed records, so this takes a pass of its
 * own over the whole trace. */
#pragma once

#include "binary/resolve.h"
#include "trace/job.h"

struct wanted_datum {
    uint32_t module;
    struct data_use use;
};

struct wanted {
    VECTOR(struct wanted_datum) data; /* static; they may repeat */
    struct map location_uses;         /* as in a request */
};

/* Fills a zeroed one. */
struct error *wanted_read(struct wanted *wanted, const struct job *job) MUST_USE;
void wanted_deinit(struct wanted *wanted);
