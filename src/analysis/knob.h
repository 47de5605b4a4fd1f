/* Knobs: the settings of an analysis type, which users give as -knob NAME=VALUE. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum knob_kind {
    KNOB_SWITCH,  /* its value is 0 or 1 */
    KNOB_CHOICE,  /* its value is an index into `choices` */
    KNOB_NUMBER,  /* from `minimum` to `maximum` */
    KNOB_INTEGER, /* likewise */
    KNOB_TEXT,    /* `unit` shows its form; it has no default */
};

struct knob {
    const char *name;
    enum knob_kind kind;
    const char *const *choices; /* up to a NULL */
    const char *unit;           /* of a number: "ms" */
    double minimum, maximum;
    double default_value;
    const char *help; /* NULL for a knob that is accepted only for VTune's sake, with any value */
};

struct knob_setting {
    const struct knob *knob;
    double value;
    const char *text; /* the value as it was given; borrowed */
};

/* Reads NAME=VALUE, where NAME is among `knobs`, which end in a NULL. Both may be abbreviated. */
struct error *knob_parse(const struct knob *const *knobs, const char *text,
                         struct knob_setting *out) MUST_USE;

/* For a knob whose default differs between analysis types. NULL if it is not among them. */
const struct knob *knob_named(const struct knob *const *knobs, const char *name);

/* The last setting of the knob, or NULL. */
const struct knob_setting *knob_find(const struct knob *knob, const struct knob_setting *settings,
                                     size_t count);

/* The last value given for the knob, or its default. */
double knob_value(const struct knob *knob, const struct knob_setting *settings, size_t count);

/* For people: "auto|sw|hw" or "0.01 to 1000 ms", and "auto" or "1". The caller frees them. */
char *knob_describe_values(const struct knob *knob);
char *knob_describe_default(const struct knob *knob);

/* Reads true, on, yes or 1, and their opposites, in either case. False for any other text. */
bool switch_parse(const char *text, bool *out);
