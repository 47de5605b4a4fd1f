/* What the files for aarch64 share. Its instructions are words whose fields lie at fixed places, so
 * what they do is read from those, after the Arm manual's index by encoding. Only their text comes
 * from a library. */
#pragma once

#include "decode/isa.h"
#include "decode/step.h"

#include <endian.h>
#include <string.h>

enum { A64_SIZE = 4, A64_FRAME_POINTER = 29, A64_LINK = 30, A64_STACK_POINTER = 31 };
enum { A64_CHANGED_BY_CALLS = 0x4007ffff }; /* all but x19 to x29 and the stack pointer */

static inline uint32_t a64_word(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

/* The bits from `high` down to `low`, as the manual gives a field. */
static inline uint32_t bits(uint32_t word, unsigned high, unsigned low) {
    return word >> low & ((UINT32_C(2) << (high - low)) - 1);
}
static inline bool bit(uint32_t word, unsigned number) { return word >> number & 1; }
static inline int64_t signed_bits(uint32_t word, unsigned high, unsigned low) {
    return (int64_t)extend_bits(word >> low, high - low + 1, true);
}
static inline bool fits(uint32_t word, uint32_t mask, uint32_t pattern) {
    return (word & mask) == pattern;
}

/* The field at `low`, where 31 means the register that is always 0 and not the stack pointer. */
static inline uint8_t a64_register(uint32_t word, unsigned low) {
    return bits(word, low + 4, low) == 31 ? SOURCE_NONE : bits(word, low + 4, low);
}

/* The register at bit 16, extended as the three bits at 13 say. */
static inline struct step_operand a64_extended(uint32_t word, unsigned shift) {
    return (struct step_operand){a64_register(word, 16), (8 << bits(word, 14, 13)) % 64,
                                 bit(word, 15), (int8_t)shift};
}

static inline bool a64_is_sve(uint32_t word) { return bits(word, 28, 25) == 0x2; }
static inline bool a64_is_simd(uint32_t word) { return bits(word, 27, 25) == 0x7; }
static inline bool a64_is_access(uint32_t word) { return bit(word, 27) && !bit(word, 25); }

struct step a64_step(uint32_t word, uint64_t address);

/* Its parts. Each fills in a step that does nothing yet. */
void a64_read_arithmetic(uint32_t word, uint64_t address, struct step *out);
void a64_read_access(uint32_t word, struct step *out);
void a64_read_sve(uint32_t word, struct step *out);

/* Of an instruction that is a whole word. */
static inline struct step a64_step_of(const struct instruction *instruction) {
    return a64_step(a64_word(instruction->bytes), instruction->address);
}

/* The operations of `isa_aarch64`. All but the last two need no library, and ignore `isa`. */
void a64_read_instruction(const struct isa *isa, const struct code_part *code,
                          struct instruction *out);
void a64_link(struct instruction *code, size_t count);
bool a64_find_table(const struct isa *isa, const instruction_vector *code, size_t index,
                    struct jump_table *out);
struct work a64_describe(const struct isa *isa, const struct instruction *instruction);
void a64_assign(const struct isa *isa, const struct instruction *instruction,
                struct assignment *out);
void a64_format(const struct isa *isa, const struct instruction *instruction, struct buffer *out);
struct error *a64_check_format(void);
