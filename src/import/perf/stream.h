/* The records of a perf.data file in the order that they were written, with compressed ones
 * unpacked and the bulk data that follows some of them skipped. */
#pragma once

#include "import/input.h"

enum stream_state {
    STREAM_WHOLE,
    STREAM_CUT,
    STREAM_DAMAGED,
    STREAM_TOO_DENSE, /* it unpacks to over STREAM_RATIO_LIMIT times its size */
};

enum { STREAM_RATIO_LIMIT = 5000 };

#define STREAM_NO_OFFSET UINT64_MAX

struct record_stream {
    struct input *input;
    uint64_t end; /* in the input; UINT64_MAX for its own end */
    enum stream_state state;
    bool has_hardware_trace;

    /* Private. */
    struct ZSTD_DCtx_s *unpacker;
    struct bytes packed; /* what is left of the compressed record */
    bool may_hold_more;  /* the unpacker, that is */
    struct buffer unpacked;
    size_t used;
    uint64_t unpacked_total;
};

void record_stream_deinit(struct record_stream *stream);

/* The next record, valid until the next call, and where the input has it, or STREAM_NO_OFFSET if
 * that cannot be read again. False at the end, when `state` says why. */
bool record_stream_next(struct record_stream *stream, struct bytes *record, uint64_t *offset);
