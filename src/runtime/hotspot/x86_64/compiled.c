/* A compiled method's frame has a fixed size, with the caller's %rbp below the return address.
 * Where it is being built or taken down, and in stubs, the instructions ahead tell the rest. */
#include "runtime/hotspot/x86_64/operands.h"

enum {
    MAX_RETURN_MOVE = 5,
    MAX_STRAIGHT_RUN = 96,
    MAX_SEARCH_STEPS = 4096,
    MAX_FORKS = 64,
    VISITED_BITS = 12
};

static struct hotspot_operand operand_of(struct value value) {
    return value.kind == VALUE_SUM      ? sum(value.base, value.offset)
           : value.kind == VALUE_LOADED ? loaded(value.base, value.offset)
                                        : (struct hotspot_operand){0};
}

/* `size` bytes above `bottom` lies the caller's frame. */
static struct hotspot_exit sized_exit(struct value bottom, int32_t size, bool has_saved_fp) {
    int32_t top;
    if (bottom.kind != VALUE_SUM || __builtin_add_overflow(bottom.offset, size, &top) || top < 8)
        return (struct hotspot_exit){0};
    return (struct hotspot_exit){{loaded(bottom.base, top - 8)},
                                 sum(bottom.base, top),
                                 has_saved_fp ? loaded(bottom.base, top - 16) : sum(X86_RBP, 0)};
}

static struct hotspot_exit frameless_exit(void) {
    return sized_exit(value_sum(X86_RSP, 0), 8, false);
}

/* The machine has run until only the return address is left. */
static struct hotspot_exit returning_exit(const struct machine *machine) {
    struct hotspot_exit exit = sized_exit(machine->registers[X86_RSP], 8, false);
    exit.fp = operand_of(machine->registers[X86_RBP]);
    return exit;
}

static bool saves_fp(struct instruction instruction) {
    return instruction.source == X86_RBP &&
           (instruction.operation == OPERATION_PUSH ||
            (instruction.operation == OPERATION_STORE && instruction.target == X86_RSP));
}

static struct hotspot_exit prologue_exit(const struct hotspot_blob *blob, uint64_t pc) {
    struct machine machine;
    machine_init(&machine);
    bool has_saved_fp = true;
    for (unsigned i = 0; pc < blob->frame_complete; i++) {
        struct instruction instruction = x86_decode(code_from(blob, pc));
        if (instruction.size == 0 || i == MAX_STRAIGHT_RUN)
            return (struct hotspot_exit){0};
        if (instruction.operation == OPERATION_RETURN) /* a short cut, as in Object.hashCode */
            return returning_exit(&machine);
        has_saved_fp &= !saves_fp(instruction);
        machine_execute(&machine, instruction);
        pc += instruction.size;
    }
    return sized_exit(machine.registers[X86_RSP], (int32_t)blob->frame_size, has_saved_fp);
}

/* Either an epilogue lies ahead, or at most the end of a detour that pushed something. */
static struct hotspot_exit body_exit(const struct hotspot_blob *blob, uint64_t pc) {
    struct machine machine;
    machine_init(&machine);
    int32_t pushed = 0;
    bool follows_pop = hotspot_field(code_from(blob, pc - 1), 0, 1) == 0x5d;
    for (unsigned i = 0; i < MAX_STRAIGHT_RUN; i++) {
        struct instruction instruction = x86_decode(code_from(blob, pc));
        enum operation operation = instruction.operation;
        machine_execute(&machine, instruction);
        pc += instruction.size;
        bool leaves = operation == OPERATION_JUMP && !code_from(blob, pc + instruction.offset).size;
        if (operation == OPERATION_RETURN || operation == OPERATION_LEAVE ||
            (operation == OPERATION_POP && instruction.target == X86_RBP) ||
            (leaves && i == 0 && follows_pop))
            return returning_exit(&machine);
        struct value sp = machine.registers[X86_RSP];
        if (operation == OPERATION_INVALID || operation == OPERATION_JUMP ||
            operation == OPERATION_JUMP_INDIRECT || sp.kind != VALUE_SUM || sp.base != X86_RSP ||
            (operation == OPERATION_PUSH && instruction.source == X86_RBP) ||
            (operation == OPERATION_CALL && hotspot_has_point(blob, pc)))
            break;
        pushed = MAX(pushed, sp.offset);
    }
    if (blob->kind == BLOB_NATIVE_WRAPPER)
        return linked_exit();
    return sized_exit(value_sum(X86_RSP, pushed), (int32_t)blob->frame_size, true);
}

static struct hotspot_exit method_exit(const struct hotspot_blob *blob, uint64_t pc,
                                       bool is_interrupted) {
    if (blob->frame_size == 0 || pc <= blob->verified_entry)
        return frameless_exit();
    if (!is_interrupted && blob->kind == BLOB_NATIVE_WRAPPER)
        return linked_exit();
    if (!is_interrupted && hotspot_has_point(blob, pc))
        return sized_exit(value_sum(X86_RSP, 0), (int32_t)blob->frame_size, true);
    return pc < blob->frame_complete ? prologue_exit(blob, pc) : body_exit(blob, pc);
}

struct path {
    uint64_t pc;
    struct machine machine;
    struct value link; /* the last value of %rbp that was an address on the stack */
    bool has_popped_return;
};

/* A depth-first search for a way out of a stub. */
struct search {
    const struct hotspot_blob *blob;
    enum operation goal;
    struct path forks[MAX_FORKS];
    unsigned fork_count, step_count;
    uint8_t visited[(1 << VISITED_BITS) / 8];
};

