#include "runtime/hotspot/vm.h"

#include "base/cursor.h"
#include "base/macros.h"

#include <assert.h>

enum { MAX_FLAG_COUNT = 1 << 13, FLAG_ORIGIN_MASK = 15, MAX_STRUCTURE_SIZE = 1024 };

#define AT(member) offsetof(struct hotspot_layout, member)

static const struct hotspot_wish wishes[] = {
    {"Abstract_VM_Version", "_vm_major_version", AT(version)},
    {"JVMFlag", "flags", AT(flags)},
    {"JVMFlag", "numFlags", AT(flag_count)},
    {"JVMFlag", NULL, AT(flag_size)},
    {"JVMFlag", "_name", AT(flag_name)},
    {"JVMFlag", "_addr", AT(flag_address)},
    {"JVMFlag", "_flags", AT(flag_origin)},
    {"CodeCache", "_heaps", AT(heaps)},
    {"GrowableArrayBase", "_len", AT(array_length)},
    {"GrowableArray<int>", "_data", AT(array_items)},
    {"CodeHeap", "_memory", AT(heap_memory)},
    {"CodeHeap", "_segmap", AT(heap_map)},
    {"CodeHeap", "_log2_segment_size", AT(heap_shift)},
    {"VirtualSpace", "_low_boundary", AT(space_begin)},
    {"VirtualSpace", "_high_boundary", AT(space_end)},
    {"HeapBlock", NULL, AT(block_size)},
    {"HeapBlock::Header", "_used", AT(block_is_used)},
    {"AbstractInterpreter", "_code", AT(interpreter)},
    {"StubQueue", "_stub_buffer", AT(queue_buffer)},
    {"StubQueue", "_queue_end", AT(queue_end)},
    {"InterpreterCodelet", "_size", AT(codelet_size)},
    {"InterpreterCodelet", "_description", AT(codelet_name)},
    {"InterpreterCodelet", NULL, AT(codelet_header_size)},
    {"StubRoutines", "_call_stub_return_address", AT(call_stub_return)},
    {"CodeBlob", "_name", AT(blob_name)},
    {"CodeBlob", "_size", AT(blob_size)},
    {"CodeBlob", "_frame_size", AT(blob_frame_size)},
    {"CodeBlob", "_frame_complete_offset", AT(blob_frame_complete)},
    {"nmethod", NULL, AT(nmethod_size)},
    {"CompiledMethod", "_method", AT(nmethod_method)},
    {"nmethod", "_method", AT(nmethod_method)},
    {"nmethod", "_compile_id", AT(compile_id)},
    {"nmethod", "_orig_pc_offset", AT(original_pc)},
    {"nmethod", "_scopes_pcs_offset", AT(pcs_offset)},
    {"nmethod", "_verified_entry_point", AT(verified_entry)},
    {"nmethod", "_verified_entry_offset", AT(verified_entry)},
    {"CompiledMethod", "_deopt_handler_begin", AT(deopt_handler)},
    {"nmethod", "_deopt_handler_offset", AT(deopt_handler)},
    {"CompiledMethod", "_deopt_mh_handler_begin", AT(deopt_handle_handler)},
    {"nmethod", "_deopt_mh_handler_offset", AT(deopt_handle_handler)},
    {"PcDesc", NULL, AT(pc_size)},
    {"PcDesc", "_pc_offset", AT(pc_offset)},
    {"PcDesc", "_scope_decode_offset", AT(pc_scope)},
    {"Method", "_constMethod", AT(method_constant)},
    {"ConstMethod", NULL, AT(constant_size)},
    {"ConstMethod", "_constants", AT(constant_pool)},
    {"ConstMethod", "_constMethod_size", AT(constant_words)},
    {"ConstMethod", "_flags", AT(constant_flags)},
    {"ConstMethod", "_flags._flags", AT(constant_flags)},
    {"ConstMethod", "_code_size", AT(constant_code_size)},
    {"ConstMethod", "_name_index", AT(constant_name)},
    {"ConstMethod", "_signature_index", AT(constant_signature)},
    {"ConstantPool", NULL, AT(pool_size)},
    {"ConstantPool", "_pool_holder", AT(pool_holder)},
    {"ConstantPool", "_source_file_name_index", AT(pool_source)},
    {"Klass", "_name", AT(class_name)},
    {"Symbol", "_length", AT(symbol_length)},
    {"Symbol", "_body", AT(symbol_body)},
    {"CodeBlob", "_code_begin", AT(joined.code_begin)},
    {"CodeBlob", "_code_end", AT(joined.code_end)},
    {"CompiledMethod", "_scopes_data_begin", AT(joined.scopes_begin)},
    {"nmethod", "_dependencies_offset", AT(joined.pcs_end_offset)},
    {"nmethod", "_metadata_offset", AT(joined.metadata_offset)},
    {"CodeBlob", "_code_offset", AT(split.code_offset)},
    {"CodeBlob", "_data_offset", AT(split.data_offset)},
    {"nmethod", "_immutable_data", AT(split.immutable)},
    {"nmethod", "_immutable_data_size", AT(split.immutable_size)},
    {"nmethod", "_scopes_data_offset", AT(split.scopes_offset)},
    {"CodeBlob", "_mutable_data", AT(split.mutable)},
    {"CodeBlob", "_mutable_data_size", AT(split.mutable_size)},
    {"CodeBlob", "_relocation_size", AT(split.relocation_size)},
};

