/* Which tracks a result has, without what is in them. */
#include "base/memory.h"
#include "metric/occupancy/occupancy.h"
#include "output/json_value.h"
#include "trace/property.h"
#include "view/timeline/board.h"

#include <stdio.h>

static void set(json_t *object, const char *key, json_t *value) {
    json_object_set_new(object, key, value);
}

static void set_format(json_t *object, const char *key, const char *format, ...) PRINTF_LIKE(3);
static void set_format(json_t *object, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    set(object, key, json_of_text(text));
}

static json_t *add_track(json_t *tracks, size_t id, const char *kind, const char *title) {
    json_t *track = json_pack("{s:I, s:s, s:o}", "id", (json_int_t)id, "kind", kind, "title",
                              json_of_text(title));
    json_array_append_new(tracks, track);
    return track;
}

static void set_life(json_t *track, struct time_range life) {
    set(track, "life",
        json_pack("[o, o]", json_of_seconds(life.begin_ns), json_of_seconds(life.end_ns)));
}

static void describe_process(json_t *track, const struct profile *profile, uint32_t id) {
    const struct profile_process *process = &profile->processes.items[id];
    set(track, "title", json_of_text(profile_string(profile, process->name)));
    if (process->pid == PROFILE_UNKNOWN_NUMBER)
        return;
    set_format(track, "detail", "PID %u", process->pid);
    if (profile->job.shows_hosts) /* another may have that pid too */
        set_format(track, "filter", "process=%s", profile_string(profile, process->name));
    else
        set_format(track, "filter", "process-id=%u", process->pid);
}

static void describe_host(json_t *track, const struct profile *profile, uint32_t number) {
    if (number == 0)
        return;
    const char *name = profile_string(profile, profile->job.hosts.items[number - 1]);
    set(track, "title", json_of_text(name));
    set_format(track, "filter", "host=%s", name);
    set(track, "rank", json_integer(number));
}

static void describe_rank(json_t *track, const struct profile *profile,
                          const struct profile_process *process) {
    if (process->rank == PROFILE_UNKNOWN_NUMBER) {
        set(track, "title", json_string("Outside any rank"));
        set(track, "rank", json_integer(RECORD_RANK_LIMIT));
        return;
    }
    set_format(track, "title", "Rank %u", process->rank);
    set_format(track, "filter", "rank=%u", process->rank);
    set(track, "rank", json_integer(process->rank));
    set(track, "group", json_integer(process->host_number));
    if (profile->job.shows_hosts)
        set(track, "detail", json_of_text(profile_string(profile, process->host)));
}

/* By lane, one of its processes. The caller frees the array. */
static uint32_t *find_members(const struct board *board) {
    uint32_t *members = NEW_ARRAY(uint32_t, board->lanes->count);
    for (size_t id = 0; board->owner == LANES_OF_RANKS && id < board->profile->processes.count;
         id++)
        members[lane_of_process(board->profile, board->owner, id)] = id;
    return members;
}

static void describe_thread(json_t *track, const struct board *board, uint32_t id) {
    const struct profile *profile = board->profile;
    const struct profile_thread *thread = &profile->threads.items[id];
    set(track, "title", json_of_text(profile_string(profile, thread->name ?: thread->label)));
    if (thread->tid != PROFILE_UNKNOWN_NUMBER)
        set_format(track, "detail", "%u", thread->tid);
    set_format(track, "filter", "thread=%s", profile_string(profile, thread->label));
    set(track, "group", json_integer(thread->process));
    set(track, "hasWaits", json_boolean(board_has_waits(board, id)));
    set(track, "isDropped", json_boolean(!board->choice->sieve.threads[id]));
}

static void describe_cpu(json_t *track, const struct profile *profile, uint32_t id) {
    uint32_t number = profile->cpus.items[id].number;
    if (number == PROFILE_UNKNOWN_NUMBER)
        return;
    set_format(track, "title", "CPU %u", number);
    bool has_hosts = profile->job.shows_hosts && profile->job.parts.count > 0;
    if (has_hosts)
        set(track, "detail", json_of_text(profile_string(profile, profile->cpus.items[id].host)));
    else /* a filter by its number would take that of each host */
        set_format(track, "filter", "cpuid=%u", number);
    uint32_t host = 0;
    while (has_hosts && host + 1 < profile->job.hosts.count &&
           profile->job.hosts.items[host] != profile->cpus.items[id].host)
        host++;
    set(track, "rank", json_integer((json_int_t)host * RECORD_NO_CPU + number));
    set(track, "capacity", json_integer(1));
}

