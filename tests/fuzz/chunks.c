/* Reads an input as a result's file, or else as the kind and the payload of a chunk whose checksums
 * hold. Both ways of reading must agree, and what was read must come back when it is written. */
#include "base/memory.h"
#include "fuzz.h"
#include "trace/chunk.h"
#include "trace/layout.h"
#include "trace/reader.h"
#include "trace/writer.h"

#include <zstd.h>

/* It does not depend on the order, which a writer changes. */
static uint64_t hash_of(const struct record *record) {
    uint64_t hash = record->kind;
    for (const struct field_layout *field = layout_of(record->kind)->fields; field->name; field++) {
        const void *member = (const char *)record + field->offset;
        struct bytes bytes = field->encoding == FIELD_STRING  ? bytes_of_string(*(char **)member)
                             : field->encoding == FIELD_BYTES ? *(const struct bytes *)member
                                                              : bytes_of(member, field->size);
        hash = XXH3_64bits_withSeed(bytes.data, bytes.size, hash);
    }
    return hash;
}

static void add_hashes(void *context, struct record *const *records, size_t count) {
    for (size_t i = 0; i < count; i++)
        *(uint64_t *)context += hash_of(records[i]);
}

/* `copy` may be NULL. */
static uint64_t read_singly(struct bytes file, struct trace_writer *copy) {
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    error_free(trace_reader_new(file, "", TRACE_EVERYTHING, &reader));
    uint64_t sum = 0;
    for (struct record record; reader && trace_reader_next(reader, &record);) {
        sum += hash_of(&record);
        if (copy)
            trace_writer_add(copy, &record);
    }
    return sum;
}

static uint64_t read_in_batches(struct bytes file, enum trace_selection selection) {
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    error_free(trace_reader_new(file, "", selection, &reader));
    uint64_t sum = 0;
    if (reader)
        trace_reader_read_all(reader, add_hashes, &sum);
    return sum;
}

static void read_file(struct bytes file) {
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    uint64_t sum = read_singly(file, writer);
    check(read_in_batches(file, TRACE_EVERYTHING) == sum);
    AUTO(buffer) struct buffer copy = {0};
    trace_writer_flush(writer, &copy);
    check(read_singly(buffer_bytes(&copy), NULL) == sum);
}

static void append_chunk(struct buffer *file, enum chunk_kind kind, struct bytes payload) {
    size_t room = ZSTD_compressBound(payload.size);
    AUTO(free) uint8_t *packed = NEW_ARRAY(uint8_t, room);
    struct chunk_header header = {TRACE_CHUNK_MAGIC, kind, .unpacked_size = payload.size};
    header.packed_size = ZSTD_compress(packed, room, payload.data, payload.size, -5);
    header.payload_checksum = chunk_checksum(packed, header.packed_size);
    header.header_checksum = chunk_header_checksum(&header);
    buffer_append(file, &header, sizeof header);
    buffer_append(file, packed, header.packed_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || *data == (uint8_t)*TRACE_FILE_MAGIC) {
        read_file(bytes_of(data, size));
        read_in_batches(bytes_of(data, size), TRACE_OUTLINE);
        return 0;
    }
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    AUTO(buffer) struct buffer file = {0};
    trace_writer_flush(writer, &file);
    append_chunk(&file, *data, bytes_of(data + 1, size - 1));
    read_file(buffer_bytes(&file));
    return 0;
}
