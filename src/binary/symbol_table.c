#include "binary/symbol_table.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "binary/demangle.h"

void symbol_table_deinit(struct symbol_table *table) {
    vector_deinit(&table->symbols);
    arena_deinit(&table->arena);
    interner_deinit(&table->names_in_units);
}

/* Assembly leaves its functions without a type. Arm marks code and data with "$x" and "$d". A
 * function's name is not looked at: most are never needed, and reading them all is slow. */
static bool may_name_code(const GElf_Sym *entry, const char *name) {
    int type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_name == 0 || entry->st_shndx == SHN_UNDEF)
        return false;
    if (type == STT_NOTYPE)
        return *name != '$' && *name != '.' && GELF_ST_VISIBILITY(entry->st_other) != STV_HIDDEN;
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool names_data(const GElf_Sym *entry, const char *name) {
    return GELF_ST_TYPE(entry->st_info) == STT_OBJECT && entry->st_shndx != SHN_UNDEF && *name;
}

static void add_section(struct symbol_table *table, const struct elf_file *file,
                        const struct elf_section *section,
                        bool (*is_wanted)(const GElf_Sym *, const char *)) {
    Elf_Data *entries = elf_getdata(section->handle, NULL);
    Elf_Data *strings = elf_getdata(elf_getscn(file->elf, section->header.sh_link), NULL);
    const char *names = strings && strings->d_size > 0 ? strings->d_buf : NULL;
    if (!names || names[strings->d_size - 1] != '\0')
        return;
    uint32_t unit = 0;
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
        if (entry.st_name >= strings->d_size)
            continue;
        const char *name = names + entry.st_name;
        /* GNU ld lists the globals that it has made local under a file with no name. */
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
            unit = *name ? i : 0;
        if (!is_wanted(&entry, name))
            continue;
        bool is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL;
        struct symbol symbol = {entry.st_value, entry.st_size, name, is_local ? unit : 0, is_local};
        if (symbol.size == 0) {
            GElf_Shdr home;
            if (!gelf_getshdr(elf_getscn(file->elf, entry.st_shndx), &home) ||
                !(home.sh_flags & SHF_EXECINSTR) || symbol.address - home.sh_addr >= home.sh_size)
                continue;
            symbol.size = home.sh_addr + home.sh_size - symbol.address;
            symbol.is_open_ended = true;
        }
        vector_push(&table->symbols, symbol);
        table->is_complete |= section->header.sh_type == SHT_SYMTAB;
    }
}

void symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, uint32_t type) {
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (section.header.sh_type == type)
            add_section(table, file, &section, may_name_code);
}

void symbol_table_add_elf_data(struct symbol_table *table, const struct elf_file *file,
                               uint32_t type) {
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (section.header.sh_type == type)
            add_section(table, file, &section, names_data);
}

/* A radix sort, which for a large library takes a tenth of the time of qsort. */
void symbol_table_sort(struct symbol_table *table) {
    enum { DIGIT_BITS = 12, DIGIT_MASK = (1 << DIGIT_BITS) - 1 };
    struct symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= symbols[i].address ^ symbols[0].address;
        is_sorted &= symbols[i - 1].address <= symbols[i].address;
    }
    if (is_sorted)
        return;
    struct symbol *spare = NEW_ARRAY(struct symbol, count);
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        uint32_t next[DIGIT_MASK + 2] = {0};
        for (size_t i = 0; i < count; i++)
            next[(symbols[i].address >> shift & DIGIT_MASK) + 1]++;
        for (size_t digit = 1; digit <= DIGIT_MASK; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[next[symbols[i].address >> shift & DIGIT_MASK]++] = symbols[i];
        struct symbol *sorted = spare;
        spare = symbols;
        symbols = sorted;
    }
    free(spare);
    table->symbols.items = symbols;
    table->symbols.capacity = count;
}

static size_t count_up_to(const struct symbol_table *table, uint64_t address) {
    size_t low = 0, high = table->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].address > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool is_better_alias(const struct symbol *a, const struct symbol *b) {
    int order = COMPARE(a->is_open_ended, b->is_open_ended) ?: COMPARE(a->is_marker, b->is_marker)
                    ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
                    ?: COMPARE(a->is_local, b->is_local)
                    ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"))
                    ?: strcmp(a->name, b->name);
    return order < 0;
}

/* The best that covers `address` of the symbols that start where the one before `end` does. */
static const struct symbol *best_alias(const struct symbol_table *table, size_t end,
                                       uint64_t address) {
    const struct symbol *symbols = table->symbols.items, *best = NULL;
    for (size_t i = end; i-- > 0 && symbols[i].address == symbols[end - 1].address;)
        if (address - symbols[i].address < symbols[i].size &&
            (!best || is_better_alias(&symbols[i], best)))
            best = &symbols[i];
    return best;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    /* Assembly puts labels and further entry points inside a function. */
    enum { NESTED_SYMBOL_LIMIT = 64 };
    size_t end = count_up_to(table, address);
    for (size_t i = end; i > 0 && end - i < NESTED_SYMBOL_LIMIT; i--) {
        const struct symbol *symbol = &table->symbols.items[i - 1];
        if (!symbol->is_open_ended && address - symbol->address < symbol->size)
            return best_alias(table, i, address);
    }
    return NULL;
}

const struct symbol *symbol_table_find_start(const struct symbol_table *table, uint64_t address) {
    const struct symbol *symbol = best_alias(table, count_up_to(table, address), address);
    return symbol && symbol->address == address ? symbol : NULL;
}

const struct symbol *symbol_table_find_open_ended(const struct symbol_table *table,
                                                  uint64_t address, uint64_t *end) {
    size_t next = count_up_to(table, address);
    const struct symbol *symbol = best_alias(table, next, address);
    if (!symbol || !symbol->is_open_ended || !table->is_complete)
        return NULL;
    *end = symbol->address + symbol->size;
    if (next < table->symbols.count)
        *end = MIN(*end, table->symbols.items[next].address);
    return symbol;
}

static struct bytes name_in_unit(struct buffer *key, struct bytes name, uint32_t unit) {
    key->size = 0;
    buffer_append(key, &unit, sizeof unit);
    buffer_append(key, name.data, name.size);
    return buffer_bytes(key);
}

uint32_t symbol_table_origin_unit(struct symbol_table *table, const struct symbol *symbol) {
    struct bytes origin = bytes_of(symbol->name, symbol_origin_length(symbol->name));
    if (symbol->unit == 0 || origin.size == strlen(symbol->name))
        return symbol->unit;
    /* A clone is local even if its origin is global, so only the other symbols can tell. */
    AUTO(buffer) struct buffer key = {0};
    struct interner *known = &table->names_in_units;
    if (interner_count(known) == 0)
        vector_each (other, &table->symbols)
            interner_add(known, name_in_unit(&key, bytes_of_string(other->name), other->unit),
                         NULL);
    if (interner_find(known, name_in_unit(&key, origin, symbol->unit)))
        return symbol->unit;
    return interner_find(known, name_in_unit(&key, origin, 0)) ? 0 : symbol->unit;
}
