/* What code and DWARF together tell of a program's data: the field that an instruction touches, how
 * its address moves, and the variable that gets a new block. Only the locations that have a use in
 * the request are studied. */
#pragma once

#include "binary/dwarf/dwarf_locals.h"
#include "binary/dwarf/dwarf_types.h"
#include "binary/study.h"
#include "decode/course.h"

/* A receiver whose result is stored in static data. */
struct kept_result {
    uint64_t address;
    size_t receiver;
};

/* Set the first two fields and zero the rest. */
struct data_study {
    const struct study_sources *sources;
    struct resolution *out;
    struct dwarf_index *index; /* NULL without DWARF */
    Dwarf_CFI *frames;         /* may be NULL */
    VECTOR(struct kept_result) kept_results;
    struct assignments code; /* of the body at hand */
};

/* `places` is the range of the resolution's that holds the body's own. */
void data_study_body(struct data_study *study, const struct studied_body *studied,
                     struct range places);
void data_study_finish(struct data_study *study);

/* For its parts. An instruction goes by its index in the body at hand. */

void data_study_locals(struct data_study *study, size_t instruction, local_vector *out);

/* Whether a call or jump is of a function whose name, without any version, fits a pattern. */
bool data_study_calls(const struct data_study *study, const struct instruction *call,
                      const char *const *patterns);

struct field {
    const char *name; /* "node.next" or "sums[0]"; in the resolution's arena */
    Dwarf_Die type;
    bool is_whole;  /* the access is of all of it, so the type is that of the value */
    bool is_local;  /* it is a variable or a part of one, and not named by its type */
    unsigned depth; /* of the inlining of the variable that tells */
};

/* What the instruction's operand in memory is. False unless that is certain. */
bool field_find(struct data_study *study, size_t instruction, struct field *out);

void receiver_add(struct data_study *study, size_t call, uint64_t address);
void receivers_finish(struct data_study *study);
