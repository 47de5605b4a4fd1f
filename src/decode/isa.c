#include "decode/isa.h"

#include <elf.h>

const struct isa *isa_of_machine(unsigned machine) {
    return machine == EM_X86_64    ? &isa_x86_64
           : machine == EM_386     ? &isa_x86
           : machine == EM_AARCH64 ? &isa_aarch64
                                   : NULL;
}

void isa_decode_all(const struct isa *isa, struct code_part code, instruction_vector *out) {
    enum { USUAL_SIZE = 3 };
    size_t first = out->count;
    vector_reserve(out, out->count + code.bytes.size / USUAL_SIZE);
    while (code.bytes.size > 0) {
        vector_reserve(out, out->count + 1);
        isa->decode(isa, &code, &out->items[out->count++]);
        code = code_after(code, vector_last(out)->size);
    }
    if (isa->link && out->count > first)
        isa->link(out->items + first, out->count - first);
}

size_t instruction_find(const instruction_vector *code, uint64_t address) {
    if (code->count == 0)
        return SIZE_MAX;
    /* Every jump is looked up, so this search has no branch to mispredict. */
    const struct instruction *found = code->items;
    for (size_t left = code->count; left > 1; left -= left / 2)
        found += found[left / 2].address <= address ? left / 2 : 0;
    return address - found->address < found->size ? (size_t)(found - code->items) : SIZE_MAX;
}
