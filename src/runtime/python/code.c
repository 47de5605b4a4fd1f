#include "runtime/python/code.h"

#include "base/cursor.h"
#include "base/macros.h"

enum { LARGEST_CODE_HEAD = 208, INSTRUCTION_SIZE = 2, CHUNK_SIZE = 512 };

#define FIELD(type, head, offset)                                                                  \
    ({                                                                                             \
        type field_;                                                                               \
        memcpy(&field_, (head) + (offset), sizeof field_);                                         \
        field_;                                                                                    \
    })

/* A program that embeds libpython may have its own copy of the type, at another address. */
static bool is_code_type(const struct python *python, const struct runtime_memory *memory,
                         uint64_t type) {
    uint64_t name, our_name;
    return type == python->code_type ||
           (runtime_read(memory, type + PYTHON_TYPE_NAME, &name, sizeof name) &&
            runtime_read(memory, python->code_type + PYTHON_TYPE_NAME, &our_name, sizeof name) &&
            name == our_name);
}

bool python_read_code(const struct python *python, const struct runtime_memory *memory,
                      uint64_t address, struct python_code *out) {
    const struct python_layout *layout = python->layout;
    uint8_t head[LARGEST_CODE_HEAD];
    if (!runtime_read(memory, address, head, layout->code.size) ||
        !is_code_type(python, memory, FIELD(uint64_t, head, PYTHON_OBJECT_TYPE)))
        return false;
    *out = (struct python_code){
        .address = address,
        .name = FIELD(uint64_t, head, layout->code.name),
        .file = FIELD(uint64_t, head, layout->code.file),
        .line_table = FIELD(uint64_t, head, layout->code.line_table),
        .first_line = FIELD(uint32_t, head, layout->code.first_line),
        .version = layout->code.version ? FIELD(uint32_t, head, layout->code.version) : 0,
        /* Once it is freed, the count is 0 or a link of the allocator's. */
        .is_alive = FIELD(uint64_t, head, 0) - 1 < UINT32_MAX,
    };
    if (layout->code.first_traceable) {
        out->size = FIELD(uint32_t, head, PYTHON_OBJECT_LENGTH) * INSTRUCTION_SIZE;
        out->first_traced = FIELD(uint32_t, head, layout->code.first_traceable) * INSTRUCTION_SIZE;
    }
    return true;
}

enum python_progress python_code_offset(const struct python *python, const struct python_code *code,
                                        const struct python_frame *frame, uint32_t *offset) {
    if (python->layout->minor == 10) {
        *offset = MAX((int32_t)frame->instruction, 0) * (uint32_t)INSTRUCTION_SIZE;
        return PYTHON_RUNS;
    }
    int64_t place = (int64_t)(frame->instruction - code->address - python->layout->code.size);
    if (place < -INSTRUCTION_SIZE || place > code->size)
        return PYTHON_ASTRAY;
    *offset = MAX(place, 0);
    return place < code->first_traced && !frame->is_generator ? PYTHON_NOT_BEGUN : PYTHON_RUNS;
}

struct characters {
    uint64_t address;
    size_t count, width;
};

static bool find_characters(const struct python *python, const struct runtime_memory *memory,
                            uint64_t object, struct characters *out) {
    enum { IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };
    const struct python_layout *layout = python->layout;
    uint8_t head[PYTHON_STRING_STATE + 1];
    if (!runtime_read(memory, object, head, sizeof head))
        return false;
    uint8_t state = head[PYTHON_STRING_STATE];
    *out = (struct characters){
        object + (state & IS_ASCII && state & IS_COMPACT ? layout->string.ascii_size
                                                         : layout->string.compact_size),
        MIN(FIELD(uint64_t, head, PYTHON_OBJECT_LENGTH), PYTHON_MAX_TEXT), state >> 2 & 7};
    /* An instance of a subclass has a pointer where others have their characters. */
    return (out->width == 1 || out->width == 2 || out->width == 4) &&
           (state & IS_COMPACT ||
            runtime_read(memory, out->address, &out->address, sizeof out->address));
}

static size_t encode(uint32_t character, char *out) {
    /* Python keeps the bytes of a file's name that are not UTF-8 as these surrogates. */
    bool is_byte = character < 0x80 || (character >= 0xdc80 && character <= 0xdcff);
    size_t size = is_byte ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size; i-- > 1; character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(is_byte ? character : 0xf00 >> size | character);
    return size;
}

