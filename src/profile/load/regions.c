/* Loads OpenMP regions, and puts each stack within one under the code that opened it. */
#include "base/memory.h"
#include "binary/demangle.h"
#include "profile/load/load.h"
#include "profile/places.h"

void loader_init_regions(struct loader *loader) {
    struct profile_timed *timed = &loader->profile->timed;
    uint32_t none = interner_add_string(&loader->profile->strings, "");
    timed->serial = interner_add_string(&loader->profile->strings, PROFILE_SERIAL_NAME);
    vector_push(&timed->regions, (struct profile_region){.schedule = none});
    vector_resize(&timed->parts, 1);
}

void loader_read_region(struct loader *loader, const struct record_region *record) {
    struct profile *profile = loader->profile;
    uint32_t index = loader_mention_region(loader, record->id);
    if (index)
        profile->timed.regions.items[index] = (struct profile_region){
            .stack = loader_mention_stack(loader, record->stack),
            .schedule = interner_add_string(&profile->strings, record->schedule),
            .function =
                *record->function ? interner_add_string(&profile->strings, record->function) : 0,
        };
}

void loader_read_region_part(struct loader *loader, const struct record_region_part *record) {
    struct record_region_part part = *record;
    part.region = loader_mention_region(loader, record->region);
    part.thread = loader_mention_thread(loader, record->thread);
    part.opener = loader_mention_thread(loader, record->opener);
    part.stack = loader_mention_stack(loader, record->stack);
    part.elapsed_ns = MIN(part.elapsed_ns, part.duration_ns ? part.end_ns : UINT64_MAX);
    part.duration_ns = MIN(part.duration_ns, part.elapsed_ns);
    if (part.thread && part.team_size > 0)
        vector_push(&loader->profile->timed.parts, part);
}

/* The function that holds the construct, and not the one that the compiler made of its body. */
static struct code_place place_of_region(const struct profile *profile,
                                         const struct profile_region *region) {
    const struct profile_location *location =
        &profile->locations.items[profile->stacks.items[region->stack].location];
    const struct profile_scope *scope = &profile->scopes.items[location->scope];
    uint32_t file = location->file, line = location->line;
    for (const struct profile_scope *inner = scope; inner->parent;) {
        const struct profile_scope *outer = &profile->scopes.items[inner->parent];
        const struct profile_function *host = &profile->functions.items[outer->function];
        if (!outer->parent && host->address == location->address) { /* a body begins inlined */
            file = inner->call_file;
            line = inner->call_line;
            scope = outer;
        }
        inner = outer;
    }
    return (struct code_place){scope->function, file, line, location->address};
}

static char *name_region(const struct profile *profile, const struct profile_region *region,
                         struct code_place place) {
    const struct profile_function *function = &profile->functions.items[place.function];
    const char *name = profile_string(profile, region->function ?: function->name);
    const char *suffix = symbol_outlined_suffix(name);
    suffix = suffix == name ? NULL : suffix;
    int length = (int)(suffix ? (size_t)(suffix - name) : strlen(name));
    if (place.line)
        return string_format("%.*s@%s:%u", length, name,
                             profile_string(profile, profile->files.items[place.file].name),
                             place.line);
    uint32_t module =
        profile->locations.items[profile->stacks.items[region->stack].location].module;
    return string_format("%.*s@%s+%#jx", length, name,
                         profile_string(profile, profile->modules.items[module].name),
                         (uintmax_t)place.address);
}

/* Copies of one construct, as inlining makes them, become one region. */
static void name_regions(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_timed *timed = &profile->timed;
    AUTO(map) struct map firsts = {0}; /* by name: the index, plus 1 */
    AUTO(free) uint32_t *merged = NEW_ARRAY(uint32_t, timed->regions.count);
    uint32_t domain = interner_add_string(&profile->strings, "OpenMP");
    for (uint32_t id = 0; id < timed->regions.count; id++) {
        struct profile_region *region = &timed->regions.items[id];
        struct code_place place = place_of_region(profile, region);
        region->file = place.file;
        region->line = place.line;
        AUTO(free) char *text = name_region(profile, region, place);
        uint32_t name = interner_add_string(&profile->strings, text);
        if (!map_get(&firsts, name)) {
            map_put(&firsts, name, id + 1);
            region->topic = timed->topics.count;
            vector_push(&timed->topics, (struct profile_topic){TOPIC_REGION, domain, name});
        }
        merged[id] = map_get(&firsts, name) - 1;
        if (region->schedule != timed->regions.items[0].schedule)
            timed->regions.items[merged[id]].schedule = region->schedule;
    }
    for (size_t i = 1; i < timed->parts.count; i++) {
        struct record_region_part *part = &timed->parts.items[i];
        part->region = merged[part->region];
        struct profile_region *region = &timed->regions.items[part->region];
        region->team_size = MAX(region->team_size, part->team_size);
    }
}

