#include "runtime/hotspot/blob.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_PART_SIZE = 16 << 20,
    MAP_WINDOW = 512,
    MAX_MAP_WINDOWS = 1024,
    FREE_SEGMENT = 0xff,
    MAX_FRAME_WORDS = 1 << 20,
};

static const struct {
    const char *prefix;
    enum hotspot_blob_kind kind;
} kinds[] = {
    {"nmethod", BLOB_COMPILED},
    {"native nmethod", BLOB_NATIVE_WRAPPER},
    {"Interpreter", BLOB_INTERPRETER},
    {"I2C/C2I adapters", BLOB_ADAPTER},
    {"MethodHandles adapters", BLOB_ADAPTER},
    {"vtable chunks", BLOB_FRAMELESS},
    {"InlineCacheBuffer", BLOB_FRAMELESS},
    {"native signature handlers", BLOB_FRAMELESS},
};

/* 0 if the address is in no block. */
static uint64_t find_block(struct hotspot_reader *reader, uint64_t address) {
    const struct hotspot_heap *heap = hotspot_heap_of(reader->vm, address);
    if (!heap)
        return 0;
    uint64_t segment = (address - heap->begin) >> heap->shift;
    for (unsigned i = 0; i < MAX_MAP_WINDOWS && !reader->failed; i++) {
        uint8_t map[MAP_WINDOW];
        uint64_t first = segment - MIN(segment, sizeof map - 1);
        hotspot_copy(reader, heap->map + first, map, segment - first + 1);
        while (segment >= first) {
            uint8_t step = map[segment - first];
            if (step == 0)
                return heap->begin + (segment << heap->shift);
            if (step == FREE_SEGMENT || step > segment)
                return 0;
            segment -= step;
        }
    }
    return 0;
}

static void read_part(struct hotspot_reader *reader, uint64_t begin, uint64_t end,
                      struct buffer *out) {
    reader->failed |= end - begin > MAX_PART_SIZE;
    if (reader->failed || begin == end)
        return;
    hotspot_copy(reader, begin, buffer_reserve(out, end - begin), end - begin);
    out->size = end - begin;
}

static void read_name(struct hotspot_reader *reader, uint64_t address, struct hotspot_blob *blob) {
    const char *constant = hotspot_constant_text(&reader->vm->library, address);
    if (*constant)
        memcpy(blob->name, constant, MIN(strlen(constant), sizeof blob->name - 1));
    else
        hotspot_copy(reader, address, blob->name, sizeof blob->name - 1);
    blob->kind = BLOB_STUB;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(blob->name, kinds[i].prefix))
            blob->kind = kinds[i].kind;
}

static void read_points(struct hotspot_reader *reader, uint64_t begin, uint64_t end,
                        struct hotspot_blob *blob) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    AUTO(buffer) struct buffer table = {0};
    read_part(reader, begin, end, &table);
    for (size_t at = 0; at + layout->pc_size <= table.size; at += layout->pc_size) {
        struct hotspot_point point = {
            hotspot_field(buffer_bytes(&table), at + layout->pc_offset, 4),
            hotspot_field(buffer_bytes(&table), at + layout->pc_scope, 4)};
        if (point.offset <= blob->end - blob->begin &&
            (blob->points.count == 0 || point.offset > vector_last(&blob->points)->offset))
            vector_push(&blob->points, point);
    }
}

static void read_joined(struct hotspot_reader *reader, struct bytes header,
                        struct hotspot_blob *blob) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    uint64_t scopes = hotspot_field(header, layout->joined.scopes_begin, 8);
    uint64_t points = blob->address + hotspot_field(header, layout->pcs_offset, 4);
    blob->verified_entry = hotspot_field(header, layout->verified_entry, 8);
    blob->frame_complete =
        blob->begin + (int32_t)hotspot_field(header, layout->blob_frame_complete, 4);
    if (blob->kind != BLOB_COMPILED)
        return;
    blob->deopt_handlers[0] = hotspot_field(header, layout->deopt_handler, 8);
    blob->deopt_handlers[1] = hotspot_field(header, layout->deopt_handle_handler, 8);
    read_part(reader, blob->address + hotspot_field(header, layout->joined.metadata_offset, 4),
              scopes, &blob->metadata);
    read_part(reader, scopes, points, &blob->scopes);
    read_points(reader, points,
                blob->address + hotspot_field(header, layout->joined.pcs_end_offset, 4), blob);
}

static void read_split(struct hotspot_reader *reader, struct bytes header,
                       struct hotspot_blob *blob) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    uint64_t fixed = hotspot_field(header, layout->split.immutable, 8);
    uint64_t changing = hotspot_field(header, layout->split.mutable, 8);
    uint64_t scopes = fixed + hotspot_field(header, layout->split.scopes_offset, 4);
    blob->verified_entry = blob->begin + hotspot_field(header, layout->verified_entry, 2);
    blob->frame_complete =
        blob->begin + (int16_t)hotspot_field(header, layout->blob_frame_complete, 2);
    if (blob->kind != BLOB_COMPILED)
        return;
    blob->deopt_handlers[0] =
        blob->address + (int32_t)hotspot_field(header, layout->deopt_handler, 4);
    blob->deopt_handlers[1] =
        blob->address + (int32_t)hotspot_field(header, layout->deopt_handle_handler, 4);
    read_part(reader, changing + hotspot_field(header, layout->split.relocation_size, 4),
              changing + hotspot_field(header, layout->split.mutable_size, 4), &blob->metadata);
    read_part(reader, scopes, fixed + hotspot_field(header, layout->split.immutable_size, 4),
              &blob->scopes);
    read_points(reader, fixed + hotspot_field(header, layout->pcs_offset, 4), scopes, blob);
}

