#include "trace/writer.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/vector.h"
#include "trace/chunk.h"
#include "trace/layout.h"

#include <assert.h>
#include <zstd.h>

enum {
    /* Bounds both the pause for compressing a chunk and what one damaged byte takes with it. */
    USUAL_CHUNK_SIZE = 256 << 10,
    COMPRESSION_LEVEL = 3,
    PARALLEL_BATCH_SIZE = 16,
};

struct open_chunk {
    struct buffer records;
    struct delta_bases bases;
    uint64_t begin_ns, end_ns;
};

struct closed_chunk {
    enum chunk_kind kind;
    struct open_chunk contents;
    struct buffer stored; /* its header and payload, once it is packed */
};

struct trace_writer {
    struct open_chunk definitions, timed;
    struct buffer fields; /* of the record being added */
    VECTOR(struct closed_chunk) waiting;
    size_t batch_size; /* how many chunks are packed at once */
    struct buffer output;
};

static struct trace_writer *writer_new(size_t batch_size) {
    struct trace_writer *writer = NEW(struct trace_writer);
    writer->batch_size = batch_size;
    struct trace_file_header header = {TRACE_FILE_MAGIC, TRACE_FORMAT_VERSION,
                                       ~(uint32_t)TRACE_FORMAT_VERSION};
    buffer_append(&writer->output, &header, sizeof header);
    return writer;
}

struct trace_writer *trace_writer_new(void) {
    return writer_new(1);
}

struct trace_writer *trace_writer_new_parallel(void) {
    return writer_new(PARALLEL_BATCH_SIZE);
}

void trace_writer_free(struct trace_writer *writer) {
    buffer_deinit(&writer->definitions.records);
    buffer_deinit(&writer->timed.records);
    buffer_deinit(&writer->fields);
    vector_each (chunk, &writer->waiting)
        buffer_deinit(&chunk->contents.records);
    vector_deinit(&writer->waiting);
    buffer_deinit(&writer->output);
    free(writer);
}

static void pack_chunk(void *chunks, size_t index) {
    struct closed_chunk *chunk = (struct closed_chunk *)chunks + index;
    struct bytes records = buffer_bytes(&chunk->contents.records);
    assert(records.size <= TRACE_CHUNK_SIZE_LIMIT);
    size_t room = ZSTD_compressBound(records.size);
    uint8_t *start = buffer_reserve(&chunk->stored, sizeof(struct chunk_header) + room);
    uint8_t *payload = start + sizeof(struct chunk_header);
    size_t packed_size =
        ZSTD_compress(payload, room, records.data, records.size, COMPRESSION_LEVEL);
    assert(!ZSTD_isError(packed_size));
    struct chunk_header header = {
        .magic = TRACE_CHUNK_MAGIC,
        .kind = chunk->kind,
        .packed_size = packed_size,
        .unpacked_size = records.size,
        .begin_ns = chunk->contents.begin_ns,
        .end_ns = chunk->contents.end_ns,
        .payload_checksum = chunk_checksum(payload, packed_size),
    };
    header.header_checksum = chunk_header_checksum(&header);
    memcpy(start, &header, sizeof header);
    chunk->stored.size = sizeof header + packed_size;
    buffer_deinit(&chunk->contents.records);
}

static void pack_waiting(struct trace_writer *writer) {
    parallel_for(writer->waiting.count, pack_chunk, writer->waiting.items);
    vector_each (chunk, &writer->waiting) {
        buffer_append(&writer->output, chunk->stored.data, chunk->stored.size);
        buffer_deinit(&chunk->stored);
    }
    writer->waiting.count = 0;
}

static void close_chunk(struct trace_writer *writer, enum chunk_kind kind,
                        struct open_chunk *chunk) {
    if (chunk->records.size == 0)
        return;
    vector_push(&writer->waiting, (struct closed_chunk){kind, *chunk});
    *chunk = (struct open_chunk){0};
    if (writer->waiting.count == writer->batch_size)
        pack_waiting(writer);
}

static void close_chunks(struct trace_writer *writer) {
    close_chunk(writer, CHUNK_DEFINITIONS, &writer->definitions);
    close_chunk(writer, CHUNK_TIMED, &writer->timed);
}

void trace_writer_add(struct trace_writer *writer, const struct record *record) {
    const struct record_layout *layout = layout_of(record->kind);
    struct open_chunk *chunk = layout->is_timed ? &writer->timed : &writer->definitions;
    if (record->kind == RECORD_END) /* so that a file that has its end has all the rest */
        close_chunks(writer);
    if (layout->is_timed) {
        uint64_t time_ns = layout_get_number(record, &layout->fields[0]);
        chunk->begin_ns = chunk->records.size > 0 ? MIN(chunk->begin_ns, time_ns) : time_ns;
        chunk->end_ns = MAX(chunk->end_ns, time_ns);
    }
    writer->fields.size = 0;
    layout_encode(record, &chunk->bases, &writer->fields);
    buffer_append_uleb128(&chunk->records, record->kind);
    buffer_append_uleb128(&chunk->records, writer->fields.size);
    buffer_append(&chunk->records, writer->fields.data, writer->fields.size);
    if (chunk->records.size >= USUAL_CHUNK_SIZE)
        close_chunks(writer);
}

void trace_writer_flush(struct trace_writer *writer, struct buffer *out) {
    close_chunks(writer);
    pack_waiting(writer);
    buffer_append(out, writer->output.data, writer->output.size);
    writer->output.size = 0;
}
