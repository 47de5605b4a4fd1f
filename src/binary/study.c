#include "binary/study.h"

#include "base/memory.h"
#include "base/range_table.h"
#include "binary/data/data_study.h"

#include <fnmatch.h>

enum {
    PART_LIMIT = 8,
    PART_SIZE_LIMIT = 1 << 20,
    SMALL_CALLEE_SIZE = 512, /* what only reports an error and exits is small */
};

struct study {
    const struct study_sources *sources;
    struct resolution *out;
    struct map labelled; /* addresses */
    struct map loop_ids; /* by the address of the header */
    struct map verdicts; /* by callee: 1 plus whether it may return */
    struct data_study data;
};

static struct bytes read_memory(void *context, uint64_t address, uint64_t size) {
    const struct elf_file *binary = ((struct study *)context)->sources->binary;
    return binary ? elf_file_loaded_bytes(binary, address, size) : (struct bytes){0};
}

const struct symbol *study_symbol_at(const struct study_sources *sources, uint64_t address) {
    return symbol_table_find(sources->stubs, address) ?: symbol_table_find(sources->data, address)
               ?: symbol_table_find(sources->symbols, address)
                  ?: symbol_table_find_start(sources->symbols, address);
}

/* The function, or the part of one, around an address. Empty if it is unknown or too large. */
static struct code_part part_at(struct study *study, uint64_t address, uint64_t size_limit) {
    const struct study_sources *sources = study->sources;
    const struct symbol *symbol = symbol_table_find(sources->symbols, address);
    struct code_extent extent = {0};
    if (symbol)
        extent = (struct code_extent){symbol->address, symbol->address + symbol->size};
    else if (!sources->code_map || symbol_table_find(sources->stubs, address) ||
             !code_map_find(sources->code_map, address, &extent))
        return (struct code_part){0};
    uint64_t size = extent.end - extent.begin;
    return (struct code_part){extent.begin,
                              read_memory(study, extent.begin, size <= size_limit ? size : 0)};
}

static bool part_holds(struct code_part part, uint64_t address) {
    return address - part.address < part.bytes.size;
}

static bool is_jump(const struct instruction *instruction) {
    return instruction->transfer == TRANSFER_JUMP || instruction->transfer == TRANSFER_BRANCH;
}

/* Go's morestack does return, but to a jump that starts the function again, which is no loop. */
static bool is_final_name(const char *name) {
    static const char *const patterns[] = {
        "abort",
        "exit",
        "_[eE]xit",
        "quick_exit",
        "err",
        "errx",
        "pthread_exit",
        "*longjmp*",
        "__assert*_fail",
        "__*chk_fail*",
        "__fortify_fail",
        "_Unwind_Resume",
        "__cxa_*throw*",
        "__cxa_bad_*",
        "_ZSt*__throw_*",
        "_ZSt9terminatev",
        "_ZN4core9panicking*",
        "_gfortran_stop_*",
        "_gfortran_*_error*",
        "runtime.morestack*",
        "runtime.panic*",
        "runtime.gopanic",
        "runtime.throw",
    };
    AUTO(free) char *plain = memory_copy(name, strcspn(name, "@"));
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (strncmp(patterns[i], plain, strcspn(patterns[i], "*[")) == 0 &&
            fnmatch(patterns[i], plain, 0) == 0)
            return true;
    return false;
}

static bool has_way_out(struct study *study, struct code_part callee) {
    const struct isa *isa = study->sources->isa;
    struct instruction last = {0};
    for (struct code_part rest = callee; rest.bytes.size > 0; rest = code_after(rest, last.size)) {
        isa->decode(isa, &rest, &last);
        if (last.transfer == TRANSFER_RETURN || last.transfer == TRANSFER_COMPUTED_JUMP ||
            (is_jump(&last) && !part_holds(callee, last.target)))
            return true;
    }
    /* Assembly may run on into the next function. */
    return last.transfer == TRANSFER_NONE;
}

static bool may_return(void *context, const struct instruction *call) {
    struct study *study = context;
    if (!call->target || call->may_be_constant)
        return true;
    if (!map_get(&study->verdicts, call->target)) {
        const struct symbol *symbol = study_symbol_at(study->sources, call->target);
        bool returns = !(symbol && is_final_name(symbol->name)) &&
                       has_way_out(study, part_at(study, call->target, SMALL_CALLEE_SIZE));
        map_put(&study->verdicts, call->target, 1 + returns);
    }
    return map_get(&study->verdicts, call->target) > 1;
}

static int compare_instructions(const void *a, const void *b) {
    return COMPARE(((const struct instruction *)a)->address,
                   ((const struct instruction *)b)->address);
}

