/* Linkers lay stubs out in many ways, so each is decoded to the slot that it jumps through, and
 * that slot's relocation names it. */
#include "binary/plt.h"

#include "base/cursor.h"
#include "base/text.h"
#include "decode/isa.h"

struct slots;

struct machine {
    uint16_t id;
    uint32_t chosen, lazy, eager; /* the types of relocation that fill a slot */
    void (*add_stubs)(struct symbol_table *table, const struct slots *slots,
                      const struct elf_section *section);
};

struct slots {
    const struct machine *machine;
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
        if (type == slots->machine->chosen) {
            const struct symbol *resolver = symbol_table_find_start(table, relocation.r_addend);
            name = resolver ? resolver->name : NULL;
        } else if ((type == slots->machine->lazy || type == slots->machine->eager) &&
                   gelf_getsym(symbol_data, GELF_R_SYM(relocation.r_info), &entry)) {
            name = elf_strptr(file->elf, symbols_header.sh_link, entry.st_name);
        }
        if (name)
            map_put_pointer(&slots->names_by_address, relocation.r_offset, (void *)name);
        if (is_lazy)
            vector_push(&slots->lazy_names, name);
    }
}

static void add_stub(struct symbol_table *table, uint64_t address, size_t size, const char *name) {
    name = arena_format(&table->arena, "%.*s@plt", (int)strcspn(name, "@"), name);
    vector_push(&table->symbols, (struct symbol){address, size, name});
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

static void add_x86_64_stubs(struct symbol_table *table, const struct slots *slots,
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
        add_stub(table, address, size, name);
        offset += size - SHORT_STUB;
    }
}

/* A stub loads its slot, jumps there, and may be padded. */
static void add_aarch64_stubs(struct symbol_table *table, const struct slots *slots,
                              const struct elf_section *section) {
    AUTO(vector) instruction_vector code = {0};
    isa_decode_all(&isa_aarch64, (struct code_part){section->header.sh_addr, section->bytes},
                   &code);
    for (size_t next = 0; next < code.count;) {
        const struct instruction *first = &code.items[next], *last;
        const char *name = NULL;
        do {
            last = &code.items[next++];
            if (!last->is_partial)
                name = name ?: map_get_pointer(&slots->names_by_address, last->target);
        } while (next < code.count && last->transfer == TRANSFER_NONE);
        while (next < code.count &&
               (code.items[next].is_padding || code.items[next].transfer == TRANSFER_STOP))
            last = &code.items[next++];
        if (name)
            add_stub(table, first->address, last->address + last->size - first->address, name);
    }
}

static const struct machine machines[] = {
    {EM_X86_64, R_X86_64_IRELATIVE, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, add_x86_64_stubs},
    {EM_AARCH64, R_AARCH64_IRELATIVE, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, add_aarch64_stubs},
};

static bool holds_stubs(const struct elf_section *section) {
    return text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0;
}

void plt_read(const struct elf_file *file, const struct symbol_table *symbols,
              struct symbol_table *stubs, struct symbol_table *data) {
    struct slots slots = {0};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        slots.machine = machines[i].id == file->machine ? &machines[i] : slots.machine;
    if (!slots.machine)
        return;
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (section.header.sh_type == SHT_RELA && section.header.sh_flags & SHF_ALLOC)
            read_relocations(symbols, file, &section, &slots);
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (holds_stubs(&section))
            slots.machine->add_stubs(stubs, &slots, &section);
    symbol_table_sort(stubs);
    map_each (slot, &slots.names_by_address) {
        const char *name = slot->pointer;
        name = arena_format(&data->arena, "%.*s@got", (int)strcspn(name, "@"), name);
        vector_push(&data->symbols, (struct symbol){slot->key, sizeof(uint64_t), name});
    }
    map_deinit(&slots.names_by_address);
    vector_deinit(&slots.lazy_names);
}
