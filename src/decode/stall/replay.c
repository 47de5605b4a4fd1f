#include "decode/stall/replay.h"

#include <stdlib.h>

enum { ROUND_LIMIT = 4 };

static const struct partial_value unknown = {0, DOUBT_ANY}, some_offset = {0, DOUBT_OFFSET};

struct run {
    const struct replay *replay;
    unsigned register_count;
    /* The step at an index leads from the state after that index to the state at it. */
    struct partial_value states[PATH_LIMIT + 1][STEP_REGISTER_LIMIT];
    bool has_learned, is_contradicted;
};

static struct partial_value exact(uint64_t value) { return (struct partial_value){value}; }
static bool is_exact(struct partial_value value) { return value.doubt == DOUBT_NONE; }

static void learn(struct run *run, struct partial_value *place, struct partial_value value) {
    if (is_exact(*place)) {
        run->is_contradicted |= is_exact(value) && value.known != place->known;
        return;
    }
    run->has_learned |= is_exact(value);
    *place = value;
}

/* A step back from a pointer, as in a[i - 1], would lead out of its object unless all is known. */
static struct partial_value add(struct partial_value a, struct partial_value b) {
    if (is_exact(a) && is_exact(b))
        return exact(a.known + b.known);
    return (struct partial_value){((int64_t)a.known < 0 ? 0 : a.known) +
                                      ((int64_t)b.known < 0 ? 0 : b.known),
                                  a.doubt > b.doubt ? a.doubt : b.doubt};
}

/* Few bits or a shift make a number that is no pointer. By 16, it may strip a pointer's tag. */
static struct partial_value part_of(struct step_operand operand, struct partial_value value) {
    if (is_exact(value))
        return exact(step_operand_value(operand, value.known));
    if (!operand.bits && !operand.shift)
        return value;
    bool is_short = operand.bits > 0 && operand.bits <= 32;
    return is_short || (operand.shift && abs(operand.shift) != 16) ? some_offset : unknown;
}

/* Before the step, for any source but memory. */
static struct partial_value value_at(const struct run *run, size_t index, uint8_t source) {
    const struct path *path = run->replay->path;
    switch (source) {
    case SOURCE_END:
        return exact(path->ends[index]);
    case SOURCE_IMMEDIATE:
        return path->steps[index].is_scalable ? some_offset : exact(path->steps[index].immediate);
    case SOURCE_NONE:
        return exact(0);
    default:
        return run->states[index + 1][source];
    }
}

static struct partial_value index_at(const struct run *run, size_t index) {
    const struct memory_operand *memory = &run->replay->path->steps[index].memory;
    if (memory->has_vector_index)
        return some_offset;
    return part_of(memory->index, value_at(run, index, memory->index.source));
}

static struct partial_value address_at(const struct run *run, size_t index) {
    const struct step *step = &run->replay->path->steps[index];
    const struct memory_operand *memory = &step->memory;
    if (memory->is_opaque)
        return unknown;
    struct partial_value scaled = index_at(run, index);
    /* A linker adds the -1 of a[i - 1] to the array's address. */
    if (memory->base == SOURCE_NONE && !is_exact(scaled))
        scaled.known += 1U << memory->index.shift;
    return add(add(value_at(run, index, memory->base), scaled),
               step->is_scalable && memory->displacement ? some_offset
                                                         : exact(memory->displacement));
}

/* The latest step from `first` up to before `end` that is known to store there, or else `end`. */
static size_t find_store(const struct run *run, size_t first, size_t end, uint64_t address,
                         size_t size) {
    for (size_t index = first; index < end; index++) {
        const struct memory_operand *memory = &run->replay->path->steps[index].memory;
        struct partial_value store =
            memory->touch & TOUCH_WRITES ? address_at(run, index) : unknown;
        if (is_exact(store) && store.known < address + size &&
            address < store.known + memory->width)
            return index;
    }
    return end;
}

static struct partial_value load_at(const struct run *run, size_t index, bool is_second) {
    const struct replay *replay = run->replay;
    const struct path *path = replay->path;
    struct partial_value address = address_at(run, index);
    size_t size = path->steps[index].memory.width >> path->steps[index].is_pair;
    if (!is_exact(address))
        return unknown;
    address.known += is_second ? size : 0;
    size_t store = find_store(run, index + 1, path->count, address.known, size);
    if (store < path->count && path->steps[store].stores_right &&
        path->steps[store].memory.width >= size && address_at(run, store).known == address.known &&
        is_exact(value_at(run, store, path->steps[store].right.source)))
        return value_at(run, store, path->steps[store].right.source);
    uint64_t value;
    bool is_read = find_store(run, 0, index, address.known, size) == index &&
                   replay->read(replay->context, address.known, size, &value);
    return is_read ? exact(value) : unknown;
}

static struct partial_value operand_at(const struct run *run, size_t index,
                                       struct step_operand operand) {
    return part_of(operand, operand.source == SOURCE_MEMORY ? load_at(run, index, false)
                                                            : value_at(run, index, operand.source));
}

