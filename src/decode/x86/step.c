#include "decode/x86/opcodes.h"

#include "base/cursor.h"

enum { CONDITION_UNKNOWN = 16, LARGEST_TABLE = 4096 };

_Static_assert((int)NO_REGISTER == SOURCE_NONE, "an encoding's registers serve as sources");

static enum transfer transfer_of(const struct encoding *in) {
    if (in->is_vector || in->map > MAP_0F)
        return TRANSFER_NONE;
    switch (in->map << 8 | in->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return TRANSFER_BRANCH;
    case 0xe9:
    case 0xeb:
        return TRANSFER_JUMP;
    case 0xe8:
    case 0xcd: /* system calls */
    case 0x105:
        return TRANSFER_CALL;
    case 0xc2 ... 0xc3:
        return TRANSFER_RETURN;
    case 0xcc:
    case 0xf4:
    case 0x10b:
    case 0x1b9:
        return TRANSFER_STOP;
    case 0xff:
        return in->extension >> 1 == 1   ? TRANSFER_CALL
               : in->extension >> 1 == 2 ? TRANSFER_COMPUTED_JUMP
                                         : TRANSFER_NONE;
    default:
        return TRANSFER_NONE;
    }
}

static bool sets_frame_pointer(const struct encoding *in) {
    return in->map == MAP_PLAIN &&
           ((in->opcode == 0x89 && in->reg == X86_RSP && in->direct == X86_RBP) ||
            (in->opcode == 0x8b && in->reg == X86_RBP && in->direct == X86_RSP));
}

static void read_transfer(const struct encoding *in, struct step *out) {
    bool is_plain = in->map == MAP_PLAIN;
    *out = step_of_size(in->size);
    out->transfer = transfer_of(in);
    bool jumps = out->transfer == TRANSFER_BRANCH || out->transfer == TRANSFER_JUMP;
    out->is_direct = jumps || (is_plain && in->opcode == 0xe8);
    out->condition = is_plain && in->opcode >= 0xe0 ? CONDITION_UNKNOWN : in->opcode & 15;
    out->distance = (int32_t)in->immediate;
    out->is_padding = !in->is_vector && (is_plain ? in->opcode == 0x90 && !(in->rex & REX_B) &&
                                                        in->selector != SELECT_F3
                                                  : in->map == MAP_0F && in->opcode == 0x1f);
    out->sets_frame_pointer = sets_frame_pointer(in);
    out->keeps_flags = out->is_padding || jumps;
    out->immediate = in->immediate;
}

static bool skim(struct code_part code, struct step *out) {
    struct encoding in;
    if (!x86_read_encoding(code.bytes, &in))
        return false;
    read_transfer(&in, out);
    return true;
}

static bool may_branch(const struct step *branch, uint64_t flags, bool is_taken) {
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
        .base = in->is_at_fixed_address ? SOURCE_END : in->base,
        .index = {is_gather ? SOURCE_NONE : in->index, .shift = (int8_t)__builtin_ctz(in->scale)},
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

static void shift_operand(const struct encoding *in, uint8_t operand, struct step *out) {
    enum { LEFT = 4 };
    int count = (uint8_t)in->immediate % (8 * out->result_bytes);
    out->right.source = operand;
    out->right.shift = (int8_t)(in->extension == LEFT ? count : -count);
}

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
    out->changed = opcode->changed | (sets_direct ? step_bit(direct) : 0) |
                   (use & USE_SETS_REG ? step_bit(reg) : 0) |
                   (use & USE_SETS_OWN ? step_bit(own) : 0) |
                   (use & USE_SETS_THIRD ? step_bit(in->third) : 0);

    uint8_t operand = in->is_in_memory ? SOURCE_MEMORY : direct;
    out->target = use & USE_SETS_REG ? reg : use & USE_SETS_OWN ? own : direct;
    out->left.source = use & USE_IMMEDIATE ? operand : out->target;
    out->right.source = use & USE_IMMEDIATE                 ? SOURCE_IMMEDIATE
                        : use & (USE_SETS_REG | USE_ON_RAX) ? operand
                                                            : reg;
    out->result_bytes = operand_bytes(in);
    out->right.bits = width < 8 ? 8 * width : 0;
    out->right.is_signed = use & USE_SIGNED;
    if (use & USE_SHIFTS)
        shift_operand(in, operand, out);
    if (out->target != NO_REGISTER && out->result_bytes >= 4 && !is_all_bytes && direct == named)
        out->calculation = opcode->calculation;
}

