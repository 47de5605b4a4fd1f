#include "query/stack/paths.h"

#include "base/memory.h"
#include "profile/python.h"
#include "query/group/grouping.h"

enum { KEPT_MODE_COUNT = 4 };

/* A location's frames lie together, outermost first. */
struct frame_run {
    uint32_t first, count;
};

/* What the callees of a stack need to know of it. */
struct caller {
    uint32_t kept_path; /* what the mode keeps, given that the stack has or gains user code */
    bool has_user_code;
    bool has_managed_code;
    uint32_t root_path;   /* the marker that it starts with, or 0 */
    bool is_in_user_code; /* markers aside, its innermost frame is the user's */
};

static enum module_role role_of(const struct profile *profile, uint32_t location) {
    return profile->modules.items[profile->locations.items[location].module].role;
}

static struct frame_run add_frames(struct paths *paths, const struct profile *profile,
                                   uint32_t location, struct frame_choice choice) {
    uint32_t first = paths->frames.count;
    paths_add_frames(paths, profile, location, choice);
    return (struct frame_run){first, paths->frames.count - first};
}

static struct frame_choice choose_frames(const struct profile *profile, const struct query *query,
                                         uint32_t location) {
    uint32_t module = profile->locations.items[location].module;
    bool is_opaque = query->call_stack_mode != CALL_STACK_ALL &&
                     (role_of(profile, location) == ROLE_SYSTEM ||
                      profile->modules.items[module].runtime == RUNTIME_MPI ||
                      profile_is_python_interpreter(profile, module));
    bool has_loop_column = query_groups_by(query, &groupings[GROUPING_LOOP]);
    return (struct frame_choice){query->shows_inlines && !is_opaque,
                                 has_loop_column ? LOOP_MODE_LOOP_ONLY : query->loop_mode,
                                 has_loop_column};
}

static uint32_t extend(struct paths *paths, uint32_t path, struct frame_run run) {
    for (uint32_t i = 0; i < run.count; i++) {
        vector_push(&paths->paths, (struct path){path, run.first + i});
        path = paths->paths.count - 1;
    }
    return path;
}

static bool keeps(enum call_stack_mode mode, enum module_role role, const struct caller *caller) {
    return mode == CALL_STACK_ALL || role != ROLE_SYSTEM ||
           (mode != CALL_STACK_USER_ONLY && caller->is_in_user_code);
}

/* What a location is to the managed code that has called it. */
enum service {
    SERVICE_MANAGED,
    SERVICE_NATIVE,
    SERVICE_MACHINERY, /* how the runtime carries out a line */
};

/* The code of a Java lambda belongs to a hidden class, which has no file, but what is inlined has.
 */
static bool is_managed(const struct profile *profile, uint32_t location) {
    uint32_t scope = profile->locations.items[location].scope;
    while (!profile_is_managed(profile, profile->scopes.items[scope].function))
        if (!(scope = profile->scopes.items[scope].parent))
            return false;
    return true;
}

static enum service service_of(const struct profile *profile, uint32_t location) {
    uint32_t function = profile_host_function(profile, location);
    return is_managed(profile, location)                    ? SERVICE_MANAGED
           : profile_is_python_machinery(profile, function) ? SERVICE_MACHINERY
                                                            : SERVICE_NATIVE;
}

/* The state inside one more frame. */
static struct caller enter(struct paths *paths, struct caller state, enum module_role role,
                           enum service service, struct frame_run run) {
    bool is_managed_only = paths->mode == CALL_STACK_MANAGED;
    if (state.has_managed_code && paths->mode != CALL_STACK_ALL &&
        (is_managed_only ? service != SERVICE_MANAGED : service == SERVICE_MACHINERY))
        return state;
    if (is_managed_only && service == SERVICE_MANAGED && !state.has_managed_code)
        state.kept_path = state.root_path;
    bool is_root = !state.kept_path;
    if (keeps(paths->mode, role, &state))
        state.kept_path = extend(paths, state.kept_path, run);
    if (is_root && role == ROLE_MARKER)
        state.root_path = state.kept_path;
    state.has_managed_code |= service == SERVICE_MANAGED;
    state.has_user_code |= role == ROLE_USER;
    if (role != ROLE_MARKER)
        state.is_in_user_code = role == ROLE_USER;
    return state;
}

/* Where only loops are frames, a stack in none needs a frame too, and a marker keeps its own. */
static void add_loopless_frames(struct paths *paths, const struct profile *profile,
                                const struct query *query) {
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        uint32_t location = profile->stacks.items[i].location;
        bool is_marker = role_of(profile, location) == ROLE_MARKER;
        if (paths->of_stack[i] && !is_marker)
            continue;
        struct frame_choice choice = choose_frames(profile, query, location);
        choice.loop_mode = LOOP_MODE_FUNCTION_ONLY;
        add_frames(paths, profile, location, choice);
        if (!is_marker && !choice.has_loop_column)
            vector_last(&paths->frames)->function = profile->loops.items[0].function;
        paths->of_stack[i] =
            extend(paths, paths->of_stack[i], (struct frame_run){paths->frames.count - 1, 1});
    }
}

static uint32_t function_of(const struct paths *paths, uint32_t path) {
    return paths->frames.items[paths->paths.items[path].frame].function;
}

/* The path up to the innermost of the Python functions that are most the user's own; or 0. */
static uint32_t up_to_python(const struct paths *paths, const struct profile *profile,
                             uint32_t whole) {
    uint32_t best = 0;
    enum python_origin best_origin = PYTHON_ORIGIN_NONE;
    for (uint32_t path = whole; path && best_origin < PYTHON_ORIGIN_USER;
         path = paths->paths.items[path].parent) {
        enum python_origin origin = profile_python_origin(profile, function_of(paths, path));
        if (origin > best_origin)
            best = path, best_origin = origin;
    }
    return best;
}

