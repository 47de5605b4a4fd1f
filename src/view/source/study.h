/* What a scope keeps for the Source view: the samples folded for the metrics that were asked for
 * last, and the listings of the last source object. */
#pragma once

#include "output/json_value.h"
#include "query/annotate/assembly.h"
#include "query/annotate/source.h"
#include "view/question.h"

struct object_study {
    char *key;
    struct source_object object;
    struct error *refusal; /* if the names fit no code or several things; the rest is then empty */
    struct annotation whole, by_line, by_instruction; /* all of the code is entry 1 of the first */
    struct source_listing source;
    bool has_lines;
    struct assembly_listing assembly;
    struct error *no_assembly; /* why there are no instructions, or NULL */
};

struct source_study {
    const struct profile *profile;
    struct code *code;
    struct query query; /* the Data of Interest is its first metric */
    struct fold fold;
    uint64_t *by_function, *by_file; /* the Self of the first metric; NULL until it is needed */
    struct object_study chosen;
};

/* From the scope's parameters, metric and column. */
struct error *source_study_find(struct viewer *viewer, const struct parameters *parameters,
                                struct source_study **out) MUST_USE;

/* The same, with `chosen` from source-object. */
struct error *source_study_choose(struct viewer *viewer, const struct parameters *parameters,
                                  struct source_study **out) MUST_USE;

static inline json_t *source_string(const struct profile *profile, uint32_t string) {
    return json_of_text(profile_string(profile, string));
}

/* Sets "total" and "self" to the entry's amounts, and "ratios" to the values of those that rows
 * have, unless all are 0. Returns the object. */
json_t *source_add_amounts(json_t *object, const struct annotation *annotation, uint32_t entry);

/* objects.c: a function with the source-object that names it, and all that the names fit. */
json_t *source_describe_function(const struct profile *profile, uint32_t id);
json_t *source_list_candidates(struct source_study *study);

/* assembly.c: the number of rows, those that have samples, and the loops. */
json_t *source_outline_assembly(struct source_study *study);
