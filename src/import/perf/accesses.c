#include "import/perf/accesses.h"

#include "base/memory.h"
#include "import/perf/cpu_time.h"
#include "pmu/data_source.h"

#include <inttypes.h>

/* Far above any real period, and low enough for a sum of many times their latencies. */
enum { PERIOD_LIMIT = 1 << 30 };

static void free_space(struct range_table *space) {
    if (space)
        range_table_deinit(space);
    free(space);
}

void perf_accesses_deinit(struct perf_accesses *accesses) {
    map_each (entry, &accesses->spaces)
        free_space(entry->pointer);
    map_deinit(&accesses->spaces);
    interner_deinit(&accesses->names);
    interner_deinit(&accesses->objects);
    map_deinit(&accesses->last_times);
}

/* IBS answers for cycles too, but those who ask for cycles want a profile of time. */
static bool has_accesses(const struct perf_event_attr *attr) {
    return attr->sample_type & PERF_SAMPLE_DATA_SRC && !perf_attr_is_cycles(attr);
}

static struct range_table *space_of(const struct perf_accesses *accesses, pid_t pid) {
    return map_get_pointer(&accesses->spaces, (uint32_t)pid);
}

void perf_accesses_map(struct perf_accesses *accesses, pid_t pid, const struct mapping *mapping) {
    bool is_wanted = false;
    vector_each (event, &accesses->header->events)
        is_wanted |= has_accesses(&event->attr);
    if (!is_wanted)
        return;
    if (!space_of(accesses, pid))
        map_put_pointer(&accesses->spaces, (uint32_t)pid, NEW(struct range_table));
    /* No call site is known to name it by. */
    AUTO(free) char *name = strcmp(mapping->path, "//anon") == 0
                                ? string_format("anonymous memory at 0x%" PRIx64, mapping->begin)
                                : string_copy(mapping->path);
    range_table_put(space_of(accesses, pid),
                    (struct range){mapping->begin, mapping->end,
                                   .value = interner_add_string(&accesses->names, name)});
}

void perf_accesses_forget(struct perf_accesses *accesses, pid_t pid) {
    free_space(space_of(accesses, pid));
    map_remove(&accesses->spaces, (uint32_t)pid);
}

void perf_accesses_fork(struct perf_accesses *accesses, pid_t parent_pid, pid_t pid) {
    if (pid == parent_pid)
        return;
    perf_accesses_forget(accesses, pid);
    if (!space_of(accesses, parent_pid))
        return;
    struct range_table *copy = NEW(struct range_table);
    *copy = range_table_copy(space_of(accesses, parent_pid));
    map_put_pointer(&accesses->spaces, (uint32_t)pid, copy);
}

static uint32_t object_id(struct perf_accesses *accesses, struct record_memory_object object,
                          uint32_t name) {
    uint32_t key[] = {object.kind, object.process, object.module, name};
    bool is_new;
    object.id = interner_add(&accesses->objects, bytes_of(key, sizeof key), &is_new);
    object.name = interner_string(&accesses->names, name);
    if (is_new)
        trace_writer_add(accesses->modules->recorder->writer,
                         &(struct record){RECORD_MEMORY_OBJECT, .memory_object = object});
    return object.id;
}

/* A module's variables follow its code, and most of .bss is mapped as anonymous memory. */
static bool find_static(struct perf_accesses *accesses, const struct process *process,
                        struct record_access *access) {
    const struct range *first = process->code.ranges.items;
    const struct range *after = range_table_find_from(&process->code, access->address);
    size_t count = after ? (size_t)(after - first) : process->code.ranges.count;
    if (count == 0)
        return false;
    const struct range *code = &first[count - 1];
    struct module *module = accesses->modules->all.items[code->value];
    uint64_t address = access->address - code->begin + code->offset + module->record.text_bias;
    if (!module->file.image.file.data || !elf_image_holds(&module->file.image, address))
        return false;
    access->offset = address;
    access->object =
        object_id(accesses,
                  (struct record_memory_object){.kind = MEMORY_STATIC,
                                                .module = modules_id_of(accesses->modules, module)},
                  0);
    return true;
}

static void find_object(struct perf_accesses *accesses, const struct process *process,
                        struct record_access *access) {
    if (access->flags & ACCESS_LACKS_ADDRESS || find_static(accesses, process, access))
        return;
    const struct range_table *space = space_of(accesses, process->pid);
    const struct range *range = space ? range_table_find(space, access->address) : NULL;
    struct record_memory_object mapping = {.kind = MEMORY_MAPPING};
    if (range) {
        mapping.process = process->id;
        access->object = object_id(accesses, mapping, range->value);
        access->offset = access->address - range->begin + range->offset;
        access->size = range->end - range->begin + range->offset;
    } else if (access->address >> 63) {
        access->object =
            object_id(accesses, mapping, interner_add_string(&accesses->names, "the kernel"));
    }
}

void perf_accesses_add(struct perf_accesses *accesses, const struct perf_event_attr *attr,
                       const struct perf_record *record, const struct thread *thread,
                       uint32_t stack) {
    struct record_access access = {.thread = thread->id, .address = record->sample.data_address};
    if (!has_accesses(attr) ||
        !data_source_decode(record->sample.data_source, record->sample.weight, &access))
        return;
    struct recorder *recorder = accesses->modules->recorder;
    /* The time is all that joins it to its operation, and a file may repeat times or have none. */
    access.time_ns = MAX(recorder_time_ns(recorder, record->clock_ns),
                         map_get(&accesses->last_times, thread->id));
    map_put(&accesses->last_times, thread->id, access.time_ns + 1);
    find_object(accesses, thread->process, &access);
    bool has_period = !attr->freq || attr->sample_type & PERF_SAMPLE_PERIOD;
    TRACE_ADD(recorder->writer, RECORD_OPERATION, operation, access.time_ns, thread->id, stack,
              OPERATION_PRECISE_ACCESS,
              .count = has_period ? MIN(MAX(record->sample.period, 1), PERIOD_LIMIT) : 1,
              .cpu = record->cpu < RECORD_NO_CPU ? record->cpu + 1 : 0);
    trace_writer_add(recorder->writer, &(struct record){RECORD_ACCESS, .access = access});
    accesses->count++;
}
