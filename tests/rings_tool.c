/* Records the rings of a program that runs on one CPU, and replays them as those of a large
 * machine:
 *
 *     rings_tool record RINGS PROGRAM...
 *     rings_tool replay RINGS TRACE CPUS THREADS
 *
 * Each replayed CPU runs its own copy of the program, a little later than the one before. The
 * collector drains them every 10 ms of recorded time, on so many threads, or with 0 on as many as
 * it finds that it needs. RINGS holds raw stack memory, and fits only the build that wrote it. */
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/machine.h"
#include "collect/perf/source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>

enum {
    RING_SIZE = 2 << 20,
    ROUNDS_PER_FLUSH = 25,
    PID_BITS = 22, /* a copy's ids lie above those of any real task */
    CPU_LIMIT = 500,
    WORD = sizeof(uint64_t),
};
#define ROUND_NS (10 * NS_PER_MS)
#define STAGGER_NS (1370 * NS_PER_US)

/* RINGS is a `struct perf_events` without its pointers, and then these, each with its record. */
struct entry {
    uint64_t clock_ns;
    uint32_t role;
    uint32_t size; /* of the record, up to where the kernel left room that it did not fill */
    uint64_t last_word;
};

static void session_deinit(struct session *session) {
    walker_deinit(&session->walker);
    tasks_deinit(&session->tasks);
    modules_deinit(&session->modules);
    recorder_deinit(&session->recorder);
}
DEFINE_AUTO_DEINIT(session)

static void session_init(struct session *session, int trace_fd) {
    static const struct selection everything;
    *session = (struct session){.selection = &everything, .epoll_fd = -1};
    recorder_init(&session->recorder, trace_fd, "the trace");
    session->recorder.holds_samples = true;
    modules_init(&session->modules, &session->recorder);
    session->tasks = (struct tasks){&session->recorder, &session->modules, .is_offline = true};
    walker_init(&session->walker, &session->recorder, &session->modules);
}

static void save_ring(const struct perf_events *events, struct perf_stream *stream,
                      struct buffer *out) {
    perf_ring_refresh(&stream->ring);
    for (struct bytes bytes; (bytes = perf_ring_peek(&stream->ring)).size > 0;) {
        struct perf_record record;
        if (perf_record_decode(bytes, perf_stream_attr(events, stream), &record)) {
            struct entry entry = {record.clock_ns, stream->role, bytes.size};
            struct bytes stack = record.sample.snapshot.stack;
            if (record.type == PERF_RECORD_SAMPLE && stack.size > 0)
                entry.size = roundup(stack.data + stack.size - bytes.data, WORD);
            memcpy(&entry.last_word, bytes.data + bytes.size - WORD, WORD);
            buffer_append(out, &entry, sizeof entry);
            buffer_append(out, bytes.data, entry.size);
        }
        perf_ring_consume(&stream->ring, bytes);
    }
}

static struct error *record(const char *path, char **argv) {
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno("cannot create %s", path);
    AUTO(target) struct target target = {0};
    TRY(target_prepare(&target, argv, NULL));
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(target.pid, sizeof one, &one);
    AUTO(session) struct session session;
    session_init(&session, -1);
    struct perf_events events;
    TRY(perf_events_open(&session, &(struct sampling_options){SAMPLING_SOFTWARE, NS_PER_MS, true},
                         target.pid, &events));
    AUTO(buffer) struct buffer rings = {0};
    struct perf_events header = {.interval_ns = events.interval_ns,
                                 .sees_kernel = events.sees_kernel};
    memcpy(header.attrs, events.attrs, sizeof header.attrs);
    buffer_append(&rings, &header, sizeof header);
    struct error *error = target_release(&target);
    while (!error && !target.has_ended) {
        if (poll(&(struct pollfd){target.signal_fd, POLLIN}, 1, 5) > 0)
            target_handle_signals(&target);
        vector_each (stream, &events.streams)
            save_ring(&events, stream, &rings);
    }
    perf_events_deinit(&events);
    return error ?: file_write_all(fd, buffer_bytes(&rings), path);
}

