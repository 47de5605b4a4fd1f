#include "profile/load/load.h"

#include "base/memory.h"
#include "profile/class_name.h"
#include "profile/spin/rules.h"
#include "trace/property.h"
#include "trace/trim.h"

enum {
    /* Bounds the frames that one location expands to. Deeper copies lose their outer frames. */
    INLINE_DEPTH_LIMIT = 1024,
};

/* Modules, functions and scopes each begin with one entry for each marker, in this order. */
static const char *const marker_names[MARKER_COUNT] = {
    [MARKER_UNKNOWN] = PROFILE_UNKNOWN_NAME,
    [MARKER_TRUNCATED] = "[Truncated]",
    [MARKER_KERNEL] = "[Kernel]",
    [MARKER_LOST] = "[Lost]",
    [MARKER_UNSAMPLED] = "[Unsampled]",
    [MARKER_SMALL_BLOCKS] = "[Small Blocks]",
    [MARKER_USER] = "[User]",
};

/* The index for a stored id; `next` if this is its first mention. */
static uint32_t index_of(id_vector *indexes, uint32_t id, uint32_t next) {
    if (id == 0)
        return 0;
    if (id >= indexes->count)
        vector_resize(indexes, id + 1);
    if (!indexes->items[id])
        indexes->items[id] = next;
    return indexes->items[id];
}

#define MENTION_IN(indexes, table, id)                                                             \
    ({                                                                                             \
        uint32_t index_ = index_of(indexes, id, (table)->count);                                   \
        if (index_ == (table)->count)                                                              \
            vector_push(table, (table)->items[0]);                                                 \
        index_;                                                                                    \
    })

/* The index of the entry of `table` that a stored id names. It may move the table. */
#define MENTION(loader, kind, table, id)                                                           \
    MENTION_IN(&(loader)->indexes[kind], &(loader)->profile->table, id)

/* Stores an entry under its id. Nothing can redefine entry 0. */
#define DEFINE(loader, kind, table, id, entry)                                                     \
    ({                                                                                             \
        uint32_t defined_ = MENTION(loader, kind, table, id);                                      \
        if (defined_)                                                                              \
            (loader)->profile->table.items[defined_] = (entry);                                    \
        defined_;                                                                                  \
    })

static uint32_t name_id(struct loader *loader, const char *name) {
    return interner_add_string(&loader->profile->strings, *name ? name : PROFILE_UNKNOWN_NAME);
}

static uint32_t text_id(struct loader *loader, const char *text) {
    return *text ? name_id(loader, text) : 0;
}

static uint32_t base_name_id(struct loader *loader, const char *path) {
    const char *slash = strrchr(path, '/');
    return name_id(loader, slash ? slash + 1 : path);
}

/* A function without code, and its scope, which is returned. */
static uint32_t add_placeholder(struct profile *profile, uint32_t name, uint32_t module) {
    vector_push(&profile->scopes, (struct profile_scope){.function = profile->functions.count});
    vector_push(&profile->functions, (struct profile_function){name, name, name, module});
    return profile->scopes.count - 1;
}

void loader_init(struct loader *loader, struct profile *profile) {
    *loader = (struct loader){.profile = profile};
    for (uint32_t marker = 0; marker < MARKER_COUNT; marker++) {
        uint32_t name = name_id(loader, marker_names[marker]);
        vector_push(&profile->modules, (struct profile_module){name, name, .marker = marker});
        add_placeholder(profile, name, marker);
    }
    uint32_t unknown = name_id(loader, ""), no_number = PROFILE_UNKNOWN_NUMBER;
    vector_resize(&profile->stacks, UNKNOWN_STACK + 1);
    vector_resize(&profile->locations, 1);
    vector_push(&profile->files, (struct profile_file){unknown, unknown});
    vector_push(&profile->processes, (struct profile_process){unknown, no_number});
    vector_push(&profile->threads, (struct profile_thread){unknown, unknown, .tid = no_number});
    vector_push(&profile->cpus, (struct profile_cpu){no_number, no_number, no_number});
    vector_push(&profile->events, (struct profile_event){.name = unknown});
    vector_resize(&profile->counted, 1);
    loader_init_timed(loader);
    loader_init_regions(loader);
    loader_init_waits(loader);
    loader_init_operations(loader);
    loader_init_memory(loader);
}

