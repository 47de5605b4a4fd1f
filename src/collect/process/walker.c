#include "collect/process/walker.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "collect/process/walk.h"

#include <linux/perf_event.h>

void walker_init(struct walker *walker, struct recorder *recorder, struct modules *modules) {
    *walker = (struct walker){
        .recorder = recorder,
        .modules = modules,
        .cache = {memory_alloc(1, WALK_CACHE_BYTES), WALK_CACHE_BYTES},
        .addresses = NEW_ARRAY(uint64_t, WALK_FRAME_LIMIT),
        .places = NEW_ARRAY(struct unwind_place, WALK_FRAME_LIMIT),
        .managed = {modules},
    };
}

void walker_deinit(struct walker *walker) {
    free(walker->cache.memory);
    free(walker->addresses);
    free(walker->places);
    managed_deinit(&walker->managed);
}

/* With these frames at hand, a copy that ends in `main` is enough for a complete stack. */
static void keep_start_frames(struct walker *walker, struct process *process,
                              const struct unwind_target *target, size_t count) {
    const struct walk *walk = target->context;
    size_t index = walk_find_new_start(walk, walker->addresses, count);
    if (index == 0)
        return;
    struct unwind_result caller =
        unwind_stack(target, target->registers, walker->cache, walker->addresses, index + 1);
    uint64_t address = caller.last_sp - 2 * sizeof(uint64_t); /* with main's link and return */
    uint64_t offset = address - target->registers->values[CPU_SP];
    struct bytes stack = walk->snapshot->stack;
    if (offset >= stack.size)
        return;
    struct start_frames *kept = &process->start_frames;
    *kept = (struct start_frames){walker->addresses[index], address,
                                  MIN(sizeof kept->bytes, stack.size - offset)};
    memcpy(kept->bytes, stack.data + offset, kept->size);
    process->revision++;
}

static uint32_t push_user_frame(struct walker *walker, const struct process *process,
                                uint32_t stack, struct guest_frame frame) {
    uint64_t offset = MARKER_UNKNOWN;
    struct module *module = walk_locate(walker->modules, process, frame.address, &offset);
    frame.clock_ns = walker->clock_ns;
    if (!module || !module->file.image.file.data || walk_is_claimed(process, module, frame.address))
        guests_each (guest, &process->guests)
            if (guest->push && guest->push(guest, &frame, &stack))
                return stack;
    return recorder_push_frame(walker->recorder, stack,
                               module ? modules_id_of(walker->modules, module) : 0, offset);
}

static uint32_t push_kernel_frame(struct walker *walker, uint32_t stack, uint64_t address) {
    struct modules *modules = walker->modules;
    const struct range *range = range_table_find(&modules->kernel_code, address);
    struct module *module = range ? modules->all.items[range->value] : modules_kernel(modules);
    return recorder_push_frame(walker->recorder, stack, modules_id_of(modules, module), address);
}

uint32_t walker_push_kernel_frames(struct walker *walker, uint32_t stack, struct bytes chain) {
    size_t count = 0;
    for (struct cursor cursor = cursor_over(chain); cursor_left(&cursor) > 0;) {
        uint64_t address = cursor_u64(&cursor);
        if (address >= PERF_CONTEXT_MAX || count == WALK_FRAME_LIMIT)
            continue;
        walker->addresses[count] = address - (count > 0);
        count++;
    }
    while (count > 0)
        stack = push_kernel_frame(walker, stack, walker->addresses[--count]);
    return stack;
}

static bool is_same_function(struct module *module, uint64_t offset, uint64_t other_offset) {
    const struct elf_image *image = &module->file.image;
    uint64_t address, other;
    return elf_image_address_of(image, offset, &address) &&
           elf_image_address_of(image, other_offset, &other) &&
           unwind_is_same_function(module_unwind_tables(module), address, other);
}

/* The callers of `whole`, if the `count` frames that were just walked agree with it; else 0. */
static uint32_t callers_that_fit(struct walker *walker, const struct process *process, size_t count,
                                 uint32_t whole) {
    uint32_t stack = whole;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset;
        struct module *module =
            walk_locate(walker->modules, process, walker->addresses[i], &offset);
        if (!module || !stack)
            return 0;
        struct recorded_frame frame = recorder_innermost_frame(walker->recorder, stack);
        if (frame.module != module->record.id ||
            !(frame.offset == offset || (i == 0 && is_same_function(module, offset, frame.offset))))
            return 0;
        stack = frame.parent;
    }
    return recorder_innermost_frame(walker->recorder, whole).parent;
}