static uint64_t calculate(const struct step *step, uint64_t left, uint64_t right) {
    switch (step->calculation) {
    case CALCULATION_ADD:
        return left + right;
    case CALCULATION_SUBTRACT:
        return left - right;
    case CALCULATION_MULTIPLY:
        return left * right;
    case CALCULATION_AND:
        return left & right;
    case CALCULATION_OR:
        return left | right;
    case CALCULATION_XOR:
        return left ^ right;
    default:
        return (left & ~(UINT64_C(0xffff) << step->right.shift)) | right;
    }
}

static bool is_small_mask(struct partial_value value) {
    return is_exact(value) && value.known >> 38 == 0;
}

static struct partial_value combine(const struct step *step, struct partial_value left,
                                    struct partial_value right) {
    if (is_exact(left) && is_exact(right))
        return exact(calculate(step, left.known, right.known));
    switch (step->calculation) {
    case CALCULATION_ADD:
        return add(left, right);
    case CALCULATION_MULTIPLY:
        return some_offset;
    case CALCULATION_AND:
        return is_small_mask(left) || is_small_mask(right) ? some_offset : unknown;
    default:
        return unknown;
    }
}

static struct partial_value result_at(const struct run *run, size_t index) {
    const struct step *step = &run->replay->path->steps[index];
    struct partial_value value = step->calculation == CALCULATION_ADDRESS
                                     ? address_at(run, index)
                                     : operand_at(run, index, step->right);
    if (step->calculation == CALCULATION_XOR && step->left.source == step->right.source &&
        !step->right.shift)
        value = exact(0);
    else if (step->calculation >= CALCULATION_ADD)
        value = combine(step, operand_at(run, index, step->left), value);
    if (step->addend.source != SOURCE_NONE)
        value = add(value, operand_at(run, index, step->addend));
    if (step->result_bytes == 8)
        return value;
    return is_exact(value) ? exact((uint32_t)value.known) : some_offset;
}

static void go_forward(struct run *run, size_t index) {
    const struct step *step = &run->replay->path->steps[index];
    struct partial_value *after = run->states[index];
    for (unsigned number = 0; number < run->register_count; number++)
        if (!(step->changed >> number & 1))
            learn(run, &after[number], run->states[index + 1][number]);
    if (step->calculation != CALCULATION_OTHER)
        learn(run, &after[step->target], result_at(run, index));
    if (step->second_target != SOURCE_NONE)
        learn(run, &after[step->second_target], part_of(step->right, load_at(run, index, true)));
    if (step->advances)
        learn(run, &after[step->memory.base],
              add(value_at(run, index, step->memory.base), operand_at(run, index, step->advance)));
}

/* Learns that a register, plus or minus `rest`, made up `result`. */
static void solve(struct run *run, size_t index, uint8_t number, struct partial_value result,
                  struct partial_value rest, bool is_subtracted) {
    if (number < STEP_REGISTER_LIMIT && is_exact(result) && is_exact(rest))
        learn(run, &run->states[index + 1][number],
              exact(is_subtracted ? result.known + rest.known : result.known - rest.known));
}

static void go_back(struct run *run, size_t index) {
    const struct step *step = &run->replay->path->steps[index];
    const struct memory_operand *memory = &step->memory;
    const struct partial_value *after = run->states[index];
    for (unsigned number = 0; number < run->register_count; number++)
        if (!(step->changed >> number & 1) && is_exact(after[number]))
            learn(run, &run->states[index + 1][number], after[number]);
    if (step->advances)
        solve(run, index, memory->base, after[memory->base], operand_at(run, index, step->advance),
              false);
    if (step->calculation == CALCULATION_OTHER || step->result_bytes < 8 ||
        !is_exact(after[step->target]))
        return;
    struct partial_value result = after[step->target];
    if (step->calculation == CALCULATION_COPY && !step->right.bits && !step->right.shift) {
        solve(run, index, step->right.source, result, exact(0), false);
    } else if (step->calculation == CALCULATION_ADD || step->calculation == CALCULATION_SUBTRACT) {
        solve(run, index, step->left.source, result, operand_at(run, index, step->right),
              step->calculation == CALCULATION_SUBTRACT);
    } else if (step->calculation == CALCULATION_ADDRESS && !memory->is_opaque) {
        solve(run, index, memory->base, result,
              add(index_at(run, index), exact(memory->displacement)), false);
    }
}

struct replay_result replay_path(const struct replay *replay, size_t index) {
    struct run run; /* most of its states are never used, and are not worth clearing */
    run.replay = replay;
    run.register_count = replay->path->machine->register_count;
    run.has_learned = true;
    run.is_contradicted = false;
    size_t count = replay->path->count;
    for (size_t i = 0; i <= count; i++)
        for (unsigned number = 0; number < run.register_count; number++)
            run.states[i][number] = i == 0 ? exact(replay->registers[number]) : unknown;
    for (int round = 0; round < ROUND_LIMIT && run.has_learned; round++) {
        for (size_t i = 0; i < count; i++)
            go_back(&run, i);
        run.has_learned = false;
        for (size_t i = count; i-- > 0;)
            go_forward(&run, i);
    }
    const struct step *step = &replay->path->steps[index];
    struct partial_value result =
        step->calculation != CALCULATION_OTHER ? result_at(&run, index) : unknown;
    bool is_confirmed = is_exact(result) && result.known == run.states[index][step->target].known;
    return (struct replay_result){address_at(&run, index), is_confirmed, run.is_contradicted};
}