/* By lane, the amount of the samples that are kept. The caller frees the array. */
static uint64_t *sum_lanes(const struct board *board, struct metric metric) {
    const struct profile *profile = board->profile;
    enum dimension dimension = board->owner == LANES_OF_CPUS ? DIMENSION_CPU : DIMENSION_THREAD;
    size_t count = board->owner == LANES_OF_CPUS ? profile->cpus.count : profile->threads.count;
    AUTO(free) uint64_t *by_id = NEW_ARRAY(uint64_t, count);
    metric_add_by_id(profile, metric, dimension, board->choice->passes, by_id);
    uint64_t *amounts = NEW_ARRAY(uint64_t, board->lanes->count);
    for (uint32_t id = 0; id < count; id++)
        amounts[lane_of_id(profile, board->owner, id)] += by_id[id];
    return amounts;
}

/* By lane. A process lives as long as its threads. What an exec replaced before it had any samples
 * has no life, and so no row. The caller frees the array. */
static struct time_range *find_lives(const struct board *board) {
    const struct profile *profile = board->profile;
    struct time_range *lives = NEW_ARRAY(struct time_range, board->lanes->count);
    for (size_t lane = 0; lane < board->lanes->count; lane++)
        if (lane_has_samples(board->lanes, lane) && (lane == 0 || board->owner == LANES_OF_CPUS))
            lives[lane] = (struct time_range){profile->begin_ns, profile->elapsed_ns};
    AUTO(free) bool *is_replaced = NEW_ARRAY(bool, profile->threads.count);
    vector_each (thread, &profile->threads)
        is_replaced[thread->continues] = true;
    for (size_t id = 1; board->owner != LANES_OF_CPUS && id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        size_t lane = board->owner == LANES_OF_THREADS
                          ? id
                          : lane_of_process(profile, board->owner, thread->process);
        if (is_replaced[id] && !lane_has_samples(board->lanes, lane))
            continue;
        struct time_range life = {thread->begin_ns, MAX(thread->end_ns, 1)};
        lives[lane] = lives[lane].end_ns ? ranges_join(lives[lane], life) : life;
    }
    return lives;
}

static void add_lanes(json_t *tracks, const struct board *board, struct metric metric) {
    AUTO(free) uint64_t *amounts = sum_lanes(board, metric);
    AUTO(free) struct time_range *lives = find_lives(board);
    AUTO(free) uint32_t *members = find_members(board);
    bool is_of_threads = board->owner == LANES_OF_THREADS;
    for (uint32_t id = 0; id < board->lanes->count; id++) {
        if (lives[id].end_ns == 0)
            continue;
        json_t *track =
            add_track(tracks, id, is_of_threads && id ? "states" : "load", PROFILE_UNKNOWN_NAME);
        set(track, "amount", json_of_value(metric_value(metric, amounts[id])));
        set(track, "isEmpty", json_boolean(!lane_has_samples(board->lanes, id)));
        set_life(track, lives[id]);
        if (is_of_threads)
            describe_thread(track, board, id);
        else if (board->owner == LANES_OF_PROCESSES)
            describe_process(track, board->profile, id);
        else if (board->owner == LANES_OF_RANKS)
            describe_rank(track, board->profile, &board->profile->processes.items[members[id]]);
        else if (board->owner == LANES_OF_HOSTS)
            describe_host(track, board->profile, id);
        else
            describe_cpu(track, board->profile, id);
    }
}

static void add_io_lanes(json_t *tracks, const struct board *board) {
    const char *title = board->profile->open_files.count > 1 ? "I/O calls" : "GPU calls";
    for (uint32_t id = 0; board->owner == LANES_OF_THREADS && id < board->lanes->count; id++) {
        size_t lane = lane_of_io(board->lanes, id);
        if (lane < board->lanes->total && lane_has_samples(board->lanes, lane))
            set(add_track(tracks, lane, "states", title), "parent", json_integer(id));
    }
}

static void add_mpi_lanes(json_t *tracks, const struct board *board) {
    for (uint32_t id = 0; id < board->lanes->count; id++) {
        size_t lane = lane_of_mpi(board->lanes, id);
        if (lane < board->lanes->total && lane_has_samples(board->lanes, lane))
            set(add_track(tracks, lane, "states", "MPI calls"), "parent", json_integer(id));
    }
}

