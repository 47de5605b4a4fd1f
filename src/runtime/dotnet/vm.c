#include "runtime/dotnet/vm.h"

#include "base/cursor.h"
#include "base/text.h"

#include <ctype.h>

/* The offsets that differ between versions. Those in the structs below have stayed the same. */
static const struct layout {
    uint16_t module_name;
    uint8_t dynamic_method_name;
    uint8_t patchpoint_local_count, patchpoint_size;
    uint8_t type_row_shift;
    bool overrides_module; /* an instance of a generic type has its module in an optional slot */
    bool packs_bounds;
} layouts[] = {
    [8 - DOTNET_FIRST_VERSION] = {0x108, 24, 8, 32, 16, .overrides_module = true},
    [9 - DOTNET_FIRST_VERSION] = {0x108, 32, 8, 32, 8},
    [10 - DOTNET_FIRST_VERSION] = {0xc0, 32, 16, 40, 8, .packs_bounds = true},
};

struct fragment {
    uint64_t next, begin, end, section;
};

struct section {
    uint64_t begin, end;
    uint32_t flags;
    uint64_t manager, module, heap;
};

enum section_flag { IS_COLLECTIBLE = 1, IS_CODE_HEAP = 2, IS_STUB_LIST = 4 };

struct heap {
    uint64_t next, allocator, begin, end, map_base, map;
};

struct code_header {
    uint64_t debug_info, handlers, gc_info, method;
    uint32_t function_count;
    struct dotnet_function first;
};

struct method {
    uint16_t low_token;
    uint8_t chunk_index, unused;
    uint16_t slot, flags;
};

struct method_chunk {
    uint64_t type, next;
    uint16_t sizes, high_token;
};

struct type {
    uint32_t flags, base_size, more_flags;
    uint16_t virtual_count, interface_count;
    uint64_t parent, module, data, canonical;
    uint64_t slots[2];
};

enum {
    MAP_LEVELS = 5,
    MAP_LOWEST_BIT = 17,
    FRAGMENT_LIMIT = 64,
    BYTES_PER_NIBBLE = 32,
    BYTES_PER_WORD = 8 * BYTES_PER_NIBBLE,
    LAST_STUB_KIND = 15,
    TOKEN_BITS = 12,
    METHOD_KIND_MASK = 7,
    METHOD_IS_DYNAMIC = 7,
    TYPE_HAS_MODULE_SLOT = 0x10,
    HAS_PATCHPOINTS = 1,
    HAS_INLINING = 2,
    DEBUG_INFO_LIMIT = 4 << 20,
    PAGE_BYTES = 4096,
};

#define READ(vm, address, out) runtime_read(&(vm)->memory, address, out, sizeof *(out))

static const struct layout *layout_of(const struct dotnet_vm *vm) {
    return &layouts[vm->version - DOTNET_FIRST_VERSION];
}

unsigned dotnet_version_of(struct bytes file) {
    static const char mark[] = "@(#)Version ";
    const uint8_t *found = memmem(file.data, file.size, mark, strlen(mark));
    if (!found)
        return 0;
    struct cursor cursor = cursor_over(file);
    cursor_seek(&cursor, found - file.data + strlen(mark));
    unsigned version = 0;
    for (uint8_t digit; isdigit(digit = cursor_u8(&cursor));)
        version = version * 10 + (digit - '0');
    return version;
}

/* For what has no stated size: up to `size` bytes, or else the rest of the page. */
static struct bytes read_some(const struct dotnet_vm *vm, uint64_t address, void *out,
                              size_t size) {
    size_t rest = MIN(size, PAGE_BYTES - address % PAGE_BYTES);
    return bytes_of(out, runtime_read(&vm->memory, address, out, size)   ? size
                         : runtime_read(&vm->memory, address, out, rest) ? rest
                                                                         : 0);
}

/* The map of code is a radix tree, whose pointers have a flag in their lowest bit. `out` is left
 * alone if the address is not in it. */
static bool find_section(const struct dotnet_vm *vm, uint64_t address, struct section *out) {
    uint64_t node;
    if (!READ(vm, vm->globals, &node) || !node)
        return false;
    for (int level = MAP_LEVELS - 1; level >= 0 && node; level--)
        if (!READ(vm, (node & ~1UL) + 8 * (address >> (MAP_LOWEST_BIT + 8 * level) & 0xff), &node))
            return false;
    struct fragment fragment = {node};
    for (int i = 0; i < FRAGMENT_LIMIT && fragment.next > 1; i++) {
        if (!READ(vm, fragment.next & ~1UL, &fragment))
            return false;
        if (address >= fragment.begin && address < fragment.end)
            return READ(vm, fragment.section, out) && address >= out->begin && address < out->end;
    }
    return true;
}

