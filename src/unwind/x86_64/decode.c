#include "unwind/x86_64/decode.h"

#include "base/cursor.h"

/* What follows each opcode, after the Intel manual's opcode maps:
 *   .  nothing               m  ModRM                  x  invalid, a prefix or an escape
 *   b  1 byte                B  ModRM and 1 byte       w  2 bytes
 *   z  2 or 4 bytes          Z  ModRM and 2 or 4       e  3 bytes
 *   v  2, 4 or 8 bytes       d  4 bytes                a  an absolute address
 *   t  as B, and T as Z, for `test`; else ModRM alone */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx" /* 00 */
                                     "mmmmbzxxmmmmbzxx" /* 10 */
                                     "mmmmbzxxmmmmbzxx" /* 20 */
                                     "mmmmbzxxmmmmbzxx" /* 30 */
                                     "xxxxxxxxxxxxxxxx" /* 40 */
                                     "................" /* 50 */
                                     "xxxmxxxxzZbB...." /* 60 */
                                     "bbbbbbbbbbbbbbbb" /* 70 */
                                     "BZxBmmmmmmmmmmmm" /* 80 */
                                     "..........x....." /* 90 */
                                     "aaaa....bz......" /* a0 */
                                     "bbbbbbbbvvvvvvvv" /* b0 */
                                     "BBw.xxBZe.w..bx." /* c0 */
                                     "mmmmxxx.mmmmmmmm" /* d0 */
                                     "bbbbbbbbddxb...." /* e0 */
                                     "x.xx..tT......mm" /* f0 */;
static const char two_byte_forms[] = "mmmmx.....x.xm.B" /* 00 */
                                     "mmmmmmmmmmmmmmmm" /* 10 */
                                     "mmmmxxxxmmmmmmmm" /* 20 */
                                     "......x.xxxxxxxx" /* 30 */
                                     "mmmmmmmmmmmmmmmm" /* 40 */
                                     "mmmmmmmmmmmmmmmm" /* 50 */
                                     "mmmmmmmmmmmmmmmm" /* 60 */
                                     "BBBBmmm.mmmmmmmm" /* 70 */
                                     "dddddddddddddddd" /* 80 */
                                     "mmmmmmmmmmmmmmmm" /* 90 */
                                     "...mBmmm...mBmmm" /* a0 */
                                     "mmmmmmmmmmBmmmmm" /* b0 */
                                     "mmBmBBBm........" /* c0 */
                                     "mmmmmmmmmmmmmmmm" /* d0 */
                                     "mmmmmmmmmmmmmmmm" /* e0 */
                                     "mmmmmmmmmmmmmmmm" /* f0 */;

