#include "unwind/x86_64/decode.h"

static struct instruction make(enum operation operation, uint8_t target, uint8_t source,
                               int64_t offset) {
    return (struct instruction){operation, 0, target, source, (int32_t)offset};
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
                                   uint8_t target, uint8_t source, int64_t offset) {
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
                        in->extension == ADD ? in->immediate : -in->immediate);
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
        return transfer(in, OPERATION_EXCHANGE, x86_register(in->opcode, in->rex & REX_B), X86_RAX,
                        0);
    case 0xb8 ... 0xbf:
        return clobber(x86_register(in->opcode, in->rex & REX_B));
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
        return make(OPERATION_PUSH, NO_REGISTER, x86_register(in->opcode, in->rex & REX_B), 0);
    case 0x58 ... 0x5f:
        return make(OPERATION_POP, x86_register(in->opcode, in->rex & REX_B), NO_REGISTER, 0);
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
    struct encoding encoding;
    if (!x86_read_encoding(code, &encoding))
        return plain(OPERATION_INVALID);
    if (encoding.index != NO_REGISTER || encoding.segment || encoding.has_short_address)
        encoding.base = NO_REGISTER; /* only a register plus a constant is followed */

    struct instruction instruction = plain(OPERATION_OTHER);
    if (!encoding.is_vector && encoding.map == MAP_PLAIN)
        instruction = classify_one_byte(&encoding);
    else if (!encoding.is_vector && encoding.map == MAP_0F)
        instruction = classify_two_byte(&encoding);
    instruction.size = encoding.size;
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
