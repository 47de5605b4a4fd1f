/* Puts arrays and then lines before their judges, and describes what those find. */
#include "base/memory.h"
#include "profile/memory/sharing/judge.h"

#include <inttypes.h>

enum {
    /* A line must have one in so many of its object's touches. Threads that roam over a large
     * array meet here and there by chance. */
    PROMINENCE = 100,
    FEWEST_TOUCHES = 10,
    FEWEST_TURNS = 10,
    SIDES_PER_THREAD = 4,
    SIDE_RARITY = 20, /* a side has one in so many of the touches of its thread's first */
    NAMED_OBJECT_COUNT = 3,
};

struct finder {
    struct profile *profile;
    struct touches touches;
    struct map object_touches; /* how many, by process and object */
    size_t most_turns;         /* at any line that is not shared */
};

static struct profile_access *access_of(const struct finder *finder, const struct touch *touch) {
    return &finder->profile->memory.accesses.items[touch->access];
}

static uint64_t object_key(const struct finder *finder, const struct touch *touch) {
    return map_pair(touch->process, access_of(finder, touch)->datum.object);
}

static const char *object_label(const struct profile *profile, uint32_t object) {
    return profile_string(profile, profile->memory.objects.items[object].label);
}

/* An object may begin inside a line, which then has the offset 0. */
static uint64_t line_offset(const struct profile_access *access) {
    return access->datum.offset -
           MIN(access->datum.offset, access->record.address % CACHE_LINE_SIZE);
}

static void append_line(const struct profile *profile, const struct profile_access *access,
                        struct buffer *label) {
    if (access->record.flags & ACCESS_LACKS_LINE)
        buffer_printf(label, "%s+?", object_label(profile, access->datum.object));
    else if (access->datum.object < MEMORY_OBJECT_FIRST_NAMED)
        buffer_printf(label, "0x%" PRIx64, access->record.address & -(uint64_t)CACHE_LINE_SIZE);
    else
        buffer_printf(label, "%s+0x%" PRIx64, object_label(profile, access->datum.object),
                      line_offset(access));
}

static void name_lines(struct profile *profile) {
    AUTO(buffer) struct buffer label = {0};
    vector_each (access, &profile->memory.accesses) {
        label.size = 0;
        if (access->record.flags & ACCESS_LACKS_ADDRESS || access == profile->memory.accesses.items)
            buffer_append_string(&label, object_label(profile, access->datum.object));
        else
            append_line(profile, access, &label);
        access->cache_line = interner_add(&profile->strings, buffer_bytes(&label), NULL);
    }
}

/* A side, as it is added up. */
struct tally {
    struct sharing_side side;
    uint64_t position; /* in the line, or in the array's period */
    uint32_t stack_weight;
};
typedef VECTOR(struct tally) tally_list;

static int compare_weights(const void *left, const void *right) {
    const struct tally *a = left, *b = right;
    return COMPARE(a->side.thread, b->side.thread) ?: COMPARE(b->side.weight, a->side.weight) ?: COMPARE(a->position, b->position);
}

static int compare_positions(const void *left, const void *right) {
    const struct tally *a = left, *b = right;
    return COMPARE(a->position, b->position) ?: COMPARE(a->side.thread, b->side.thread);
}

static uint64_t add_to(struct map *sums, uint64_t key, uint64_t amount) {
    uint64_t sum = map_get(sums, key) + amount;
    map_put(sums, key, sum);
    return sum;
}

static void tally_sides(const struct finder *finder, struct touch_group company, uint32_t period,
                        tally_list *tallies) {
    AUTO(map) struct map have_met = {0};
    touch_each (touch, company) {
        if (touch->meets) {
            map_put(&have_met, touch->thread, true);
            map_put(&have_met, touch[-1].thread, true);
        }
    }
    AUTO(map) struct map indexes = {0};
    AUTO(map) struct map stack_weights = {0};
    touch_each (touch, company) {
        if (!map_get(&have_met, touch->thread))
            continue;
        const struct profile_access *access = access_of(finder, touch);
        uint64_t position = period ? access->datum.offset % period : touch_byte(touch);
        uint64_t key = map_pair(touch->thread, position);
        uint32_t index = (map_get(&indexes, key) ?: tallies->count + 1) - 1;
        if (index >= tallies->count) {
            vector_push(tallies, (struct tally){{touch->thread}, position});
            map_put(&indexes, key, tallies->count);
        }
        struct tally *tally = &tallies->items[index];
        tally->side.weight += touch->weight;
        tally->side.flags |= access->record.flags;
        uint32_t stack_weight =
            add_to(&stack_weights, map_pair(index, touch->stack), touch->weight);
        if (stack_weight > tally->stack_weight) {
            tally->stack_weight = stack_weight;
            tally->side.stack = touch->stack;
            tally->side.access = touch->access;
        }
    }
}

static void find_sides(const struct finder *finder, struct touch_group company,
                       struct shared_data *data) {
    AUTO(vector) tally_list tallies = {0};
    tally_sides(finder, company, data->period, &tallies);
    vector_sort(&tallies, compare_weights);
    AUTO(vector) tally_list kept = {0};
    const struct tally *first = NULL;
    vector_each (tally, &tallies) {
        if (!first || first->side.thread != tally->side.thread) {
            first = tally;
            data->thread_count++;
        }
        if (tally - first < SIDES_PER_THREAD &&
            (uint64_t)tally->side.weight * SIDE_RARITY >= first->side.weight)
            vector_push(&kept, *tally);
    }
    vector_sort(&kept, compare_positions);
    vector_each (tally, &kept)
        vector_push(&data->sides, tally->side);
}

