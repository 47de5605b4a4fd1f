/* The two files in which a JIT compiler tells perf of its code: a map of text, and a jitdump. Each
 * reader takes what has been written so far, which may end anywhere. */
#pragma once

#include "base/cursor.h"
#include "unwind/unwind.h"

enum { JIT_LINE_LIMIT = 64 << 10, JIT_RECORD_LIMIT = 64 << 20 };

enum jit_kind {
    JIT_INCOMPLETE, /* more has to be written first; the cursor has not moved */
    JIT_BROKEN,     /* nothing from here on can be read */
    JIT_DAMAGED,    /* this line or record alone */
    JIT_OTHER,
    JIT_LOAD,
    JIT_MOVE,
    JIT_LINES,     /* for the next load at `address` */
    JIT_UNWINDING, /* for the next load */
};

/* Borrows from the cursor's bytes. */
struct jit_record {
    uint64_t timestamp;
    uint64_t address, size, old_address;
    struct bytes name;
    struct bytes data; /* the code, the lines or an `.eh_frame` */
};

enum jit_kind perf_map_read(struct cursor *cursor, struct jit_record *out);

/* Gives JIT_OTHER for a header. `counts_ticks`: timestamps are the CPU's, not monotonic time. */
enum jit_kind jitdump_read_header(struct cursor *cursor, bool *counts_ticks);
enum jit_kind jitdump_read(struct cursor *cursor, struct jit_record *out);

/* It holds from its address to that of the next. */
struct jit_line {
    uint64_t address;
    uint32_t line;
    const char *file;
};

/* The cursor is over the data of JIT_LINES. `line` starts zeroed, and then holds the one before. */
bool jitdump_read_line(struct cursor *cursor, struct jit_line *line);

/* Steps out of the code at `address` by the data of JIT_UNWINDING. */
enum unwind_verdict jitdump_step(struct bytes eh_frame, uint64_t address, uint64_t size,
                                 const struct unwind_target *target, struct unwind_place *place);
