/* The formulas of metrics. docs/guides/custom-analysis.md gives their syntax. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Of brackets and operators within one formula. */
enum { FORMULA_DEPTH_LIMIT = 64 };

enum formula_kind {
    FORMULA_NUMBER,
    FORMULA_NAME,
    FORMULA_INPUT, /* only in a bound formula */
    /* These have two operands. */
    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_LESS,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_EITHER, /* the first whose events are all there */
    FORMULA_IF,     /* of three: the condition, then the value if it holds, and if not */
};

struct formula {
    enum formula_kind kind;
    unsigned depth; /* 0 without operands */
    union {
        double number;
        const char *name;
        size_t input;
        const struct formula *operands[3];
    };
};

static inline size_t formula_operand_count(enum formula_kind kind) {
    return kind == FORMULA_IF ? 3 : kind >= FORMULA_ADD ? 2 : 0;
}

const struct formula *formula_new(struct formula formula, struct arena *arena);

struct error *formula_parse(const char *text, struct arena *arena, const struct formula **out)
    MUST_USE;

/* Of one without names. NaN where it divides by 0, or an input is NaN. */
double formula_evaluate(const struct formula *formula, const double *inputs);