void hotspot_copy(struct hotspot_reader *reader, uint64_t address, void *out, size_t size) {
    reader->failed =
        reader->failed || !runtime_read(&reader->vm->library.memory, address, out, size);
    if (reader->failed)
        memset(out, 0, size);
}

uint64_t hotspot_number(struct hotspot_reader *reader, uint64_t address, size_t size) {
    uint64_t value = 0;
    hotspot_copy(reader, address, &value, size);
    return value;
}

uint64_t hotspot_fact(struct hotspot_reader *reader, uint64_t address, size_t size) {
    assert(reader->proof.count < HOTSPOT_FACT_LIMIT);
    uint64_t value = hotspot_number(reader, address, size);
    reader->proof.facts[reader->proof.count++] = (struct hotspot_fact){address, value, size};
    return value;
}

uint64_t hotspot_field(struct bytes structure, uint64_t offset, size_t size) {
    struct cursor cursor = cursor_over(structure);
    uint64_t value = 0;
    cursor_seek(&cursor, offset);
    cursor_copy(&cursor, &value, size);
    return value;
}

/* Bytes of 192 and up carry six bits and continue. Since JDK 20, no byte is 0. */
uint32_t hotspot_unpack(const struct hotspot_vm *vm, struct cursor *cursor) {
    uint32_t value = 0, least = vm->version >= 20;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint32_t byte = cursor_u8(cursor);
        if (byte < least)
            cursor_fail(cursor);
        value += (byte - least) << shift;
        if (byte < 192)
            break;
    }
    return value;
}

static bool has_all(const void *members, size_t size) {
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t))
        if (hotspot_field(bytes_of(members, size), offset, sizeof(uint64_t)) == HOTSPOT_ABSENT)
            return false;
    return true;
}

static bool is_known(const struct hotspot_vm *vm) {
    const struct hotspot_layout *layout = &vm->layout;
    return vm->version >= HOTSPOT_OLDEST && vm->version <= HOTSPOT_NEWEST &&
           has_all(layout, AT(joined)) &&
           (vm->is_split || has_all(&layout->joined, sizeof layout->joined)) &&
           layout->nmethod_size <= MAX_STRUCTURE_SIZE && layout->pc_size > 0 &&
           layout->pc_size <= MAX_STRUCTURE_SIZE && layout->constant_size <= MAX_STRUCTURE_SIZE;
}

