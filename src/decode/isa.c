#include "decode/isa.h"

#include <elf.h>

const struct isa *isa_of_machine(unsigned machine) {
    return machine == EM_X86_64 ? &isa_x86_64 : machine == EM_386 ? &isa_x86 : NULL;
}

void isa_decode_all(const struct isa *isa, struct code_part code, instruction_vector *out) {
    while (code.bytes.size > 0) {
        vector_push(out, isa->decode(isa, code));
        size_t size = vector_last(out)->size;
        code = (struct code_part){code.address + size,
                                  bytes_of(code.bytes.data + size, code.bytes.size - size)};
    }
}

size_t instruction_find(const instruction_vector *code, uint64_t address) {
    size_t low = 0, high = code->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct instruction *instruction = &code->items[middle];
        if (address < instruction->address)
            high = middle;
        else if (address - instruction->address >= instruction->size)
            low = middle + 1;
        else
            return middle;
    }
    return SIZE_MAX;
}
