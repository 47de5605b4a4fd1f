#include "collect/meters/vendors.h"

#include "base/clock.h"
#include "base/host.h"
#include "base/memory.h"
#include "collect/agent/library.h"
#include "collect/meters/series.h"
#include "trace/property.h"
#include "wire/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_PATIENCE_NS (5 * NS_PER_S)
#define STOP_PATIENCE_NS (2 * NS_PER_S)

extern const struct bytes embedded_meter;

static const struct {
    const char *word, *title;
} libraries[VENDOR_COUNT] = {{"nvml", "NVML"}, {"cupti", "CUPTI"}, {"level-zero", "Level Zero"}};

static const struct {
    const char *name;
    enum reading_unit unit;
} gauges[METER_LEVEL_COUNT] = {
    [METER_LEVEL_BUSY] = {GAUGE_GPU_WHOLE GAUGE_GPU_BUSY, READING_PERCENT},
    [METER_LEVEL_MEMORY] = {"Device" GAUGE_GPU_MEMORY, READING_BYTES},
    [METER_LEVEL_ACTIVE] = {GAUGE_GPU_ACTIVE, READING_PERCENT},
    [METER_LEVEL_STALLED] = {GAUGE_GPU_STALLED, READING_PERCENT},
    [METER_LEVEL_IDLE] = {GAUGE_GPU_IDLE, READING_PERCENT},
    [METER_LEVEL_READ] = {GAUGE_GPU_READS, READING_BYTES_PER_S},
    [METER_LEVEL_WRITTEN] = {GAUGE_GPU_WRITES, READING_BYTES_PER_S},
    [METER_LEVEL_MISSES] = {GAUGE_GPU_MISSES, READING_PER_S},
};

struct meter {
    enum vendor_library library;
    pid_t pid; /* 0 once it has ended */
    int fd;
    bool is_ready;
    uint64_t stopped_ns;     /* when the recording did, or 0 */
    struct session *session; /* NULL in a probe */
    struct error *lack;      /* the first that a probe hears of */
    struct series_set series;
};

struct vendors_source {
    struct source source;
    struct meter meters[VENDOR_COUNT];
};

/* That a machine has nothing of a vendor's is worth no warning. Frees `lack`. */
static void note_lack(struct meter *meter, struct error *lack, bool is_trouble) {
    if (!meter->session && !meter->lack) {
        meter->lack = lack;
        return;
    }
    AUTO(free) char *key = string_format(PROPERTY_GPU_LACK "%s", libraries[meter->library].word);
    if (meter->session)
        recorder_add_property(&meter->session->recorder, key, "%s\n%s", lack->message,
                              lack->hint ?: "");
    if (meter->session && is_trouble)
        session_warn(meter->session, lack);
    else
        error_free(lack);
}

/* The loader runs it, so its file needs no right to be executed. In a session of its own, it gets
 * none of the terminal's signals. */
static struct error *spawn(struct meter *meter) {
    AUTO(free) char *path = NULL;
    TRY(library_place(METER_PROGRAM, embedded_meter, &path));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno("cannot make a socket");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], METER_FD);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char *const argv[] = {HOST_LOADER, path, (char *)libraries[meter->library].word, NULL};
    int failure = posix_spawn(&meter->pid, argv[0], &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    meter->fd = ends[0];
    if (!failure)
        return NULL;
    close(ends[0]);
    meter->pid = 0;
    errno = failure;
    return error_from_errno("cannot run %s", argv[0]);
}

static void start(struct meter *meter) {
    struct error *error = spawn(meter);
    if (error)
        note_lack(meter, error_wrap(error, "%s is not read", libraries[meter->library].title),
                  true);
}

static void add_sample(struct meter *meter, struct meter_message *sample) {
    const struct process *process = tasks_process(&meter->session->tasks, sample->pid);
    if (sample->pid && (!process || !process->id))
        return;
    sample->device[sizeof sample->device - 1] = '\0';
    for (int i = 0; i < METER_LEVEL_COUNT; i++)
        if (!isnan(sample->levels[i]))
            series_add(
                &meter->series,
                (struct series_level){
                    series_topic(&meter->series, sample->device, gauges[i].name, gauges[i].unit),
                    sample->pid ? process->id : 0, sample->begin_ns,
                    MIN(sample->end_ns, meter->stopped_ns ?: clock_now_ns()), sample->levels[i]});
    if (meter->library == VENDOR_NVML)
        series_expire(&meter->series, sample->begin_ns);
}