/* Each nibble of a heap's map says where in its 32 bytes some code begins. From .NET 10 on, a word
 * whose last nibble is above 8 points to the beginning instead. */
static bool find_beginning(const struct dotnet_vm *vm, const struct heap *heap, uint64_t address,
                           uint64_t *out) {
    uint64_t offset = address - heap->map_base, end = offset / BYTES_PER_WORD + 1;
    for (uint32_t words[256];
         end > 0 && offset / BYTES_PER_WORD + 1 - end < DOTNET_BODY_LIMIT / BYTES_PER_WORD;) {
        size_t count = MIN(end, COUNT_OF(words));
        if (!runtime_read(&vm->memory, heap->map + 4 * (end - count), words, 4 * count))
            return false;
        while (count > 0) {
            uint32_t word = words[--count];
            end--;
            if ((word & 15) > 8) {
                *out = heap->map_base + (word & ~15U) + 4UL * ((word & 15) - 9);
                return *out <= address;
            }
            for (uint64_t nibble = 7; word; nibble--, word >>= 4) {
                *out = heap->map_base + end * BYTES_PER_WORD + nibble * BYTES_PER_NIBBLE +
                       4UL * ((word & 15) - 1);
                if ((word & 15) && *out <= address)
                    return true;
            }
        }
    }
    return false;
}

static bool read_parts(const struct dotnet_vm *vm, uint64_t table, uint32_t count, uint64_t base,
                       struct dotnet_code *out) {
    for (uint32_t i = 0; i < count; i++) {
        struct dotnet_function function;
        uint8_t info[DOTNET_UNWIND_LIMIT];
        if (!READ(vm, table + i * sizeof function, &function) ||
            !dotnet_body_add_part(&out->body, base + function.begin - out->address,
                                  base + function.end - out->address,
                                  read_some(vm, base + function.unwind_info, info, sizeof info)))
            return false;
        out->size = vector_last(&out->body.parts)->end;
    }
    struct buffer *code = &out->body.code;
    uint8_t *room = buffer_reserve(code, out->size);
    code->size = out->size;
    return count > 0 && runtime_read(&vm->memory, out->address, room, out->size);
}

static void read_bounds(const struct dotnet_vm *vm, uint64_t address, struct dotnet_body *out) {
    const struct layout *layout = layout_of(vm);
    uint8_t flags, header[24];
    uint32_t count;
    if (!READ(vm, address++, &flags))
        return;
    if (flags & HAS_PATCHPOINTS) {
        if (!READ(vm, address + layout->patchpoint_local_count, &count))
            return;
        address += layout->patchpoint_size + 4UL * count;
    }
    if (flags & HAS_INLINING) {
        if (!READ(vm, address, &count))
            return;
        address += sizeof count + count;
    }
    uint64_t size = dotnet_bounds_end(read_some(vm, address, header, sizeof header));
    AUTO(buffer) struct buffer info = {0};
    if (size <= DEBUG_INFO_LIMIT &&
        runtime_read(&vm->memory, address, buffer_reserve(&info, size), size))
        dotnet_body_read_bounds(out, bytes_of(info.data, size), layout->packs_bounds);
}

/* The optional slots that a type has are the two of its struct, and then some after its vtable. */
static bool find_module(const struct dotnet_vm *vm, uint64_t address, struct type *type) {
    if (!layout_of(vm)->overrides_module)
        return true;
    if (type->canonical & 2) {
        address = type->canonical & ~3UL;
        if (!READ(vm, address, type))
            return false;
    }
    if (!(type->more_flags & TYPE_HAS_MODULE_SLOT))
        return true;
    unsigned earlier = type->more_flags & (TYPE_HAS_MODULE_SLOT - 1);
    uint64_t slot = earlier == 2 ? 0 : __builtin_popcount(earlier);
    slot += slot < COUNT_OF(type->slots) ? 0 : (type->virtual_count + 7) / 8;
    return READ(vm, address + offsetof(struct type, slots) + 8 * slot, &type->module);
}

