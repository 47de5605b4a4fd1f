/* What some tracks hold in a stretch of time, as finely as its bins can show.
 *
 * Times in here are whole nanoseconds, since there are many: they are shorter to write and quicker
 * to read than seconds. With no parameters it is all tracks over the whole run, in as many bins as
 * a page can hold. */
#include "base/memory.h"
#include "output/json_value.h"
#include "query/timeline/handovers.h"
#include "view/timeline/board.h"

enum { BIN_LIMIT = 8192, TRACK_LIMIT = 512, WHOLE_RUN_CELLS = 400000, WHOLE_RUN_LEAST_BINS = 256 };

struct stretch {
    struct board board;
    struct bins bins;
    json_t *texts;
    struct map text_numbers; /* by string: its index in `texts`, plus 1 */
};

static void push(json_t *list, uint64_t number) {
    json_array_append_new(list, json_integer((json_int_t)number));
}

static size_t text_index(struct stretch *stretch, uint32_t string) {
    if (!map_get(&stretch->text_numbers, string)) {
        const char *text = string ? profile_string(stretch->board.profile, string) : "";
        json_array_append_new(stretch->texts, json_of_text(text));
        map_put(&stretch->text_numbers, string, json_array_size(stretch->texts));
    }
    return map_get(&stretch->text_numbers, string) - 1;
}

/* A number -N stands for N more of the one before it. Zeros at the end are left out. */
static json_t *pack_amounts(const uint64_t *amounts, size_t count) {
    while (count > 0 && amounts[count - 1] == 0)
        count--;
    json_t *list = json_array();
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && amounts[end] == amounts[first])
            end++;
        push(list, amounts[first]);
        if (end - first > 1)
            json_array_append_new(list, json_integer(-(json_int_t)(end - first - 1)));
    }
    return list;
}

static json_t *list_states(uint64_t *sums_ns, struct bins bins) {
    uint64_t *in_mpi_ns = sums_ns + STATE_IN_MPI * bins.count;
    for (size_t bin = 0; bin < bins.count; bin++)
        in_mpi_ns[bin] -= MIN(sums_ns[STATE_AWAITING_RANK * bins.count + bin], in_mpi_ns[bin]);
    json_t *states = json_array();
    for (enum state state = 0; state < STATE_COUNT; state++)
        json_array_append_new(states, pack_amounts(sums_ns + state * bins.count, bins.count));
    return states;
}

static bool is_kept(const struct board *board, uint32_t sample) {
    return !board->choice->passes || board->choice->passes[sample];
}

/* Six numbers each: begin, end, state, whether it is kept, and the thread that ended it, or 0, and
 * when. NULL if they are too many to tell apart, or if some were merged. */
static json_t *list_waits(const struct stretch *stretch, size_t lane) {
    const struct board *board = &stretch->board;
    const struct profile *profile = board->profile;
    AUTO(vector) id_vector found = {0};
    if (!lane_find(board->lanes, lane, stretch->bins.range, ~0u << STATE_BLOCKED,
                   stretch->bins.count / 2, &found))
        return NULL;
    vector_each (sample, &found)
        if (sample_span_ns(&profile->samples, *sample))
            return NULL;
    json_t *list = json_array();
    vector_each (sample, &found) {
        struct time_range span = board->layout->spans[*sample];
        uint32_t index = sample_wait(&profile->samples, *sample);
        const struct record_wait *wait = &profile->waits.items[index];
        bool is_woken = wait->blocker_thread && span.end_ns == wait->end_ns &&
                        !(wait->flags & WAIT_AWAITS_BLAME) && !wait_goes_on(profile, index + 1);
        push(list, span.begin_ns);
        push(list, span.end_ns);
        push(list, sample_state(&profile->samples, *sample));
        push(list, is_kept(board, *sample));
        push(list, is_woken ? wait->blocker_thread : 0);
        push(list, is_woken ? wait_release_ns(wait) : 0);
    }
    return list;
}

/* What the thread's CPU time is taken for after the last sample in the stretch. */
static json_t *describe_next(const struct stretch *stretch, size_t lane) {
    const struct board *board = &stretch->board;
    uint32_t sample;
    if (!lane_find_next(board->lanes, lane, stretch->bins.range.end_ns, &sample))
        return NULL;
    return json_pack("{s:i, s:b}", "state", sample_state(&board->profile->samples, sample),
                     "isKept", is_kept(board, sample));
}

static json_t *describe_lane(const struct stretch *stretch, size_t lane) {
    const struct board *board = &stretch->board;
    struct bins bins = stretch->bins;
    AUTO(free) uint64_t *sums_ns = lane_sum(board->lanes, lane, bins, board->choice->passes);
    json_t *contents = json_pack("{s:o}", "states", list_states(sums_ns, bins));
    if (board->choice->passes)
        json_object_set_new(contents, "kept",
                            list_states(sums_ns + STATE_COUNT * bins.count, bins));
    if (board_has_waits(board, lane))
        json_object_update_new(contents,
                               json_pack("{s:o*, s:o*}", "waits", list_waits(stretch, lane), "next",
                                         describe_next(stretch, lane)));
    return contents;
}

/* For each level, nine numbers for each bar: begin, end, count, the sum of their lengths, whether
 * any is kept, and of the longest its length, name, details and topic. */
