#include "trace/reader.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/vector.h"
#include "trace/chunk.h"
#include "trace/layout.h"

#include <zstd.h>

enum {
    SLICE_SIZE = 32 << 10,  /* at least, unpacked */
    BATCH_LIMIT = 32 << 10, /* records; about as many as a full chunk has */
};

struct trace_reader {
    struct cursor file;
    enum trace_selection selection;
    size_t outline[2]; /* where those two chunks end */
    struct trace_damage damage;
    ZSTD_DCtx *decompressor;
    struct buffer unpacked;
    struct cursor records; /* over `unpacked` */
    struct delta_bases bases;
};

static bool read_chunk_header(struct cursor *file, struct chunk_header *header) {
    cursor_copy(file, header, sizeof *header);
    return memcmp(header->magic, TRACE_CHUNK_MAGIC, sizeof header->magic) == 0 &&
           header->header_checksum == chunk_header_checksum(header);
}

/* Moves to the next intact chunk header, or the end, and returns how far that was. */
static size_t skip_to_chunk(struct cursor *file) {
    size_t start = file->offset;
    for (; cursor_left(file) > 0; cursor_skip(file, 1)) {
        struct cursor ahead = *file;
        struct chunk_header header;
        if (read_chunk_header(&ahead, &header))
            break;
    }
    return file->offset - start;
}

/* False, and stays before it, if the chunk is not all there. */
static bool read_chunk(struct cursor *file, struct chunk_header *header, struct bytes *payload) {
    struct cursor ahead = *file;
    read_chunk_header(&ahead, header);
    *payload = cursor_bytes(&ahead, header->packed_size);
    if (!ahead.failed)
        *file = ahead;
    return !ahead.failed;
}

static void find_outline(struct cursor file, size_t outline[2]) {
    struct chunk_header header;
    struct bytes payload;
    for (skip_to_chunk(&file); read_chunk(&file, &header, &payload); skip_to_chunk(&file)) {
        if (header.kind == CHUNK_DEFINITIONS) {
            outline[0] = outline[0] ?: file.offset;
            outline[1] = file.offset;
        }
    }
}

struct error *trace_reader_new(struct bytes file, const char *name, enum trace_selection selection,
                               struct trace_reader **out) {
    struct cursor cursor = cursor_over(file);
    struct trace_file_header header;
    cursor_copy(&cursor, &header, sizeof header);
    bool is_intact = memcmp(header.magic, TRACE_FILE_MAGIC, sizeof header.magic) == 0 &&
                     header.version == ~header.inverted_version;
    if (is_intact && header.version > TRACE_FORMAT_VERSION)
        return error_hint(error_new(ERROR_FORMAT, "%s has format version %u; this Attune reads %u",
                                    name, header.version, TRACE_FORMAT_VERSION),
                          "open it with a newer Attune");
    size_t damaged_bytes = is_intact ? 0 : sizeof header + skip_to_chunk(&cursor);
    if (!is_intact && cursor_left(&cursor) == 0)
        return error_hint(error_new(ERROR_FORMAT, "%s holds nothing that Attune wrote", name),
                          "if it is a copy, copy it again; else collect again");

    struct trace_reader *reader = NEW(struct trace_reader);
    reader->file = cursor;
    reader->selection = selection;
    if (selection == TRACE_OUTLINE)
        find_outline(cursor, reader->outline);
    reader->damage.damaged_bytes = damaged_bytes;
    reader->decompressor = ZSTD_createDCtx();
    *out = reader;
    return NULL;
}

void trace_reader_free(struct trace_reader *reader) {
    ZSTD_freeDCtx(reader->decompressor);
    buffer_deinit(&reader->unpacked);
    free(reader);
}

static bool unpack(struct trace_reader *reader, const struct chunk_header *header,
                   struct bytes payload) {
    if (header->unpacked_size > TRACE_CHUNK_SIZE_LIMIT ||
        header->payload_checksum != chunk_checksum(payload.data, payload.size))
        return false;
    uint8_t *room = buffer_reserve(&reader->unpacked, header->unpacked_size);
    if (ZSTD_decompressDCtx(reader->decompressor, room, header->unpacked_size, payload.data,
                            payload.size) != header->unpacked_size)
        return false;
    reader->records = cursor_over(bytes_of(room, header->unpacked_size));
    reader->bases = (struct delta_bases){0};
    return true;
}

/* Of the chunk that was just read. */
static bool is_selected(const struct trace_reader *reader, const struct chunk_header *header) {
    size_t end = reader->file.offset;
    if (reader->selection == TRACE_OUTLINE)
        return end == reader->outline[0] || end == reader->outline[1];
    return reader->selection != TRACE_DEFINITIONS_ONLY || header->kind != CHUNK_TIMED;
}

static bool open_next_chunk(struct trace_reader *reader) {
    struct cursor *file = &reader->file;
    while (cursor_left(file) >= sizeof(struct chunk_header)) {
        reader->damage.damaged_bytes += skip_to_chunk(file);
        struct chunk_header header;
        struct bytes payload;
        if (!read_chunk(file, &header, &payload))
            break;
        if (!is_selected(reader, &header))
            continue;
        if (unpack(reader, &header, payload))
            return true;
        reader->damage.damaged_bytes += sizeof header + payload.size;
    }
    reader->damage.cut_bytes += cursor_left(file);
    cursor_skip(file, cursor_left(file));
    return false;
}

