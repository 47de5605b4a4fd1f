#include "collect/io/audit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "trace/property.h"

#include <fcntl.h>
#include <inttypes.h>

/* Readings begin often, for the sake of short programs, and take at most a part of the time. */
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)
#define USUAL_INTERVAL_NS (50 * NS_PER_MS)
enum { TIME_PART = 100, MAPS_SIZE_LIMIT = 16 << 20 };

struct counts {
    uint64_t bytes[IO_DIRECTION_COUNT], calls[IO_DIRECTION_COUNT];
};

/* Of one of the kernel's threads, whose counts go on over an exec. */
struct account {
    uint32_t heir;           /* the thread that has taken it over, or 0 */
    struct counts explained; /* by hooks, by operations of ours, or as outside the recording */
    uint64_t call_begin_ns;
    struct counts reading; /* which waits for the messages up to its time */
    uint64_t reading_ns;   /* 0 if none does */
    uint64_t settled_ns;
    uint64_t ring_search_ns; /* when its process is next searched for one */
};

struct io_audit {
    struct session *session;
    struct target *target;
    struct io_files *files;
    VECTOR(struct account) accounts; /* by thread */
    VECTOR(uint32_t) watched;        /* the threads that may be alive, or have a reading */
    uint64_t due_ns;
    bool has_ring;
    struct counts explained; /* in all accounts */
    int total_fd;            /* the launched target's, which gains those of its reaped children */
    char total[512];
};

static bool parse_counts(const char *text, struct counts *out) {
    *out = (struct counts){{procfs_number(text, "rchar"), procfs_number(text, "wchar")},
                           {procfs_number(text, "syscr"), procfs_number(text, "syscw")}};
    return text && *text;
}

/* Only root may open a zombie's file, but one that is open can be read. */
static void read_total(void *context) {
    struct io_audit *audit = context;
    ssize_t size = pread(audit->total_fd, audit->total, sizeof audit->total - 1, 0);
    audit->total[MAX(size, 0)] = '\0';
}

static void open_accounts(struct io_audit *audit) {
    const struct tasks *tasks = &audit->session->tasks;
    for (uint32_t id = audit->accounts.count; id <= tasks_last_id(tasks); id++) {
        const struct record_thread *life = tasks_life(tasks, id);
        vector_push(&audit->accounts, (struct account){0});
        vector_push(&audit->watched, id);
        struct account *account = &audit->accounts.items[id];
        if (life->continues && life->continues < id) {
            struct account *earlier = &audit->accounts.items[life->continues];
            *account = *earlier;
            account->heir = account->call_begin_ns = account->ring_search_ns = 0;
            *earlier = (struct account){id};
        } else if (life->creator || audit->target->kind == TARGET_LAUNCHED) {
            account->settled_ns = audit->session->recorder.origin_ns + life->begin_ns;
        }
    }
}

static struct account *account_of(struct io_audit *audit, uint32_t thread) {
    if (thread >= audit->accounts.count)
        open_accounts(audit);
    while (audit->accounts.items[thread].heir)
        thread = audit->accounts.items[thread].heir;
    return &audit->accounts.items[thread];
}

void io_audit_credit(struct io_audit *audit, uint32_t thread, int direction, uint64_t bytes) {
    struct counts *both[] = {&account_of(audit, thread)->explained, &audit->explained};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->bytes[direction] += bytes;
        both[i]->calls[direction]++;
    }
}

void io_audit_note_call(struct io_audit *audit, uint32_t thread, uint64_t begin_ns) {
    account_of(audit, thread)->call_begin_ns = begin_ns;
}

void io_audit_note_ring(struct io_audit *audit) {
    if (!audit->has_ring)
        session_warn(audit->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "the target set up io_uring or the kernel's AIO, and "
                                          "what it does through those is not counted"),
                                "the disks' figures include it"));
    audit->has_ring = true;
}

static uint64_t excess(uint64_t amount, uint64_t other) { return amount - MIN(amount, other); }

/* What `counted` has beyond `explained`, which then has it too. */
static struct counts take_rest(const struct counts *counted, struct counts *explained) {
    struct counts rest = {0};
    for (int way = 0; way < IO_DIRECTION_COUNT; way++) {
        rest.bytes[way] = excess(counted->bytes[way], explained->bytes[way]);
        if (rest.bytes[way] > 0)
            rest.calls[way] = excess(counted->calls[way], explained->calls[way]);
        explained->bytes[way] += rest.bytes[way];
        explained->calls[way] += rest.calls[way];
    }
    return rest;
}

static void record_rest(struct io_audit *audit, uint32_t thread, struct counts rest,
                        uint64_t clock_ns) {
    struct recorder *recorder = &audit->session->recorder;
    for (int way = 0; way < IO_DIRECTION_COUNT; way++) {
        audit->explained.bytes[way] += rest.bytes[way];
        audit->explained.calls[way] += rest.calls[way];
        if (rest.bytes[way] == 0)
            continue;
        struct record_operation operation = {
            .time_ns = recorder_time_ns(recorder, clock_ns),
            .thread = thread,
            .kind = way == IO_IN ? OPERATION_READ : OPERATION_WRITE,
            .open_file = io_files_add(audit->files, "[Unhooked]", OPEN_FILE_OTHER, 0),
            .count = rest.calls[way],
            .bytes = rest.bytes[way],
            .io_call = IO_CALL_UNHOOKED,
        };
        trace_writer_add(recorder->writer,
                         &(struct record){RECORD_OPERATION, .operation = operation});
    }
}

/* The kernel may have counted a call whose end the hook has yet to report. A thread that was there
 * before the recording has its first reading for a base. */
