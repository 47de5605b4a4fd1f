#include "unwind/fde.h"

#include <elf.h>

/* Pointer encodings, from the Linux Standard Base: a format, and what it is relative to. */
enum {
    POINTER_NATIVE = 0x00,
    POINTER_ULEB128 = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_U64 = 0x04,
    POINTER_SLEB128 = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_S64 = 0x0c,
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_FROM_ITSELF = 0x10,
    POINTER_FROM_SECTION = 0x30,
};

static uint64_t read_number(struct cursor *cursor, uint8_t encoding) {
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_NATIVE:
    case POINTER_U64:
    case POINTER_S64:
        return cursor_u64(cursor);
    case POINTER_ULEB128:
        return cursor_uleb128(cursor);
    case POINTER_SLEB128:
        return cursor_sleb128(cursor);
    case POINTER_U16:
        return cursor_u16(cursor);
    case POINTER_S16:
        return (int16_t)cursor_u16(cursor);
    case POINTER_U32:
        return cursor_u32(cursor);
    case POINTER_S32:
        return (int32_t)cursor_u32(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t fde_read_pointer(struct cursor *cursor, uint8_t encoding, struct elf_region region) {
    uint64_t position = (uintptr_t)cursor->data - (uintptr_t)region.bytes.data + cursor->offset;
    uint64_t number = read_number(cursor, encoding);
    switch (encoding & ~POINTER_FORMAT_MASK) {
    case 0:
        return number;
    case POINTER_FROM_ITSELF:
        return region.address + position + number;
    case POINTER_FROM_SECTION:
        return region.address + number;
    default:
        cursor_fail(cursor);
        return 0;
    }
}

/* What CIEs and FDEs have in common. */
struct entry {
    bool is_cie;
    uint64_t cie_offset;
    uint64_t next_offset;
    struct cursor body;
};

/* False at the end of the section. */
static bool read_entry(const struct fde_table *table, uint64_t offset, struct entry *out) {
    struct cursor cursor = cursor_over(table->section.bytes);
    cursor_seek(&cursor, offset);
    uint64_t length = cursor_u32(&cursor);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(&cursor);
    uint64_t id_offset = cursor.offset;
    out->body = cursor_over(cursor_bytes(&cursor, length));
    out->next_offset = cursor.offset;
    if (table->is_debug_frame) {
        out->cie_offset = is_wide ? cursor_u64(&out->body) : cursor_u32(&out->body);
        out->is_cie = out->cie_offset == (is_wide ? UINT64_MAX : UINT32_MAX);
    } else {
        out->cie_offset = id_offset - cursor_u32(&out->body);
        out->is_cie = out->cie_offset == id_offset;
    }
    return out->body.data && !out->body.failed;
}

static struct bytes rest_of(struct cursor *cursor) {
    return cursor_bytes(cursor, cursor_left(cursor));
}

static bool read_augmentation(const char *letters, struct cursor data, struct fde *out) {
    for (; *letters; letters++) {
        if (*letters == 'R')
            out->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'P') /* the personality routine */
            read_number(&data, cursor_u8(&data));
        else if (*letters == 'L') /* the encoding of exception tables */
            cursor_skip(&data, 1);
        else if (*letters == 'S')
            out->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* aarch64's second key, and tagged stacks */
            return false;
    }
    return !data.failed;
}

static bool read_cie(struct cursor *body, struct fde *out, bool *is_augmented) {
    uint8_t version = cursor_u8(body);
    const char *letters = cursor_string(body);
    if (version >= 4)
        cursor_skip(body, 2); /* the sizes of an address and of a segment selector */
    *out = (struct fde){.pointer_encoding = POINTER_NATIVE};
    out->code_unit = cursor_uleb128(body);
    out->data_unit = cursor_sleb128(body);
    out->return_register = version == 1 ? cursor_u8(body) : cursor_uleb128(body);
    *is_augmented = letters[0] == 'z';
    struct bytes data = cursor_bytes(body, *is_augmented ? cursor_uleb128(body) : 0);
    out->initial_program = rest_of(body);
    return read_augmentation(letters + *is_augmented, cursor_over(data), out) && !body->failed;
}

static bool read_fde(const struct fde_table *table, struct entry *entry, struct fde *out) {
    struct entry cie;
    bool is_augmented;
    if (entry->is_cie || !read_entry(table, entry->cie_offset, &cie) || !cie.is_cie ||
        !read_cie(&cie.body, out, &is_augmented))
        return false;
    struct cursor *body = &entry->body;
    out->start = fde_read_pointer(body, out->pointer_encoding, table->section);
    out->end = out->start + read_number(body, out->pointer_encoding);
    if (is_augmented)
        cursor_skip(body, cursor_uleb128(body));
    out->program = rest_of(body);
    return !body->failed;
}

struct fde_table fde_table_of_eh_frame(const struct elf_image *image) {
    struct elf_region header = elf_image_segment(image, PT_GNU_EH_FRAME);
    struct cursor cursor = cursor_over(header.bytes);
    uint8_t version = cursor_u8(&cursor), section_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor), row_encoding = cursor_u8(&cursor);
    uint64_t address = fde_read_pointer(&cursor, section_encoding, header);
    uint32_t count = fde_read_pointer(&cursor, count_encoding, header);
    struct bytes index = cursor_bytes(&cursor, count * sizeof(struct fde_row));
    if (version != 1 || row_encoding != (POINTER_FROM_SECTION | POINTER_S32) || index.size == 0)
        return (struct fde_table){.section = elf_image_section(image, ".eh_frame")};
    return (struct fde_table){.section = {elf_image_bytes_at(image, address), address},
                              .index = index,
                              .index_base = header.address};
}

