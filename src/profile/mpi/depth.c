/* Finds the stacks that lie inside MPI, and counts their time as spin or overhead.
 *
 * The function by which MPI was entered decides, as its progress engine may run under any. MPI ends
 * where it calls the user's code back, as for an operator of a reduction. */
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/spin/mpi.h"

struct function_role {
    bool is_known;
    bool is_entry; /* one of MPI's interface */
    bool is_library, is_hook;
    bool is_users;
    bool calls_operator;
    enum activity activity : 8; /* of an entry */
};

/* What holds at the innermost frame of a stack. */
struct context {
    uint32_t caller; /* the module of the innermost frame outside MPI */
    enum mpi_depth depth : 8;
    enum activity activity : 8; /* of the outermost function that has a name of MPI's, or 0 */
    bool is_in_helper : 1;      /* a library that MPI uses, whose own plugins are not the user's */
    bool is_linked_in : 1;      /* so MPI's own functions look like the user's */
};

static struct function_role role_of(const struct profile *profile, uint32_t id) {
    const struct profile_function *function = &profile->functions.items[id];
    const struct profile_module *module = &profile->modules.items[function->module];
    const char *name = profile_string(profile, function->name);
    const char *module_name = profile_string(profile, module->name);
    struct function_role role = {true, .is_library = module->runtime == RUNTIME_MPI};
    enum activity activity = ACTIVITY_SPIN_MPI;
    role.is_hook = mpi_is_hook_module(module_name);
    role.is_entry = mpi_activity_of_function(name, role.is_library || role.is_hook, &activity);
    role.activity = activity;
    role.calls_operator = mpi_calls_operator(name);
    return role;
}

struct finder {
    const struct profile *profile;
    struct function_role *roles;
    bool *is_helper; /* by module */
};

static void enter(struct finder *finder, struct context *context, uint32_t scope_id) {
    const struct profile *profile = finder->profile;
    const struct profile_scope *scope = &profile->scopes.items[scope_id];
    struct function_role *role = &finder->roles[scope->function];
    if (!role->is_known) {
        *role = role_of(profile, scope->function);
        role->is_users = !finder->is_helper[profile->functions.items[scope->function].module] &&
                         profile_is_user_function(profile, scope->function);
    }
    uint32_t module = profile->functions.items[scope->function].module;
    bool is_outside = context->depth <= MPI_HOOK;
    bool is_called_back = role->is_users && !role->is_entry && !context->is_linked_in &&
                          (!context->is_in_helper || module == context->caller);
    if (is_outside && (role->is_hook || role->is_entry || role->is_library)) {
        context->depth = role->is_hook ? MPI_HOOK : MPI_ENTRY;
        context->is_linked_in = !role->is_hook && !role->is_library;
    } else if (is_called_back) {
        *context = (struct context){module};
    } else if (!is_outside) {
        context->depth = MPI_INSIDE;
    }
    if (context->depth == MPI_INSIDE)
        context->is_in_helper = !role->is_library && !role->is_hook && module != context->caller;
    if (role->is_entry && !context->activity)
        context->activity = role->activity;
    context->is_linked_in &= !role->calls_operator;
}

static uint32_t outermost_scope(const struct profile *profile, uint32_t location) {
    uint32_t scope = profile->locations.items[location].scope;
    while (profile->scopes.items[scope].parent)
        scope = profile->scopes.items[scope].parent;
    return scope;
}

static bool may_have_mpi(const struct profile *profile) {
    enum activity activity;
    vector_each (function, &profile->functions)
        if (profile->modules.items[function->module].runtime == RUNTIME_MPI ||
            mpi_activity_of_function(profile_string(profile, function->name), false, &activity))
            return true;
    return false;
}

/* By stack; NULL if none is inside MPI. The caller frees the array. */
static struct context *find_contexts(const struct profile *profile) {
    if (!may_have_mpi(profile))
        return NULL;
    AUTO(free) struct function_role *roles =
        NEW_ARRAY(struct function_role, profile->functions.count);
    AUTO(free) bool *is_helper = NEW_ARRAY(bool, profile->modules.count);
    for (size_t id = 0; id < profile->modules.count; id++)
        is_helper[id] = mpi_uses_module(profile_string(profile, profile->modules.items[id].name));
    struct finder finder = {profile, roles, is_helper};
    struct context *contexts = NEW_ARRAY(struct context, profile->stacks.count);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        const struct profile_stack *stack = &profile->stacks.items[id];
        contexts[id] = contexts[stack->parent];
        enter(&finder, &contexts[id], outermost_scope(profile, stack->location));
    }
    return contexts;
}

void loader_mark_mpi_stacks(struct loader *loader) {
    AUTO(free) struct context *contexts = find_contexts(loader->profile);
    for (size_t id = 1; contexts && id < loader->profile->stacks.count; id++)
        loader->profile->stacks.items[id].mpi_depth = contexts[id].depth;
}

void loader_classify_mpi_time(struct loader *loader) {
    AUTO(free) struct context *contexts = find_contexts(loader->profile);
    struct profile_samples *samples = &loader->profile->samples;
    for (size_t i = 0; contexts && i < samples->count; i++) {
        struct context context = contexts[sample_id(samples, i, DIMENSION_STACK)];
        if (context.depth != MPI_OUTSIDE)
            sample_set_id(samples, i, DIMENSION_ACTIVITY, context.depth == MPI_HOOK ? ACTIVITY_OVERHEAD_OTHER : context.activity ?: ACTIVITY_SPIN_MPI);
    }
}