/* A track stands under its thread or process, or else above all of them. Without rows of threads,
 * it says whose it is. */
static void set_owner(json_t *track, const struct board *board, uint32_t thread, uint32_t process) {
    const struct profile *profile = board->profile;
    if (thread && board->owner == LANES_OF_THREADS)
        set(track, "parent", json_integer(thread));
    else if (process && (board->owner == LANES_OF_PROCESSES || board->owner == LANES_OF_RANKS))
        set(track, "parent", json_integer(lane_of_process(profile, board->owner, process)));
    else if (process && !thread && profile->processes.items[process].rank_number)
        set_format(track, "detail", "rank %u", profile->processes.items[process].rank);
    else if (process && !thread && profile->processes.count > 2)
        set_format(track, "detail", "PID %u", profile->processes.items[process].pid);
}

static void describe_queue(json_t *track, const struct profile *profile, uint32_t id) {
    const struct profile_gpu_queue *queue = &profile->gpu_queues.items[id];
    set_format(track, "title", "GPU %s", profile_string(profile, queue->name));
    const char *owner = json_string_value(json_object_get(track, "detail"));
    set_format(track, "detail", "%s%s%s", owner ?: "", owner ? ", " : "",
               profile_string(profile, queue->device));
}

static void add_strips(json_t *tracks, const struct board *board) {
    /* The last is for a topic that was lost, or is of a later kind. */
    static const char *const titles[TOPIC_KIND_COUNT + 1] = {[TOPIC_TASK] = "Tasks",
                                                             [TOPIC_FRAME] = "Frames",
                                                             [TOPIC_MARK] = "Marks",
                                                             [TOPIC_REGION] = "Regions",
                                                             [TOPIC_GC_PAUSE] = "GC pauses"};
    size_t id = board_first_strip(board);
    vector_each (strip, &board->layout->strips.list) {
        size_t own_id = id++;
        if (strip->thread && board->owner != LANES_OF_THREADS)
            continue;
        json_t *track = add_track(tracks, own_id, strip->kind == TOPIC_MARK ? "marks" : "intervals",
                                  titles[strip->kind] ?: PROFILE_UNKNOWN_NAME);
        set(track, "levelCount", json_integer((json_int_t)strip->level_count));
        set_owner(track, board, strip->thread, strip->process);
        if (strip->domain)
            set_format(track, "title", "Frames: %s", profile_string(board->profile, strip->domain));
        if (strip->kind == TOPIC_GPU_KERNEL)
            describe_queue(track, board->profile, strip->gpu_queue);
        if (strip->slow_ns)
            set(track, "slowAbove", json_of_seconds(strip->slow_ns));
        if (strip->hidden_count)
            set_format(track, "detail", "%zu deeper ones are not shown", strip->hidden_count);
    }
}

/* Where the CPU that a domain names has a row, the track stands under it. */
static void put_under_cpu(json_t *track, const struct board *board, const char *domain) {
    uint32_t number;
    if (board->owner != LANES_OF_CPUS || board->profile->job.shows_hosts ||
        sscanf(domain, GAUGE_CPU_DOMAIN "%u", &number) != 1)
        return;
    for (size_t id = 1; id < board->lanes->count; id++) {
        if (board->profile->cpus.items[id].number != number || !lane_has_samples(board->lanes, id))
            continue;
        set(track, "parent", json_integer((json_int_t)id));
        set(track, "title", json_string("States"));
    }
}

/* The shares of one whole are one track, which has the number of the first. */
static void add_layers(json_t *tracks, const struct board *board, const id_vector *layers) {
    const struct profile *profile = board->profile;
    const struct profile_topic *topic = NULL;
    json_t *names = json_array();
    vector_each (layer, layers) {
        topic = &profile->timed.topics.items[profile->timed.counters.items[*layer].topic];
        json_array_append_new(names, json_of_text(profile_string(profile, topic->name)));
    }
    json_t *track = add_track(tracks, board_first_counter(board) + layers->items[0], "layers",
                              topic ? profile_string(profile, topic->domain) : "");
    set(track, "layers", names);
    put_under_cpu(track, board, topic ? profile_string(profile, topic->domain) : "");
}

