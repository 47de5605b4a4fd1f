/* Rules for code without tables. The instructions are followed from the pc to a return, which needs
 * no symbol. Code that never returns is followed from its function's start to the pc instead. */
#include "unwind/cpu.h"
#include "unwind/x86_64/machine.h"

#include "base/cursor.h"

enum {
    MAX_INSTRUCTIONS = 20000, /* for each direction */
    MAX_FORKS = 256,          /* on one path */
    VISITED_BITS = 12,
    MAX_STARTS = 8,
    MAX_ENTRY_SIZE = 128,
    MAX_SCANNED_SIZE = 64 << 10,
    PROBE_SIZE = 4096,
};

/* A depth-first search of the control flow. To need little stack it keeps only the choices of the
 * current path, and runs that path again after a dead end. */
struct search {
    const struct elf_image *image;
    uint64_t start;
    uint64_t goal; /* 0 for any return */
    bool starts_after_call;
    unsigned *budget;
    unsigned fork_count;
    bool jumps[MAX_FORKS];
    uint8_t visited[(1 << VISITED_BITS) / 8]; /* forks, by a hash of their address */
    struct machine machine;
};

struct path {
    uint64_t address;
    unsigned fork_count;
    struct value call_sp; /* at the outermost call so far */
    bool is_in_epilogue;
};

static bool is_call(struct instruction instruction) {
    return instruction.operation == OPERATION_CALL ||
           instruction.operation == OPERATION_CALL_INDIRECT;
}

/* False if another path has been here. */
static bool pass_fork(struct search *search, struct path *path, struct instruction instruction) {
    if (path->fork_count == search->fork_count) {
        unsigned hash = path->address % (1 << VISITED_BITS), bit = 1 << hash % 8;
        if ((search->visited[hash / 8] & bit) || search->fork_count == MAX_FORKS)
            return false;
        search->visited[hash / 8] |= bit;
        search->jumps[search->fork_count++] = instruction.operation == OPERATION_JUMP;
    }
    if (search->jumps[path->fork_count++])
        path->address += instruction.offset;
    return true;
}

/* A PLT's header enters the loader with two words on top of the return address. */
static bool is_lazy_binding(const struct elf_image *image, uint64_t jump) {
    struct bytes before = bytes_slice(elf_image_bytes_at(image, jump - 6), 0, 2);
    return bytes_equal(before, bytes_of("\xff\x35", 2)); /* push offset(%rip) */
}

/* A function calls with its frame in place, so a return at the depth of a call belongs to the next
 * function: the path has run on after a call that does not return. */
static bool is_true_return(const struct search *search, const struct path *path) {
    struct value sp = search->machine.registers[X86_RSP];
    return search->goal == 0 && sp.kind == VALUE_SUM && !value_equal(sp, path->call_sp) &&
           (sp.base != X86_RSP || sp.offset >= 0);
}

static void note_effects(struct path *path, struct instruction instruction, struct value sp) {
    if (is_call(instruction) && (path->call_sp.kind != VALUE_SUM || sp.base != path->call_sp.base ||
                                 sp.offset > path->call_sp.offset))
        path->call_sp = sp;
    if (instruction.operation == OPERATION_POP && instruction.target != NO_REGISTER)
        path->is_in_epilogue = CPU_CALLEE_SAVED & register_bit(instruction.target);
    else if (is_call(instruction) || instruction.operation == OPERATION_PUSH)
        path->is_in_epilogue = false;
}

static bool run_path(struct search *search) {
    struct machine *machine = &search->machine;
    struct path path = {.address = search->start};
    machine_init(machine);
    if (search->starts_after_call)
        path.call_sp = machine->registers[X86_RSP];
    for (; *search->budget > 0; --*search->budget) {
        if (path.address == search->goal)
            return search->goal != 0;
        struct instruction instruction = x86_decode_at(search->image, path.address);
        switch (instruction.operation) {
        case OPERATION_INVALID:
            return false;
        case OPERATION_RETURN:
            return is_true_return(search, &path);
        case OPERATION_JUMP_IMPORTED:
            if (is_lazy_binding(search->image, path.address))
                machine_execute(machine,
                                (struct instruction){OPERATION_MOVE, 0, X86_RSP, X86_RSP, 16});
            return is_true_return(search, &path);
        case OPERATION_JUMP_INDIRECT: /* a tail call, or else a jump table */
            return path.is_in_epilogue && is_true_return(search, &path);
        case OPERATION_JUMP:
        case OPERATION_BRANCH:
            if (!pass_fork(search, &path, instruction))
                return false;
            break;
        default:
            note_effects(&path, instruction, machine->registers[X86_RSP]);
            machine_execute(machine, instruction);
        }
        path.address += instruction.size;
    }
    return false;
}

