#include "view/viewer.h"

#include "base/memo.h"
#include "base/memory.h"
#include "query/parameters.h"

enum { LARGE_SCOPE_COUNT = 2000000 }; /* of samples */

struct viewer {
    char *name;
    uint64_t serial;
    struct profile *profile;
    struct memo scopes, memo;
    struct code code;
};

struct kept_scope {
    struct scope scope;
    struct profile copy; /* made when it is first needed */
    struct packed mask;  /* the activities of `scope.profile`, if it is not `copy` */
    bool *kept_stacks;
    struct arena texts; /* that its query borrows */
    struct memo memo;
};

struct viewer *viewer_new(const char *name, struct profile *profile) {
    struct viewer *viewer = NEW(struct viewer);
    static uint64_t count;
    *viewer = (struct viewer){string_copy(name), ++count, profile};
    return viewer;
}

void viewer_free(struct viewer *viewer) {
    memo_deinit(&viewer->scopes);
    memo_deinit(&viewer->memo);
    code_deinit(&viewer->code);
    profile_free(viewer->profile);
    free(viewer->name);
    free(viewer);
}

const char *viewer_name(const struct viewer *viewer) { return viewer->name; }
uint64_t viewer_serial(const struct viewer *viewer) { return viewer->serial; }
const struct profile *viewer_profile(const struct viewer *viewer) { return viewer->profile; }

void viewer_keep(struct viewer *viewer, const char *key, void *value,
                 void (*release)(void *value)) {
    memo_keep(&viewer->memo, VIEWER_MEMO_COUNT, key, value, release);
}

void *viewer_recall(struct viewer *viewer, const char *key) {
    return memo_recall(&viewer->memo, key);
}

struct code *viewer_code(struct viewer *viewer) {
    if (viewer->code.sources.count == 0)
        code_init(&viewer->code, viewer->profile);
    return &viewer->code;
}

static void release_scope(void *value) {
    struct kept_scope *kept = value;
    memo_deinit(&kept->memo);
    profile_samples_deinit(&kept->copy.samples);
    packed_deinit(&kept->mask);
    free(kept->kept_stacks);
    arena_deinit(&kept->texts);
    free(kept);
}

static bool is_filter(const struct parameter *parameter) {
    return strcmp(parameter->name, "filter") == 0 || strcmp(parameter->name, "time-filter") == 0;
}

bool viewer_is_of_scope(const struct parameter *parameter) {
    return is_filter(parameter) || strstr(parameter->name, "-mode");
}

static void copy_samples(struct kept_scope *kept, const bool *passes) {
    const struct profile *whole = kept->scope.whole;
    kept->copy = *whole;
    kept->copy.unfiltered = whole->samples;
    kept->copy.samples = filter_select_among(whole, &kept->scope.query, passes);
}

struct profile *scope_copy(struct scope *scope) {
    struct kept_scope *kept = (struct kept_scope *)scope;
    if (kept->mask.bytes && !kept->copy.path) {
        AUTO(free) bool *passes =
            filter_judge_samples(scope->whole, &scope->query, kept->kept_stacks);
        copy_samples(kept, passes);
    }
    return kept->mask.bytes ? &kept->copy : &scope->profile;
}

/* A copy of few samples is quicker to read than a mask. But under conditions on code alone, folds
 * read no samples at all. */
static void drop_samples(struct kept_scope *kept) {
    struct profile *profile = &kept->scope.profile;
    const struct query *query = &kept->scope.query;
    AUTO(free) bool *passes = filter_judge_samples(profile, query, kept->kept_stacks);
    size_t most_copied = filter_is_of_code(&query->filter) ? 0 : profile->samples.count / 8;
    if (query->filter.range_count == 0 &&
        filter_mask(&profile->samples, passes, &kept->mask) > most_copied) {
        profile->unfiltered = profile->samples;
        profile->samples.ids[DIMENSION_ACTIVITY] = kept->mask;
    } else {
        packed_deinit(&kept->mask);
        copy_samples(kept, passes);
        *profile = kept->copy;
    }
}

static struct error *narrow(struct kept_scope *kept, const struct parameters *parameters) {
    struct query *query = &kept->scope.query;
    query_set_call_stack_mode(query, parameters_text(parameters, "call-stack-mode", NULL));
    query_set_inline_mode(query, parameters_text(parameters, "inline-mode", NULL));
    query_set_loop_mode(query, parameters_text(parameters, "loop-mode", NULL));
    vector_each (parameter, &parameters->list)
        if (is_filter(parameter))
            TRY(query_set_parameter(query, parameter->name,
                                    arena_string(&kept->texts, parameter->value)));
    struct profile *profile = &kept->scope.profile;
    kept->kept_stacks = filter_judge_stacks(profile, query);
    if (filter_is_set(&query->filter))
        drop_samples(kept);
    if (filter_is_of_code(&query->filter))
        profile->samples.kept_stacks = kept->kept_stacks;
    return NULL;
}

/* A copy of most of a large result takes as much memory as the result. */
static void forget_large_scopes(struct viewer *viewer) {
    for (size_t i = viewer->scopes.entries.count; i-- > 0;) {
        const struct memo_entry *entry = &viewer->scopes.entries.items[i];
        const struct kept_scope *kept = entry->value;
        if (kept->copy.samples.count > LARGE_SCOPE_COUNT)
            memo_forget(&viewer->scopes, entry->key);
    }
}

struct error *viewer_scope(struct viewer *viewer, const struct parameters *parameters,
                           struct scope **out) {
    AUTO(buffer) struct buffer key = {0};
    vector_each (parameter, &parameters->list)
        if (viewer_is_of_scope(parameter))
            buffer_printf(&key, "%s %zu %s", parameter->name, strlen(parameter->value),
                          parameter->value);
    struct kept_scope *kept = memo_recall(&viewer->scopes, buffer_string(&key));
    if (!kept) {
        forget_large_scopes(viewer);
        kept = NEW(struct kept_scope);
        const struct profile *whole = viewer->profile;
        kept->scope = (struct scope){whole, *whole, query_default(whole)};
        struct error *error = narrow(kept, parameters);
        if (error) {
            release_scope(kept);
            return error;
        }
        memo_keep(&viewer->scopes, VIEWER_SCOPE_COUNT, buffer_string(&key), kept, release_scope);
    }
    *out = &kept->scope;
    return NULL;
}

void scope_keep(struct scope *scope, const char *key, void *value, void (*release)(void *value)) {
    memo_keep(&((struct kept_scope *)scope)->memo, SCOPE_MEMO_COUNT, key, value, release);
}

void *scope_recall(struct scope *scope, const char *key) {
    return memo_recall(&((struct kept_scope *)scope)->memo, key);
}
