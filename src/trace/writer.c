#include "trace/writer.h"

#include "base/memory.h"
#include "trace/chunk.h"
#include "trace/layout.h"

#include <assert.h>
#include <zstd.h>

enum {
    /* Bounds both the pause for compressing a chunk and what one damaged byte takes with it. */
    USUAL_CHUNK_SIZE = 256 << 10,
    COMPRESSION_LEVEL = 1,
};

struct open_chunk {
    struct buffer records;
    struct delta_bases bases;
    uint64_t begin_ns, end_ns;
};

struct trace_writer {
    struct open_chunk definitions, timed;
    struct buffer fields; /* of the record being added */
    struct buffer output;
    ZSTD_CCtx *compressor;
};

struct trace_writer *trace_writer_new(void) {
    struct trace_writer *writer = NEW(struct trace_writer);
    writer->compressor = ZSTD_createCCtx();
    struct trace_file_header header = {TRACE_FILE_MAGIC, TRACE_FORMAT_VERSION,
                                       ~(uint32_t)TRACE_FORMAT_VERSION};
    buffer_append(&writer->output, &header, sizeof header);
    return writer;
}

void trace_writer_free(struct trace_writer *writer) {
    buffer_deinit(&writer->definitions.records);
    buffer_deinit(&writer->timed.records);
    buffer_deinit(&writer->fields);
    buffer_deinit(&writer->output);
    ZSTD_freeCCtx(writer->compressor);
    free(writer);
}

static void close_chunk(struct trace_writer *writer, enum chunk_kind kind,
                        struct open_chunk *chunk) {
    struct bytes records = buffer_bytes(&chunk->records);
    if (records.size == 0)
        return;
    assert(records.size <= TRACE_CHUNK_SIZE_LIMIT);
    size_t room = ZSTD_compressBound(records.size);
    uint8_t *start = buffer_reserve(&writer->output, sizeof(struct chunk_header) + room);
    uint8_t *payload = start + sizeof(struct chunk_header);
    size_t packed_size = ZSTD_compressCCtx(writer->compressor, payload, room, records.data,
                                           records.size, COMPRESSION_LEVEL);
    assert(!ZSTD_isError(packed_size));
    struct chunk_header header = {
        .magic = TRACE_CHUNK_MAGIC,
        .kind = kind,
        .packed_size = packed_size,
        .unpacked_size = records.size,
        .begin_ns = chunk->begin_ns,
        .end_ns = chunk->end_ns,
        .payload_checksum = chunk_checksum(payload, packed_size),
    };
    header.header_checksum = chunk_header_checksum(&header);
    memcpy(start, &header, sizeof header);
    writer->output.size += sizeof header + packed_size;
    chunk->records.size = 0;
    *chunk = (struct open_chunk){.records = chunk->records};
}

static void close_chunks(struct trace_writer *writer) {
    close_chunk(writer, CHUNK_DEFINITIONS, &writer->definitions);
    close_chunk(writer, CHUNK_TIMED, &writer->timed);
}

void trace_writer_add(struct trace_writer *writer, const struct record *record) {
    const struct record_layout *layout = layout_of(record->kind);
    struct open_chunk *chunk = layout->is_timed ? &writer->timed : &writer->definitions;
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
    buffer_append(out, writer->output.data, writer->output.size);
    writer->output.size = 0;
}
