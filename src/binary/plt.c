/* Linkers lay stubs out in many ways, so each is decoded to the slot that it jumps through, and
 * that slot's relocation names it. */
#include "binary/plt.h"

#include "base/text.h"
#include "base/cursor.h"

struct slots {
    struct map names_by_address;
    VECTOR(const char *) lazy_names; /* in the order of .rela.plt */
};

/* These come first and name nothing, and a large library has hundreds of thousands. */
static size_t count_relative_relocations(const struct elf_file *file) {
    Elf_Data *data = elf_getdata(elf_file_section(file, ".dynamic").handle, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_RELACOUNT)
            return MIN(entry.d_un.d_val, INT32_MAX);
    return 0;
}

static void read_relocations(const struct symbol_table *table, const struct elf_file *file,
                             const struct elf_section *section, struct slots *slots) {
    bool is_lazy = strcmp(section->name, ".rela.plt") == 0;
    Elf_Scn *symbols = elf_getscn(file->elf, section->header.sh_link);
    Elf_Data *symbol_data = elf_getdata(symbols, NULL);
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Shdr symbols_header = {0};
    gelf_getshdr(symbols, &symbols_header);
    GElf_Rela relocation;
    int first = strcmp(section->name, ".rela.dyn") == 0 ? count_relative_relocations(file) : 0;
    for (int i = first; gelf_getrela(data, i, &relocation); i++) {
        uint32_t type = GELF_R_TYPE(relocation.r_info);
        const char *name = NULL;
        GElf_Sym entry;
        if (type == R_X86_64_IRELATIVE) {
            const struct symbol *resolver = symbol_table_find_start(table, relocation.r_addend);
            name = resolver ? resolver->name : NULL;
        } else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
                   gelf_getsym(symbol_data, GELF_R_SYM(relocation.r_info), &entry)) {
            name = elf_strptr(file->elf, symbols_header.sh_link, entry.st_name);
        }
        if (name)
            map_put_pointer(&slots->names_by_address, relocation.r_offset, (void *)name);
        if (is_lazy)
            vector_push(&slots->lazy_names, name);
    }
}

static bool take(struct cursor *code, const char *opcode) {
    struct bytes wanted = bytes_of_string(opcode);
    if (cursor_left(code) < wanted.size ||
        memcmp(code->data + code->offset, wanted.data, wanted.size) != 0)
        return false;
    cursor_skip(code, wanted.size);
    return true;
}

/* NULL for anything but a stub, such as the header that calls the loader. */
static const char *stub_target(const struct slots *slots, struct bytes bytes, uint64_t address) {
    struct cursor code = cursor_over(bytes);
    take(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    if (take(&code, "\x68")) {       /* push INDEX, in the lazy half of a stub that has two */
        uint32_t index = cursor_u32(&code);
        return index < slots->lazy_names.count ? slots->lazy_names.items[index] : NULL;
    }
    if (take(&code, "\x41\xbb")) /* mov INDEX, %r11d */
        cursor_u32(&code);
    take(&code, "\xf2");          /* bnd */
    if (!take(&code, "\xff\x25")) /* jmp *SLOT(%rip) */
        return NULL;
    int32_t displacement = (int32_t)cursor_u32(&code);
    return map_get_pointer(&slots->names_by_address, address + code.offset + displacement);
}

static void add_stubs(struct symbol_table *table, const struct slots *slots,
                      const struct elf_section *section) {
    enum { SHORT_STUB = 8, LONG_STUB = 16 };
    struct bytes code = section->bytes;
    for (size_t offset = 0; offset + SHORT_STUB <= code.size; offset += SHORT_STUB) {
        uint64_t address = section->header.sh_addr + offset;
        size_t size = MIN(LONG_STUB, code.size - offset);
        const char *name = stub_target(slots, bytes_slice(code, offset, size), address);
        if (!name)
            continue;
        /* A short stub is the jump and a two-byte nop. */
        if (memcmp(code.data + offset + 6, "\x66\x90", 2) == 0 && code.data[offset] == 0xff)
            size = SHORT_STUB;
        name = arena_format(&table->arena, "%.*s@plt", (int)strcspn(name, "@"), name);
        vector_push(&table->symbols, (struct symbol){address, size, name});
        offset += size - SHORT_STUB;
    }
}

static bool holds_stubs(const struct elf_section *section) {
    return text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0;
}

void plt_read(const struct elf_file *file, const struct symbol_table *symbols,
              struct symbol_table *stubs, struct symbol_table *data) {
    if (file->machine != EM_X86_64)
        return;
    struct slots slots = {0};
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (section.header.sh_type == SHT_RELA && section.header.sh_flags & SHF_ALLOC)
            read_relocations(symbols, file, &section, &slots);
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (holds_stubs(&section))
            add_stubs(stubs, &slots, &section);
    symbol_table_sort(stubs);
    map_each (slot, &slots.names_by_address) {
        const char *name = slot->pointer;
        name = arena_format(&data->arena, "%.*s@got", (int)strcspn(name, "@"), name);
        vector_push(&data->symbols, (struct symbol){slot->key, sizeof(uint64_t), name});
    }
    map_deinit(&slots.names_by_address);
    vector_deinit(&slots.lazy_names);
}
