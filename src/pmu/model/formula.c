#include "pmu/model/formula.h"

#include <ctype.h>
#include <math.h>

struct parser {
    const char *rest;
    struct arena *arena;
    unsigned depth;
};

typedef const struct formula *node;

static const struct formula zero = {FORMULA_NUMBER};

const struct formula *formula_new(struct formula formula, struct arena *arena) {
    for (size_t i = 0; i < formula_operand_count(formula.kind); i++)
        formula.depth = MAX(formula.depth, formula.operands[i]->depth + 1);
    return arena_copy(arena, &formula, sizeof formula);
}

static bool is_name_start(char c) { return isalpha((unsigned char)c) || c == '_'; }

/* A dash belongs to a name if a letter follows it at once, as in "page-faults". */
static size_t name_length(const char *text) {
    if (!is_name_start(*text))
        return 0;
    size_t length = 1;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.:", text[length])) ||
           (text[length] == '-' && is_name_start(text[length + 1])))
        length++;
    return length;
}

static bool take(struct parser *parser, const char *token) {
    parser->rest += strspn(parser->rest, " \t");
    size_t length = strlen(token);
    if (strncmp(parser->rest, token, length) != 0 ||
        (is_name_start(*token) && name_length(parser->rest) != length))
        return false;
    parser->rest += length;
    return true;
}

static struct error *expected(struct parser *parser, const char *what) {
    return *parser->rest ? error_new(ERROR_FORMAT, "expected %s at '%.20s'", what, parser->rest)
                         : error_new(ERROR_FORMAT, "expected %s at the end of the formula", what);
}

static struct error *too_deep(void) {
    return error_hint(
        error_new(ERROR_FORMAT, "the formula is more than %d operations deep", FORMULA_DEPTH_LIMIT),
        "name its parts with `let`");
}

static struct error *join(struct parser *parser, enum formula_kind kind, node first, node second,
                          node third, node *out) {
    *out = formula_new((struct formula){kind, .operands = {first, second, third}}, parser->arena);
    return (*out)->depth > FORMULA_DEPTH_LIMIT ? too_deep() : NULL;
}

static struct error *parse_choice(struct parser *parser, node *out);

static struct error *parse_arguments(struct parser *parser, enum formula_kind kind, node *out) {
    if (!take(parser, "("))
        return expected(parser, "'('");
    TRY(parse_choice(parser, out));
    while (take(parser, ",")) {
        node next = &zero;
        TRY(parse_choice(parser, &next));
        TRY(join(parser, kind, *out, next, NULL, out));
    }
    return take(parser, ")") ? NULL : expected(parser, "',' or ')'");
}

static struct error *parse_leaf(struct parser *parser, node *out) {
    bool is_quoted = take(parser, "\"");
    const char *start = parser->rest;
    size_t length = is_quoted ? strcspn(start, "\"") : name_length(start);
    struct formula leaf = {FORMULA_NAME, .name = arena_copy(parser->arena, start, length)};
    if (length == 0 && !is_quoted && (isdigit((unsigned char)*start) || *start == '.')) {
        char *end;
        leaf = (struct formula){FORMULA_NUMBER, .number = strtod(start, &end)};
        length = end - start;
    }
    if (length == 0)
        return expected(parser, "a number or a name");
    parser->rest += length;
    *out = formula_new(leaf, parser->arena);
    return !is_quoted || take(parser, "\"") ? NULL : expected(parser, "'\"'");
}

static struct error *parse_operand(struct parser *parser, node *out) {
    static const char *const functions[] = {
        [FORMULA_MIN] = "min", [FORMULA_MAX] = "max", [FORMULA_EITHER] = "either"};
    for (enum formula_kind kind = FORMULA_MIN; kind <= FORMULA_EITHER; kind++)
        if (take(parser, functions[kind]))
            return parse_arguments(parser, kind, out);
    if (!take(parser, "("))
        return parse_leaf(parser, out);
    TRY(parse_choice(parser, out));
    return take(parser, ")") ? NULL : expected(parser, "')'");
}

static struct error *parse_signed(struct parser *parser, node *out) {
    bool is_negative = take(parser, "-");
    TRY(parse_operand(parser, out));
    return is_negative ? join(parser, FORMULA_SUBTRACT, &zero, *out, NULL, out) : NULL;
}

/* From the loosest to the tightest. The second of each pair may swap its operands. */
static const struct {
    const char *tokens[2];
    enum formula_kind kinds[2];
    bool swaps;
} levels[] = {
    {{"<", ">"}, {FORMULA_LESS, FORMULA_LESS}, true},
    {{"+", "-"}, {FORMULA_ADD, FORMULA_SUBTRACT}},
    {{"*", "/"}, {FORMULA_MULTIPLY, FORMULA_DIVIDE}},
};

static struct error *parse_level(struct parser *parser, size_t level, node *out) {
    if (level == COUNT_OF(levels))
        return parse_signed(parser, out);
    TRY(parse_level(parser, level + 1, out));
    for (;;) {
        bool is_first = take(parser, levels[level].tokens[0]);
        if (!is_first && !take(parser, levels[level].tokens[1]))
            return NULL;
        node next = &zero;
        TRY(parse_level(parser, level + 1, &next));
        bool swaps = !is_first && levels[level].swaps;
        TRY(join(parser, levels[level].kinds[!is_first], swaps ? next : *out, swaps ? *out : next,
                 NULL, out));
    }
}

static struct error *parse_choice(struct parser *parser, node *out) {
    if (++parser->depth > FORMULA_DEPTH_LIMIT)
        return too_deep();
    TRY(parse_level(parser, 0, out));
    if (take(parser, "if")) {
        node condition = &zero, otherwise = &zero;
        TRY(parse_level(parser, 0, &condition));
        if (!take(parser, "else"))
            return expected(parser, "'else'");
        TRY(parse_choice(parser, &otherwise));
        TRY(join(parser, FORMULA_IF, condition, *out, otherwise, out));
    }
    parser->depth--;
    return NULL;
}

struct error *formula_parse(const char *text, struct arena *arena, const struct formula **out) {
    struct parser parser = {text, arena};
    TRY(parse_choice(&parser, out));
    return *parser.rest ? expected(&parser, "an operator") : NULL;
}

double formula_evaluate(const struct formula *formula, const double *inputs) {
    if (formula->kind == FORMULA_NUMBER)
        return formula->number;
    if (formula->kind == FORMULA_INPUT)
        return inputs[formula->input];
    double a = formula_evaluate(formula->operands[0], inputs);
    if (formula->kind == FORMULA_IF)
        return isnan(a) ? NAN : formula_evaluate(formula->operands[a != 0 ? 1 : 2], inputs);
    double b = formula_evaluate(formula->operands[1], inputs);
    if (isnan(a) || isnan(b))
        return NAN;
    switch (formula->kind) {
    case FORMULA_ADD:
        return a + b;
    case FORMULA_SUBTRACT:
        return a - b;
    case FORMULA_MULTIPLY:
        return a * b;
    case FORMULA_DIVIDE:
        return b != 0 ? a / b : NAN;
    case FORMULA_LESS:
        return a < b;
    case FORMULA_MIN:
        return MIN(a, b);
    default:
        return MAX(a, b);
    }
}
