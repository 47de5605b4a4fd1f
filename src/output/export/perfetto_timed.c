#include "output/export/perfetto_timed.h"

#include "base/memory.h"
#include "profile/moments.h"
#include "query/counters.h"

#include <inttypes.h>

/* Those of threads and processes have a pid in their upper half. */
#define FIRST_TRACK (UINT64_C(1) << 63)

/* The intervals of one owner and kind; of frames, also of one domain. */
struct lane {
    uint64_t track;
    uint32_t top; /* the innermost interval on the track that may still be open */
};

struct tracks {
    struct perfetto *perfetto;
    const struct export *export;
    uint64_t count;
    struct interner keys;
    VECTOR(struct lane) lanes;
    uint32_t *below; /* by interval, the one around it on its lane */
};

static void tracks_deinit(struct tracks *tracks) {
    interner_deinit(&tracks->keys);
    vector_deinit(&tracks->lanes);
    free(tracks->below);
}
DEFINE_AUTO_DEINIT(tracks)

static uint64_t add_track(struct tracks *tracks, char *name, uint64_t parent,
                          Perfetto__CounterTrack *counter) {
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.uuid = FIRST_TRACK + tracks->count++;
    track.name = name;
    track.parent_uuid = parent;
    track.counter = counter;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.track_descriptor = &track;
    perfetto_emit(tracks->perfetto, &packet);
    return track.uuid;
}

static void emit_event(struct tracks *tracks, uint64_t time_ns, Perfetto__TrackEvent *event) {
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.time_case = PERFETTO__TRACE_PACKET__TIME_TIMESTAMP;
    packet.timestamp = time_ns;
    packet.track_event = event;
    perfetto_emit(tracks->perfetto, &packet);
}

static char *queue_name(const struct export *export, uint32_t id) {
    const struct profile_gpu_queue *queue = &export->profile->gpu_queues.items[id];
    return export_text(export, arena_format(export->arena, "GPU %s (%s)",
                                            profile_string(export->profile, queue->name),
                                            profile_string(export->profile, queue->device)));
}

/* The slices of a track must nest. One that does not gets a track of its own with the same name,
 * which the viewer shows together with the others. */
static uint64_t choose_track(struct tracks *tracks, const struct export *export, uint32_t id) {
    const struct profile *profile = export->profile;
    const struct profile_interval *intervals = profile->timed.intervals.items,
                                  *own = &intervals[id];
    const struct profile_topic *topic = &profile->timed.topics.items[own->topic];
    bool is_frame = topic->kind == TOPIC_FRAME, is_region = topic->kind == TOPIC_REGION;
    bool is_pause = topic->kind == TOPIC_GC_PAUSE;
    uint32_t key[] = {own->thread, own->process, is_frame ? own->topic : 0,
                      is_region,   is_pause,     own->gpu_queue};
    uint32_t index = interner_add(&tracks->keys, bytes_of(key, sizeof key), NULL);
    vector_resize(&tracks->lanes, interner_count(&tracks->keys));
    struct lane *lane = &tracks->lanes.items[index - 1];
    while (lane->top && intervals[lane->top].end_ns <= own->begin_ns)
        lane->top = tracks->below[lane->top];
    bool nests = !lane->top || (own->end_ns <= intervals[lane->top].end_ns && !own->gpu_queue);
    uint64_t track = nests ? lane->track : 0;
    if (!track)
        track = add_track(tracks,
                          is_frame || is_region          ? export_name(export, topic->domain)
                          : is_pause                     ? "GC pauses"
                          : topic_is_on_gpu(topic->kind) ? queue_name(export, own->gpu_queue)
                          : own->thread                  ? "Tasks"
                                                         : "Marks",
                          perfetto_owner_track(profile, own->thread, own->process), NULL);
    if (nests) {
        tracks->below[id] = lane->top;
        *lane = (struct lane){track, id};
    }
    return track;
}

typedef VECTOR(Perfetto__DebugAnnotation *) argument_list;