void loader_deinit(struct loader *loader) {
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        vector_deinit(&loader->indexes[kind]);
    vector_deinit(&loader->cpu_indexes);
    vector_deinit(&loader->loops);
    vector_deinit(&loader->causes);
    vector_deinit(&loader->places);
    vector_deinit(&loader->sync_objects);
    interner_deinit(&loader->variable_keys);
    vector_deinit(&loader->variables);
    map_deinit(&loader->shared_names);
    loaded_memory_deinit(&loader->memory);
    vector_deinit(&loader->operations);
    vector_deinit(&loader->event_samples);
    interner_deinit(&loader->topics);
    interner_deinit(&loader->counters);
    map_deinit(&loader->strangers);
    interner_deinit(&loader->imported_rows);
    vector_deinit(&loader->first_imports);
}

uint32_t loader_mention_region(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_REGION, timed.regions, id);
}

uint32_t loader_mention_thread(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_THREAD, threads, id);
}

uint32_t loader_mention_process(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_PROCESS, processes, id);
}

uint32_t loader_mention_module(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_MODULE, modules, id);
}

/* A lookup would miss the cache for most samples of a large result. */
uint32_t loader_mention_stack(struct loader *loader, uint32_t id) {
    if (id > 0 && id <= loader->orderly_stack_count)
        return UNKNOWN_STACK + id;
    return MENTION(loader, RECORD_STACK, stacks, id);
}

uint32_t loader_mention_sync_object(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_SYNC_OBJECT, sync_objects, id);
}

uint32_t loader_mention_open_file(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_OPEN_FILE, open_files, id);
}

uint32_t loader_mention_memory_object(struct loader *loader, uint32_t id) {
    return MENTION_IN(&loader->indexes[RECORD_MEMORY_OBJECT], &loader->memory.objects, id);
}

uint32_t loader_mention_location(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_LOCATION, locations, id);
}

static void read_thread(struct loader *loader, const struct record_thread *record) {
    AUTO(free) char *label = string_format("%s (TID: %u)", record->name, record->tid);
    struct profile_thread thread = {
        .label = name_id(loader, label),
        .name = name_id(loader, record->name),
        .process = MENTION(loader, RECORD_PROCESS, processes, record->process),
        .tid = record->tid,
        .continues = MENTION(loader, RECORD_THREAD, threads, record->continues),
        .creator = MENTION(loader, RECORD_THREAD, threads, record->creator),
        .begin_ns = record->begin_ns,
        .end_ns = record->end_ns,
        .is_new = !record->continues,
    };
    DEFINE(loader, RECORD_THREAD, threads, record->id, thread);
}

static void read_module(struct loader *loader, const struct record_module *record) {
    bool is_system = record->kind == MODULE_KERNEL || record->kind == MODULE_VDSO;
    struct profile_module module = {
        .name = base_name_id(loader, record->path),
        .path = name_id(loader, record->path),
        .role = is_system ? ROLE_SYSTEM : ROLE_USER,
        .kind = record->kind,
        .build_id = arena_bytes(&loader->profile->strings.arena, record->build_id),
        .text_bias = record->text_bias,
        .runtime = runtime_of_module(basename(record->path)),
    };
    DEFINE(loader, RECORD_MODULE, modules, record->id, module);
}

static void read_location(struct loader *loader, const struct record_location *record) {
    struct profile_location location = {0};
    if (record->module)
        location.module = MENTION(loader, RECORD_MODULE, modules, record->module);
    else if (record->offset < MARKER_COUNT)
        location.module = location.scope = record->offset;
    DEFINE(loader, RECORD_LOCATION, locations, record->id, location);
}

static void read_stack(struct loader *loader, const struct record_stack *record) {
    struct profile_stack stack = {
        .parent = MENTION(loader, RECORD_STACK, stacks, record->parent),
        .location = MENTION(loader, RECORD_LOCATION, locations, record->location),
    };
    uint32_t index = DEFINE(loader, RECORD_STACK, stacks, record->id, stack);
    if (record->id == loader->orderly_stack_count + 1 && index == UNKNOWN_STACK + record->id)
        loader->orderly_stack_count++;
    if (index && stack.parent >= index)
        loader->profile->stacks.items[index].parent = UNKNOWN_STACK;
}

uint32_t loader_mention_cpu(struct loader *loader, uint32_t number) {
    if (number >= RECORD_NO_CPU)
        return 0;
    uint32_t index = MENTION_IN(&loader->cpu_indexes, &loader->profile->cpus, number + 1);
    loader->profile->cpus.items[index].number = number;
    return index;
}

