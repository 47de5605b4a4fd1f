/* A CSV file of intervals or of counters, in the form that VTune imports, read into memory. */
#pragma once

#include "base/interner.h"
#include "import/import.h"

enum sheet_clock { SHEET_RAW, SHEET_MONOTONIC, SHEET_TICKS, SHEET_UTC, SHEET_CLOCK_COUNT };

/* As a header names them. */
extern const char *const sheet_clock_names[SHEET_CLOCK_COUNT];

/* An interval, or a reading, which ends where it begins. */
struct sheet_entry {
    uint64_t begin, end; /* readings of the sheet's clock */
    double value;
    enum topic_kind kind;
    uint32_t name;
    uint32_t pid, tid; /* 0 for none */
};

struct sheet {
    const char *name; /* of the file; borrowed */
    enum sheet_clock clock;
    struct interner names;
    VECTOR(struct sheet_entry) entries;
    VECTOR(struct error *) warnings; /* of what was left out; the caller may take them */
};

/* It has no `run`: a sheet is added to a result, and is not a trace. */
extern const struct importer sheet_importer;

/* Fills a zeroed sheet, which the caller releases even after an error. Bad rows become warnings,
 * unless there are no others. */
struct error *sheet_read(struct input *input, struct sheet *sheet) MUST_USE;
void sheet_deinit(struct sheet *sheet);
DEFINE_AUTO_DEINIT(sheet)
