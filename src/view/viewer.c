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
    uint32_t *mask;      /* the activities of `scope.profile`, if it is not `copy` */
    struct arena texts;  /* that its query borrows */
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
    free(kept->mask);
    arena_deinit(&kept->texts);
    free(kept);
}

static bool is_filter(const struct parameter *parameter) {
    return strcmp(parameter->name, "filter") == 0 || strcmp(parameter->name, "time-filter") == 0;
}

bool viewer_is_of_scope(const struct parameter *parameter) {
    return is_filter(parameter) || strstr(parameter->name, "-mode");
}

static void copy_samples(struct kept_scope *kept, const bool *is_dropped) {
    const struct profile *whole = kept->scope.whole;
    kept->copy = *whole;
    kept->copy.unfiltered = whole->samples;
    kept->copy.samples = filter_select_among(whole, &kept->scope.query, is_dropped);
}

struct profile *scope_copy(struct scope *scope) {
    struct kept_scope *kept = (struct kept_scope *)scope;
    if (kept->mask && !kept->copy.path) {
        AUTO(free) bool *is_dropped = filter_find_dropped(scope->whole, &scope->query);
        copy_samples(kept, is_dropped);
    }
    return kept->mask ? &kept->copy : &scope->profile;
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
    if (!filter_is_set(&query->filter))
        return NULL;
    struct profile *profile = &kept->scope.profile;
    AUTO(free) bool *is_dropped = filter_find_dropped(profile, query);
    kept->mask = filter_mask(profile, query, is_dropped);
    if (kept->mask) {
        profile->unfiltered = profile->samples;
        profile->samples.ids[DIMENSION_ACTIVITY] = kept->mask;
        profile->samples.blank_columns = 0;
    } else {
        copy_samples(kept, is_dropped);
        *profile = kept->copy;
    }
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