static uint64_t begin_of(const struct record_region_part *part) {
    return part->end_ns - part->duration_ns;
}

static int compare_parts(const void *left, const void *right) {
    const struct record_region_part *a = left, *b = right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(begin_of(a), begin_of(b))
                                         ?: COMPARE(b->end_ns, a->end_ns);
}

enum origin { FROM_PROGRAM, FROM_SYSTEM, FROM_RUNTIME, FROM_HOOKS };

struct joiner {
    struct profile *profile;
    enum origin *origins; /* by module */
    uint32_t *outers;     /* by part: the last one of its thread that was open at its begin */
    uint32_t *roots;      /* by part: its opener's stack, itself joined; 0 until that is known */
    struct map children;  /* stacks, by parent and location */
    struct interner asked;
    id_vector answers, frames;
};

static void joiner_deinit(struct joiner *joiner) {
    free(joiner->origins);
    free(joiner->outers);
    free(joiner->roots);
    map_deinit(&joiner->children);
    interner_deinit(&joiner->asked);
    vector_deinit(&joiner->answers);
    vector_deinit(&joiner->frames);
}
DEFINE_AUTO_DEINIT(joiner)

static enum origin origin_of(const struct profile *profile, const struct profile_module *module) {
    if (strstr(profile_string(profile, module->name), "attune-openmp"))
        return FROM_HOOKS;
    if (module->runtime == RUNTIME_OPENMP)
        return FROM_RUNTIME;
    return module->role == ROLE_USER ? FROM_PROGRAM : FROM_SYSTEM;
}

static void joiner_init(struct joiner *joiner, struct profile *profile) {
    const struct record_region_part *parts = profile->timed.parts.items;
    size_t count = profile->timed.parts.count;
    *joiner = (struct joiner){profile, NEW_ARRAY(enum origin, profile->modules.count),
                              NEW_ARRAY(uint32_t, count), NEW_ARRAY(uint32_t, count)};
    for (size_t id = 0; id < profile->modules.count; id++)
        joiner->origins[id] = origin_of(profile, &profile->modules.items[id]);
    for (uint32_t id = UNKNOWN_STACK + 1; id < profile->stacks.count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        map_put(&joiner->children, map_pair(stack.parent, stack.location), id);
    }
    for (uint32_t id = 2; id < count; id++) {
        uint32_t outer = parts[id - 1].thread == parts[id].thread ? id - 1 : 0;
        while (outer && parts[outer].end_ns <= begin_of(&parts[id]))
            outer = joiner->outers[outer];
        joiner->outers[id] = outer;
    }
}

/* The innermost part that the thread was in, or 0. */
static uint32_t find_part(const struct joiner *joiner, uint32_t thread, uint64_t time_ns) {
    const struct record_region_part *parts = joiner->profile->timed.parts.items;
    uint32_t last = 0;
    for (uint32_t end = joiner->profile->timed.parts.count; last + 1 < end;) {
        uint32_t middle = last + (end - last) / 2;
        if ((COMPARE(parts[middle].thread, thread) ?: COMPARE(begin_of(&parts[middle]), time_ns)) <
            0)
            last = middle;
        else
            end = middle;
    }
    while (last && parts[last].end_ns < time_ns)
        last = joiner->outers[last];
    return parts[last].thread == thread ? last : 0;
}

static enum origin origin_at(const struct joiner *joiner, size_t frame) {
    return joiner->origins[joiner->profile->locations.items[joiner->frames.items[frame]].module];
}

static uint32_t push_frame(struct joiner *joiner, uint32_t parent, uint32_t location) {
    uint64_t key = map_pair(parent, location);
    if (!map_get(&joiner->children, key)) {
        map_put(&joiner->children, key, joiner->profile->stacks.count);
        vector_push(&joiner->profile->stacks, (struct profile_stack){parent, location});
    }
    return map_get(&joiner->children, key);
}

