#include "collect/memory/stalls.h"

#include "base/memory.h"
#include "collect/hardware/placement.h"
#include "collect/procfs.h"

enum { FEWEST_UNDECODED = 20, UNDECODED_PERCENT = 5 };

/* An instruction that samples have shown. */
struct place {
    struct roadmap *roadmap; /* NULL if it cannot be decoded */
    uint32_t index;
    bool is_ours; /* in one of the libraries that we load into the target */
};

struct stalls {
    struct session *session;
    struct space *space;
    struct map roadmaps; /* by the address of their code in our memory */
    struct map places;   /* by location */
    struct arena arena;
    uint64_t sample_count, undecoded_count;
    bool asks_nodes;
};

struct stalls *stalls_new(struct session *session, struct space *space) {
    struct stalls *stalls = NEW(struct stalls);
    *stalls = (struct stalls){session, space, .asks_nodes = placement_describe(&session->recorder)};
    return stalls;
}

void stalls_free(struct stalls *stalls) {
    map_each (entry, &stalls->roadmaps)
        roadmap_deinit(entry->pointer);
    map_deinit(&stalls->roadmaps);
    map_deinit(&stalls->places);
    arena_deinit(&stalls->arena);
    free(stalls);
}

static struct place decode_place(struct stalls *stalls, struct recorded_frame frame) {
    struct module *module = NULL;
    vector_each (other, &stalls->session->modules.all)
        module = frame.module && (*other)->record.id == frame.module ? *other : module;
    if (module && strstr(module->record.path, "/libattune-"))
        return (struct place){.is_ours = true};
    uint64_t address, begin, end;
    if (!module || !elf_image_address_of(&module->file.image, frame.offset, &address) ||
        !unwind_find_function(module_unwind_tables(module), address, &begin, &end))
        return (struct place){0};
    uintptr_t key = (uintptr_t)elf_image_bytes_at(&module->file.image, begin).data;
    struct place place = {map_get_pointer(&stalls->roadmaps, key)};
    if (!place.roadmap) {
        place.roadmap = ARENA_ARRAY(&stalls->arena, struct roadmap, 1);
        roadmap_init(place.roadmap, &module->file.image, begin, end);
        map_put_pointer(&stalls->roadmaps, key, place.roadmap);
    }
    return roadmap_find(place.roadmap, address, &place.index) ? place : (struct place){0};
}

static struct place find_place(struct stalls *stalls, struct recorded_frame frame) {
    uint32_t location = recorder_location(&stalls->session->recorder, frame.module, frame.offset);
    struct place *place = map_get_pointer(&stalls->places, location);
    if (!place) {
        place = ARENA_ARRAY(&stalls->arena, struct place, 1);
        *place = decode_place(stalls, frame);
        map_put_pointer(&stalls->places, location, place);
    }
    return *place;
}

static bool read_late(void *context, uint64_t address, void *out, size_t size) {
    return procfs_read_memory(*(pid_t *)context, address, out, size) == size;
}

static uint32_t flags_of(const struct stall *stall) {
    return (stall->touch & TOUCH_READS ? ACCESS_READS : 0) |
           (stall->touch & TOUCH_WRITES ? ACCESS_WRITES : 0) |
           (stall->touch & TOUCH_IS_ATOMIC ? ACCESS_IS_ATOMIC : 0) |
           (stall->kind == STALL_ESTIMATED ? ACCESS_IS_ESTIMATE : 0) |
           (stall->kind == STALL_UNKNOWN ? ACCESS_LACKS_ADDRESS : 0) |
           (stall->lacks_index ? ACCESS_LACKS_INDEX : 0) |
           (stall->is_at_sample ? ACCESS_IS_AT_SAMPLE : 0);
}

bool stalls_find(struct stalls *stalls, pid_t tid, uint32_t stack, struct moment moment,
                 struct space_access *out) {
    if (!stack)
        return false;
    struct recorder *recorder = &stalls->session->recorder;
    struct recorded_frame frame = recorder_innermost_frame(recorder, stack);
    struct place place = find_place(stalls, frame);
    stalls->sample_count++;
    stalls->undecoded_count += !place.roadmap && !place.is_ours;
    moment.read_late = read_late;
    moment.context = &tid;
#ifdef __x86_64__
    moment.fuses_branches = __builtin_cpu_is("intel");
#endif
    struct stall stall;
    if (!place.roadmap || !stall_find(place.roadmap, place.index, &moment, &stall))
        return false;
    uint64_t distance = stall.instruction - roadmap_address(place.roadmap, place.index);
    *out = (struct space_access){
        .record = {.address = stall.address,
                   .width = stall.width,
                   .step = stall.stride,
                   .flags = flags_of(&stall),
                   .location = recorder_location(recorder, frame.module, frame.offset + distance)},
        .stack_pointer = moment.registers[CPU_SP],
        .is_thread_local = stall.kind == STALL_THREAD_LOCAL,
        .stack = stack,
        .pc = moment.registers[CPU_PC] + distance,
    };
    return true;
}

void stalls_charge(struct stalls *stalls, const struct thread *thread, uint64_t clock_ns,
                   struct space_access access) {
    access.record.time_ns = clock_ns;
    access.record.thread = thread->id;
    if (stalls->asks_nodes && !access.is_thread_local)
        access.record.node = placement_node(thread->tid, &access.record);
    space_add_access(stalls->space, thread->process, access);
}

void stalls_sample(struct stalls *stalls, const struct thread *thread, uint64_t clock_ns,
                   uint32_t stack, struct moment moment) {
    struct space_access access;
    if (thread->id && stalls_find(stalls, thread->tid, stack, moment, &access))
        stalls_charge(stalls, thread, clock_ns, access);
}

void stalls_report(const struct stalls *stalls) {
#ifdef __aarch64__
    if (stalls->sample_count > 0)
        session_warn(stalls->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "Memory Time may be too low: it assumes that a sample "
                                          "lands just after the access that it waited for, which "
                                          "has been measured only on x86"),
                                "see where a slow load's time stands with -source-object "
                                "function=NAME -group-by address"));
#endif
    double percent = 100.0 * (double)stalls->undecoded_count / (double)MAX(stalls->sample_count, 1);
    if (stalls->undecoded_count >= FEWEST_UNDECODED && percent >= UNDECODED_PERCENT)
        session_warn(stalls->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "Memory Time leaves out the %.0f%% of the samples that "
                                          "fell in code which cannot be decoded",
                                          percent),
                                "that is generated or 32-bit code, or code without unwind tables, "
                                "which -fasynchronous-unwind-tables adds"));
}
