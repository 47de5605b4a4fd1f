/* Turns records into the bytes of a result file. It does no I/O: the caller stores what
 * `trace_writer_flush` hands over, in order. Definitions always leave before the timed records
 * that were added after them, so every prefix of the output is a valid file. */
#pragma once

#include "base/buffer.h"
#include "trace/record.h"

struct trace_writer;

struct trace_writer *trace_writer_new(void);

/* One that compresses on several CPUs, for when no target is running. */
struct trace_writer *trace_writer_new_parallel(void);
void trace_writer_free(struct trace_writer *writer);
DEFINE_AUTO_FREE(trace_writer)

/* Copies the record, which must be smaller than half of TRACE_CHUNK_SIZE_LIMIT. */
void trace_writer_add(struct trace_writer *writer, const struct record *record);

/* TRACE_ADD(writer, RECORD_STACK, stack, .id = 2, .parent = 1, .location = 7); */
#define TRACE_ADD(writer, record_kind, member, ...)                                                \
    trace_writer_add(writer, &(struct record){.kind = (record_kind), .member = {__VA_ARGS__}})

/* Appends to `out` all that was added since the last flush. */
void trace_writer_flush(struct trace_writer *writer, struct buffer *out);
