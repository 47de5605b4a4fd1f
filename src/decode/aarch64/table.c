/* Jump tables. Compilers write them in these forms, with any size of entry:
 *
 *     ldrb ENTRY, [TABLE, INDEX]                 ldr TARGET, [TABLE, INDEX, lsl #3]
 *     adr ORIGIN, LABEL                          br TARGET
 *     add TARGET, ORIGIN, ENTRY, sxtb #2
 *     br TARGET
 */
#include "decode/aarch64/aarch64.h"

/* How far before a jump compilers put the instructions that read and bound its table. */
enum { TABLE_REACH = 12 };

/* The instruction of the same run that last set a register before `index`, or SIZE_MAX. */
static size_t find_writer(const instruction_vector *code, size_t index, uint8_t number,
                          struct step *out) {
    for (size_t i = index; i-- > 0 && index - i <= TABLE_REACH;) {
        if (code->items[i].transfer != TRANSFER_NONE && code->items[i].transfer != TRANSFER_BRANCH)
            break;
        *out = a64_step_of(&code->items[i]);
        if (out->changed & step_bit(number))
            return out->target == number ? i : SIZE_MAX;
    }
    return SIZE_MAX;
}

/* From the `cmp INDEX, #LAST` whose flags the branch tests, or 0. */
static size_t count_before(const instruction_vector *code, size_t branch) {
    for (size_t i = branch; i-- > 0 && branch - i <= TABLE_REACH && !code->items[i].transfer;) {
        struct step step = a64_step_of(&code->items[i]);
        if (fits(a64_word(code->items[i].bytes), 0x7fc00000, 0x71000000))
            return step.immediate + 1;
        if (!step.keeps_flags)
            break;
    }
    return 0;
}

static bool branches_if(const struct instruction *instruction, unsigned condition) {
    return instruction->transfer == TRANSFER_BRANCH &&
           a64_step_of(instruction).condition == condition;
}

/* The check either leaves just before the jump, or leads to its run from anywhere. */
static size_t count_entries(const instruction_vector *code, size_t jump) {
    enum { HIGHER = 8, LOWER_OR_SAME = 9, SEARCH_LIMIT = 1 << 14 };
    size_t first = jump;
    while (first > 0 && jump - first < TABLE_REACH && !code->items[first - 1].transfer)
        first--;
    if (first > 0 && branches_if(&code->items[first - 1], HIGHER))
        return count_before(code, first - 1);
    size_t end = MIN(code->count, jump + SEARCH_LIMIT);
    for (size_t i = jump - MIN(jump, SEARCH_LIMIT); i < end; i++) {
        const struct instruction *branch = &code->items[i];
        if (branch->target >= code->items[first].address &&
            branch->target < code->items[jump].address && branches_if(branch, LOWER_OR_SAME))
            return count_before(code, i);
    }
    return 0;
}

static bool read_load(const instruction_vector *code, size_t index, const struct step *load,
                      struct jump_table *out) {
    if (index == SIZE_MAX || load->right.source != SOURCE_MEMORY ||
        load->memory.index.source == SOURCE_NONE)
        return false;
    out->address = code->items[index].target;
    out->entry_size = load->memory.width;
    out->is_signed = load->right.is_signed;
    return out->address != 0;
}

bool a64_find_table(const struct isa *isa, const instruction_vector *code, size_t index,
                    struct jump_table *out) {
    (void)isa;
    struct step sum, load, origin;
    size_t at_sum = find_writer(code, index, a64_step_of(&code->items[index]).right.source, &sum);
    if (at_sum == SIZE_MAX)
        return false;
    *out = (struct jump_table){0};
    if (sum.calculation == CALCULATION_ADD && sum.right.shift >= 0) {
        if (!read_load(code, find_writer(code, at_sum, sum.right.source, &load), &load, out))
            return false;
        size_t at_origin = find_writer(code, at_sum, sum.left.source, &origin);
        out->origin = sum.left.source == load.memory.base && at_origin == SIZE_MAX ? out->address
                      : at_origin == SIZE_MAX                                      ? 0
                                              : code->items[at_origin].target;
        out->is_signed |= sum.right.is_signed;
        out->shift = (uint8_t)sum.right.shift;
        if (!out->origin)
            return false;
    } else if (!read_load(code, at_sum, &sum, out) || out->entry_size != sizeof(uint64_t)) {
        return false;
    }
    out->entry_count = count_entries(code, index);
    /* Any byte after a table of short entries would seem to name an instruction too. */
    return out->entry_count > 0 || out->entry_size >= sizeof(uint32_t);
}