static void add_argument(const struct export *export, const char *name, const char *value,
                         argument_list *list) {
    Perfetto__DebugAnnotation *argument = ARENA_ARRAY(export->arena, Perfetto__DebugAnnotation, 1);
    perfetto__debug_annotation__init(argument);
    argument->name = export_text(export, name);
    argument->string_value = export_text(export, value);
    vector_push(list, argument);
}

static void write_interval(struct tracks *tracks, uint32_t id) {
    AUTO(arena) struct arena arena = {0};
    struct export export = *tracks->export;
    export.arena = &arena;
    const struct profile *profile = export.profile;
    const struct profile_interval *interval = &profile->timed.intervals.items[id];
    AUTO(vector) argument_list arguments = {0};
    AUTO(free) char *details = string_copy(profile_string(profile, interval->details));
    for (char *rest = *details ? details : NULL, *value; (value = strsep(&rest, "\n"));) {
        const char *name = strsep(&value, "=");
        add_argument(&export, name, value ?: "", &arguments);
    }
    if (interval->flags & INTERVAL_IS_OPEN)
        add_argument(&export, "unfinished", "true", &arguments);
    if (interval->flags & INTERVAL_IS_ESTIMATE)
        add_argument(&export, "estimated", "true", &arguments);

    bool is_mark = interval_kind(profile, id) == TOPIC_MARK;
    char *domain = export_name(&export, profile->timed.topics.items[interval->topic].domain);
    Perfetto__TrackEvent begin = PERFETTO__TRACK_EVENT__INIT, end = begin;
    begin.track_uuid = end.track_uuid = choose_track(tracks, &export, id);
    begin.type =
        is_mark ? PERFETTO__TRACK_EVENT__TYPE__INSTANT : PERFETTO__TRACK_EVENT__TYPE__BEGIN;
    begin.name = export_name(&export, interval->label);
    begin.categories = &domain;
    begin.n_categories = 1;
    begin.debug_annotations = arguments.items;
    begin.n_debug_annotations = arguments.count;
    emit_event(tracks, interval->begin_ns, &begin);
    end.type = PERFETTO__TRACK_EVENT__TYPE__END;
    if (!is_mark)
        emit_event(tracks, interval->end_ns, &end);
}

static void write_counter(struct tracks *tracks, const struct profile_counter *counter,
                          const struct sieve *sieve) {
    const struct export *export = tracks->export;
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__COUNTER;
    event.value_case = PERFETTO__TRACK_EVENT__VALUE_DOUBLE_COUNTER_VALUE;
    Perfetto__CounterTrack scale = PERFETTO__COUNTER_TRACK__INIT;
    static char *const symbols[UNIT_REAL + 1] = {[UNIT_BYTES_PER_S] = "B/s",
                                                 [UNIT_HERTZ] = "Hz",
                                                 [UNIT_PERCENT] = "%",
                                                 [UNIT_PER_S] = "1/s",
                                                 [UNIT_WATTS] = "W"};
    enum unit unit = counter_unit(export->profile, counter);
    if (unit == UNIT_BYTES)
        scale.unit = PERFETTO__COUNTER_TRACK__UNIT__BYTES;
    scale.unit_name = symbols[unit] ?: scale.unit_name;
    event.track_uuid =
        add_track(tracks, export_name(export, counter->label),
                  perfetto_owner_track(export->profile, counter->thread, counter->process), &scale);
    vector_each (reading, &counter->readings) {
        event.double_counter_value = reading->value;
        if (sieve_has_moment(sieve, reading->time_ns))
            emit_event(tracks, reading->time_ns, &event);
    }
}

static uint64_t thread_track(const struct profile *profile, uint32_t thread) {
    return perfetto_owner_track(profile, thread, profile->threads.items[thread].process);
}

