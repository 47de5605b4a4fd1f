#include "unwind/cfi.h"

#include "unwind/cpu.h"

enum { MAX_REMEMBERED_ROWS = 8 }; /* compilers use one */

/* DWARF 5, section 7.24. The last three hold an operand in their low bits. */
enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_AARCH64_NEGATE_RA_STATE,
    CFA_GNU_ARGS_SIZE,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

struct row {
    uint64_t cfa_register;
    int64_t cfa_offset;
    int32_t cfa_expression;
    bool has_cfa_expression;
    struct save saves[UNWIND_REGISTER_COUNT];
};

/* Any fault fails the cursor, which ends the program. */
struct interpreter {
    const struct fde_table *table;
    const struct fde *fde;
    struct cursor code;
    uint64_t location;
    struct row row, initial;
    unsigned remembered_count;
    struct row remembered[MAX_REMEMBERED_ROWS];
};

static int64_t read_offset(struct interpreter *state, bool is_signed) {
    uint64_t units =
        is_signed ? (uint64_t)cursor_sleb128(&state->code) : cursor_uleb128(&state->code);
    return (int64_t)(units * state->fde->data_unit);
}

/* Steps over an expression, and gives its position relative to the FDE's program. */
static int64_t read_expression(struct interpreter *state) {
    int64_t position = state->code.data + state->code.offset - state->fde->program.data;
    cursor_skip(&state->code, cursor_uleb128(&state->code));
    return position;
}

/* Vector registers and the like play no part in finding a caller. */
static void set_save(struct interpreter *state, uint64_t number, enum save_kind kind,
                     int64_t operand) {
    if (number < UNWIND_REGISTER_COUNT)
        state->row.saves[number] = save_of(number, kind, operand);
}

static void restore_save(struct interpreter *state, uint64_t number) {
    if (number < UNWIND_REGISTER_COUNT)
        state->row.saves[number] = state->initial.saves[number];
}

/* The instructions that begin with a register's number. */
static void change_save(struct interpreter *state, uint8_t opcode) {
    uint64_t number = cursor_uleb128(&state->code);
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_save(state, number, SAVE_AT_CFA, read_offset(state, opcode == CFA_OFFSET_EXTENDED_SF));
        break;
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        set_save(state, number, SAVE_AT_CFA, (int64_t)(0 - (uint64_t)read_offset(state, false)));
        break;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        set_save(state, number, SAVE_IS_CFA, read_offset(state, opcode == CFA_VAL_OFFSET_SF));
        break;
    case CFA_RESTORE_EXTENDED:
        restore_save(state, number);
        break;
    case CFA_UNDEFINED:
        /* The operand tells this from a register that is lost for another reason. */
        set_save(state, number, SAVE_LOST, true);
        break;
    case CFA_SAME_VALUE:
        set_save(state, number, SAVE_UNCHANGED, 0);
        break;
    case CFA_REGISTER:
        set_save(state, number, SAVE_IN_REGISTER, (int64_t)cursor_uleb128(&state->code));
        break;
    case CFA_EXPRESSION:
        set_save(state, number, SAVE_AT_EXPRESSION, read_expression(state));
        break;
    case CFA_VAL_EXPRESSION:
        set_save(state, number, SAVE_IS_EXPRESSION, read_expression(state));
        break;
    default:
        cursor_fail(&state->code);
    }
}

static void change_cfa(struct interpreter *state, uint8_t opcode) {
    struct row *row = &state->row;
    if (opcode == CFA_DEF_CFA_EXPRESSION) {
        row->cfa_expression = read_expression(state);
        row->has_cfa_expression = true;
    }
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER) {
        row->cfa_register = cursor_uleb128(&state->code);
        row->has_cfa_expression = false;
    }
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
        row->cfa_offset = (int64_t)cursor_uleb128(&state->code);
    if (opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF)
        row->cfa_offset = read_offset(state, true);
}

