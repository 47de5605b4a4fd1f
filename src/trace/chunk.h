/* The framing of a result's files: a file header, then checksummed, compressed chunks that each
 * decode alone. Shared by the writer and the reader. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <xxhash.h>

#define TRACE_FILE_MAGIC "\211ATTUNE\n"
#define TRACE_CHUNK_MAGIC "\211CHK"

enum {
    TRACE_FORMAT_VERSION = 1,
    TRACE_CHUNK_SIZE_LIMIT = 256 << 20, /* unpacked */
};

struct trace_file_header {
    char magic[8];
    uint32_t version;
    uint32_t inverted_version; /* tells a newer format from a damaged header */
};

enum chunk_kind {
    CHUNK_DEFINITIONS = 1,
    CHUNK_TIMED = 2,
};

struct chunk_header {
    char magic[4];
    uint32_t kind; /* enum chunk_kind */
    uint32_t packed_size;
    uint32_t unpacked_size;
    uint64_t begin_ns, end_ns; /* of a timed chunk's first and last record */
    uint32_t payload_checksum;
    uint32_t header_checksum; /* of everything above */
};

_Static_assert(sizeof(struct trace_file_header) == 16 && sizeof(struct chunk_header) == 40,
               "these are stored as they lie in memory");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

static inline uint32_t chunk_checksum(const void *data, size_t size) {
    return (uint32_t)XXH3_64bits(data, size);
}

static inline uint32_t chunk_header_checksum(const struct chunk_header *header) {
    return chunk_checksum(header, offsetof(struct chunk_header, header_checksum));
}