static void settle(struct io_audit *audit, uint32_t thread) {
    struct account *account = &audit->accounts.items[thread];
    if (!account->reading_ns ||
        (account->call_begin_ns && account->call_begin_ns <= account->reading_ns))
        return;
    struct counts rest = take_rest(&account->reading, &account->explained);
    if (account->settled_ns &&
        !pauses_touch(&audit->session->recorder.pauses, account->settled_ns, account->reading_ns))
        record_rest(audit, thread, rest, account->reading_ns);
    account->settled_ns = account->reading_ns;
    account->reading_ns = 0;
}

/* liburing makes its system calls itself, but a ring is mapped. */
static void search_for_ring(struct io_audit *audit, struct account *account, pid_t pid) {
    uint64_t now_ns = clock_now_ns();
    if (audit->has_ring || now_ns < account->ring_search_ns)
        return;
    account->ring_search_ns = now_ns + recorder_time_ns(&audit->session->recorder, now_ns);
    AUTO(free) char *path = string_format("/proc/%d/maps", pid);
    AUTO(buffer) struct buffer maps = {0};
    error_free(file_read(path, MAPS_SIZE_LIMIT, &maps));
    if (strstr(buffer_string(&maps), "anon_inode:[io_uring]") ||
        strstr(buffer_string(&maps), " /[aio]"))
        io_audit_note_ring(audit);
}

static void take_readings(struct io_audit *audit) {
    size_t kept = 0;
    vector_each (id, &audit->watched) {
        const struct thread *thread = tasks_live_thread(&audit->session->tasks, *id);
        struct account *account = &audit->accounts.items[*id];
        if (thread && !account->heir) {
            pid_t pid = thread->process->pid;
            AUTO(free) char *text = file_read_text("/proc/%d/task/%d/io", pid, thread->tid);
            struct counts counts;
            if (parse_counts(text, &counts)) {
                account->reading = counts;
                account->reading_ns = clock_now_ns();
            }
            if (thread->tid == pid)
                search_for_ring(audit, account, pid);
            audit->watched.items[kept++] = *id;
        }
    }
    audit->watched.count = kept;
}

static void settle_all(struct io_audit *audit) {
    open_accounts(audit);
    vector_each (id, &audit->watched)
        settle(audit, *id);
}

struct io_audit *io_audit_new(struct session *session, struct target *target,
                              struct io_files *files) {
    struct io_audit *audit = NEW(struct io_audit);
    *audit = (struct io_audit){session, target, files, .total_fd = -1};
    vector_resize(&audit->accounts, 1);
    if (target->kind == TARGET_LAUNCHED) {
        AUTO(free) char *path = string_format("/proc/%d/io", target->pid);
        audit->total_fd = open(path, O_RDONLY | O_CLOEXEC);
        target->before_reaping = read_total;
        target->reaping_context = audit;
    } else {
        open_accounts(audit);
        take_readings(audit);
    }
    if (access("/proc/self/io", F_OK) != 0)
        session_warn(session, error_hint(error_new(ERROR_FAILED,
                                                   "the kernel does not count reads and writes, so "
                                                   "those that pass no hook are missing"),
                                         "that takes CONFIG_TASK_IO_ACCOUNTING"));
    return audit;
}

void io_audit_free(struct io_audit *audit) {
    audit->target->before_reaping = NULL;
    auto_fd(&audit->total_fd);
    vector_deinit(&audit->accounts);
    vector_deinit(&audit->watched);
    free(audit);
}

void io_audit_poll(struct io_audit *audit) {
    settle_all(audit);
    uint64_t begin_ns = clock_now_ns();
    if (begin_ns < audit->due_ns)
        return;
    take_readings(audit);
    uint64_t interval_ns = recorder_time_ns(&audit->session->recorder, begin_ns) / 4;
    interval_ns = MIN(MAX(interval_ns, SHORTEST_INTERVAL_NS), USUAL_INTERVAL_NS);
    audit->due_ns = begin_ns + MAX(interval_ns, TIME_PART * (clock_now_ns() - begin_ns));
}

/* The last thread that was sure to be of the target's only process, or 0. */
static uint32_t sole_owner(const struct io_audit *audit) {
    const struct tasks *tasks = &audit->session->tasks;
    uint32_t owner = 0;
    for (uint32_t id = 1; id <= tasks_last_id(tasks); id++) {
        if ((pid_t)tasks_life(tasks, id)->tid != audit->target->pid)
            return 0;
        owner = id;
    }
    return owner;
}

/* What threads did after their last reading, and the processes that were too brief for one. */
static void record_total(struct io_audit *audit) {
    struct session *session = audit->session;
    struct recorder *recorder = &session->recorder;
    struct counts total;
    if (!parse_counts(audit->total, &total) || session->tasks.strategy.rules.count > 0 ||
        pauses_touch(&recorder->pauses, recorder->origin_ns, clock_now_ns()))
        return;
    struct counts explained = audit->explained;
    record_rest(audit, sole_owner(audit), take_rest(&total, &explained), session->steered_ns);
    uint64_t written = excess(procfs_number(audit->total, "write_bytes"),
                              procfs_number(audit->total, "cancelled_write_bytes"));
    recorder_add_property(recorder, PROPERTY_STORAGE_READ, "%" PRIu64,
                          procfs_number(audit->total, "read_bytes"));
    recorder_add_property(recorder, PROPERTY_STORAGE_WRITTEN, "%" PRIu64, written);
}

void io_audit_finish(struct io_audit *audit, bool had_hooks) {
    settle_all(audit);
    if (!had_hooks) {
        take_readings(audit);
        settle_all(audit);
    }
    record_total(audit);
}
