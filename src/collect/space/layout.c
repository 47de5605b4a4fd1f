#include "collect/space/layout.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"

#include <sys/mman.h>

enum { REST_FACTOR = 30, LARGEST_GUARD = 1 << 20 };
#define LONGEST_SAVED_REST_NS (200 * NS_PER_MS)

struct layout {
    pid_t pid;
    struct range_table newer, older; /* a value is a name */
    uint64_t read_ns;                /* when reading `newer` began */
    struct map stacks;               /* a thread, by where its stack begins */
};

struct reading {
    struct layouts *layouts;
    struct process *process;
    struct range_table table;
};

static void free_layout(struct layout *layout) {
    range_table_deinit(&layout->newer);
    range_table_deinit(&layout->older);
    map_deinit(&layout->stacks);
    free(layout);
}

void layouts_deinit(struct layouts *layouts) {
    map_each (entry, &layouts->by_process)
        free_layout(entry->pointer);
    map_deinit(&layouts->by_process);
}

static void add_mapping(void *context, const struct mapping *mapping, int protection) {
    struct reading *reading = context;
    uint32_t name = protection == PROT_NONE ? NAME_OF_GUARD
                                            : place_name(reading->layouts->names, mapping->path);
    range_table_put(&reading->table, (struct range){mapping->begin, mapping->end, 0, name});
    if (protection & PROT_EXEC && mapping->inode &&
        !range_table_find(&reading->process->code, mapping->begin))
        tasks_map(reading->layouts->tasks, reading->process, mapping);
}

static void read_layout(struct layouts *layouts, struct layout *layout, struct process *process) {
    uint64_t now_ns = clock_now_ns();
    if (layouts->tasks->is_offline || (layout->read_ns && now_ns < layouts->rested_ns))
        return;
    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct reading reading = {layouts, process};
    procfs_visit_mappings(process->pid, add_mapping, &reading);
    if (reading.table.ranges.count > 0) { /* else it has ended, and the last list is the best */
        range_table_deinit(&layout->older);
        layout->older = layout->newer;
        layout->newer = reading.table;
    }
    used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    if (layout->read_ns)
        layouts->rested_ns =
            MAX(layouts->rested_ns, now_ns - LONGEST_SAVED_REST_NS) + REST_FACTOR * used_ns;
    layout->read_ns = now_ns;
}

static const struct range *find_range(const struct layout *layout, uint64_t address) {
    const struct range *newer = range_table_find(&layout->newer, address);
    const struct range *older = range_table_find(&layout->older, address);
    if (newer && newer->value == NAME_OF_GUARD)
        newer = NULL;
    if (older && older->value == NAME_OF_GUARD)
        older = NULL;
    return newer && older && newer->value != older->value ? NULL : newer ?: older;
}

/* A runtime may keep its own stacks anywhere in its heap, but a thread's has a guard below it. */
static bool is_guarded(const struct range_table *table, const struct range *range) {
    const struct range *below = range_table_find(table, range->begin - 1);
    return below && below->value == NAME_OF_GUARD && below->end - below->begin <= LARGEST_GUARD;
}

bool layouts_observe(struct layouts *layouts, struct process *process, uint32_t thread,
                     uint64_t stack_pointer, uint64_t clock_ns) {
    struct layout *layout = map_get_pointer(&layouts->by_process, process->id);
    if (!layout) {
        layout = NEW(struct layout);
        layout->pid = process->pid;
        map_put_pointer(&layouts->by_process, process->id, layout);
    }
    if (layout->read_ns <= clock_ns)
        read_layout(layouts, layout, process);
    const struct range *range = find_range(layout, stack_pointer);
    if (thread && range && range->value == 0 &&
        (is_guarded(&layout->newer, range) || is_guarded(&layout->older, range)))
        map_put(&layout->stacks, range->begin, thread);
    return layout->read_ns > clock_ns;
}

static uint32_t owner_of(const struct layouts *layouts, const struct layout *layout,
                         const struct process *process, const struct range *range,
                         uint64_t clock_ns) {
    if (range->value == NAME_OF_STACK) {
        const struct thread *first = map_get_pointer(&process->threads, process->pid);
        return first ? first->id : 0;
    }
    uint32_t thread = range->value == 0 ? map_get(&layout->stacks, range->begin) : 0;
    uint64_t end_ns = thread ? tasks_life(layouts->tasks, thread)->end_ns : 0;
    return !end_ns || end_ns >= recorder_time_ns(layouts->tasks->recorder, clock_ns) ? thread : 0;
}

struct place layouts_find(const struct layouts *layouts, const struct process *process,
                          uint64_t address, uint64_t clock_ns) {
    const struct layout *layout = map_get_pointer(&layouts->by_process, process->id);
    const struct range *range = layout ? find_range(layout, address) : NULL;
    if (!range)
        return (struct place){0};
    uint32_t thread = owner_of(layouts, layout, process, range, clock_ns);
    return (struct place){thread ? (struct place_object){MEMORY_STACK, .thread = thread}
                                 : (struct place_object){MEMORY_MAPPING, .name = range->value},
                          address - range->begin, range->end - range->begin};
}

void layouts_forget_ended(struct layouts *layouts) {
    AUTO(vector) VECTOR(uint64_t) ended = {0};
    map_each (entry, &layouts->by_process) {
        const struct layout *layout = entry->pointer;
        const struct process *process = tasks_process(layouts->tasks, layout->pid);
        if (!process || process->id != entry->key)
            vector_push(&ended, entry->key);
    }
    vector_each (id, &ended) {
        free_layout(map_get_pointer(&layouts->by_process, *id));
        map_remove(&layouts->by_process, *id);
    }
}
