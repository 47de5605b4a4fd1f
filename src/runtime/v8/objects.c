#include "runtime/v8/objects.h"

#include "base/cursor.h"
#include "base/macros.h"

enum {
    BYTES_LIMIT = 64 << 20,
    NAME_LIMIT = 4096,
    SOURCE_LIMIT = 1 << 28,
    PIECE_LIMIT = 1 << 16, /* of a string that was joined from others */

    /* In the type of a string. */
    STRING_TYPE_END = 0x80,
    STRING_FORM = 7,
    STRING_IS_NARROW = 8,
    STRING_IS_UNCACHED = 16,
};

enum string_form { FORM_PLAIN, FORM_JOINED, FORM_EXTERNAL, FORM_SLICED, FORM_THIN = 5 };

bool v8_read(const struct v8_reader *reader, uint64_t object, uint64_t offset, void *out,
             size_t size) {
    return v8_is_object(object) && runtime_read(&reader->memory, object - 1 + offset, out, size);
}

uint64_t v8_field(const struct v8_reader *reader, uint64_t object, uint64_t offset) {
    uint64_t word;
    return v8_read(reader, object, offset, &word, sizeof word) ? word : 0;
}

uint64_t v8_item(const struct v8_reader *reader, uint64_t array, uint32_t index) {
    enum { WEAK = 2 };
    if ((int64_t)index >= v8_integer(v8_field(reader, array, V8_ARRAY_LENGTH)))
        return 0;
    return v8_field(reader, array, V8_ARRAY_ITEMS + sizeof array * index) & ~(uint64_t)WEAK;
}

int32_t v8_type(const struct v8_reader *reader, uint64_t object) {
    uint16_t type;
    return v8_read(reader, v8_field(reader, object, 0), V8_MAP_TYPE, &type, sizeof type) ? type
                                                                                         : -1;
}

bool v8_read_bytes(const struct v8_reader *reader, uint64_t array, uint64_t offset,
                   struct buffer *out) {
    uint64_t length = v8_field(reader, array, V8_ARRAY_LENGTH);
    uint32_t size = v8_integer(length);
    if (!v8_is_integer(length) || size > BYTES_LIMIT ||
        !v8_read(reader, array, offset, buffer_reserve(out, size), size))
        return false;
    out->size += size;
    return true;
}

struct visitor {
    void (*visit)(void *context, uint32_t index, uint16_t unit);
    void *context;
    uint32_t count;
};

struct piece {
    uint64_t string;
    uint32_t begin, length;
};

struct string_head {
    uint64_t map;
    uint32_t hash, length;
    uint64_t first, second;
};

static bool visit_characters(const struct v8_reader *reader, uint64_t address, size_t width,
                             struct piece piece, struct visitor *visitor) {
    uint8_t chunk[16384];
    for (uint32_t done = 0, count; done < piece.length; done += count) {
        count = MIN(piece.length - done, sizeof chunk / width);
        if (!runtime_read(&reader->memory, address + width * ((uint64_t)piece.begin + done), chunk,
                          width * count))
            return false;
        for (size_t i = 0; i < count; i++)
            visitor->visit(visitor->context, visitor->count++,
                           width == 1 ? chunk[i] : chunk[2 * i] | chunk[2 * i + 1] << 8);
    }
    return true;
}

static uint32_t length_of(const struct v8_reader *reader, uint64_t string) {
    return v8_field(reader, string, offsetof(struct string_head, hash)) >> 32;
}

/* While a young string is being moved, its first word is its new address. */
static uint64_t follow_move(const struct v8_reader *reader, uint64_t string) {
    uint64_t word = v8_field(reader, string, 0);
    return word && word % sizeof word == 0 ? word + 1 : string;
}

