#include "runtime/dotnet/precompiled.h"

#include "base/memory.h"
#include "runtime/dotnet/names.h"

enum {
    MAGIC = 0x525452,
    MACHINE_LINUX_X86_64 = 0x8664 ^ 0x7b79,
    FIRST_VERSION = 9,
    PACKING_VERSION = 16,
    LAST_VERSION = 16,
    BLOCK_SIZE = 16, /* of a sparse array */
};

enum section {
    SECTION_FUNCTIONS = 102,
    SECTION_METHODS = 103,
    SECTION_DEBUG_INFO = 105,
    SECTION_INSTANCES = 109,
};

enum signature_flag {
    HAS_ARGUMENTS = 0x04,
    NAMES_SLOT = 0x08,
    NAMES_REFERENCE = 0x10,
    IS_CONSTRAINED = 0x20,
    HAS_OWNER = 0x40,
    CHANGES_MODULE = 0x80,
};

enum { ELEMENT_INSTANCE = 0x15, ELEMENT_OF_MODULE = 0x3f };

/* The low bits of the first byte say how many more follow. */
static uint32_t read_number(struct cursor *cursor, bool is_signed) {
    uint32_t value = cursor_u8(cursor);
    unsigned size = __builtin_ctz(~value) + 1;
    if (size > 4)
        return cursor_u32(cursor);
    for (unsigned i = 1; i < size; i++)
        value |= (uint32_t)cursor_u8(cursor) << 8 * i;
    value >>= size;
    return is_signed && value >> (7 * size - 1) ? value | UINT32_MAX << 7 * size : value;
}

/* Goes to where an entry of a table of offsets leads. Its entries have 2^`width` bytes. */
static void follow(struct cursor *cursor, uint64_t table, unsigned width, uint64_t index) {
    cursor_seek(cursor, table + (index << width));
    uint32_t offset = width == 0   ? cursor_u8(cursor)
                      : width == 1 ? cursor_u16(cursor)
                                   : cursor_u32(cursor);
    cursor_seek(cursor, table + offset);
}

/* Each block of a sparse array is a binary tree. */
static bool find_element(struct bytes array, uint32_t index, struct cursor *cursor) {
    *cursor = cursor_over(array);
    uint32_t header = read_number(cursor, false);
    if (index >= header >> 2)
        return false;
    follow(cursor, cursor->offset, header & 3, index / BLOCK_SIZE);
    for (uint32_t bit = BLOCK_SIZE / 2; bit > 0; bit /= 2) {
        size_t start = cursor->offset;
        uint32_t node = read_number(cursor, false);
        if (!(node & (index & bit ? 2 : 1)))
            return !cursor->failed && node == index % BLOCK_SIZE << 2; /* a lone leaf */
        if (index & bit)
            cursor_seek(cursor, start + (node >> 2));
    }
    return !cursor->failed;
}

static bool add_entry(struct precompiled *precompiled, struct cursor *cursor, uint32_t row) {
    uint32_t entry = read_number(cursor, false), index = entry >> (entry & 1 ? 2 : 1);
    if (cursor->failed || index >= precompiled->count || row == 0)
        return false;
    precompiled->methods[index] = row;
    return true;
}

static bool add_methods(struct precompiled *precompiled, struct bytes array) {
    struct cursor cursor = cursor_over(array);
    uint64_t count = read_number(&cursor, false) >> 2;
    for (uint32_t i = 0; i < MIN(count, array.size * BLOCK_SIZE); i++)
        if (find_element(array, i, &cursor) && !add_entry(precompiled, &cursor, i + 1))
            return false;
    return true;
}

static bool is_foreign_type(struct cursor signature) {
    uint8_t element = cursor_u8(&signature);
    return (element == ELEMENT_INSTANCE ? cursor_u8(&signature) : element) == ELEMENT_OF_MODULE;
}

static uint32_t read_signature(struct cursor *cursor) {
    uint32_t flags = metadata_read_number(cursor);
    bool is_foreign = flags & (CHANGES_MODULE | NAMES_SLOT | NAMES_REFERENCE);
    if (flags & CHANGES_MODULE)
        metadata_read_number(cursor);
    if (flags & HAS_OWNER) {
        is_foreign |= is_foreign_type(*cursor);
        dotnet_skip_type(cursor);
    }
    uint32_t row = metadata_read_number(cursor);
    uint32_t count = flags & HAS_ARGUMENTS ? metadata_read_number(cursor) : 0;
    for (count += (flags & IS_CONSTRAINED) != 0; count > 0 && !cursor->failed; count--)
        dotnet_skip_type(cursor);
    return is_foreign ? FOREIGN_METHOD : row;
}

