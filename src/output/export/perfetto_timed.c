#include "output/export/perfetto_timed.h"

#include "base/memory.h"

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

static uint64_t add_track(struct tracks *tracks, char *name, uint64_t parent, bool is_counter) {
    Perfetto__CounterTrack counter = PERFETTO__COUNTER_TRACK__INIT;
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.uuid = FIRST_TRACK + tracks->count++;
    track.name = name;
    track.parent_uuid = parent;
    track.counter = is_counter ? &counter : NULL;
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

/* The slices of a track must nest. One that does not gets a track of its own with the same name,
 * which the viewer shows together with the others. */
static uint64_t choose_track(struct tracks *tracks, const struct export *export, uint32_t id) {
    const struct profile *profile = export->profile;
    const struct profile_interval *intervals = profile->timed.intervals.items,
                                  *own = &intervals[id];
    const struct profile_topic *topic = &profile->timed.topics.items[own->topic];
    bool is_frame = topic->kind == TOPIC_FRAME;
    uint32_t key[] = {own->thread, own->process, is_frame ? own->topic : 0};
    uint32_t index = interner_add(&tracks->keys, bytes_of(key, sizeof key), NULL);
    vector_resize(&tracks->lanes, interner_count(&tracks->keys));
    struct lane *lane = &tracks->lanes.items[index - 1];
    while (lane->top && intervals[lane->top].end_ns <= own->begin_ns)
        lane->top = tracks->below[lane->top];
    bool nests = !lane->top || own->end_ns <= intervals[lane->top].end_ns;
    uint64_t track = nests ? lane->track : 0;
    if (!track)
        track = add_track(tracks,
                          is_frame      ? export_name(export, topic->domain)
                          : own->thread ? "Tasks"
                                        : "Marks",
                          perfetto_owner_track(profile, own->thread, own->process), false);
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
    event.track_uuid =
        add_track(tracks, export_name(export, counter->label),
                  perfetto_owner_track(export->profile, counter->thread, counter->process), true);
    vector_each (reading, &counter->readings) {
        event.double_counter_value = reading->value;
        if (sieve_has_moment(sieve, reading->time_ns))
            emit_event(tracks, reading->time_ns, &event);
    }
}

void perfetto_write_timed(struct perfetto *perfetto, const struct export *export,
                          const struct sieve *sieve) {
    const struct profile_timed *timed = &export->profile->timed;
    AUTO(tracks) struct tracks tracks = {perfetto, export,
                                         .below = NEW_ARRAY(uint32_t, timed->intervals.count)};
    for (uint32_t id = 1; id < timed->intervals.count; id++)
        if (sieve->intervals[id])
            write_interval(&tracks, id);
    vector_each (counter, &timed->counters)
        if (sieve->threads[counter->thread])
            write_counter(&tracks, counter, sieve);
}
