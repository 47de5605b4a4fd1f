#include "base/packed.h"

#include "base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a number is the start of a word");

/* A whole word is read at each number, and so at the last. */
static size_t size_of(const struct packed *packed) {
    return packed->width > 0 ? packed->capacity * packed->width + sizeof(uint64_t) : 0;
}

void packed_reserve(struct packed *packed, size_t capacity) {
    size_t old_size = size_of(packed);
    packed->capacity = MAX(packed->capacity, capacity);
    packed->bytes = memory_resize_sparse(packed->bytes, old_size, size_of(packed));
}

void packed_deinit(struct packed *packed) {
    memory_resize_sparse(packed->bytes, size_of(packed), 0);
    *packed = (struct packed){0};
}

void packed_admit(struct packed *packed, uint64_t number) {
    if (number <= packed->limit)
        return;
    size_t bits = 64 - __builtin_clzll(number);
    struct packed old = *packed;
    packed->limit = UINT64_MAX >> (64 - bits);
    if (bits <= 8 * old.width)
        return;
    packed->width = howmany(bits, 8);
    packed->bytes = memory_resize_sparse(NULL, 0, size_of(packed));
    for (size_t i = 0; old.bytes && i < old.capacity; i++)
        if (packed_get(&old, i))
            packed_set_last(packed, i, packed_get(&old, i));
    packed_deinit(&old);
}

void packed_set(struct packed *packed, size_t index, uint64_t number) {
    if (!number && !packed_get(packed, index))
        return;
    packed_admit(packed, number);
    uint8_t *bytes = packed->bytes + index * packed->width;
    for (size_t i = 0, width = packed->width; i < width; i++, number >>= 8)
        bytes[i] = number;
}

void packed_read(const struct packed *packed, size_t first, size_t count, uint64_t *numbers) {
    const struct packed own = *packed; /* which `numbers` cannot overlap */
    for (size_t i = 0; i < count; i++)
        numbers[i] = packed_get(&own, first + i);
}

void packed_write(struct packed *packed, size_t first, size_t count, const uint64_t *numbers) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= numbers[i];
    packed_admit(packed, bits);
    const struct packed own = *packed;
    size_t i = 0;
    for (; bits && i + sizeof *numbers < count; i++) /* each spills into those that follow */
        memcpy(own.bytes + (first + i) * own.width, &numbers[i], sizeof *numbers);
    for (; own.bytes && i < count; i++)
        packed_set(packed, first + i, numbers[i]);
}
