/* Each loop is run on motions in place of numbers, outermost first, with its inner loops as steps
 * that leave what they write unknown. The function as a whole is loop 0. */
#include "decode/course.h"

#include "base/memory.h"

enum {
    BLOCK_LIMIT = 2048,
    VARIABLE_LIMIT = 96, /* registers, then cells of memory */
    ROUND_COUNT = 3,     /* to find the counters, what follows from them, and to see the result */
    SIBLING_LIMIT = 256,
};

void assignments_init(struct assignments *code, const struct isa *isa, const struct flow *flow) {
    *code = (struct assignments){isa, flow, NEW_ARRAY(struct assignment, flow->instructions.count)};
    for (size_t i = 0; i < flow->instructions.count; i++) {
        struct assignment *own = &code->of[i];
        isa->assign(isa, &flow->instructions.items[i], own);
        code->has_frame_register |=
            (own->calculation == CALCULATION_COPY || own->calculation == CALCULATION_ADD) &&
            own->writes == REGISTER_SET(isa->frame_register) &&
            own->reads == REGISTER_SET(isa->stack_register);
    }
}

void assignments_deinit(struct assignments *code) { free(code->of); }

static bool is_frame_base(const struct assignments *code, unsigned number) {
    return number == code->isa->stack_register ||
           (number == code->isa->frame_register && code->has_frame_register);
}

bool assignments_is_slot(const struct assignments *code, struct address_form form) {
    return !form.index && is_frame_base(code, form.base);
}

struct state {
    bool is_reached;
    struct motion of[VARIABLE_LIMIT];
};

struct loop_facts {
    bool writes[VARIABLE_LIMIT]; /* its inner loops too */
    struct state entry;
};

/* An access of the loop at hand, in terms that its unrolled copies share. */
struct stepping {
    uint32_t instruction, form_key;
    uint64_t position, step;
    uint8_t counter; /* the variable that has a variable step, in place of `step`; or 0 */
};

struct tracer {
    const struct assignments *code;
    const struct flow *flow;
    bool (*scrambles)(const void *context, const struct instruction *call);
    const void *context;
    VECTOR(uint32_t) order;            /* of blocks: each after those that lead to it */
    VECTOR(struct address_form) cells; /* the variables after the registers */
    struct loop_facts *loops;
    struct state *states; /* at the start of each block */
    VECTOR(struct stepping) steppings;
    struct course *courses;
};

static const struct motion unknown = {.pace = PACE_UNKNOWN};

static void order_blocks(struct tracer *tracer) {
    const struct flow *flow = tracer->flow;
    AUTO(free) uint32_t *taken = NEW_ARRAY(uint32_t, flow->blocks.count); /* edges, plus 1 */
    AUTO(vector) VECTOR(uint32_t) path = {0};
    size_t left = flow->blocks.count;
    vector_resize(&tracer->order, left);
    for (uint32_t root = 0; root < flow->blocks.count; root++) {
        if (!taken[root]) {
            taken[root] = 1;
            vector_push(&path, root);
        }
        while (path.count > 0) {
            uint32_t block = *vector_last(&path);
            uint32_t edge = flow->blocks.items[block].first_edge + taken[block]++ - 1;
            if (edge >= flow->blocks.items[block].end_edge) {
                tracer->order.items[--left] = path.items[--path.count];
            } else if (!taken[flow->successors.items[edge]]) {
                taken[flow->successors.items[edge]] = 1;
                vector_push(&path, flow->successors.items[edge]);
            }
        }
    }
}

static bool may_be_cell(const struct tracer *tracer, struct address_form form) {
    return assignments_is_slot(tracer->code, form) || (!form.base && !form.index);
}

/* The variable that lies at the address, or 0. */
static uint8_t cell_at(const struct tracer *tracer, struct address_form form) {
    for (size_t i = 0; !form.index && i < tracer->cells.count; i++)
        if (tracer->cells.items[i].base == form.base &&
            tracer->cells.items[i].displacement == form.displacement)
            return ASSIGNMENT_REGISTER_LIMIT + i;
    return 0;
}

static struct address_form second_half(const struct assignment *pair) {
    struct address_form form = pair->form;
    form.displacement += pair->width / 2;
    return form;
}

static void note_store(struct tracer *tracer, struct address_form form, bool *writes) {
    if (!may_be_cell(tracer, form))
        return;
    if (!cell_at(tracer, form) && ASSIGNMENT_REGISTER_LIMIT + tracer->cells.count < VARIABLE_LIMIT)
        vector_push(&tracer->cells, form);
    writes[cell_at(tracer, form)] = true;
}

