/* Sorts an instruction into its group, and reads those that transfer control. */
#include "decode/aarch64/aarch64.h"

enum { CONDITION_ALWAYS = 14, CONDITION_UNKNOWN = 16 };

static void go(enum transfer transfer, int64_t words, struct step *out) {
    out->transfer = transfer;
    out->is_direct = out->keeps_flags = true;
    out->distance = (int32_t)(words - 1) * A64_SIZE;
}

static void read_system(uint32_t word, struct step *out) {
    enum { NOP = 0, FIRST_ON_X17 = 8, FIRST_ON_LINK = 24, STRIP_LINK = 7, ZEROED_BLOCK = 64 };
    if (fits(word, 0xfffff01f, 0xd503201f)) { /* hints, some of which sign or check a pointer */
        unsigned hint = bits(word, 11, 5);
        out->is_padding = hint == NOP;
        out->keeps_flags = true;
        out->changed = hint / 8 == FIRST_ON_X17 / 8                          ? step_bit(17)
                       : hint / 8 == FIRST_ON_LINK / 8 || hint == STRIP_LINK ? step_bit(A64_LINK)
                                                                             : 0;
    } else if (fits(word, 0xffffffe0, 0xd50b7420)) { /* dc zva, with which memset clears a line */
        out->memory.base = a64_register(word, 0);
        out->memory.touch = TOUCH_WRITES;
        out->memory.width = ZEROED_BLOCK;
    } else if (bit(word, 21)) { /* mrs */
        out->changed = step_bit(a64_register(word, 0));
    }
}

static void read_transfer(uint32_t word, struct step *out) {
    out->condition = CONDITION_UNKNOWN;
    if (fits(word, 0x7c000000, 0x14000000)) { /* b, bl */
        go(bit(word, 31) ? TRANSFER_CALL : TRANSFER_JUMP, signed_bits(word, 25, 0), out);
    } else if (fits(word, 0x7c000000, 0x34000000)) { /* cbz, tbz */
        go(TRANSFER_BRANCH, signed_bits(word, bit(word, 25) ? 18 : 23, 5), out);
    } else if (fits(word, 0xff000000, 0x54000000)) {
        out->condition = bits(word, 3, 0);
        go(out->condition >= CONDITION_ALWAYS ? TRANSFER_JUMP : TRANSFER_BRANCH,
           signed_bits(word, 23, 5), out);
    } else if (fits(word, 0xfe000000, 0xd6000000)) { /* to a register, perhaps a signed one */
        unsigned kind = bits(word, 23, 21);
        out->transfer = kind == 0   ? TRANSFER_COMPUTED_JUMP
                        : kind == 1 ? TRANSFER_CALL
                                    : TRANSFER_RETURN;
        out->right.source = a64_register(word, 5);
    } else if (fits(word, 0xffe00000, 0xd4000000)) { /* svc */
        out->transfer = TRANSFER_CALL;
        out->changed = step_bit(0);
        return;
    } else if (fits(word, 0xff000000, 0xd4000000)) { /* brk, hlt */
        out->transfer = TRANSFER_STOP;
    } else if (fits(word, 0xffc00000, 0xd5000000)) {
        read_system(word, out);
    } else {
        out->changed = UINT32_MAX;
    }
    if (out->transfer == TRANSFER_CALL)
        out->changed = step_bit(A64_LINK);
}

/* Few of these write a general register: conversions to integers, and moves. */
static void read_simd(uint32_t word, struct step *out) {
    unsigned opcode = bits(word, 18, 16);
    if ((fits(word, 0x5f20fc00, 0x1e200000) && opcode != 2 && opcode != 3 && opcode != 7) ||
        (fits(word, 0x5f200000, 0x1e000000) && opcode < 2) || fits(word, 0xbfe0ec00, 0x0e002c00))
        out->changed = step_bit(a64_register(word, 0));
}

struct step a64_step(uint32_t word, uint64_t address) {
    struct step step = step_of_size(A64_SIZE);
    if (bits(word, 28, 26) == 0x4 || bits(word, 27, 25) == 0x5) {
        a64_read_arithmetic(word, address, &step);
    } else if (bits(word, 28, 26) == 0x5) {
        read_transfer(word, &step);
    } else if (a64_is_access(word)) {
        a64_read_access(word, &step);
    } else if (a64_is_simd(word)) {
        read_simd(word, &step);
    } else if (a64_is_sve(word)) {
        a64_read_sve(word, &step);
    } else if (!fits(word, 0x9e000000, 0x80000000)) { /* which is SME, on registers of its own */
        step.transfer = TRANSFER_STOP;
        step.is_padding = word == 0;
    }
    step.changed |= step_bit(step.target) | step_bit(step.second_target) |
                    (step.advances ? step_bit(step.memory.base) : 0);
    if (step.target == SOURCE_NONE)
        step.calculation = CALCULATION_OTHER;
    step.sets_frame_pointer =
        step.target == A64_FRAME_POINTER &&
        (step.calculation == CALCULATION_COPY ? step.right : step.left).source == A64_STACK_POINTER;
    return step;
}

static bool decode(struct code_part code, struct step *out) {
    if (code.bytes.size < A64_SIZE)
        return false;
    *out = a64_step(a64_word(code.bytes.data), code.address);
    return true;
}

static bool may_branch(const struct step *branch, uint64_t flags, bool is_taken) {
    bool negative = bit(flags, 31), zero = bit(flags, 30), carry = bit(flags, 29);
    bool overflow = bit(flags, 28), less = negative != overflow;
    const bool holds[] = {zero, carry, negative, overflow, carry && !zero, !less, !less && !zero};
    return branch->condition >= CONDITION_ALWAYS ||
           (holds[branch->condition >> 1] != (branch->condition & 1)) == is_taken;
}

static void find_cases(const struct elf_image *image, struct code_part function, case_vector *out) {
    AUTO(vector) instruction_vector code = {0};
    vector_resize(&code, function.bytes.size / A64_SIZE);
    vector_each (instruction, &code) {
        a64_read_instruction(NULL, &function, instruction);
        function = code_after(function, A64_SIZE);
    }
    a64_link(code.items, code.count);
    for (size_t i = 0; i < code.count; i++) {
        struct jump_table table;
        if (code.items[i].transfer != TRANSFER_COMPUTED_JUMP ||
            !a64_find_table(NULL, &code, i, &table))
            continue;
        struct cursor entries = cursor_over(elf_image_bytes_at(image, table.address));
        for (size_t entry = 0; entry < table.entry_count; entry++)
            vector_push(out, jump_table_read(&table, &entries));
    }
}

const struct step_machine steps_aarch64 = {
    decode,
    decode,
    may_branch,
    find_cases,
    .register_count = A64_STACK_POINTER + 1,
    .stack_pointer = A64_STACK_POINTER,
    .frame_pointer = A64_FRAME_POINTER,
    .traps_before_write = true,
};
