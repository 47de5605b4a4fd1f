/* Where HotSpot keeps its threads, classes and monitors, as the tables that it exports for
 * debuggers say. Nothing in this folder allocates or keeps state, so hooks can use it too. */
#pragma once

#include "runtime/hotspot/tables.h"

#define JVM_HOME_SYMBOL "gHotSpotVMStructs"

/* The offset of a field, the address of a static one, or the size of a type. */
enum jvm_fact {
    JVM_VERSION,
    JVM_FLAGS,
    JVM_FLAG_COUNT,
    JVM_FLAG_NAME,
    JVM_FLAG_VALUE,
    JVM_FLAG_SIZE,
    JVM_OOP_BASE,
    JVM_OOP_SHIFT,
    JVM_CLASS_BASE,
    JVM_CLASS_SHIFT,
    JVM_THREAD_CLASS,
    JVM_STRING_CLASS,
    JVM_MIRRORED_CLASS,
    JVM_CLASS_NAME,
    JVM_CLASS_SUPER,
    JVM_CLASS_CONSTANTS,
    JVM_CLASS_FIELDS,
    JVM_CONSTANTS_SIZE,
    JVM_SYMBOL_LENGTH,
    JVM_SYMBOL_TEXT,
    JVM_THREAD_LIST,
    JVM_LIST_LENGTH,
    JVM_LIST_THREADS,
    JVM_THREAD_OBJECT,
    JVM_THREAD_NATIVE,
    JVM_THREAD_ENTERS,
    JVM_THREAD_AWAITS,
    JVM_NATIVE_TID,
    JVM_MONITOR_OBJECT,
    JVM_COUNTERS_START,
    JVM_COUNTERS_TOP,
    JVM_FIRST_OPTIONAL,
    JVM_CLASS_FIELD_COUNT = JVM_FIRST_OPTIONAL, /* where fields are an array, and no stream */
    JVM_HOLDER_CLASS,                           /* of a thread's less used fields */
    JVM_FACT_COUNT,
};

enum jvm_flag {
    JVM_NARROW_OOPS,
    JVM_NARROW_CLASSES,
    JVM_COMPACT_HEADERS,
    JVM_USES_ZGC,
    JVM_ZGC_IS_GENERATIONAL,
    JVM_KNOWN_FLAG_COUNT,
};

/* Both have 0 for what this version lacks. */
struct jvm_shape {
    uint64_t facts[JVM_FACT_COUNT];
    uint64_t flags[JVM_KNOWN_FLAG_COUNT]; /* the addresses of their values */
};

/* False if the tables cannot be read, are not filled in yet, or lack something. */
bool jvm_shape_read(const struct hotspot_library *library, struct jvm_shape *out);

/* An unsigned number of `size` bytes; 0 if it cannot be read. */
static inline uint64_t jvm_number(const struct runtime_memory *memory, uint64_t address,
                                  size_t size) {
    uint64_t number = 0;
    return runtime_read(memory, address, &number, size) ? number : 0;
}

/* What follows `address` by `offset` points to; 0 if `address` is. */
static inline uint64_t jvm_pointer(const struct runtime_memory *memory, uint64_t address,
                                   uint64_t offset) {
    return address ? jvm_number(memory, address + offset, sizeof address) : 0;
}