struct fde_table fde_table_of_debug_frame(const struct elf_image *image) {
    /* The section is not loaded. An address near the code keeps the rows' fields small. */
    struct elf_region section = {elf_image_section(image, ".debug_frame").bytes, image->text_bias};
    return (struct fde_table){.section = section, .is_debug_frame = true};
}

size_t fde_table_missing_rows(const struct fde_table *table) {
    if (table->index.size > 0)
        return 0;
    size_t count = 0;
    for (struct entry entry = {0}; read_entry(table, entry.next_offset, &entry);)
        count += !entry.is_cie;
    return count;
}

static void sift_down(struct fde_row *rows, size_t parent, size_t count) {
    struct fde_row row = rows[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && rows[child + 1].code > rows[child].code;
        if (rows[child].code <= row.code)
            break;
        rows[parent] = rows[child];
    }
    rows[parent] = row;
}

/* A heapsort, because qsort may allocate. */
static void sort_rows(struct fde_row *rows, size_t count) {
    for (size_t i = count / 2; i-- > 0;)
        sift_down(rows, i, count);
    while (count-- > 1) {
        struct fde_row largest = rows[0];
        rows[0] = rows[count];
        rows[count] = largest;
        sift_down(rows, 0, count);
    }
}

void fde_table_build_index(struct fde_table *table, struct fde_row *rows, size_t capacity) {
    if (capacity == 0)
        return;
    table->index_base = table->section.address;
    size_t count = 0;
    struct entry entry;
    for (uint64_t offset = 0; count < capacity && read_entry(table, offset, &entry);
         offset = entry.next_offset) {
        struct fde fde;
        /* The entries of code that the linker dropped start at 0. */
        if (read_fde(table, &entry, &fde) && fde.start != 0 && fde.start < fde.end)
            rows[count++] = (struct fde_row){fde.start - table->index_base, offset};
    }
    sort_rows(rows, count);
    table->index = bytes_of(rows, count * sizeof *rows);
}

static struct fde_row row_at(const struct fde_table *table, size_t index) {
    struct fde_row row;
    memcpy(&row, table->index.data + index * sizeof row, sizeof row);
    return row;
}

bool fde_table_find(const struct fde_table *table, uint64_t address, struct fde *out) {
    size_t low = 0, high = table->index.size / sizeof(struct fde_row);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (row_at(table, middle).code <= (int64_t)(address - table->index_base))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    struct entry entry;
    uint64_t offset = table->index_base + row_at(table, low - 1).entry - table->section.address;
    return read_entry(table, offset, &entry) && read_fde(table, &entry, out) &&
           out->start <= address && address < out->end;
}
