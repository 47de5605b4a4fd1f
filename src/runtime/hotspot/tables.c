#include "runtime/hotspot/tables.h"

#include "base/cursor.h"

enum { MAX_ENTRY_COUNT = 1 << 14, MAX_ENTRY_SIZE = 128, CHUNK_SIZE = 2048 };

/* The exported variables that give a table's address and the places in its entries. */
enum column { START, STRIDE, TYPE, VALUE, FIELD, IS_STATIC, ADDRESS, COLUMN_COUNT };

static const char *const field_table[COLUMN_COUNT] = {
    "gHotSpotVMStructs",
    "gHotSpotVMStructEntryArrayStride",
    "gHotSpotVMStructEntryTypeNameOffset",
    "gHotSpotVMStructEntryOffsetOffset",
    "gHotSpotVMStructEntryFieldNameOffset",
    "gHotSpotVMStructEntryIsStaticOffset",
    "gHotSpotVMStructEntryAddressOffset",
};

static const char *const type_table[COLUMN_COUNT] = {
    "gHotSpotVMTypes",
    "gHotSpotVMTypeEntryArrayStride",
    "gHotSpotVMTypeEntryTypeNameOffset",
    "gHotSpotVMTypeEntrySizeOffset",
};

struct search {
    const struct hotspot_library *library;
    const struct hotspot_wish *wishes;
    size_t count;
    char *answers;
};

const char *hotspot_constant_text(const struct hotspot_library *library, uint64_t address) {
    struct cursor cursor =
        cursor_over(elf_image_bytes_at(library->image, address - library->load_bias));
    return cursor_string(&cursor);
}

static uint64_t cell(struct bytes entry, uint64_t offset) {
    struct cursor cursor = cursor_over(entry);
    cursor_seek(&cursor, offset);
    return cursor_u64(&cursor);
}

static void answer(const struct search *search, const char *type, const char *field,
                   uint64_t value) {
    for (const struct hotspot_wish *wish = search->wishes; wish < search->wishes + search->count;
         wish++)
        if (strcmp(wish->field ?: "", field) == 0 && strcmp(wish->type, type) == 0)
            memcpy(search->answers + wish->slot, &value, sizeof value);
}

static bool search_table(const struct search *search, const char *const *exports) {
    const struct hotspot_library *library = search->library;
    uint64_t columns[COLUMN_COUNT] = {0};
    for (size_t i = 0; i < COLUMN_COUNT && exports[i]; i++) {
        uint64_t address = elf_image_export(library->image, exports[i]);
        if (!address || !runtime_read(&library->memory, library->load_bias + address, &columns[i],
                                      sizeof columns[i]))
            return false;
    }
    uint64_t stride = columns[STRIDE];
    if (stride == 0 || stride > MAX_ENTRY_SIZE)
        return false;
    uint8_t chunk[CHUNK_SIZE];
    for (size_t i = 0, per_chunk = sizeof chunk / stride; i < MAX_ENTRY_COUNT; i++) {
        if (i % per_chunk == 0 &&
            !runtime_read(&library->memory, columns[START] + i * stride, chunk, sizeof chunk))
            return false;
        struct bytes entry = bytes_of(chunk + i % per_chunk * stride, stride);
        if (cell(entry, columns[TYPE]) == 0)
            return i > 0;
        bool has_fields = exports[FIELD];
        bool is_static = has_fields && (uint32_t)cell(entry, columns[IS_STATIC]);
        answer(search, hotspot_constant_text(library, cell(entry, columns[TYPE])),
               has_fields ? hotspot_constant_text(library, cell(entry, columns[FIELD])) : "",
               cell(entry, columns[is_static ? ADDRESS : VALUE]));
    }
    return false;
}

bool hotspot_look_up(const struct hotspot_library *library, const struct hotspot_wish *wishes,
                     size_t count, void *answers) {
    struct search search = {library, wishes, count, answers};
    for (size_t i = 0; i < count; i++)
        memcpy(search.answers + wishes[i].slot, &(uint64_t){HOTSPOT_ABSENT}, sizeof(uint64_t));
    return search_table(&search, field_table) && search_table(&search, type_table);
}