bool trace_reader_next(struct trace_reader *reader, struct record *out) {
    struct cursor *records = &reader->records;
    while (cursor_left(records) > 0 || open_next_chunk(reader)) {
        size_t left = cursor_left(records);
        uint64_t kind = cursor_uleb128(records);
        struct bytes fields = cursor_bytes(records, cursor_uleb128(records));
        if (!records->failed && reader->selection == TRACE_WITHOUT_SAMPLES &&
            (kind == RECORD_SAMPLE || kind == RECORD_STACK || kind == RECORD_LOCATION))
            continue;
        if (!records->failed && !layout_of(kind)) {
            reader->damage.unknown_records++;
        } else if (!records->failed && layout_decode(kind, fields, &reader->bases, out)) {
            return true;
        } else { /* later records build on this one's deltas, so the chunk ends here */
            reader->damage.damaged_bytes += left;
            cursor_fail(records);
        }
    }
    return false;
}

struct trace_damage trace_reader_damage(const struct trace_reader *reader) {
    return reader->damage;
}

/* The records of a slice of the file: a run of whole chunks, which has a reader of its own. */
struct batch {
    struct trace_reader *reader;
    struct batch_room {
        struct record *records[BATCH_LIMIT];
        uint64_t words[BATCH_LIMIT * sizeof(struct record) / sizeof(uint64_t)];
    } * room;
    size_t count;
    struct arena texts;
};

struct slicing {
    struct trace_reader *whole;
    batch_handler *handle;
    void *context;
    VECTOR(size_t) edges; /* of the slices */
    struct layout_extent extents[RECORD_KIND_COUNT];
    struct batch batches[PIPELINE_DEPTH];
};

static void find_slices(struct slicing *slicing) {
    struct trace_reader *reader = slicing->whole;
    struct cursor *file = &reader->file;
    struct chunk_header header;
    struct bytes payload;
    size_t size = 0;
    vector_push(&slicing->edges, file->offset);
    for (skip_to_chunk(file); read_chunk(file, &header, &payload); skip_to_chunk(file)) {
        size += is_selected(reader, &header) ? header.unpacked_size : 0;
        if (size >= SLICE_SIZE && cursor_left(file) > 0) {
            vector_push(&slicing->edges, file->offset);
            size = 0;
        }
    }
    cursor_skip(file, cursor_left(file));
    vector_push(&slicing->edges, file->offset);
}

static void fill(const struct slicing *slicing, struct batch *batch) {
    arena_deinit(&batch->texts);
    uint64_t *words = batch->room->words;
    size_t count = 0;
    while (count < BATCH_LIMIT && trace_reader_next(batch->reader, (struct record *)words)) {
        struct record *record = batch->room->records[count++] = (struct record *)words;
        struct layout_extent extent = slicing->extents[record->kind];
        if (extent.has_text)
            *record = layout_copy(record, &batch->texts);
        words += howmany(extent.size, sizeof *words);
    }
    batch->count = count;
}

static void decode_slice(void *context, size_t index) {
    struct slicing *slicing = context;
    struct batch *batch = &slicing->batches[index % PIPELINE_DEPTH];
    const size_t *edges = &slicing->edges.items[index];
    batch->reader->file = (struct cursor){slicing->whole->file.data, edges[1], edges[0]};
    fill(slicing, batch);
}

static void hand_over_slice(void *context, size_t index) {
    struct slicing *slicing = context;
    struct batch *batch = &slicing->batches[index % PIPELINE_DEPTH];
    slicing->handle(slicing->context, batch->room->records, batch->count);
    while (batch->count == BATCH_LIMIT) {
        fill(slicing, batch);
        slicing->handle(slicing->context, batch->room->records, batch->count);
    }
}

void trace_reader_read_all(struct trace_reader *reader, batch_handler *handle, void *context) {
    struct slicing slicing = {reader, handle, context};
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        slicing.extents[kind] = layout_extent_of(kind);
    find_slices(&slicing);
    size_t slice_count = slicing.edges.count - 1, batch_count = MIN(slice_count, PIPELINE_DEPTH);
    AUTO(free) struct batch_room *rooms = memory_resize(NULL, batch_count, sizeof *rooms);
    for (size_t i = 0; i < batch_count; i++) {
        struct trace_reader *own = NEW(struct trace_reader);
        own->selection = reader->selection;
        memcpy(own->outline, reader->outline, sizeof own->outline);
        own->decompressor = ZSTD_createDCtx();
        slicing.batches[i] = (struct batch){own, &rooms[i]};
    }
    parallel_pipeline(slice_count, decode_slice, hand_over_slice, &slicing);
    for (struct batch *batch = slicing.batches; batch < slicing.batches + batch_count; batch++) {
        reader->damage.damaged_bytes += batch->reader->damage.damaged_bytes;
        reader->damage.cut_bytes += batch->reader->damage.cut_bytes;
        reader->damage.unknown_records += batch->reader->damage.unknown_records;
        trace_reader_free(batch->reader);
        arena_deinit(&batch->texts);
    }
    vector_deinit(&slicing.edges);
}