static bool find_path(struct search *search) {
    while (!run_path(search)) {
        while (search->fork_count > 0 && search->jumps[search->fork_count - 1])
            search->fork_count--;
        if (search->fork_count == 0 || *search->budget == 0)
            return false;
        search->jumps[search->fork_count - 1] = true;
    }
    return true;
}

/* False if the frame would be absurdly large. */
static bool begin_rule(struct rule *rule, unsigned cfa_register, int64_t cfa_offset) {
    if (cfa_offset != (int32_t)cfa_offset)
        return false;
    *rule = (struct rule){RULE_STEP, .cfa_register = cfa_register, .cfa_offset = cfa_offset};
    rule_add(rule, X86_RIP, SAVE_AT_CFA, -8);
    return true;
}

/* At the return, the registers hold the caller's values. */
static bool infer_from_return(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                              struct rule *out) {
    unsigned budget = MAX_INSTRUCTIONS;
    struct search search = {image, pc, .starts_after_call = !is_interrupted, .budget = &budget};
    if (!find_path(&search))
        return false;
    struct value sp = search.machine.registers[X86_RSP];
    if (!begin_rule(out, sp.base, sp.offset + 8LL))
        return false;
    for (unsigned number = 0; number < MACHINE_REGISTER_COUNT; number++) {
        struct value value = search.machine.registers[number];
        if (!(CPU_CALLEE_SAVED & register_bit(number)) || value_equal(value, value_sum(number, 0)))
            continue;
        if (value.kind == VALUE_LOADED && value.base == sp.base)
            rule_add(out, number, SAVE_AT_CFA, (int64_t)value.offset - out->cfa_offset);
        else if (value.kind == VALUE_SUM && value.offset == 0)
            rule_add(out, number, SAVE_IN_REGISTER, value.base);
        else
            rule_add(out, number, SAVE_LOST, 0);
    }
    return true;
}

static bool is_on_stack(struct value value) {
    return value.kind == VALUE_SUM && value.base == X86_RSP;
}

static void add_save_from_start(const struct machine *machine, unsigned number, struct rule *rule) {
    for (unsigned i = 0; i < machine->store_count; i++) {
        const struct store *store = &machine->stores[i];
        if (is_on_stack(store->address) && value_equal(store->value, value_sum(number, 0))) {
            rule_add(rule, number, SAVE_AT_CFA, store->address.offset - 8LL);
            return;
        }
    }
    if (!value_equal(machine->registers[number], value_sum(number, 0)))
        rule_add(rule, number, SAVE_LOST, 0);
}

/* At the start, the registers hold the caller's values. */
static bool infer_from_start(const struct elf_image *image, uint64_t start, uint64_t pc,
                             unsigned *budget, struct rule *out) {
    struct search search = {image, start, .goal = pc};
    search.budget = budget;
    if (!find_path(&search))
        return false;
    const struct value *registers = search.machine.registers;
    unsigned base = is_on_stack(registers[X86_RSP]) ? X86_RSP : X86_RBP;
    if (!is_on_stack(registers[base]) || registers[base].offset > 0 ||
        !begin_rule(out, base, 8LL - registers[base].offset))
        return false;
    for (unsigned number = 0; number < MACHINE_REGISTER_COUNT; number++)
        if (CPU_CALLEE_SAVED & register_bit(number))
            add_save_from_start(&search.machine, number, out);
    return true;
}

/* The last function that starts at or before the address. Its value is 0 if there is none. */
static Elf64_Sym find_symbol(const struct elf_image *image, uint64_t address) {
    struct bytes table = elf_image_section(image, ".symtab").bytes;
    struct cursor cursor =
        cursor_over(table.size ? table : elf_image_section(image, ".dynsym").bytes);
    Elf64_Sym best = {0};
    while (cursor_left(&cursor) > 0) {
        Elf64_Sym symbol;
        cursor_copy(&cursor, &symbol, sizeof symbol);
        /* Assembly often leaves out the type, but a local label may be in mid-function. */
        bool is_function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC ||
                           symbol.st_info == ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE);
        if (is_function && symbol.st_value <= address && symbol.st_value > best.st_value)
            best = symbol;
    }
    return best;
}

static bool ends_block(struct instruction instruction) {
    return instruction.operation == OPERATION_INVALID || instruction.operation == OPERATION_JUMP ||
           instruction.operation == OPERATION_JUMP_INDIRECT ||
           instruction.operation == OPERATION_JUMP_IMPORTED ||
           instruction.operation == OPERATION_RETURN;
}

/* For a call in a function without a symbol, tries the places before it where a function could
 * start. The ABI aligns the stack at every call, so a start in mid-function is off by 8 bytes. */