/* A stub that saves all registers loads %rbp again before it leaves, with the value that it had. */
static void execute(struct path *path, struct instruction instruction) {
    struct value *fp = &path->machine.registers[X86_RBP];
    if (fp->kind == VALUE_SUM)
        path->link = *fp;
    else if (instruction.operation == OPERATION_LEAVE)
        *fp = path->link;
    if (instruction.operation == OPERATION_POP || instruction.operation == OPERATION_LEAVE)
        path->has_popped_return =
            instruction.operation == OPERATION_POP && instruction.target != X86_RBP;
    machine_execute(&path->machine, instruction);
    path->pc += instruction.size;
}

static bool follow(struct search *search, struct path *path) {
    while (search->step_count++ < MAX_SEARCH_STEPS) {
        struct instruction instruction = x86_decode(code_from(search->blob, path->pc));
        enum operation operation = instruction.operation;
        if (operation == search->goal)
            return true;
        if (operation == OPERATION_INVALID || operation >= OPERATION_JUMP_INDIRECT)
            return false;
        execute(path, instruction);
        if (operation != OPERATION_JUMP && operation != OPERATION_BRANCH)
            continue;
        unsigned hash = path->pc % (1 << VISITED_BITS), bit = 1 << hash % 8;
        if (search->visited[hash / 8] & bit)
            return false;
        search->visited[hash / 8] |= bit;
        if (operation == OPERATION_BRANCH && search->fork_count < MAX_FORKS)
            search->forks[search->fork_count++] = *path;
        path->pc += instruction.offset;
    }
    return false;
}

static bool run_until(const struct hotspot_blob *blob, uint64_t pc, enum operation goal,
                      struct path *out) {
    struct search search = {blob, goal, {{pc}}, 1};
    machine_init(&search.forks[0].machine);
    while (search.fork_count > 0) {
        *out = search.forks[--search.fork_count];
        if (follow(&search, out) && out->machine.registers[X86_RSP].kind == VALUE_SUM)
            return true;
    }
    return false;
}

/* While an adapter moves the return address, a stale one may lie on top of the stack. */
static bool holds_return_in_rax(const struct hotspot_blob *blob, uint64_t pc) {
    for (unsigned i = 0; i < MAX_RETURN_MOVE; i++) {
        struct instruction instruction = x86_decode(code_from(blob, pc));
        enum operation operation = instruction.operation;
        if (operation == OPERATION_PUSH ||
            (operation == OPERATION_STORE && instruction.target == X86_RSP))
            return instruction.source == X86_RAX && instruction.offset == 0;
        if (operation == OPERATION_INVALID || operation >= OPERATION_CALL ||
            (operation != OPERATION_OTHER && instruction.target == X86_RAX))
            return false;
        pc += instruction.size;
    }
    return false;
}

/* Towards the interpreter, an adapter leaves its caller's stack pointer in %r13. From the
 * interpreter, the frame pointer is all that counts. */
static struct hotspot_exit adapter_exit(const struct hotspot_blob *blob, uint64_t pc) {
    struct hotspot_exit exit = {{loaded(X86_RSP, 0), sum(X86_RAX, 0)}, .fp = sum(X86_RBP, 0)};
    if (holds_return_in_rax(blob, pc))
        exit.pcs[0] = exit.pcs[1];
    struct path path;
    if (run_until(blob, pc, OPERATION_JUMP_INDIRECT, &path))
        exit.sp = operand_of(path.machine.registers[X86_R13]);
    return exit;
}

static struct hotspot_exit stub_exit(const struct hotspot_blob *blob, uint64_t pc,
                                     bool is_interrupted) {
    struct path path;
    if (run_until(blob, pc, OPERATION_RETURN, &path))
        return returning_exit(&path.machine);
    if (blob->frame_size > 0 && !is_interrupted)
        return sized_exit(value_sum(X86_RSP, 0), (int32_t)blob->frame_size, true);
    /* One that resolves a call jumps on to the method. One that passes an exception on drops the
     * return address, and jumps to the caller's handler. */
    if (!run_until(blob, pc, OPERATION_JUMP_INDIRECT, &path) ||
        (blob->frame_size == 0 && !path.has_popped_return))
        return (struct hotspot_exit){0};
    if (path.has_popped_return)
        machine_execute(&path.machine,
                        (struct instruction){OPERATION_MOVE, 0, X86_RSP, X86_RSP, -8});
    return returning_exit(&path.machine);
}

struct hotspot_exit hotspot_blob_exit(const struct hotspot_vm *vm, const struct hotspot_blob *blob,
                                      uint64_t pc, bool is_interrupted) {
    switch (blob->kind) {
    case BLOB_COMPILED:
    case BLOB_NATIVE_WRAPPER:
        return method_exit(blob, pc, is_interrupted);
    case BLOB_ADAPTER:
        return is_interrupted ? adapter_exit(blob, pc) : (struct hotspot_exit){0};
    case BLOB_FRAMELESS:
        return frameless_exit();
    default:
        return pc == vm->call_stub_return ? linked_exit() : stub_exit(blob, pc, is_interrupted);
    }
}

bool hotspot_follows_call(const struct hotspot_blob *blob, uint64_t pc) {
    static const unsigned sizes[] = {5, 3, 2};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct instruction call = x86_decode(code_from(blob, pc - sizes[i]));
        if (call.size == sizes[i] &&
            (call.operation == OPERATION_CALL || call.operation == OPERATION_CALL_INDIRECT))
            return true;
    }
    return false;
}