static void move_stack_pointer(uint8_t from, int64_t distance, struct step *out) {
    out->calculation = CALCULATION_ADD;
    out->target = X86_RSP;
    out->left.source = from;
    out->right = (struct step_operand){SOURCE_IMMEDIATE};
    out->immediate = distance;
    out->result_bytes = 8;
}

/* Those whose calculation has a constant that the instruction does not hold. */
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
        out->right.bits = 8 * out->result_bytes / 2;
    if (in->opcode == 0xff)
        out->immediate = 1;
    out->stores_right = in->opcode == 0x89 && in->is_in_memory;
}

static bool is_vector_move(const struct encoding *in) {
    return in->map == MAP_0F && in->opcode && strchr("\x10\x11\x28\x29\x6f\x7f", in->opcode);
}

static bool decode(struct code_part code, struct step *out) {
    struct encoding in;
    struct opcode opcode;
    if (!x86_read_encoding(code.bytes, &in))
        return false;
    read_transfer(&in, out);
    if (out->is_padding)
        return true;
    if (!opcode_find(&in, &opcode)) {
        out->changed = UINT32_MAX;
        return true;
    }
    if (opcode.use & USE_STRING)
        read_string(&in, &opcode, out);
    else if (in.is_in_memory)
        out->memory = memory_of(&in, &opcode);
    out->may_fuse = opcode.use & USE_FUSES && !in.is_at_fixed_address;
    out->is_prefetch = opcode.use & USE_PREFETCH;
    out->keeps_flags |= opcode.calculation == CALCULATION_ADDRESS || is_vector_move(&in) ||
                        (opcode.calculation == CALCULATION_COPY && !(opcode.use & USE_SHIFTS));
    read_registers(&in, &opcode, out);
    if (in.map == MAP_PLAIN)
        read_implied(&in, out);
    return true;
}

/* Reading too far does no harm: it only leaves a few more samples undecided. */
static void read_table(const struct elf_image *image, uint64_t address, bool is_absolute,
                       case_vector *out) {
    struct cursor cursor = cursor_over(elf_image_bytes_at(image, address));
    for (size_t count = 0; count < LARGEST_TABLE && cursor_left(&cursor) > 0; count++) {
        uint64_t target =
            is_absolute ? cursor_u64(&cursor) : address + (int32_t)cursor_u32(&cursor);
        uint64_t offset;
        if (!elf_image_offset_of(image, target, &offset))
            return;
        vector_push(out, target);
    }
}

/* Any address that the function takes, or indexes words at, may be that of a table. */
static void find_cases(const struct elf_image *image, struct code_part function, case_vector *out) {
    enum { LEA = 0x8d };
    for (struct encoding in; x86_read_encoding(function.bytes, &in);) {
        function = code_after(function, in.size);
        if (in.is_at_fixed_address && in.map == MAP_PLAIN && in.opcode == LEA) {
            read_table(image, function.address + in.displacement, false, out);
            read_table(image, function.address + in.displacement, true, out);
        } else if (in.base == NO_REGISTER && in.scale == sizeof(uint64_t)) {
            read_table(image, in.displacement, true, out);
        }
    }
}

const struct step_machine steps_x86_64 = {
    decode,
    skim,
    may_branch,
    find_cases,
    .register_count = X86_RIP,
    .stack_pointer = X86_RSP,
    .frame_pointer = X86_RBP,
    .red_zone_size = 128,
};