/* The buckets of the hash table lie end to end. The signatures lie outside it. */
static bool add_instances(struct precompiled *precompiled, uint32_t rva) {
    const struct pe_image *image = precompiled->image;
    struct cursor cursor = cursor_over(pe_image_bytes_at(image, rva));
    uint8_t header = cursor_u8(&cursor);
    struct cursor end = cursor;
    follow(&end, 1, header & 3, UINT64_C(1) << MIN(header >> 2, 32));
    for (follow(&cursor, 1, header & 3, 0); cursor.offset < end.offset;) {
        cursor_skip(&cursor, 1); /* a part of the hash */
        uint32_t origin = rva + cursor.offset;
        struct cursor entry =
            cursor_over(pe_image_bytes_at(image, origin + read_number(&cursor, true)));
        if (!add_entry(precompiled, &entry, read_signature(&entry)))
            return false;
    }
    return !cursor.failed && !end.failed;
}

bool precompiled_init(struct precompiled *precompiled, const struct pe_image *image) {
    *precompiled = (struct precompiled){image};
    struct cursor cursor = cursor_over(pe_image_bytes_at(image, image->native_header_rva));
    uint32_t magic = cursor_u32(&cursor), version = cursor_u16(&cursor), instances_rva = 0;
    if (magic != MAGIC || image->machine != MACHINE_LINUX_X86_64 || version < FIRST_VERSION ||
        version > LAST_VERSION)
        return false;
    cursor_skip(&cursor, 6);
    struct bytes methods = {0};
    for (uint32_t left = cursor_u32(&cursor); left > 0 && !cursor.failed; left--) {
        uint32_t type = cursor_u32(&cursor), rva = cursor_u32(&cursor), size = cursor_u32(&cursor);
        struct bytes bytes = bytes_slice(pe_image_bytes_at(image, rva), 0, size);
        if (type == SECTION_FUNCTIONS)
            precompiled->functions = bytes;
        else if (type == SECTION_METHODS)
            methods = bytes;
        else if (type == SECTION_DEBUG_INFO)
            precompiled->debug_info = bytes;
        else if (type == SECTION_INSTANCES)
            instances_rva = rva;
    }
    precompiled->packs_bounds = version >= PACKING_VERSION;
    precompiled->count = precompiled->functions.size / sizeof(struct dotnet_function);
    precompiled->methods = NEW_ARRAY(uint32_t, precompiled->count + 1);
    /* A method that was missed would pass for a catch block of the one before it. */
    if (!cursor.failed && add_methods(precompiled, methods) &&
        (!instances_rva || add_instances(precompiled, instances_rva)))
        return true;
    precompiled_deinit(precompiled);
    return false;
}

void precompiled_deinit(struct precompiled *precompiled) {
    free(precompiled->methods);
    *precompiled = (struct precompiled){0};
}

static struct dotnet_function function_at(const struct precompiled *precompiled, uint32_t index) {
    struct dotnet_function function;
    struct cursor cursor = cursor_over(precompiled->functions);
    cursor_seek(&cursor, index * sizeof function);
    cursor_copy(&cursor, &function, sizeof function);
    return function;
}

static bool continues_method(const struct precompiled *precompiled, uint32_t index) {
    return index > 0 && index < precompiled->count && !precompiled->methods[index] &&
           function_at(precompiled, index).begin == function_at(precompiled, index - 1).end;
}

bool precompiled_find(const struct precompiled *precompiled, uint32_t rva,
                      struct precompiled_method *out) {
    uint32_t low = 0, high = precompiled->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (function_at(precompiled, middle).begin <= rva)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || rva >= function_at(precompiled, low - 1).end)
        return false;
    uint32_t index = low - 1;
    while (low - index < DOTNET_PART_LIMIT && continues_method(precompiled, index))
        index--;
    *out = (struct precompiled_method){index, function_at(precompiled, index).begin,
                                       precompiled->methods[index]};
    return out->row != 0;
}

static void read_bounds(const struct precompiled *precompiled, uint32_t index,
                        struct dotnet_body *out) {
    struct cursor cursor;
    if (!find_element(precompiled->debug_info, index, &cursor))
        return;
    size_t start = cursor.offset;
    uint32_t distance = read_number(&cursor, false); /* back to a method that has the same */
    if (distance > 0)
        cursor_seek(&cursor, start - distance);
    dotnet_body_read_bounds(out, cursor_bytes(&cursor, cursor_left(&cursor)),
                            precompiled->packs_bounds);
}

bool precompiled_read(const struct precompiled *precompiled, struct precompiled_method method,
                      struct dotnet_body *out) {
    uint32_t index = method.index;
    do {
        struct dotnet_function function = function_at(precompiled, index);
        if (!dotnet_body_add_part(out, function.begin - method.rva, function.end - method.rva,
                                  pe_image_bytes_at(precompiled->image, function.unwind_info)))
            return false;
    } while (continues_method(precompiled, ++index));
    struct bytes code = bytes_slice(pe_image_bytes_at(precompiled->image, method.rva), 0,
                                    vector_last(&out->parts)->end);
    buffer_append(&out->code, code.data, code.size);
    read_bounds(precompiled, method.index, out);
    return code.size > 0;
}
