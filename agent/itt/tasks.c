#include "tasks.h"

#include "base/macros.h"
#include "names.h"
#include "table.h"

#include <errno.h>
#include <string.h>

/* A fiber takes its stack from thread to thread, so the place on that stack identifies it. A task
 * ends near where it began: the places are 2 KB wide, and the search goes 64 KB either way. */
enum { PLACE_SHIFT = 11, PLACE_REACH = 32 };

static uintptr_t stack_place(void) { return (uintptr_t)__builtin_frame_address(0); }

__attribute__((noinline)) static void find_own_stack(struct thread *thread) {
    int old_errno = errno;
    pthread_attr_t attributes;
    void *begin = NULL;
    size_t size = SIZE_MAX;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &begin, &size);
        pthread_attr_destroy(&attributes);
    }
    thread->stack_begin = (uintptr_t)begin;
    thread->stack_size = size;
    errno = old_errno;
}

static bool is_on_fiber(struct thread *thread) {
    if (thread->stack_size == 0)
        find_own_stack(thread);
    return stack_place() - thread->stack_begin >= thread->stack_size;
}

static struct key fiber_key(const struct thread *thread, struct name *domain, int distance) {
    return (struct key){
        KEY_FIBER, thread->epoch, domain, {{(stack_place() >> PLACE_SHIFT) + distance}}};
}

static struct key overlapped_key(const struct thread *thread, struct name *domain,
                                 struct itt_id id) {
    return (struct key){KEY_OVERLAPPED, thread->epoch, domain, id};
}

static struct entry *later(struct entry *a, struct entry *b) {
    return !a || (b && b->begin_ns > a->begin_ns) ? b : a;
}

static struct entry *find_fiber_task(const struct thread *thread, struct name *domain) {
    struct entry *found = table_find(fiber_key(thread, domain, 0));
    for (int distance = 1; distance == 1 || (!found && distance <= PLACE_REACH); distance++)
        found = later(found, later(table_find(fiber_key(thread, domain, -distance)),
                                   table_find(fiber_key(thread, domain, distance))));
    return found;
}

/* A begin only matters if its end never comes, so one without room is not counted as dropped. */
static void send_begin(struct thread *thread, enum itt_message kind, struct itt_moment moment) {
    struct itt_moment *room = channel_try_reserve(&thread->writer, kind, sizeof moment);
    if (room) {
        *room = moment;
        channel_commit(&thread->writer);
    }
}

void tasks_announce_begin(struct thread *thread, enum itt_message kind, struct name *domain,
                          struct entry *entry) {
    static uint32_t ticket_count;
    entry->ticket = ++ticket_count;
    send_begin(thread, kind,
               (struct itt_moment){entry->begin_ns, thread_announce_name(thread, domain),
                                   thread_announce_name(thread, entry->name),
                                   .ticket = entry->ticket});
}

static void begin_loose(struct thread *thread, struct key key, struct name *name,
                        uint64_t clock_ns) {
    process_lock();
    struct entry *entry = table_add(key);
    if (entry) {
        entry->name = name;
        entry->begin_ns = clock_ns;
        if (key.kind == KEY_OVERLAPPED)
            tasks_announce_begin(thread, ITT_LOOSE_BEGIN, key.domain, entry);
    } else {
        channel_count_dropped();
    }
    process_unlock();
}

/* Under the lock. */
static void end_loose(struct thread *thread, struct entry *entry, struct name *domain,
                      uint64_t clock_ns) {
    if (!entry)
        return;
    thread_send_interval(thread, ITT_LOOSE_TASK,
                         (struct itt_interval){entry->begin_ns, clock_ns, .ticket = entry->ticket},
                         domain, entry->name, entry->details, entry->details_size);
    table_remove(entry);
}

static void push_task(struct thread *thread, struct name *domain, struct name *name,
                      uint64_t clock_ns) {
    struct itt_moment moment = {clock_ns, thread_announce_name(thread, domain),
                                thread_announce_name(thread, name), thread->depth};
    thread->tasks[thread->depth++] =
        (struct open_task){clock_ns, domain, name, thread->details_size};
    send_begin(thread, ITT_TASK_BEGIN, moment);
}

/* Tasks of different domains need not nest, so it may not be the innermost of all. */
static void pop_task(struct thread *thread, struct name *domain, uint64_t clock_ns) {
    uint32_t depth = thread->depth;
    while (depth > 0 && thread->tasks[depth - 1].domain != domain)
        depth--;
    if (depth-- == 0)
        return;
    struct open_task *task = &thread->tasks[depth];
    bool is_innermost = depth == --thread->depth;
    uint32_t details_end = is_innermost ? thread->details_size : task[1].details_offset;
    uint32_t details_size = details_end - task->details_offset;
    char *details = thread->details + task->details_offset;
    thread_send_interval(thread, ITT_TASK,
                         (struct itt_interval){task->begin_ns, clock_ns, .depth = depth}, domain,
                         task->name, details, details_size);
    thread->details_size -= details_size;
    if (is_innermost)
        return;
    memmove(details, details + details_size, thread->details_size - task->details_offset);
    for (; task < thread->tasks + thread->depth; task++) {
        *task = task[1];
        task->details_offset -= details_size;
    }
}