/* A GPU's name is long, and so comes last. */
static char *title_of_counter(const struct profile *profile,
                              const struct profile_counter *counter) {
    const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
    const char *domain = profile_string(profile, topic->domain);
    size_t length = strlen(GAUGE_GPU_DOMAIN);
    if (topic->unit && strncmp(domain, GAUGE_GPU_DOMAIN, length) == 0)
        return string_format("%s: %s", profile_string(profile, topic->name), domain + length);
    return string_copy(profile_string(profile, counter->is_part ? topic->name : counter->label));
}

static void add_counters(json_t *tracks, const struct board *board) {
    const struct profile *profile = board->profile;
    size_t id = board_first_counter(board);
    vector_each (counter, &profile->timed.counters) {
        size_t own_id = id++;
        if (counter->is_part && board->owner != LANES_OF_PROCESSES &&
            board->owner != LANES_OF_RANKS)
            continue;
        AUTO(vector) id_vector layers = counter_layers(profile, counter);
        if (layers.count > 0) {
            if (counter == &profile->timed.counters.items[layers.items[0]])
                add_layers(tracks, board, &layers);
            continue;
        }
        AUTO(free) char *title = title_of_counter(profile, counter);
        json_t *track = add_track(tracks, own_id, "values", title);
        if (counter->is_sum)
            set(track, "detail", json_string("all processes"));
        set(track, "unit", json_string(unit_full_name(counter_unit(profile, counter))));
        set(track, "leads",
            json_boolean(counter_is_own(&profile->timed, counter) &&
                         (counter->process || counter->is_sum ||
                          counter_unit(profile, counter) == UNIT_WATTS)));
        set(track, "suffix", json_string(counter_is_total(profile, counter) ? "/s" : ""));
        set(track, "isDropped", json_boolean(!board->choice->sieve.threads[counter->thread]));
        set_owner(track, board, counter->thread, counter->process);
    }
}

static json_t *list_groups(const struct board *board) {
    json_t *groups = json_array();
    for (uint32_t id = 0; board->owner == LANES_OF_THREADS && id < board->profile->processes.count;
         id++) {
        json_t *group = json_object();
        describe_process(group, board->profile, id);
        json_array_append_new(groups, group);
    }
    for (uint32_t number = 0;
         board->owner == LANES_OF_RANKS && number <= board->profile->job.hosts.count; number++) {
        json_t *group = json_pack("{s:s}", "title", PROFILE_UNKNOWN_NAME);
        describe_host(group, board->profile, number);
        json_array_append_new(groups, group);
    }
    return groups;
}

/* A long pause is recorded in many parts. */
static json_t *list_pauses(const struct profile *profile) {
    json_t *list = json_array();
    for (size_t first = 0, end = 1; first < profile->pauses.count; first = end++) {
        const struct profile_pause *pauses = profile->pauses.items;
        while (end < profile->pauses.count && pauses[end].begin_ns <= pauses[end - 1].end_ns)
            end++;
        json_array_append_new(list, json_pack("[o, o]", json_of_seconds(pauses[first].begin_ns),
                                              json_of_seconds(pauses[end - 1].end_ns)));
    }
    return list;
}

struct error *answer_tracks(struct viewer *viewer, struct viewer *baseline,
                            const struct parameters *parameters, json_t **out) {
    (void)baseline;
    struct board board;
    TRY(board_open(viewer, parameters, &board));
    const struct profile *profile = board.profile;
    struct metric metric = {0};
    TRY(parameters_metric(parameters, "metric", profile, &metric));
    json_t *tracks = json_array();
    if (metric_of(profile, METRIC_CPU_TIME).unit != UNIT_NONE &&
        lane_has_samples(board.lanes, board.lanes->count))
        set(add_track(tracks, board.lanes->count, "load", "CPU utilization"), "capacity",
            json_real(occupancy_cores(profile)));
    add_lanes(tracks, &board, metric);
    add_io_lanes(tracks, &board);
    add_mpi_lanes(tracks, &board);
    add_strips(tracks, &board);
    add_counters(tracks, &board);
    json_t *states = json_array();
    for (enum state state = 0; state < STATE_COUNT; state++)
        if (lanes_have_state(board.lanes, state))
            json_array_append_new(states, json_integer(state));
    *out = json_pack("{s:s, s:o, s:o, s:o, s:o}", "rows",
                     parameters_text(parameters, "rows", "thread"), "tracks", tracks, "groups",
                     list_groups(&board), "states", states, "pauses", list_pauses(profile));
    return NULL;
}