/* Merged waits overlap others, and nothing says when each was, so they are an instant. */
static void write_wait(struct tracks *tracks, const struct extract *extract, size_t sample,
                       uint64_t track) {
    AUTO(arena) struct arena arena = {0};
    struct export export = *tracks->export;
    export.arena = &arena;
    const struct profile *profile = export.profile;
    const struct profile_samples *samples = &profile->samples;
    const struct record_wait *wait = &profile->waits.items[sample_wait(samples, sample)];
    AUTO(vector) argument_list arguments = {0};
    if (wait->blocker_stack)
        add_argument(&export, "blocker",
                     profile_string(profile, extract->blockers[wait->blocker_stack]), &arguments);
    if (wait->flags & WAIT_IS_SAMPLED)
        add_argument(&export, "sampled", "true", &arguments);
    if (wait->span_ns)
        add_argument(
            &export, "merged",
            arena_format(&arena, "%" PRIu64 " waits took %" PRIu64 " ns of the last %" PRIu64,
                         sample_event_count(samples, sample), sample_off_cpu_ns(samples, sample),
                         sample_span_ns(samples, sample)),
            &arguments);

    char *state = export_name(
        &export, profile->activity_names[sample_id(samples, sample, DIMENSION_ACTIVITY)]);
    Perfetto__TrackEvent begin = PERFETTO__TRACK_EVENT__INIT, end = begin;
    begin.track_uuid = end.track_uuid = track;
    begin.type =
        wait->span_ns ? PERFETTO__TRACK_EVENT__TYPE__INSTANT : PERFETTO__TRACK_EVENT__TYPE__BEGIN;
    begin.name = wait->sync_object
                     ? export_name(&export, profile->sync_objects.items[wait->sync_object].label)
                     : state;
    begin.categories = &state;
    begin.n_categories = 1;
    begin.debug_annotations = arguments.items;
    begin.n_debug_annotations = arguments.count;
    emit_event(tracks,
               sample_time_ns(samples, sample) -
                   (wait->span_ns ? 0 : sample_off_cpu_ns(samples, sample)),
               &begin);
    end.type = PERFETTO__TRACK_EVENT__TYPE__END;
    if (!wait->span_ns)
        emit_event(tracks, sample_time_ns(samples, sample), &end);
}

/* Whether the thread ran at the end of this sample, and no later part of the same wait follows. */
static bool ends_in_wake_up(const struct profile *profile, size_t sample) {
    const struct record_wait *wait = &profile->waits.items[sample_wait(&profile->samples, sample)],
                             *next = wait + 1;
    bool goes_on = wait < vector_last(&profile->waits) && next->thread == wait->thread &&
                   next->count == 0 && next->state == wait->state &&
                   next->end_ns - next->duration_ns == wait->end_ns;
    return !goes_on && !wait->span_ns && !(wait->flags & WAIT_WAS_CANCELLED) &&
           sample_time_ns(&profile->samples, sample) == wait->end_ns;
}

/* An arrow from where the blocker let go to where the waiter ran again. */
static void write_wake_up(struct tracks *tracks, const struct record_wait *wait) {
    const struct profile *profile = tracks->export->profile;
    uint64_t flow = wait - profile->waits.items + 1;
    Perfetto__TrackEvent from = PERFETTO__TRACK_EVENT__INIT, to = from;
    from.type = to.type = PERFETTO__TRACK_EVENT__TYPE__INSTANT;
    from.name = "Wakes";
    from.track_uuid = thread_track(profile, wait->blocker_thread);
    from.flow_ids = to.terminating_flow_ids = &flow;
    from.n_flow_ids = to.n_terminating_flow_ids = 1;
    to.name = "Woken";
    to.track_uuid = thread_track(profile, wait->thread);
    emit_event(tracks, wait->end_ns - wait->ready_ns, &from);
    emit_event(tracks, wait->end_ns, &to);
}

