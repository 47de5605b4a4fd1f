/* Java objects and their classes. A collector may move an object at any time, so what is read from
 * one may be stale or nonsense: callers check it against something that they know. */
#pragma once

#include "runtime/jvm/shape.h"

struct jvm_heap {
    struct jvm_shape shape;
    uint64_t oop_base, class_base;
    unsigned oop_shift, class_shift;
    bool has_narrow_oops, has_narrow_classes, has_compact_headers;
    bool has_shifted_colours; /* in its pointers, as generational ZGC has */
    uint32_t array_length, array_bytes;
    uint64_t thread_class, string_class;
    /* Offsets of fields. Without a `holder`, the status is in the thread itself. */
    struct {
        uint32_t name, native, blocker, holder, status;
    } thread;
    struct {
        uint32_t bytes, coder;
    } string;
};

/* Its memory, and how that is laid out. */
struct jvm {
    const struct runtime_memory *memory;
    const struct jvm_heap *heap;
};

/* Whether the JVM has come far enough for `jvm_heap_read`. */
bool jvm_has_started(const struct runtime_memory *memory, const struct jvm_shape *shape);

bool jvm_heap_read(const struct runtime_memory *memory, const struct jvm_shape *shape,
                   struct jvm_heap *out);

/* A pointer in one of the JVM's own structures. All of these pass a 0 on. */
static inline uint64_t jvm_follow(struct jvm jvm, uint64_t address, enum jvm_fact field) {
    return jvm_pointer(jvm.memory, address, jvm.heap->shape.facts[field]);
}

/* The object behind a handle in such a structure, and that in a field of another object. */
uint64_t jvm_handle(struct jvm jvm, uint64_t address, enum jvm_fact field);
uint64_t jvm_field(struct jvm jvm, uint64_t object, uint32_t offset);

uint64_t jvm_class_of(struct jvm jvm, uint64_t object);
bool jvm_class_extends(struct jvm jvm, uint64_t class, uint64_t ancestor);

enum { JVM_NAME_SIZE = 256 }; /* longer names are cut */

/* As in "java.util.Map$Entry". */
bool jvm_class_name(struct jvm jvm, uint64_t class, char out[JVM_NAME_SIZE]);

/* As UTF-8, up to its first zero. False if the object is no string. */
bool jvm_string(struct jvm jvm, uint64_t object, char out[JVM_NAME_SIZE]);
