#include "query/stack/extract.h"

#include "base/memory.h"

static void choose_metrics(struct query *query, const struct profile *profile) {
    struct metric available[METRIC_LIMIT], first = query->metrics[0];
    size_t count = metrics_available(profile, available);
    query->metric_count = 1;
    for (size_t i = 0; i < count; i++)
        if (available[i].unit != UNIT_NONE && !metric_needs_occupancy(available[i]) &&
            !metric_is_part(available[i]) &&
            (available[i].id != first.id || available[i].event != first.event))
            query->metrics[query->metric_count++] = available[i];
}

static uint32_t add_frame(struct extract *extract, const struct paths *paths, uint32_t index) {
    const struct profile *profile = extract->profile;
    const struct frame *frame = &paths->frames.items[index];
    const struct profile_location *location = &profile->locations.items[frame->location];
    const struct profile_function *function = &profile->functions.items[frame->function];
    bool is_kernel = profile->modules.items[location->module].kind == MODULE_KERNEL;
    vector_push(&extract->frames,
                (struct extract_frame){
                    .function = frame->function,
                    .module = location->module,
                    .file = frame->file,
                    .line = frame->line,
                    .address = is_kernel ? 0 : location->address,
                    /* A location's frames lie together, outermost first. */
                    .is_inlined = index > 0 && frame[-1].location == frame->location,
                });
    extract->uses.functions[frame->function] = true;
    extract->uses.modules[location->module] = extract->uses.modules[function->module] = true;
    extract->uses.files[frame->file] = extract->uses.files[function->file] = true;
    return extract->frames.count - 1;
}

/* Gives each path that is not 0 in `stacks` its stack. A path comes after that of its callers. */
static void add_stacks(struct extract *extract, const struct paths *paths, uint32_t *stacks) {
    for (size_t i = paths->paths.count - 1; i > 0; i--)
        stacks[paths->paths.items[i].parent] |= stacks[i];
    stacks[0] = 0;
    AUTO(free) uint32_t *frames = NEW_ARRAY(uint32_t, paths->frames.count);
    AUTO(map) struct map known = {0};
    for (size_t i = 1; i < paths->paths.count; i++) {
        if (!stacks[i])
            continue;
        struct path path = paths->paths.items[i];
        if (!frames[path.frame])
            frames[path.frame] = add_frame(extract, paths, path.frame);
        struct path stack = {stacks[path.parent], frames[path.frame]};
        stacks[i] = map_get(&known, map_pair(stack.parent, stack.frame));
        if (!stacks[i]) {
            stacks[i] = extract->stacks.count;
            map_put(&known, map_pair(stack.parent, stack.frame), stacks[i]);
            vector_push(&extract->stacks, stack);
        }
    }
}

/* An export has every frame, but the blocker is still the user's function. */
static void name_blockers(struct extract *extract) {
    const struct profile *profile = extract->profile;
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile,
               &(struct query){.call_stack_mode = CALL_STACK_USER_PLUS_ONE,
                               .shows_inlines = extract->query.shows_inlines});
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t stack = sample_id(&profile->samples, i, DIMENSION_BLOCKER);
        if (stack && !extract->blockers[stack])
            extract->blockers[stack] =
                profile->functions.items[paths_blamed_frame(&paths, profile, stack)->function].name;
    }
}

void extract_init(struct extract *extract, const struct profile *profile,
                  const struct query *query) {
    *extract = (struct extract){
        .profile = profile,
        .query = *query,
        .of_stack = NEW_ARRAY(uint32_t, profile->stacks.count),
        .blockers = NEW_ARRAY(uint32_t, profile->stacks.count),
        .uses.functions = NEW_ARRAY(bool, profile->functions.count),
        .uses.modules = NEW_ARRAY(bool, profile->modules.count),
        .uses.files = NEW_ARRAY(bool, profile->files.count),
        .uses.threads = NEW_ARRAY(bool, profile->threads.count),
        .uses.processes = NEW_ARRAY(bool, profile->processes.count),
    };
    choose_metrics(&extract->query, profile);
    if (profile->waits.count > 0)
        name_blockers(extract);
    vector_resize(&extract->frames, 1);
    vector_resize(&extract->stacks, 1);

    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, query);
    AUTO(free) uint32_t *stacks = NEW_ARRAY(uint32_t, paths.paths.count); /* by path */
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t thread = sample_id(&profile->samples, i, DIMENSION_THREAD);
        extract->uses.threads[thread] = true;
        extract->uses.processes[profile->threads.items[thread].process] = true;
        stacks[paths.of_stack[sample_id(&profile->samples, i, DIMENSION_STACK)]] = 1;
    }
    add_stacks(extract, &paths, stacks);
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t stack = sample_id(&profile->samples, i, DIMENSION_STACK);
        extract->of_stack[stack] = stacks[paths.of_stack[stack]];
    }
}

static void use_owner(struct extract *extract, uint32_t thread, uint32_t process) {
    extract->uses.threads[thread] |= thread != 0;
    extract->uses.processes[process] |= thread || process;
}

void extract_use_owners(struct extract *extract, const struct sieve *sieve) {
    const struct profile_timed *timed = &extract->profile->timed;
    vector_each (interval, &timed->intervals)
        if (sieve->intervals[interval - timed->intervals.items])
            use_owner(extract, interval->thread, interval->process);
    vector_each (counter, &timed->counters)
        if (sieve->threads[counter->thread])
            use_owner(extract, counter->thread, counter->process);
}

void extract_deinit(struct extract *extract) {
    vector_deinit(&extract->frames);
    vector_deinit(&extract->stacks);
    free(extract->of_stack);
    free(extract->blockers);
    free(extract->uses.functions);
    free(extract->uses.modules);
    free(extract->uses.files);
    free(extract->uses.threads);
    free(extract->uses.processes);
}

void extract_list_frames(const struct extract *extract, uint32_t stack, frame_list *out) {
    size_t depth = 0;
    for (uint32_t i = stack; i; i = extract->stacks.items[i].parent)
        depth++;
    vector_resize(out, depth);
    for (uint32_t i = stack; i; i = extract->stacks.items[i].parent)
        out->items[--depth] = extract->stacks.items[i].frame;
}
