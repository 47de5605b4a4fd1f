/* On Linux too, .NET describes each prologue with the unwind codes of 64-bit Windows. Epilogues
 * are not described, but have a fixed form. A body that replaces a running one (OSR) describes the
 * old frame as a part of its own, so one step leaves both. */
#include "runtime/dotnet/body.h"

#include "base/cursor.h"
#include "unwind/x86_64/decode.h"

enum unwind_code_kind {
    CODE_PUSH = 0,
    CODE_ALLOCATE_LARGE = 1,
    CODE_ALLOCATE = 2,
    CODE_SET_FRAME = 3,
    CODE_SAVE = 4,
    CODE_SAVE_FAR = 5,
    CODE_SAVE_VECTOR = 8,
    CODE_SAVE_VECTOR_FAR = 9,
    CODE_SET_FRAME_FAR = 11,
};

enum { ENCODED_RBP = 5, FLAG_CHAINED = 4 << 3 };

static struct bytes code_from(const struct dotnet_body *body, uint64_t offset) {
    return bytes_slice(buffer_bytes(&body->code), offset, body->code.size - offset);
}

static void restore_fp(const struct unwind_target *target, uint64_t slot,
                       struct unwind_place *place) {
    place->has_fp = target->read_word(target->context, slot, &place->fp);
}

static bool leaves(const struct dotnet_body *body, uint64_t offset, struct instruction last) {
    struct encoding encoding;
    uint64_t destination = offset + last.size + last.offset;
    switch (last.operation) {
    case OPERATION_RETURN:
    case OPERATION_JUMP_IMPORTED:
        return true;
    case OPERATION_JUMP:
        return destination == 0 || destination >= body->code.size;
    case OPERATION_JUMP_INDIRECT: /* a needless prefix tells a tail call from a switch */
        return x86_read_encoding(code_from(body, offset), &encoding) && (encoding.rex & REX_W);
    default:
        return false;
    }
}

/* False, with `place` as it was, unless only pops remain before the method is left. */
static bool finish_epilogue(const struct dotnet_body *body, uint64_t offset,
                            const struct unwind_target *target, struct unwind_place *place) {
    struct unwind_place popped = *place;
    struct instruction next;
    for (; (next = x86_decode(code_from(body, offset))).operation == OPERATION_POP;
         offset += next.size, popped.sp += 8)
        if (next.target == X86_RBP)
            restore_fp(target, popped.sp, &popped);
    if (!leaves(body, offset, next))
        return false;
    *place = popped;
    return true;
}

/* The operand in the slots that follow a code, in bytes. */
static uint64_t read_operand(struct cursor *codes, unsigned kind, unsigned detail) {
    switch (kind) {
    case CODE_ALLOCATE:
        return detail * 8 + 8;
    case CODE_ALLOCATE_LARGE:
        return detail ? cursor_u32(codes) : cursor_u16(codes) * 8U;
    case CODE_SAVE:
    case CODE_SAVE_VECTOR:
        return cursor_u16(codes) * 8UL;
    case CODE_SAVE_FAR:
    case CODE_SAVE_VECTOR_FAR:
        return cursor_u32(codes);
    case CODE_SET_FRAME_FAR:
        return cursor_u32(codes) * 16UL;
    case CODE_PUSH:
    case CODE_SET_FRAME:
        return 0;
    default:
        cursor_fail(codes);
        return 0;
    }
}

/* Undoes as much of the prologue as has run. Its codes are listed from the last to the first. */
static bool undo_prologue(struct cursor info, uint64_t offset, const struct unwind_target *target,
                          struct unwind_place *place) {
    uint8_t flags = cursor_u16(&info), slot_count = cursor_u8(&info), frame = cursor_u8(&info);
    struct cursor codes = cursor_over(cursor_bytes(&info, 2UL * slot_count));
    while (cursor_left(&codes) > 0) {
        uint8_t end = cursor_u8(&codes), code = cursor_u8(&codes);
        unsigned kind = code & 15, detail = code >> 4;
        uint64_t operand = read_operand(&codes, kind, detail);
        if (end > offset)
            continue;
        if (kind == CODE_SET_FRAME || kind == CODE_SET_FRAME_FAR) {
            if (!place->has_fp || (frame & 15) != ENCODED_RBP)
                return false;
            place->sp = place->fp - (kind == CODE_SET_FRAME ? frame & 0xf0U : operand);
        }
        if (detail == ENCODED_RBP &&
            (kind == CODE_PUSH || kind == CODE_SAVE || kind == CODE_SAVE_FAR))
            restore_fp(target, place->sp + operand, place);
        if (kind <= CODE_ALLOCATE)
            place->sp += kind == CODE_PUSH ? 8 : operand;
    }
    return !info.failed && !codes.failed && !(flags & FLAG_CHAINED);
}

bool dotnet_body_step(const struct dotnet_body *body, uint64_t offset,
                      const struct unwind_target *target, struct unwind_place *place) {
    const struct dotnet_part *part = dotnet_body_part_at(body, offset - !place->is_interrupted);
    if (!part)
        return false;
    struct cursor info = cursor_over(buffer_bytes(&body->unwind_info));
    cursor_seek(&info, part->unwind_offset);
    if (!(place->is_interrupted && finish_epilogue(body, offset, target, place)) &&
        !undo_prologue(info, offset - part->begin, target, place))
        return false;
    place->sp += 8;
    return target->read_word(target->context, place->sp - 8, &place->pc);
}

bool dotnet_body_follows_call(const struct dotnet_body *body, uint64_t offset) {
    enum { LONGEST_CALL = 8 };
    for (uint64_t size = 2; size <= MIN(offset, LONGEST_CALL); size++) {
        struct instruction call = x86_decode(code_from(body, offset - size));
        if (call.size == size &&
            (call.operation == OPERATION_CALL || call.operation == OPERATION_CALL_INDIRECT))
            return true;
    }
    return false;
}
