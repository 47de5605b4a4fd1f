#include "runtime/jvm/heap.h"

#include <string.h>
#include <sys/param.h>

enum { MOST_FIELDS = 256, MOST_ANCESTORS = 32 };
enum { HEADER_SIZE = 8, COMPACT_CLASS_SHIFT = 42 };

static uint64_t static_number(struct jvm jvm, enum jvm_fact fact, size_t size) {
    uint64_t address = jvm.heap->shape.facts[fact];
    return address ? jvm_number(jvm.memory, address, size) : 0;
}

static bool read_symbol(struct jvm jvm, uint64_t symbol, char out[JVM_NAME_SIZE]) {
    const uint64_t *facts = jvm.heap->shape.facts;
    size_t length = symbol ? jvm_number(jvm.memory, symbol + facts[JVM_SYMBOL_LENGTH], 2) : 0;
    length = MIN(length, JVM_NAME_SIZE - 1);
    out[length] = '\0';
    return length > 0 && runtime_read(jvm.memory, symbol + facts[JVM_SYMBOL_TEXT], out, length) &&
           strlen(out) == length;
}

/* HotSpot's UNSIGNED5: up to five bytes, none of them 0, of which a low one is the last. */
static uint32_t take_packed(struct jvm jvm, uint64_t *at) {
    enum { LOW_COUNT = 191, DIGIT_BITS = 6, LONGEST = 5 };
    uint32_t sum = 0, digit = LOW_COUNT;
    for (unsigned i = 0; i < LONGEST && digit >= LOW_COUNT; i++) {
        digit = (uint32_t)jvm_number(jvm.memory, (*at)++, 1) - 1;
        sum += digit << (DIGIT_BITS * i);
    }
    return sum;
}

struct field {
    uint32_t name; /* an index of the class's constants */
    uint32_t offset;
};

static struct field take_streamed_field(struct jvm jvm, uint64_t *at) {
    enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, COUNT };
    enum { HAVE_MORE = 1 << 0 | 1 << 2 | 1 << 4 }; /* initialized, generic and contended ones */
    uint32_t numbers[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        numbers[i] = take_packed(jvm, at);
    for (uint32_t more = numbers[FLAGS] & HAVE_MORE; more; more &= more - 1)
        take_packed(jvm, at);
    return (struct field){numbers[NAME], numbers[OFFSET]};
}

static struct field take_listed_field(struct jvm jvm, uint64_t *at) {
    enum { ACCESS, NAME, SIGNATURE, VALUE, LOW, HIGH, COUNT, TAG_BITS = 2 };
    uint16_t slots[COUNT];
    if (!runtime_read(jvm.memory, *at, slots, sizeof slots))
        return (struct field){0};
    *at += sizeof slots;
    return (struct field){slots[NAME], ((uint32_t)slots[HIGH] << 16 | slots[LOW]) >> TAG_BITS};
}

/* 0 if the class does not declare it. */
static uint32_t find_field(struct jvm jvm, uint64_t class, const char *name) {
    const uint64_t *facts = jvm.heap->shape.facts;
    if (!class)
        return 0;
    uint64_t constants = jvm_follow(jvm, class, JVM_CLASS_CONSTANTS) + facts[JVM_CONSTANTS_SIZE];
    uint64_t at = jvm_follow(jvm, class, JVM_CLASS_FIELDS) + sizeof(int32_t);
    bool is_stream = !facts[JVM_CLASS_FIELD_COUNT];
    size_t count = is_stream ? take_packed(jvm, &at)
                             : jvm_number(jvm.memory, class + facts[JVM_CLASS_FIELD_COUNT], 2);
    if (is_stream)
        take_packed(jvm, &at); /* how many the JVM has added after those */
    for (size_t i = 0; i < MIN(count, MOST_FIELDS); i++) {
        struct field field = (is_stream ? take_streamed_field : take_listed_field)(jvm, &at);
        char text[JVM_NAME_SIZE];
        if (read_symbol(jvm, jvm_pointer(jvm.memory, constants, field.name * sizeof at), text) &&
            strcmp(text, name) == 0)
            return field.offset;
    }
    return 0;
}

