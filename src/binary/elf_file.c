#include "binary/elf_file.h"

#include "base/clock.h"
#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/stat.h>

enum { MINI_DEBUG_INFO_SIZE_LIMIT = 256 << 20 };

__attribute__((constructor)) static void start_libelf(void) { elf_version(EV_CURRENT); }

static bool read_identity(struct elf_file *file) {
    GElf_Ehdr header;
    if (!file->elf || !gelf_getehdr(file->elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    file->machine = header.e_machine;
    file->bytes.data = (const uint8_t *)elf_rawfile(file->elf, &file->bytes.size);
    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &build_id);
    if (size > 0)
        file->build_id = bytes_of(build_id, size);
    return file->bytes.data;
}

struct error *elf_file_open(const char *path, struct elf_file **out) {
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno("cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new(ERROR_FORMAT, "%s is not a regular file", path);
    AUTO(elf_file) struct elf_file *file = NEW(struct elf_file);
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return error_from_errno("cannot open %s", path);
    file->path = string_copy(path);
    file->modified_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
    file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    if (!read_identity(file))
        return error_new(ERROR_FORMAT, "%s is not a little-endian ELF file", path);
    *out = MOVE(file);
    return NULL;
}

struct elf_file *elf_file_from_memory(struct bytes bytes) {
    AUTO(elf_file) struct elf_file *file = NEW(struct elf_file);
    file->fd = -1;
    file->elf = elf_memory((char *)bytes.data, bytes.size);
    return read_identity(file) ? MOVE(file) : NULL;
}

struct elf_file *elf_file_open_mini_debug_info(const struct elf_file *file) {
    struct bytes packed = elf_file_section(file, ".gnu_debugdata").bytes;
    if (packed.size == 0)
        return NULL;
    for (size_t room = 16 * packed.size; room <= MINI_DEBUG_INFO_SIZE_LIMIT; room *= 4) {
        AUTO(free) uint8_t *memory = memory_alloc(room, 1);
        uint64_t memory_limit = MINI_DEBUG_INFO_SIZE_LIMIT;
        size_t used = 0, size = 0;
        lzma_ret status = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.data, &used,
                                                    packed.size, memory, &size, room);
        if (status == LZMA_BUF_ERROR)
            continue;
        struct elf_file *inner =
            status == LZMA_OK ? elf_file_from_memory(bytes_of(memory, size)) : NULL;
        if (inner)
            inner->owned_memory = MOVE(memory);
        return inner;
    }
    return NULL;
}

void elf_file_free(struct elf_file *file) {
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    free(file->owned_memory);
    free(file->path);
    free(file);
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    GElf_Shdr *header = &section->header;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, header))
        return false;
    section->name = elf_strptr(file->elf, names, header->sh_name) ?: "";
    section->bytes = header->sh_type == SHT_NOBITS
                         ? (struct bytes){0}
                         : bytes_slice(file->bytes, header->sh_offset, header->sh_size);
    return true;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name) {
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (strcmp(section.name, name) == 0)
            return section;
    return (struct elf_section){0};
}

bool elf_file_has_dwarf(const struct elf_file *file) {
    return elf_file_section(file, ".debug_info").bytes.size > 0 ||
           elf_file_section(file, ".zdebug_info").bytes.size > 0;
}

struct bytes elf_file_loaded_bytes(const struct elf_file *file, uint64_t address, uint64_t size) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return bytes_slice(bytes_slice(file->bytes, segment.p_offset, segment.p_filesz),
                               address - segment.p_vaddr, size);
    return (struct bytes){0};
}
