#include "base/vector.h"

#include "base/memory.h"

void *vector_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    *capacity = MAX(wanted, MAX(2 * *capacity, 8));
    return memory_resize(items, *capacity, item_size);
}

void *vector_resize_(void *items, size_t *count, size_t *capacity, size_t wanted,
                     size_t item_size) {
    if (wanted > *capacity)
        items = vector_grow_(items, capacity, wanted, item_size);
    if (wanted > *count)
        memory_clear((char *)items + *count * item_size, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}
