#include "collect/process/statics.h"

#include <elf.h>

static struct module *file_of(const struct modules *modules, const struct range *code) {
    struct module *module = modules->all.items[code->value];
    return module->record.kind == MODULE_FILE && module->file.image.file.data ? module : NULL;
}

/* A module's data lies next to its code, so only the nearest code on either side can hold it. */
struct module *statics_find(const struct modules *modules, const struct process *process,
                            uint64_t address, uint64_t *link_address) {
    const struct range *ranges = process->code.ranges.items;
    const struct range *next = range_table_find_from(&process->code, address);
    size_t count = process->code.ranges.count, above = next ? (size_t)(next - ranges) : count;
    for (size_t i = above - (above > 0); i <= above && i < count; i++) {
        struct module *module = file_of(modules, &ranges[i]);
        if (!module)
            continue;
        const struct elf_image *image = &module->file.image;
        uint64_t found = address - ranges[i].begin + ranges[i].offset + image->text_bias;
        if (elf_image_holds(image, found)) {
            *link_address = found;
            return module;
        }
    }
    return NULL;
}

/* On x86-64 the program's own segment ends at the thread pointer. */
struct module *statics_find_thread_local(const struct modules *modules,
                                         const struct process *process, int64_t distance,
                                         uint64_t *offset) {
    vector_each (code, &process->code.ranges) {
        struct module *module = file_of(modules, code);
        if (!module || strstr(basename(module->record.path), ".so"))
            continue;
        uint64_t size = elf_image_thread_local_size(&module->file.image);
        if (module->file.image.machine != EM_X86_64 || distance >= 0 || -(uint64_t)distance > size)
            return NULL;
        *offset = size + distance;
        return module;
    }
    return NULL;
}
