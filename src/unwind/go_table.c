#include "unwind/go_table.h"

#include "base/cursor.h"

#include <elf.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum { FLAG_TOP_FRAME = 1, FLAG_SP_WRITE = 2 };
enum { TEXT_IN_HEADER = 2, TEXT_IN_MODULE_DATA = 22 }; /* places, counted in pointers */

static struct cursor cursor_at(struct bytes bytes, uint64_t offset) {
    struct cursor cursor = cursor_over(bytes);
    cursor_seek(&cursor, offset);
    return cursor;
}

static uint32_t u32_at(struct bytes array, uint64_t index) {
    struct cursor cursor = cursor_at(array, index * sizeof(uint32_t));
    return cursor_u32(&cursor);
}

static const char *string_at(struct bytes strings, uint64_t offset) {
    struct cursor cursor = cursor_at(strings, offset);
    return cursor_string(&cursor);
}

static uint64_t read_pointer(struct cursor *cursor, const struct elf_image *image) {
    return image->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* Some linkers leave a pointer 0 in the file, and put its value in the relocation alone. */
static uint64_t pointer_in(const struct elf_image *image, struct elf_region region,
                           uint64_t offset) {
    struct cursor cursor = cursor_at(region.bytes, offset);
    uint64_t value = read_pointer(&cursor, image), address = region.address + offset;
    if (value != 0 || cursor.failed)
        return value;
    cursor = cursor_over(elf_image_section(image, ".rela.dyn").bytes);
    while (cursor_left(&cursor) > 0) {
        Elf64_Rela relocation;
        cursor_copy(&cursor, &relocation, sizeof relocation);
        if (relocation.r_offset == address)
            return relocation.r_addend;
    }
    return 0;
}

/* Go 1.26 moved it from the table's header to the runtime's description of the module. */
static uint64_t find_text_address(const struct elf_image *image, struct elf_region table) {
    unsigned size = image->is_64_bit ? 8 : 4;
    struct elf_region module = elf_image_section(image, ".go.module");
    if (module.bytes.size > 0)
        return pointer_in(image, module, 0) == table.address
                   ? pointer_in(image, module, TEXT_IN_MODULE_DATA * size)
                   : 0;
    return pointer_in(image, table, 8 + TEXT_IN_HEADER * size);
}

static bool read_header(const struct elf_image *image, struct elf_region region,
                        struct go_table *table) {
    struct cursor cursor = cursor_over(region.bytes);
    uint32_t magic = cursor_u32(&cursor);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&cursor) != 0)
        return false;
    table->has_start_lines = magic == MAGIC_1_20;
    table->instruction_unit = cursor_u8(&cursor);
    if (cursor_u8(&cursor) != (image->is_64_bit ? 8 : 4) || table->instruction_unit == 0)
        return false;
    table->function_count = read_pointer(&cursor, image);
    read_pointer(&cursor, image); /* the number of files */
    read_pointer(&cursor, image); /* the address of the code, or 0 */

    struct bytes *parts[] = {&table->names,  &table->units,     &table->files,
                             &table->values, &table->functions, NULL};
    for (struct bytes **part = parts; *part; part++) {
        uint64_t offset = read_pointer(&cursor, image);
        **part = bytes_slice(region.bytes, offset, region.bytes.size - offset);
        if ((*part)->size == 0)
            return false;
    }
    if (table->function_count >= table->functions.size / 8)
        return false;
    table->text_address = find_text_address(image, region);
    return table->text_address != 0;
}

/* An external linker merges a position-independent program's table into other data. */
static bool search_for_header(const struct elf_image *image, struct go_table *table) {
    if (elf_image_section(image, ".go.buildinfo").bytes.size == 0)
        return false;
    struct elf_region data = elf_image_section(image, ".data.rel.ro");
    for (size_t offset = 0; offset < data.bytes.size; offset += sizeof(uint32_t)) {
        struct bytes rest = bytes_slice(data.bytes, offset, data.bytes.size - offset);
        if (read_header(image, (struct elf_region){rest, data.address + offset}, table))
            return true;
    }
    return false;
}

bool go_table_init(struct go_table *table, const struct elf_image *image) {
    if (read_header(image, elf_image_section(image, ".gopclntab"), table) ||
        read_header(image, elf_image_section(image, ".data.rel.ro.gopclntab"), table) ||
        search_for_header(image, table))
        return true;
    *table = (struct go_table){0};
    return false;
}

/* The table opens with pairs of a start and a record's offset, and then the last function's end. */
static uint64_t start_of(const struct go_table *table, uint64_t index) {
    return table->text_address + u32_at(table->functions, 2 * index);
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *out) {
    struct cursor record = cursor_at(table->functions, u32_at(table->functions, 2ULL * index + 1));
    out->start = start_of(table, index);
    out->end = start_of(table, index + 1ULL);
    cursor_skip(&record, 4); /* the start again */
    out->name = string_at(table->names, cursor_u32(&record));
    cursor_skip(&record, 8); /* arguments and deferred calls */
    out->frame_sizes = cursor_u32(&record);
    out->files = cursor_u32(&record);
    out->lines = cursor_u32(&record);
    cursor_skip(&record, 4); /* the number of further tables */
    out->first_file = cursor_u32(&record);
    cursor_skip(&record, table->has_start_lines ? 5 : 1); /* and an id that changes by release */
    uint8_t flags = cursor_u8(&record);
    out->is_outermost = flags & FLAG_TOP_FRAME;
    out->writes_sp = flags & FLAG_SP_WRITE;
    return index < table->function_count && !record.failed && out->start <= out->end;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *out) {
    uint32_t low = 0, high = table->function_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && go_table_function(table, low - 1, out) && address < out->end;
}

/* A table of values is a run of pairs: a zigzag change of the value, and how long it holds. */
static bool value_at(const struct go_table *table, uint32_t position, uint64_t code_offset,
                     uint32_t *out) {
    if (position == 0)
        return false;
    struct cursor cursor = cursor_at(table->values, position);
    uint32_t value = -1;
    for (uint64_t end = 0; end <= code_offset;) {
        uint32_t change = cursor_uleb128(&cursor);
        if (cursor.failed || (change == 0 && end > 0))
            return false;
        value += -(change & 1) ^ (change >> 1);
        end += cursor_uleb128(&cursor) * table->instruction_unit;
    }
    *out = value;
    return value <= INT32_MAX;
}

bool go_table_line(const struct go_table *table, const struct go_function *function,
                   uint64_t address, const char **file, uint32_t *line) {
    uint32_t file_index;
    if (!value_at(table, function->files, address - function->start, &file_index) ||
        !value_at(table, function->lines, address - function->start, line))
        return false;
    *file = string_at(table->files, u32_at(table->units, function->first_file + file_index));
    return **file != '\0';
}

bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
                         uint64_t address, uint32_t *size) {
    return value_at(table, function->frame_sizes, address - function->start, size);
}