uint32_t loader_mention_event(struct loader *loader, uint32_t id) {
    return MENTION(loader, RECORD_EVENT, events, id);
}

static void read_event(struct loader *loader, const struct record_event *record) {
    struct profile_event event = {
        .name = name_id(loader, record->name),
        .flags = record->flags,
        .interval_ns = record->interval_ns,
        .stack_size = record->stack_size,
        .group = record->group,
        .core = text_id(loader, record->core),
        .problem = text_id(loader, record->problem),
    };
    DEFINE(loader, RECORD_EVENT, events, record->id, event);
}

static void read_sample(struct loader *loader, struct record_sample sample) {
    struct profile *profile = loader->profile;
    sample.stack = sample.stack ? loader_mention_stack(loader, sample.stack) : UNKNOWN_STACK;
    sample.thread = loader_mention_thread(loader, sample.thread);
    sample.cpu = loader_mention_cpu(loader, sample.cpu);
    sample.event = loader_mention_event(loader, sample.event);
    profile->elapsed_ns = MAX(profile->elapsed_ns, sample.time_ns);
    if (profile->events.items[sample.event].flags & EVENT_IS_COUNTER) {
        vector_push(&loader->event_samples, sample);
        return;
    }
    struct profile_samples *samples = &profile->samples;
    size_t i = profile_samples_add(samples);
    samples->ids[DIMENSION_STACK][i] = sample.stack;
    samples->ids[DIMENSION_THREAD][i] = sample.thread;
    samples->ids[DIMENSION_CPU][i] = sample.cpu;
    samples->ids[DIMENSION_EVENT][i] = sample.event;
    samples->time_ns[i] = sample.time_ns;
    samples->weight_ns[i] = sample.weight_ns;
    samples->event_count[i] = sample.count;
}

static void read_counted(struct loader *loader, struct record_counted record) {
    record.stack = MENTION(loader, RECORD_STACK, stacks, record.stack);
    DEFINE(loader, RECORD_COUNTED, counted, record.id, record);
}

static void read_calls(struct loader *loader, struct record_calls calls) {
    calls.counted = MENTION(loader, RECORD_COUNTED, counted, calls.counted);
    calls.thread = loader_mention_thread(loader, calls.thread);
    vector_push(&loader->profile->calls, calls);
}

static void read_pause(struct profile *profile, struct record_pause pause) {
    uint64_t begin_ns = pause.end_ns - MIN(pause.length_ns, pause.end_ns);
    vector_push(&profile->pauses, (struct profile_pause){pause.end_ns, begin_ns});
}

static void read_trace_record(struct loader *loader, const struct record *record) {
    struct profile *profile = loader->profile;
    struct arena *arena = &profile->strings.arena;
    switch (record->kind) {
    case RECORD_PROPERTY:
        if (*record->property.value)
            map_put(&profile->properties, name_id(loader, record->property.key),
                    name_id(loader, record->property.value));
        break;
    case RECORD_NOTICE:
        vector_push(&profile->notices,
                    (struct record_notice){arena_string(arena, record->notice.message),
                                           arena_string(arena, record->notice.hint)});
        break;
    case RECORD_END:
        profile->has_end = true;
        profile->end = record->end;
        break;
    case RECORD_PROGRESS:
        profile->elapsed_ns = MAX(profile->elapsed_ns, record->progress.time_ns);
        break;
    case RECORD_PAUSE:
        read_pause(profile, record->pause);
        break;
    case RECORD_HINDRANCE:
        vector_push(&profile->hindrances, record->hindrance);
        break;
    case RECORD_EVENT:
        read_event(loader, &record->event);
        break;
    case RECORD_COUNT:
        loader_read_count(loader, record->count);
        break;
    case RECORD_PROCESS:
        DEFINE(
            loader, RECORD_PROCESS, processes, record->process.id,
            ((struct profile_process){name_id(loader, record->process.name), record->process.pid}));
        break;
    case RECORD_THREAD:
        read_thread(loader, &record->thread);
        break;
    case RECORD_MODULE:
        read_module(loader, &record->module);
        break;
    case RECORD_LOCATION:
        read_location(loader, &record->location);
        break;
    case RECORD_STACK:
        read_stack(loader, &record->stack);
        break;
    case RECORD_REGION:
        loader_read_region(loader, &record->region);
        break;
    case RECORD_REGION_PART:
        loader_read_region_part(loader, &record->region_part);
        break;
    case RECORD_COUNTED:
        read_counted(loader, record->counted);
        break;
    case RECORD_CALLS:
        read_calls(loader, record->calls);
        break;
    case RECORD_SAMPLE:
        read_sample(loader, record->sample);
        break;
    case RECORD_SYNC_OBJECT:
        loader_read_sync_object(loader, &record->sync_object);
        break;
    case RECORD_WAIT:
        loader_read_wait(loader, &record->wait);
        break;
    case RECORD_OPEN_FILE:
        loader_read_open_file(loader, &record->open_file);
        break;
    case RECORD_OPERATION:
        loader_read_operation(loader, record->operation);
        break;
    case RECORD_HEAP:
        loader_read_heap(loader, record->heap);
        break;
    case RECORD_MEMORY_OBJECT:
        loader_read_memory_object(loader, record->memory_object);
        break;
    case RECORD_ACCESS:
        loader_read_access(loader, record->access);
        break;
    default:
        loader_read_timed(loader, record);
        break;
    }
}

