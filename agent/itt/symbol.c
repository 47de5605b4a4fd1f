/* Names the function that a task stands for. It is done here because the program may have ended by
 * the time that the collector reads of the task. */
#include "base/cursor.h"
#include "names.h"
#include "table.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void read_at(struct bytes file, uint64_t offset, void *out, size_t size) {
    struct cursor cursor = cursor_over(file);
    cursor_seek(&cursor, offset);
    cursor_copy(&cursor, out, size);
}

static const char *find_symbol(struct bytes file, uint64_t address) {
    Elf64_Ehdr header;
    read_at(file, 0, &header, sizeof header);
    for (uint32_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr table, texts;
        read_at(file, header.e_shoff + i * sizeof table, &table, sizeof table);
        read_at(file, header.e_shoff + table.sh_link * sizeof texts, &texts, sizeof texts);
        if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)
            continue;
        struct cursor symbols = cursor_over(bytes_slice(file, table.sh_offset, table.sh_size));
        while (cursor_left(&symbols) > 0) {
            Elf64_Sym symbol;
            cursor_copy(&symbols, &symbol, sizeof symbol);
            if (symbol.st_value != address || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
                continue;
            struct cursor text = cursor_over(file);
            cursor_seek(&text, texts.sh_offset + symbol.st_name);
            return cursor_string(&text);
        }
    }
    return NULL;
}

/* A program with mangled names has the demangler in its C++ runtime. */
static struct name *name_of_symbol(const char *symbol) {
    char *(*demangle)(const char *, char *, size_t *, int *) =
        symbol && symbol[0] == '_' && symbol[1] == 'Z' ? dlsym(RTLD_DEFAULT, "__cxa_demangle")
                                                       : NULL;
    char *plain = demangle ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    struct name *name = name_of(plain ?: symbol);
    free(plain);
    return name;
}

static struct name *name_in_file(const char *path, uint64_t address) {
    int fd = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    long size = SYSTEM_CALL(lseek, fd, 0, SEEK_END);
    void *file = size > 0 ? system_map(size, PROT_READ, MAP_PRIVATE, fd) : NULL;
    SYSTEM_CALL(close, fd);
    if (!file)
        return NULL;
    struct name *name = name_of_symbol(find_symbol(bytes_of(file, size), address));
    SYSTEM_CALL(munmap, file, size);
    return name;
}

static struct name *look_up(const void *function) {
    int old_errno = errno;
    uint64_t address = (uintptr_t)function;
    struct link_map *object = NULL;
    struct name *name = NULL;
    if (dladdr1(function, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) && object) {
        address -= object->l_addr;
        name = name_in_file(*object->l_name ? object->l_name : "/proc/self/exe", address);
    }
    char text[32];
    snprintf(text, sizeof text, "func@0x%lx", address);
    errno = old_errno;
    return name ?: name_of(text);
}

struct name *name_of_function(const void *function) {
    struct key key = {KEY_FUNCTION, .id = {{(uintptr_t)function}}};
    process_lock();
    struct entry *entry = table_find(key);
    struct name *name = entry ? entry->name : NULL;
    process_unlock();
    if (name)
        return name;
    name = look_up(function);
    process_lock();
    entry = table_find(key) ?: table_add(key);
    if (entry)
        entry->name = name;
    process_unlock();
    return name;
}
