/* Tells effective, spin and overhead time apart, once for each stack.
 *
 * Names say which code is a runtime's, but a stripped runtime has none for its waits. Those show in
 * the samples: a loop waits if a fair share of its time is in `pause` or `sched_yield`. So the same
 * loop is a wait where a lock is contended, and work where the lock is always free. */
#include "base/memory.h"
#include "base/text.h"
#include "profile/load/load.h"
#include "profile/spin/rules.h"

/* One part in so many of a loop's time must be pauses. A runtime's loops do more between them. */
enum { USER_PAUSE_RATIO = 5, RUNTIME_PAUSE_RATIO = 20 };

/* What holds at the innermost frame of a stack. A zeroed one is that of the user's own code. */
struct context {
    uint32_t loop; /* the innermost in any frame, since the user's code or a runtime was entered */
    enum parallel_runtime runtime : 8;
    enum activity work : 8, spin : 8;
    bool is_waiting : 1;      /* whatever its loop does */
    bool may_be_pausing : 1;  /* evidence on its loop, but a jump may have led here too */
    bool waits_with_loop : 1; /* it does nothing but what that loop is for */
    bool knows_wait : 1;      /* a rule has said what it spins for */
};

struct loop_time {
    uint64_t all_ns, pausing_ns;
};

struct function_class {
    const struct time_rule *rule;
    bool is_known, is_users;
};

struct classifier {
    const struct loader *loader;
    struct profile *profile;
    struct context *contexts;         /* by stack */
    struct function_class *functions; /* filled as they are met */
    struct loop_time *loops;
    uint8_t *scopes; /* for `is_plain` */
};

static const struct function_class *class_of(struct classifier *classifier, uint32_t id) {
    const struct profile *profile = classifier->profile;
    struct function_class *class = &classifier->functions[id];
    if (class->is_known)
        return class;
    const struct profile_function *function = &profile->functions.items[id];
    *class = (struct function_class){rule_of_function(profile_string(profile, function->name)),
                                     true, profile_is_user_function(profile, id)};
    if (class->rule && class->rule->is_template && !function->file &&
        !profile->modules.items[function->module].runtime)
        *class = (struct function_class){NULL, true, true};
    return class;
}

static void apply_rule(struct context *context, struct time_rule rule) {
    if (rule.only_waits) {
        context->is_waiting = true;
        context->knows_wait |= rule.spin != ACTIVITY_SPIN_OTHER;
        context->spin = rule.spin == ACTIVITY_SPIN_OTHER ? context->spin ?: rule.spin : rule.spin;
        return;
    }
    if (!context->runtime)
        *context = (struct context){.runtime = rule.runtime};
    context->work = rule.work;
    context->spin = rule.spin;
}

/* Libraries of the system and of the language change nothing: they work for their caller. */
static void enter_scope(struct classifier *classifier, struct context *context, uint32_t id) {
    const struct profile_scope *scope = &classifier->profile->scopes.items[id];
    if (scope->parent)
        enter_scope(classifier, context, scope->parent);
    const struct function_class *class = class_of(classifier, scope->function);
    if (class->rule)
        apply_rule(context, *class->rule);
    else if (class->is_users && context->runtime)
        *context = (struct context){0};
}

/* Whether no rule names the scope's function, nor any that it was inlined into. */
static bool is_plain(struct classifier *classifier, uint32_t id) {
    enum { PLAIN = 1, RULED };
    if (!classifier->scopes[id]) {
        const struct profile_scope *scope = &classifier->profile->scopes.items[id];
        bool is_ruled = class_of(classifier, scope->function)->rule ||
                        (scope->parent && !is_plain(classifier, scope->parent));
        classifier->scopes[id] = is_ruled ? RULED : PLAIN;
    }
    return classifier->scopes[id] == PLAIN;
}

/* A tail call takes a frame away: that of the user's function which a runtime called back, or that
 * of a runtime's entry point. The call before it still tells. */
