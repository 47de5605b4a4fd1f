#include "collect/runtimes/dotnet/regions.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "runtime/dotnet/names.h"

/* Code that was seen this shortly before a sample may still have been there. */
#define RECENT_NS (100 * NS_PER_MS)

void regions_init(struct regions *regions, struct assemblies *assemblies,
                  struct access_policy *policy, const struct process *process,
                  const struct module *home, unsigned version, uint64_t globals) {
    *regions = (struct regions){assemblies,
                                process,
                                home,
                                {policy, process->pid},
                                {access_memory(&regions->access), version, globals}};
}

static void region_free(struct region *region) {
    dotnet_body_deinit(&region->method.body);
    free(region->name);
    free(region);
}

void regions_deinit(struct regions *regions) {
    vector_each (region, &regions->all)
        region_free(*region);
    vector_deinit(&regions->all);
    vector_deinit(&regions->loaded);
    map_deinit(&regions->loaded_indexes);
    range_table_deinit(&regions->table);
    range_table_deinit(&regions->pages);
}

static struct assembly *assembly_named_at(struct regions *regions, uint64_t address) {
    pid_t pid = regions->process->pid;
    size_t index = map_get(&regions->loaded_indexes, address);
    if (index) {
        struct loaded_assembly known = regions->loaded.items[index - 1];
        if (!known.assembly || loaded_assembly_is_current(known, pid))
            return known.assembly;
    }
    vector_push(&regions->loaded, assemblies_load(regions->assemblies, pid, address));
    map_put(&regions->loaded_indexes, address, regions->loaded.count);
    return vector_last(&regions->loaded)->assembly;
}

struct page_search {
    struct regions *regions;
    uint64_t address;
    struct range found;
};

/* The runtime patches a copy of its write barriers, which begins with a return. */
static bool holds_barriers(struct regions *regions, uint64_t address) {
    enum { RETURN = 0xc3 };
    uint8_t start[32];
    struct bytes file = regions->home->file.image.file;
    return runtime_read(&regions->vm.memory, address, start, sizeof start) && start[0] == RETURN &&
           memmem(file.data, file.size, start, sizeof start);
}

static void check_page(void *context, const struct mapping *mapping) {
    static const char own_memory[] = "/memfd:doublemapper";
    struct page_search *search = context;
    if (search->address < mapping->begin || search->address >= mapping->end)
        return;
    const char *name = NULL;
    if (strncmp(mapping->path, own_memory, strlen(own_memory)) == 0)
        name = holds_barriers(search->regions, mapping->begin) ? "[Write barrier]" : "[Call stub]";
    search->found = (struct range){mapping->begin, mapping->end, .value = (uintptr_t)name};
}

/* Some stubs are not in the runtime's map, but do lie in its memory. Other code is not its own. */
static const char *name_unlisted(struct regions *regions, uint64_t address) {
    if (!range_table_find(&regions->pages, address)) {
        struct page_search search = {regions, address, {address, address + 1}};
        procfs_visit_code(regions->process->pid, check_page, &search);
        range_table_put(&regions->pages, search.found);
    }
    return (const char *)range_table_find(&regions->pages, address)->value;
}

/* Takes the code's body. A method gets no name from an assembly that contradicts its type. */
static struct region *region_new(struct regions *regions, struct dotnet_code *code) {
    struct assembly *assembly =
        code->assembly_name ? assembly_named_at(regions, code->assembly_name) : NULL;
    const char *name = code->kind == DOTNET_UNLISTED ? name_unlisted(regions, code->address)
                       : code->assembly_name         ? "[Emitted method]"
                                                     : code->name;
    struct region *region = NEW(struct region);
    *region = (struct region){code->kind, code->address, name ? string_copy(name) : NULL,
                              .method = {code->body, .address = code->address}};
    if (code->kind == DOTNET_UNLISTED && name) {
        region->kind = DOTNET_STUB;
    } else if (code->kind == DOTNET_IMAGE) {
        region->kind = assembly ? DOTNET_IMAGE : DOTNET_UNLISTED;
        region->image = assembly;
    } else if (assembly) {
        uint32_t type = dotnet_type_of_method(&assembly->metadata, code->method_row);
        bool agrees = type && (!code->type_row || code->type_row == type);
        region->method.assembly = agrees ? assembly : NULL;
        region->method.row = code->method_row;
    }
    return region;
}

static bool is_same(const struct region *a, const struct region *b) {
    return a->kind == b->kind && a->address == b->address && a->image == b->image &&
           a->method.assembly == b->method.assembly && a->method.row == b->method.row &&
           strcmp(a->name ?: "", b->name ?: "") == 0 &&
           bytes_equal(buffer_bytes(&a->method.body.code), buffer_bytes(&b->method.body.code));
}

/* What is gone by now was last seen as `known`. */
static struct region *read_region(struct regions *regions, uint64_t address, uint64_t clock_ns,
                                  struct region *known) {
    uint64_t now_ns = clock_now_ns();
    bool was_in_use =
        known && known->kind == DOTNET_METHOD && clock_ns < known->checked_ns + RECENT_NS;
    struct dotnet_code code;
    if (known)
        known->checked_ns = now_ns;
    if (regions->access.was_refused || !dotnet_find_code(&regions->vm, address, &code) ||
        (known && code.kind == DOTNET_UNLISTED))
        return known;
    struct region *region = region_new(regions, &code);
    if (known && is_same(known, region)) {
        region_free(region);
        return known;
    }
    region->sure_ns = was_in_use ? now_ns : 0;
    region->checked_ns = code.can_be_freed ? now_ns : UINT64_MAX;
    vector_push(&regions->all, region);
    range_table_put(&regions->table, (struct range){code.address, code.address + code.size,
                                                    .value = (uintptr_t)region});
    return region;
}

struct region *regions_find(struct regions *regions, uint64_t address, uint64_t clock_ns) {
    const struct range *range = range_table_find(&regions->table, address);
    struct region *region = range ? (struct region *)range->value : NULL;
    clock_ns = clock_ns ?: UINT64_MAX;
    if (!region || region->checked_ns < clock_ns)
        region = read_region(regions, address, clock_ns, region);
    return region && region->kind != DOTNET_UNLISTED && region->sure_ns <= clock_ns ? region : NULL;
}