/* A jump out of the body is a tail call, unless it enters the middle of other code or that code
 * jumps back into the middle of the body. Then the two are parts of one function. */
static bool add_part(struct study *study, struct code_part own, struct code_part other,
                     uint64_t target, instruction_vector *code) {
    const struct symbol *symbol = symbol_table_find_start(study->sources->symbols, target);
    if (symbol && !strstr(symbol->name, ".cold"))
        return false;
    size_t first = code->count;
    isa_decode_all(study->sources->isa, other, code);
    bool is_part = target != other.address || symbol;
    for (size_t i = first; i < code->count; i++)
        is_part |= is_jump(&code->items[i]) && part_holds(own, code->items[i].target) &&
                   code->items[i].target != own.address;
    if (!is_part)
        code->count = first;
    return is_part;
}

static void add_other_parts(struct study *study, struct code_part own, instruction_vector *code) {
    struct code_part parts[PART_LIMIT] = {own};
    size_t part_count = 1;
    for (size_t i = 0, own_count = code->count; i < own_count && part_count < PART_LIMIT; i++) {
        uint64_t target = code->items[i].target;
        if (!is_jump(&code->items[i]) || part_holds(own, target))
            continue;
        struct code_part other = part_at(study, target, PART_SIZE_LIMIT);
        bool is_new = other.bytes.size > 0;
        for (size_t j = 0; j < part_count; j++)
            is_new &= !part_holds(parts[j], other.address) && !part_holds(other, parts[j].address);
        if (is_new && add_part(study, own, other, target, code))
            parts[part_count++] = other;
    }
    if (part_count > 1)
        vector_sort(code, compare_instructions);
}

static void add_label(struct study *study, const struct instruction *instruction) {
    uint64_t address = instruction->target;
    if (!address || instruction->is_partial ||
        (instruction->may_be_constant && !study->sources->has_fixed_addresses) ||
        map_get(&study->labelled, address))
        return;
    map_put(&study->labelled, address, true);
    const struct symbol *symbol = study_symbol_at(study->sources, address);
    if (symbol)
        vector_push(&study->out->labels,
                    (struct record_label){address, address - symbol->address,
                                          arena_string(&study->out->arena, symbol->name)});
}

static void describe_body(struct study *study, const struct flow *flow, struct record_body *body) {
    struct code_part own = {body->address, body->code};
    AUTO(buffer) struct buffer sizes = {0};
    vector_each (block, &flow->blocks) {
        const struct instruction *first = &flow->instructions.items[block->first];
        const struct instruction *last = &flow->instructions.items[block->end - 1];
        if (part_holds(own, first->address))
            buffer_append_uleb128(&sizes, last->address + last->size - first->address);
    }
    body->block_sizes = arena_bytes(&study->out->arena, buffer_bytes(&sizes));
    vector_each (instruction, &flow->instructions)
        if (part_holds(own, instruction->address) &&
            !(is_jump(instruction) && part_holds(own, instruction->target)))
            add_label(study, instruction);
}

static uint64_t block_address(const struct flow *flow, uint32_t block) {
    return flow->instructions.items[flow->blocks.items[block].first].address;
}

static struct bytes spell_runs(const struct flow *flow, uint32_t loop, struct arena *arena) {
    uint64_t header = block_address(flow, flow->loops.items[loop].header);
    AUTO(buffer) struct buffer runs = {0};
    vector_each (block, &flow->blocks) {
        if (block->loop != loop)
            continue;
        const struct instruction *first = &flow->instructions.items[block->first];
        const struct instruction *last = &flow->instructions.items[block->end - 1];
        buffer_append_sleb128(&runs, (int64_t)(first->address - header));
        buffer_append_uleb128(&runs, last->address + last->size - first->address);
    }
    return arena_bytes(arena, buffer_bytes(&runs));
}

/* Stores the loop and those around it, outermost first. The parts of a function share loops. */
static uint32_t store_loop(struct study *study, const struct studied_body *studied, uint32_t loop) {
    const struct flow *flow = &studied->flow;
    AUTO(vector) VECTOR(uint32_t) chain = {0};
    uint32_t id = 0;
    for (; loop && !id; loop = flow->loops.items[loop].parent) {
        id = map_get(&study->loop_ids, block_address(flow, flow->loops.items[loop].header));
        if (!id)
            vector_push(&chain, loop);
    }
    while (chain.count > 0) {
        uint32_t next = chain.items[--chain.count];
        struct record_loop record = study_loop(studied, study->sources->isa, study->out, next);
        record.runs = spell_runs(flow, next, &study->out->arena);
        record.parent = id;
        record.id = id = study->out->loops.count + 1;
        vector_push(&study->out->loops, record);
        map_put(&study->loop_ids, record.address, id);
    }
    return id;
}