/* The path up to the innermost of the user's own functions; whole if it has none. To a Python
 * program, native code without source is a library too. */
static uint32_t without_library(const struct paths *paths, const struct profile *profile,
                                uint32_t whole) {
    if (paths->mode == CALL_STACK_ALL)
        return whole;
    uint32_t own = whole;
    while (own && !profile_is_user_function(profile, function_of(paths, own)))
        own = paths->paths.items[own].parent;
    if (own && profile->functions.items[function_of(paths, own)].file)
        return own;
    return up_to_python(paths, profile, whole) ?: own ?: whole;
}

/* Or every wait for a std::mutex would be charged to the same few lines of a system header, and
 * allocations and I/O to those of std::allocator, or to strdup or fputs. */
static void unwrap_calls(struct paths *paths, const struct profile *profile) {
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        if (!paths->of_stack[i] || !(stack->is_blocked || stack->operates))
            continue;
        uint32_t location = paths->frames.items[paths_innermost_frame(paths, i)].location;
        if (stack->operates || role_of(profile, location) == ROLE_USER)
            paths->of_stack[i] = without_library(paths, profile, paths->of_stack[i]);
    }
}

static struct frame counted_frame(const struct profile *profile,
                                  const struct record_counted *counted) {
    uint32_t location = profile->stacks.items[counted->stack].location;
    return (struct frame){profile_host_function(profile, location), location};
}

/* What the stacks need to know of a location, in one cache line. */
struct site {
    struct frame_run run;
    enum module_role role;
    enum service service;
};

enum { LOOKAHEAD = 16 }; /* stacks, whose locations and parents lie anywhere in memory */

static void build(struct paths *paths, const struct profile *profile, const struct query *query) {
    *paths = (struct paths){.of_stack = NEW_ARRAY(uint32_t, profile->stacks.count),
                            .mode = query->call_stack_mode};
    vector_resize(&paths->paths, 1);
    AUTO(free) struct site *sites = NEW_ARRAY(struct site, profile->locations.count);
    for (uint32_t i = 0; i < profile->locations.count; i++)
        sites[i] = (struct site){add_frames(paths, profile, i, choose_frames(profile, query, i)),
                                 role_of(profile, i), service_of(profile, i)};

    AUTO(free) struct caller *callers = NEW_ARRAY(struct caller, profile->stacks.count);
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        struct profile_stack stack = profile->stacks.items[i];
        const struct site *site = &sites[stack.location];
        if (i + LOOKAHEAD < profile->stacks.count) {
            __builtin_prefetch(&sites[profile->stacks.items[i + LOOKAHEAD].location]);
            __builtin_prefetch(&callers[profile->stacks.items[i + LOOKAHEAD].parent]);
        }
        /* To a program, MPI is the function that it called, wherever the library lies. */
        bool is_in_mpi = stack.mpi_depth && query->call_stack_mode != CALL_STACK_ALL &&
                         callers[stack.parent].has_user_code;
        struct caller state =
            is_in_mpi && stack.mpi_depth != MPI_ENTRY
                ? callers[stack.parent]
                : enter(paths, callers[stack.parent], is_in_mpi ? ROLE_SYSTEM : site->role,
                        site->service, site->run);
        callers[i] = state;
        /* With no user code to charge, a stack keeps its own frames. */
        paths->of_stack[i] = state.has_user_code || query->call_stack_mode == CALL_STACK_ALL
                                 ? state.kept_path
                                 : extend(paths, paths->of_stack[stack.parent], site->run);
    }
    unwrap_calls(paths, profile);
    if (choose_frames(profile, query, 0).loop_mode == LOOP_MODE_LOOP_ONLY)
        add_loopless_frames(paths, profile, query);
    paths->first_counted = paths->frames.count;
    vector_each (counted, &profile->counted)
        vector_push(&paths->frames, counted_frame(profile, counted));
}

static void release_paths(void *paths) {
    paths_deinit(paths);
    free(paths);
}

void paths_init(struct paths *paths, const struct profile *profile, const struct query *query) {
    AUTO(free) char *modes =
        string_format("%u %d %u %d", query->call_stack_mode, query->shows_inlines, query->loop_mode,
                      query_groups_by(query, &groupings[GROUPING_LOOP]));
    struct paths *kept = memo_recall(&profile->derived->paths, modes);
    if (!kept) {
        build(kept = NEW(struct paths), profile, query);
        kept->commons = NEW(struct paths_commons);
        kept->commons->holder_count = 1;
        memo_keep(&profile->derived->paths, KEPT_MODE_COUNT, modes, kept, release_paths);
    }
    kept->commons->holder_count++;
    *paths = *kept;
}

void paths_keep(const struct paths *paths, const char *key, void *value,
                void (*release)(void *value)) {
    memo_keep(&paths->commons->memo, SIZE_MAX, key, value, release);
}

void *paths_recall(const struct paths *paths, const char *key) {
    return memo_recall(&paths->commons->memo, key);
}

const struct frame *paths_blamed_frame(const struct paths *paths, const struct profile *profile,
                                       uint32_t stack) {
    uint32_t path = without_library(paths, profile, paths->of_stack[stack]);
    return &paths->frames.items[paths->paths.items[path].frame];
}

void paths_deinit(struct paths *paths) {
    if (!paths->commons || --paths->commons->holder_count > 0)
        return;
    memo_deinit(&paths->commons->memo);
    free(paths->commons);
    vector_deinit(&paths->frames);
    vector_deinit(&paths->paths);
    free(paths->of_stack);
}