/* The frames by which the runtime reaches the region's code differ between the opener and the
 * workers, so they go. Those of a stack that stays in the runtime are all that it has to show. */
static uint32_t graft(struct joiner *joiner, uint32_t stack, uint32_t opening, uint32_t root) {
    const struct profile_stack *stacks = joiner->profile->stacks.items;
    uint32_t outer = stack;
    joiner->frames.count = 0;
    for (; outer && outer != opening; outer = stacks[outer].parent)
        vector_push(&joiner->frames, stacks[outer].location);
    size_t count = joiner->frames.count;
    if (!outer) {
        if (count == 1 || /* it was sampled without its callers */
            profile_is_marker(joiner->profile, *vector_last(&joiner->frames), MARKER_TRUNCATED))
            return stack;
        while (count > 0 && origin_at(joiner, count - 1) < FROM_RUNTIME)
            count--;
        if (count == 0)
            return stack;
    }
    size_t rest = count;
    while (rest > 0 && origin_at(joiner, rest - 1) >= FROM_RUNTIME)
        rest--;
    if (rest > 0 && origin_at(joiner, rest - 1) == FROM_PROGRAM)
        count = rest;
    while (count-- > 0)
        if (count == 0 || origin_at(joiner, count) != FROM_HOOKS)
            root = push_frame(joiner, root, joiner->frames.items[count]);
    return root;
}

static uint32_t join(struct joiner *joiner, uint32_t thread, uint64_t time_ns, uint32_t stack) {
    uint32_t part = find_part(joiner, thread, time_ns);
    uint32_t question[] = {stack, joiner->profile->timed.parts.items[part].stack,
                           joiner->roots[part]};
    if (!stack || !joiner->roots[part])
        return stack;
    bool is_new;
    uint32_t id = interner_add(&joiner->asked, bytes_of(question, sizeof question), &is_new);
    if (is_new)
        vector_push(&joiner->answers, graft(joiner, stack, question[1], question[2]));
    return joiner->answers.items[id - 1];
}

static int compare_openings(const void *left, const void *right, void *context) {
    const struct record_region_part *parts = context;
    const struct record_region_part *a = &parts[*(const uint32_t *)left],
                                    *b = &parts[*(const uint32_t *)right];
    return COMPARE(a->end_ns - a->elapsed_ns, b->end_ns - b->elapsed_ns);
}

static void join_stacks(struct profile *profile) {
    AUTO(joiner) struct joiner joiner;
    joiner_init(&joiner, profile);
    struct record_region_part *parts = profile->timed.parts.items;
    AUTO(vector) id_vector order = {0};
    for (uint32_t id = 1; id < profile->timed.parts.count; id++)
        if (parts[id].duration_ns > 0)
            vector_push(&order, id);
    if (order.count > 1) /* outer regions first */
        qsort_r(order.items, order.count, sizeof *order.items, compare_openings, parts);
    vector_each (id, &order) {
        const struct record_region_part *part = &parts[*id];
        joiner.roots[*id] =
            join(&joiner, part->opener, part->end_ns - part->elapsed_ns, part->stack);
    }
    struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->count; i++)
        sample_set_id(samples, i, DIMENSION_STACK,
                      join(&joiner, sample_id(samples, i, DIMENSION_THREAD),
                           sample_time_ns(samples, i), sample_id(samples, i, DIMENSION_STACK)));
    vector_each (wait, &profile->waits) {
        wait->stack = join(&joiner, wait->thread, wait->end_ns, wait->stack);
        wait->blocker_stack =
            join(&joiner, wait->blocker_thread, wait->end_ns - wait->ready_ns, wait->blocker_stack);
    }
}

void loader_finish_regions(struct loader *loader) {
    struct profile *profile = loader->profile;
    struct profile_timed *timed = &profile->timed;
    if (timed->parts.count == 1)
        return;
    name_regions(loader);
    qsort(timed->parts.items + 1, timed->parts.count - 1, sizeof *timed->parts.items,
          compare_parts);
    join_stacks(profile);
    for (uint32_t id = 1; id < timed->parts.count; id++) {
        const struct record_region_part *part = &timed->parts.items[id];
        vector_push(&timed->intervals, (struct profile_interval){
                                           .begin_ns = MAX(begin_of(part), profile->begin_ns),
                                           .end_ns = part->end_ns,
                                           .topic = timed->regions.items[part->region].topic,
                                           .thread = part->thread,
                                           .part = id,
                                       });
    }
}