static void handle(struct meter *meter, struct meter_message *message) {
    if (message->kind == METER_READY) {
        meter->is_ready = true;
    } else if (message->kind != METER_SAMPLE) {
        struct error *lack = error_new(ERROR_FAILED, "%.255s", message->reason);
        note_lack(meter, *message->hint ? error_hint(lack, "%.255s", message->hint) : lack,
                  message->kind == METER_TROUBLE);
    } else if (meter->session && meter->session->recorder.origin_ns) {
        add_sample(meter, message);
    }
}

/* One that hangs in the kernel outlives even SIGKILL, and is left to init. */
static void end(struct meter *meter, bool hangs) {
    int status = 0;
    if (hangs)
        kill(meter->pid, SIGKILL);
    for (int i = 0; i < 200 && waitpid(meter->pid, &status, WNOHANG) == 0; i++)
        usleep(500);
    close(meter->fd);
    meter->pid = 0;
    if (!hangs && status == 0)
        return;
    AUTO(free) char *how = hangs ? string_copy("stopped answering")
                           : WIFSIGNALED(status)
                               ? string_format("crashed (%s)", strsignal(WTERMSIG(status)))
                               : string_format("ended with status %d", WEXITSTATUS(status));
    note_lack(meter,
              error_hint(error_new(ERROR_FAILED, "%s %s, so its readings %s",
                                   libraries[meter->library].title, how,
                                   meter->is_ready ? "end early" : "are missing"),
                         "see that the GPU's driver works, and that the library is of its version"),
              true);
}

static void receive(struct meter *meter) {
    while (meter->pid) {
        struct meter_message message;
        ssize_t size = recv(meter->fd, &message, sizeof message, MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (size <= 0)
            end(meter, false);
        else if (size == sizeof message)
            handle(meter, &message);
    }
}

/* Until each has ended or, if that is enough, is ready. A slow one keeps no other from sending. */
static void await(struct meter *meters, size_t count, bool is_ready_enough, uint64_t until_ns) {
    for (;;) {
        struct pollfd sockets[VENDOR_COUNT];
        bool is_done = true;
        for (size_t i = 0; i < count; i++) {
            receive(&meters[i]);
            sockets[i] = (struct pollfd){meters[i].pid ? meters[i].fd : -1, POLLIN};
            is_done &= !meters[i].pid || (is_ready_enough && meters[i].is_ready);
        }
        uint64_t now_ns = clock_now_ns();
        if (is_done || now_ns >= until_ns)
            return;
        poll(sockets, count, (int)((until_ns - now_ns) / NS_PER_MS) + 1);
    }
}

static void stop_all(struct meter *meters, size_t count) {
    for (struct meter *meter = meters; meter < meters + count; meter++)
        if (meter->pid)
            shutdown(meter->fd, SHUT_WR);
    await(meters, count, false, clock_now_ns() + STOP_PATIENCE_NS);
    for (struct meter *meter = meters; meter < meters + count; meter++)
        if (meter->pid)
            end(meter, true);
}

static void drain(struct source *source) {
    for (int i = 0; i < VENDOR_COUNT; i++)
        receive(&((struct vendors_source *)source)->meters[i]);
}

static void stop(struct source *source) {
    struct meter *meters = ((struct vendors_source *)source)->meters;
    for (int i = 0; i < VENDOR_COUNT; i++)
        meters[i].stopped_ns = meters[i].session->steered_ns;
    stop_all(meters, VENDOR_COUNT);
    for (int i = 0; i < VENDOR_COUNT; i++)
        series_finish(&meters[i].series);
}

static void free_source(struct source *source) {
    struct meter *meters = ((struct vendors_source *)source)->meters;
    for (int i = 0; i < VENDOR_COUNT; i++)
        meters[i].session = NULL;
    stop_all(meters, VENDOR_COUNT);
    for (int i = 0; i < VENDOR_COUNT; i++) {
        error_free(meters[i].lack);
        series_deinit(&meters[i].series);
    }
    free(source);
}

struct source *vendors_source_open(struct session *session) {
    struct vendors_source *self = NEW(struct vendors_source);
    self->source = (struct source){drain, drain, stop, free_source};
    for (int i = 0; i < VENDOR_COUNT; i++) {
        self->meters[i] = (struct meter){i, .session = session, .series = {&session->recorder}};
        start(&self->meters[i]);
    }
    await(self->meters, VENDOR_COUNT, true, clock_now_ns() + START_PATIENCE_NS);
    return &self->source;
}

struct error *vendors_probe(enum vendor_library library) {
    struct meter meter = {library};
    start(&meter);
    await(&meter, 1, true, clock_now_ns() + START_PATIENCE_NS);
    stop_all(&meter, 1);
    return meter.lack;
}