static void weigh_evidence(struct touch_group company, struct shared_data *data) {
    data->is_rarely_written = !data->period;
    touch_each (touch, company) {
        bool is_transfer = touch->meets && touch->came_from_other_core;
        data->meeting_count += touch->meets;
        data->overlap_count += touch->meets && touch->overlaps;
        data->evidence |= (touch->disturbs && touch->is_watched ? EVIDENCE_WATCHPOINTS : 0) |
                          (is_transfer ? EVIDENCE_OTHER_CORE : 0);
        if (is_transfer || touch->is_rapid || (touch->disturbs && !touch->is_watched))
            data->is_rarely_written = false;
    }
}

/* One line may hold several variables, or the ends of several blocks. */
static void name_data(struct finder *finder, struct shared_data *data, struct map *objects) {
    struct profile *profile = finder->profile;
    AUTO(buffer) struct buffer label = {0};
    vector_each (side, &data->sides) {
        const struct profile_access *access = &profile->memory.accesses.items[side->access];
        uint32_t object = access->datum.object;
        if (add_to(objects, object, 1) > 1 || objects->count > NAMED_OBJECT_COUNT)
            continue;
        if (objects->count > 1)
            buffer_printf(&label, ", %s", object_label(profile, object));
        else if (data->period)
            buffer_append_string(&label, object_label(profile, object));
        else
            append_line(profile, access, &label);
    }
    data->label = interner_add(&profile->strings, buffer_bytes(&label), NULL);
}

static void keep(struct finder *finder, struct touch_group group, struct touch_group company,
                 struct shared_data data) {
    struct profile_sharing *sharing = &finder->profile->memory.sharing;
    AUTO(map) struct map objects = {0};
    find_sides(finder, company, &data);
    weigh_evidence(company, &data);
    name_data(finder, &data, &objects);
    data.company_share = touches_company_share(&finder->touches, group);
    touch_each (touch, group) {
        struct profile_access *access = access_of(finder, touch);
        /* At another time, the address may have been another object's. */
        if (!map_get(&objects, access->datum.object) &&
            (touch < company.begin || touch >= company.end))
            continue;
        access->shared = sharing->found.count;
        access->cache_line = data.period ? access->cache_line : data.label;
    }
    vector_push(&sharing->found, data);
}

static bool stands_out(const struct finder *finder, struct touch_group line) {
    uint64_t count = line.end - line.begin;
    if (count < FEWEST_TOUCHES)
        return false;
    touch_each (touch, line)
        if (count * PROMINENCE >= map_get(&finder->object_touches, object_key(finder, touch)))
            return true;
    return false;
}

/* Threads that write a line in turns would share it on a machine that ran them at once. */
static void note_turns(struct finder *finder, struct touch_group line) {
    size_t turn_count = 0;
    for (const struct touch *touch = line.begin + 1; touch < line.end; touch++)
        turn_count += touch->thread != touch[-1].thread && (touch->writes || touch[-1].writes);
    if (turn_count < FEWEST_TURNS || turn_count <= finder->most_turns)
        return;
    finder->most_turns = turn_count;
    finder->profile->memory.sharing.line_used_in_turns = access_of(finder, line.begin)->cache_line;
}

static void find_in_lines(struct finder *finder) {
    struct touches *touches = &finder->touches;
    vector_each (touch, &touches->all) {
        touch->place = touch->address / CACHE_LINE_SIZE;
        add_to(&finder->object_touches, object_key(finder, touch), 1);
    }
    touches_sort(touches);
    for (struct touch_group line = {0};
         line = touches_next_group(touches, line), line.begin != line.end;) {
        if (access_of(finder, line.begin)->shared || !stands_out(finder, line))
            continue;
        struct touch_group company = touches_meet(touches, line);
        struct shared_data data = judge_line(company);
        if (data.kind)
            keep(finder, line, company, data);
        else
            note_turns(finder, line);
    }
}

static void find_in_arrays(struct finder *finder) {
    struct touches *touches = &finder->touches;
    vector_each (touch, &touches->all)
        touch->place = touch->address - access_of(finder, touch)->datum.offset;
    touches_sort(touches);
    for (struct touch_group array = {0};
         array = touches_next_group(touches, array), array.begin != array.end;) {
        if (access_of(finder, array.begin)->datum.object < MEMORY_OBJECT_FIRST_NAMED)
            continue;
        struct touch_group company = touches_meet(touches, array);
        struct shared_data data = judge_array(finder->profile, company);
        if (data.kind)
            keep(finder, array, company, data);
    }
}

void profile_find_sharing(struct profile *profile) {
    struct profile_sharing *sharing = &profile->memory.sharing;
    vector_resize(&sharing->found, 1);
    if (profile->memory.accesses.count <= 1)
        return;
    sharing->kind_names[SHARING_FALSE] = interner_add_string(&profile->strings, "False");
    sharing->kind_names[SHARING_TRUE] = interner_add_string(&profile->strings, "True");
    name_lines(profile);
    struct finder finder = {profile};
    touches_init(&finder.touches, profile);
    sharing->has_threads = finder.touches.all.count > 0;
    find_in_arrays(&finder);
    find_in_lines(&finder);
    touches_deinit(&finder.touches);
    map_deinit(&finder.object_touches);
}

void profile_sharing_deinit(struct profile_sharing *sharing) {
    vector_each (data, &sharing->found)
        vector_deinit(&data->sides);
    vector_deinit(&sharing->found);
}
