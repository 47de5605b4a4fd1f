#include "mpi/groups.h"

#include <stdlib.h>

enum { AGE_OF_A_CHILD = 16 };

static struct handles groups = {sizeof(struct group)};
static struct handles foundings = {sizeof(uint64_t)}; /* how many there were, by their members */
static struct group *_Atomic world;
static uint32_t serial_count;

static struct group *add(struct group group) {
    handles_lock();
    struct group *added = handles_find_or_add(&groups, group.handle);
    group.serial = ++serial_count;
    if (added)
        *added = group;
    handles_unlock();
    return added;
}

static struct group describe(word communicator) {
    struct group group = {communicator};
    int is_inter = false;
    if (ASK(Comm_rank, communicator, &group.rank) && ASK(Comm_size, communicator, &group.size))
        group.peer_count = group.size;
    group.is_inter = ASK(Comm_test_inter, communicator, &is_inter) && is_inter &&
                     ASK(Comm_remote_size, communicator, &group.peer_count);
    return group;
}

bool groups_know_world(void) { return world; }

void groups_look_for_world(struct caller *caller) {
    if (!abi_is_running()) {
        world = NULL;
        return;
    }
    struct group group = describe(abi.world);
    group.has_world_ranks = true;
    group.ended_ns = hook_clock_ns();
    /* This tells jobs apart that run at once, and those that were spawned. */
    group.identity = groups_mix(1, group.size);
    for (const char *job = getenv("PMIX_NAMESPACE") ?: ""; *job; job++)
        group.identity = groups_mix(group.identity, *job);
    report_world(caller, (struct mpi_world){group.ended_ns, group.rank, group.size});
    world = add(group);
}

struct group *groups_find_handle(word handle) {
    struct group *group = world;
    if (group && group->handle == handle)
        return group;
    handles_lock();
    group = handles_find(&groups, handle);
    handles_unlock();
    return group;
}

struct group *groups_find(const struct call *call) {
    return call_has(call, 'o')   ? groups_find_handle(abi_handle(call_word(call, 'o')))
           : call_has(call, 'f') ? groups_find_handle(call_word(call, 'f'))
                                 : NULL;
}

struct group *groups_meet(const struct call *call) {
    enum shape shape = call->callee->shape;
    if (!call_has(call, 'o') || shape == SHAPE_PUT || shape == SHAPE_GET || shape == SHAPE_TOGETHER)
        return NULL;
    return groups_find(call) ?: add(describe(abi_handle(call_word(call, 'o'))));
}

void groups_forget(word handle) {
    handles_lock();
    handles_remove(&groups, handle);
    handles_unlock();
}

static int translate(word handle, enum query members_of, int rank) {
    word members = 0, all = 0;
    int world_rank = -1;
    if (!world || !ASK_(members_of, handle, &members, 0, 0, 0, 0, 0, 0))
        return -1;
    if (ASK(Comm_group, abi.world, &all)) {
        (void)ASK(Group_translate_ranks, members, 1, &rank, all, &world_rank);
        (void)ASK(Group_free, &all);
    }
    (void)ASK(Group_free, &members);
    return world_rank;
}

int groups_world_rank(struct caller *caller, const struct group *group, int rank) {
    if (!group || rank < 0 || rank >= group->peer_count)
        return -1;
    if (group->has_world_ranks)
        return rank;
    struct translation *known =
        &caller->translations[(group->serial * 37 + rank) % COUNT_OF(caller->translations)];
    enum query members_of = group->is_window  ? QUERY_Win_get_group
                            : group->is_inter ? QUERY_Comm_remote_group
                                              : QUERY_Comm_group;
    if (known->group != group->serial || known->rank != rank)
        *known =
            (struct translation){group->serial, rank, translate(group->handle, members_of, rank)};
    return known->world_rank;
}

/* Its ends suffice, as the groups that one call makes share no rank, and asking for all its ranks
 * may take quadratic time. 0 if they are of another job. */
static uint64_t hash_side(word communicator, enum query members_of, int size) {
    int first = translate(communicator, members_of, 0);
    int last = translate(communicator, members_of, size - 1);
    return first < 0 || last < 0 ? 0 : groups_mix(groups_mix(size, first), last);
}

static uint64_t hash_members(const struct group *group) {
    uint64_t own = hash_side(group->handle, QUERY_Comm_group, group->size);
    if (!group->is_inter)
        return own;
    uint64_t other = hash_side(group->handle, QUERY_Comm_remote_group, group->peer_count);
    return own && other ? own + other : 0;
}

/* Without a parent, it is known as the so-manieth with these members. */
static void add_founded(struct group group) {
    uint64_t members = hash_members(&group);
    handles_lock();
    uint64_t *count = members ? handles_find_or_add(&foundings, members) : NULL;
    if (count) {
        group.age = *count * AGE_OF_A_CHILD;
        group.identity = groups_mix(groups_mix(world->identity, members), ++*count);
    }
    handles_unlock();
    add(group);
}

void groups_add_made(const struct call *call) {
    enum shape shape = call->callee->shape;
    struct group *parent = call->group;
    word handle = call_has(call, 'M') ? *(const word *)call_word(call, 'M')
                                      : abi_handle_at(call_word(call, 'N'), 0);
    uint64_t age = parent ? parent->age + (uint64_t)parent->child_count++ * AGE_OF_A_CHILD : 0;
    if (!world || handle == abi.null_communicator || (!parent && shape != SHAPE_FOUND))
        return;
    /* What MPI_Comm_idup makes may not be asked about yet. */
    struct group group = shape == SHAPE_DUPLICATE ? *parent : describe(handle);
    group.handle = handle;
    group.sequence = group.child_count = 0;
    group.ended_ns = call->part.end_ns;
    if (shape == SHAPE_FOUND) {
        add_founded(group);
        return;
    }
    uint64_t members = shape == SHAPE_DERIVE ? hash_members(&group) : 1;
    group.identity = parent->identity && members
                         ? groups_mix(groups_mix(parent->identity, call->part.sequence), members)
                         : 0;
    group.age = age;
    group.is_window = call->function >= FUNCTION_Win_create && call->function < FUNCTION_Win_free;
    add(group);
}
