/* perf's ways to write an event, as names that the models of cores know. */
#pragma once

#include "base/buffer.h"
#include "pmu/model/model.h"

enum core_unit { CORE_ANY, CORE_PERFORMANCE, CORE_EFFICIENT, CORE_UNIT_COUNT };

struct stat_name {
    const char *text; /* "cycles:u", or on a hybrid CPU "cpu_core/cycles/u" */
    enum core_unit unit;
    const struct model_entry *entry; /* NULL if the unit's model has no such event */
    bool is_user_only;
};

/* `models` is by unit. An event that is given by its code gets the name that the model has for it.
 * The text lies in the arena. */
struct stat_name stat_name_of(const char *written, const struct core_model *const *models,
                              struct arena *arena);

/* Adds to `out` the events that level 1 needs beyond those of `present`, with commas between. */
void stat_list_missing(const struct core_model *model, const struct model_entry *const *present,
                       size_t count, const char *constants, struct buffer *out);