bool python_read_text(const struct python *python, const struct runtime_memory *memory,
                      uint64_t object, char out[PYTHON_MAX_TEXT]) {
    struct characters text;
    if (!find_characters(python, memory, object, &text))
        return false;
    uint8_t chunk[CHUNK_SIZE];
    size_t size = 0, total = text.count * text.width;
    for (size_t at = 0; at < total && size + sizeof(uint32_t) < PYTHON_MAX_TEXT; at += text.width) {
        if (at % sizeof chunk == 0 &&
            !runtime_read(memory, text.address + at, chunk, MIN(total - at, sizeof chunk)))
            return false;
        uint32_t character = 0;
        memcpy(&character, chunk + at % sizeof chunk, text.width);
        size += encode(character ?: '?', out + size);
    }
    out[size] = '\0';
    return true;
}

bool python_find_line_table(const struct runtime_memory *memory, const struct python_code *code,
                            uint64_t *address, uint32_t *size) {
    uint64_t length;
    if (!runtime_read(memory, code->line_table + PYTHON_OBJECT_LENGTH, &length, sizeof length))
        return false;
    *address = code->line_table + PYTHON_BYTES_DATA;
    *size = MIN(length, PYTHON_MAX_LINE_TABLE);
    return true;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static bool mix_memory(const struct runtime_memory *memory, uint64_t address, size_t size,
                       uint64_t *hash) {
    uint64_t words[CHUNK_SIZE / sizeof(uint64_t)];
    *hash = mix(*hash, size);
    for (size_t at = 0; at < size; at += sizeof words) {
        size_t part = MIN(size - at, sizeof words), count = (part + 7) / 8;
        words[count - 1] = 0;
        if (!runtime_read(memory, address + at, words, part))
            return false;
        for (size_t i = 0; i < count; i++)
            *hash = mix(*hash, words[i]);
    }
    return true;
}

static bool mix_text(const struct python *python, const struct runtime_memory *memory,
                     uint64_t object, uint64_t *hash) {
    struct characters text;
    return find_characters(python, memory, object, &text) &&
           mix_memory(memory, text.address, text.count * text.width, hash);
}

uint64_t python_code_identity(const struct python *python, const struct runtime_memory *memory,
                              const struct python_code *code) {
    uint64_t hash = mix(mix(code->first_line, code->address), code->version), table;
    if (code->version)
        return mix(mix(mix(hash, code->name), code->file), code->line_table) ?: 1;
    /* The allocator may well give the parts their old addresses too. */
    uint32_t size;
    bool is_read = mix_text(python, memory, code->name, &hash) &&
                   mix_text(python, memory, code->file, &hash) &&
                   python_find_line_table(memory, code, &table, &size) &&
                   mix_memory(memory, table, size, &hash);
    return is_read ? hash ?: 1 : 0;
}

/* An entry of 3.10's table: a size, and a step in lines. */
static uint32_t read_pair(struct cursor *table, uint32_t *line) {
    enum { NO_LINE = -128 };
    uint32_t size = cursor_u8(table);
    int8_t step = (int8_t)cursor_u8(table);
    *line += step == NO_LINE ? 0 : step;
    return size;
}

/* Six bits in each byte, the lowest first; the lowest of all is the sign. */
static uint32_t read_step(struct cursor *table) {
    uint32_t value = 0;
    for (unsigned shift = 0, more = 1; more && shift < 32; shift += 6) {
        uint8_t byte = cursor_u8(table);
        value |= (byte & 63U) << shift;
        more = byte & 64;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* An entry since 3.11. Only its first byte has the top bit set, so columns are easily skipped. */
static uint32_t read_location(struct cursor *table, uint32_t *line) {
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    uint8_t first = cursor_u8(table), form = first >> 3 & 15;
    if (form == NO_COLUMNS || form == LONG)
        *line += read_step(table);
    else if (form >= ONE_LINE && form < NO_COLUMNS)
        *line += form - ONE_LINE;
    for (struct cursor ahead = *table; cursor_left(&ahead) > 0 && cursor_u8(&ahead) < 0x80;)
        *table = ahead;
    return ((first & 7) + 1) * INSTRUCTION_SIZE;
}

uint32_t python_line_at(unsigned minor, struct bytes line_table, uint32_t first_line,
                        uint32_t offset) {
    uint32_t line = first_line, end = 0;
    for (struct cursor table = cursor_over(line_table); cursor_left(&table) > 0;) {
        end += minor == 10 ? read_pair(&table, &line) : read_location(&table, &line);
        if (offset < end)
            return line;
    }
    return 0;
}
