/* The field that an instruction touches. Either its operand lies in a variable on the stack, or
 * its base register holds a pointer whose type is known: from a variable that is in the register,
 * or from the field or variable that the register was loaded from. */
#include "base/text.h"
#include "binary/data/data_study.h"

enum { STEP_LIMIT = 8 }; /* back from the instruction */

/* An operand as its base register sees it. */
struct reach {
    uint64_t offset;
    uint64_t scale; /* an unknown multiple of it is added; may be 0 */
    unsigned width;
};

static bool find_within(struct data_study *study, size_t instruction, unsigned steps,
                        struct field *out);

/* An index must walk an array from its start, for a displacement with another bias may lie in the
 * field beside it. */
static bool descend_into(struct data_study *study, const char *root, Dwarf_Die type,
                         struct reach reach, struct field *out) {
    AUTO(descent) struct descent descent = {study->index, dwarf_is_fortran(&type), type,
                                            reach.offset, reach.width};
    descent_run(&descent);
    const char *path = buffer_string(&descent.path);
    uint64_t size = dwarf_size_of(&descent.type);
    if (reach.scale && (!text_ends_with(path, "[0]") || descent.offset > 0 || size != reach.scale))
        return false;
    out->name = arena_format(&study->out->arena, "%s%.*s", root, (int)descent.sure_length, path);
    out->type = descent.type;
    out->is_whole = !descent.is_unsure && descent.offset == 0 && size == reach.width;
    return true;
}

static bool enter_pointee(struct data_study *study, Dwarf_Die pointer, struct reach reach,
                          struct field *out) {
    struct pointee pointee;
    if (!dwarf_find_pointee(study->index, pointer, &pointee) || reach.offset >= pointee.size)
        return false;
    if (reach.scale % pointee.size == 0) /* it chooses among whole structures */
        reach.scale = 0;
    out->is_local = false;
    return descend_into(study, pointee.name, pointee.type, reach, out) &&
           strcmp(out->name, pointee.name) != 0;
}

static bool enter_local(struct data_study *study, const struct local *local, struct reach reach,
                        struct field *out) {
    reach.offset -= local->offset;
    out->depth = local->depth;
    if (!local->is_in_memory) {
        AUTO(descent) struct descent piece = {study->index, false, local->type, local->start};
        descent_run(&piece);
        return piece.offset == 0 && !piece.is_unsure &&
               enter_pointee(study, piece.type, reach, out);
    }
    if (reach.offset >= local->size || reach.width > local->size - reach.offset)
        return false;
    reach.offset += local->start;
    out->is_local = true;
    return descend_into(study, local->name, local->type, reach, out);
}

static const char *last_member(const char *name) { return strrchr(name, '.') ?: name; }

enum answer { ANSWER_NONE, ANSWER_FOUND, ANSWER_CONFLICT };

/* Several variables may point there, as to a structure and to its first member, or after a cast. */
static enum answer ask_locals(struct data_study *study, size_t instruction, unsigned base,
                              struct reach reach, struct field *out) {
    AUTO(vector) local_vector locals = {0};
    data_study_locals(study, instruction, &locals);
    enum answer answer = ANSWER_NONE;
    vector_each (local, &locals) {
        struct field field;
        if (local->number != base || !enter_local(study, local, reach, &field))
            continue;
        if (answer == ANSWER_FOUND && !out->is_local && !field.is_local &&
            strcmp(last_member(out->name), last_member(field.name)) != 0)
            return ANSWER_CONFLICT;
        if (answer == ANSWER_NONE || field.depth < out->depth)
            *out = field;
        answer = ANSWER_FOUND;
    }
    return answer;
}

/* The last instruction of the block before this one that set the register, or SIZE_MAX. */
static size_t find_writer(const struct assignments *code, size_t instruction, unsigned number) {
    size_t first = code->flow->blocks.items[code->flow->block_of.items[instruction]].first;
    while (instruction-- > first)
        if (code->of[instruction].writes & REGISTER_SET(number))
            return instruction;
    return SIZE_MAX;
}

/* The one instruction that can have set the register, on whatever path; or SIZE_MAX. */
static size_t find_only_writer(const struct assignments *code, size_t instruction,
                               unsigned number) {
    enum { BLOCK_LIMIT = 32 };
    const struct flow *flow = code->flow;
    size_t found = find_writer(code, instruction, number), count = 1;
    uint32_t open[BLOCK_LIMIT] = {flow->block_of.items[instruction]}; /* it lives through these */
    if (found != SIZE_MAX || flow->has_unknown_targets)
        return found;
    for (size_t next = 0; next < count; next++) {
        bool is_entered = false;
        vector_each (block, &flow->blocks) {
            bool leads_here = false, is_open = false;
            for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++)
                leads_here |= flow->successors.items[edge] == open[next];
            if (!leads_here)
                continue;
            is_entered = true;
            size_t last = block->end - 1;
            size_t writer = code->of[last].writes & REGISTER_SET(number)
                                ? last
                                : find_writer(code, last, number);
            for (size_t i = 0; i < count; i++)
                is_open |= open[i] == flow->block_of.items[last];
            if (count == BLOCK_LIMIT ||
                (writer != SIZE_MAX && found != SIZE_MAX && writer != found))
                return SIZE_MAX;
            if (writer != SIZE_MAX)
                found = writer;
            else if (!is_open)
                open[count++] = flow->block_of.items[last];
        }
        /* It may be an argument. Padding that nothing leads to is no way in. */
        if (open[next] == 0 ||
            (!is_entered &&
             !flow->instructions.items[flow->blocks.items[open[next]].first].is_padding))
            return SIZE_MAX;
    }
    return found;
}