static json_t *describe_strip(struct stretch *stretch, const struct strip *strip) {
    const struct profile *profile = stretch->board.profile;
    json_t *levels = json_array();
    for (size_t level = 0; level < strip->level_count; level++) {
        AUTO(vector) bar_vector bars = {0};
        strip_find_bars(strip, level, profile, stretch->board.choice->sieve.intervals,
                        stretch->bins, &bars);
        json_t *list = json_array();
        vector_each (bar, &bars) {
            const struct profile_interval *longest = &profile->timed.intervals.items[bar->longest];
            push(list, bar->range.begin_ns);
            push(list, bar->range.end_ns);
            push(list, bar->count);
            push(list, bar->busy_ns);
            push(list, bar->is_kept);
            push(list, longest->end_ns - longest->begin_ns);
            push(list, text_index(stretch, longest->label));
            push(list, text_index(stretch, longest->details));
            push(list, longest->topic);
        }
        json_array_append_new(levels, list);
    }
    return json_pack("{s:o}", "levels", levels);
}

static json_t *list_values(const struct stretch *stretch, uint32_t counter) {
    struct counter_columns alone = stretch->board.layout->counters;
    alone.counters = (id_vector){&counter, 1};
    json_t *values = json_array();
    for (size_t bin = 0; bin < stretch->bins.count; bin++) {
        struct value value = {0};
        counter_columns_fill(&alone, bins_range(stretch->bins, bin), &value);
        json_array_append_new(values, json_of_value(value));
    }
    return values;
}

static json_t *describe_counter(const struct stretch *stretch, uint32_t counter) {
    const struct profile *profile = stretch->board.profile;
    AUTO(vector) id_vector layers =
        counter_layers(profile, &profile->timed.counters.items[counter]);
    if (layers.count == 0)
        return json_pack("{s:o}", "values", list_values(stretch, counter));
    json_t *lists = json_array();
    for (size_t i = 0; layers.items[0] == counter && i < layers.count; i++)
        json_array_append_new(lists, list_values(stretch, layers.items[i]));
    return json_pack("{s:o}", "layers", lists);
}

static json_t *describe_track(struct stretch *stretch, size_t id) {
    const struct board *board = &stretch->board;
    if (id < board_first_strip(board))
        return describe_lane(stretch, id);
    if (id < board_first_counter(board))
        return describe_strip(stretch,
                              &board->layout->strips.list.items[id - board_first_strip(board)]);
    return describe_counter(stretch, id - board_first_counter(board));
}

/* Three numbers each: begin, end and thread. */
static json_t *list_critical_path(const struct stretch *stretch) {
    AUTO(vector) segment_vector segments = {0};
    if (stretch->board.owner == LANES_OF_THREADS && stretch->board.profile->waits.count > 0)
        critical_path_outline(stretch->board.profile, stretch->bins, &segments);
    json_t *list = json_array();
    vector_each (segment, &segments) {
        push(list, segment->begin_ns);
        push(list, segment->end_ns);
        push(list, segment->thread);
    }
    return list;
}

/* From `tracks`, which has commas between them, or else all. */
static struct error *read_tracks(const struct board *board, const struct parameters *parameters,
                                 id_vector *out) {
    const char *text = parameters_text(parameters, "tracks", NULL);
    for (size_t id = 0; !text && id < board_track_count(board); id++)
        vector_push(out, id);
    /* Without a bin-count, more tracks get fewer bins. */
    size_t limit =
        parameters_text(parameters, "bin-count", NULL) ? TRACK_LIMIT : board_track_count(board);
    for (char *end; text && *text; text = end + (*end == ',')) {
        unsigned long id = strtoul(text, &end, 10);
        if (end == text || id >= board_track_count(board) || out->count == limit)
            return error_new(ERROR_USAGE, "tracks takes up to %zu of this timeline's numbers",
                             limit);
        vector_push(out, id);
    }
    return NULL;
}

static struct error *read_bins(const struct board *board, const struct parameters *parameters,
                               size_t track_count, struct bins *out) {
    TRY(board_read_range(board, parameters, &out->range));
    if (parameters_text(parameters, "tracks", NULL))
        TRY(parameters_count(parameters, "bin-count", BIN_LIMIT, &out->count));
    if (out->count > 0)
        return NULL;
    out->count = MIN(MAX(WHOLE_RUN_CELLS / MAX(track_count, 1), WHOLE_RUN_LEAST_BINS), BIN_LIMIT);
    /* Bins of one length have equal amounts through a long wait, and so pack well. */
    out->range.end_ns += (out->count - bins_length_ns(*out) % out->count) % out->count;
    return NULL;
}

struct error *answer_timeline(struct viewer *viewer, struct viewer *baseline,
                              const struct parameters *parameters, json_t **out) {
    (void)baseline;
    struct stretch stretch = {0};
    AUTO(vector) id_vector ids = {0};
    TRY(board_open(viewer, parameters, &stretch.board));
    TRY(read_tracks(&stretch.board, parameters, &ids));
    TRY(read_bins(&stretch.board, parameters, ids.count, &stretch.bins));
    stretch.texts = json_array();
    json_t *tracks = json_object();
    vector_each (id, &ids) {
        AUTO(free) char *key = string_format("%u", *id);
        json_object_set_new(tracks, key, describe_track(&stretch, *id));
    }
    map_deinit(&stretch.text_numbers);
    *out = json_pack(
        "{s:I, s:I, s:I, s:o, s:o, s:o}", "begin", (json_int_t)stretch.bins.range.begin_ns, "end",
        (json_int_t)stretch.bins.range.end_ns, "binCount", (json_int_t)stretch.bins.count, "tracks",
        tracks, "texts", stretch.texts, "criticalPath", list_critical_path(&stretch));
    return NULL;
}