/* A flag goes when there is no choice any more. */
static bool is_set(struct jvm jvm, enum jvm_flag flag, bool if_absent) {
    uint64_t address = jvm.heap->shape.flags[flag];
    return address ? jvm_number(jvm.memory, address, sizeof(bool)) : if_absent;
}

static void read_flags(struct jvm jvm, struct jvm_heap *heap) {
    uint32_t version = static_number(jvm, JVM_VERSION, sizeof version);
    heap->has_narrow_oops = is_set(jvm, JVM_NARROW_OOPS, false);
    heap->has_narrow_classes = is_set(jvm, JVM_NARROW_CLASSES, true);
    heap->has_compact_headers = version > 23 && is_set(jvm, JVM_COMPACT_HEADERS, true);
    heap->has_shifted_colours = version >= 21 && is_set(jvm, JVM_USES_ZGC, false) &&
                                is_set(jvm, JVM_ZGC_IS_GENERATIONAL, true);
    heap->array_length = heap->has_compact_headers ? 8 : heap->has_narrow_classes ? 12 : 16;
    heap->array_bytes = roundup(heap->array_length + 4, version >= 23 ? 4 : 8);
}

bool jvm_has_started(const struct runtime_memory *memory, const struct jvm_shape *shape) {
    uint64_t list = jvm_pointer(memory, shape->facts[JVM_THREAD_LIST], 0);
    uint64_t threads = jvm_pointer(memory, list, shape->facts[JVM_LIST_THREADS]);
    return jvm_pointer(memory, jvm_pointer(memory, threads, 0), shape->facts[JVM_THREAD_OBJECT]);
}

bool jvm_heap_read(const struct runtime_memory *memory, const struct jvm_shape *shape,
                   struct jvm_heap *out) {
    *out = (struct jvm_heap){*shape};
    struct jvm jvm = {memory, out};
    read_flags(jvm, out);
    out->oop_base = static_number(jvm, JVM_OOP_BASE, sizeof(uint64_t));
    out->oop_shift = static_number(jvm, JVM_OOP_SHIFT, 1) % 32;
    out->class_base = static_number(jvm, JVM_CLASS_BASE, sizeof(uint64_t));
    out->class_shift = static_number(jvm, JVM_CLASS_SHIFT, 1) % 32;
    uint64_t thread = out->thread_class = static_number(jvm, JVM_THREAD_CLASS, sizeof thread);
    uint64_t string = out->string_class = static_number(jvm, JVM_STRING_CLASS, sizeof string);
    uint64_t holder = static_number(jvm, JVM_HOLDER_CLASS, sizeof holder);
    out->thread.name = find_field(jvm, thread, "name");
    out->thread.native = find_field(jvm, thread, "eetop");
    out->thread.blocker = find_field(jvm, thread, "parkBlocker");
    out->thread.holder = find_field(jvm, thread, "holder");
    out->thread.status = find_field(jvm, holder ?: thread, "threadStatus");
    out->string.bytes = find_field(jvm, string, "value");
    out->string.coder = find_field(jvm, string, "coder");
    return out->thread.name && out->thread.native && out->thread.blocker && out->thread.status &&
           out->string.bytes && out->string.coder;
}

/* On x86 the address stands just above the one bit that says when it was last remapped. */
static uint64_t wide_oop(struct jvm jvm, uint64_t address, uint64_t offset) {
    enum { REMAPPED_BITS = 0xf << 12 };
    uint64_t oop = jvm_pointer(jvm.memory, address, offset);
    if (!jvm.heap->has_shifted_colours)
        return oop;
    return oop & REMAPPED_BITS ? oop >> (__builtin_ctzll(oop & REMAPPED_BITS) + 1) & ~UINT64_C(7)
                               : 0;
}

