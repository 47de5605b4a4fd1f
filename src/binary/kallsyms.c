/* The kernel's symbols. There are over 100,000, and few of them are wanted. */
#include "base/text.h"
#include "binary/symbol_table.h"

#include <ctype.h>

#define KALLSYMS_PATH "/proc/kallsyms"

enum {
    READ_SIZE = 1 << 16,
    /* The list gives no sizes, and has gaps where code has no name, as BPF programs may. */
    FUNCTION_SIZE_LIMIT = 1 << 17,
};

struct listing {
    struct symbol_table *table;
    const struct record_location *wanted;
    size_t wanted_count;
    uint64_t lowest; /* of the addresses seen so far */
};

/* Whether a function at `address` could hold a wanted address, or end one that does. */
static bool is_near_wanted(const struct listing *listing, uint64_t address) {
    size_t low = 0, high = listing->wanted_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (listing->wanted[middle].offset < address)
            low = middle + 1;
        else
            high = middle;
    }
    return (low < listing->wanted_count &&
            listing->wanted[low].offset - address < FUNCTION_SIZE_LIMIT) ||
           (low > 0 && address - listing->wanted[low - 1].offset < FUNCTION_SIZE_LIMIT);
}

/* The bounds of sections share their addresses with functions, and must not hide them. */
static bool is_section_bound(const char *name, size_t length) {
    static const char *const endings[] = {"text_start", "text_end", "_stext", "_text"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (name[0] == '_' && length >= size && memcmp(name + length - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

/* A line is "ADDRESS TYPE NAME", and then "\t[MODULE]" outside the kernel's own image. */
static uint64_t add_line(struct listing *listing, const char *line) {
    uint64_t address = 0;
    for (; *line > ' '; line++)
        address = address << 4 | (*line <= '9' ? *line - '0' : *line - 'a' + 10);
    if (address == 0 || strnlen(line, 4) < 4)
        return 0;
    const char *name = line + 3;
    int type = tolower(line[1]);
    if ((type != 't' && type != 'w') || text_starts_with(name, "__pfx_")) /* padding */
        return 0;
    listing->lowest = MIN(listing->lowest, address);
    if (!is_near_wanted(listing, address))
        return address;
    size_t length = strcspn(name, "\t\n");
    vector_push(&listing->table->symbols,
                (struct symbol){.address = address,
                                .size = FUNCTION_SIZE_LIMIT,
                                .name = arena_copy(&listing->table->arena, name, length),
                                .is_marker = is_section_bound(name, length),
                                .is_open_ended = true});
    return address;
}

struct error *symbol_table_add_kernel(struct symbol_table *table, struct bytes copy,
                                      const struct record_location *wanted, size_t wanted_count) {
    AUTO(stream) FILE *stream =
        copy.size > 0 ? fmemopen((void *)copy.data, copy.size, "r") : fopen(KALLSYMS_PATH, "re");
    if (!stream)
        return error_from_errno("cannot open " KALLSYMS_PATH);
    setvbuf(stream, arena_alloc(&table->arena, READ_SIZE, 1), _IOFBF, READ_SIZE);
    struct listing listing = {table, wanted, wanted_count, UINT64_MAX};
    AUTO(free) char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stream) > 0;) {
        /* The kernel is slow to make the list. Its own image comes first and in order, so the
         * rest is not needed once that is seen to hold every address. */
        if (add_line(&listing, line) > wanted[wanted_count - 1].offset &&
            listing.lowest <= wanted[0].offset && !strchr(line, '\t'))
            break;
    }
    if (listing.lowest == UINT64_MAX)
        return error_hint(error_new(ERROR_FAILED, KALLSYMS_PATH " hides addresses from this user"),
                          "run `attune finalize` as root, while kernel.kptr_restrict is below 2");
    table->is_complete = true;
    symbol_table_sort(table);
    return NULL;
}