static void cross_call(struct classifier *classifier, struct context *context, uint32_t caller,
                       enum parallel_runtime runtime) {
    const struct profile *profile = classifier->profile;
    struct loaded_place call = loader_place(classifier->loader, caller);
    if (runtime && runtime != context->runtime) {
        *context = (struct context){0};
        apply_rule(context, rule_of_runtime(runtime));
        const struct time_rule *entry =
            call.callee ? rule_of_function(profile_string(profile, call.callee)) : NULL;
        if (entry)
            apply_rule(context, *entry);
    } else if (!runtime && (call.flags & PLACE_CALLS_POINTER) &&
               profile->modules.items[profile->locations.items[caller].module].runtime) {
        *context = (struct context){0};
    }
}

/* A wait for a lock ends by taking it, in the loop itself or in one just around it. */
static bool takes_lock(const struct loader *loader, uint32_t loop) {
    enum { REACH = 3 };
    for (int i = 0; loop && i < REACH; i++, loop = loader->loops.items[loop - 1].parent)
        if (loader->loops.items[loop - 1].locks > 0)
            return true;
    return false;
}

static struct context context_of(struct classifier *classifier, struct profile_stack stack) {
    const struct profile *profile = classifier->profile;
    const struct profile_location *location = &profile->locations.items[stack.location];
    const struct profile_module *module = &profile->modules.items[location->module];
    struct context context = classifier->contexts[stack.parent];
    bool is_kernel = module->kind == MODULE_KERNEL || module->role == ROLE_MARKER;
    bool stays_in_wait =
        context.knows_wait &&
        location->module ==
            profile->locations.items[profile->stacks.items[stack.parent].location].module;
    if (module->role == ROLE_USER && !stays_in_wait) /* a signal's handler does not go on with it */
        context.is_waiting = context.may_be_pausing = context.knows_wait = false;
    if (!is_kernel)
        cross_call(classifier, &context, profile->stacks.items[stack.parent].location,
                   module->runtime);
    if (context.runtime || !is_plain(classifier, location->scope))
        enter_scope(classifier, &context, location->scope);
    if (is_kernel)
        return context;

    uint32_t flags = loader_place(classifier->loader, stack.location).flags;
    context.is_waiting |= (flags & PLACE_PAUSES) != 0;
    context.may_be_pausing = flags & PLACE_FOLLOWS_PAUSE;
    if (!context.runtime) {
        context.loop = location->loop ?: context.loop;
        context.waits_with_loop =
            location->loop && classifier->loader->loops.items[location->loop - 1].is_idle;
        if (!context.knows_wait)
            context.spin = takes_lock(classifier->loader, context.loop) ? ACTIVITY_SPIN_LOCK
                                                                        : ACTIVITY_SPIN_OTHER;
    } else if (location->loop && module->role != ROLE_SYSTEM) {
        context.loop = location->loop;
        context.waits_with_loop = true;
    }
    return context;
}

enum { LOOKAHEAD = 16 }; /* stacks, whose locations and parents lie anywhere in memory */

static void prefetch_for(const struct classifier *classifier, struct profile_stack stack) {
    __builtin_prefetch(&classifier->profile->locations.items[stack.location]);
    __builtin_prefetch(&classifier->profile->stacks.items[stack.parent]);
    __builtin_prefetch(&classifier->contexts[stack.parent]);
}

static bool is_pausing(struct context context) {
    return context.is_waiting || context.may_be_pausing;
}

/* The samples that may be other than effective, or tell whether others are. Only a loop in which
 * some stack pauses can be a wait. */
static id_vector find_suspects(const struct classifier *classifier) {
    const struct profile *profile = classifier->profile;
    const struct context *contexts = classifier->contexts;
    AUTO(free) bool *pauses = NEW_ARRAY(bool, classifier->loader->loops.count + 1);
    AUTO(free) bool *may_wait = NEW_ARRAY(bool, classifier->loader->loops.count + 1);
    for (size_t id = 0; id < profile->stacks.count; id++) {
        pauses[contexts[id].loop] |= is_pausing(contexts[id]);
        may_wait[contexts[id].loop] |= contexts[id].waits_with_loop;
    }
    AUTO(free) bool *is_suspect = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t id = 0; id < profile->stacks.count; id++)
        is_suspect[id] = contexts[id].is_waiting || contexts[id].work ||
                         (pauses[contexts[id].loop] && may_wait[contexts[id].loop]);
    return memchr(is_suspect, true, profile->stacks.count)
               ? profile_samples_with(&profile->samples, DIMENSION_STACK, is_suspect)
               : (id_vector){0};
}

