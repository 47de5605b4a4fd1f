#include "collect/itt/journal.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "collect/itt/entry.h"

enum {
    BATCH_SIZE = 64 << 10, /* about a fifth of a millisecond's writing */
    BATCH_LIMIT = 2048,    /* which holds nearly 3 million tasks */
};

struct batch {
    struct batch *next;
    uint64_t round;
    size_t size;
    uint8_t entries[BATCH_SIZE];
};

/* The end of an overlapped task or a frame may come from another thread, and be read first. */
struct unpaired {
    struct journal_thread *thread; /* NULL for an end */
    struct itt_moment begin;
    uint32_t kind; /* of its entry, should it stay open */
};

struct journal {
    struct entry_writer writer;
    struct batch *oldest, *newest;
    size_t batch_count;
    uint64_t dropped_count;
};

struct journal *journal_new(struct session *session) {
    struct journal *journal = NEW(struct journal);
    journal->writer = (struct entry_writer){.session = session, .round = 1};
    return journal;
}

static void queue(struct journal *journal, void *owner, uint32_t kind, struct bytes payload) {
    size_t size = sizeof(struct entry) + roundup(payload.size, sizeof(uint64_t));
    struct batch *batch = journal->newest;
    if (!batch || batch->round != journal->writer.round || size > BATCH_SIZE - batch->size) {
        batch = memory_resize(NULL, 1, sizeof *batch);
        batch->next = NULL;
        batch->round = journal->writer.round;
        batch->size = 0;
        *(journal->newest ? &journal->newest->next : &journal->oldest) = batch;
        journal->newest = batch;
        journal->batch_count++;
    }
    struct entry *entry = (struct entry *)(batch->entries + batch->size);
    *entry = (struct entry){owner, kind, payload.size};
    if (payload.size > 0)
        memcpy(entry + 1, payload.data, payload.size);
    batch->size += size;
}

static void queue_or_drop(struct journal *journal, struct journal_thread *thread, uint32_t kind,
                          struct bytes payload) {
    if (journal->batch_count < BATCH_LIMIT && payload.size <= WIRE_MAX_PAYLOAD)
        queue(journal, thread, kind, payload);
    else
        journal->dropped_count++;
}

static void queue_from(struct journal *journal, struct journal_thread *thread, uint32_t kind,
                       struct itt_moment begin, uint64_t end_ns) {
    struct itt_interval interval = {begin.clock_ns, end_ns, begin.domain, begin.name};
    queue_or_drop(journal, thread, kind, bytes_of(&interval, sizeof interval));
}

static void release_thread(struct journal *journal, struct journal_thread *thread) {
    if (thread && --thread->use_count == 0)
        queue(journal, thread, ENTRY_FREE_THREAD, (struct bytes){0});
}

static void pair(struct journal *journal, struct journal_process *process, uint32_t ticket,
                 struct unpaired half) {
    if (ticket == 0)
        return;
    struct unpaired *other = map_get_pointer(&process->unpaired, ticket);
    if (other) {
        map_remove(&process->unpaired, ticket);
        release_thread(journal, other->thread);
        free(other);
        return;
    }
    map_put_pointer(&process->unpaired, ticket, memory_copy(&half, sizeof half));
    if (half.thread)
        half.thread->use_count++;
}

static void close_thread(struct journal *journal, struct journal_thread *thread,
                         const struct link *link, uint64_t clock_ns) {
    /* Where messages were dropped, a task that seems open may have ended long ago. */
    for (size_t i = thread->tasks.count; i-- > 0 && link_dropped_count(link) == 0;)
        if (thread->tasks.items[i].clock_ns)
            queue_from(journal, thread, ENTRY_OPEN_TASK, thread->tasks.items[i], clock_ns);
    vector_each (start, &thread->events)
        queue_from(journal, thread, ITT_MARK, *start, start->clock_ns);
    release_thread(journal, thread);
}

struct journal_process *journal_open_process(pid_t pid) {
    struct journal_process *process = NEW(struct journal_process);
    process->pid = pid;
    return process;
}

void journal_close_process(struct journal *journal, struct journal_process *process,
                           const struct link *link) {
    uint64_t clock_ns = clock_now_ns();
    map_each (entry, &process->threads)
        close_thread(journal, entry->pointer, link, clock_ns);
    map_each (entry, &process->unpaired) {
        AUTO(free) struct unpaired *half = entry->pointer;
        if (half->thread && link_dropped_count(link) == 0)
            queue_from(journal, half->thread, half->kind, half->begin, clock_ns);
        release_thread(journal, half->thread);
    }
    queue(journal, process, ENTRY_FREE_PROCESS, (struct bytes){0});
}

static void add_name(struct journal_process *process, struct cursor *payload) {
    uint32_t id = cursor_u32(payload);
    struct bytes text = cursor_bytes(payload, cursor_left(payload));
    if (id > 0 && id < ITT_MAX_NAMES && !map_get(&process->names, id))
        map_put_pointer(&process->names, id, arena_copy(&process->arena, text.data, text.size));
}

static void begin_task(struct journal_thread *thread, struct itt_moment begin) {
    if (begin.depth >= ITT_MAX_DEPTH)
        return;
    if (thread->tasks.count != begin.depth)
        vector_resize(&thread->tasks, begin.depth);
    vector_push(&thread->tasks, begin);
}

