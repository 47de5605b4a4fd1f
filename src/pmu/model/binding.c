#include "pmu/model/binding.h"

typedef const struct formula *node;

struct binder {
    const struct supply *supply;
    struct arena *arena;
    VECTOR(size_t) events;
    size_t steps, depth;
    const char *missing;
};

static node bind(struct binder *binder, node formula);

static node number_of(struct binder *binder, double number) {
    return formula_new((struct formula){FORMULA_NUMBER, .number = number}, binder->arena);
}

static node input_of(struct binder *binder, size_t event) {
    size_t input = 0;
    while (input < binder->events.count && binder->events.items[input] != event)
        input++;
    if (input == binder->events.count)
        vector_push(&binder->events, event);
    return formula_new((struct formula){FORMULA_INPUT, .input = input}, binder->arena);
}

static node bind_name(struct binder *binder, const char *name) {
    const struct supply *supply = binder->supply;
    double constant;
    if (supply->find_constant && supply->find_constant(supply->context, name, &constant))
        return number_of(binder, constant);
    const struct model_entry *entry = model_find(supply->model, name);
    if (entry && entry->formula)
        return bind(binder, entry->formula);
    size_t event;
    if ((!entry || entry->kind == ENTRY_EVENT) &&
        supply->find_event(supply->context, entry ? entry->name : name, entry, &event))
        return input_of(binder, event);
    binder->missing = binder->missing ?: name;
    return NULL;
}

static node bind_either(struct binder *binder, node formula) {
    size_t event_count = binder->events.count;
    const char *missing = binder->missing;
    node bound = bind(binder, formula->operands[0]);
    if (bound)
        return bound;
    binder->events.count = event_count;
    bound = bind(binder, formula->operands[1]);
    binder->missing = bound ? missing : binder->missing;
    return bound;
}

static node bind_operation(struct binder *binder, node formula) {
    struct formula bound = {formula->kind};
    bool is_constant = true;
    for (size_t i = 0; i < formula_operand_count(formula->kind); i++) {
        bound.operands[i] = bind(binder, formula->operands[i]);
        if (!bound.operands[i])
            return NULL;
        is_constant &= bound.operands[i]->kind == FORMULA_NUMBER;
        if (formula->kind == FORMULA_IF && is_constant)
            return bind(binder, formula->operands[bound.operands[0]->number != 0 ? 1 : 2]);
    }
    return is_constant ? number_of(binder, formula_evaluate(&bound, NULL))
                       : formula_new(bound, binder->arena);
}

static node bind(struct binder *binder, node formula) {
    if (binder->depth == BINDING_DEPTH_LIMIT)
        binder->steps = BINDING_STEP_LIMIT;
    if (++binder->steps > BINDING_STEP_LIMIT)
        return NULL;
    binder->depth++;
    node bound = formula->kind == FORMULA_NUMBER   ? formula
                 : formula->kind == FORMULA_NAME   ? bind_name(binder, formula->name)
                 : formula->kind == FORMULA_EITHER ? bind_either(binder, formula)
                                                   : bind_operation(binder, formula);
    binder->depth--;
    return bound;
}

struct binding binding_of(const struct formula *formula, const struct supply *supply,
                          struct arena *arena) {
    struct binder binder = {supply, arena};
    struct binding binding = {bind(&binder, formula)};
    binding.is_endless = binder.steps > BINDING_STEP_LIMIT;
    if (binding.formula) {
        binding.event_count = binder.events.count;
        binding.events =
            arena_copy(arena, binder.events.items, binder.events.count * sizeof(size_t));
    } else if (!binding.is_endless) {
        binding.missing = binder.missing;
    }
    vector_deinit(&binder.events);
    return binding;
}