static void weigh_loops(struct classifier *classifier, const id_vector *suspects) {
    const struct profile_samples *samples = &classifier->profile->samples;
    vector_each (i, suspects) {
        struct context context = classifier->contexts[sample_id(samples, *i, DIMENSION_STACK)];
        struct loop_time *time = &classifier->loops[context.loop];
        time->all_ns += sample_weight_ns(samples, *i);
        time->pausing_ns += is_pausing(context) * sample_weight_ns(samples, *i);
    }
}

static enum activity activity_of(const struct classifier *classifier, uint32_t stack) {
    struct context context = classifier->contexts[stack];
    struct loop_time time = classifier->loops[context.loop];
    uint64_t ratio = context.runtime ? RUNTIME_PAUSE_RATIO : USER_PAUSE_RATIO;
    bool waits = context.waits_with_loop && time.pausing_ns > time.all_ns / ratio;
    return context.is_waiting || waits ? context.spin : context.work;
}

/* Says what a runtime's function without a name is for, if all that it did was to wait. */
static void name_wait_loops(struct classifier *classifier) {
    enum { SPINS = 1, WORKS = 2 };
    struct profile *profile = classifier->profile;
    AUTO(free) uint8_t *stacks = NEW_ARRAY(uint8_t, profile->stacks.count);
    AUTO(free) uint8_t *functions = NEW_ARRAY(uint8_t, profile->functions.count);
    for (size_t id = profile->stacks.count; id-- > 1;) {
        struct profile_stack stack = profile->stacks.items[id];
        const struct profile_location *location = &profile->locations.items[stack.location];
        enum activity activity = activity_of(classifier, id);
        stacks[id] |= activity == ACTIVITY_EFFECTIVE ? WORKS : 0;
        stacks[stack.parent] |= stacks[id];
        functions[profile->scopes.items[location->scope].function] |=
            stacks[id] | (location->loop && activity_is_spin(activity) ? SPINS : 0);
    }
    for (size_t id = 0; id < profile->functions.count; id++) {
        struct profile_function *function = &profile->functions.items[id];
        enum parallel_runtime runtime = profile->modules.items[function->module].runtime;
        const char *name = profile_string(profile, function->name);
        if (functions[id] != SPINS || !runtime || !text_starts_with(name, "func@"))
            continue;
        AUTO(free) char *telling = string_format("%s [%s wait]", name, runtime_title(runtime));
        function->name = interner_add_string(&profile->strings, telling);
    }
}

static bool has_runtime(const struct profile *profile) {
    vector_each (module, &profile->modules)
        if (module->runtime)
            return true;
    return false;
}

void loader_classify_time(struct loader *loader) {
    struct profile *profile = loader->profile;
    AUTO(free) struct context *contexts = NEW_ARRAY(struct context, profile->stacks.count);
    AUTO(free) struct function_class *functions =
        NEW_ARRAY(struct function_class, profile->functions.count);
    AUTO(free) struct loop_time *loops = NEW_ARRAY(struct loop_time, loader->loops.count + 1);
    AUTO(free) uint8_t *scopes = NEW_ARRAY(uint8_t, profile->scopes.count);
    struct classifier classifier = {loader, profile, contexts, functions, loops, scopes};
    for (size_t id = 1; id < profile->stacks.count; id++) {
        if (id + LOOKAHEAD < profile->stacks.count)
            prefetch_for(&classifier, profile->stacks.items[id + LOOKAHEAD]);
        contexts[id] = context_of(&classifier, profile->stacks.items[id]);
    }
    AUTO(vector) id_vector suspects = find_suspects(&classifier);
    weigh_loops(&classifier, &suspects);
    struct profile_samples *samples = &profile->samples;
    vector_each (i, &suspects)
        sample_set_id(samples, *i, DIMENSION_ACTIVITY,
                      activity_of(&classifier, sample_id(samples, *i, DIMENSION_STACK)));
    if (has_runtime(profile))
        name_wait_loops(&classifier);
}
