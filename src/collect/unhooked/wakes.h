/* Who woke whom, from the kernel's tracepoint sched_waking. It fires in the waker. */
#pragma once

#include "collect/perf/record.h"
#include "collect/source.h"

struct wake_format {
    uint64_t tracepoint; /* the `config` of its perf event */
    size_t flags_offset, waker_offset, woken_offset;
};

/* False unless the text is a tracepoint's `format` with all that is needed. */
bool wake_format_parse(const char *text, struct wake_format *out);

/* From tracefs, if that is mounted and this user may read it. */
bool wake_format_find(struct wake_format *out);

/* The tid of the thread that the sample's thread woke; 0 if it was not its doing. */
pid_t wake_decode(const struct wake_format *format, const struct perf_record *sample);

void wake_report(struct session *session, const struct wake_format *format,
                 const struct perf_record *sample);
