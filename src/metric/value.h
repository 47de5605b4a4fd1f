/* A number or a name with its unit: what a cell of a table or a line of a summary holds. */
#pragma once

#include "base/clock.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum unit {
    UNIT_NONE,    /* no value: not measured, or not defined here */
    UNIT_UNKNOWN, /* there is a value, but the result does not hold it */
    /* In `text`, which may come from a target. */
    UNIT_TEXT,
    UNIT_SYMBOL, /* a function's name */
    UNIT_PATH,
    /* In `integer`. */
    UNIT_NUMBER,
    UNIT_ADDRESS,
    UNIT_NANOSECONDS,
    UNIT_LATENCY, /* nanoseconds too, of which thousandths of a second would say nothing */
    UNIT_BYTES,
    UNIT_BYTES_PER_S,
    UNIT_HERTZ,
    /* In `real`. */
    UNIT_PERCENT,
    UNIT_RATIO,
    UNIT_PER_S,
    UNIT_WATTS,
    UNIT_JOULES,
    /* In `real` too, and with a sign. */
    UNIT_REAL,     /* of any size, in a unit that only the target knows */
    UNIT_QUOTIENT, /* likewise, but an estimate, of which a few digits will do */
    UNIT_PERCENT_CHANGE,
    UNIT_NUMBER_CHANGE,
    UNIT_NANOSECONDS_CHANGE,
    UNIT_BYTES_CHANGE,
};

struct value {
    enum unit unit;
    union {
        const char *text; /* borrowed */
        uint64_t integer;
        double real;
    };
    /* Of a ratio in a table; see `struct ratio_value`. */
    float margin;
    bool is_flagged, is_uncertain;
};

static inline bool unit_is_text(enum unit unit) { return unit >= UNIT_TEXT && unit <= UNIT_PATH; }

/* No value for NULL. */
static inline struct value value_text(const char *text) {
    return (struct value){.unit = text ? UNIT_TEXT : UNIT_NONE, .text = text};
}

static inline struct value value_integer(enum unit unit, uint64_t integer) {
    return (struct value){.unit = unit, .integer = integer};
}

static inline struct value value_of_ns(uint64_t time_ns) {
    return value_integer(UNIT_NANOSECONDS, time_ns);
}

/* For the figures in sentences. */
static inline double in_seconds(uint64_t time_ns) { return (double)time_ns / NS_PER_S; }

static inline struct value value_real(enum unit unit, double real) {
    return (struct value){.unit = unit, .real = real};
}

/* Of a quantity. */
static inline double value_number(struct value value) {
    return value.unit >= UNIT_PERCENT ? value.real : (double)value.integer;
}

/* No value for NaN. */
static inline struct value value_of_number(enum unit unit, double number) {
    return isnan(number) ? (struct value){0}
           : unit >= UNIT_PERCENT
               ? value_real(unit, number)
               : value_integer(unit, (uint64_t)fmin(fmax(number + 0.5, 0), 0x1p63));
}

/* The unit of one amount minus another. */
static inline enum unit unit_of_difference(enum unit unit) {
    return unit == UNIT_NANOSECONDS ? UNIT_NANOSECONDS_CHANGE
           : unit == UNIT_BYTES     ? UNIT_BYTES_CHANGE
           : unit == UNIT_PERCENT   ? UNIT_PERCENT_CHANGE
           : unit == UNIT_QUOTIENT  ? UNIT_QUOTIENT
                                    : UNIT_NUMBER_CHANGE;
}

/* No value if the whole is 0. */
static inline struct value value_percent(double part, double whole) {
    return whole > 0 ? (struct value){.unit = UNIT_PERCENT, .real = 100 * part / whole}
                     : (struct value){0};
}
