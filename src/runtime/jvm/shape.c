#include "runtime/jvm/shape.h"

#include "base/macros.h"

#include <string.h>

enum { MOST_FLAGS = 1 << 14 };

#define KNOWN_CLASS(name) "_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]"

#define AT(fact) ((fact) * sizeof(uint64_t))

static const struct hotspot_wish wishes[] = {
    {"Abstract_VM_Version", "_vm_major_version", AT(JVM_VERSION)},
    {"JVMFlag", "flags", AT(JVM_FLAGS)},
    {"JVMFlag", "numFlags", AT(JVM_FLAG_COUNT)},
    {"JVMFlag", "_name", AT(JVM_FLAG_NAME)},
    {"JVMFlag", "_addr", AT(JVM_FLAG_VALUE)},
    {"JVMFlag", NULL, AT(JVM_FLAG_SIZE)},
    {"CompressedOops", "_narrow_oop._base", AT(JVM_OOP_BASE)},
    {"CompressedOops", "_base", AT(JVM_OOP_BASE)},
    {"CompressedOops", "_narrow_oop._shift", AT(JVM_OOP_SHIFT)},
    {"CompressedOops", "_shift", AT(JVM_OOP_SHIFT)},
    {"CompressedKlassPointers", "_narrow_klass._base", AT(JVM_CLASS_BASE)},
    {"CompressedKlassPointers", "_base", AT(JVM_CLASS_BASE)},
    {"CompressedKlassPointers", "_narrow_klass._shift", AT(JVM_CLASS_SHIFT)},
    {"CompressedKlassPointers", "_shift", AT(JVM_CLASS_SHIFT)},
    {"vmClasses", KNOWN_CLASS("Thread"), AT(JVM_THREAD_CLASS)},
    {"vmClasses", KNOWN_CLASS("String"), AT(JVM_STRING_CLASS)},
    {"vmClasses", KNOWN_CLASS("Thread_FieldHolder"), AT(JVM_HOLDER_CLASS)},
    {"java_lang_Class", "_klass_offset", AT(JVM_MIRRORED_CLASS)},
    {"Klass", "_name", AT(JVM_CLASS_NAME)},
    {"Klass", "_super", AT(JVM_CLASS_SUPER)},
    {"InstanceKlass", "_constants", AT(JVM_CLASS_CONSTANTS)},
    {"InstanceKlass", "_fields", AT(JVM_CLASS_FIELDS)},
    {"InstanceKlass", "_fieldinfo_stream", AT(JVM_CLASS_FIELDS)},
    {"InstanceKlass", "_java_fields_count", AT(JVM_CLASS_FIELD_COUNT)},
    {"ConstantPool", NULL, AT(JVM_CONSTANTS_SIZE)},
    {"Symbol", "_length", AT(JVM_SYMBOL_LENGTH)},
    {"Symbol", "_body", AT(JVM_SYMBOL_TEXT)},
    {"ThreadsSMRSupport", "_java_thread_list", AT(JVM_THREAD_LIST)},
    {"ThreadsList", "_length", AT(JVM_LIST_LENGTH)},
    {"ThreadsList", "_threads", AT(JVM_LIST_THREADS)},
    {"JavaThread", "_threadObj", AT(JVM_THREAD_OBJECT)},
    {"JavaThread", "_osthread", AT(JVM_THREAD_NATIVE)},
    {"Thread", "_osthread", AT(JVM_THREAD_NATIVE)},
    {"JavaThread", "_current_pending_monitor", AT(JVM_THREAD_ENTERS)},
    {"JavaThread", "_current_waiting_monitor", AT(JVM_THREAD_AWAITS)},
    {"OSThread", "_thread_id", AT(JVM_NATIVE_TID)},
    {"ObjectMonitor", "_object", AT(JVM_MONITOR_OBJECT)},
    {"PerfMemory", "_start", AT(JVM_COUNTERS_START)},
    {"PerfMemory", "_top", AT(JVM_COUNTERS_TOP)},
};

static const char *const flag_names[JVM_KNOWN_FLAG_COUNT] = {
    [JVM_NARROW_OOPS] = "UseCompressedOops",
    [JVM_NARROW_CLASSES] = "UseCompressedClassPointers",
    [JVM_COMPACT_HEADERS] = "UseCompactObjectHeaders",
    [JVM_USES_ZGC] = "UseZGC",
    [JVM_ZGC_IS_GENERATIONAL] = "ZGenerational",
};

static void find_flags(const struct hotspot_library *library, struct jvm_shape *shape) {
    const struct runtime_memory *memory = &library->memory;
    const uint64_t *facts = shape->facts;
    uint64_t flag = jvm_pointer(memory, facts[JVM_FLAGS], 0);
    size_t count = jvm_pointer(memory, facts[JVM_FLAG_COUNT], 0);
    for (size_t i = 0; i < count && i < MOST_FLAGS; i++, flag += facts[JVM_FLAG_SIZE]) {
        const char *name =
            hotspot_constant_text(library, jvm_pointer(memory, flag, facts[JVM_FLAG_NAME]));
        for (size_t known = 0; known < JVM_KNOWN_FLAG_COUNT; known++)
            if (strcmp(name, flag_names[known]) == 0)
                shape->flags[known] = jvm_pointer(memory, flag, facts[JVM_FLAG_VALUE]);
    }
}

bool jvm_shape_read(const struct hotspot_library *library, struct jvm_shape *out) {
    *out = (struct jvm_shape){0};
    if (!hotspot_look_up(library, wishes, COUNT_OF(wishes), out->facts))
        return false;
    for (size_t fact = 0; fact < JVM_FACT_COUNT; fact++) {
        if (out->facts[fact] != HOTSPOT_ABSENT)
            continue;
        if (fact < JVM_FIRST_OPTIONAL)
            return false;
        out->facts[fact] = 0;
    }
    find_flags(library, out);
    return out->flags[JVM_NARROW_OOPS];
}
