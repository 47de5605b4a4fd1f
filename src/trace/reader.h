/* Reads the records of a result file from memory. Damage is never an error: the reader steps to
 * the next intact chunk and counts what it passed over, for the caller to report. */
#pragma once

#include "base/error.h"
#include "trace/record.h"

struct trace_damage {
    uint64_t damaged_bytes;   /* that fail a checksum or do not decode */
    uint64_t cut_bytes;       /* of an unfinished last chunk */
    uint64_t unknown_records; /* of kinds that a newer version wrote */
};

enum trace_selection {
    TRACE_EVERYTHING,
    TRACE_WITHOUT_SAMPLES,  /* nor stacks and locations, which with them are most of a trace */
    TRACE_DEFINITIONS_ONLY, /* timed chunks are not even unpacked */
    TRACE_OUTLINE,          /* only the first and the last chunk of definitions */
};

struct trace_reader;

/* Borrows `file`. `name` is for the error: not a result file, or of a newer format. */
struct error *trace_reader_new(struct bytes file, const char *name, enum trace_selection selection,
                               struct trace_reader **out) MUST_USE;
void trace_reader_free(struct trace_reader *reader);
DEFINE_AUTO_FREE(trace_reader)

/* False at the end. The record's strings and bytes last until the next call. */
bool trace_reader_next(struct trace_reader *reader, struct record *out);

struct trace_damage trace_reader_damage(const struct trace_reader *reader);

/* In place of trace_reader_next: hands over all records, in order and on the calling thread, while
 * other threads decode those that follow. They last for the call. It may change their fields, but
 * not assign to a whole record: each begins where the fields of the one before end. */
typedef void batch_handler(void *context, struct record *const *records, size_t count);
void trace_reader_read_all(struct trace_reader *reader, batch_handler *handle, void *context);
