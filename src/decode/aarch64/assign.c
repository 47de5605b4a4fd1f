/* Steps as assignments, which know nothing of the parts of a register. */
#include "decode/aarch64/aarch64.h"
#include "decode/assignment.h"

static uint8_t number_of(uint8_t source) { return source < STEP_REGISTER_LIMIT ? source + 1 : 0; }

static struct term constant(uint64_t number) {
    return (struct term){TERM_CONSTANT, (int64_t)number};
}

static struct term term_of(const struct step *step, struct step_operand operand) {
    switch (operand.source) {
    case SOURCE_NONE:
        return constant(0);
    case SOURCE_IMMEDIATE:
        return constant(extend_bits(step_operand_value(operand, step->immediate),
                                    step->result_bytes == 4 ? 32 : 64, true));
    case SOURCE_MEMORY:
        return (struct term){TERM_MEMORY};
    default:
        return (struct term){TERM_REGISTER, number_of(operand.source)};
    }
}

static void set(struct assignment *out, enum calculation calculation, struct term left,
                struct term right) {
    out->calculation = calculation;
    out->left = left;
    out->right = right;
}

/* A shift to the left cuts off bits at the top, which loses nothing that an index could have. */
static void read_copy(const struct step *step, struct assignment *out) {
    struct step_operand operand = step->right;
    struct term value = term_of(step, operand);
    bool is_whole = !operand.bits || operand.bits + MAX(operand.shift, 0) >= 32;
    if (value.kind != TERM_REGISTER || operand.shift == 0)
        set(out, CALCULATION_COPY, value, value);
    else if (operand.shift > 0 && is_whole)
        set(out, CALCULATION_MULTIPLY, value, constant(UINT64_C(1) << operand.shift));
}

static void read_calculation(const struct step *step, struct assignment *out) {
    enum { LARGEST_SHIFT = 30 };
    struct term left = term_of(step, step->left), right = term_of(step, step->right);
    int shift = right.kind == TERM_REGISTER ? step->right.shift : 0;
    bool is_sum = step->calculation == CALCULATION_ADD || step->calculation == CALCULATION_SUBTRACT;
    if (step->addend.source != SOURCE_NONE)
        out->addend = term_of(step, step->addend);
    if (step->calculation == CALCULATION_COPY) {
        read_copy(step, out);
    } else if (step->calculation == CALCULATION_INSERT) {
        set(out, CALCULATION_AND, left, constant(~(UINT64_C(0xffff) << step->right.shift)));
        out->addend = constant(step_operand_value(step->right, step->immediate));
    } else if (step->calculation == CALCULATION_XOR && right.kind == TERM_REGISTER) {
        set(out, CALCULATION_XOR, left, right);
    } else if (is_sum && shift > 0 && shift <= LARGEST_SHIFT) {
        out->calculation = CALCULATION_ADDRESS;
        out->form =
            (struct address_form){number_of(step->left.source), right.number,
                                  (step->calculation == CALCULATION_ADD ? 1 : -1) * (1 << shift)};
    } else if (shift == 0 && (is_sum || step->calculation == CALCULATION_MULTIPLY ||
                              step->calculation == CALCULATION_AND)) {
        set(out, step->calculation, left, right);
    }
}

static void read_access(const struct instruction *instruction, const struct step *step,
                        struct assignment *out) {
    const struct memory_operand *memory = &step->memory;
    out->form = (struct address_form){instruction->target ? 0 : number_of(memory->base),
                                      number_of(memory->index.source), 1 << memory->index.shift,
                                      instruction->target ?: (uint64_t)memory->displacement};
    out->width = memory->width;
    out->stores = memory->touch & TOUCH_WRITES;
    out->is_gather = memory->has_vector_index;
    out->is_pair = step->is_pair;
    if (step->advances)
        out->advance = term_of(step, step->advance);
    if (step->stores_right || (step->calculation == CALCULATION_COPY && !step->is_pair))
        set(out, CALCULATION_COPY, term_of(step, step->right), term_of(step, step->right));
    if (out->stores)
        out->target = (struct term){TERM_MEMORY};
}

void a64_assign(const struct isa *isa, const struct instruction *instruction,
                struct assignment *out) {
    (void)isa;
    *out = (struct assignment){0};
    if (instruction->is_data)
        return;
    struct step step = a64_step_of(instruction);
    uint32_t reads =
        step_bit(step.left.source) | step_bit(step.right.source) | step_bit(step.addend.source);
    uint32_t writes = instruction->transfer == TRANSFER_CALL ? A64_CHANGED_BY_CALLS : step.changed;
    out->reads = (uint64_t)reads << 1;
    out->writes = (uint64_t)writes << 1;
    if (step.target != SOURCE_NONE)
        out->target = (struct term){TERM_REGISTER, number_of(step.target)};
    if (step.memory.touch) {
        read_access(instruction, &step, out);
    } else if (instruction->target && !instruction->is_direct) {
        out->calculation = CALCULATION_ADDRESS;
        out->form.displacement = (int64_t)instruction->target;
    } else if (fits(a64_word(instruction->bytes), 0x7fe0e000, 0x1ac04000)) { /* crc32 */
        out->calculation = CALCULATION_XOR;
    } else if (step.calculation != CALCULATION_OTHER) {
        read_calculation(&step, out);
    }
}
