#include "mpi/image.h"

#include "base/macros.h"
#include "system.h"

#include <string.h>

struct image image_of(const struct dl_phdr_info *object) {
    struct image image = {
        {object->dlpi_addr, object->dlpi_name, object->dlpi_phdr, object->dlpi_phnum}};
    uintptr_t base = object->dlpi_addr;
    const ElfW(Dyn) *entry = NULL;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = (const void *)(base + object->dlpi_phdr[i].p_vaddr);
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader has added the base, unless the section is read-only. */
        uintptr_t value = entry->d_un.d_val;
        void *address = (void *)(value < base ? base + value : value);
        if (entry->d_tag == DT_SYMTAB)
            image.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            image.names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            image.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            image.hash = address;
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            image.relocations[entry->d_tag == DT_JMPREL] = address;
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            image.relocation_sizes[entry->d_tag == DT_PLTRELSZ] = value;
    }
    return image;
}

static bool defines(const struct image *image, uint32_t index, const char *name) {
    const ElfW(Sym) *symbol = &image->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(name, image->names + symbol->st_name) == 0;
}

static ElfW(Sym) * find_by_gnu_hash(const struct image *image, const char *name) {
    uint32_t hash = 5381, bucket_count = image->gnu_hash[0], first = image->gnu_hash[1];
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = image->gnu_hash + 4 + image->gnu_hash[2] * (sizeof(ElfW(Addr)) / 4);
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if ((chains[index - first] | 1) == (hash | 1) && defines(image, index, name))
            return &image->symbols[index];
        if (chains[index - first] & 1)
            break;
    }
    return NULL;
}

ElfW(Sym) * image_find(const struct image *image, const char *name) {
    if (image->gnu_hash)
        return find_by_gnu_hash(image, name);
    for (uint32_t index = 1; image->hash && index < image->hash[1]; index++)
        if (defines(image, index, name))
            return &image->symbols[index];
    return NULL;
}

static const ElfW(Phdr) * segment_at(const struct image *image, uint32_t type, uintptr_t address) {
    for (size_t i = 0; i < image->object.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &image->object.dlpi_phdr[i];
        if (segment->p_type == type &&
            address - image->object.dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static bool protect(uintptr_t address, size_t size, int protection) {
    size_t offset = address % system_page_size();
    return SYSTEM_CALL(mprotect, address - offset, size + offset, protection) == 0;
}

bool image_unlock_symbols(const struct image *image, bool unlocks) {
    const ElfW(Phdr) *segment = segment_at(image, PT_LOAD, (uintptr_t)image->symbols);
    if (!segment || segment->p_flags & PF_W) /* patchelf moves them to such a segment */
        return segment != NULL;
    return protect(image->object.dlpi_addr + segment->p_vaddr, segment->p_memsz,
                   PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                       (unlocks ? PROT_WRITE : 0));
}

/* The loader has made those pages read-only that end within PT_GNU_RELRO. */
static void store(const struct image *image, uintptr_t *slot, uintptr_t value) {
    bool is_locked = segment_at(image, PT_GNU_RELRO, (uintptr_t)slot | (system_page_size() - 1));
    if (is_locked && !protect((uintptr_t)slot, sizeof *slot, PROT_READ | PROT_WRITE))
        return;
    *slot = value;
    if (is_locked)
        protect((uintptr_t)slot, sizeof *slot, PROT_READ);
}

void image_rebind(const struct image *image, const char *prefix,
                  uintptr_t (*replace)(uintptr_t address)) {
    size_t length = strlen(prefix);
    for (size_t table = 0; table < COUNT_OF(image->relocations); table++) {
        for (size_t i = 0; i < image->relocation_sizes[table] / sizeof(ElfW(Rela)); i++) {
            const ElfW(Rela) *relocation = &image->relocations[table][i];
            const ElfW(Sym) *symbol = &image->symbols[ELF64_R_SYM(relocation->r_info)];
            const char *name = image->names + symbol->st_name;
            if (!*name || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT ||
                (strncmp(prefix, name, length) != 0 && strncmp(prefix, name + 1, length) != 0))
                continue;
            uintptr_t *slot = (uintptr_t *)(image->object.dlpi_addr + relocation->r_offset);
            const ElfW(Phdr) *segment = segment_at(image, PT_LOAD, (uintptr_t)slot);
            uintptr_t value = segment && segment->p_flags & PF_W ? replace(*slot) : 0;
            if (value)
                store(image, slot, value);
        }
    }
}
