/* What becomes of the result of a call. It is followed through the registers and the stack slots
 * that it is copied to, along one path to each block, until a variable holds it. */
#include "base/memory.h"
#include "binary/data/data_study.h"
#include "binary/dwarf/debug_info.h"

enum { SLOT_LIMIT = 4, INSTRUCTION_LIMIT = 1024, QUESTION_LIMIT = 48 };

static const char *const allocators[] = {
    "*malloc", "*calloc", "*realloc", "*reallocarray", "*aligned_alloc", "*memalign",
    "valloc",  "mmap",    "mmap64",   "mremap",        "_Zn[wa][mj]*",   NULL};

/* These return their first argument. */
static const char *const fillers[] = {"memset", "memcpy", "memmove", "strcpy", "__mem*_chk", NULL};

/* Where the result is, before an instruction. */
struct holders {
    size_t instruction;
    uint64_t registers;
    struct address_form slots[SLOT_LIMIT]; /* unused ones have no base */
};

/* How well a name tells the block from others; the lowest is best. */
enum { RANK_OF_MEMBER = 1000, RANK_OF_NOTHING = 1 << 30 };

struct pursuit {
    struct data_study *study;
    struct record_receiver receiver;
    unsigned rank, questions;
    uint64_t kept_at; /* an address of static data, or 0 */
};

static void note_type(struct data_study *study, Dwarf_Die pointer, struct record_receiver *out) {
    struct pointee pointee;
    if (*out->type || !dwarf_find_pointee(study->index, pointer, &pointee))
        return;
    AUTO(buffer) struct buffer members = {0};
    if (dwarf_list_members(study->index, &pointee, &members))
        out->flags |= RECEIVER_MAY_BE_HEADER;
    out->type = arena_string(&study->out->arena, pointee.name);
    out->type_size = pointee.size;
    out->members = arena_bytes(&study->out->arena, buffer_bytes(&members));
}

static void note_name(struct pursuit *pursuit, const char *name, unsigned rank) {
    if (rank >= pursuit->rank || dwarf_is_reserved(name) || strcmp(name, "this") == 0)
        return;
    pursuit->rank = rank;
    pursuit->receiver.variable = arena_string(&pursuit->study->out->arena, name);
}

static void ask_registers(struct pursuit *pursuit, const struct holders *holders) {
    if ((pursuit->rank == 0 && *pursuit->receiver.type) || pursuit->questions++ >= QUESTION_LIMIT)
        return;
    AUTO(vector) local_vector locals = {0};
    data_study_locals(pursuit->study, holders->instruction, &locals);
    vector_each (local, &locals) {
        if (local->is_in_memory || local->offset != 0 ||
            local->number >= ASSIGNMENT_REGISTER_LIMIT ||
            !(holders->registers & REGISTER_SET(local->number)))
            continue;
        AUTO(descent) struct descent piece = {pursuit->study->index, false, local->type,
                                              local->start};
        descent_run(&piece);
        AUTO(free) char *name = string_format("%s%.*s", local->name, (int)piece.sure_length,
                                              buffer_string(&piece.path));
        note_name(pursuit, name, local->depth);
        note_type(pursuit->study, piece.type, &pursuit->receiver);
    }
}

static void note_store(struct pursuit *pursuit, size_t instruction) {
    struct address_form form = pursuit->study->code.of[instruction].form;
    struct field field;
    if (!form.base && !form.index) {
        pursuit->kept_at = pursuit->kept_at ?: (uint64_t)form.displacement;
    } else if (pursuit->questions++ < QUESTION_LIMIT &&
               field_find(pursuit->study, instruction, &field)) {
        note_name(pursuit, field.name, field.is_local ? field.depth : RANK_OF_MEMBER);
        if (field.is_whole)
            note_type(pursuit->study, field.type, &pursuit->receiver);
    }
}

static struct address_form *find_slot(struct holders *holders, struct address_form form) {
    for (struct address_form *slot = holders->slots; slot < holders->slots + SLOT_LIMIT; slot++)
        if (!form.index && slot->base == form.base && slot->displacement == form.displacement)
            return slot;
    return NULL;
}

static bool is_held(struct holders *holders, const struct assignment *own) {
    if (own->calculation != CALCULATION_COPY)
        return false;
    return own->left.kind == TERM_MEMORY
               ? own->form.base && find_slot(holders, own->form)
               : own->left.kind == TERM_REGISTER &&
                     (holders->registers & REGISTER_SET(own->left.number));
}

static bool leaves_function(const struct flow *flow, const struct instruction *instruction) {
    return instruction->transfer == TRANSFER_JUMP &&
           instruction_find(&flow->instructions, instruction->target) == SIZE_MAX;
}

