/* The lines under a statement of a model, such as "counters 0-3" or "advice Unroll the loop.". */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct model_fact {
    const char *key, *value;
    const struct model_fact *earlier;
};

/* The latest with that key, or NULL. For the others, go on from its `earlier`. */
const struct model_fact *fact_find(const struct model_fact *facts, const char *key);

static inline const char *fact_value(const struct model_fact *facts, const char *key) {
    const struct model_fact *fact = fact_find(facts, key);
    return fact ? fact->value : NULL;
}

/* Whether any with that key has that value, in any case. */
bool fact_holds(const struct model_fact *facts, const char *key, const char *value);

/* What may stand under a statement. A list of them ends in one without a key. */
struct fact_rule {
    const char *key;
    struct error *(*check)(const char *value); /* may be NULL */
    bool is_list;                              /* "a, b" stands for two facts */
};

extern const struct fact_rule cpu_facts[], event_facts[], metric_facts[];

/* Of "0-3", "any" or "none", a bit for each counter. False if the text is anything else. */
bool counter_set_parse(const char *text, uint64_t *out);
