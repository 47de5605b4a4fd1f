#include "stack/code.h"

#include "base/macros.h"
#include "runtime/python/layout.h"
#include "system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum { MAX_STARTUP_MODULES = 1024, PROGRAM_UNWIND_ID = 1 };

/* A loaded file, from its ELF header to the end of its last segment. */
struct loaded {
    uintptr_t begin, end, bias;
    const char *name;
    bool is_permanent; /* it came with the program */
};

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    void *begin, *end;
    struct link_map *link_map;
    uint64_t rest[16];
};

/* Lock-free, since glibc 2.35. Without it only the modules of the start, which stay, are known. */
static int (*find_object)(void *address, struct found_object *out);
static struct loaded startup_modules[MAX_STARTUP_MODULES];
static size_t startup_count;

/* Its file has sections that are not loaded, such as Go's table. */
static struct elf_image program_image;
static const struct unwind_module *program_unwind;

static int add_startup_module(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    struct loaded loaded = {UINTPTR_MAX, 0, info->dlpi_addr, info->dlpi_name};
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        loaded.begin = MIN(loaded.begin, loaded.bias + (segment->p_vaddr & -PAGE_SIZE));
        loaded.end = MAX(loaded.end, loaded.bias + segment->p_vaddr + segment->p_memsz);
    }
    startup_modules[startup_count++] = loaded;
    return find_object || startup_count == MAX_STARTUP_MODULES; /* the program comes first */
}

