#include "runtime/v8/layout.h"

#include "base/cursor.h"
#include "base/macros.h"

#include <elf.h>

/* Those of Node 20, 22 and 24. */
static const struct v8_fields versions[] = {
    {11, 3, .closure_shared = 24, .shared_scope = 16, .shared_script = 32, .scope_locals = 32,
     .bytecode_positions = 32, .bytecode_start = 54, .code_data = 16, .code_positions = 24,
     .code_flags = 48, .code_size = 56, .data_literals = 2, .data_shared = 6, .data_inlinings = 7},
    {12, 4, .closure_shared = 32, .shared_scope = 16, .shared_script = 32, .scope_locals = 32,
     .bytecode_positions = 24, .bytecode_start = 64, .code_data = 8, .code_positions = 16,
     .code_flags = 48, .code_size = 52, .data_literals = 2, .data_shared = 6, .data_inlinings = 7},
    {13, 6, .closure_shared = 32, .shared_scope = 24, .shared_script = 40, .scope_locals = 48,
     .scope_position = 32, .bytecode_positions = 24, .bytecode_start = 64, .code_data = 8,
     .code_positions = 16, .code_flags = 52, .code_size = 56, .data_literals = 3, .data_shared = 7,
     .data_inlinings = 8},
};

/* -1 if there is none. */
static int32_t constant(const struct elf_image *image, const char *name) {
    uint64_t address = elf_image_export(image, name);
    struct cursor cursor = cursor_over(elf_image_bytes_at(image, address));
    int32_t value = (int32_t)cursor_u32(&cursor);
    return address && !cursor.failed ? value : -1;
}

bool v8_is_in(const struct elf_image *image) {
    return image->machine == EM_X86_64 && elf_image_export(image, "v8dbg_SmiShiftSize");
}

static struct bytes find_object(const struct elf_image *image, const char *table,
                                const char *strings, const char *name) {
    struct bytes names = elf_image_section(image, strings).bytes;
    struct cursor cursor = cursor_over(elf_image_section(image, table).bytes);
    while (cursor_left(&cursor) > 0) {
        Elf64_Sym symbol;
        cursor_copy(&cursor, &symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
            bytes_equal(bytes_slice(names, symbol.st_name, strlen(name) + 1),
                        bytes_of(name, strlen(name) + 1)))
            return bytes_slice(elf_image_bytes_at(image, symbol.st_value), 0, symbol.st_size);
    }
    return (struct bytes){0};
}

static bool is_described(const struct unwind_module *tables, uint64_t address) {
    uint64_t begin, end;
    return unwind_find_function(tables, address, &begin, &end);
}

/* The builtins are by far the longest stretch of code without unwind tables. That finds them in a
 * stripped file too. */
static bool find_builtins(const struct elf_image *image, const struct unwind_module *tables,
                          struct v8_layout *out) {
    enum { STRIDE = 4096, LEAST_SIZE = 512 << 10 };
    struct elf_region text = elf_image_section(image, ".text");
    uint64_t text_end = text.address + text.bytes.size, run = text.address, begin = 0, end = 0;
    for (uint64_t address = text.address; address < text_end; address += STRIDE) {
        if (is_described(tables, address)) {
            run = address + STRIDE;
        } else if (address - run > end - begin) {
            begin = run;
            end = address;
        }
    }
    if (end - begin < LEAST_SIZE)
        return false;
    while (begin > text.address && !is_described(tables, begin - 1))
        begin--;
    while (end < text_end && !is_described(tables, end))
        end++;
    out->builtins_begin = begin;
    out->builtins_end = end;
    return true;
}

bool v8_layout_read(const struct elf_image *image, const struct unwind_module *tables,
                    struct v8_layout *out) {
    *out = (struct v8_layout){constant(image, "_ZN2v88internal7Version6major_E"),
                              constant(image, "_ZN2v88internal7Version6minor_E")};
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (versions[i].major == out->major && versions[i].minor == out->minor)
            out->at = versions[i];
    if (!out->at.major || constant(image, "v8dbg_TaggedSize") != sizeof(uint64_t))
        return false;
    const struct {
        int32_t *value;
        const char *name;
    } constants[] = {
        {&out->shared_type, "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"},
        {&out->scope_type, "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE"},
        {&out->script_type, "v8dbg_type_Script__SCRIPT_TYPE"},
        {&out->bytecode_type, "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE"},
        {&out->interpreter_data_type, "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE"},
        {&out->code_type, "v8dbg_type_Code__CODE_TYPE"},
        {&out->stream_type, "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE"},
        {&out->baseline_kind, "v8dbg_CodeKindBaseline"},
    };
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if ((*constants[i].value = constant(image, constants[i].name)) < 0)
            return false;
    const char *sizes = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
    out->bytecode_sizes = find_object(image, ".dynsym", ".dynstr", sizes);
    if (out->bytecode_sizes.size == 0)
        out->bytecode_sizes = find_object(image, ".symtab", ".strtab", sizes);
    return find_builtins(image, tables, out);
}
