/* The length and the target of x86 instructions. Finalizing needs them for all sampled code, which
 * may be millions of instructions. These have only some thousands of distinct heads: the bytes
 * before any displacement or immediate. A head settles all but the value of the target, so Zydis
 * is asked once, and its answer is remembered. No head is the start of another. */
#include "decode/x86/decoded.h"

#include <endian.h>
#include <stdatomic.h>

enum { LONGEST_HEAD = 5, MEMO_BITS = 14 };

enum target_kind {
    TARGET_NONE,
    TARGET_DIRECT,       /* of a jump or call, from the next instruction */
    TARGET_RELATIVE,     /* of data, likewise */
    TARGET_DISPLACEMENT, /* this and the next may be constants */
    TARGET_IMMEDIATE,
};

union shape {
    struct {
        uint64_t head : 8 * LONGEST_HEAD, head_size : 4, is_long_mode : 1;
        uint64_t size : 4, transfer : 3;
        uint64_t target_kind : 3, target_size_log : 2, is_signed : 1;
        uint64_t is_padding : 1, is_resumable : 1, pops_frame : 1, is_ordinary : 1;
    };
    uint64_t word;
};
_Static_assert(sizeof(union shape) == sizeof(uint64_t), "threads share shapes without a lock");

static _Atomic uint64_t memo[1 << MEMO_BITS];

ZydisDecoder x86_decoder(const struct isa *isa) {
    ZydisDecoder decoder;
    bool is_long = isa->address_bits == 64;
    ZydisDecoderInit(&decoder, is_long ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     is_long ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    return decoder;
}

static enum transfer transfer_of(const ZydisDecodedInstruction *is) {
    switch (is->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return TRANSFER_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return is->raw.imm[0].is_relative ? TRANSFER_BRANCH : TRANSFER_NONE;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (is->mnemonic != ZYDIS_MNEMONIC_JMP)
            return TRANSFER_NONE;
        return is->raw.imm[0].is_relative ? TRANSFER_JUMP : TRANSFER_COMPUTED_JUMP;
    case ZYDIS_CATEGORY_RET:
        return TRANSFER_RETURN;
    default:
        return is->mnemonic == ZYDIS_MNEMONIC_UD2 || is->mnemonic == ZYDIS_MNEMONIC_HLT ||
                       is->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? TRANSFER_STOP
                   : TRANSFER_NONE;
    }
}

static bool pops_frame(const ZydisDecodedInstruction *is) {
    enum { REGISTER_FORM = 3, STACK_POINTER = 4 };
    return is->mnemonic == ZYDIS_MNEMONIC_POP || is->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
           (is->mnemonic == ZYDIS_MNEMONIC_ADD && is->raw.imm[0].size > 0 && !is->raw.rex.B &&
            is->raw.modrm.mod == REGISTER_FORM && is->raw.modrm.rm == STACK_POINTER);
}

static bool is_ordinary(const ZydisDecodedInstruction *is) {
    return (is->meta.isa_ext == ZYDIS_ISA_EXT_BASE || is->meta.isa_ext == ZYDIS_ISA_EXT_LONGMODE) &&
           !(is->attributes & ZYDIS_ATTRIB_HAS_LOCK) && is->mnemonic != ZYDIS_MNEMONIC_XCHG &&
           is->mnemonic != ZYDIS_MNEMONIC_DIV && is->mnemonic != ZYDIS_MNEMONIC_IDIV;
}

static enum target_kind target_kind_of(const ZydisDecodedInstruction *is) {
    if (is->raw.imm[0].is_relative)
        return TARGET_DIRECT;
    if ((is->attributes & ZYDIS_ATTRIB_IS_RELATIVE) && is->raw.disp.size > 0)
        return TARGET_RELATIVE;
    if (is->raw.disp.size >= 32 && is->mnemonic != ZYDIS_MNEMONIC_NOP)
        return TARGET_DISPLACEMENT;
    bool moves_number = is->mnemonic == ZYDIS_MNEMONIC_MOV && is->raw.imm[0].size >= 32;
    return moves_number ? TARGET_IMMEDIATE : TARGET_NONE;
}

static bool is_in_immediate(enum target_kind kind) {
    return kind == TARGET_DIRECT || kind == TARGET_IMMEDIATE;
}

static union shape shape_of(const ZydisDecodedInstruction *is) {
    enum target_kind kind = target_kind_of(is);
    unsigned target_bits = is_in_immediate(kind) ? is->raw.imm[0].size : is->raw.disp.size;
    enum transfer transfer = transfer_of(is);
    bool is_tail_call = transfer == TRANSFER_COMPUTED_JUMP && kind == TARGET_RELATIVE;
    return (union shape){
        .head_size = is->raw.disp.size > 0     ? is->raw.disp.offset
                     : is->raw.imm[0].size > 0 ? is->raw.imm[0].offset
                                               : is->length,
        .is_long_mode = is->machine_mode == ZYDIS_MACHINE_MODE_LONG_64,
        .size = is->length,
        .transfer = is_tail_call ? TRANSFER_RETURN : transfer,
        .target_kind = kind,
        .target_size_log = kind == TARGET_NONE ? 0 : __builtin_ctz(target_bits / 8),
        .is_signed = kind != TARGET_IMMEDIATE || is->raw.imm[0].is_signed,
        .is_padding = is->mnemonic == ZYDIS_MNEMONIC_NOP || is->mnemonic == ZYDIS_MNEMONIC_INT3,
        .is_resumable = !!(is->attributes &
                           (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)),
        .pops_frame = pops_frame(is),
        .is_ordinary = is_ordinary(is),
    };
}

static uint64_t little_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size-- > 0)
        value = value << 8 | bytes[size];
    return value;
}