static void note_writes(struct tracer *tracer, const struct assignment *own, bool *writes) {
    for (unsigned number = 1; number < ASSIGNMENT_REGISTER_LIMIT; number++)
        writes[number] |=
            (own->writes & REGISTER_SET(number)) && !is_frame_base(tracer->code, number);
    if (own->stores)
        note_store(tracer, own->form, writes);
    if (own->stores && own->is_pair)
        note_store(tracer, second_half(own), writes);
}

/* Inner loops come first, and so are the last to be left without cells. */
static void find_writes(struct tracer *tracer) {
    const struct flow *flow = tracer->flow;
    size_t count = MAX(flow->loops.count, 1);
    for (uint32_t next = 1; next <= count; next++) {
        uint32_t loop = next % count;
        bool *writes = tracer->loops[loop].writes;
        vector_each (block, &flow->blocks)
            for (uint32_t i = block->first; block->loop == loop && i < block->end; i++)
                note_writes(tracer, &tracer->code->of[i], writes);
        for (size_t i = 0; loop && i < VARIABLE_LIMIT; i++)
            tracer->loops[flow->loops.items[loop].parent].writes[i] |= writes[i];
    }
}

static struct motion address_of(const struct state *state, struct address_form form) {
    struct motion sum = motion_constant(form.displacement);
    if (form.base)
        sum = motion_add(sum, state->of[form.base]);
    if (form.index)
        sum = motion_add(sum, motion_multiply(state->of[form.index], motion_constant(form.scale)));
    return sum;
}

static struct motion read_term(const struct tracer *tracer, const struct state *state,
                               const struct assignment *own, struct term term) {
    if (term.kind != TERM_MEMORY)
        return term.kind == TERM_CONSTANT   ? motion_constant(term.number)
               : term.kind == TERM_REGISTER ? state->of[term.number]
                                            : unknown;
    uint8_t cell = cell_at(tracer, own->form);
    if (cell)
        return state->of[cell];
    bool may_have_been_left_out = may_be_cell(tracer, own->form) &&
                                  ASSIGNMENT_REGISTER_LIMIT + tracer->cells.count == VARIABLE_LIMIT;
    return may_have_been_left_out ? unknown : motion_load(address_of(state, own->form));
}

/* It may depend on flags or on vector registers too, so it is never known not to change. */
static struct motion other_result(const struct tracer *tracer, const struct state *state,
                                  const struct assignment *own) {
    struct motion result = unknown;
    for (unsigned number = 1; number < ASSIGNMENT_REGISTER_LIMIT; number++)
        if (own->reads & REGISTER_SET(number))
            result = motion_combine(result, state->of[number]);
    if (own->width > 0)
        result = motion_combine(result, read_term(tracer, state, own, (struct term){TERM_MEMORY}));
    result.is_scrambled |= own->calculation == CALCULATION_XOR;
    return result;
}

static struct motion result_of(const struct tracer *tracer, const struct state *state,
                               const struct assignment *own) {
    struct motion left = read_term(tracer, state, own, own->left);
    struct motion right = read_term(tracer, state, own, own->right);
    switch (own->calculation) {
    case CALCULATION_COPY:
        return left;
    case CALCULATION_ADDRESS:
        return address_of(state, own->form);
    case CALCULATION_ADD:
        return motion_add(left, right);
    case CALCULATION_SUBTRACT:
        return motion_subtract(left, right);
    case CALCULATION_MULTIPLY:
        return motion_multiply(left, right);
    case CALCULATION_AND:
        return motion_mask(left, right);
    default:
        return other_result(tracer, state, own);
    }
}

static void execute(const struct tracer *tracer, uint32_t index, struct state *state) {
    const struct assignment *own = &tracer->code->of[index];
    const struct instruction *instruction = &tracer->flow->instructions.items[index];
    bool is_call = instruction->transfer == TRANSFER_CALL;
    struct motion result = is_call ? unknown : result_of(tracer, state, own);
    if (own->addend.kind)
        result = motion_add(result, read_term(tracer, state, own, own->addend));
    struct motion base = state->of[own->form.base];
    for (uint64_t left = own->writes; left; left &= left - 1)
        if (!is_frame_base(tracer->code, __builtin_ctzll(left)))
            state->of[__builtin_ctzll(left)] = result;
    if (own->advance.kind && !is_frame_base(tracer->code, own->form.base))
        state->of[own->form.base] = motion_add(base, read_term(tracer, state, own, own->advance));
    if (own->stores)
        state->of[cell_at(tracer, own->form)] = result;
    if (own->stores && own->is_pair)
        state->of[cell_at(tracer, second_half(own))] = result;
    if (is_call && tracer->scrambles(tracer->context, instruction))
        state->of[tracer->code->isa->result_register].is_scrambled = true;
}

