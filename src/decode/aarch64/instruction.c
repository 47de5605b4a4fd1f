/* Instructions, and the addresses that they refer to. An address does not fit into one: `adrp` puts
 * its page into a register, and later ones add the rest, often in a loop or on other paths. So the
 * registers that hold addresses are followed through the function. */
#include "base/arena.h"
#include "decode/aarch64/aarch64.h"

static bool pops_frame(const struct step *step) {
    bool adds = step->advances
                    ? step->memory.base == A64_STACK_POINTER
                    : step->target == A64_STACK_POINTER && step->calculation == CALCULATION_ADD;
    return adds && step->immediate > 0;
}

void a64_read_instruction(const struct isa *isa, const struct code_part *code,
                          struct instruction *out) {
    (void)isa;
    *out = (struct instruction){code->address, .bytes = code->bytes.data, .size = 1,
                                .transfer = TRANSFER_STOP, .is_data = true};
    if (code->bytes.size < A64_SIZE || code->address % A64_SIZE)
        return;
    struct step step = a64_step_of(out);
    uint64_t end = code->address + A64_SIZE;
    bool is_system_call = step.transfer == TRANSFER_CALL && !(step.changed & step_bit(A64_LINK));
    out->target = step.is_direct                   ? end + step.distance
                  : step.memory.base == SOURCE_END ? end + step.memory.displacement
                                                   : 0;
    out->size = A64_SIZE;
    out->transfer = is_system_call ? TRANSFER_NONE : step.transfer;
    out->is_data = false;
    out->is_direct = step.is_direct;
    out->is_partial = fits(a64_word(out->bytes), 0x9f000000, 0x90000000); /* adrp */
    out->is_padding = step.is_padding;
    out->pops_frame = pops_frame(&step);
}

/* The address that each register holds on every path to some place, or 0. */
struct held {
    bool is_reached;
    uint64_t of[STEP_REGISTER_LIMIT];
};

struct linker {
    struct instruction *code;
    size_t count;
    struct held **at_targets; /* by instruction; NULL unless a jump leads there */
    struct held at_cases;     /* of any computed jump */
    bool has_changed;
};

static size_t index_of(const struct linker *linker, uint64_t address) {
    uint64_t index = (address - linker->code->address) / A64_SIZE;
    return index < linker->count ? index : SIZE_MAX;
}

static size_t jump_target(const struct linker *linker, const struct instruction *instruction) {
    return instruction->is_direct && instruction->transfer != TRANSFER_CALL
               ? index_of(linker, instruction->target)
               : SIZE_MAX;
}

static void merge(struct linker *linker, struct held *into, const struct held *held) {
    if (!held->is_reached)
        return;
    linker->has_changed |= !into->is_reached;
    if (!into->is_reached)
        *into = *held;
    for (size_t i = 0; i < STEP_REGISTER_LIMIT; i++) {
        if (into->of[i] && into->of[i] != held->of[i]) {
            into->of[i] = 0;
            linker->has_changed = true;
        }
    }
}

static uint64_t address_in(const struct held *held, uint8_t source, int64_t offset) {
    return source < STEP_REGISTER_LIMIT && held->of[source] ? held->of[source] + offset : 0;
}

static void execute(struct instruction *instruction, struct held *held) {
    struct step step = a64_step_of(instruction);
    uint64_t result = 0;
    if (step.calculation == CALCULATION_ADDRESS)
        result = instruction->target;
    else if (step.calculation == CALCULATION_ADD && step.right.source == SOURCE_IMMEDIATE)
        result = instruction->target =
            step.is_scalable ? 0 : address_in(held, step.left.source, step.immediate);
    else if (step.calculation == CALCULATION_COPY && !step.right.bits && !step.right.shift)
        result = address_in(held, step.right.source, 0);
    if (step.memory.touch && step.memory.base != SOURCE_END && !step.advances && !step.is_scalable)
        instruction->target = address_in(held, step.memory.base, step.memory.displacement);
    uint32_t changed = instruction->transfer == TRANSFER_CALL ? A64_CHANGED_BY_CALLS : step.changed;
    for (; changed; changed &= changed - 1)
        held->of[__builtin_ctz(changed)] = 0;
    if (step.target < STEP_REGISTER_LIMIT && step.result_bytes == 8)
        held->of[step.target] = result;
}

static void sweep(struct linker *linker) {
    struct held held = {true};
    bool is_fallen_into = true;
    for (size_t i = 0; i < linker->count; i++) {
        struct instruction *instruction = &linker->code[i];
        if (!is_fallen_into && !linker->at_targets[i] && instruction->is_padding)
            continue;
        if (linker->at_targets[i]) {
            if (is_fallen_into)
                merge(linker, linker->at_targets[i], &held);
            held = *linker->at_targets[i];
        } else if (!is_fallen_into) {
            held = linker->at_cases;
        }
        if (!instruction->is_data)
            execute(instruction, &held);
        size_t to = jump_target(linker, instruction);
        if (to != SIZE_MAX)
            merge(linker, linker->at_targets[to], &held);
        else if (instruction->transfer == TRANSFER_COMPUTED_JUMP)
            merge(linker, &linker->at_cases, &held);
        is_fallen_into = instruction->transfer <= TRANSFER_BRANCH;
    }
}

/* What a load finds between the instructions is a constant, and no code. */
static void mark_literals(struct linker *linker, const struct instruction *load) {
    if (!load->target || load->is_direct || index_of(linker, load->target) == SIZE_MAX)
        return;
    for (unsigned offset = 0; offset < a64_step_of(load).memory.width; offset += A64_SIZE) {
        size_t index = index_of(linker, load->target + offset);
        if (index == SIZE_MAX || &linker->code[index] == load)
            return;
        struct instruction *word = &linker->code[index];
        *word = (struct instruction){word->address,      .bytes = word->bytes,
                                     .size = word->size, .transfer = TRANSFER_STOP,
                                     .is_padding = true, .is_data = true};
    }
}

void a64_link(struct instruction *code, size_t count) {
    enum { SWEEP_LIMIT = 16 };
    if (count == 0 || code->address % A64_SIZE)
        return;
    AUTO(arena) struct arena arena = {0};
    struct linker linker = {code, count, ARENA_ARRAY(&arena, struct held *, count)};
    for (size_t i = 0; i < count; i++)
        mark_literals(&linker, &code[i]);
    for (size_t i = 0; i < count; i++) {
        size_t to = jump_target(&linker, &code[i]);
        if (to != SIZE_MAX && !linker.at_targets[to])
            linker.at_targets[to] = ARENA_ARRAY(&arena, struct held, 1);
    }
    linker.has_changed = true;
    for (int round = 0; round < SWEEP_LIMIT && linker.has_changed; round++) {
        linker.has_changed = false;
        sweep(&linker);
    }
}
