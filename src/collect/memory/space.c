#include "collect/memory/space.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/obstacle.h"
#include "collect/process/statics.h"
#include "collect/space/layout.h"
#include "collect/space/programs.h"
#include "trace/property.h"
#include "wire/blocks.h"

/* How much later than the news of its time an access may be handed in. */
#define LATENESS_NS (15 * NS_PER_MS)

enum { FEWEST_UNHOOKED = 20 }; /* that are worth a warning */

struct held_access {
    struct space_access access;
    uint64_t exec_ns;
    struct place place;    /* as seen from outside, while the process was still there */
    struct module *module; /* of that place, or NULL */
    bool is_stale;         /* it is by a list of mappings from before the access */
};

struct space {
    struct source source;
    struct session *session;
    struct interner names, objects;
    struct layouts layouts;
    struct programs *programs; /* NULL without hooks */
    VECTOR(struct held_access) held;
    VECTOR(struct space_listener) listeners;
    struct map own_modules; /* by id: whether it is the library of hooks */
    uint64_t gathered_ns;
    uint64_t access_count,
        unhooked_count; /* the latter are to mappings of programs without hooks */
    bool has_explained;
};

static void look_from_outside(struct space *space, struct process *process,
                              struct held_access *held) {
    const struct modules *modules = &space->session->modules;
    const struct record_access *record = &held->access.record;
    struct place *place = &held->place;
    held->is_stale = !layouts_observe(&space->layouts, process, record->thread,
                                      held->access.stack_pointer, record->time_ns);
    if (held->access.is_thread_local) {
        place->object = (struct place_object){MEMORY_THREAD_LOCAL, .thread = record->thread};
        held->module =
            statics_find_thread_local(modules, process, (int64_t)record->address, &place->offset);
    } else if ((held->module = statics_find(modules, process, record->address, &place->offset))) {
        place->object.kind = MEMORY_STATIC;
    } else {
        *place = layouts_find(&space->layouts, process, record->address, record->time_ns);
    }
}

static bool is_own_library(struct space *space, uint32_t module_id) {
    enum { UNSEEN, IS_OWN, IS_OTHER };
    if (module_id && map_get(&space->own_modules, module_id) == UNSEEN)
        vector_each (module, &space->session->modules.all)
            if ((*module)->record.id == module_id)
                map_put(&space->own_modules, module_id,
                        strstr((*module)->record.path, BLOCKS_LIBRARY) ? IS_OWN : IS_OTHER);
    return map_get(&space->own_modules, module_id) == IS_OWN;
}

/* In the hooks, or in the clock that they read. The allocator that they call is the program's. */
static bool is_made_by_hooks(struct space *space, uint32_t stack) {
    const struct recorder *recorder = &space->session->recorder;
    uint32_t vdso = modules_own_vdso(&space->session->modules)->record.id;
    while (stack) {
        struct recorded_frame frame = recorder_innermost_frame(recorder, stack);
        if (!vdso || frame.module != vdso)
            return is_own_library(space, frame.module);
        stack = frame.parent;
    }
    return false;
}

void space_add_access(struct space *space, struct process *process, struct space_access access) {
    if (!process->id || session_will_drop(space->session, access.record.time_ns) ||
        is_made_by_hooks(space, access.stack))
        return;
    access.pid = process->pid;
    access.process = process->id;
    struct held_access held = {access};
    const struct thread *first = map_get_pointer(&process->threads, process->pid);
    if (first && first->continues)
        held.exec_ns = space->session->recorder.origin_ns + first->begin_ns;
    if (!(access.record.flags & ACCESS_LACKS_ADDRESS))
        look_from_outside(space, process, &held);
    vector_push(&space->held, held);
}

/* What the hooks saw has an exact time, and so comes first; but a mapping may serve as a stack. */
static struct place choose_place(struct space *space, const struct held_access *held) {
    const struct space_access *access = &held->access;
    struct place outside = held->place, hooked = {0};
    if (space->programs && !access->is_thread_local &&
        !(access->record.flags & ACCESS_LACKS_ADDRESS))
        hooked = programs_find(
            space->programs,
            (struct program_moment){access->pid, held->exec_ns, access->record.time_ns},
            access->record.address);
    if (hooked.object.kind == MEMORY_HEAP ||
        (hooked.object.kind != MEMORY_UNKNOWN && outside.object.kind != MEMORY_STACK))
        return hooked;
    if (held->module)
        outside.object.module = modules_id_of(&space->session->modules, held->module);
    return outside;
}

static uint32_t id_of(struct space *space, struct place_object object) {
    bool is_new;
    uint32_t id = interner_add(&space->objects, bytes_of(&object, sizeof object), &is_new);
    if (is_new)
        TRACE_ADD(space->session->recorder.writer, RECORD_MEMORY_OBJECT, memory_object, id,
                  object.kind, object.process, object.thread, object.stack, object.module,
                  interner_string(&space->names, object.name));
    return id;
}

static void look_again(struct space *space, struct held_access *held) {
    struct process *process = tasks_process(&space->session->tasks, held->access.pid);
    if (held->is_stale && process && process->id == held->access.process)
        look_from_outside(space, process, held);
}

