#include "binary/code_map.h"

#include "base/memory.h"
#include "unwind/module.h"
#include "unwind/unwind.h"

#include <stdlib.h>

struct code_map {
    struct unwind_module *module;
    void *memory;
};

struct code_map *code_map_new(struct bytes file) {
    struct elf_image image;
    if (!elf_image_init(&image, file))
        return NULL;
    struct code_map *map = NEW(struct code_map);
    map->memory = memory_alloc(unwind_module_size(&image), 1);
    map->module = unwind_module_init(map->memory, &image, 1);
    return map;
}

void code_map_free(struct code_map *map) {
    free(map->memory);
    free(map);
}

bool code_map_has_names(const struct code_map *map) { return map->module->go.function_count > 0; }

bool code_map_address_of(const struct code_map *map, uint64_t file_offset, uint64_t *address) {
    return elf_image_address_of(&map->module->image, file_offset, address);
}

bool code_map_find(const struct code_map *map, uint64_t address, struct code_extent *out) {
    struct go_function function;
    struct fde fde;
    if (go_table_find(&map->module->go, address, &function))
        *out = (struct code_extent){function.start, function.end, function.name};
    else if (fde_table_find(&map->module->eh_frame, address, &fde) ||
             fde_table_find(&map->module->debug_frame, address, &fde))
        *out = (struct code_extent){fde.start, fde.end};
    else
        return false;
    return true;
}

bool code_map_find_line(const struct code_map *map, uint64_t address, const char **path,
                        uint32_t *line) {
    struct go_function function;
    return go_table_find(&map->module->go, address, &function) &&
           go_table_line(&map->module->go, &function, address, path, line);
}
