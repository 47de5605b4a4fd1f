/* What is known of a kind of core: its events, and the metrics that are worked out from them. The
 * built-in models and a user's own are texts of one format, which docs/guides/custom-analysis.md
 * gives. Names of models, events and definitions match in any case. */
#pragma once

#include "base/vector.h"
#include "pmu/model/fact.h"
#include "pmu/model/formula.h"

enum { MODEL_TEXT_LIMIT = 1 << 20, MODEL_ENTRY_LIMIT = 4096 };
/* Of entries and facts in all, with the copies that `like` makes, which could multiply without end.
 */
enum { MODEL_MENTION_LIMIT = 1 << 16 };

enum entry_kind {
    ENTRY_EVENT,
    ENTRY_DEFINITION, /* a part of formulas, or a constant */
    ENTRY_METRIC,
};

struct model_entry {
    enum entry_kind kind;
    const char *name;
    const char *terms;             /* of an event, as `pmu_encode` takes them */
    const struct formula *formula; /* of the others; a metric that this core lacks has none */
    const struct model_fact *facts;
    bool is_users; /* its terms or its formula are not built in */
};

struct core_model {
    const char *name;
    const struct model_fact *facts;
    VECTOR(struct model_entry) entries; /* in the order of their first mention */
    bool is_part;                       /* only for others to be `like` */
};

struct catalogue {
    VECTOR(struct core_model *) models;
    struct core_model common; /* what stood before any `cpu`; `catalogue_choose` adds it to each */
    bool has_built_in;        /* so what is read next is a user's */
    size_t mention_count;
    struct arena arena;
};

/* Adds a text's statements to a catalogue, which starts zeroed. A model that is named again is
 * extended. `origin` is for messages. */
struct error *catalogue_read(struct catalogue *catalogue, struct bytes text, const char *origin)
    MUST_USE;
void catalogue_deinit(struct catalogue *catalogue);
DEFINE_AUTO_DEINIT(catalogue)

/* The model of that name or alias, with the common statements applied; NULL if there is none. */
const struct core_model *catalogue_choose(struct catalogue *catalogue, const char *name);

/* By its name, or else an alias; NULL if there is none. */
const struct model_entry *model_find(const struct core_model *model, const char *name);
