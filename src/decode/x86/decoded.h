/* What the files that read x86 through Zydis share. */
#pragma once

#include "decode/isa.h"

#include <Zydis/Zydis.h>

/* Their numbers in DWARF, plus 1. */
enum { X86_64_RAX = 1, X86_64_RDI = 6, X86_64_RBP = 7, X86_64_RSP = 8 };
enum { X86_EAX = 1, X86_ESP = 5, X86_EBP = 6 };

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

ZydisDecoder x86_decoder(const struct isa *isa);
bool x86_decode_fully(const struct isa *isa, const struct instruction *instruction,
                      struct decoded *out);

/* The `assign` of both modes. */
void x86_assign(const struct isa *isa, const struct instruction *instruction,
                struct assignment *out);

/* The `decode` of both modes. Any thread may call it. */
void x86_read_instruction(const struct isa *isa, const struct code_part *code,
                          struct instruction *out);
