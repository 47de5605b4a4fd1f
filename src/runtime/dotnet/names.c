#include "runtime/dotnet/names.h"

#include "base/text.h"

#include <ctype.h>

enum { TYPE_NAME = 1, TYPE_NAMESPACE = 2, TYPE_METHODS = 5 };
enum { METHOD_NAME = 3, METHOD_SIGNATURE = 4 };
enum { PARAMETER_OWNER = 2, PARAMETER_NAME = 3 };
enum { CONVENTION_GENERIC = 0x10 };

enum element {
    ELEMENT_POINTER = 0x0f,
    ELEMENT_REFERENCE = 0x10,
    ELEMENT_STRUCT = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_TYPE_PARAMETER = 0x13,
    ELEMENT_ARRAY = 0x14,
    ELEMENT_INSTANCE = 0x15,
    ELEMENT_FUNCTION = 0x1b,
    ELEMENT_VECTOR = 0x1d,
    ELEMENT_METHOD_PARAMETER = 0x1e,
    ELEMENT_REQUIRED_MODIFIER = 0x1f,
    ELEMENT_OPTIONAL_MODIFIER = 0x20,
    ELEMENT_ANY_CLASS = 0x3e, /* this and the next only in precompiled code */
    ELEMENT_OF_MODULE = 0x3f,
};

static const char *const keywords[] = {
    [0x01] = "void",
    [0x02] = "bool",
    [0x03] = "char",
    [0x04] = "sbyte",
    [0x05] = "byte",
    [0x06] = "short",
    [0x07] = "ushort",
    [0x08] = "int",
    [0x09] = "uint",
    [0x0a] = "long",
    [0x0b] = "ulong",
    [0x0c] = "float",
    [0x0d] = "double",
    [0x0e] = "string",
    [0x16] = "TypedReference",
    [0x18] = "nint",
    [0x19] = "nuint",
    [0x1c] = "object",
    [ELEMENT_ANY_CLASS] = "__Canon",
};

struct namer {
    const struct metadata *metadata;
    uint32_t type, method;
    bool is_readable;
    struct buffer *out; /* NULL to write nothing */
};

static void put_bytes(struct buffer *out, const void *text, size_t size) {
    if (out && out->size < DOTNET_NAME_LIMIT)
        buffer_append(out, text, MIN(size, DOTNET_NAME_LIMIT));
}

static void put(struct buffer *out, const char *text) { put_bytes(out, text, strlen(text)); }

static const char *text_of(const struct namer *namer, enum metadata_table table, uint32_t row,
                           unsigned column) {
    return metadata_string(namer->metadata, metadata_cell(namer->metadata, table, row, column));
}

uint32_t dotnet_type_of_method(const struct metadata *metadata, uint32_t method) {
    if (method == 0 || method > metadata->tables[TABLE_METHOD].count)
        return 0;
    return metadata_first_row_from(metadata, TABLE_TYPE_DEF, TYPE_METHODS, method + 1) - 1;
}

static uint32_t outer_type(const struct metadata *metadata, uint32_t type) {
    uint32_t row = metadata_first_row_from(metadata, TABLE_NESTED_CLASS, 0, type);
    return metadata_cell(metadata, TABLE_NESTED_CLASS, row, 0) == type
               ? metadata_cell(metadata, TABLE_NESTED_CLASS, row, 1)
               : 0;
}

/* NULL if there is none. An `owner` is twice a type's row, or twice a method's plus 1. */
static const char *generic_parameter(const struct namer *namer, uint32_t owner, uint32_t index) {
    const enum metadata_table table = TABLE_GENERIC_PARAMETER;
    uint32_t row = metadata_first_row_from(namer->metadata, table, PARAMETER_OWNER, owner) + index;
    return owner > 1 && metadata_cell(namer->metadata, table, row, PARAMETER_OWNER) == owner
               ? text_of(namer, table, row, PARAMETER_NAME)
               : NULL;
}

/* Those from `first` on. Returns the index after the last. */
static uint32_t put_generic_parameters(const struct namer *namer, uint32_t owner, uint32_t first) {
    uint32_t index = first;
    for (const char *name; index <= UINT16_MAX && (name = generic_parameter(namer, owner, index));
         index++) {
        put(namer->out, index == first ? "<" : ",");
        put(namer->out, name);
    }
    put(namer->out, index > first ? ">" : "");
    return index;
}

