#include "view/timeline/board.h"

#include "base/memory.h"
#include "query/filter/spans.h"

static const char *const owner_names[] = {[LANES_OF_THREADS] = "thread",
                                          [LANES_OF_PROCESSES] = "process",
                                          [LANES_OF_RANKS] = "rank",
                                          [LANES_OF_HOSTS] = "host",
                                          [LANES_OF_CPUS] = "cpuid"};

static void release_layout(void *value) {
    struct layout *layout = value;
    for (size_t i = 0; i < COUNT_OF(layout->lanes); i++)
        lanes_deinit(&layout->lanes[i]);
    counter_columns_deinit(&layout->counters);
    strips_deinit(&layout->strips);
    free(layout);
}

static struct layout *find_layout(struct viewer *viewer, enum lane_owner owner) {
    const struct profile *profile = viewer_profile(viewer);
    struct layout *layout = viewer_recall(viewer, "timeline");
    if (!layout) {
        layout = NEW(struct layout);
        layout->spans = spans_of_run(profile);
        strips_init(&layout->strips, profile);
        counter_columns_init(&layout->counters, profile, &layout->unfiltered, NULL);
        viewer_keep(viewer, "timeline", layout, release_layout);
    }
    if (!layout->lanes[owner].blocks)
        lanes_init(&layout->lanes[owner], profile, layout->spans, owner);
    return layout;
}

static void release_choice(void *value) {
    struct choice *choice = value;
    paths_deinit(&choice->paths);
    free(choice->passes);
    sieve_deinit(&choice->sieve);
    arena_deinit(&choice->texts);
    free(choice);
}

static bool is_of_choice(const struct parameter *parameter) {
    return strcmp(parameter->name, "filter") == 0 || strstr(parameter->name, "-mode");
}

static struct error *choose(struct choice *choice, const struct board *board,
                            const struct parameters *parameters) {
    const struct profile *profile = board->profile;
    struct query *query = &choice->query;
    *query = query_default(profile);
    query_set_call_stack_mode(query, parameters_text(parameters, "call-stack-mode", NULL));
    query_set_inline_mode(query, parameters_text(parameters, "inline-mode", NULL));
    query_set_loop_mode(query, parameters_text(parameters, "loop-mode", NULL));
    vector_each (parameter, &parameters->list)
        if (strcmp(parameter->name, "filter") == 0)
            TRY(filter_add_condition(&query->filter,
                                     arena_string(&choice->texts, parameter->value)));
    sieve_init(&choice->sieve, profile, &query->filter);
    if (filter_is_set(&query->filter))
        choice->passes = filter_judge(profile, query);
    return NULL;
}

static struct error *find_choice(struct viewer *viewer, const struct parameters *parameters,
                                 struct board *board) {
    AUTO(buffer) struct buffer key = {0};
    buffer_printf(&key, "timeline by %s", owner_names[board->owner]);
    vector_each (parameter, &parameters->list)
        if (is_of_choice(parameter))
            buffer_printf(&key, " %s %zu %s", parameter->name, strlen(parameter->value),
                          parameter->value);
    board->choice = viewer_recall(viewer, buffer_string(&key));
    if (board->choice)
        return NULL;
    board->choice = NEW(struct choice);
    struct error *error = choose(board->choice, board, parameters);
    if (error)
        release_choice(board->choice);
    else
        viewer_keep(viewer, buffer_string(&key), board->choice, release_choice);
    return error;
}

struct error *board_open(struct viewer *viewer, const struct parameters *parameters,
                         struct board *out) {
    const char *rows = parameters_text(parameters, "rows", owner_names[LANES_OF_THREADS]);
    for (enum lane_owner owner = 0; owner < COUNT_OF(owner_names); owner++) {
        if (strcmp(rows, owner_names[owner]) == 0) {
            const struct layout *layout = find_layout(viewer, owner);
            *out = (struct board){viewer_profile(viewer), owner, layout, &layout->lanes[owner]};
            return find_choice(viewer, parameters, out);
        }
    }
    return error_new(ERROR_USAGE,
                     "a timeline's rows are thread, process, rank, host or cpuid, not '%s'", rows);
}

const struct paths *board_paths(const struct board *board) {
    if (!board->choice->paths.of_stack)
        paths_init(&board->choice->paths, board->profile, &board->choice->query);
    return &board->choice->paths;
}

bool board_has_waits(const struct board *board, size_t track) {
    return board->owner == LANES_OF_THREADS && track > 0 && track < board->lanes->count &&
           metric_of(board->profile, METRIC_WAIT_TIME).unit != UNIT_NONE;
}

struct error *board_read_range(const struct board *board, const struct parameters *parameters,
                               struct time_range *out) {
    *out = whole_run(board->profile);
    TRY(parameters_seconds(parameters, "start", &out->begin_ns));
    TRY(parameters_seconds(parameters, "end", &out->end_ns));
    if (out->begin_ns >= out->end_ns)
        return error_new(ERROR_USAGE, "a timeline must start before it ends");
    return NULL;
}
