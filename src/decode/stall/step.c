#include "decode/stall/opcodes.h"

enum { CONDITION_UNKNOWN = 16 };

static enum passage passage_of(const struct encoding *in) {
    if (in->is_vector || in->map > MAP_0F)
        return PASSAGE_ONWARD;
    switch (in->map << 8 | in->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return PASSAGE_BRANCH;
    case 0xe9:
    case 0xeb:
        return PASSAGE_JUMP;
    case 0xe8:
        return PASSAGE_CALL;
    case 0xcd: /* system calls */
    case 0x105:
        return PASSAGE_COMPUTED_CALL;
    case 0xc2 ... 0xc3:
        return PASSAGE_RETURN;
    case 0xcc:
    case 0xf4:
    case 0x10b:
    case 0x1b9:
        return PASSAGE_TRAP;
    case 0xff:
        return in->extension >> 1 == 1   ? PASSAGE_COMPUTED_CALL
               : in->extension >> 1 == 2 ? PASSAGE_COMPUTED_JUMP
                                         : PASSAGE_ONWARD;
    default:
        return PASSAGE_ONWARD;
    }
}

struct step step_of_passage(const struct encoding *in) {
    bool is_plain = in->map == MAP_PLAIN;
    struct step step = {
        .size = in->size,
        .passage = passage_of(in),
        .condition = is_plain && in->opcode >= 0xe0 ? CONDITION_UNKNOWN : in->opcode & 15,
        .is_padding = !in->is_vector && (is_plain ? in->opcode == 0x90 && !(in->rex & REX_B) &&
                                                        in->selector != SELECT_F3
                                                  : in->map == MAP_0F && in->opcode == 0x1f),
        .distance = (int32_t)in->immediate,
        .immediate = in->immediate,
    };
    step.keeps_flags =
        step.is_padding || step.passage == PASSAGE_BRANCH || step.passage == PASSAGE_JUMP;
    return step;
}