typedef VECTOR(const struct entry *) entry_list;

/* Stands in for the kernel at one ring. */
struct filler {
    struct perf_ring ring;
    const entry_list *entries;
    size_t next;
    uint32_t copy;
};

static void shift_ids(uint8_t *at, size_t count, uint32_t copy) {
    for (int32_t *id = (int32_t *)at; count-- > 0; id++)
        *id += *id > 0 ? (copy + 1) << PID_BITS : 0;
}

/* Makes the start of a sample, or all of another record, that of a copy of the program. */
static void disguise(uint8_t *bytes, const struct entry *entry, uint32_t copy) {
    const struct perf_event_header *header = (struct perf_event_header *)bytes;
    uint32_t type = header->type;
    size_t trailer_words = entry->role == PERF_ROLE_TASKS ? 3 : 2; /* ids, time, and the stream */
    uint8_t *origin = type == PERF_RECORD_SAMPLE ? bytes + sizeof *header + WORD
                                                 : bytes + header->size - trailer_words * WORD;
    shift_ids(origin, 2, copy);
    ((uint64_t *)origin)[1] += copy * STAGGER_NS;
    if (entry->role == PERF_ROLE_TASKS)
        ((uint64_t *)origin)[2] += (uint64_t)copy << 48;
    if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
        shift_ids(bytes + sizeof *header, 4, copy);
    else if (type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM)
        shift_ids(bytes + sizeof *header, 2, copy);
}

static void put(struct perf_event_mmap_page *control, size_t offset, const void *data,
                size_t size) {
    uint8_t *ring = (uint8_t *)control + control->data_offset;
    offset = (control->data_head + offset) % RING_SIZE;
    size_t before_end = MIN(size, RING_SIZE - offset);
    memcpy(ring + offset, data, before_end);
    memcpy(ring, (const uint8_t *)data + before_end, size - before_end);
}

/* False once it has no more. */
static bool fill(struct filler *filler, uint64_t horizon_ns) {
    static uint64_t words[(UINT16_MAX + 1) / WORD];
    struct perf_event_mmap_page *control = filler->ring.control;
    for (; filler->next < filler->entries->count; filler->next++) {
        const struct entry *entry = filler->entries->items[filler->next];
        const struct perf_event_header *header = (const struct perf_event_header *)(entry + 1);
        if (entry->clock_ns + filler->copy * STAGGER_NS > horizon_ns ||
            control->data_head + header->size - control->data_tail > RING_SIZE)
            return true;
        size_t changed_size = header->type == PERF_RECORD_SAMPLE ? 4 * WORD : entry->size;
        disguise(memcpy(words, header, changed_size), entry, filler->copy);
        put(control, header->size - WORD, &entry->last_word, WORD);
        put(control, 0, header, entry->size);
        put(control, 0, words, changed_size);
        control->data_head += header->size;
    }
    return false;
}

struct replay {
    struct perf_events events;
    entry_list entries[PERF_ROLE_SAMPLES + 1];
    VECTOR(struct filler) fillers;
};

static void replay_deinit(struct replay *replay) {
    for (size_t role = 0; role < COUNT_OF(replay->entries); role++)
        vector_deinit(&replay->entries[role]);
    vector_deinit(&replay->fillers);
}
DEFINE_AUTO_DEINIT(replay)

static struct error *replay_init(struct replay *replay, struct bytes rings, uint32_t cpu_count) {
    memcpy(&replay->events, rings.data, sizeof replay->events);
    for (size_t offset = sizeof replay->events; offset < rings.size;) {
        const struct entry *entry = (const struct entry *)(rings.data + offset);
        vector_push(&replay->entries[entry->role], entry);
        offset += sizeof *entry + entry->size;
    }
    /* Above the real CPUs, whose stolen time would differ from one replay to the next. */
    AUTO(vector) cpu_list real = machine_cpus();
    for (uint32_t i = 0; i < cpu_count * COUNT_OF(replay->entries); i++) {
        uint32_t copy = i / COUNT_OF(replay->entries), role = i % COUNT_OF(replay->entries);
        int fd = memfd_create("ring", MFD_CLOEXEC);
        struct perf_stream stream = {fd, *vector_last(&real) + 1 + copy, role, true, .ring_fd = fd};
        if (ftruncate(fd, getpagesize() + RING_SIZE) != 0 ||
            !perf_ring_map(&stream.ring, fd, RING_SIZE, 0))
            return error_from_errno("cannot make a ring");
        stream.ring.control->data_offset = getpagesize();
        vector_push(&replay->events.streams, stream);
        vector_push(&replay->fillers,
                    (struct filler){stream.ring, &replay->entries[role], .copy = copy});
    }
    return NULL;
}