struct error *loader_read_trace(struct loader *loader, struct bytes file, const char *name,
                                struct trace_damage *damage) {
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(file, name, TRACE_EVERYTHING, &reader));
    loader->profile->begin_ns = trace_kept_from_ns(file);
    for (struct record record; trace_reader_next(reader, &record);)
        if (!record_is_before(&record, loader->profile->begin_ns))
            read_trace_record(loader, &record);
    if (loader->profile->has_end)
        loader->profile->elapsed_ns = loader->profile->end.time_ns;
    *damage = trace_reader_damage(reader);
    return NULL;
}

static void read_module_symbols(struct loader *loader, const struct record_module_symbols *record) {
    uint32_t index = MENTION(loader, RECORD_MODULE, modules, record->module);
    struct profile_module *module = &loader->profile->modules.items[index];
    loader->symbols_module = index;
    if (!index)
        return;
    module->role = record->is_system ? ROLE_SYSTEM : ROLE_USER;
    module->quality = record->quality;
    module->machine = record->machine;
    module->problem = text_id(loader, record->problem);
    module->hint = text_id(loader, record->hint);
}

static void read_source_file(struct loader *loader, const struct record_source_file *record) {
    struct profile_file file = {
        .name = base_name_id(loader, record->path),
        .path = name_id(loader, record->path),
    };
    DEFINE(loader, RECORD_SOURCE_FILE, files, record->id, file);
}

static void read_function(struct loader *loader, const struct record_function *record) {
    uint32_t name = name_id(loader, record->name);
    struct profile_function function = {
        .name = name,
        .full_name = text_id(loader, record->full_name) ?: name,
        .linkage_name = text_id(loader, record->linkage_name) ?: name,
        .module = MENTION(loader, RECORD_MODULE, modules, record->module),
        .file = MENTION(loader, RECORD_SOURCE_FILE, files, record->file),
        .address = record->address,
        .line = record->line,
    };
    DEFINE(loader, RECORD_FUNCTION, functions, record->id, function);
}

static void read_scope(struct loader *loader, const struct record_scope *record) {
    struct profile_scope scope = {
        .parent = MENTION(loader, RECORD_SCOPE, scopes, record->parent),
        .function = MENTION(loader, RECORD_FUNCTION, functions, record->function),
        .call_file = MENTION(loader, RECORD_SOURCE_FILE, files, record->call_file),
        .call_line = record->call_line,
    };
    DEFINE(loader, RECORD_SCOPE, scopes, record->id, scope);
}

static uint32_t loop_index(const struct loader *loader, uint32_t id) {
    const id_vector *indexes = &loader->indexes[RECORD_LOOP];
    return id < indexes->count ? indexes->items[id] : 0;
}

static void read_loop(struct loader *loader, struct record_loop loop) {
    loop.parent = loop_index(loader, loop.parent);
    loop.scope = MENTION(loader, RECORD_SCOPE, scopes, loop.scope);
    loop.file = MENTION(loader, RECORD_SOURCE_FILE, files, loop.file);
    loop.extension = arena_string(&loader->profile->strings.arena, loop.extension);
    vector_push(&loader->loops, loop);
    index_of(&loader->indexes[RECORD_LOOP], loop.id, loader->loops.count);
}

