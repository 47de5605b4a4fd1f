/* Values as JSON, for reports and for the GUI. Times are in seconds. */
#pragma once

#include "metric/value.h"

#include <jansson.h>

/* JSON has no spelling for bytes that are not UTF-8, so they become the text \xff. */
json_t *json_of_text(const char *text);

json_t *json_of_value(struct value value);

/* The margin and the marks of a ratio's value. */
json_t *json_of_trust(struct value value);

static inline json_t *json_of_seconds(uint64_t time_ns) {
    return json_of_value(value_of_ns(time_ns));
}

/* A name of its own for each unit, as in "seconds-change". */
const char *unit_full_name(enum unit unit);
