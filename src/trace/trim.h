/* The ring buffer: a trace of which only the end counts. Now and then the recorder drops old
 * chunks, replacing the file all at once so that it is always a valid result. Readers cut it
 * exactly. */
#pragma once

#include "base/error.h"
#include "trace/record.h"

/* Keeps every definition, and the timed chunks that reach `begin_ns`. `trace_fd` then stands for
 * the new file, locked like the old one and at its end. After an error nothing has changed. */
struct error *trace_trim(const char *result_path, int trace_fd, uint64_t begin_ns,
                         uint64_t *size_bytes) MUST_USE;

/* Where the part that counts begins: 0 without a ring buffer, or if the run was shorter. */
uint64_t trace_kept_from_ns(struct bytes file);

bool record_is_before(const struct record *record, uint64_t time_ns);