static uint64_t magnitude(int64_t number) {
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static bool has_exact_origin(struct motion value) { return value.origin && !value.adds_invariant; }

static void note_stepping(struct tracer *tracer, uint32_t index, const struct state *state,
                          struct motion address) {
    const struct assignment *own = &tracer->code->of[index];
    struct address_form form = own->form;
    struct motion base = form.base ? state->of[form.base] : (struct motion){0};
    struct motion scaled = form.index ? state->of[form.index] : (struct motion){0};
    struct stepping stepping = {index, .position = (uint64_t)form.displacement + base.offset +
                                                   (uint64_t)scaled.offset * form.scale};
    if (address.pace == PACE_VARIABLE_STEP) {
        stepping.counter = motion_is_invariant(scaled) ? base.origin : scaled.origin;
        stepping.form_key =
            form.base << 8 | form.index | (base.adds_invariant || scaled.adds_invariant) << 16;
        tracer->courses[index].steps_register =
            motion_is_invariant(scaled) ? base.origin == form.base
                                        : motion_is_invariant(base) && scaled.origin == form.index;
    } else if ((!form.base || has_exact_origin(base)) &&
               (!form.index || has_exact_origin(scaled))) {
        stepping.form_key = base.origin << 16 | scaled.origin << 8 | (uint8_t)form.scale;
        stepping.step = magnitude(address.step);
    }
    if ((stepping.counter || stepping.step) && tracer->steppings.count < SIBLING_LIMIT)
        vector_push(&tracer->steppings, stepping);
}

static void note_course(struct tracer *tracer, uint32_t index, const struct state *state) {
    const struct assignment *own = &tracer->code->of[index];
    struct motion address = address_of(state, own->form);
    bool is_in_loop = tracer->flow->blocks.items[tracer->flow->block_of.items[index]].loop;
    enum pace pace = !is_in_loop ? PACE_UNKNOWN : own->is_gather ? PACE_LOADED : address.pace;
    /* A walk from a random place is a walk, unless it is a probe of a hash table. */
    bool is_walk = pace < PACE_UNKNOWN && !address.wraps;
    uint64_t step = magnitude(address.step);
    tracer->courses[index] =
        (struct course){pace, address.is_scrambled && !is_walk, step, step <= own->width};
    if (pace < PACE_UNKNOWN)
        note_stepping(tracer, index, state, address);
}

/* Another access that follows the same counter may be an unrolled copy. */
static void look_for_copies(struct tracer *tracer, const struct stepping *own) {
    vector_each (other, &tracer->steppings)
        if (other->counter == own->counter && other->form_key != own->form_key)
            tracer->courses[own->instruction].steps_register = false;
}

/* How far into a step `other` lies from `own`. */
static uint64_t distance(const struct stepping *own, const struct stepping *other) {
    uint64_t ahead = other->position - own->position;
    return (int64_t)ahead >= 0 ? ahead % own->step : (own->step - -ahead % own->step) % own->step;
}

/* A loop that is unrolled, or that reads several fields, takes a long step and fills it. */
static void fill_step(struct tracer *tracer, const struct stepping *own) {
    uint64_t places[SIBLING_LIMIT], covered = 0;
    size_t count = 0;
    vector_each (other, &tracer->steppings) {
        bool is_new = other->step && other->form_key == own->form_key;
        for (size_t i = 0; is_new && i < count; i++)
            is_new = places[i] != distance(own, other);
        if (is_new) {
            places[count++] = distance(own, other);
            covered += tracer->code->of[other->instruction].width;
        }
    }
    bool is_even = count > 0 && own->step % count == 0;
    for (size_t i = 0; is_even && i < count; i++)
        is_even = places[i] % (own->step / count) == 0;
    struct course *course = &tracer->courses[own->instruction];
    course->stride = is_even ? own->step / count : own->step;
    course->is_dense = covered > own->step / 2;
}

static void merge_into(struct state *into, const struct state *state) {
    if (!into->is_reached)
        *into = *state;
    else
        for (size_t i = 0; i < VARIABLE_LIMIT; i++)
            into->of[i] = motion_merge(into->of[i], state->of[i]);
}

static void pass_inner_loop(struct tracer *tracer, uint32_t loop, uint32_t block,
                            struct state *state) {
    const struct flow_loop *loops = tracer->flow->loops.items;
    uint32_t inner = tracer->flow->blocks.items[block].loop;
    while (loops[inner].parent != loop)
        inner = loops[inner].parent;
    if (loops[inner].header == block)
        tracer->loops[inner].entry = *state;
    for (size_t i = 0; i < VARIABLE_LIMIT; i++)
        if (tracer->loops[inner].writes[i])
            state->of[i] =
                (struct motion){.pace = PACE_UNKNOWN, .is_scrambled = state->of[i].is_scrambled};
}

static bool holds(const struct flow *flow, uint32_t loop, uint32_t block) {
    return !loop || flow_loop_holds(flow, loop, block);
}

static void run_round(struct tracer *tracer, uint32_t loop, const struct state *begin,
                      struct state *end) {
    const struct flow *flow = tracer->flow;
    uint32_t header = loop ? flow->loops.items[loop].header : UINT32_MAX;
    for (size_t block = 0; block < flow->blocks.count; block++)
        tracer->states[block].is_reached = false;
    end->is_reached = false;
    tracer->steppings.count = 0;
    vector_each (id, &tracer->order) {
        if (!holds(flow, loop, *id))
            continue;
        const struct flow_block *block = &flow->blocks.items[*id];
        struct state state = tracer->states[*id].is_reached ? tracer->states[*id] : *begin;
        if (block->loop != loop)
            pass_inner_loop(tracer, loop, *id, &state);
        for (uint32_t i = block->first; block->loop == loop && i < block->end; i++) {
            if (tracer->code->of[i].width > 0)
                note_course(tracer, i, &state);
            execute(tracer, i, &state);
        }
        for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++) {
            uint32_t next = flow->successors.items[edge];
            merge_into(next == header ? end : &tracer->states[next], &state);
        }
    }
}

