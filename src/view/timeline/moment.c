/* What a thread, process or CPU mostly did in one state in a short stretch, for a tooltip. */
#include "output/json_value.h"
#include "query/timeline/handovers.h"
#include "view/timeline/board.h"

enum { FRAME_LIMIT = 5 };

/* The longest sample of the function that has the most time. There must be some. */
static uint32_t find_typical(const struct board *board, const id_vector *found,
                             struct time_range range) {
    const struct profile_samples *samples = &board->profile->samples;
    const struct paths *paths = board_paths(board);
    AUTO(map) struct map times_ns = {0}; /* by function */
    uint32_t best = found->items[0];
    for (int pass = 0; pass < 2; pass++) {
        uint64_t most_ns = 0, longest_ns = 0;
        vector_each (sample, found) {
            uint32_t frame =
                paths_innermost_frame(paths, sample_id(samples, *sample, DIMENSION_STACK));
            uint32_t function = paths->frames.items[frame].function;
            uint64_t own_ns = span_weight_in(board->layout->spans[*sample],
                                             sample_length_ns(samples, *sample), range);
            uint64_t total_ns = map_get(&times_ns, function);
            if (pass == 0) {
                map_put(&times_ns, function, total_ns + own_ns + 1);
            } else if (total_ns > most_ns || (total_ns == most_ns && own_ns > longest_ns)) {
                best = *sample;
                most_ns = total_ns;
                longest_ns = own_ns;
            }
        }
    }
    return best;
}

static json_t *function_name(const struct profile *profile, const struct frame *frame) {
    return json_of_text(profile_function_name(profile, frame->function));
}

/* Innermost first, and "…" for the rest. */
static json_t *list_frames(const struct board *board, uint32_t stack) {
    const struct paths *paths = board_paths(board);
    json_t *list = json_array();
    uint32_t path = paths->of_stack[stack];
    for (; path && json_array_size(list) < FRAME_LIMIT; path = paths->paths.items[path].parent)
        json_array_append_new(
            list,
            function_name(board->profile, &paths->frames.items[paths->paths.items[path].frame]));
    if (path)
        json_array_append_new(list, json_string("…"));
    return list;
}

static void describe_blame(json_t *moment, const struct board *board, uint32_t sample) {
    const struct profile *profile = board->profile;
    const uint32_t *ids = sample_ids(&profile->samples, sample);
    uint32_t object = ids[DIMENSION_SYNC_OBJECT], blocker = ids[DIMENSION_BLOCKER];
    uint32_t thread = ids[DIMENSION_BLOCKER_THREAD];
    if (object)
        json_object_set_new(
            moment, "syncObject",
            json_of_text(profile_string(profile, profile->sync_objects.items[object].label)));
    if (blocker)
        json_object_set_new(
            moment, "blocker",
            function_name(profile, paths_blamed_frame(board_paths(board), profile, blocker)));
    if (thread)
        json_object_set_new(
            moment, "blockerThread",
            json_of_text(profile_string(profile, profile->threads.items[thread].label)));
}

static json_t *describe_wait(const struct profile *profile, uint32_t index) {
    const struct record_wait *wait = &profile->waits.items[index];
    if (wait->span_ns)
        return NULL;
    struct whole_wait whole = wait_join_parts(profile, index);
    return json_pack("{s:o, s:o, s:I, s:o}", "begin", json_of_seconds(whole.range.begin_ns), "end",
                     json_of_seconds(whole.range.end_ns), "waker",
                     (json_int_t)whole.last->blocker_thread, "release",
                     json_of_seconds(wait_release_ns(whole.last)));
}

static void describe_calls(json_t *moment, const struct profile *profile, uint32_t sample) {
    const struct profile_samples *samples = &profile->samples;
    uint32_t name = profile->open_files.items[sample_id(samples, sample, DIMENSION_OPEN_FILE)].name;
    uint32_t callee = sample_id(samples, sample, DIMENSION_CALLEE);
    json_object_set_new(
        moment, callee ? "callee" : "file",
        json_of_text(profile_string(profile, callee ? profile->callees.items[callee].name : name)));
    if (!sample_is_among(samples, sample, ACTIVITIES_OF_MPI)) /* whose long calls are in pieces */
        json_object_set_new(moment, "latency", json_of_seconds(sample_latency_ns(samples, sample)));
}

struct error *answer_moment(struct viewer *viewer, struct viewer *baseline,
                            const struct parameters *parameters, json_t **out) {
    (void)baseline;
    struct board board;
    struct time_range range;
    TRY(board_open(viewer, parameters, &board));
    size_t lane = board.lanes->count, state = STATE_RUNNING;
    TRY(board_read_range(&board, parameters, &range));
    TRY(parameters_count(parameters, "track", board.lanes->total - 1, &lane));
    TRY(parameters_count(parameters, "state", STATE_COUNT - 1, &state));
    AUTO(vector) id_vector found = {0};
    lane_find(board.lanes, lane, range, 1u << state, SIZE_MAX, &found);
    const struct profile_samples *samples = &board.profile->samples;
    *out = json_object();
    uint32_t sample;
    if (found.count > 0)
        sample = find_typical(&board, &found, range);
    else if (board_has_waits(&board, lane) &&
             lane_find_next(board.lanes, lane, range.end_ns, &sample) &&
             sample_state(samples, sample) == state)
        json_object_set_new(*out, "sampled", json_of_seconds(sample_time_ns(samples, sample)));
    else
        return NULL;
    json_object_set_new(*out, "stack",
                        list_frames(&board, sample_id(samples, sample, DIMENSION_STACK)));
    if (sample_is_among(samples, sample, ACTIVITIES_WAITING))
        describe_blame(*out, &board, sample);
    if (sample_is_operation(samples, sample))
        describe_calls(*out, board.profile, sample);
    if (sample_is_wait(samples, sample))
        json_object_set_new(*out, "wait",
                            describe_wait(board.profile, sample_wait(samples, sample))
                                ?: json_null());
    return NULL;
}