enum { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* The fields of an instruction. */
struct encoding {
    uint8_t map, opcode, rex;
    bool is_vector, has_short_operand, has_short_address, has_segment;
    uint8_t extension; /* ModRM's middle field, as a part of the opcode */
    uint8_t reg;       /* the same field as a register */
    uint8_t direct;    /* ModRM's other operand, if it is a register */
    uint8_t base;      /* of that operand, if it is in memory at a register plus a constant */
    bool is_at_fixed_address; /* relative to the instruction pointer */
    int32_t displacement, immediate;
};

static uint8_t register_of(unsigned low_bits, bool is_extended) {
    static const uint8_t low[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                  X86_RSP, X86_RBP, X86_RSI, X86_RDI};
    return is_extended ? X86_R8 + (low_bits & 7) : low[low_bits & 7];
}

static int32_t read_signed(struct cursor *code, unsigned size) {
    uint64_t value = 0;
    cursor_copy(code, &value, size);
    return size == 1 ? (int8_t)value : size == 2 ? (int16_t)value : (int32_t)value;
}

/* Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct cursor *code, struct encoding *out) {
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                       0x66, 0x67, 0xf0, 0xf2, 0xf3};
    for (;;) {
        uint8_t byte = cursor_u8(code);
        bool is_rex = byte >> 4 == 4;
        if (!is_rex && !memchr(prefixes, byte, sizeof prefixes))
            return byte;
        out->rex = is_rex ? byte : 0;
        out->has_segment |= byte == 0x64 || byte == 0x65;
        out->has_short_operand |= byte == 0x66;
        out->has_short_address |= byte == 0x67;
    }
}

/* Returns the opcode's form. */
static char read_opcode(struct cursor *code, struct encoding *out) {
    uint8_t byte = read_prefixes(code, out);
    out->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
    if (out->is_vector) {
        uint8_t payload = cursor_u8(code);
        out->map = byte == 0xc5 ? MAP_0F : payload & 7;
        cursor_skip(code, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
        byte = cursor_u8(code);
    } else if (byte == 0x0f) {
        byte = cursor_u8(code);
        out->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        if (out->map != MAP_0F)
            byte = cursor_u8(code);
    }
    out->opcode = byte;
    if (out->map <= MAP_0F)
        return (out->map == MAP_PLAIN ? one_byte_forms : two_byte_forms)[byte];
    return out->map == MAP_0F3A ? 'B' : 'm';
}

static void read_modrm(struct cursor *code, struct encoding *out) {
    uint8_t modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;
    out->extension = modrm >> 3 & 7;
    out->reg = register_of(out->extension, out->rex & REX_R);
    if (mode == 3) {
        out->direct = register_of(base, out->rex & REX_B);
        return;
    }
    out->is_at_fixed_address = mode == 0 && base == 5;
    bool has_index = false;
    if (base == 4) {
        uint8_t sib = cursor_u8(code);
        has_index = (sib >> 3 & 7) != 4 || (out->rex & REX_X);
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != 5;
    out->displacement = read_signed(code, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base && !has_index && !out->has_segment && !out->has_short_address)
        out->base = register_of(base, out->rex & REX_B);
}

static unsigned immediate_size(char form, const struct encoding *encoding) {
    bool is_wide = encoding->rex & REX_W;
    unsigned operand_size = encoding->has_short_operand && !is_wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return operand_size;
    case 'v':
        return is_wide ? 8 : operand_size;
    case 'a':
        return encoding->has_short_address ? 4 : 8;
    case 't':
    case 'T':
        return encoding->extension > 1 ? 0 : form == 't' ? 1 : operand_size;
    default:
        return 0;
    }
}

static struct instruction make(enum operation operation, uint8_t target, uint8_t source,
                               int32_t offset) {
    return (struct instruction){operation, 0, target, source, offset};
}

static struct instruction plain(enum operation operation) {
    return make(operation, NO_REGISTER, NO_REGISTER, 0);
}

static struct instruction clobber(uint8_t target) {
    return make(target == NO_REGISTER ? OPERATION_OTHER : OPERATION_CLOBBER, target, NO_REGISTER,
                0);
}

/* Only an operation on whole registers and plain addresses can be followed. */
static struct instruction transfer(const struct encoding *encoding, enum operation operation,
                                   uint8_t target, uint8_t source, int32_t offset) {
    if ((encoding->rex & REX_W) && target != NO_REGISTER && source != NO_REGISTER)
        return make(operation, target, source, offset);
    return clobber(operation == OPERATION_STORE ? NO_REGISTER : target);
}

static struct instruction classify_group_ff(const struct encoding *in) {
    switch (in->extension) {
    case 0:
    case 1:
        return clobber(in->direct);
    case 2:
        return plain(OPERATION_CALL_INDIRECT);
    case 4:
        return plain(in->is_at_fixed_address ? OPERATION_JUMP_IMPORTED : OPERATION_JUMP_INDIRECT);
    case 6:
        return make(OPERATION_PUSH, NO_REGISTER, in->direct, 0);
    default:
        return plain(OPERATION_INVALID);
    }
}

/* Operations on single bytes are left out: no stack address is computed with them. */
static struct instruction classify_data(const struct encoding *in) {
    enum { ADD = 0, SUBTRACT = 5, COMPARE = 7 };
    switch (in->opcode) {
    case 0x00 ... 0x37: /* arithmetic, whose low bits give the direction */
        return clobber((in->opcode & 7) == 1   ? in->direct
                       : (in->opcode & 7) == 3 ? in->reg
                       : (in->opcode & 7) == 5 ? X86_RAX
                                               : NO_REGISTER);
    case 0x81:
    case 0x83:
        if (in->extension != ADD && in->extension != SUBTRACT)
            return clobber(in->extension == COMPARE ? NO_REGISTER : in->direct);
        return transfer(in, OPERATION_MOVE, in->direct, in->direct,
                        in->extension == ADD ? in->immediate : (int32_t)(-(int64_t)in->immediate));
    case 0x87:
        if (in->direct == NO_REGISTER)
            return clobber(in->reg);
        return transfer(in, OPERATION_EXCHANGE, in->reg, in->direct, 0);
    case 0x89:
        if (in->direct == NO_REGISTER)
            return transfer(in, OPERATION_STORE, in->base, in->reg, in->displacement);
        return transfer(in, OPERATION_MOVE, in->direct, in->reg, 0);
    case 0x8b:
        if (in->direct == NO_REGISTER)
            return transfer(in, OPERATION_LOAD, in->reg, in->base, in->displacement);
        return transfer(in, OPERATION_MOVE, in->reg, in->direct, 0);
    case 0x8d:
        return transfer(in, OPERATION_MOVE, in->reg, in->base, in->displacement);
    case 0x91 ... 0x97:
        return transfer(in, OPERATION_EXCHANGE, register_of(in->opcode, in->rex & REX_B), X86_RAX,
                        0);
    case 0xb8 ... 0xbf:
        return clobber(register_of(in->opcode, in->rex & REX_B));
    case 0x63: /* movsxd */
    case 0x69: /* imul */
    case 0x6b:
        return clobber(in->reg);
    case 0xc1: /* shifts */
    case 0xd1:
    case 0xd3:
    case 0xc7: /* mov */
        return clobber(in->direct);
    default:
        return plain(OPERATION_OTHER);
    }
}

static struct instruction classify_one_byte(const struct encoding *in) {
    switch (in->opcode) {
    case 0x50 ... 0x57:
        return make(OPERATION_PUSH, NO_REGISTER, register_of(in->opcode, in->rex & REX_B), 0);
    case 0x58 ... 0x5f:
        return make(OPERATION_POP, register_of(in->opcode, in->rex & REX_B), NO_REGISTER, 0);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return plain(OPERATION_PUSH);
    case 0x8f: /* with another extension it opens one of AMD's XOP instructions */
    case 0x9d:
        return make(in->extension ? OPERATION_INVALID : OPERATION_POP, in->direct, NO_REGISTER, 0);
    case 0x90:
        return plain(OPERATION_NOP);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return make(OPERATION_BRANCH, NO_REGISTER, NO_REGISTER, in->immediate);
    case 0xe8:
        return make(OPERATION_CALL, NO_REGISTER, NO_REGISTER, in->immediate);
    case 0xe9:
    case 0xeb:
        return make(OPERATION_JUMP, NO_REGISTER, NO_REGISTER, in->immediate);
    case 0xc3:
        return plain(OPERATION_RETURN);
    case 0xc9:
        return plain(OPERATION_LEAVE);
    case 0xc2: /* ret with a count */
    case 0xc8: /* enter */
    case 0xca ... 0xcc:
    case 0xcf:
    case 0xf4:
        return plain(OPERATION_INVALID);
    case 0xff:
        return classify_group_ff(in);
    default:
        return classify_data(in);
    }
}

static struct instruction classify_two_byte(const struct encoding *in) {
    switch (in->opcode) {
    case 0x0b: /* ud2, ud1 */
    case 0xb9:
        return plain(OPERATION_INVALID);
    case 0x1f:
        return plain(OPERATION_NOP);
    case 0x40 ... 0x4f: /* cmov */
    case 0xaf:          /* imul */
    case 0xb6 ... 0xb8: /* movzx, popcnt */
    case 0xbc ... 0xbf: /* bit scans, movsx */
        return clobber(in->reg);
    case 0x7e: /* movq, which may fetch a value that was parked in a vector register */
        return clobber(in->has_short_operand ? in->direct : NO_REGISTER);
    case 0x80 ... 0x8f:
        return make(OPERATION_BRANCH, NO_REGISTER, NO_REGISTER, in->immediate);
    default:
        return plain(OPERATION_OTHER);
    }
}

struct instruction x86_decode(struct bytes code) {
    if (code.size > MAX_INSTRUCTION_SIZE)
        code.size = MAX_INSTRUCTION_SIZE;
    struct cursor cursor = cursor_over(code);
    struct encoding encoding = {.reg = NO_REGISTER, .direct = NO_REGISTER, .base = NO_REGISTER};
    char form = read_opcode(&cursor, &encoding);
    if (strchr("mBZtT", form))
        read_modrm(&cursor, &encoding);
    encoding.immediate = read_signed(&cursor, immediate_size(form, &encoding));
    if (form == 'x' || cursor.failed)
        return plain(OPERATION_INVALID);

    struct instruction instruction = plain(OPERATION_OTHER);
    if (!encoding.is_vector && encoding.map == MAP_PLAIN)
        instruction = classify_one_byte(&encoding);
    else if (!encoding.is_vector && encoding.map == MAP_0F)
        instruction = classify_two_byte(&encoding);
    instruction.size = cursor.offset;
    return instruction;
}

struct instruction x86_call_before(const struct elf_image *image, uint64_t address) {
    /* A call stays a call without its prefixes. The direct one comes first, as the likeliest. */
    static const uint8_t sizes[] = {5, 2, 3, 6, 4, 7};
    for (size_t i = 0; i < sizeof sizes; i++) {
        struct instruction call = x86_decode_at(image, address - sizes[i]);
        if (call.size != sizes[i])
            continue;
        if (call.operation == OPERATION_CALL_INDIRECT ||
            (call.operation == OPERATION_CALL &&
             elf_image_bytes_at(image, address + call.offset).size > 0))
            return call;
    }
    return plain(OPERATION_INVALID);
}
