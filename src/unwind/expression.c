#include "unwind/expression.h"

#include "base/cursor.h"

enum { MAX_DEPTH = 32, MAX_OPERATIONS = 1000 };

/* DWARF 5, section 7.7.1. */
enum {
    OP_ADDR = 0x03,
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_ROT,
    OP_ABS = 0x19,
    OP_AND,
    OP_DIV,
    OP_MINUS,
    OP_MOD,
    OP_MUL,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_SHRA,
    OP_XOR,
    OP_BRA,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LIT0,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

/* Any fault fails the cursor, which ends the program. */
struct machine {
    struct cursor code;
    const struct frame *frame;
    uint64_t load_bias;
    unsigned depth;
    uint64_t stack[MAX_DEPTH];
};

static uint64_t fail(struct machine *machine) {
    cursor_fail(&machine->code);
    return 0;
}

static void push(struct machine *machine, uint64_t value) {
    if (machine->depth == MAX_DEPTH)
        fail(machine);
    else
        machine->stack[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine) {
    return machine->depth > 0 ? machine->stack[--machine->depth] : fail(machine);
}

static uint64_t peek(struct machine *machine, unsigned index) {
    return index < machine->depth ? machine->stack[machine->depth - 1 - index] : fail(machine);
}

/* Moves the top entry below the next `count`. */
static void sink(struct machine *machine, unsigned count) {
    if (machine->depth <= count) {
        fail(machine);
        return;
    }
    uint64_t *low = &machine->stack[machine->depth - 1 - count], top = low[count];
    memmove(low + 1, low, count * sizeof *low);
    *low = top;
}

static uint64_t read_constant(struct machine *machine, uint8_t operation) {
    unsigned size = 1U << (operation - OP_CONST1U) / 2, unused_bits = 64 - 8 * size;
    uint64_t value = 0;
    cursor_copy(&machine->code, &value, size);
    return operation & 1 ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value;
}

static uint64_t read_memory(struct machine *machine, unsigned size) {
    uint64_t value;
    if (size == 0 || size > sizeof value || !frame_read(machine->frame, pop(machine), &value))
        return fail(machine);
    return value & UINT64_MAX >> (64 - 8 * size);
}

static uint64_t read_register_plus_offset(struct machine *machine, uint64_t number) {
    uint64_t value;
    if (!frame_register(machine->frame, number, &value))
        return fail(machine);
    return value + cursor_sleb128(&machine->code);
}

static uint64_t combine(struct machine *machine, uint8_t operation) {
    uint64_t b = pop(machine), a = pop(machine);
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    switch (operation) {
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_PLUS:
        return a + b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV:
        return b == 0 ? fail(machine) : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case OP_MOD:
        return b == 0 ? fail(machine) : a % b;
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        return b < 64 ? a >> b : 0;
    case OP_SHRA:
        return signed_a >> (b < 64 ? b : 63);
    case OP_EQ:
        return a == b;
    case OP_NE:
        return a != b;
    case OP_GE:
        return signed_a >= signed_b;
    case OP_GT:
        return signed_a > signed_b;
    case OP_LE:
        return signed_a <= signed_b;
    case OP_LT:
        return signed_a < signed_b;
    default:
        return fail(machine);
    }
}

/* The result of an operation that pushes one value. */
static uint64_t compute(struct machine *machine, uint8_t operation) {
    struct cursor *code = &machine->code;
    switch (operation) {
    case OP_ADDR:
        return cursor_u64(code) + machine->load_bias;
    case OP_LIT0 ... OP_LIT31:
        return operation - OP_LIT0;
    case OP_CONST1U ... OP_CONST8S:
        return read_constant(machine, operation);
    case OP_CONSTU:
        return cursor_uleb128(code);
    case OP_CONSTS:
        return cursor_sleb128(code);
    case OP_BREG0 ... OP_BREG31:
        return read_register_plus_offset(machine, operation - OP_BREG0);
    case OP_BREGX:
        return read_register_plus_offset(machine, cursor_uleb128(code));
    case OP_DEREF:
        return read_memory(machine, sizeof(uint64_t));
    case OP_DEREF_SIZE:
        return read_memory(machine, cursor_u8(code));
    case OP_DUP:
        return peek(machine, 0);
    case OP_OVER:
        return peek(machine, 1);
    case OP_PICK:
        return peek(machine, cursor_u8(code));
    case OP_ABS:
        return (int64_t)peek(machine, 0) < 0 ? -pop(machine) : pop(machine);
    case OP_NEG:
        return -pop(machine);
    case OP_NOT:
        return ~pop(machine);
    case OP_PLUS_UCONST:
        return pop(machine) + cursor_uleb128(code);
    default:
        return combine(machine, operation);
    }
}

static void execute(struct machine *machine, uint8_t operation) {
    if (operation == OP_SKIP || operation == OP_BRA) {
        int16_t distance = (int16_t)cursor_u16(&machine->code);
        if (operation == OP_SKIP || pop(machine) != 0)
            cursor_seek(&machine->code, machine->code.offset + distance);
    } else if (operation == OP_SWAP || operation == OP_ROT) {
        sink(machine, operation == OP_SWAP ? 1 : 2);
    } else if (operation == OP_DROP) {
        pop(machine);
    } else if (operation != OP_NOP) {
        push(machine, compute(machine, operation));
    }
}

bool expression_evaluate(struct bytes program, const struct frame *frame, uint64_t load_bias,
                         const uint64_t *first, uint64_t *out) {
    struct machine machine = {.code = cursor_over(program), .frame = frame, .load_bias = load_bias};
    if (first)
        push(&machine, *first);
    for (unsigned count = 0; cursor_left(&machine.code) > 0; count++) {
        if (count == MAX_OPERATIONS)
            return false;
        execute(&machine, cursor_u8(&machine.code));
    }
    *out = pop(&machine);
    return !machine.code.failed;
}
