#include "decode/stall/replay.h"

enum { REGISTER_COUNT = X86_R15 + 1, ROUND_LIMIT = 4 };

static const struct partial_value unknown = {0, DOUBT_ANY}, some_offset = {0, DOUBT_OFFSET};

struct run {
    const struct replay *replay;
    /* The step at an index leads from the state after that index to the state at it. */
    struct partial_value states[PATH_LIMIT + 1][REGISTER_COUNT];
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

static struct partial_value address_at(const struct run *run, size_t index) {
    const struct path *path = run->replay->path;
    const struct memory_operand *memory = &path->steps[index].memory;
    const struct partial_value *before = run->states[index + 1];
    if (memory->is_opaque)
        return unknown;
    struct partial_value base = memory->base == X86_RIP       ? exact(path->ends[index])
                                : memory->base == NO_REGISTER ? exact(0)
                                                              : before[memory->base];
    struct partial_value scaled = memory->has_vector_index       ? some_offset
                                  : memory->index == NO_REGISTER ? exact(0)
                                                                 : before[memory->index];
    if (memory->scale > 1)
        scaled = is_exact(scaled) ? exact(scaled.known * memory->scale) : some_offset;
    /* A linker adds the -1 of a[i - 1] to the array's address. */
    if (memory->base == NO_REGISTER && !is_exact(scaled))
        scaled.known += memory->scale;
    return add(add(base, scaled), exact(memory->displacement));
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

static struct partial_value load_at(const struct run *run, size_t index) {
    const struct replay *replay = run->replay;
    const struct path *path = replay->path;
    struct partial_value address = address_at(run, index);
    size_t size = path->steps[index].memory.width;
    if (!is_exact(address))
        return unknown;
    size_t store = find_store(run, index + 1, path->count, address.known, size);
    if (store < path->count && path->steps[store].stores_right &&
        path->steps[store].memory.width >= size && address_at(run, store).known == address.known &&
        is_exact(run->states[store + 1][path->steps[store].right]))
        return run->states[store + 1][path->steps[store].right];
    uint64_t value;
    bool is_read = find_store(run, 0, index, address.known, size) == index &&
                   replay->read(replay->context, address.known, size, &value);
    return is_read ? exact(value) : unknown;
}

static struct partial_value operand_at(const struct run *run, size_t index, uint8_t operand) {
    return operand == OPERAND_MEMORY      ? load_at(run, index)
           : operand == OPERAND_IMMEDIATE ? exact(run->replay->path->steps[index].immediate)
                                          : run->states[index + 1][operand];
}

static uint64_t extend(uint64_t value, unsigned bytes, bool is_signed) {
    unsigned spare_bits = 64 - 8 * bytes;
    value <<= spare_bits;
    return is_signed ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
}

static uint64_t calculate(const struct step *step, uint64_t left, uint64_t right) {
    unsigned shift = right % (8 * step->result_bytes);
    switch (step->formula) {
    case FORMULA_ADD:
        return left + right;
    case FORMULA_SUBTRACT:
        return left - right;
    case FORMULA_MULTIPLY:
        return left * right;
    case FORMULA_AND:
        return left & right;
    case FORMULA_OR:
        return left | right;
    case FORMULA_XOR:
        return left ^ right;
    case FORMULA_SHIFT_LEFT:
        return left << shift;
    case FORMULA_SHIFT_RIGHT:
        return extend(left, step->result_bytes, false) >> shift;
    default:
        return (int64_t)extend(left, step->result_bytes, true) >> shift;
    }
}

static bool is_small_mask(struct partial_value value) {
    return is_exact(value) && value.known >> 38 == 0;
}

static struct partial_value combine(const struct step *step, struct partial_value left,
                                    struct partial_value right) {
    if (is_exact(left) && is_exact(right))
        return exact(calculate(step, left.known, right.known));
    switch (step->formula) {
    case FORMULA_ADD:
        return add(left, right);
    case FORMULA_MULTIPLY:
        return some_offset;
    case FORMULA_AND:
        return is_small_mask(left) || is_small_mask(right) ? some_offset : unknown;
    case FORMULA_SHIFT_LEFT ... FORMULA_SHIFT_SIGNED: /* by 16, it may strip a pointer's tag */
        return right.known == 16 ? unknown : some_offset;
    default:
        return unknown;
    }
}

static struct partial_value result_at(const struct run *run, size_t index) {
    const struct step *step = &run->replay->path->steps[index];
    struct partial_value value = step->formula == FORMULA_ADDRESS
                                     ? address_at(run, index)
                                     : operand_at(run, index, step->right);
    bool is_copy = step->formula == FORMULA_COPY || step->formula == FORMULA_COPY_SIGNED;
    if (is_copy && step->right_bytes < 8)
        value = is_exact(value)
                    ? exact(extend(value.known, step->right_bytes, step->formula != FORMULA_COPY))
                    : some_offset;
    else if (step->formula == FORMULA_XOR && step->left == step->right)
        value = exact(0);
    else if (step->formula >= FORMULA_ADD)
        value = combine(step, operand_at(run, index, step->left), value);
    if (step->result_bytes == 8)
        return value;
    return is_exact(value) ? exact((uint32_t)value.known) : some_offset;
}

static void go_forward(struct run *run, size_t index) {
    const struct step *step = &run->replay->path->steps[index];
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!(step->changed >> number & 1))
            learn(run, &run->states[index][number], run->states[index + 1][number]);
    if (step->formula != FORMULA_NONE)
        learn(run, &run->states[index][step->target], result_at(run, index));
}

/* Learns that a register, plus or minus `rest`, made up `result`. */
static void solve(struct run *run, size_t index, uint8_t number, uint64_t result,
                  struct partial_value rest, bool is_subtracted) {
    if (number < REGISTER_COUNT && is_exact(rest))
        learn(run, &run->states[index + 1][number],
              exact(is_subtracted ? result + rest.known : result - rest.known));
}

static void go_back(struct run *run, size_t index) {
    const struct step *step = &run->replay->path->steps[index];
    const struct partial_value *after = run->states[index];
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!(step->changed >> number & 1) && is_exact(after[number]))
            learn(run, &run->states[index + 1][number], after[number]);
    if (step->formula == FORMULA_NONE || step->result_bytes < 8 || !is_exact(after[step->target]))
        return;
    uint64_t result = after[step->target].known;
    const struct memory_operand *memory = &step->memory;
    if (step->formula == FORMULA_COPY && step->right_bytes == 8) {
        solve(run, index, step->right, result, exact(0), false);
    } else if (step->formula == FORMULA_ADD || step->formula == FORMULA_SUBTRACT) {
        solve(run, index, step->left, result, operand_at(run, index, step->right),
              step->formula == FORMULA_SUBTRACT);
    } else if (step->formula == FORMULA_ADDRESS && !memory->is_opaque) {
        struct partial_value rest =
            memory->index == NO_REGISTER ? exact(0) : run->states[index + 1][memory->index];
        rest.known = rest.known * memory->scale + memory->displacement;
        solve(run, index, memory->base, result, rest, false);
    }
}

struct replay_result replay_path(const struct replay *replay, size_t index) {
    struct run run = {replay, .has_learned = true};
    size_t count = replay->path->count;
    for (size_t i = 0; i <= count; i++)
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            run.states[i][number] = i == 0 ? exact(replay->registers[number]) : unknown;
    for (int round = 0; round < ROUND_LIMIT && run.has_learned; round++) {
        for (size_t i = 0; i < count; i++)
            go_back(&run, i);
        run.has_learned = false;
        for (size_t i = count; i-- > 0;)
            go_forward(&run, i);
    }
    const struct step *step = &replay->path->steps[index];
    struct partial_value result = step->formula != FORMULA_NONE ? result_at(&run, index) : unknown;
    bool is_confirmed = is_exact(result) && result.known == run.states[index][step->target].known;
    return (struct replay_result){address_at(&run, index), is_confirmed, run.is_contradicted};
}
