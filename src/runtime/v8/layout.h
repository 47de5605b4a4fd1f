/* Where one build of V8 keeps what a profiler needs. Types come from the constants that it exports
 * for debuggers, and the fields that those leave out from a table of versions. Only builds with
 * 64-bit pointers in the heap are known, which is what Node makes. */
#pragma once

#include "unwind/unwind.h"

/* Offsets that are the same in all known versions. */
enum {
    V8_MAP_TYPE = 12,
    V8_ARRAY_LENGTH = 8,
    V8_ARRAY_ITEMS = 16,
    V8_SHARED_DATA = 8,
    V8_CODE_STREAM = 32,
    V8_CODE_START = 40,
    /* Below a frame pointer. */
    V8_FRAME_CONTEXT = 8, /* or the type of a frame that is no function's */
    V8_FRAME_CLOSURE = 16,
    V8_FRAME_BYTECODE = 32,
    V8_FRAME_BYTECODE_OFFSET = 40,
};

struct v8_fields {
    uint8_t major, minor;
    uint8_t closure_shared;
    uint8_t shared_scope, shared_script;
    uint8_t scope_locals, scope_position; /* the latter is 0 if it follows the names */
    uint8_t bytecode_positions, bytecode_start;
    uint8_t code_data, code_positions, code_flags, code_size;
    uint8_t data_literals, data_shared, data_inlinings; /* indexes */
};

struct v8_layout {
    int32_t major, minor;
    struct v8_fields at;
    int32_t shared_type, scope_type, script_type, bytecode_type, interpreter_data_type, code_type,
        stream_type;
    int32_t baseline_kind;
    uint64_t builtins_begin, builtins_end; /* at link time */
    struct bytes bytecode_sizes;           /* by scale of operands, then by opcode; may be empty */
};

bool v8_is_in(const struct elf_image *image);

/* Borrows from the image. False for an unknown build, of which it still tells the version. */
bool v8_layout_read(const struct elf_image *image, const struct unwind_module *tables,
                    struct v8_layout *out);
