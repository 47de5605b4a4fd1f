/* One running HotSpot VM: where its structures keep what a walk needs, and how they are read. */
#pragma once

#include "runtime/hotspot/tables.h"

enum { HOTSPOT_OLDEST = 17, HOTSPOT_NEWEST = 25, HOTSPOT_HEAP_LIMIT = 4, HOTSPOT_FACT_LIMIT = 6 };

/* Offsets, sizes, and the addresses of static fields. */
struct hotspot_layout {
    uint64_t version, flags, flag_count, flag_size, flag_name, flag_address, flag_origin;
    uint64_t heaps, array_length, array_items, heap_memory, heap_map, heap_shift;
    uint64_t space_begin, space_end, block_size, block_is_used;
    uint64_t interpreter, queue_buffer, queue_end, codelet_size, codelet_name, codelet_header_size;
    uint64_t call_stub_return;
    uint64_t blob_name, blob_size, blob_frame_size, blob_frame_complete;
    uint64_t nmethod_size, nmethod_method, compile_id, original_pc, pcs_offset;
    uint64_t verified_entry, deopt_handler, deopt_handle_handler;
    uint64_t pc_size, pc_offset, pc_scope;
    uint64_t method_constant, constant_size, constant_pool, constant_words, constant_flags;
    uint64_t constant_code_size, constant_name, constant_signature;
    uint64_t pool_size, pool_holder, pool_source, class_name, symbol_length, symbol_body;
    /* Up to JDK 22, a compiled method holds its tables, and addresses within itself. */
    struct {
        uint64_t code_begin, code_end, scopes_begin, pcs_end_offset, metadata_offset;
    } joined;
    /* In JDK 25 it holds offsets, and its tables lie outside the code cache. */
    struct {
        uint64_t code_offset, data_offset, immutable, immutable_size, scopes_offset;
        uint64_t mutable, mutable_size, relocation_size;
    } split;
};

struct hotspot_vm {
    struct hotspot_library library;
    struct hotspot_layout layout;
    uint32_t version; /* the JDK's feature release */
    bool is_split;
    uint64_t call_stub_return;
    struct hotspot_heap {
        uint64_t begin, end;
        uint64_t map; /* a byte for each segment, which leads back to the start of its block */
        uint32_t shift;
    } heaps[HOTSPOT_HEAP_LIMIT];
    size_t heap_count;
};

enum hotspot_state { HOTSPOT_UNREADABLE, HOTSPOT_STARTING, HOTSPOT_UNKNOWN, HOTSPOT_READY };

/* Fills in a VM of which the `library` is set. It can be called again while that is starting. */
enum hotspot_state hotspot_open(struct hotspot_vm *vm);

/* NULL outside the code cache. */
const struct hotspot_heap *hotspot_heap_of(const struct hotspot_vm *vm, uint64_t address);

struct hotspot_flag {
    uint64_t address; /* of its byte; 0 if there is no such flag */
    bool is_on, is_default;
};

struct hotspot_flag hotspot_find_flag(const struct hotspot_vm *vm, const char *name);

/* The VM frees and reuses code and methods. As long as these words of its memory keep their
 * values, what was read is still what lies there. */
struct hotspot_proof {
    struct hotspot_fact {
        uint64_t address, value;
        uint32_t size;
    } facts[HOTSPOT_FACT_LIMIT];
    size_t count;
};

/* Like a cursor: after a read that fails, all give 0, so a structure is checked once. */
struct hotspot_reader {
    const struct hotspot_vm *vm;
    struct hotspot_proof proof;
    bool failed;
};

void hotspot_copy(struct hotspot_reader *reader, uint64_t address, void *out, size_t size);

/* An unsigned number of up to 8 bytes. */
uint64_t hotspot_number(struct hotspot_reader *reader, uint64_t address, size_t size);

/* The same, which becomes part of the proof. */
uint64_t hotspot_fact(struct hotspot_reader *reader, uint64_t address, size_t size);

/* The same, in a copy of a structure. */
uint64_t hotspot_field(struct bytes structure, uint64_t offset, size_t size);

struct cursor;

/* A number of one to five bytes, as in tables of scopes and lines. */
uint32_t hotspot_unpack(const struct hotspot_vm *vm, struct cursor *cursor);
