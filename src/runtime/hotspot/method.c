#include "runtime/hotspot/method.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/memory.h"

enum { HAS_LINES = 1, MAX_LINE_TABLE_SIZE = 1 << 20, LONG_LINE_ENTRY = 0xff };

static char *read_symbol(struct hotspot_reader *reader, uint64_t symbol) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    size_t length = hotspot_number(reader, symbol + layout->symbol_length, 2);
    char *text = memory_alloc(length + 1, 1);
    hotspot_copy(reader, symbol + layout->symbol_body, text, length);
    return text;
}

static char *read_pool_text(struct hotspot_reader *reader, uint64_t pool, uint64_t index) {
    uint64_t slot = pool + reader->vm->layout.pool_size + 8 * index;
    return index ? read_symbol(reader, hotspot_number(reader, slot, 8)) : string_copy("");
}

/* A hidden class has its address in its name, and up to JDK 20 a lambda has a serial number. Both
 * differ from run to run. */
static size_t stable_length(const char *class) {
    const char *address = strstr(class, "+0x"), *lambda = strstr(class, "$$Lambda");
    if (!address)
        return strlen(class);
    return lambda && lambda < address ? lambda - class + strlen("$$Lambda")
                                      : (size_t)(address - class);
}

static void append_class(struct buffer *out, const char *class, size_t length) {
    for (size_t i = 0; i < length; i++)
        buffer_append(out, class[i] == '/' ? "." : &class[i], 1);
}

/* Returns what follows the type. */
static const char *append_type(struct buffer *out, const char *type) {
    static const char letters[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    size_t rank = strspn(type, "[");
    type += rank;
    const char *letter = *type ? strchr(letters, *type) : NULL;
    if (letter) {
        buffer_append_string(out, names[letter - letters]);
    } else if (*type) {
        size_t length = strcspn(++type, ";");
        append_class(out, type, length);
        type += length;
    }
    while (rank-- > 0)
        buffer_append_string(out, "[]");
    return type + (*type != '\0');
}

void hotspot_name_method(const char *class, const char *name, const char *signature,
                         const char *source, struct hotspot_method *out) {
    struct buffer text = {0};
    append_class(&text, class, stable_length(class));
    buffer_printf(&text, ".%s", name);
    out->name = string_copy(buffer_string(&text));
    buffer_append_string(&text, "(");
    for (const char *type = signature + (*signature == '('); *type && *type != ')';) {
        type = append_type(&text, type);
        buffer_append_string(&text, *type && *type != ')' ? ", " : "");
    }
    buffer_append_string(&text, ")");
    out->full_name = buffer_take_string(&text);
    const char *slash = strrchr(class, '/');
    /* A class's own word for its file leads to no other folder. Hidden ones make a word up. */
    bool has_file = strchr(source, '.') && !strchr(source, '/') && !strstr(class, "..");
    out->file = has_file
                    ? string_format("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, source)
                    : NULL;
}

static uint32_t unpack_signed(const struct hotspot_vm *vm, struct cursor *cursor) {
    uint32_t value = hotspot_unpack(vm, cursor);
    return value >> 1 ^ -(value & 1);
}

/* Each entry is a step in the index and in the line: of five and three bits, or of two numbers. */
static void read_lines(struct hotspot_reader *reader, uint64_t end, struct hotspot_method *method) {
    uint64_t begin = method->code + method->code_size;
    size_t size = MIN(end - begin, MAX_LINE_TABLE_SIZE);
    AUTO(free) uint8_t *table = memory_alloc(size + 1, 1);
    hotspot_copy(reader, begin, table, size);
    struct cursor cursor = cursor_over(bytes_of(table, size));
    struct hotspot_line entry = {0};
    for (uint8_t byte; (byte = cursor_u8(&cursor));) {
        entry.index += byte == LONG_LINE_ENTRY ? unpack_signed(reader->vm, &cursor) : byte >> 3;
        entry.line += byte == LONG_LINE_ENTRY ? unpack_signed(reader->vm, &cursor) : byte & 7U;
        if (cursor.failed)
            break;
        vector_push(&method->lines, entry);
    }
    method->first_line = hotspot_line_at(method, 0);
}

bool hotspot_read_method(struct hotspot_reader *reader, uint64_t address,
                         struct hotspot_method *out) {
    const struct hotspot_layout *layout = &reader->vm->layout;
    uint64_t constant = hotspot_fact(reader, address + layout->method_constant, 8);
    uint64_t pool = hotspot_fact(reader, constant + layout->constant_pool, 8);
    uint64_t class = hotspot_fact(reader, pool + layout->pool_holder, 8);
    uint64_t class_symbol = hotspot_fact(reader, class + layout->class_name, 8);
    hotspot_fact(reader, constant + layout->constant_name, 4); /* the signature's index follows */
    /* A symbol begins with a count of references and then a random number. */
    hotspot_fact(reader, class_symbol + 2, 4);
    if (reader->failed)
        return false;
    AUTO(free) uint8_t *copy = memory_alloc(layout->constant_size + 1, 1);
    hotspot_copy(reader, constant, copy, layout->constant_size);
    struct bytes header = bytes_of(copy, layout->constant_size);
    AUTO(free) char *class_name = read_symbol(reader, class_symbol);
    AUTO(free)
    char *name = read_pool_text(reader, pool, hotspot_field(header, layout->constant_name, 2));
    AUTO(free)
    char *signature =
        read_pool_text(reader, pool, hotspot_field(header, layout->constant_signature, 2));
    AUTO(free)
    char *source =
        read_pool_text(reader, pool, hotspot_number(reader, pool + layout->pool_source, 2));
    *out = (struct hotspot_method){
        .code = constant + layout->constant_size,
        .code_size = hotspot_field(header, layout->constant_code_size, 2),
    };
    uint64_t end = constant + 8 * hotspot_field(header, layout->constant_words, 4);
    if (reader->failed || *signature != '(' || !*name || end < out->code + out->code_size)
        return false;
    hotspot_name_method(class_name, name, signature, source, out);
    if (hotspot_field(header, layout->constant_flags, 2) & HAS_LINES)
        read_lines(reader, end, out);
    if (reader->failed)
        hotspot_method_deinit(out);
    return !reader->failed;
}

void hotspot_method_deinit(struct hotspot_method *method) {
    free(method->name);
    free(method->full_name);
    free(method->file);
    vector_deinit(&method->lines);
}

uint32_t hotspot_line_at(const struct hotspot_method *method, uint32_t index) {
    struct hotspot_line best = {0};
    vector_each (entry, &method->lines)
        if (entry->index <= index && entry->index >= best.index)
            best = *entry;
    return best.line;
}
