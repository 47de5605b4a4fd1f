/* What the files for x86 share. */
#pragma once

#include "decode/isa.h"

#include <Zydis/Zydis.h>

ZydisDecoder x86_decoder(const struct isa *isa);

/* The `decode` of both modes. Any thread may call it. */
void x86_read_instruction(const struct isa *isa, const struct code_part *code,
                          struct instruction *out);
