#include "binary/dwarf/line_table.h"

#include "base/cursor.h"
#include "base/map.h"

#include <dwarf.h>

struct header {
    struct cursor cursor;
    const struct dwarf_file *file;
    bool is_64_bit;
    VECTOR(const char *) directories;
};

static uint64_t read_offset(struct header *header) {
    return header->is_64_bit ? cursor_u64(&header->cursor) : cursor_u32(&header->cursor);
}

static const char *string_at(struct bytes section, uint64_t offset) {
    struct cursor cursor = cursor_over(section);
    cursor_seek(&cursor, offset);
    return cursor_string(&cursor);
}

struct field {
    uint64_t number;
    const char *text;
    struct bytes bytes;
};

static struct field read_field(struct header *header, uint64_t form) {
    struct cursor *cursor = &header->cursor;
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = cursor_string(cursor)};
    case DW_FORM_line_strp:
        return (struct field){.text = string_at(header->file->line_strings, read_offset(header))};
    case DW_FORM_strp:
        return (struct field){.text = string_at(header->file->strings, read_offset(header))};
    case DW_FORM_udata:
        return (struct field){.number = cursor_uleb128(cursor)};
    case DW_FORM_data1:
        return (struct field){.number = cursor_u8(cursor)};
    case DW_FORM_data2:
        return (struct field){.number = cursor_u16(cursor)};
    case DW_FORM_data4:
        return (struct field){.number = cursor_u32(cursor)};
    case DW_FORM_data8:
        return (struct field){.number = cursor_u64(cursor)};
    case DW_FORM_data16:
        return (struct field){.bytes = cursor_bytes(cursor, 16)};
    case DW_FORM_block:
        return (struct field){.bytes = cursor_bytes(cursor, cursor_uleb128(cursor))};
    default:
        cursor_fail(cursor);
        return (struct field){0};
    }
}

/* Directory 0 is the unit's own. */
static const char *directory_at(const struct header *header, uint64_t index) {
    return index > 0 && index < header->directories.count ? header->directories.items[index] : "";
}

/* DWARF 5's list of directories, or of files if there is a table for them. */
static void read_entries(struct header *header, struct line_table *table) {
    struct cursor *cursor = &header->cursor;
    uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
    uint8_t field_count = cursor_u8(cursor);
    for (size_t i = 0; i < field_count; i++) {
        contents[i] = cursor_uleb128(cursor);
        forms[i] = cursor_uleb128(cursor);
    }
    for (uint64_t left = cursor_uleb128(cursor); left > 0 && field_count && !cursor->failed;
         left--) {
        struct line_file entry = {.directory = ""};
        for (size_t i = 0; i < field_count; i++) {
            struct field field = read_field(header, forms[i]);
            if (contents[i] == DW_LNCT_path)
                entry.name = field.text;
            else if (contents[i] == DW_LNCT_directory_index)
                entry.directory = directory_at(header, field.number);
            else if (contents[i] == DW_LNCT_MD5)
                entry.md5 = field.bytes;
        }
        if (table)
            vector_push(&table->files, entry);
        else
            vector_push(&header->directories, entry.name ?: "");
    }
}

/* Before DWARF 5, both lists count from 1. */
static void read_old_entries(struct header *header, struct line_table *table) {
    struct cursor *cursor = &header->cursor;
    vector_push(&header->directories, "");
    for (const char *name; *(name = cursor_string(cursor));)
        vector_push(&header->directories, name);
    vector_push(&table->files, (struct line_file){0});
    for (const char *name; *(name = cursor_string(cursor));) {
        const char *directory = directory_at(header, cursor_uleb128(cursor));
        cursor_uleb128(cursor); /* date */
        cursor_uleb128(cursor); /* size */
        vector_push(&table->files, (struct line_file){directory, name});
    }
}

