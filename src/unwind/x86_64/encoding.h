/* Splits an x86-64 instruction into its fields, without asking what it does. Registers have DWARF's
 * numbers. */
#pragma once

#include "unwind/unwind.h"
#include "unwind/x86_64/registers.h"

enum { NO_REGISTER = 0xff, MAX_INSTRUCTION_SIZE = 15 };
enum { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { SEGMENT_FS = 0x64, SEGMENT_GS = 0x65 };

/* The prefix that chooses among the instructions of one opcode. */
enum selector { SELECT_NONE, SELECT_66, SELECT_F3, SELECT_F2 };

struct encoding {
    uint8_t size;
    uint8_t map, opcode, selector;
    uint8_t rex; /* or the same bits of a VEX or EVEX prefix */
    bool is_vector, is_evex, has_short_operand, has_short_address, is_locked;
    uint8_t segment;      /* SEGMENT_FS, SEGMENT_GS or 0 */
    bool is_broadcast;    /* EVEX: one element in memory fills the vector */
    uint8_t vector_bytes; /* 16 without a VEX or EVEX prefix */
    uint8_t third;        /* the register that such a prefix names */
    uint8_t extension;    /* ModRM's middle field, as a part of the opcode */
    uint8_t reg;          /* the same field as a register */
    uint8_t direct;       /* ModRM's other operand, if it is a register */
    bool is_in_memory;    /* else; it is at base + index * scale + displacement */
    uint8_t base, index, scale;
    bool is_at_fixed_address;    /* relative to the instruction's end */
    bool has_short_displacement; /* of one byte, which with EVEX counts in operands */
    int32_t displacement;
    int64_t immediate;
};

/* False if the bytes are no instruction. */
bool x86_read_encoding(struct bytes code, struct encoding *out);

static inline uint8_t x86_register(unsigned low_bits, bool is_extended) {
    static const uint8_t low[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                  X86_RSP, X86_RBP, X86_RSI, X86_RDI};
    return is_extended ? X86_R8 + (low_bits & 7) : low[low_bits & 7];
}
