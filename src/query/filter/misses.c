/* Says why a condition selects nothing, and what it may have meant. */
#include "base/memory.h"
#include "base/name.h"
#include "query/filter/sieve.h"
#include "query/filter/verdicts.h"

enum { OFFERED_COUNT = 5 };

/* The values that samples have in a column, with the time of each. */
struct offers {
    struct interner names;
    VECTOR(uint64_t) times_ns; /* by id */
};

static void offers_deinit(struct offers *offers) {
    interner_deinit(&offers->names);
    vector_deinit(&offers->times_ns);
}
DEFINE_AUTO_DEINIT(offers)

static void add_offer(struct offers *offers, const char *name, uint64_t time_ns) {
    uint32_t id = interner_add_string(&offers->names, name);
    vector_resize(&offers->times_ns, interner_count(&offers->names) + 1);
    offers->times_ns.items[id] += time_ns;
}

static void gather_offers(struct offers *offers, const struct profile *profile,
                          const struct paths *paths, const struct condition *condition) {
    AUTO(buffer) struct buffer text = {0};
    AUTO(free) bool *is_seen = NEW_ARRAY(bool, paths->paths.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (!sample_has_dimension(&profile->samples, i, condition->attribute->dimension))
            continue;
        const uint32_t *ids = sample_ids(&profile->samples, i);
        uint32_t path = paths->of_stack[ids[DIMENSION_STACK]];
        uint64_t time_ns = sample_weight_ns(&profile->samples, i) +
                           sample_off_cpu_ns(&profile->samples, i) +
                           sample_duration_ns(&profile->samples, i);
        do {
            struct subject subject = {profile, &paths->frames.items[paths->paths.items[path].frame],
                                      ids, paths};
            add_offer(offers, attribute_spell(condition->attribute, &subject, &text), time_ns);
            is_seen[path] = true;
            path = paths->paths.items[path].parent;
            time_ns = 0;
        } while (condition->is_of_stack && path && !is_seen[path]);
    }
}

static int compare_offers(const void *left, const void *right, void *context) {
    const struct offers *offers = context;
    uint32_t a = interner_find(&offers->names, bytes_of_string(*(const char *const *)left));
    uint32_t b = interner_find(&offers->names, bytes_of_string(*(const char *const *)right));
    return COMPARE(offers->times_ns.items[b], offers->times_ns.items[a]) ?: COMPARE(a, b);
}

/* Lists the first few names that have `part` in them. */
static void list_names(const char *const *names, size_t count, const char *part,
                       struct buffer *list) {
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        if (strcasestr(names[i], part) && listed++ < OFFERED_COUNT)
            buffer_printf(list, "%s'%s'", listed > 1 ? ", " : "", names[i]);
    if (listed > OFFERED_COUNT)
        buffer_printf(list, " and %zu more", listed - OFFERED_COUNT);
}

static struct error *offer_values(struct error *error, struct offers *offers, const char *typed) {
    size_t count = interner_count(&offers->names);
    AUTO(free) const char **names = NEW_ARRAY(const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = interner_string(&offers->names, i + 1);
    qsort_r(names, count, sizeof *names, compare_offers, offers);
    AUTO(buffer) struct buffer list = {0};
    list_names(names, count, typed, &list);
    const char *nearest = list.size == 0 ? name_suggest(typed, names, count) : NULL;
    if (nearest)
        return error_hint(error, "did you mean '%s'?", nearest);
    if (list.size == 0)
        list_names(names, count, "", &list);
    return list.size > 0 ? error_hint(error, "the result has %s", buffer_string(&list)) : error;
}

struct error *filter_check_value(const struct profile *profile, const struct query *query,
                                 const struct condition *condition) {
    bool is_timed = dimension_is_timed(condition->attribute->dimension);
    if ((is_timed && sieve_has_value(profile, condition)) ||
        condition_is_met(profile, query, condition))
        return NULL;
    struct error *error =
        error_new(ERROR_FAILED, "no sample has the value of the filter '%s'", condition->text);
    struct condition anywhere = *condition;
    anywhere.is_of_stack = true;
    if (condition->grouping && condition_is_met(profile, query, &anywhere))
        return error_hint(
            error, "it has no time of its own; for what it calls, write '%s-stack%s=%s'",
            condition->grouping->name, condition->is_negated ? "!" : "", condition->value);
    AUTO(paths) struct paths paths;
    condition_init_paths(&paths, profile, query, condition);
    AUTO(offers) struct offers offers = {0};
    gather_offers(&offers, profile, &paths, condition);
    return offer_values(error, &offers, condition->value);
}