/* The index of the '>' that closes a leading '<'; 0 if there is none. */
static size_t end_of_origin(struct bytes name) {
    if (name.size == 0 || name.data[0] != '<')
        return 0;
    for (size_t i = 0, depth = 0; i < name.size && depth < DOTNET_NESTING_LIMIT; i++) {
        depth += (name.data[i] == '<') - (name.data[i] == '>');
        if (depth == 0)
            return i;
    }
    return 0;
}

/* Such a name is <ORIGIN>, a letter for its kind, and then numbers, or __NAME|numbers. */
void dotnet_append_readable(struct bytes name, bool is_async, struct buffer *out) {
    size_t end = end_of_origin(name);
    struct bytes rest = bytes_slice(name, end + 1, name.size - end - 1);
    const uint8_t *bar = rest.size > 3 ? memchr(rest.data + 3, '|', rest.size - 3) : NULL;
    int kind = end > 1 && rest.size > 0 ? rest.data[0] : 0;
    if (kind != '$' && kind != 'b' && kind != 'd' && !(kind == 'g' && bar)) {
        put_bytes(out, name.data, name.size);
        return;
    }
    dotnet_append_readable(bytes_slice(name, 1, end - 1), is_async, out);
    if (kind == 'b') {
        size_t digits = rest.size;
        while (isdigit(rest.data[digits - 1]))
            digits--;
        put(out, ".{lambda#");
        put_bytes(out, rest.data + digits, rest.size - digits);
        put(out, "}");
    } else if (kind == 'g') {
        put(out, ".");
        put_bytes(out, rest.data + 3, bar - rest.data - 3);
    } else if (kind == 'd') {
        put(out, is_async ? ".{async}" : ".{iterator}");
    }
}

static bool is_state_machine(const char *name) {
    size_t end = end_of_origin(bytes_of_string(name));
    return end > 1 && name[end + 1] == 'd';
}

static bool has_method(const struct namer *namer, uint32_t type, const char *suffix) {
    enum { MOST_METHODS = 32 };
    uint32_t first = metadata_cell(namer->metadata, TABLE_TYPE_DEF, type, TYPE_METHODS);
    for (uint32_t i = 0; i < MOST_METHODS; i++)
        if (dotnet_type_of_method(namer->metadata, first + i) == type &&
            strstr(text_of(namer, TABLE_METHOD, first + i, METHOD_NAME), suffix))
            return true;
    return false;
}

/* Returns how many generic parameters it has, with those of the types around it. */
static uint32_t put_defined_type(const struct namer *namer, uint32_t type, unsigned depth) {
    uint32_t outer = depth < DOTNET_NESTING_LIMIT ? outer_type(namer->metadata, type) : 0;
    uint32_t inherited = outer ? put_defined_type(namer, outer, depth + 1) : 0;
    const char *name = text_of(namer, TABLE_TYPE_DEF, type, TYPE_NAME);
    const char *space = outer ? "" : text_of(namer, TABLE_TYPE_DEF, type, TYPE_NAMESPACE);
    bool holds_closures = outer && text_starts_with(name, "<>c");
    if (namer->is_readable && holds_closures)
        return inherited;
    put(namer->out, space);
    put(namer->out, outer || *space ? "." : "");
    struct bytes plain = bytes_of(name, strcspn(name, "`"));
    if (namer->is_readable && is_state_machine(name)) {
        dotnet_append_readable(plain, has_method(namer, type, "SetStateMachine"), namer->out);
        return inherited;
    }
    put_bytes(namer->out, plain.data, plain.size);
    return put_generic_parameters(namer, type * 2, inherited);
}

static void put_method(const struct namer *namer) {
    put_defined_type(namer, namer->type, 0);
    const char *name = text_of(namer, TABLE_METHOD, namer->method, METHOD_NAME);
    if (namer->is_readable && strcmp(name, "MoveNext") == 0 &&
        is_state_machine(text_of(namer, TABLE_TYPE_DEF, namer->type, TYPE_NAME)))
        return;
    put(namer->out, ".");
    if (namer->is_readable)
        dotnet_append_readable(bytes_of_string(name), false, namer->out);
    else
        put(namer->out, name);
    put_generic_parameters(namer, namer->method * 2 + 1, 0);
}

static void put_type(const struct namer *namer, struct cursor *cursor, unsigned depth);

static void put_types(const struct namer *namer, struct cursor *cursor, uint32_t count,
                      unsigned depth) {
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        put(namer->out, i > 0 ? ", " : "");
        put_type(namer, cursor, depth);
    }
}