bool step_may_branch(const struct step *branch, uint64_t flags, bool is_taken) {
    bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1, sign = flags >> 7 & 1;
    bool overflow = flags >> 11 & 1, less = sign != overflow;
    const bool holds[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
    return branch->condition == CONDITION_UNKNOWN ||
           (holds[branch->condition >> 1] != (branch->condition & 1)) == is_taken;
}

static uint8_t operand_bytes(const struct encoding *in) {
    return in->rex & REX_W ? 8 : in->has_short_operand ? 2 : 4;
}

static uint8_t width_of(const struct encoding *in, uint8_t width) {
    switch (width) {
    case WIDTH_OPERAND:
        return operand_bytes(in);
    case WIDTH_PAIRED:
        return in->opcode & 1 ? operand_bytes(in) : 1;
    case WIDTH_BY_W:
        return in->rex & REX_W ? 8 : 4;
    case WIDTH_BY_SELECTOR:
        return in->selector == SELECT_F3 ? 4 : in->selector == SELECT_F2 ? 8 : in->vector_bytes;
    case WIDTH_PACKED:
        return in->selector == SELECT_NONE ? 8 : in->vector_bytes;
    case WIDTH_VECTOR ... WIDTH_EIGHTH:
        return in->vector_bytes >> (width - WIDTH_VECTOR);
    default:
        return width;
    }
}

static struct memory_operand memory_of(const struct encoding *in, const struct opcode *opcode) {
    bool is_gather = opcode->use & USE_GATHER;
    struct memory_operand memory = {
        .base = in->is_at_fixed_address ? X86_RIP : in->base,
        .index = is_gather ? NO_REGISTER : in->index,
        .scale = in->scale,
        .width = width_of(in, in->is_broadcast ? WIDTH_BY_W : opcode->width),
        .touch = (opcode->use & USE_READS ? TOUCH_READS : 0) |
                 (opcode->use & USE_WRITES ? TOUCH_WRITES : 0),
        .has_vector_index = is_gather,
        .is_opaque = in->segment || in->has_short_address,
        .is_thread_local = in->segment == SEGMENT_FS && !in->has_short_address,
        .displacement = in->displacement,
    };
    if (in->is_evex && in->has_short_displacement) {
        memory.displacement *=
            opcode->use & USE_ELEMENTWISE ? width_of(in, WIDTH_BY_W) : memory.width;
        memory.is_opaque |= memory.width == 0;
    }
    /* A bit's number in a register may lead far from the operand. */
    memory.is_opaque |= in->map == MAP_0F && (in->opcode & 0xe7) == 0xa3;
    if (in->is_locked || (in->map == MAP_PLAIN && in->opcode >> 1 == 0x86 >> 1))
        memory.touch |= memory.touch ? TOUCH_IS_ATOMIC : 0;
    return memory;
}

static void read_string(const struct encoding *in, const struct opcode *opcode, struct step *out) {
    out->memory = memory_of(in, opcode);
    out->memory.base = opcode->changed & 1 << X86_RSI ? X86_RSI : X86_RDI;
    out->is_string = true;
    out->is_copy = in->opcode <= 0xa5;
    out->is_repeated = in->selector >= SELECT_F3;
}

/* Without a prefix, four of the numbers mean the second bytes of other registers. */
static uint8_t whole_register(const struct encoding *in, uint8_t number, bool is_byte) {
    if (!is_byte || in->rex || in->is_vector || in->map > MAP_0F)
        return number;
    for (unsigned low = 0; low < 4; low++)
        if (number == x86_register(low + 4, false))
            return x86_register(low, false);
    return number;
}

static uint16_t bit_of(uint8_t number) { return number == NO_REGISTER ? 0 : 1 << number; }

static void read_registers(const struct encoding *in, const struct opcode *opcode,
                           struct step *out) {
    uint16_t use = opcode->use;
    uint8_t width = width_of(in, opcode->width);
    bool is_all_bytes = width == 1 && (in->map == MAP_PLAIN || opcode->width == WIDTH_PAIRED);
    uint8_t named = use & USE_ON_RAX ? X86_RAX : in->direct;
    uint8_t direct = whole_register(in, named, width == 1);
    uint8_t reg = whole_register(in, in->reg, is_all_bytes);
    uint8_t own = whole_register(in, x86_register(in->opcode, in->rex & REX_B), is_all_bytes);
    bool sets_direct = use & USE_WRITES && !(use & USE_VECTOR);
    out->changed = opcode->changed | (sets_direct ? bit_of(direct) : 0) |
                   (use & USE_SETS_REG ? bit_of(reg) : 0) | (use & USE_SETS_OWN ? bit_of(own) : 0) |
                   (use & USE_SETS_THIRD ? bit_of(in->third) : 0);

    uint8_t operand = in->is_in_memory ? OPERAND_MEMORY : direct;
    out->target = use & USE_SETS_REG ? reg : use & USE_SETS_OWN ? own : direct;
    out->left = use & USE_IMMEDIATE ? operand : out->target;
    out->right = use & USE_IMMEDIATE                 ? OPERAND_IMMEDIATE
                 : use & (USE_SETS_REG | USE_ON_RAX) ? operand
                                                     : reg;
    out->result_bytes = operand_bytes(in);
    out->right_bytes = width;
    if (out->target != NO_REGISTER && out->result_bytes >= 4 && !is_all_bytes && direct == named)
        out->formula = opcode->formula;
}

static void move_stack_pointer(uint8_t from, int64_t distance, struct step *out) {
    out->formula = FORMULA_ADD;
    out->target = X86_RSP;
    out->left = from;
    out->right = OPERAND_IMMEDIATE;
    out->immediate = distance;
    out->result_bytes = out->right_bytes = 8;
}

/* Those whose formula has a constant that the instruction does not hold. */
static void read_implied(const struct encoding *in, struct step *out) {
    switch (in->has_short_operand ? 0 : in->opcode) {
    case 0x50 ... 0x57:
    case 0xe8:
        move_stack_pointer(X86_RSP, -8, out);
        break;
    case 0x58 ... 0x5f:
    case 0xc3:
        if (out->target != X86_RSP)
            move_stack_pointer(X86_RSP, 8, out);
        break;
    case 0xc9:
        move_stack_pointer(X86_RBP, 8, out);
        break;
    default:
        break;
    }
    if (in->opcode == 0x98)
        out->right_bytes = out->result_bytes / 2;
    if (in->opcode == 0xff)
        out->immediate = 1;
    out->stores_right = in->opcode == 0x89 && in->is_in_memory;
}

static bool is_vector_move(const struct encoding *in) {
    return in->map == MAP_0F && in->opcode && strchr("\x10\x11\x28\x29\x6f\x7f", in->opcode);
}

bool step_decode(struct bytes code, struct step *out) {
    struct encoding in;
    struct opcode opcode;
    if (!x86_read_encoding(code, &in))
        return false;
    *out = step_of_passage(&in);
    if (out->is_padding)
        return true;
    if (!opcode_find(&in, &opcode)) {
        out->changed = UINT16_MAX;
        return true;
    }
    if (opcode.use & USE_STRING)
        read_string(&in, &opcode, out);
    else if (in.is_in_memory)
        out->memory = memory_of(&in, &opcode);
    out->may_fuse = opcode.use & USE_FUSES && !in.is_at_fixed_address;
    out->is_prefetch = opcode.use & USE_PREFETCH;
    out->keeps_flags |=
        (opcode.formula != FORMULA_NONE && opcode.formula < FORMULA_ADD) || is_vector_move(&in);
    read_registers(&in, &opcode, out);
    if (in.map == MAP_PLAIN)
        read_implied(&in, out);
    return true;
}