static void execute(struct interpreter *state, uint8_t opcode) {
    struct cursor *code = &state->code;
    uint64_t distance = 0;
    switch (opcode) {
    case CFA_NOP:
    /* These tell when the return address is signed. It is always stripped, which does no harm. */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
    case CFA_AARCH64_NEGATE_RA_STATE:
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_uleb128(code);
        break;
    case CFA_SET_LOC:
        state->location =
            fde_read_pointer(code, state->fde->pointer_encoding, state->table->section);
        break;
    case CFA_ADVANCE_LOC ... CFA_ADVANCE_LOC + CFA_OPERAND_MASK:
        distance = opcode & CFA_OPERAND_MASK;
        break;
    case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
        cursor_copy(code, &distance, 1U << (opcode - CFA_ADVANCE_LOC1));
        break;
    case CFA_OFFSET ... CFA_OFFSET + CFA_OPERAND_MASK:
        set_save(state, opcode & CFA_OPERAND_MASK, SAVE_AT_CFA, read_offset(state, false));
        break;
    case CFA_RESTORE ... CFA_RESTORE + CFA_OPERAND_MASK:
        restore_save(state, opcode & CFA_OPERAND_MASK);
        break;
    case CFA_REMEMBER_STATE:
        if (state->remembered_count == MAX_REMEMBERED_ROWS)
            cursor_fail(code);
        else
            state->remembered[state->remembered_count++] = state->row;
        break;
    case CFA_RESTORE_STATE:
        if (state->remembered_count == 0)
            cursor_fail(code);
        else
            state->row = state->remembered[--state->remembered_count];
        break;
    case CFA_DEF_CFA ... CFA_DEF_CFA_EXPRESSION:
    case CFA_DEF_CFA_SF ... CFA_DEF_CFA_OFFSET_SF:
        change_cfa(state, opcode);
        break;
    default:
        change_save(state, opcode);
    }
    state->location += distance * state->fde->code_unit;
}

static bool run(struct interpreter *state, struct bytes program, uint64_t address) {
    state->code = cursor_over(program);
    while (state->location <= address && cursor_left(&state->code) > 0)
        execute(state, cursor_u8(&state->code));
    return !state->code.failed;
}

static void make_rule(const struct row *row, const struct fde *fde, struct rule *rule) {
    if (fde->return_register >= UNWIND_REGISTER_COUNT)
        return;
    struct save return_address = row->saves[fde->return_register];
    if (return_address.kind == SAVE_LOST) {
        rule->kind = return_address.operand ? RULE_ENTRY : RULE_NONE;
        return;
    }
    if (row->has_cfa_expression) {
        rule->cfa_register = CFA_IS_EXPRESSION;
        rule->cfa_offset = row->cfa_expression;
    } else if (row->cfa_register < UNWIND_REGISTER_COUNT &&
               row->cfa_offset == (int32_t)row->cfa_offset) {
        rule->cfa_register = row->cfa_register;
        rule->cfa_offset = row->cfa_offset;
    } else {
        return;
    }
    rule->kind = RULE_STEP;
    rule->flags = fde->is_signal_frame ? RULE_INTERRUPTS_CALLER | RULE_IS_TRAMPOLINE : 0;
    if (return_address.kind != SAVE_UNCHANGED)
        rule_add(rule, CPU_PC, return_address.kind, return_address.operand);
    else if (fde->return_register != CPU_PC)
        rule_add(rule, CPU_PC, SAVE_IN_REGISTER, (int64_t)fde->return_register);
    /* A call has spoilt the caller's link register, whatever was saved of it. */
    for (unsigned number = 0; number < UNWIND_REGISTER_COUNT; number++)
        if (number != CPU_PC && number != fde->return_register &&
            row->saves[number].kind != SAVE_UNCHANGED)
            rule->saves[rule->save_count++] = row->saves[number];
}

bool cfi_find_rule(const struct fde_table *table, struct bytes file, uint64_t address,
                   struct rule *out) {
    struct fde fde;
    if (!fde_table_find(table, address, &fde))
        return false;
    *out = (struct rule){.expression_base = fde.program.data - file.data};
    struct interpreter state = {
        .table = table, .fde = &fde, .location = fde.start, .row.cfa_register = UINT64_MAX};
    if (!run(&state, fde.initial_program, address))
        return true;
    state.initial = state.row;
    if (run(&state, fde.program, address))
        make_rule(&state.row, &fde, out);
    return true;
}