static bool visit_string(const struct v8_reader *reader, uint64_t string, uint32_t length,
                         struct visitor visitor) {
    AUTO(vector) VECTOR(struct piece) pieces = {0};
    vector_push(&pieces, (struct piece){string, 0, length});
    for (int round = 0; pieces.count > 0; round++) {
        struct piece piece = pieces.items[--pieces.count];
        piece.string = follow_move(reader, piece.string);
        int32_t type = v8_type(reader, piece.string);
        if (type < 0 || type >= STRING_TYPE_END || round == PIECE_LIMIT)
            return false;
        uint64_t characters = piece.string - 1 + offsetof(struct string_head, first);
        uint64_t first = v8_field(reader, piece.string, offsetof(struct string_head, first));
        uint64_t second = v8_field(reader, piece.string, offsetof(struct string_head, second));
        enum string_form form = type & STRING_FORM;
        if (form == FORM_JOINED) {
            uint32_t split = length_of(reader, first), begin = MAX(piece.begin, split);
            uint32_t end = piece.begin + piece.length;
            if (end > begin)
                vector_push(&pieces, (struct piece){second, begin - split, end - begin});
            if (piece.begin < split)
                vector_push(&pieces,
                            (struct piece){first, piece.begin, MIN(end, split) - piece.begin});
        } else if (form == FORM_SLICED || form == FORM_THIN) {
            piece.begin += form == FORM_SLICED ? v8_integer(second) : 0;
            vector_push(&pieces, (struct piece){first, piece.begin, piece.length});
        } else if ((form != FORM_PLAIN && (form != FORM_EXTERNAL || type & STRING_IS_UNCACHED)) ||
                   !visit_characters(reader, form == FORM_PLAIN ? characters : second,
                                     type & STRING_IS_NARROW ? 1 : 2, piece, &visitor)) {
            return false;
        }
    }
    return true;
}

struct encoder {
    struct buffer text;
    uint16_t high_surrogate;
};

static void encode(void *context, uint32_t index, uint16_t unit) {
    (void)index;
    struct encoder *encoder = context;
    uint32_t character = unit, high = encoder->high_surrogate;
    encoder->high_surrogate = unit >> 10 == 0x36 ? unit : 0;
    if (encoder->high_surrogate)
        return;
    if (unit >> 10 == 0x37)
        character = high ? 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)) : 0xfffd;
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    uint8_t bytes[4] = {(more ? 0xff80 >> more : 0) | character >> 6 * more};
    for (int i = 1; i <= more; i++)
        bytes[i] = 0x80 | (character >> 6 * (more - i) & 0x3f);
    buffer_append(&encoder->text, bytes, more + 1);
}

char *v8_read_string(const struct v8_reader *reader, uint64_t string) {
    struct encoder encoder = {0};
    uint32_t length = length_of(reader, string);
    if (visit_string(reader, string, MIN(length, NAME_LIMIT), (struct visitor){encode, &encoder}) &&
        encoder.text.size > 0)
        return buffer_take_string(&encoder.text);
    buffer_deinit(&encoder.text);
    return NULL;
}

static void note_line_end(void *context, uint32_t index, uint16_t unit) {
    if (unit == '\n')
        vector_push((v8_line_ends *)context, index);
}

bool v8_read_line_ends(const struct v8_reader *reader, uint64_t string, v8_line_ends *out) {
    uint32_t length = length_of(reader, string);
    return length <= SOURCE_LIMIT &&
           visit_string(reader, string, length, (struct visitor){note_line_end, out});
}

struct v8_position v8_unpack_position(uint64_t packed) {
    bool is_external = packed & 1;
    return (struct v8_position){0, is_external ? -1 : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
                                packed >> 31 & 0xffff};
}

static uint64_t read_zigzag(struct cursor *cursor) {
    uint64_t value = cursor_uleb128(cursor);
    return value >> 1 ^ -(value & 1);
}

void v8_read_positions(const struct v8_reader *reader, uint64_t array, v8_positions *out) {
    AUTO(buffer) struct buffer table = {0};
    if (!v8_read_bytes(reader, array, V8_ARRAY_ITEMS, &table))
        return;
    uint64_t offset = -1, packed = 0; /* a function's entry lies before its first bytecode */
    for (struct cursor cursor = cursor_over(buffer_bytes(&table)); cursor_left(&cursor) > 0;) {
        uint64_t step = read_zigzag(&cursor); /* its sign tells a statement from an expression */
        offset += (int64_t)step < 0 ? ~step : step;
        packed += read_zigzag(&cursor);
        struct v8_position entry = v8_unpack_position(packed);
        entry.code_offset = (int32_t)offset;
        if (!cursor.failed)
            vector_push(out, entry);
    }
}
