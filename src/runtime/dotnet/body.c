#include "runtime/dotnet/body.h"

#include "base/cursor.h"

enum { PACKED_FLAG_BITS = 2 };
#define HAS_SECOND_BOUNDS UINT32_MAX /* a profiler has rewritten the IL */

void dotnet_body_deinit(struct dotnet_body *body) {
    buffer_deinit(&body->code);
    buffer_deinit(&body->unwind_info);
    vector_deinit(&body->parts);
    vector_deinit(&body->bounds);
}

bool dotnet_body_add_part(struct dotnet_body *body, uint32_t begin, uint32_t end,
                          struct bytes unwind_info) {
    struct cursor cursor = cursor_over(unwind_info);
    cursor_skip(&cursor, 2);
    struct bytes used = bytes_slice(unwind_info, 0, 4 + 2 * cursor_u8(&cursor));
    bool is_in_order = body->parts.count > 0 ? begin >= vector_last(&body->parts)->end : begin == 0;
    if (used.size == 0 || !is_in_order || end <= begin || end > DOTNET_BODY_LIMIT ||
        body->parts.count == DOTNET_PART_LIMIT)
        return false;
    vector_push(&body->parts, (struct dotnet_part){begin, end, body->unwind_info.size});
    buffer_append(&body->unwind_info, used.data, used.size);
    return true;
}

const struct dotnet_part *dotnet_body_part_at(const struct dotnet_body *body, uint64_t offset) {
    vector_each (part, &body->parts)
        if (offset >= part->begin && offset < part->end)
            return part;
    return NULL;
}

/* The low bits of each byte come first. */
struct bits {
    struct cursor cursor;
    uint64_t held;
    unsigned held_count;
};

static uint32_t read_bits(struct bits *bits, unsigned count) {
    for (; bits->held_count < count; bits->held_count += 8)
        bits->held |= (uint64_t)cursor_u8(&bits->cursor) << bits->held_count;
    uint32_t value = bits->held & ((UINT64_C(1) << count) - 1);
    bits->held >>= count;
    bits->held_count -= count;
    return value;
}

/* Each nibble has three bits of the number, and says whether more follow. */
static uint32_t read_number(struct bits *bits) {
    uint32_t value = 0, nibble;
    do {
        nibble = read_bits(bits, 4);
        value = value << 3 | (nibble & 7);
    } while (nibble & 8);
    return value;
}

/* Leaves the cursor at the bounds, and returns their size. */
static uint32_t read_header(struct bits *bits) {
    uint32_t size = read_number(bits);
    bool is_rewritten = size == HAS_SECOND_BOUNDS;
    read_number(bits); /* the size of what it says of variables */
    return is_rewritten ? 0 : size;
}

uint64_t dotnet_bounds_end(struct bytes debug_info) {
    struct bits bits = {cursor_over(debug_info)};
    uint64_t size = read_header(&bits);
    return bits.cursor.offset + size;
}

void dotnet_body_read_bounds(struct dotnet_body *body, struct bytes debug_info, bool are_packed) {
    struct bits bits = {cursor_over(debug_info)};
    uint32_t size = read_header(&bits);
    bits = (struct bits){cursor_over(cursor_bytes(&bits.cursor, size))};
    uint32_t count = read_number(&bits), distance_bits = 0, il_bits = 0, offset = 0;
    if (are_packed) {
        distance_bits = read_number(&bits) + 1;
        il_bits = read_number(&bits) + 1;
        bits = (struct bits){bits.cursor};
    }
    if (distance_bits > 32 || il_bits > 32)
        return;
    for (uint32_t i = 0; i < count && !bits.cursor.failed; i++) {
        uint32_t il_offset;
        if (are_packed) {
            read_bits(&bits, PACKED_FLAG_BITS);
            offset += read_bits(&bits, distance_bits);
            il_offset = read_bits(&bits, il_bits);
        } else {
            offset += read_number(&bits);
            il_offset = read_number(&bits);
            read_number(&bits); /* flags */
        }
        vector_push(&body->bounds, (struct dotnet_bound){offset, il_offset + IL_EPILOGUE});
    }
    if (bits.cursor.failed)
        body->bounds.count = 0;
}
