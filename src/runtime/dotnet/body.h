/* The machine code of a method, whether the JIT or the precompiler made it. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "unwind/unwind.h"

enum {
    DOTNET_BODY_LIMIT = 16 << 20,
    DOTNET_PART_LIMIT = 1 << 14,
    DOTNET_UNWIND_LIMIT = 4 + 2 * 255
};

/* What stands for an IL offset where the code has none. */
#define IL_NONE UINT32_C(0xffffffff)
#define IL_PROLOGUE UINT32_C(0xfffffffe)
#define IL_EPILOGUE UINT32_C(0xfffffffd)

/* An entry of a table of functions, with addresses relative to the table's base. */
struct dotnet_function {
    uint32_t begin, end, unwind_info;
};

/* The method itself, which comes first, or one of its catch and finally blocks. */
struct dotnet_part {
    uint32_t begin, end;
    uint32_t unwind_offset; /* in `unwind_info` */
};

struct dotnet_bound {
    uint32_t offset, il_offset;
};

/* Starts zeroed. Offsets count from the first instruction. */
struct dotnet_body {
    struct buffer code, unwind_info;
    VECTOR(struct dotnet_part) parts;
    VECTOR(struct dotnet_bound) bounds; /* in the order of the code */
};

void dotnet_body_deinit(struct dotnet_body *body);
DEFINE_AUTO_DEINIT(dotnet_body)

/* `unwind_info` may go on beyond its end. False if it is cut short, or the part is out of order. */
bool dotnet_body_add_part(struct dotnet_body *body, uint32_t begin, uint32_t end,
                          struct bytes unwind_info);
const struct dotnet_part *dotnet_body_part_at(const struct dotnet_body *body, uint64_t offset);

/* From the first bytes of a method's debug information: where its bounds end. */
uint64_t dotnet_bounds_end(struct bytes debug_info);

/* They are `packed` from .NET 10 on. Damaged ones are all left out. */
void dotnet_body_read_bounds(struct dotnet_body *body, struct bytes debug_info, bool are_packed);

/* Moves `place`, whose pc lies `offset` bytes into the body, to its caller. */
bool dotnet_body_step(const struct dotnet_body *body, uint64_t offset,
                      const struct unwind_target *target, struct unwind_place *place);

/* Whether the instruction before that offset could be a call. */
bool dotnet_body_follows_call(const struct dotnet_body *body, uint64_t offset);
