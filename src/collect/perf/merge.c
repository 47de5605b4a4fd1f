#include "collect/perf/merge.h"

void perf_merge_init(struct perf_merge *merge, struct session *session, struct perf_events *events,
                     struct merge_listener listener) {
    *merge = (struct perf_merge){scouting_new(session, events), events, listener};
    vector_each (stream, &events->streams) {
        if (stream->ring_fd != stream->fd)
            continue;
        vector_push(&merge->fronts, (struct merged_record){stream});
        session_watch(session, stream->fd);
    }
}

void perf_merge_deinit(struct perf_merge *merge) {
    scouting_free(merge->scouting);
    vector_deinit(&merge->fronts);
    vector_deinit(&merge->heap);
}

static void consume(const struct perf_merge *merge, const struct merged_record *front) {
    uint64_t hole_end_ns = perf_ring_consume(&front->owner->ring, front->bytes);
    if (hole_end_ns)
        merge->listener.on_hole(merge->listener.context, front, hole_end_ns);
}

/* False if the ring has no record from before the horizon. */
static bool load_front(const struct perf_merge *merge, struct merged_record *front,
                       uint64_t horizon_ns) {
    struct perf_ring *ring = &front->owner->ring;
    while ((front->bytes = perf_ring_peek(ring)).size > 0) {
        struct perf_record *record = &front->record;
        front->writer = perf_events_decode(merge->events, front->owner, front->bytes, record);
        if (front->writer) {
            if (record->type == PERF_RECORD_SAMPLE)
                record->sample.snapshot.scouted = scouting_find(merge->scouting, front->owner);
            return record->clock_ns <= horizon_ns;
        }
        consume(merge, front);
    }
    return false;
}

static void sift_down(struct merge_turn *heap, size_t count, size_t parent) {
    struct merge_turn turn = heap[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && heap[child + 1].clock_ns < heap[child].clock_ns;
        if (turn.clock_ns <= heap[child].clock_ns)
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = turn;
}

void perf_merge_round(struct perf_merge *merge, uint64_t horizon_ns) {
    vector_each (front, &merge->fronts)
        perf_ring_refresh(&front->owner->ring);
    scouting_begin_round(merge->scouting, horizon_ns);
    vector_each (front, &merge->fronts)
        if (load_front(merge, front, horizon_ns))
            vector_push(&merge->heap, (struct merge_turn){front->record.clock_ns, front});
    struct merge_turn *heap = merge->heap.items;
    for (size_t i = merge->heap.count / 2; i-- > 0;)
        sift_down(heap, merge->heap.count, i);
    while (merge->heap.count > 0) {
        struct merged_record *front = heap->front;
        merge->listener.on_record(merge->listener.context, front);
        consume(merge, front);
        if (load_front(merge, front, horizon_ns))
            heap->clock_ns = front->record.clock_ns;
        else
            *heap = heap[--merge->heap.count];
        sift_down(heap, merge->heap.count, 0);
    }
    scouting_end_round(merge->scouting);
}