static void read_heaps(struct hotspot_reader *reader, struct hotspot_vm *vm) {
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t array = hotspot_number(reader, layout->heaps, 8);
    uint64_t count = hotspot_number(reader, array + layout->array_length, 4);
    uint64_t items = hotspot_number(reader, array + layout->array_items, 8);
    vm->heap_count = MIN(count, HOTSPOT_HEAP_LIMIT);
    for (size_t i = 0; i < vm->heap_count; i++) {
        uint64_t heap = hotspot_number(reader, items + 8 * i, 8);
        vm->heaps[i] = (struct hotspot_heap){
            hotspot_number(reader, heap + layout->heap_memory + layout->space_begin, 8),
            hotspot_number(reader, heap + layout->heap_memory + layout->space_end, 8),
            hotspot_number(reader, heap + layout->heap_map + layout->space_begin, 8),
            hotspot_number(reader, heap + layout->heap_shift, 4) % 32,
        };
    }
}

enum hotspot_state hotspot_open(struct hotspot_vm *vm) {
    struct hotspot_layout *layout = &vm->layout;
    struct hotspot_reader reader = {vm};
    hotspot_number(&reader, vm->library.load_bias, 1);
    if (reader.failed)
        return HOTSPOT_UNREADABLE;
    /* Static constructors fill in the tables, and the call stub is made after the code cache. */
    bool awaits_stub = layout->call_stub_return && layout->call_stub_return != HOTSPOT_ABSENT &&
                       !hotspot_number(&reader, layout->call_stub_return, 8);
    bool is_first_look = !layout->call_stub_return;
    if (awaits_stub || !hotspot_look_up(&vm->library, wishes, COUNT_OF(wishes), layout)) {
        layout->call_stub_return = awaits_stub ? layout->call_stub_return : 0;
        return HOTSPOT_STARTING;
    }
    vm->call_stub_return = hotspot_number(&reader, layout->call_stub_return, 8);
    if (!vm->call_stub_return && (is_first_look || !reader.failed))
        return HOTSPOT_STARTING;
    reader.failed = false;
    vm->version = hotspot_number(&reader, layout->version, 4);
    vm->is_split = has_all(&layout->split, sizeof layout->split);
    if (!is_known(vm))
        return HOTSPOT_UNKNOWN;
    read_heaps(&reader, vm);
    return reader.failed ? HOTSPOT_UNREADABLE : HOTSPOT_READY;
}

const struct hotspot_heap *hotspot_heap_of(const struct hotspot_vm *vm, uint64_t address) {
    for (size_t i = 0; i < vm->heap_count; i++)
        if (address >= vm->heaps[i].begin && address < vm->heaps[i].end)
            return &vm->heaps[i];
    return NULL;
}

struct hotspot_flag hotspot_find_flag(const struct hotspot_vm *vm, const char *name) {
    const struct hotspot_layout *layout = &vm->layout;
    struct hotspot_reader reader = {vm};
    uint64_t flag = hotspot_number(&reader, layout->flags, 8);
    uint64_t count = hotspot_number(&reader, layout->flag_count, 8);
    for (size_t i = 0; i < MIN(count, MAX_FLAG_COUNT); i++, flag += layout->flag_size) {
        uint64_t text = hotspot_number(&reader, flag + layout->flag_name, 8);
        if (strcmp(hotspot_constant_text(&vm->library, text), name) != 0)
            continue;
        uint64_t address = hotspot_number(&reader, flag + layout->flag_address, 8);
        bool is_on = hotspot_number(&reader, address, 1);
        uint64_t origin = hotspot_number(&reader, flag + layout->flag_origin, 4) & FLAG_ORIGIN_MASK;
        if (!reader.failed && elf_image_is_data(vm->library.image, address - vm->library.load_bias))
            return (struct hotspot_flag){address, is_on, origin == 0};
    }
    return (struct hotspot_flag){0};
}