static void read_place(struct loader *loader, const struct record_place *record) {
    uint32_t index = MENTION(loader, RECORD_LOCATION, locations, record->location);
    struct profile_location *location = &loader->profile->locations.items[index];
    if (!index)
        return;
    location->scope = MENTION(loader, RECORD_SCOPE, scopes, record->scope);
    location->file = MENTION(loader, RECORD_SOURCE_FILE, files, record->file);
    location->line = record->line;
    location->address = record->address;
    location->block = record->block;
    location->loop = loop_index(loader, record->loop);
    if (record->flags || *record->callee) {
        vector_resize(&loader->places, loader->profile->locations.count);
        loader->places.items[index] =
            (struct loaded_place){record->flags, text_id(loader, record->callee)};
    }
    if (!record->skid)
        return;
    struct profile_location cause = *location;
    cause.address -= record->skid;
    cause.scope = MENTION(loader, RECORD_SCOPE, scopes, record->cause_scope);
    cause.file = MENTION(loader, RECORD_SOURCE_FILE, files, record->cause_file);
    cause.line = record->cause_line;
    if (index >= loader->causes.count)
        vector_resize(&loader->causes, loader->profile->locations.count);
    loader->causes.items[index] = cause;
}

static void read_symbols_record(struct loader *loader, const struct record *record) {
    switch (record->kind) {
    case RECORD_MODULE_SYMBOLS:
        read_module_symbols(loader, &record->module_symbols);
        break;
    case RECORD_SOURCE_FILE:
        read_source_file(loader, &record->source_file);
        break;
    case RECORD_FUNCTION:
        read_function(loader, &record->function);
        break;
    case RECORD_SCOPE:
        read_scope(loader, &record->scope);
        break;
    case RECORD_LOOP:
        read_loop(loader, record->loop);
        break;
    case RECORD_PLACE:
        read_place(loader, &record->place);
        break;
    case RECORD_VARIABLE:
        loader_read_variable(loader, &record->variable);
        break;
    case RECORD_TOUCH:
        loader_read_touch(loader, &record->touch);
        break;
    case RECORD_RECEIVER:
        loader_read_receiver(loader, &record->receiver);
        break;
    default:
        break;
    }
}

static void forget_symbols(struct loader *loader) {
    struct profile *profile = loader->profile;
    profile->files.count = 1;
    profile->functions.count = profile->scopes.count = MARKER_COUNT;
    vector_deinit(&loader->indexes[RECORD_SOURCE_FILE]);
    vector_deinit(&loader->indexes[RECORD_FUNCTION]);
    vector_deinit(&loader->indexes[RECORD_SCOPE]);
    vector_deinit(&loader->indexes[RECORD_LOOP]);
    vector_deinit(&loader->loops);
    vector_deinit(&loader->causes);
    vector_deinit(&loader->places);
    interner_deinit(&loader->variable_keys);
    vector_deinit(&loader->variables);
    loaded_memory_forget_symbols(&loader->memory);
    vector_each (location, &profile->locations)
        *location = (struct profile_location){
            .module = location->module,
            .scope = location->module < MARKER_COUNT ? location->module : 0,
        };
}

bool loader_read_symbols(struct loader *loader, struct bytes file) {
    forget_symbols(loader);
    loader->profile->symbols.size = 0;
    buffer_append(&loader->profile->symbols, file.data, file.size);
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    AUTO(error) struct error *error = trace_reader_new(file, "", TRACE_EVERYTHING, &reader);
    if (error)
        return false;
    for (struct record record; trace_reader_next(reader, &record);)
        read_symbols_record(loader, &record);
    const struct profile *profile = loader->profile;
    vector_each (location, &profile->locations)
        if (!location->scope && profile->modules.items[location->module].role != ROLE_MARKER)
            return false;
    struct trace_damage damage = trace_reader_damage(reader);
    return damage.damaged_bytes == 0 && damage.cut_bytes == 0;
}

static void place_cpus(struct loader *loader) {
    AUTO(map) struct map core_numbers = {0};
    const char *list = profile_property(loader->profile, PROPERTY_CPU_CORES) ?: "";
    unsigned number, package, core;
    for (int size; sscanf(list, "%9u:%9u:%9u%n", &number, &package, &core, &size) == 3;
         list += size) {
        uint64_t key = map_pair(package, core);
        if (!map_get(&core_numbers, key))
            map_put(&core_numbers, key, core_numbers.count + 1);
        uint32_t index = loader_mention_cpu(loader, number);
        if (index)
            loader->profile->cpus.items[index] =
                (struct profile_cpu){number, package, map_get(&core_numbers, key) - 1};
    }
}