static void write_access(struct space *space, struct held_access *held) {
    look_again(space, held);
    struct recorder *recorder = &space->session->recorder;
    struct space_access access = held->access;
    struct place place = choose_place(space, held);
    access.kind = place.object.kind;
    space->access_count++;
    space->unhooked_count += space->programs && access.kind == MEMORY_MAPPING &&
                             !programs_has_heard(space->programs, access.pid, held->exec_ns);
    place.object.process = access.kind == MEMORY_STATIC ? 0 : access.process;
    access.record.object = access.kind == MEMORY_UNKNOWN ? 0 : id_of(space, place.object);
    access.record.offset = place.offset;
    access.record.size = place.size;
    struct record record = {RECORD_ACCESS, .access = access.record};
    record.access.time_ns = recorder_time_ns(recorder, access.record.time_ns);
    trace_writer_add(recorder->writer, &record);
    vector_each (listener, &space->listeners)
        listener->resolved(listener->context, &access);
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(((const struct held_access *)a)->access.record.time_ns,
                   ((const struct held_access *)b)->access.record.time_ns);
}

static void write_until(struct space *space, uint64_t clock_ns) {
    vector_sort(&space->held, compare_times);
    size_t kept_count = 0;
    for (size_t i = 0; i < space->held.count; i++) {
        struct held_access held = space->held.items[i];
        if (held.access.record.time_ns > clock_ns)
            space->held.items[kept_count++] = held;
        else if (!session_was_paused_at(space->session, held.access.record.time_ns))
            write_access(space, &held);
    }
    space->held.count = kept_count;
}

/* Frees `trouble`. Only the first is told. */
static void explain(struct space *space, const char *outcome, struct error *trouble) {
    if (space->has_explained || !trouble) {
        error_free(trouble);
        return;
    }
    space->has_explained = true;
    recorder_add_property(&space->session->recorder, PROPERTY_UNNAMED_HEAP, "%s", trouble->message);
    session_warn(space->session, error_wrap(trouble, "%s", outcome));
}

static void gather(struct source *source) {
    struct space *space = (struct space *)source;
    space->gathered_ns = clock_now_ns();
    if (space->programs)
        programs_gather(space->programs);
}

static void drain(struct source *source) {
    struct space *space = (struct space *)source;
    uint64_t known_ns = space->gathered_ns - MIN(space->gathered_ns, LATENESS_NS);
    if (space->programs)
        programs_drain(space->programs);
    write_until(space, known_ns);
    if (space->programs)
        programs_advance(space->programs, known_ns);
}

static void settle(struct source *source) {
    struct space *space = (struct space *)source;
    layouts_forget_ended(&space->layouts);
    if (space->programs)
        programs_settle(space->programs);
}

static void stop(struct source *source) {
    struct space *space = (struct space *)source;
    if (space->programs)
        programs_stop(space->programs);
    write_until(space, UINT64_MAX);
    if (!space->programs)
        return;
    explain(space, "some heap objects are not named", programs_trouble(space->programs));
    if (space->unhooked_count >= MAX(FEWEST_UNHOOKED, space->access_count / 20))
        explain(space, "some heap objects are not named",
                error_hint(error_new(ERROR_FAILED, "a program did not load Attune's library"),
                           "that is so for static, set-user-ID, 32-bit and musl programs"));
}

static void free_space(struct source *source) {
    struct space *space = (struct space *)source;
    if (space->programs)
        programs_free(space->programs);
    layouts_deinit(&space->layouts);
    interner_deinit(&space->names);
    interner_deinit(&space->objects);
    map_deinit(&space->own_modules);
    vector_deinit(&space->held);
    vector_deinit(&space->listeners);
    free(space);
}

static struct error *open_hooks(struct space *space, const struct collect_options *options,
                                struct target *target) {
    if (target->kind != TARGET_LAUNCHED)
        return error_hint(error_new(ERROR_FAILED, "a running process takes no library from Attune"),
                          "to name them, have Attune launch the program");
    if (!options->allows_agent)
        return error_hint(
            error_new(ERROR_FAILED, "-no-agent forbids the library that follows them"),
            "to name them, leave out -no-agent");
    TRY(programs_new(space->session, target, options->sampling.smallest_block, &space->names,
                     &space->programs));
    /* The hooks stay, as it may start another program. */
    struct error *obstacle = obstacle_to_preloading(target->program, target->directory);
    return obstacle ? error_hint(error_wrap(obstacle, "%s takes no hooks", target->program),
                                 "its static data, stacks and mappings are named all the same")
                    : NULL;
}

struct space *space_new(struct session *session, const struct collect_options *options,
                        struct target *target) {
    struct space *space = NEW(struct space);
    *space = (struct space){
        .source = {drain, settle, stop, free_space, .gather = gather},
        .session = session,
        .layouts = {&session->tasks, &space->names},
    };
    place_names_init(&space->names);
    if (options->sampling.names_heap_blocks)
        explain(space, "heap objects are not named", open_hooks(space, options, target));
    else
        recorder_add_property(&session->recorder, PROPERTY_UNNAMED_HEAP,
                              "the knob analyze-mem-objects is off");
    return space;
}

struct source *space_source(struct space *space) {
    return &space->source;
}

void space_listen(struct space *space, struct space_listener listener) {
    vector_push(&space->listeners, listener);
}
