#include "collect/itt/entry.h"

#include "base/cursor.h"
#include "base/memory.h"

static const char *text_of(const struct journal_process *process, uint32_t name) {
    return map_get_pointer(&process->names, name) ?: name ? "[Unknown]" : "";
}

static uint32_t topic_of(struct entry_writer *writer, struct journal_process *process,
                         enum topic_kind kind, uint32_t domain, uint32_t name) {
    uint32_t topic = map_get(&process->topics[kind], map_pair(domain, name));
    if (topic)
        return topic;
    topic = annotate_topic(&writer->session->recorder, kind, text_of(process, domain),
                           name || kind == TOPIC_FRAME ? text_of(process, name) : "[Unnamed]");
    /* A name that there was no room for is sent again. */
    if (topic && (!domain || map_get(&process->names, domain)) &&
        (!name || map_get(&process->names, name)))
        map_put(&process->topics[kind], map_pair(domain, name), topic);
    return topic;
}

/* NULL if the thread is not profiled. An exec makes it another thread, and CPU timers report that
 * only after the new program's first calls. */
static const struct record_thread *find_thread(struct entry_writer *writer,
                                               struct journal_thread *thread, uint64_t clock_ns) {
    struct tasks *tasks = &writer->session->tasks;
    const struct record_thread *known = thread->id ? tasks_life(tasks, thread->id) : NULL;
    if (known && (thread->gone_ns || !known->end_ns ||
                  recorder_time_ns(tasks->recorder, clock_ns) <= known->end_ns))
        return known;
    if (!known && thread->sought_round == writer->round)
        return NULL;
    thread->sought_round = writer->round;
    pid_t pid = thread->process->pid;
    thread->id = thread->gone_ns
                     ? tasks_gone_thread_at(tasks, pid, thread->tid, clock_ns, thread->gone_ns)
                     : tasks_thread_at(tasks, pid, thread->tid, clock_ns);
    return thread->id ? tasks_life(tasks, thread->id) : NULL;
}

/* NULL if what the thread began at that time is not to be recorded. */
static const struct record_thread *find_owner(struct entry_writer *writer,
                                              struct journal_thread *thread, uint64_t begin_ns,
                                              uint64_t end_ns) {
    if (thread->is_ignored || session_was_paused_at(writer->session, begin_ns))
        return NULL;
    const struct record_thread *owner = find_thread(writer, thread, end_ns);
    writer->unowned_count += !owner && !writer->session->tasks.is_partial;
    return owner;
}

static void write_interval(struct entry_writer *writer, struct journal_thread *thread,
                           uint32_t kind, struct cursor *payload) {
    struct itt_interval in;
    cursor_copy(payload, &in, sizeof in);
    bool is_open = kind >= ENTRY_OPEN_TASK;
    bool is_frame = kind == ITT_FRAME || kind == ENTRY_OPEN_FRAME;
    bool overlaps = kind == ITT_LOOSE_TASK || kind == ENTRY_OPEN_LOOSE_TASK;
    const struct record_thread *owner =
        find_owner(writer, thread, in.begin_ns, is_open ? in.begin_ns : in.end_ns);
    if (!owner || payload->failed)
        return;
    struct recorder *recorder = &writer->session->recorder;
    enum topic_kind topic_kind = is_frame           ? TOPIC_FRAME
                                 : kind == ITT_MARK ? TOPIC_MARK
                                                    : TOPIC_TASK;
    struct owner holder =
        is_frame ? (struct owner){.process = owner->process} : (struct owner){.thread = owner->id};
    if (is_open) {
        struct tasks *tasks = &writer->session->tasks;
        pid_t pid = thread->process->pid; /* a frame outlasts the thread that began it */
        uint32_t id = is_frame ? tasks_thread_at(tasks, pid, pid, in.begin_ns) : 0;
        uint64_t end_ns = tasks_life(tasks, id ?: thread->id)->end_ns;
        in.end_ns = end_ns ? MIN(in.end_ns, recorder->origin_ns + end_ns) : in.end_ns;
    }
    struct annotation interval = {
        .topic = topic_of(writer, thread->process, topic_kind, in.domain, in.name),
        .owner = holder,
        .begin_ns = in.begin_ns,
        .end_ns = MAX(in.begin_ns, in.end_ns),
        .flags = (is_open ? INTERVAL_IS_OPEN : 0) | (overlaps ? INTERVAL_OVERLAPS : 0),
    };
    if (cursor_left(payload) > 0) {
        struct bytes details = cursor_bytes(payload, cursor_left(payload));
        writer->details.size = 0;
        buffer_append(&writer->details, details.data, details.size);
        interval.details = buffer_string(&writer->details);
    }
    annotate_interval(recorder, interval);
}

static void write_reading(struct entry_writer *writer, struct journal_thread *thread,
                          struct cursor *payload) {
    struct itt_reading in;
    cursor_copy(payload, &in, sizeof in);
    const struct record_thread *owner = find_owner(writer, thread, in.clock_ns, in.clock_ns);
    if (owner)
        annotate_reading(&writer->session->recorder,
                         topic_of(writer, thread->process, TOPIC_GAUGE, in.domain, in.name),
                         (struct owner){.process = owner->process}, in.clock_ns, in.value);
}

static void describe_thread(struct entry_writer *writer, struct journal_thread *thread,
                            uint32_t kind, struct cursor *payload) {
    struct itt_moment in;
    cursor_copy(payload, &in, sizeof in);
    const struct record_thread *known = find_thread(writer, thread, in.clock_ns);
    thread->is_ignored |= kind == ITT_IGNORE;
    if (known && kind == ITT_IGNORE)
        recorder_ignore_thread(&writer->session->recorder, known->id);
    else if (known && in.name)
        tasks_give_name(&writer->session->tasks, known->id, text_of(thread->process, in.name));
}

static void free_thread(struct journal_thread *thread) {
    vector_deinit(&thread->tasks);
    vector_deinit(&thread->events);
    free(thread);
}

static void free_process(struct journal_process *process) {
    map_deinit(&process->threads);
    map_deinit(&process->unpaired);
    map_deinit(&process->names);
    arena_deinit(&process->arena);
    for (size_t i = 0; i < COUNT_OF(process->topics); i++)
        map_deinit(&process->topics[i]);
    free(process);
}

void entry_write(struct entry_writer *writer, const struct entry *entry) {
    struct cursor payload = cursor_over(bytes_of(entry + 1, entry->size));
    switch (entry->kind) {
    case ITT_THREAD:
    case ITT_IGNORE:
        describe_thread(writer, entry->owner, entry->kind, &payload);
        break;
    case ITT_READING:
        write_reading(writer, entry->owner, &payload);
        break;
    case ENTRY_FREE_THREAD:
        free_thread(entry->owner);
        break;
    case ENTRY_FREE_PROCESS:
        free_process(entry->owner);
        break;
    default:
        write_interval(writer, entry->owner, entry->kind, &payload);
    }
}