/* Moves past one instruction. */
static void step(struct pursuit *pursuit, struct holders *holders) {
    const struct assignments *code = &pursuit->study->code;
    const struct assignment *own = &code->of[holders->instruction];
    const struct instruction *instruction = &code->flow->instructions.items[holders->instruction];
    uint64_t result = REGISTER_SET(code->isa->result_register);
    bool is_filled = instruction->transfer != TRANSFER_NONE &&
                     (holders->registers & REGISTER_SET(code->isa->argument_register)) &&
                     data_study_calls(pursuit->study, instruction, fillers);
    bool is_tail_call = leaves_function(code->flow, instruction) ||
                        (instruction->transfer == TRANSFER_RETURN && instruction->target);
    if (is_tail_call ? is_filled
                     : instruction->transfer == TRANSFER_RETURN && (holders->registers & result))
        pursuit->receiver.flags |= RECEIVER_RETURNS;

    bool is_copied = is_held(holders, own);
    if (own->stores && find_slot(holders, own->form))
        *find_slot(holders, own->form) = (struct address_form){0};
    struct address_form *room = find_slot(holders, (struct address_form){0});
    if (own->stores && is_copied && room && assignments_is_slot(code, own->form))
        *room = own->form;
    if (own->stores && is_copied)
        note_store(pursuit, holders->instruction);
    holders->registers &= ~own->writes;
    if (is_copied && own->target.kind == TERM_REGISTER)
        holders->registers |= REGISTER_SET(own->target.number);
    holders->registers |= is_filled ? result : 0;
    holders->instruction++;
}

static void pursue(struct pursuit *pursuit, size_t call) {
    const struct assignments *code = &pursuit->study->code;
    const struct flow *flow = code->flow;
    AUTO(free) bool *is_queued = NEW_ARRAY(bool, flow->blocks.count);
    AUTO(vector) VECTOR(struct holders) queue = {0};
    vector_push(&queue, (struct holders){call + 1, REGISTER_SET(code->isa->result_register)});
    for (size_t next = 0, steps = 0; next < queue.count && steps < INSTRUCTION_LIMIT; next++) {
        struct holders holders = queue.items[next];
        const struct flow_block *block =
            &flow->blocks.items[flow->block_of.items[next == 0 ? call : holders.instruction]];
        for (uint64_t asked = 0; holders.instruction < block->end; steps++) {
            bool is_call = flow->instructions.items[holders.instruction].transfer == TRANSFER_CALL;
            if (holders.registers && (holders.registers != asked || is_call))
                ask_registers(pursuit, &holders);
            asked = holders.registers;
            step(pursuit, &holders);
        }
        for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++) {
            uint32_t successor = flow->successors.items[edge];
            holders.instruction = flow->blocks.items[successor].first;
            if (!is_queued[successor])
                vector_push(&queue, holders);
            is_queued[successor] = true;
        }
    }
}

void receiver_add(struct data_study *study, size_t call, uint64_t address) {
    struct pursuit pursuit = {study, {address, 0, "", ""}, RANK_OF_NOTHING};
    if (data_study_calls(study, &study->code.flow->instructions.items[call], allocators))
        pursuit.receiver.flags = RECEIVER_CALLS_ALLOCATOR;
    pursue(&pursuit, call);
    if (pursuit.kept_at)
        vector_push(&study->kept_results,
                    (struct kept_result){pursuit.kept_at, study->out->receivers.count});
    vector_push(&study->out->receivers, pursuit.receiver);
}

static int compare_kept_results(const void *a, const void *b) {
    return COMPARE(((const struct kept_result *)a)->address,
                   ((const struct kept_result *)b)->address);
}

/* A variable that outlives the call names the block best. All are found in one pass over DWARF. */
void receivers_finish(struct data_study *study) {
    size_t count = study->kept_results.count;
    vector_sort(&study->kept_results, compare_kept_results);
    AUTO(free) struct data_name *names = NEW_ARRAY(struct data_name, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i].address = study->kept_results.items[i].address;
    if (study->index)
        debug_info_name_data(study->sources->debug_info, names, count);
    struct arena *arena = &study->out->arena;
    for (size_t i = 0; i < count; i++) {
        struct record_receiver *receiver =
            &study->out->receivers.items[study->kept_results.items[i].receiver];
        const struct symbol *symbol = symbol_table_find(study->sources->data, names[i].address);
        if (names[i].variable) {
            receiver->variable = arena_format(arena, "%s%.*s", names[i].variable,
                                              (int)names[i].sure_length, names[i].path);
            note_type(study, names[i].type, receiver);
        } else if (symbol && symbol->address == names[i].address) {
            receiver->variable = demangle(symbol->name, arena).name;
        }
    }
}