static _Atomic uint64_t *memo_slot(uint64_t head, size_t head_size) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &memo[(head * 8 + head_size) * golden_ratio >> (64 - MEMO_BITS)];
}

static union shape find_shape(const struct isa *isa, struct bytes code) {
    uint64_t head = 0;
    for (size_t size = 1; size <= MIN(code.size, LONGEST_HEAD); size++) {
        head |= (uint64_t)code.data[size - 1] << 8 * (size - 1);
        union shape known = {.word =
                                 atomic_load_explicit(memo_slot(head, size), memory_order_relaxed)};
        if (known.head == head && known.head_size == size && known.size <= code.size &&
            known.is_long_mode == (isa->address_bits == 64))
            return known;
    }
    ZydisDecoder decoder = x86_decoder(isa);
    ZydisDecodedInstruction is;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &is)))
        return (union shape){.size = 1, .transfer = TRANSFER_STOP};
    union shape shape = shape_of(&is);
    /* 3DNow! has its opcode at the end. */
    if (shape.head_size <= LONGEST_HEAD && is.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW) {
        shape.head = little_endian(code.data, shape.head_size);
        atomic_store_explicit(memo_slot(shape.head, shape.head_size), shape.word,
                              memory_order_relaxed);
    }
    return shape;
}

static uint64_t signed_number(const uint8_t *bytes, unsigned size_log) {
    int32_t number;
    if (size_log == 2) { /* by far the most common */
        memcpy(&number, bytes, sizeof number);
        return (int32_t)le32toh(number);
    }
    uint64_t sign = UINT64_C(1) << ((8U << size_log) - 1);
    return (little_endian(bytes, 1U << size_log) ^ sign) - sign;
}

static uint64_t target_of(union shape shape, const struct code_part *code) {
    size_t size = 1U << shape.target_size_log;
    const uint8_t *field =
        code->bytes.data +
        (is_in_immediate(shape.target_kind) ? shape.size - size : shape.head_size);
    uint64_t value =
        shape.is_signed ? signed_number(field, shape.target_size_log) : little_endian(field, size);
    return shape.target_kind <= TARGET_RELATIVE ? code->address + shape.size + value : value;
}

void x86_read_instruction(const struct isa *isa, const struct code_part *code,
                          struct instruction *out) {
    union shape shape = find_shape(isa, code->bytes);
    *out = (struct instruction){
        .address = code->address,
        .target = shape.target_kind == TARGET_NONE ? 0 : target_of(shape, code),
        .bytes = code->bytes.data,
        .size = shape.size,
        .transfer = shape.transfer,
        .is_direct = shape.target_kind == TARGET_DIRECT,
        .may_be_constant = shape.target_kind >= TARGET_DISPLACEMENT,
        .is_padding = shape.is_padding,
        .is_resumable = shape.is_resumable,
        .pops_frame = shape.pops_frame,
        .is_ordinary = shape.is_ordinary,
    };
}
