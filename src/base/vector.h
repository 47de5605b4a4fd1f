/* Growable arrays of any type. A zeroed vector is empty. Growth moves the items, so keep indexes
 * rather than pointers across a push. The macros take a pointer to the vector and may evaluate
 * it more than once. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *vector_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size);
void *vector_resize_(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);

#define VECTOR_ITEM_SIZE_(vector) sizeof(__typeof__(*(vector)->items))

#define vector_reserve(vector, wanted)                                                             \
    ((wanted) > (vector)->capacity                                                                 \
         ? (void)((vector)->items = vector_grow_((vector)->items, &(vector)->capacity, wanted,     \
                                                 VECTOR_ITEM_SIZE_(vector)))                       \
         : (void)0)

/* The item may be a compound literal, and may itself come from the vector. */
#define vector_push(vector, ...)                                                                   \
    ({                                                                                             \
        __typeof__(*(vector)->items) pushed_ = __VA_ARGS__;                                        \
        vector_reserve(vector, (vector)->count + 1);                                               \
        (void)((vector)->items[(vector)->count++] = pushed_);                                      \
    })

/* New items are zeroed. */
#define vector_resize(vector, wanted)                                                              \
    ((void)((vector)->items =                                                                      \
                vector_resize_((vector)->items, &(vector)->count, &(vector)->capacity, wanted,     \
                               VECTOR_ITEM_SIZE_(vector))))

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, VECTOR_ITEM_SIZE_(vector), compare)             \
         : (void)0)

/* Declares `item` as a pointer to each element in turn. */
#define vector_each(item, vector)                                                                  \
    for (__typeof__(*(vector)->items) *item = (vector)->items;                                     \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_deinit(vector)                                                                      \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))

/* AUTO(vector): every vector starts with its `items`. */
static inline void auto_vector(void *vector) {
    void *items;
    __builtin_memcpy(&items, vector, sizeof items);
    free(items);
}