uint64_t jvm_handle(struct jvm jvm, uint64_t address, enum jvm_fact field) {
    return wide_oop(jvm, jvm_follow(jvm, address, field), 0);
}

uint64_t jvm_field(struct jvm jvm, uint64_t object, uint32_t offset) {
    if (!jvm.heap->has_narrow_oops)
        return wide_oop(jvm, object, offset);
    uint64_t narrow = object ? jvm_number(jvm.memory, object + offset, sizeof(uint32_t)) : 0;
    return narrow ? jvm.heap->oop_base + (narrow << jvm.heap->oop_shift) : 0;
}

uint64_t jvm_class_of(struct jvm jvm, uint64_t object) {
    const struct jvm_heap *heap = jvm.heap;
    if (!heap->has_narrow_classes || !object)
        return jvm_pointer(jvm.memory, object, HEADER_SIZE);
    uint64_t narrow = heap->has_compact_headers
                          ? jvm_pointer(jvm.memory, object, 0) >> COMPACT_CLASS_SHIFT
                          : jvm_number(jvm.memory, object + HEADER_SIZE, sizeof(uint32_t));
    return narrow ? heap->class_base + (narrow << heap->class_shift) : 0;
}

bool jvm_class_extends(struct jvm jvm, uint64_t class, uint64_t ancestor) {
    for (unsigned depth = 0; class && class != ancestor && depth < MOST_ANCESTORS; depth++)
        class = jvm_follow(jvm, class, JVM_CLASS_SUPER);
    return class == ancestor;
}

bool jvm_class_name(struct jvm jvm, uint64_t class, char out[JVM_NAME_SIZE]) {
    if (!read_symbol(jvm, jvm_follow(jvm, class, JVM_CLASS_NAME), out))
        return false;
    for (char *letter = out; *letter; letter++)
        *letter = *letter == '/' ? '.' : *letter;
    return true;
}

static size_t put_utf8(uint32_t code, char *out) {
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(size == 1 ? code : 0xf00 >> size | code);
    return size;
}

static bool is_surrogate(uint32_t unit, uint32_t first) { return (unit & 0xfc00) == first; }

bool jvm_string(struct jvm jvm, uint64_t object, char out[JVM_NAME_SIZE]) {
    enum { HIGH = 0xd800, LOW = 0xdc00, REPLACEMENT = 0xfffd, LONGEST_CODE = 4 };
    const struct jvm_heap *heap = jvm.heap;
    uint64_t array = jvm_field(jvm, object, heap->string.bytes);
    if (!array || jvm_class_of(jvm, object) != heap->string_class)
        return false;
    union {
        uint8_t narrow[2 * JVM_NAME_SIZE];
        uint16_t wide[JVM_NAME_SIZE];
    } units;
    size_t size = jvm_number(jvm.memory, array + heap->array_length, sizeof(uint32_t));
    size = MIN(size, sizeof units);
    if (size > 0 && !runtime_read(jvm.memory, array + heap->array_bytes, &units, size))
        return false;
    bool is_wide = jvm_number(jvm.memory, object + heap->string.coder, 1);
    size_t count = size >> is_wide, length = 0;
    for (size_t i = 0; i < count && length + LONGEST_CODE < JVM_NAME_SIZE; i++) {
        uint32_t code = is_wide ? units.wide[i] : units.narrow[i];
        if (is_surrogate(code, HIGH) && i + 1 < count && is_surrogate(units.wide[i + 1], LOW))
            code = 0x10000 + ((code - HIGH) << 10) + (units.wide[++i] - LOW);
        else if (is_surrogate(code, HIGH) || is_surrogate(code, LOW))
            code = REPLACEMENT;
        length += put_utf8(code, out + length);
    }
    out[length] = '\0';
    return true;
}