bool line_table_init(struct line_table *table, const struct dwarf_file *file, uint64_t offset) {
    struct header header = {.cursor = cursor_over(file->lines), .file = file};
    struct cursor *cursor = &header.cursor;
    cursor_seek(cursor, offset);
    uint64_t size = cursor_u32(cursor);
    header.is_64_bit = size == UINT32_MAX;
    *cursor = cursor_over(cursor_bytes(cursor, header.is_64_bit ? cursor_u64(cursor) : size));

    uint16_t version = cursor_u16(cursor);
    cursor_skip(cursor, version >= 5 ? 2 : 0); /* sizes of an address and a segment */
    uint64_t header_size = read_offset(&header);
    struct cursor program = *cursor;
    cursor_skip(&program, header_size);
    table->instruction_size = cursor_u8(cursor);
    cursor_skip(cursor, version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
    table->line_base = (int8_t)cursor_u8(cursor);
    table->line_range = cursor_u8(cursor);
    table->opcode_base = cursor_u8(cursor);
    table->operand_counts = cursor_bytes(cursor, table->opcode_base - 1);
    if (version >= 5) {
        read_entries(&header, NULL);
        read_entries(&header, table);
    } else {
        read_old_entries(&header, table);
    }
    vector_deinit(&header.directories);
    if (cursor->failed || program.failed || version < 2 || version > 5 || !table->line_range) {
        vector_deinit(&table->files);
        return false;
    }
    table->program = cursor_bytes(&program, cursor_left(&program));
    return true;
}

void line_table_deinit(struct line_table *table) {
    vector_deinit(&table->files);
    vector_deinit(&table->rows);
    range_table_deinit(&table->sequences);
}

struct machine {
    struct line_table *table;
    struct cursor code;
    struct line_row row;
    size_t first_row; /* of the open sequence */
};

/* Of several rows at one address, the last describes the instruction. */
static void add_row(struct machine *machine) {
    struct line_table *table = machine->table;
    if (table->rows.count > machine->first_row &&
        vector_last(&table->rows)->address >= machine->row.address) {
        vector_last(&table->rows)->file = machine->row.file;
        vector_last(&table->rows)->line = machine->row.line;
    } else {
        vector_push(&table->rows, machine->row);
    }
}

static void end_sequence(struct machine *machine) {
    struct line_table *table = machine->table;
    add_row(machine);
    /* Linkers move the code that they discard to address 0. */
    uint64_t begin = table->rows.items[machine->first_row].address;
    uint64_t end = vector_last(&table->rows)->address;
    if (begin == 0)
        table->rows.count = machine->first_row;
    else
        range_table_put(
            &table->sequences,
            (struct range){begin, end,
                           .value = map_pair(machine->first_row, table->rows.count - 1)});
    machine->first_row = table->rows.count;
    machine->row = (struct line_row){.file = 1, .line = 1};
}

static void run_extended(struct machine *machine) {
    struct cursor operands =
        cursor_over(cursor_bytes(&machine->code, cursor_uleb128(&machine->code)));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address =
            cursor_left(&operands) == 4 ? cursor_u32(&operands) : cursor_u64(&operands);
}

static void run_standard(struct machine *machine, uint8_t opcode) {
    const struct line_table *table = machine->table;
    struct cursor *code = &machine->code;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        machine->row.address += cursor_uleb128(code) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)cursor_sleb128(code);
        break;
    case DW_LNS_set_file:
        machine->row.file = cursor_uleb128(code);
        break;
    case DW_LNS_const_add_pc:
        machine->row.address +=
            (UINT8_MAX - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += cursor_u16(code);
        break;
    default:
        for (size_t i = 0; i < table->operand_counts.data[opcode - 1]; i++)
            cursor_uleb128(code);
    }
}

static void run_program(struct line_table *table) {
    struct machine machine = {table, cursor_over(table->program), {.file = 1, .line = 1}};
    while (cursor_left(&machine.code) > 0) {
        uint8_t opcode = cursor_u8(&machine.code);
        if (opcode >= table->opcode_base) {
            unsigned step = opcode - table->opcode_base;
            machine.row.address += step / table->line_range * table->instruction_size;
            machine.row.line += table->line_base + step % table->line_range;
            add_row(&machine);
        } else if (opcode == 0) {
            run_extended(&machine);
        } else {
            run_standard(&machine, opcode);
        }
    }
    table->program = (struct bytes){0};
}

const struct line_row *line_table_find(struct line_table *table, uint64_t address, uint64_t *end) {
    if (table->program.size > 0)
        run_program(table);
    const struct range *sequence = range_table_find_from(&table->sequences, address);
    if (!sequence || sequence->begin > address) {
        *end = sequence ? sequence->begin : UINT64_MAX;
        return NULL;
    }
    size_t low = sequence->value >> 32, high = (uint32_t)sequence->value;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(table->rows.items[middle].address > address ? &high : &low) = middle;
    }
    *end = MIN(table->rows.items[high].address, sequence->end);
    return &table->rows.items[low];
}