static bool infer_from_unnamed_start(const struct elf_image *image, uint64_t address, uint64_t pc,
                                     struct rule *out) {
    uint64_t starts[MAX_STARTS];
    unsigned count = 0, budget = MAX_INSTRUCTIONS;
    for (struct instruction previous = {OPERATION_OTHER}; address < pc; budget--) {
        struct instruction instruction = x86_decode_at(image, address);
        if (instruction.size == 0 || budget == 0)
            return false;
        if (ends_block(previous) || (is_call(previous) && instruction.operation == OPERATION_NOP))
            starts[count++ % MAX_STARTS] = address;
        address += instruction.size;
        previous = instruction;
    }
    for (unsigned i = 1; i <= count && i <= MAX_STARTS; i++)
        if (infer_from_start(image, starts[(count - i) % MAX_STARTS], pc, &budget, out) &&
            out->cfa_offset % 16 == 0)
            return true;
    return false;
}

static bool infer_from_symbol(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                              struct rule *out) {
    uint64_t address = is_interrupted ? pc : pc - 1;
    Elf64_Sym symbol = find_symbol(image, address);
    if (symbol.st_value == 0)
        return false;
    unsigned budget = MAX_INSTRUCTIONS;
    if ((symbol.st_size == 0 || address - symbol.st_value < symbol.st_size) &&
        infer_from_start(image, symbol.st_value, pc, &budget, out))
        return true;
    return !is_interrupted && infer_from_unnamed_start(image, symbol.st_value, pc, out);
}

/* The code at a program's entry point takes the stack pointer as the address of its arguments, and
 * runs straight to its calls. Some linkers give a library an entry point too: its first function.
 */
static bool is_in_entry_code(const struct elf_image *image, uint64_t address) {
    if (image->entry == 0 || address - image->entry >= MAX_ENTRY_SIZE)
        return false;
    bool takes_arguments = false;
    for (uint64_t end = image->entry; end - image->entry < MAX_ENTRY_SIZE;) {
        struct instruction instruction = x86_decode_at(image, end);
        end += instruction.size;
        takes_arguments |= instruction.operation == OPERATION_MOVE &&
                           instruction.source == X86_RSP && instruction.target != X86_RBP &&
                           instruction.target != X86_RSP;
        if (takes_arguments && address < end)
            return true;
        bool calls_next_function =
            instruction.operation == OPERATION_CALL && (uint32_t)instruction.offset < 16;
        if (ends_block(instruction) || instruction.operation == OPERATION_BRANCH ||
            calls_next_function)
            break;
    }
    return false;
}

void cpu_infer_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                    struct rule *out) {
    struct rule rule = {RULE_ENTRY};
    if (is_in_entry_code(image, is_interrupted ? pc : pc - 1) ||
        infer_from_return(image, pc, is_interrupted, &rule) ||
        infer_from_symbol(image, pc, is_interrupted, &rule))
        *out = rule;
}

/* Compilers for x86-64 describe every instruction. */
uint64_t cpu_skip_landing_pad(const struct elf_image *image, uint64_t pc) {
    (void)image;
    return pc;
}

void cpu_correct_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                      struct rule *rule) {
    (void)image, (void)pc, (void)is_interrupted, (void)rule;
}

/* Not so with alloca, a realigned stack, or a loop that probes a large frame page by page. */
static bool has_fixed_frame(const struct elf_image *image, uint64_t start, uint64_t end) {
    for (uint64_t address = start; address < end;) {
        struct instruction instruction = x86_decode_at(image, address);
        if (instruction.size == 0)
            return false;
        address += instruction.size;
        struct machine machine;
        machine_init(&machine);
        machine_execute(&machine, instruction);
        struct value sp = machine.registers[X86_RSP];
        bool is_probe = sp.base == X86_RSP && sp.offset == -PROBE_SIZE;
        if (sp.kind != VALUE_SUM || (sp.base != X86_RSP && sp.base != X86_RBP) || is_probe)
            return false;
    }
    return true;
}

bool cpu_infer_frame_size(const struct elf_image *image, uint64_t start, uint64_t end, uint64_t pc,
                          uint64_t *out) {
    unsigned budget = MAX_INSTRUCTIONS;
    struct search search = {image, start, .goal = pc, .budget = &budget};
    if (end - start > MAX_SCANNED_SIZE || !has_fixed_frame(image, start, end) ||
        !find_path(&search))
        return false;
    struct value sp = search.machine.registers[X86_RSP], link = search.machine.registers[X86_RBP];
    *out = (int64_t)link.offset - sp.offset;
    return is_on_stack(sp) && is_on_stack(link) && link.offset >= sp.offset;
}