static void trace_loop(struct tracer *tracer, uint32_t loop) {
    const struct loop_facts *facts = &tracer->loops[loop];
    struct state begin = {true}, end;
    for (unsigned i = 1; i < VARIABLE_LIMIT; i++) {
        struct motion entry = facts->entry.of[i];
        begin.of[i] = entry.is_constant && !facts->writes[i]
                          ? motion_constant(entry.offset)
                          : (struct motion){.origin = i,
                                            .pace = facts->writes[i] ? PACE_UNKNOWN : PACE_STEP,
                                            .is_scrambled = entry.is_scrambled};
    }
    for (int round = 0; round < (loop ? ROUND_COUNT : 1); round++) {
        run_round(tracer, loop, &begin, &end);
        for (unsigned i = 1; end.is_reached && i < VARIABLE_LIMIT; i++)
            if (facts->writes[i])
                begin.of[i] = motion_carry(i, end.of[i]);
    }
    vector_each (stepping, &tracer->steppings)
        (stepping->counter ? look_for_copies : fill_step)(tracer, stepping);
}

struct course *courses_find(const struct assignments *code,
                            bool (*scrambles)(const void *context, const struct instruction *call),
                            const void *context) {
    const struct flow *flow = code->flow;
    struct course *courses = NEW_ARRAY(struct course, flow->instructions.count);
    for (size_t i = 0; i < flow->instructions.count; i++)
        courses[i].pace = PACE_UNKNOWN;
    if (flow->blocks.count > BLOCK_LIMIT)
        return courses;
    AUTO(free) struct loop_facts *loops = NEW_ARRAY(struct loop_facts, flow->loops.count + 1);
    AUTO(free) struct state *states = NEW_ARRAY(struct state, flow->blocks.count);
    struct tracer tracer = {
        code, flow, scrambles, context, .loops = loops, .states = states, .courses = courses};
    order_blocks(&tracer);
    find_writes(&tracer);
    trace_loop(&tracer, 0);
    for (size_t loop = MAX(flow->loops.count, 1) - 1; loop > 0; loop--)
        trace_loop(&tracer, loop);
    vector_deinit(&tracer.order);
    vector_deinit(&tracer.cells);
    vector_deinit(&tracer.steppings);
    return courses;
}