static void begin(struct itt_domain *domain, const struct itt_clock *clock, uint64_t ticks,
                  struct itt_string *string, const void *function) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return;
    struct name *name = function ? name_of_function(function) : name_of_string(string);
    if (is_on_fiber(thread)) {
        begin_loose(thread, fiber_key(thread, name_of_domain(domain), 0), name,
                    thread_time_ns(thread, clock, ticks));
    } else if (thread->depth < ITT_MAX_DEPTH) {
        push_task(thread, name_of_domain(domain), name, thread_time_ns(thread, clock, ticks));
    } else {
        thread->excess_depth++;
        channel_count_dropped();
    }
}

void itt_task_end_ex(struct itt_domain *domain, const struct itt_clock *clock, uint64_t ticks) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return;
    uint64_t clock_ns = thread_time_ns(thread, clock, ticks);
    struct name *name = name_of_domain(domain);
    if (is_on_fiber(thread)) {
        process_lock();
        end_loose(thread, find_fiber_task(thread, name), name, clock_ns);
        process_unlock();
    } else if (thread->excess_depth > 0) {
        thread->excess_depth--;
    } else {
        pop_task(thread, name, clock_ns);
    }
}

void itt_task_begin_overlapped_ex(struct itt_domain *domain, const struct itt_clock *clock,
                                  uint64_t ticks, struct itt_id id, struct itt_id parent,
                                  struct itt_string *name) {
    ENTER(thread);
    if (thread_is_live(thread))
        begin_loose(thread, overlapped_key(thread, name_of_domain(domain), id),
                    name_of_string(name), thread_time_ns(thread, clock, ticks));
}

void itt_task_end_overlapped_ex(struct itt_domain *domain, const struct itt_clock *clock,
                                uint64_t ticks, struct itt_id id) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return;
    uint64_t clock_ns = thread_time_ns(thread, clock, ticks);
    struct name *name = name_of_domain(domain);
    process_lock();
    end_loose(thread, table_find(overlapped_key(thread, name, id)), name, clock_ns);
    process_unlock();
}

/* `start` is where the task's own lines begin. What does not fit is cut off. */
static void append_line(char *text, uint32_t start, uint32_t *size, uint32_t limit,
                        const char *line) {
    if (*size > start && *size < limit)
        text[(*size)++] = '\n';
    while (*line && *size < limit)
        text[(*size)++] = *line++;
}

bool tasks_add_details(struct thread *thread, struct name *domain, struct itt_id id,
                       const char *line) {
    bool is_fiber = is_on_fiber(thread);
    if (is_fiber || id.words[0] || id.words[1] || id.words[2]) {
        process_lock();
        struct entry *entry = table_find(overlapped_key(thread, domain, id))
                                  ?: (is_fiber ? find_fiber_task(thread, domain) : NULL);
        if (entry)
            append_line(entry->details, 0, &entry->details_size, sizeof entry->details, line);
        process_unlock();
        if (entry || is_fiber)
            return entry != NULL;
    }
    if (thread->depth == 0)
        return false;
    uint32_t start = thread->tasks[thread->depth - 1].details_offset;
    append_line(thread->details, start, &thread->details_size,
                MIN(start + ITT_MAX_TEXT, sizeof thread->details), line);
    return true;
}

void itt_task_begin(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                    struct itt_string *name) {
    begin(domain, NULL, ITT_NO_TIME, name, NULL);
}

void itt_task_begin_ex(struct itt_domain *domain, const struct itt_clock *clock, uint64_t ticks,
                       struct itt_id id, struct itt_id parent, struct itt_string *name) {
    begin(domain, clock, ticks, name, NULL);
}

void itt_task_begin_fn(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                       void *function) {
    begin(domain, NULL, ITT_NO_TIME, NULL, function);
}

void itt_task_begin_fn_ex(struct itt_domain *domain, const struct itt_clock *clock, uint64_t ticks,
                          struct itt_id id, struct itt_id parent, void *function) {
    begin(domain, clock, ticks, NULL, function);
}

void itt_task_end(struct itt_domain *domain) { itt_task_end_ex(domain, NULL, ITT_NO_TIME); }

void itt_task_begin_overlapped(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                               struct itt_string *name) {
    itt_task_begin_overlapped_ex(domain, NULL, ITT_NO_TIME, id, parent, name);
}

void itt_task_end_overlapped(struct itt_domain *domain, struct itt_id id) {
    itt_task_end_overlapped_ex(domain, NULL, ITT_NO_TIME, id);
}

void itt_region_begin(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                      struct itt_string *name) {
    itt_task_begin_overlapped(domain, id, parent, name);
}

void itt_region_end(struct itt_domain *domain, struct itt_id id) {
    itt_task_end_overlapped(domain, id);
}
