#include "import/perf/stream.h"

#include "base/cursor.h"
#include "import/perf/header.h"

#include <zstd.h>

enum { UNPACK_SIZE = 128 << 10 };

void record_stream_deinit(struct record_stream *stream) {
    ZSTD_freeDCtx(stream->unpacker);
    buffer_deinit(&stream->unpacked);
}

static bool stop(struct record_stream *stream, enum stream_state state) {
    stream->state = state;
    return false;
}

/* Zeroed unless it is all there. */
static struct perf_event_header head_of(struct bytes bytes) {
    struct perf_event_header head;
    struct cursor cursor = cursor_over(bytes);
    cursor_copy(&cursor, &head, sizeof head);
    return head;
}

static bool unpack_more(struct record_stream *stream) {
    struct buffer *unpacked = &stream->unpacked;
    if (stream->used > 0) {
        unpacked->size -= stream->used;
        memmove(unpacked->data, unpacked->data + stream->used, unpacked->size);
        stream->used = 0;
    }
    stream->unpacker = stream->unpacker ?: ZSTD_createDCtx();
    ZSTD_inBuffer from = {stream->packed.data, stream->packed.size};
    ZSTD_outBuffer to = {buffer_reserve(unpacked, UNPACK_SIZE), UNPACK_SIZE};
    if (ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &to, &from)))
        return stop(stream, STREAM_DAMAGED);
    stream->packed = bytes_slice(stream->packed, from.pos, from.size - from.pos);
    stream->may_hold_more = to.pos == to.size;
    unpacked->size += to.pos;
    stream->unpacked_total += to.pos;
    return stream->unpacked_total / STREAM_RATIO_LIMIT <= stream->input->offset ||
           stop(stream, STREAM_TOO_DENSE);
}

/* All compressed records together are one zstd stream, and a record may span any two of them. */
static bool next_unpacked(struct record_stream *stream, struct bytes *record) {
    do {
        struct bytes left = bytes_slice(buffer_bytes(&stream->unpacked), stream->used,
                                        stream->unpacked.size - stream->used);
        struct perf_event_header head = head_of(left);
        if (left.size < sizeof head || left.size < head.size)
            continue;
        if (head.size < sizeof head)
            return stop(stream, STREAM_DAMAGED);
        *record = bytes_slice(left, 0, head.size);
        stream->used += head.size;
        return true;
    } while ((stream->packed.size > 0 || stream->may_hold_more) && unpack_more(stream));
    return false;
}

static bool next_stored(struct record_stream *stream, struct bytes *record) {
    struct input *input = stream->input;
    struct bytes start = input_peek(input, sizeof(struct perf_event_header));
    if (input->offset >= stream->end || (start.size == 0 && stream->end == UINT64_MAX))
        return stop(stream, stream->used < stream->unpacked.size ? STREAM_CUT : STREAM_WHOLE);
    struct perf_event_header head = head_of(start);
    if (start.size < sizeof head)
        return stop(stream, STREAM_CUT);
    if (head.size < sizeof head || head.size > stream->end - input->offset)
        return stop(stream, STREAM_DAMAGED);
    *record = input_peek(input, head.size);
    return input_skip(input, record->size) &&
           (record->size == head.size || stop(stream, STREAM_CUT));
}

bool record_stream_next(struct record_stream *stream, struct bytes *record, uint64_t *offset) {
    *offset = STREAM_NO_OFFSET;
    while (!next_unpacked(stream, record)) {
        if (stream->state != STREAM_WHOLE || !next_stored(stream, record))
            return false;
        struct cursor body = cursor_over(*record);
        cursor_skip(&body, sizeof(struct perf_event_header));
        uint64_t bulk_size = 0;
        switch (head_of(*record).type) {
        case TOOL_COMPRESSED:
            stream->packed = cursor_bytes(&body, cursor_left(&body));
            break;
        case TOOL_COMPRESSED2:
            stream->packed = cursor_bytes(&body, cursor_u64(&body));
            break;
        case TOOL_TRACING_DATA:
            bulk_size = cursor_u32(&body);
            break;
        case TOOL_AUXTRACE:
            bulk_size = cursor_u64(&body);
            stream->has_hardware_trace = true;
            break;
        default:
            if (stream->input->is_seekable)
                *offset = stream->input->offset - record->size;
            return true;
        }
        if (body.failed || !input_skip(stream->input, bulk_size))
            return stop(stream, body.failed ? STREAM_DAMAGED : STREAM_CUT);
    }
    return true;
}