/* The runtime's own, such as IL_STUB_PInvoke, become [PInvoke stub]. */
static bool read_dynamic_name(const struct dotnet_vm *vm, uint64_t method,
                              struct dotnet_code *out) {
    static const char prefix[] = "IL_STUB_";
    char name[sizeof out->name - 8] = "";
    uint64_t address;
    if (!READ(vm, method + layout_of(vm)->dynamic_method_name, &address))
        return false;
    name[read_some(vm, address, name, sizeof name - 1).size] = '\0';
    if (!text_starts_with(name, prefix)) {
        snprintf(out->name, sizeof out->name, "%s", *name ? name : "[Dynamic method]");
        return true;
    }
    const char *kind = name + strlen(prefix), *end = strstr(kind, "Stub") ?: kind + strlen(kind);
    snprintf(out->name, sizeof out->name, "[%.*s stub]", (int)(end - kind), kind);
    return true;
}

static bool identify(const struct dotnet_vm *vm, uint64_t address, struct dotnet_code *out) {
    const struct layout *layout = layout_of(vm);
    struct method method;
    struct method_chunk chunk;
    struct type type;
    if (!READ(vm, address, &method))
        return false;
    if ((method.flags & METHOD_KIND_MASK) == METHOD_IS_DYNAMIC)
        return read_dynamic_name(vm, address, out);
    if (!READ(vm, address - 8UL * method.chunk_index - sizeof chunk, &chunk) ||
        !READ(vm, chunk.type, &type) || !find_module(vm, chunk.type, &type))
        return false;
    const uint32_t mask = (1 << TOKEN_BITS) - 1;
    out->method_row = (chunk.high_token & mask) << TOKEN_BITS | (method.low_token & mask);
    out->type_row = type.more_flags >> layout->type_row_shift;
    if (out->type_row == UINT32_MAX >> layout->type_row_shift)
        out->type_row = 0; /* it did not fit */
    return READ(vm, type.module + layout->module_name, &out->assembly_name);
}

static bool name_stub(uint64_t kind, struct dotnet_code *out) {
    enum { DISPATCH = 6, LOOKUP = 8, VTABLE = 9 };
    out->kind = DOTNET_STUB;
    snprintf(out->name, sizeof out->name, "%s",
             kind >= DISPATCH && kind <= LOOKUP ? "[Interface dispatch]"
             : kind == VTABLE                   ? "[Virtual dispatch]"
                                                : "[Call stub]");
    return true;
}

/* Before the code stands the address of its header, or the kind of a block of stubs. */
static bool read_from_heap(const struct dotnet_vm *vm, const struct section *section,
                           uint64_t address, struct dotnet_code *out) {
    struct heap heap;
    struct code_header header;
    uint64_t beginning, link;
    if (!READ(vm, section->heap, &heap) || address < heap.map_base ||
        !find_beginning(vm, &heap, address, &beginning) || !READ(vm, beginning - 8, &link))
        return false;
    if (link <= LAST_STUB_KIND)
        return name_stub(link, out);
    out->kind = DOTNET_METHOD;
    out->address = beginning;
    if (!READ(vm, link, &header) ||
        !read_parts(vm, link + offsetof(struct code_header, first), header.function_count,
                    section->begin, out) ||
        address - beginning >= out->size || !identify(vm, header.method, out))
        return false;
    if (out->assembly_name)
        read_bounds(vm, header.debug_info, &out->body);
    return true;
}

bool dotnet_find_code(const struct dotnet_vm *vm, uint64_t address, struct dotnet_code *out) {
    struct section section = {0};
    if (!find_section(vm, address, &section))
        return false;
    *out = (struct dotnet_code){DOTNET_UNLISTED, address, 1,
                                .can_be_freed = !section.end || (section.flags & IS_COLLECTIBLE)};
    if (!section.end)
        return true;
    if (section.flags & IS_CODE_HEAP) {
        if (read_from_heap(vm, &section, address, out))
            return true;
        dotnet_body_deinit(&out->body);
        return false;
    }
    out->address = section.begin;
    out->size = section.end - section.begin;
    if (section.flags & IS_STUB_LIST)
        return name_stub(0, out);
    out->kind = DOTNET_IMAGE;
    return READ(vm, section.module + layout_of(vm)->module_name, &out->assembly_name);
}