static enum hotspot_codelet_kind codelet_kind(const char *name) {
    if (text_starts_with(name, "method entry point"))
        return CODELET_ENTRY;
    return strstr(name, "invoke") || text_starts_with(name, "return entry") ? CODELET_CALL
                                                                            : CODELET_OTHER;
}

static void read_codelets(struct hotspot_reader *reader, struct hotspot_blob *blob) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    uint64_t queue = hotspot_number(reader, layout->interpreter, 8);
    uint64_t at = hotspot_number(reader, queue + layout->queue_buffer, 8);
    uint64_t end = at + hotspot_number(reader, queue + layout->queue_end, 4);
    struct bytes code = buffer_bytes(&blob->code);
    for (uint64_t size; at < end; at += size) {
        size = hotspot_field(code, at - blob->begin + layout->codelet_size, 4);
        uint64_t name = hotspot_field(code, at - blob->begin + layout->codelet_name, 8);
        if (size <= layout->codelet_header_size || at + size > blob->end)
            break;
        vector_push(&blob->codelets,
                    (struct hotspot_codelet){
                        at + layout->codelet_header_size, at + size,
                        codelet_kind(hotspot_constant_text(&reader->vm->library, name))});
    }
    reader->failed |= blob->codelets.count == 0;
}

static void read_contents(struct hotspot_reader *reader, struct bytes header,
                          struct hotspot_blob *blob) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    bool is_method = blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER;
    uint64_t identity = is_method ? layout->compile_id : layout->blob_size;
    if (!is_method)
        hotspot_fact(reader, blob->address + layout->blob_name, 8);
    uint64_t frame_words = hotspot_field(header, layout->blob_frame_size, 4);
    blob->frame_size = frame_words < MAX_FRAME_WORDS ? 8 * frame_words : 0;
    if (blob->kind != BLOB_FRAMELESS)
        read_part(reader, blob->begin, blob->end, &blob->code);
    if (blob->kind == BLOB_INTERPRETER)
        read_codelets(reader, blob);
    if (is_method) {
        blob->method = hotspot_field(header, layout->nmethod_method, 8);
        blob->original_pc_slot = (int32_t)hotspot_field(header, layout->original_pc, 4);
        (reader->vm->is_split ? read_split : read_joined)(reader, header, blob);
    }
    /* Last, to show that all the parts are of one blob. */
    uint64_t value = hotspot_fact(reader, blob->address + identity, 4);
    reader->failed |= value != hotspot_field(header, identity, 4);
}

bool hotspot_read_blob(struct hotspot_reader *reader, uint64_t address, struct hotspot_blob *out) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    uint64_t block = find_block(reader, address);
    if (!block || !hotspot_fact(reader, block + layout->block_is_used, 1))
        return false;
    *out = (struct hotspot_blob){.address = block + layout->block_size};
    AUTO(buffer) struct buffer copy = {0};
    read_part(reader, out->address, out->address + layout->nmethod_size, &copy);
    struct bytes header = buffer_bytes(&copy);
    bool is_split = reader->vm->is_split;
    out->begin = is_split ? out->address + hotspot_field(header, layout->split.code_offset, 4)
                          : hotspot_field(header, layout->joined.code_begin, 8);
    out->end = is_split ? out->address + hotspot_field(header, layout->split.data_offset, 4)
                        : hotspot_field(header, layout->joined.code_end, 8);
    if (out->begin < out->address || address < out->begin || address >= out->end ||
        out->end - out->address > MAX_PART_SIZE)
        return false;
    read_name(reader, hotspot_field(header, layout->blob_name, 8), out);
    read_contents(reader, header, out);
    if (reader->failed)
        hotspot_blob_deinit(out);
    return !reader->failed;
}

void hotspot_blob_deinit(struct hotspot_blob *blob) {
    buffer_deinit(&blob->code);
    buffer_deinit(&blob->scopes);
    buffer_deinit(&blob->metadata);
    vector_deinit(&blob->points);
    vector_deinit(&blob->codelets);
}

bool hotspot_has_point(const struct hotspot_blob *blob, uint64_t address) {
    uint64_t offset = address - blob->begin;
    size_t low = 0, high = blob->points.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (blob->points.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < blob->points.count && blob->points.items[low].offset == offset;
}

bool hotspot_read_scope(const struct hotspot_vm *vm, const struct hotspot_blob *blob,
                        uint32_t place, struct hotspot_scope *out) {
    struct cursor cursor = cursor_over(buffer_bytes(&blob->scopes));
    cursor_seek(&cursor, place);
    out->caller = hotspot_unpack(vm, &cursor);
    uint64_t slot = hotspot_unpack(vm, &cursor) - 1;
    out->method = hotspot_field(buffer_bytes(&blob->metadata), 8 * slot, 8);
    uint32_t index = hotspot_unpack(vm, &cursor); /* from 1; 0 is the method's entry */
    out->index = index - (index > 0);
    return !cursor.failed && place > 0 && out->caller < place && out->method;
}
