/* The running kernel's symbols. */
#include "binary/symbol_table.h"

#include <ctype.h>

#define KALLSYMS_PATH "/proc/kallsyms"

enum {
    READ_SIZE = 1 << 16,
    /* The list gives no sizes, and has gaps where code has no name, as BPF programs may. */
    FUNCTION_SIZE_LIMIT = 1 << 17,
};

/* A line is "ADDRESS TYPE NAME", and then "\t[MODULE]" outside the kernel's own image. */
static void add_line(struct symbol_table *table, uint64_t address, const char *rest) {
    const char *name = rest + 3;
    int type = tolower(rest[1]);
    /* Padding before a function, and the bounds of sections, would hide the functions' names. */
    if ((type != 't' && type != 'w') || strncmp(name, "__pfx_", 6) == 0)
        return;
    name = arena_copy(&table->arena, name, strcspn(name, "\t\n"));
    bool is_marker = strstr(name, "text_start") || strstr(name, "text_end") ||
                     strcmp(name, "_stext") == 0 || strcmp(name, "_text") == 0;
    vector_push(&table->symbols, (struct symbol){.address = address,
                                                 .size = FUNCTION_SIZE_LIMIT,
                                                 .name = name,
                                                 .is_local = is_marker,
                                                 .is_open_ended = true});
}

struct error *symbol_table_add_kernel(struct symbol_table *table, uint64_t lowest,
                                      uint64_t highest) {
    AUTO(stream) FILE *stream = fopen(KALLSYMS_PATH, "re");
    if (!stream)
        return error_from_errno("cannot open " KALLSYMS_PATH);
    char *read_buffer = arena_alloc(&table->arena, READ_SIZE, 1);
    setvbuf(stream, read_buffer, _IOFBF, READ_SIZE);
    AUTO(free) char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stream) > 0;) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        if (address == 0 || strlen(rest) < 4)
            continue;
        add_line(table, address, rest);
        /* The kernel is slow to make the list. Its own image comes first and in order, so the
         * rest is not needed once that is seen to hold every address. */
        if (address > highest && !strchr(rest, '\t') && table->symbols.count > 0 &&
            table->symbols.items[0].address <= lowest)
            break;
    }
    if (table->symbols.count == 0)
        return error_hint(error_new(ERROR_FAILED, KALLSYMS_PATH " hides addresses from this user"),
                          "run 'attune finalize' as root, or with kernel.kptr_restrict at 0");
    table->is_complete = true;
    symbol_table_sort(table);
    return NULL;
}
