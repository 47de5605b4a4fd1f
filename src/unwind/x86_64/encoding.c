#include "unwind/x86_64/encoding.h"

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

static int64_t read_signed(struct cursor *code, unsigned size) {
    uint64_t value = 0;
    cursor_copy(code, &value, size);
    unsigned spare_bits = (64 - 8 * size) % 64;
    return (int64_t)(value << spare_bits) >> spare_bits;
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
        out->segment = byte == SEGMENT_FS || byte == SEGMENT_GS ? byte : out->segment;
        out->has_short_operand |= byte == 0x66;
        out->has_short_address |= byte == 0x67;
        out->is_locked |= byte == 0xf0;
        if (byte == 0xf2 || byte == 0xf3)
            out->selector = byte == 0xf2 ? SELECT_F2 : SELECT_F3;
        else if (byte == 0x66 && out->selector == SELECT_NONE)
            out->selector = SELECT_66;
    }
}

/* VEX of two or three bytes, or EVEX. They store the bits of registers inverted. */
static void read_vector_prefix(struct cursor *code, uint8_t opener, struct encoding *out) {
    bool is_short = opener == 0xc5;
    uint8_t first = cursor_u8(code), second = is_short ? first : cursor_u8(code);
    out->map = is_short ? MAP_0F : first & 7;
    out->rex = is_short ? (first ^ 0xff) >> 5 & REX_R : (first ^ 0xff) >> 5 | (second >> 4 & REX_W);
    out->third = x86_register((second ^ 0xff) >> 3, !(second & 0x40));
    out->selector = second & 3;
    out->vector_bytes = second & 4 ? 32 : 16;
    out->is_evex = opener == 0x62;
    if (out->is_evex) {
        uint8_t third = cursor_u8(code);
        out->vector_bytes = 16 << (third >> 5 & 3);
        out->is_broadcast = third & 0x10;
    }
}

/* Returns the opcode's form. */
static char read_opcode(struct cursor *code, struct encoding *out) {
    uint8_t byte = read_prefixes(code, out);
    out->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
    if (out->is_vector) {
        read_vector_prefix(code, byte, out);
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
    out->reg = x86_register(out->extension, out->rex & REX_R);
    if (mode == 3) {
        out->direct = x86_register(base, out->rex & REX_B);
        return;
    }
    out->is_in_memory = true;
    out->is_at_fixed_address = mode == 0 && base == 5;
    if (base == 4) {
        uint8_t sib = cursor_u8(code), index = x86_register(sib >> 3, out->rex & REX_X);
        out->index = index == X86_RSP ? NO_REGISTER : index;
        out->scale = 1 << (sib >> 6);
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != 5;
    out->has_short_displacement = mode == 1;
    out->displacement = (int32_t)read_signed(code, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base)
        out->base = x86_register(base, out->rex & REX_B);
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

bool x86_read_encoding(struct bytes code, struct encoding *out) {
    if (code.size > MAX_INSTRUCTION_SIZE)
        code.size = MAX_INSTRUCTION_SIZE;
    struct cursor cursor = cursor_over(code);
    *out = (struct encoding){.vector_bytes = 16, .scale = 1};
    out->third = out->reg = out->direct = out->base = out->index = NO_REGISTER;
    char form = read_opcode(&cursor, out);
    if (strchr("mBZtT", form))
        read_modrm(&cursor, out);
    out->immediate = read_signed(&cursor, immediate_size(form, out));
    out->size = cursor.offset;
    return form != 'x' && !cursor.failed;
}