/* A register's value as a multiple of one that is unknown: what `number` held after `writer`. */
struct multiple {
    size_t writer;
    unsigned number;
    uint64_t factor;
};

/* Compilers multiply by an element's size with shifts and sums. */
static struct multiple find_multiple(const struct assignments *code, size_t instruction,
                                     unsigned number, unsigned steps) {
    struct multiple itself = {find_writer(code, instruction, number), number, 1};
    if (itself.writer == SIZE_MAX || steps == STEP_LIMIT)
        return itself;
    const struct assignment *own = &code->of[itself.writer];
    if (own->advance.kind || own->addend.kind)
        return itself;
    struct address_form sum = {own->left.kind == TERM_REGISTER ? own->left.number : 0};
    uint64_t factor = own->calculation == CALCULATION_SUBTRACT ? -1 : 1;
    if (own->calculation == CALCULATION_ADDRESS && own->form.displacement == 0) {
        sum = own->form;
        factor = sum.scale;
    } else if (own->calculation == CALCULATION_MULTIPLY && own->right.kind == TERM_CONSTANT) {
        sum = (struct address_form){.index = sum.base};
        factor = own->right.number;
    } else if ((own->calculation == CALCULATION_ADD || own->calculation == CALCULATION_SUBTRACT) &&
               sum.base && own->right.kind == TERM_REGISTER) {
        sum.index = own->right.number;
    } else if (own->calculation != CALCULATION_COPY) {
        return itself;
    }
    if (!sum.index)
        return sum.base ? find_multiple(code, itself.writer, sum.base, steps + 1) : itself;
    struct multiple total = find_multiple(code, itself.writer, sum.index, steps + 1);
    total.factor *= factor;
    if (!sum.base)
        return total;
    struct multiple other = find_multiple(code, itself.writer, sum.base, steps + 1);
    total.factor += other.factor;
    return other.writer == total.writer && other.number == total.number ? total : itself;
}

static bool follow_base(struct data_study *study, size_t instruction, unsigned base,
                        struct reach reach, unsigned steps, struct field *out);

/* Without a scale, either register may be the pointer. */
static bool follow_form(struct data_study *study, size_t instruction, struct address_form form,
                        struct reach reach, unsigned steps, struct field *out) {
    reach.offset += form.displacement;
    if (!form.base || (form.index && reach.scale))
        return false;
    if (!form.index)
        return follow_base(study, instruction, form.base, reach, steps, out);
    reach.scale = form.scale * find_multiple(&study->code, instruction, form.index, 0).factor;
    if (reach.scale && follow_base(study, instruction, form.base, reach, steps, out))
        return true;
    reach.scale = find_multiple(&study->code, instruction, form.base, 0).factor;
    return form.scale == 1 && reach.scale &&
           follow_base(study, instruction, form.index, reach, steps, out);
}

static bool follow_base(struct data_study *study, size_t instruction, unsigned base,
                        struct reach reach, unsigned steps, struct field *out) {
    enum answer answer = ask_locals(study, instruction, base, reach, out);
    if (answer != ANSWER_NONE || steps >= STEP_LIMIT)
        return answer == ANSWER_FOUND;
    size_t writer = find_only_writer(&study->code, instruction, base);
    if (writer == SIZE_MAX)
        return false;
    const struct assignment *own = &study->code.of[writer];
    if (own->advance.kind && own->form.base == base) /* it steps through an array */
        return false;
    if (own->calculation == CALCULATION_COPY && own->left.kind == TERM_MEMORY)
        return find_within(study, writer, steps + 1, out) && out->is_whole &&
               enter_pointee(study, out->type, reach, out);
    struct address_form form = {own->left.kind == TERM_REGISTER ? own->left.number : 0, .scale = 1};
    if (own->calculation == CALCULATION_ADDRESS)
        form = own->form;
    else if (own->calculation == CALCULATION_ADD && own->right.kind == TERM_CONSTANT)
        form.displacement = own->right.number;
    else if (own->calculation == CALCULATION_ADD && own->right.kind == TERM_REGISTER)
        form.index = own->right.number;
    else if (own->calculation != CALCULATION_COPY)
        return false;
    return follow_form(study, writer, form, reach, steps + 1, out);
}

/* Before a store, its slot may still be listed for the variable that it replaces. But GCC may also
 * list the new one from the call that gave its value up to the store, and no further. */
static bool find_stored_slot(struct data_study *study, size_t store, struct field *out) {
    const struct flow *flow = study->code.flow;
    const struct assignment *own = &study->code.of[store];
    struct reach reach = {own->form.displacement, 0, own->width};
    unsigned base = own->form.base;
    if (store + 1 < flow->instructions.count &&
        ask_locals(study, store + 1, base, reach, out) == ANSWER_FOUND)
        return true;
    size_t call = store, first = flow->blocks.items[flow->block_of.items[store]].first;
    while (call > first && flow->instructions.items[call].transfer != TRANSFER_CALL)
        call--;
    return ask_locals(study, call, base, reach, out) == ANSWER_NONE &&
           ask_locals(study, store, base, reach, out) == ANSWER_FOUND;
}

static bool find_within(struct data_study *study, size_t instruction, unsigned steps,
                        struct field *out) {
    const struct assignment *own = &study->code.of[instruction];
    if (own->width == 0 || !own->form.base || own->is_gather)
        return false;
    if (own->stores && assignments_is_slot(&study->code, own->form))
        return find_stored_slot(study, instruction, out);
    return follow_form(study, instruction, own->form, (struct reach){.width = own->width}, steps,
                       out);
}

bool field_find(struct data_study *study, size_t instruction, struct field *out) {
    return study->index && find_within(study, instruction, 0, out);
}