static struct unwind_result walk_frames(struct walker *walker, struct process *process,
                                        const struct unwind_target *target) {
    struct walk *walk = target->context;
    const struct snapshot *snapshot = walk->snapshot;
    struct unwind_result result;
    do {
        guests_update(&walker->runtimes, walker->modules, process);
        walk->met_unknown_code = walk->ran_off_copy = false;
        result = unwind_stack(target, &snapshot->registers, walker->cache, walker->addresses,
                              WALK_FRAME_LIMIT);
    } while (!result.is_complete && walk->met_unknown_code && snapshot->find_more_code &&
             snapshot->find_more_code(snapshot->context));
    walker->ran_off_copy = !result.is_complete && walk->ran_off_copy;
    walker->reach = walk->reach;
    return result;
}

static uint32_t push_user_frames(struct walker *walker, const struct unwind_target *target,
                                 struct unwind_result result) {
    const struct walk *walk = target->context;
    struct overlay *overlay = walk->snapshot->overlay;
    if (overlay && !overlay->fit(overlay, walker->places, result))
        overlay = NULL;
    uint32_t stack =
        result.is_complete ? 0 : recorder_marker_stack(walker->recorder, MARKER_TRUNCATED);
    if (overlay && overlay->push(overlay, result.count, &stack))
        stack = recorder_push_frame(walker->recorder, stack, 0, MARKER_UNKNOWN);
    for (size_t i = result.count; i-- > 0;)
        if (!overlay || !overlay->push(overlay, i, &stack))
            stack = push_user_frame(
                walker, walk->process, stack,
                (struct guest_frame){walker->addresses[i], .place = &walker->places[i],
                                     .target = target, .registers = target->registers});
    return stack;
}

static uint32_t unwind_user_frames(struct walker *walker, struct process *process,
                                   const struct snapshot *snapshot) {
    const struct unwind_registers *registers = &snapshot->registers;
    struct walk walk = {walker->modules, process, snapshot, walker->clock_ns};
    struct unwind_target target = walk_target(&walk);
    target.places = walker->places;
    struct unwind_result result = walk_frames(walker, process, &target);
    if (!result.is_complete && snapshot->known_frame_count >= MAX(result.count, 1))
        return 0;
    if (result.is_complete)
        keep_start_frames(walker, process, &target, result.count);
    if (result.count == 0) {
        walker->places[0] =
            (struct unwind_place){registers->values[CPU_PC], .is_interrupted = true};
        walker->addresses[result.count++] = registers->values[CPU_PC];
    }
    walk_restore_call(snapshot, &walker->places[0]);
    walker->addresses[0] = snapshot->precise_address ?: walker->addresses[0];
    for (size_t i = 0; i < COUNT_OF(snapshot->nearby_stacks) && !result.is_complete; i++) {
        uint32_t callers =
            callers_that_fit(walker, process, result.count, snapshot->nearby_stacks[i]);
        if (callers)
            return push_user_frame(walker, process, callers,
                                   (struct guest_frame){walker->addresses[0]});
    }
    return push_user_frames(walker, &target, result);
}

static uint32_t finish_scouted(struct walker *walker, const struct process *process,
                               const struct scouted_walk *scouted) {
    walker->reach = scouted->reach;
    walker->scouted_count++;
    uint32_t stack = scouted->stack;
    for (size_t i = scouted->new_count; i-- > 0;)
        stack = push_user_frame(walker, process, stack,
                                (struct guest_frame){scouted->new_addresses[i]});
    return stack;
}

uint32_t walker_unwind_user(struct walker *walker, struct process *process,
                            const struct snapshot *snapshot) {
    walker->ran_off_copy = false;
    walker->reach = 0;
    const struct scouted_walk *scouted = snapshot->scouted;
    if (scouted && scouted->process == process->id && scouted->revision == process->revision)
        return finish_scouted(walker, process, scouted);
    /* Inside exec the registers still belong to a program that is gone. */
    bool is_between_programs =
        snapshot->kernel_chain.size > 0 &&
        !range_table_find(&process->code, snapshot->registers.values[CPU_PC]);
    return !snapshot->registers.known || is_between_programs
               ? recorder_marker_stack(walker->recorder, MARKER_KERNEL)
               : unwind_user_frames(walker, process, snapshot);
}

uint32_t walker_unwind(struct walker *walker, struct process *process,
                       const struct snapshot *snapshot) {
    return walker_push_kernel_frames(walker, walker_unwind_user(walker, process, snapshot),
                                     snapshot->kernel_chain);
}

uint32_t walker_push_frame(struct walker *walker, struct process *process, uint32_t parent,
                           uint64_t address, bool is_in_kernel) {
    if (is_in_kernel)
        return push_kernel_frame(walker, parent, address);
    guests_update(&walker->runtimes, walker->modules, process);
    return push_user_frame(walker, process, parent, (struct guest_frame){address});
}

uint32_t walker_single_frame(struct walker *walker, struct process *process, uint64_t address,
                             bool is_in_kernel) {
    return walker_push_frame(walker, process, 0, address, is_in_kernel);
}