static void put_array(const struct namer *namer, struct cursor *cursor, unsigned depth) {
    put_type(namer, cursor, depth);
    uint32_t rank = metadata_read_number(cursor);
    for (int list = 0; list < 2; list++) /* of sizes, and of lower bounds */
        for (uint32_t left = metadata_read_number(cursor); left > 0 && !cursor->failed; left--)
            metadata_read_number(cursor);
    put(namer->out, "[");
    for (uint32_t i = 1; i < MIN(rank, DOTNET_NESTING_LIMIT); i++)
        put(namer->out, ",");
    put(namer->out, "]");
}

static void put_named_type(const struct namer *namer, enum element element, uint32_t number) {
    if (!namer->out)
        return;
    if (element == ELEMENT_TYPE_PARAMETER || element == ELEMENT_METHOD_PARAMETER) {
        uint32_t owner =
            element == ELEMENT_TYPE_PARAMETER ? namer->type * 2 : namer->method * 2 + 1;
        put(namer->out, generic_parameter(namer, owner, number) ?: "?");
        return;
    }
    const char *name =
        text_of(namer, number & 1 ? TABLE_TYPE_REF : TABLE_TYPE_DEF, number >> 2, TYPE_NAME);
    put_bytes(namer->out, name, strcspn(name, "`"));
}

static void put_type(const struct namer *namer, struct cursor *cursor, unsigned depth) {
    if (depth++ == DOTNET_NESTING_LIMIT)
        cursor_fail(cursor);
    uint8_t element = cursor_u8(cursor);
    switch (element) {
    case ELEMENT_POINTER:
    case ELEMENT_VECTOR:
    case ELEMENT_REFERENCE:
        put(namer->out, element == ELEMENT_REFERENCE ? "ref " : "");
        put_type(namer, cursor, depth);
        put(namer->out, element == ELEMENT_POINTER ? "*" : element == ELEMENT_VECTOR ? "[]" : "");
        break;
    case ELEMENT_STRUCT:
    case ELEMENT_CLASS:
    case ELEMENT_TYPE_PARAMETER:
    case ELEMENT_METHOD_PARAMETER:
        put_named_type(namer, element, metadata_read_number(cursor));
        break;
    case ELEMENT_ARRAY:
        put_array(namer, cursor, depth);
        break;
    case ELEMENT_INSTANCE:
        put_type(namer, cursor, depth);
        put(namer->out, "<");
        put_types(namer, cursor, metadata_read_number(cursor), depth);
        put(namer->out, ">");
        break;
    case ELEMENT_FUNCTION:
        cursor_skip(cursor, 1);
        put(namer->out, "delegate*<");
        put_types(namer, cursor, metadata_read_number(cursor) + 1, depth);
        put(namer->out, ">");
        break;
    case ELEMENT_REQUIRED_MODIFIER:
    case ELEMENT_OPTIONAL_MODIFIER:
    case ELEMENT_OF_MODULE:
        metadata_read_number(cursor);
        put_type(namer, cursor, depth);
        break;
    default:
        if (element < COUNT_OF(keywords) && keywords[element])
            put(namer->out, keywords[element]);
        else
            cursor_fail(cursor);
    }
}

void dotnet_skip_type(struct cursor *signature) { put_type(&(struct namer){0}, signature, 0); }

void dotnet_append_name(const struct metadata *metadata, uint32_t method, struct buffer *out) {
    put_method(
        &(struct namer){metadata, dotnet_type_of_method(metadata, method), method, true, out});
}

void dotnet_append_full_name(const struct metadata *metadata, uint32_t method, struct buffer *out) {
    struct namer namer = {metadata, dotnet_type_of_method(metadata, method), method, false, out};
    put_method(&namer);
    struct cursor cursor = cursor_over(
        metadata_blob(metadata, metadata_cell(metadata, TABLE_METHOD, method, METHOD_SIGNATURE)));
    if (cursor_u8(&cursor) & CONVENTION_GENERIC)
        metadata_read_number(&cursor);
    uint32_t count = metadata_read_number(&cursor);
    struct cursor result = cursor;
    dotnet_skip_type(&cursor);
    put(out, "(");
    put_types(&namer, &cursor, count, 0);
    put(out, ")");
    /* Conversions differ in their results alone. */
    const char *name = text_of(&namer, TABLE_METHOD, method, METHOD_NAME);
    if (text_starts_with(name, "op_") && strstr(name, "plicit")) {
        put(out, " to ");
        put_type(&namer, &result, 0);
    }
}