static bool is_pause(const struct isa *isa, const struct instruction *instruction) {
    return !instruction->is_ordinary && isa->describe(isa, instruction).is_pause;
}

static void note_pauses(const struct isa *isa, const struct flow *flow, size_t index,
                        struct record_place *place) {
    const struct instruction *instruction = &flow->instructions.items[index];
    if (instruction->address != place->address)
        return;
    if (is_pause(isa, instruction))
        place->flags |= PLACE_PAUSES;
    else if (index > 0 && is_pause(isa, instruction - 1))
        place->flags |= flow_follows_directly(flow, index) ? PLACE_PAUSES : PLACE_FOLLOWS_PAUSE;
}

static void note_call(struct study *study, const struct instruction *call,
                      struct record_place *place) {
    const struct symbol *symbol =
        call->target ? study_symbol_at(study->sources, call->target) : NULL;
    const char *suffix = symbol ? strrchr(symbol->name, '@') : NULL;
    if (suffix && (strcmp(suffix, "@plt") == 0 || strcmp(suffix, "@got") == 0))
        place->callee = arena_copy(&study->out->arena, symbol->name, suffix - symbol->name);
    else if (!call->is_direct)
        place->flags |= PLACE_CALLS_POINTER;
}

static void complete_place(struct study *study, const struct studied_body *studied,
                           struct record_place *place) {
    const struct flow *flow = &studied->flow;
    size_t index = instruction_find(&flow->instructions, place->address);
    if (index == SIZE_MAX)
        return;
    const struct instruction *instruction = &flow->instructions.items[index];
    uint32_t block = flow->block_of.items[index];
    place->block = block_address(flow, block);
    place->loop = store_loop(study, studied, flow->blocks.items[block].loop);
    note_pauses(study->sources->isa, flow, index, place);
    if (instruction->transfer == TRANSFER_CALL && instruction->address != place->address)
        note_call(study, instruction, place);
    if (instruction->address != place->address || place->address == studied->body->address ||
        !flow_follows_directly(flow, index))
        return;
    place->skid = instruction[-1].size;
    struct record_span cause = study_span_at(studied, instruction[-1].address);
    place->cause_scope = cause.scope;
    place->cause_file = studied->span_count > 0 ? cause.file : place->file;
    place->cause_line = studied->span_count > 0 ? cause.line : place->line;
}

struct record_span study_span_at(const struct studied_body *studied, uint64_t address) {
    const struct record_body *body = studied->body;
    size_t low = 0, high = address - body->address < body->size ? studied->span_count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (studied->spans[middle].address > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low > 0 ? studied->spans[low - 1] : (struct record_span){.scope = body->scope};
}

static void study_body(struct study *study, struct record_body *body, struct range spans,
                       struct range places) {
    struct resolution *out = study->out;
    struct studied_body studied = {body, NULL, spans.end - spans.begin};
    if (studied.span_count > 0)
        studied.spans = &out->spans.items[spans.begin];
    struct code_part own = {body->address, body->code};
    isa_decode_all(study->sources->isa, own, &studied.flow.instructions);
    add_other_parts(study, own, &studied.flow.instructions);
    flow_analyze(&studied.flow, study->sources->isa,
                 &(struct flow_surroundings){study, read_memory, may_return});
    describe_body(study, &studied.flow, body);
    for (size_t i = places.begin; i < places.end; i++)
        if (out->places.items[i].body == body->id)
            complete_place(study, &studied, &out->places.items[i]);
    data_study_body(&study->data, &studied, places);
    flow_deinit(&studied.flow);
}

void study_code(const struct study_sources *sources, struct resolution *resolution) {
    struct study study = {sources, resolution, .data = {sources, resolution}};
    size_t count = resolution->bodies.count;
    AUTO(free) struct range *spans = NEW_ARRAY(struct range, count + 1);
    AUTO(free) struct range *places = NEW_ARRAY(struct range, count + 1);
    for (size_t i = resolution->spans.count; i-- > 0;) {
        struct range *range = &spans[resolution->spans.items[i].body];
        *range = (struct range){i, range->end ?: i + 1};
    }
    for (size_t i = resolution->places.count; i-- > 0;) {
        struct range *range = &places[resolution->places.items[i].body];
        *range = (struct range){i, range->end ?: i + 1};
    }
    /* Cold parts lie before the rest, and the part that has a loop's lines should be the first to
     * store it. */
    for (size_t id = count; id > 0; id--)
        if (resolution->bodies.items[id - 1].code.size > 0)
            study_body(&study, &resolution->bodies.items[id - 1], spans[id], places[id]);
    data_study_finish(&study.data);
    map_deinit(&study.labelled);
    map_deinit(&study.loop_ids);
    map_deinit(&study.verdicts);
}
