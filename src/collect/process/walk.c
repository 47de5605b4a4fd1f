#include "collect/process/walk.h"

#include "base/cursor.h"

enum {
    MAX_FRAME_SIZE = 8 << 20, /* what lies further up is on another stack */
    MAX_ENTRY_CODE_SIZE = 64,
    MAX_START_FRAMES = 3, /* _start, __libc_start_main and __libc_start_call_main */
};

bool walk_is_claimed(const struct process *process, const struct module *module, uint64_t address) {
    if (!process->guests.has_claims)
        return false;
    guests_each (guest, &process->guests)
        if (guest->claims && guest->claims(guest, module, address))
            return true;
    return false;
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out) {
    struct walk *walk = context;
    uint64_t offset;
    struct module *module = walk_locate(walk->modules, walk->process, address, &offset);
    walk->met_unknown_code |= !module;
    if (!module)
        return false;
    if (walk->only_reads && !module->unwind) {
        walk->gave_up = true;
        return false;
    }
    *out = (struct unwind_code){NULL, address};
    if (module->record.kind == MODULE_ANONYMOUS || walk_is_claimed(walk->process, module, address))
        return true;
    out->module = module->unwind ?: module_unwind_tables(module);
    /* Compiled code whose file we lack need not keep a frame pointer: the walk stops there. */
    return out->module && elf_image_address_of(&module->file.image, offset, &out->address);
}

void walk_restore_call(const struct snapshot *snapshot, struct unwind_place *place) {
    if (snapshot->is_at_call && place->is_interrupted &&
        place->sp == snapshot->registers.values[CPU_SP]) {
        place->pc++;
        place->is_interrupted = false;
    }
}

static enum unwind_verdict step_generated(const struct unwind_target *target,
                                          struct unwind_place *place) {
    const struct walk *walk = target->context;
    walk_restore_call(walk->snapshot, place);
    enum unwind_verdict verdict = UNWIND_UNKNOWN;
    guests_each (guest, &walk->process->guests)
        if (verdict == UNWIND_UNKNOWN && guest->step)
            verdict = guest->step(guest, target, walk->clock_ns, place);
    return verdict;
}

static inline bool word_at(struct bytes memory, uint64_t offset, uint64_t *out) {
    struct cursor cursor = cursor_over(memory);
    cursor_seek(&cursor, offset);
    *out = cursor_u64(&cursor);
    return !cursor.failed;
}

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    struct walk *walk = context;
    const struct start_frames *start = &walk->process->start_frames;
    const struct snapshot *snapshot = walk->snapshot;
    uint64_t offset = address - snapshot->registers.values[CPU_SP];
    if (word_at(snapshot->stack, offset, out)) {
        walk->reach = MAX(walk->reach, offset + sizeof *out);
        return true;
    }
    if ((snapshot->read_word && snapshot->read_word(snapshot->context, address, out)) ||
        word_at(bytes_of(start->bytes, start->size), address - start->address, out))
        return true;
    walk->ran_off_copy |= offset < MAX_FRAME_SIZE;
    return false;
}

struct unwind_target walk_target(struct walk *walk) {
    return (struct unwind_target){.context = walk,
                                  .find_code = find_code,
                                  .read_word = read_word,
                                  .linked_returns = walk->snapshot->linked_returns,
                                  .step_generated = step_generated,
                                  .registers = &walk->snapshot->registers};
}

/* The stack must go from the program's entry point through libc and back. */
static size_t find_caller_of_main(const struct walk *walk, const uint64_t *addresses,
                                  size_t count) {
    const struct modules *modules = walk->modules;
    uint64_t offset, address;
    const struct module *program =
        walk_locate(modules, walk->process, addresses[count - 1], &offset);
    if (!program || !elf_image_address_of(&program->file.image, offset, &address) ||
        address - program->file.image.entry > MAX_ENTRY_CODE_SIZE)
        return 0;
    for (size_t depth = 1; depth < count && depth <= MAX_START_FRAMES; depth++)
        if (walk_locate(modules, walk->process, addresses[count - 1 - depth], &offset) == program)
            return depth > 1 ? count - depth : 0;
    return 0;
}

size_t walk_find_new_start(const struct walk *walk, const uint64_t *addresses, size_t count) {
    size_t index = find_caller_of_main(walk, addresses, count);
    return addresses[index] == walk->process->start_frames.call_address ? 0 : index;
}
