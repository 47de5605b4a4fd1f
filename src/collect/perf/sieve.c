#include "collect/perf/sieve.h"

#include "base/memory.h"

static void free_events(struct map *events) {
    map_deinit(events);
    free(events);
}

void perf_sieve_deinit(struct perf_sieve *sieve) {
    map_each (entry, &sieve->threads)
        free_events(entry->pointer);
    map_deinit(&sieve->threads);
    map_deinit(&sieve->exited);
}

bool perf_sieve_is_repeat(struct perf_sieve *sieve, const struct perf_record *record,
                          uint64_t stream, uint64_t event_id) {
    if (record->type == PERF_RECORD_LOST || record->tid <= 0)
        return false;
    struct map *events = map_get_pointer(&sieve->threads, record->tid);
    if (record->type == PERF_RECORD_EXIT) { /* a second one does no harm */
        map_remove(&sieve->threads, record->tid);
        if (events)
            free_events(events);
        return false;
    }
    if (!events) {
        events = NEW(struct map);
        map_put_pointer(&sieve->threads, record->tid, events);
    }
    uint64_t kept_id = map_get(events, stream);
    if (!kept_id)
        map_put(events, stream, event_id);
    return kept_id && kept_id != event_id;
}

bool perf_sieve_is_posthumous(struct perf_sieve *sieve, const struct perf_record *record) {
    if (record->type == PERF_RECORD_LOST)
        map_deinit(&sieve->exited); /* any of the ids may be in use again */
    else if (record->type == PERF_RECORD_EXIT)
        map_put(&sieve->exited, record->task.tid, true);
    else if (record->type == PERF_RECORD_FORK ||
             (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
        map_remove(&sieve->exited, record->task.tid);
    else
        return map_get(&sieve->exited, record->tid);
    return false;
}