/* In order, so that where one ends as the next begins, the end comes first. */
static void write_waits(struct tracks *tracks, const struct extract *extract) {
    const struct profile *profile = extract->profile;
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) struct moment *moments = NEW_ARRAY(struct moment, samples->count);
    size_t count = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (sample_is_wait(samples, i))
            moments[count++] = (struct moment){sample_time_ns(samples, i), i};
    moments_sort(moments, count);
    AUTO(free) uint64_t *of_thread = NEW_ARRAY(uint64_t, profile->threads.count);
    for (size_t i = 0; i < count; i++) {
        size_t sample = moments[i].index;
        const struct record_wait *wait = &profile->waits.items[sample_wait(samples, sample)];
        if (!of_thread[wait->thread])
            of_thread[wait->thread] =
                add_track(tracks, "Waits", thread_track(profile, wait->thread), NULL);
        write_wait(tracks, extract, sample, of_thread[wait->thread]);
        if (wait->thread && wait->blocker_thread && extract->uses.threads[wait->blocker_thread] &&
            ends_in_wake_up(profile, sample))
            write_wake_up(tracks, wait);
    }
}

/* Merged calls are an instant, as merged waits are. */
static void write_call(struct tracks *tracks, size_t sample, uint64_t track) {
    AUTO(arena) struct arena arena = {0};
    struct export export = *tracks->export;
    export.arena = &arena;
    const struct profile_samples *samples = &export.profile->samples;
    const struct profile_callee *callee =
        &export.profile->callees.items[sample_id(samples, sample, DIMENSION_CALLEE)];
    bool is_merged = sample_event_count(samples, sample) > 1;
    AUTO(vector) argument_list arguments = {0};
    if (is_merged)
        add_argument(&export, "merged",
                     arena_format(&arena, "%" PRIu64 " calls took %" PRIu64 " ns",
                                  sample_event_count(samples, sample),
                                  sample_duration_ns(samples, sample)),
                     &arguments);
    char *api = export_name(&export, callee->api);
    struct time_range span = sample_known_span(samples, sample);
    Perfetto__TrackEvent begin = PERFETTO__TRACK_EVENT__INIT, end = begin;
    begin.track_uuid = end.track_uuid = track;
    begin.type =
        is_merged ? PERFETTO__TRACK_EVENT__TYPE__INSTANT : PERFETTO__TRACK_EVENT__TYPE__BEGIN;
    begin.name = export_name(&export, callee->name);
    begin.categories = &api;
    begin.n_categories = 1;
    begin.debug_annotations = arguments.items;
    begin.n_debug_annotations = arguments.count;
    emit_event(tracks, is_merged ? span.end_ns : span.begin_ns, &begin);
    end.type = PERFETTO__TRACK_EVENT__TYPE__END;
    if (!is_merged)
        emit_event(tracks, span.end_ns, &end);
}

static void write_calls(struct tracks *tracks, enum activity activity, char *title) {
    const struct profile *profile = tracks->export->profile;
    AUTO(free) uint64_t *of_thread = NEW_ARRAY(uint64_t, profile->threads.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (!sample_is_among(&profile->samples, i, ACTIVITY_BIT(activity)))
            continue;
        uint32_t thread = sample_id(&profile->samples, i, DIMENSION_THREAD);
        if (!of_thread[thread])
            of_thread[thread] = add_track(tracks, title, thread_track(profile, thread), NULL);
        write_call(tracks, i, of_thread[thread]);
    }
}

void perfetto_write_timed(struct perfetto *perfetto, const struct export *export,
                          const struct extract *extract, const struct sieve *sieve) {
    const struct profile_timed *timed = &export->profile->timed;
    AUTO(tracks) struct tracks tracks = {perfetto, export,
                                         .below = NEW_ARRAY(uint32_t, timed->intervals.count)};
    for (uint32_t id = 1; id < timed->intervals.count; id++)
        if (sieve->intervals[id])
            write_interval(&tracks, id);
    vector_each (counter, &timed->counters)
        if (sieve->threads[counter->thread])
            write_counter(&tracks, counter, sieve);
    write_waits(&tracks, extract);
    write_calls(&tracks, ACTIVITY_GPU_CALL, "GPU calls");
    write_calls(&tracks, ACTIVITY_MPI_CALL, "MPI calls");
}