void code_map_program(void) {
    if (program_unwind)
        return;
    int fd = SYSTEM_CALL(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    size_t size = SYSTEM_CALL(lseek, fd, 0, SEEK_END);
    void *file = system_map(size, PROT_READ, MAP_PRIVATE, fd);
    SYSTEM_CALL(close, fd);
    /* If the loader was run as a command, the file is the loader's. */
    if (!file || !elf_image_init(&program_image, bytes_of(file, size)) ||
        program_image.entry + startup_modules[0].bias != getauxval(AT_ENTRY))
        return;
    void *memory =
        system_map(unwind_module_size(&program_image), PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    if (memory)
        program_unwind = unwind_module_init(memory, &program_image, PROGRAM_UNWIND_ID);
}

void code_prepare(void) {
    find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    if (!find_object)
        dlerror(); /* the program must not find our error there */
    dl_iterate_phdr(add_startup_module, NULL);
}

bool code_sees_all_modules(void) { return find_object != NULL; }

static bool find_loaded(uintptr_t address, struct loaded *out) {
    for (size_t i = 0; i < startup_count; i++) {
        if (address >= startup_modules[i].begin && address < startup_modules[i].end) {
            *out = startup_modules[i];
            out->is_permanent = true;
            return true;
        }
    }
    struct found_object found;
    if (!find_object || find_object((void *)address, &found) != 0)
        return false;
    *out = (struct loaded){(uintptr_t)found.begin, (uintptr_t)found.end, found.link_map->l_addr,
                           found.link_map->l_name};
    return true;
}

static uint64_t mix(uint64_t hash, struct bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * 0x100000001b3;
    return hash;
}

static uint64_t fingerprint_of(const struct loaded *loaded, const struct elf_image *image) {
    uint64_t hash = mix(loaded->end, bytes_of_string(loaded->name));
    return mix(hash, image->build_id.size > 0 ? image->build_id : image->program_headers);
}

static char *append_hex(char *text, uint64_t number) {
    for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *text++ = "0123456789abcdef"[number >> shift & 15];
    return text;
}

/* The kernel's name for the file, which unlike the loader's is absolute and has no links in it. */
static size_t read_path(const struct loaded *loaded, const struct stack_module *module,
                        char *path) {
    char link[64] = "/proc/self/map_files/";
    char *end = append_hex(link + strlen(link), module->begin);
    *end = '-';
    append_hex(end + 1, module->end);
    long length = SYSTEM_CALL(readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    if (length <= 0 && !*loaded->name) /* /proc/self is empty once the first thread has ended */
        length = SYSTEM_CALL(readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, PATH_MAX - 1);
    if (length <= 0) {
        bool is_vdso = strncmp(loaded->name, "linux-vdso", strlen("linux-vdso")) == 0;
        const char *name = is_vdso ? "[vdso]" : loaded->name;
        length = (long)strnlen(name, PATH_MAX - 1);
        memcpy(path, name, length);
    }
    path[length] = '\0';
    return length;
}

static bool announce(struct channel_writer *writer, uint32_t slot, const struct loaded *loaded,
                     const struct elf_image *image) {
    union {
        struct stack_module module;
        char room[sizeof(struct stack_module) + PATH_MAX];
    } message;
    struct stack_module *module = &message.module;
    struct elf_region code = elf_image_code(image);
    uint64_t begin = loaded->bias + code.address;
    *module = (struct stack_module){
        .slot = slot,
        .build_id_size = MIN(image->build_id.size, sizeof module->build_id),
        .begin = begin & -PAGE_SIZE,
        .end = roundup(begin + code.bytes.size, PAGE_SIZE),
        .offset = (code.address - image->text_bias) & -PAGE_SIZE,
    };
    if (module->build_id_size > 0)
        memcpy(module->build_id, image->build_id.data, module->build_id_size);
    size_t length = read_path(loaded, module, module->path);
    struct stat status = {0};
    if (module->build_id_size == 0)
        SYSTEM_CALL(newfstatat, AT_FDCWD, module->path, &status, 0);
    module->inode = status.st_ino;
    return channel_send(writer, STACK_MODULE, module, sizeof *module + length + 1);
}

static bool fill(struct code_table *table, struct channel_writer *writer,
                 struct known_module *module, const struct loaded *loaded,
                 const struct elf_image *image) {
    module->end = 0; /* in case we fail */
    bool is_program = loaded->begin == startup_modules[0].begin && program_unwind;
    if ((!is_program && unwind_module_size(image) > sizeof module->unwind_memory) ||
        !announce(writer, module - table->modules + 1, loaded, image))
        return false;
    module->begin = loaded->begin;
    module->end = loaded->end;
    module->bias = loaded->bias;
    module->fingerprint = fingerprint_of(loaded, image);
    module->image = *image;
    if (elf_image_export(image, PYTHON_HOME_SYMBOL))
        table->python_home = loaded->begin;
    module->unwind = is_program ? program_unwind
                                : unwind_module_init(module->unwind_memory, image,
                                                     PROGRAM_UNWIND_ID + ++table->loaded_count);
    return true;
}

static struct known_module *look_up(struct code_table *table, struct channel_writer *writer,
                                    uintptr_t address) {
    struct loaded loaded;
    struct elf_image image;
    if (!find_loaded(address, &loaded) ||
        !elf_image_init_loaded(&image, bytes_of((void *)loaded.begin, loaded.end - loaded.begin),
                               loaded.begin - loaded.bias))
        return NULL;
    struct known_module *module = table->modules;
    while (module < table->modules + table->count && module->begin != loaded.begin)
        module++;
    bool is_new = module == table->modules + table->count;
    if (is_new && table->count == COUNT_OF(table->modules))
        return NULL;
    if ((is_new || !module->end || module->fingerprint != fingerprint_of(&loaded, &image)) &&
        !fill(table, writer, module, &loaded, &image))
        return NULL;
    table->count += is_new;
    module->checked_sample = loaded.is_permanent ? UINT64_MAX : table->sample;
    return module;
}

static bool holds(const struct code_table *table, const struct known_module *module,
                  uintptr_t address) {
    return module->checked_sample >= table->sample && address >= module->begin &&
           address < module->end;
}

const struct known_module *code_table_find(struct code_table *table, struct channel_writer *writer,
                                           uintptr_t address) {
    if (table->last && holds(table, table->last, address))
        return table->last;
    for (struct known_module *module = table->modules; module < table->modules + table->count;
         module++)
        if (holds(table, module, address))
            return table->last = module;
    return table->last = look_up(table, writer, address);
}

void code_table_restart(struct code_table *table, struct channel_writer *writer) {
    table->count = 0;
    table->restart_count++;
    table->last = NULL;
    look_up(table, writer, startup_modules[0].begin);
}

void code_table_begin_sample(struct code_table *table, struct channel_writer *writer) {
    table->sample++;
    if (table->count > COUNT_OF(table->modules) * 3 / 4) /* no stack needs the quarter left */
        code_table_restart(table, writer);
}

uint64_t code_table_frame(struct code_table *table, struct channel_writer *writer,
                          uintptr_t address) {
    const struct known_module *module = code_table_find(table, writer, address);
    uint64_t offset;
    if (!module || !elf_image_offset_of(&module->image, address - module->bias, &offset))
        return address & ((UINT64_C(1) << STACK_SLOT_SHIFT) - 1);
    return (uint64_t)(module - table->modules + 1) << STACK_SLOT_SHIFT | offset;
}
