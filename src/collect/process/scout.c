#include "collect/process/scout.h"

#include "base/memory.h"
#include "collect/process/walk.h"

void scout_deinit(struct scout *scout) {
    free(scout->cache.memory);
    free(scout->addresses);
}

static bool is_settled(const struct walker *walker, const struct process *process) {
    const struct guests *guests = &process->guests;
    return process->id && guests_are_current(guests, &walker->runtimes) && !guests->has_claims;
}

/* From the root inwards, for as long as the frames are known. */
static bool find_interned(const struct walker *walker, const struct process *process,
                          struct scouted_walk *out) {
    for (size_t i = out->new_count; i-- > 0;) {
        uint64_t offset;
        const struct module *module =
            walk_locate(walker->modules, process, out->new_addresses[i], &offset);
        if (!module || !module->file.image.file.data)
            return false;
        uint32_t inner =
            i + 1 == out->new_count && module->record.id
                ? recorder_find_frame(walker->recorder, out->stack, module->record.id, offset)
                : 0;
        if (inner) {
            out->stack = inner;
            out->new_count--;
        }
    }
    return true;
}

bool scout_walk(struct scout *scout, const struct walker *walker, const struct process *process,
                const struct snapshot *snapshot, struct scouted_walk *out) {
    if (!is_settled(walker, process))
        return false;
    if (!scout->addresses) {
        scout->cache = (struct unwind_cache){memory_alloc(1, WALK_CACHE_BYTES), WALK_CACHE_BYTES};
        scout->addresses = NEW_ARRAY(uint64_t, WALK_FRAME_LIMIT);
    }
    struct walk walk = {walker->modules, process, snapshot, .only_reads = true};
    struct unwind_target target = walk_target(&walk);
    struct unwind_result result = unwind_stack(&target, &snapshot->registers, scout->cache,
                                               scout->addresses, WALK_FRAME_LIMIT);
    if (walk.gave_up || !result.is_complete ||
        walk_find_new_start(&walk, scout->addresses, result.count))
        return false;
    scout->addresses[0] = snapshot->precise_address ?: scout->addresses[0];
    *out = (struct scouted_walk){.process = process->id,
                                 .revision = process->revision,
                                 .reach = walk.reach,
                                 .new_count = result.count,
                                 .new_addresses = scout->addresses};
    return find_interned(walker, process, out);
}