/* False if tasks that began inside it are still open. */
static bool end_task(struct journal_thread *thread, struct cursor *payload) {
    struct itt_interval task;
    cursor_copy(payload, &task, sizeof task);
    if (task.depth >= thread->tasks.count)
        return true;
    size_t inner_count = --thread->tasks.count - task.depth;
    struct itt_moment *place = &thread->tasks.items[task.depth];
    if (inner_count > 0)
        memmove(place, place + 1, inner_count * sizeof *place);
    return inner_count == 0;
}

/* A program that only ever starts an event means a mark by it. */
static void start_event(struct journal *journal, struct journal_thread *thread,
                        struct itt_moment start) {
    enum { OPEN_LIMIT = 256 };
    struct itt_moment *starts = thread->events.items;
    if (thread->events.count == OPEN_LIMIT) {
        size_t i = 0; /* one of its own name makes way, so that a long event outlasts many marks */
        while (i < OPEN_LIMIT && starts[i].name != start.name)
            i++;
        i %= OPEN_LIMIT;
        queue_from(journal, thread, ITT_MARK, starts[i], starts[i].clock_ns);
        memmove(starts + i, starts + i + 1, (--thread->events.count - i) * sizeof *starts);
    }
    vector_push(&thread->events, start);
}

static void end_event(struct journal *journal, struct journal_thread *thread,
                      struct itt_moment end) {
    struct itt_moment *starts = thread->events.items;
    for (size_t i = thread->events.count; i-- > 0;) {
        if (starts[i].name != end.name)
            continue;
        queue_from(journal, thread, ITT_LOOSE_TASK, starts[i], end.clock_ns);
        memmove(starts + i, starts + i + 1, (--thread->events.count - i) * sizeof *starts);
        return;
    }
}

static struct itt_moment read_moment(struct cursor *payload) {
    struct itt_moment moment;
    cursor_copy(payload, &moment, sizeof moment);
    return moment;
}

void journal_take(struct journal *journal, struct journal_process *process, const struct link *link,
                  pid_t tid, enum itt_message kind, struct bytes payload) {
    struct journal_thread *thread = map_get_pointer(&process->threads, tid);
    if (!thread) {
        thread = NEW(struct journal_thread);
        pid_t outer_tid = link_outer_tid(link, tid);
        *thread = (struct journal_thread){
            process, outer_tid ?: tid, .gone_ns = outer_tid ? 0 : clock_now_ns(), .use_count = 1};
        map_put_pointer(&process->threads, tid, thread);
    }
    struct cursor cursor = cursor_over(payload);
    if (kind == ITT_TASK_BEGIN) {
        begin_task(thread, read_moment(&cursor));
    } else if (kind == ITT_TASK) {
        queue_or_drop(journal, thread, end_task(thread, &cursor) ? kind : ITT_LOOSE_TASK, payload);
    } else if (kind == ITT_LOOSE_BEGIN || kind == ITT_FRAME_BEGIN) {
        struct itt_moment begin = read_moment(&cursor);
        pair(journal, process, begin.ticket,
             (struct unpaired){thread, begin,
                               kind == ITT_FRAME_BEGIN ? ENTRY_OPEN_FRAME : ENTRY_OPEN_LOOSE_TASK});
    } else if (kind == ITT_LOOSE_TASK || kind == ITT_FRAME) {
        struct itt_interval interval;
        cursor_copy(&cursor, &interval, sizeof interval);
        pair(journal, process, interval.ticket, (struct unpaired){0});
        queue_or_drop(journal, thread, kind, payload);
    } else if (kind == ITT_MARK || kind == ITT_READING) {
        queue_or_drop(journal, thread, kind, payload);
    } else if (kind == ITT_NAME) {
        add_name(process, &cursor);
    } else if (kind == ITT_THREAD || kind == ITT_IGNORE) {
        queue(journal, thread, kind, bytes_slice(payload, 0, sizeof(struct itt_moment)));
    } else if (kind == ITT_EVENT_START) {
        start_event(journal, thread, read_moment(&cursor));
    } else if (kind == ITT_EVENT_END) {
        end_event(journal, thread, read_moment(&cursor));
    } else if (kind == ITT_THREAD_END) {
        map_remove(&process->threads, tid);
        close_thread(journal, thread, link, read_moment(&cursor).clock_ns);
    }
}

static void write_oldest(struct journal *journal) {
    struct batch *batch = journal->oldest;
    for (size_t offset = 0; offset < batch->size;) {
        const struct entry *entry = (const struct entry *)(batch->entries + offset);
        entry_write(&journal->writer, entry);
        offset += sizeof *entry + roundup(entry->size, sizeof(uint64_t));
    }
    journal->oldest = batch->next;
    journal->newest = batch->next ? journal->newest : NULL;
    journal->batch_count--;
    free(batch);
}

bool journal_write(struct journal *journal, uint64_t deadline_ns) {
    uint64_t round = journal->writer.round++;
    while (journal->oldest && journal->oldest->round < round) {
        if (clock_now_ns() >= deadline_ns)
            return true;
        write_oldest(journal);
    }
    return false;
}

uint64_t journal_dropped_count(const struct journal *journal) { return journal->dropped_count; }

uint64_t journal_unowned_count(const struct journal *journal) {
    return journal->writer.unowned_count;
}

void journal_free(struct journal *journal) {
    while (journal->oldest)
        write_oldest(journal);
    buffer_deinit(&journal->writer.details);
    free(journal);
}