/* The collector's part of a round, which a profile of the replay tells from the kernel's. */
__attribute__((noinline)) static struct error *
collect_round(struct source *source, struct session *session, uint64_t horizon_ns, bool flushes) {
    perf_source_drain_until(source, horizon_ns);
    if (flushes) {
        source->settle(source);
        recorder_seal(&session->recorder, horizon_ns - SESSION_LATENESS_NS);
        TRY(recorder_flush(&session->recorder));
    }
    return NULL;
}

static struct error *replay_rounds(struct replay *replay, struct source *source,
                                   struct session *session) {
    uint64_t horizon_ns = session->recorder.origin_ns, used_ns = 0;
    size_t most_threads = 1;
    for (size_t round = 1, busy_count = 1; busy_count > 0; round++) {
        horizon_ns += ROUND_NS;
        busy_count = 0;
        vector_each (filler, &replay->fillers)
            busy_count += fill(filler, horizon_ns);
        most_threads = MAX(most_threads, scouting_thread_count(perf_source_scouting(source)));
        used_ns -= clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
        TRY(collect_round(source, session, horizon_ns, round % ROUNDS_PER_FLUSH == 0));
        used_ns += clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    }
    source->stop(source);
    recorder_seal(&session->recorder, UINT64_MAX);
    printf("samples %" PRIu64 "\nscouted %" PRIu64 "\nstacks %zu\ntarget_ns %" PRIu64
           "\ncollector_ns %" PRIu64 "\nthreads %zu\n",
           session->recorder.sample_count, session->walker.scouted_count,
           session->recorder.stacks.count, session->recorder.cpu_time_ns, used_ns, most_threads);
    return recorder_flush(&session->recorder);
}

static struct error *replay_file(const char *path, const char *trace_path, uint32_t cpu_count,
                                 size_t thread_count) {
    AUTO(file_view) struct file_view rings = {0};
    TRY(file_view_open(path, &rings));
    AUTO(fd) int fd = open(trace_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno("cannot create %s", trace_path);
    AUTO(replay) struct replay replay = {0};
    TRY(replay_init(&replay, rings.bytes, cpu_count));
    if (replay.entries[PERF_ROLE_TASKS].count == 0)
        return error_new(ERROR_FAILED, "%s has no records", path);
    AUTO(session) struct session session;
    session_init(&session, fd);
    session.recorder.origin_ns = replay.entries[PERF_ROLE_TASKS].items[0]->clock_ns;
    struct source *source = perf_source_of_rings(&session, replay.events);
    if (thread_count > 0)
        scouting_fix_thread_count(perf_source_scouting(source), thread_count);
    struct error *error = replay_rounds(&replay, source, &session);
    source->free(source);
    return error;
}

int main(int argc, char **argv) {
    AUTO(error) struct error *error = NULL;
    if (argc >= 4 && strcmp(argv[1], "record") == 0)
        error = record(argv[2], argv + 3);
    else if (argc == 6 && strcmp(argv[1], "replay") == 0)
        error = replay_file(argv[2], argv[3], MIN(strtoul(argv[4], NULL, 10), CPU_LIMIT),
                            strtoul(argv[5], NULL, 10));
    else
        error = error_new(ERROR_USAGE, "usage: rings_tool record RINGS PROGRAM... | "
                                       "replay RINGS TRACE CPUS THREADS");
    if (error)
        fprintf(stderr, "rings_tool: %s\n", error->message);
    return error != NULL;
}