static void name_classes(struct profile *profile) {
    vector_each (function, &profile->functions) {
        const char *name = profile_string(profile, function->name);
        size_t length = class_name_length(name);
        struct bytes class_name =
            length > 0 ? bytes_of(name, length) : bytes_of_string(PROFILE_NO_CLASS_NAME);
        function->class_name = interner_add(&profile->strings, class_name, NULL);
    }
}

/* A child has its parent's name from its fork to its exec. Unless a sample shows that it did work
 * of its own there, that time is the cost of starting the program that it became. With waits it
 * stays where it is, so that each thread's states add up to its life. */
static void charge_launches(struct profile *profile) {
    if (profile_property(profile, PROPERTY_WAITS))
        return;
    uint32_t *threads = profile->samples.ids[DIMENSION_THREAD];
    AUTO(free) uint32_t *heirs = NEW_ARRAY(uint32_t, profile->threads.count);
    for (uint32_t i = 1; i < profile->threads.count; i++)
        heirs[profile->threads.items[i].continues] = i;
    heirs[0] = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        if (profile->samples.ids[DIMENSION_EVENT][i] || !sample_is_on_cpu(&profile->samples, i))
            heirs[threads[i]] = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        threads[i] = heirs[threads[i]] ?: threads[i];
}

static void bound_lives(struct profile *profile) {
    vector_each (thread, &profile->threads) {
        uint64_t end_ns = MIN(thread->end_ns ?: UINT64_MAX, profile->elapsed_ns);
        thread->end_ns = MAX(end_ns, profile->begin_ns);
        thread->begin_ns = MIN(MAX(thread->begin_ns, profile->begin_ns), thread->end_ns);
    }
}

static int compare_pauses(const void *left, const void *right) {
    const struct profile_pause *a = left, *b = right;
    return COMPARE(a->begin_ns, b->begin_ns);
}

static void order_pauses(struct profile *profile) {
    vector_sort(&profile->pauses, compare_pauses);
    struct profile_pause last = {.end_ns = profile->begin_ns};
    size_t kept = 0;
    vector_each (pause, &profile->pauses) {
        uint64_t begin_ns = MAX(pause->begin_ns, last.end_ns);
        uint64_t end_ns = MIN(pause->end_ns, profile->elapsed_ns);
        if (begin_ns < end_ns)
            profile->pauses.items[kept++] = last =
                (struct profile_pause){end_ns, begin_ns, last.total_ns + (end_ns - begin_ns)};
    }
    profile->pauses.count = kept;
}

void loader_finish(struct loader *loader) {
    struct profile *profile = loader->profile;
    for (uint32_t i = 1; i < profile->scopes.count; i++) {
        struct profile_scope *scope = &profile->scopes.items[i];
        if (scope->parent >= i || profile->scopes.items[scope->parent].depth >= INLINE_DEPTH_LIMIT)
            scope->parent = 0;
        scope->depth = scope->parent ? profile->scopes.items[scope->parent].depth + 1 : 0;
    }
    /* Code without a name still counts towards its module. */
    AUTO(free) uint32_t *unknown_scopes = NEW_ARRAY(uint32_t, profile->modules.count);
    vector_each (location, &profile->locations) {
        if (location->scope || !location->module)
            continue;
        uint32_t *scope = &unknown_scopes[location->module];
        if (!*scope)
            *scope = add_placeholder(profile, name_id(loader, ""), location->module);
        location->scope = *scope;
    }
    name_classes(loader->profile);
    place_cpus(loader);
    loader_classify_time(loader);
    loader_name_loops(loader);
    loader_finish_variables(loader);
    loader_name_sync_objects(loader);
    loader_finish_regions(loader);
    loader_finish_waits(loader);
    loader_classify_kernel_time(loader);
    loader_undo_skid(loader);
    loader_finish_heaps(loader);
    loader_sample_operations(loader);
    loader_finish_memory(loader);
    loader_finish_hardware(loader);
    charge_launches(profile);
    loader_finish_counts(loader);
    loader_sample_waits(loader);
    bound_lives(profile);
    order_pauses(profile);
    loader_finish_timed(loader);
    profile->scope_indexes = loader->indexes[RECORD_SCOPE];
    profile->file_indexes = loader->indexes[RECORD_SOURCE_FILE];
    loader->indexes[RECORD_SCOPE] = loader->indexes[RECORD_SOURCE_FILE] = (id_vector){0};
}
