/* The collector of one rank: where it writes, and what it leaves to the others to say. */
#include "action/job/host.h"
#include "action/job/job.h"
#include "action/report/report.h"
#include "analysis/analysis.h"
#include "base/memory.h"
#include "collect/ranks/peers.h"
#include "trace/property.h"
#include "trace/writer.h"

#include <inttypes.h>

/* How long after the first a rank may join, as a job's identity may be weak or come round again. */
enum { NAMELESS_JOB_S = 10 * 60, NAMED_JOB_S = 24 * 60 * 60 };

struct part {
    struct console console;
    struct console *real;
    struct peers peers;
    const char *analysis;
    VECTOR(struct record_property) properties; /* the last is not the head's */
    int presence;                              /* on its host */
    bool has_finished;
};

static void say_once(struct console *console, enum message_level level, const char *text,
                     const char *hint) {
    struct part *part = (struct part *)console;
    bool has_joined = part->peers.joined_ns != 0;
    if (level != MESSAGE_WARNING) {
        if (has_joined ? part->peers.is_first && !part->has_finished
                       : part->peers.self.number == rank_list_next(part->peers.picked, 0))
            part->real->message(part->real, level, text, hint);
    } else if (!has_joined || peers_is_news(&part->peers, text)) {
        AUTO(free) char *line = string_format("rank %u: %s", part->peers.self.number, text);
        part->real->message(part->real, level, line, hint);
    }
}

static void show_no_progress(struct console *console, const char *text) {
    (void)console;
    (void)text;
}

static void write_head(const struct part *part, struct buffer *out) {
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    TRACE_ADD(writer, RECORD_PROPERTY, property, PROPERTY_ANALYSIS, part->analysis);
    for (size_t i = 0; i + 1 < part->properties.count; i++)
        trace_writer_add(writer,
                         &(struct record){RECORD_PROPERTY, .property = part->properties.items[i]});
    trace_writer_flush(writer, out);
}

static struct error *open_part(struct console *console, const char *pattern, const char *type_code,
                               struct new_result *out) {
    struct part *part = (struct part *)console;
    struct peers *peers = &part->peers;
    AUTO(buffer) struct buffer head = {0};
    write_head(part, &head);
    struct result_claim claim = {buffer_bytes(&head), peers->self.number,
                                 peers->self.job ? NAMED_JOB_S : NAMELESS_JOB_S};
    TRY(result_join(pattern, type_code, &claim, &peers->path, &peers->is_first));
    TRY(peers_enter(peers));
    part->presence = host_enter(peers->path);
    console_say(console, MESSAGE_INFO, "Recording a part for each rank into `%s'.", peers->path);
    AUTO(free) char *path = result_part_path(peers->path, peers->self.number);
    return result_create(path, type_code, out);
}

static enum rank_end judge_end(const struct collection *collection) {
    struct record_end end = collection_end(collection);
    if (end.reason != END_TARGET_KILLED && end.status == 0)
        return RANK_SUCCEEDED;
    return collection_was_interrupted(collection) ? RANK_INTERRUPTED : RANK_FAILED;
}

/* Where hosts share no file system each has a result, and only one of those gets a summary. */
static struct error *sum_up(const struct part *part) {
    const struct peers *peers = &part->peers;
    AUTO(free) char *first = result_part_path(peers->path, rank_list_next(peers->picked, 0));
    if (access(first, F_OK) != 0) {
        console_say(part->real, MESSAGE_INFO,
                    "The part of rank %u is in `%s', which lacks the first rank's. If that one "
                    "has a folder of its own, copy " RESULT_PART_PREFIX "* from here into it.",
                    peers->self.number, peers->path);
        return NULL;
    }
    console_say(part->real, MESSAGE_INFO, "Using result path `%s'", peers->path);
    return report_print_summary(peers->path, (struct bytes){0}, &part->real->err);
}

static struct error *present_part(const struct request *request, struct console *console,
                                  const char *path, struct collection *collection, bool is_last) {
    (void)is_last;
    struct part *part = (struct part *)console;
    part->has_finished = true;
    /* The program's status must reach the launcher, which may end the job on one of ours. */
    if (part->presence < 0)
        console_warn(console, collect_present(request, console, path, collection, false));
    else if (collect_wants_finalizing(request))
        console_warn(console, host_finalize(part->presence, part->peers.path,
                                            part->peers.self.number, request, console, collection));
    if (collect_wants_summary(request) && peers_finish(&part->peers, judge_end(collection))) {
        console_warn(console, sum_up(part));
        peers_release(&part->peers);
    }
    return NULL;
}

static void describe(struct part *part, struct arena *arena) {
    const struct rank *self = &part->peers.self;
    const struct record_property all[] = {
        {PROPERTY_JOB, arena_format(arena, "%016" PRIx64, self->job)},
        {PROPERTY_JOB_SIZE, self->job_size ? arena_format(arena, "%u", self->job_size) : NULL},
        {PROPERTY_JOB_RANKS, part->peers.picked},
        {PROPERTY_PART, arena_format(arena, "%u", self->number)},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].value)
            vector_push(&part->properties, all[i]);
}

struct error *job_collect_part(const struct request *request, struct console *console,
                               const struct collect_outlet *outlet, struct rank self,
                               const char *picked) {
    const struct analysis *analysis;
    TRY(collect_find_analysis(request, &analysis));
    struct part part = {
        .console = {console->out, console->err, say_once, show_no_progress},
        .real = console,
        .peers = {.self = self, .picked = picked},
        .analysis = analysis->name,
        .presence = -1,
    };
    AUTO(arena) struct arena arena = {0};
    describe(&part, &arena);
    struct collect_outlet own = *outlet;
    own.open = open_part;
    own.present = present_part;
    own.properties = part.properties.items;
    own.property_count = part.properties.count;
    own.stays_with_target = true;
    struct error *error = collect_here(request, &part.console, &own);
    if (part.peers.joined_ns)
        peers_leave(&part.peers);
    console->exit_status = part.console.exit_status;
    auto_fd(&part.presence);
    free(part.peers.path);
    vector_deinit(&part.properties);
    return error;
}
