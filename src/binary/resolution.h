/* All that is known of one module's addresses, as the records of a symbols file. Ids are local
 * to it: a record's id is its index plus 1. It owns its strings and bytes. A zeroed one is empty.
 */
#pragma once

#include "base/error.h"
#include "base/interner.h"
#include "binary/demangle.h"
#include "trace/record.h"

#define UNKNOWN_FUNCTION "[Unknown]"

struct resolution {
    enum symbol_quality quality;
    uint32_t machine;
    const char *problem, *hint; /* may be NULL */
    VECTOR(struct record_source_file) files;
    VECTOR(struct record_function) functions;
    VECTOR(struct record_scope) scopes;
    VECTOR(struct record_body) bodies;
    VECTOR(struct record_span) spans; /* by body, then by address */
    VECTOR(struct record_place) places;
    VECTOR(struct record_loop) loops;
    VECTOR(struct record_label) labels;
    VECTOR(struct record_variable) variables;
    VECTOR(struct record_touch) touches;
    VECTOR(struct record_receiver) receivers;

    struct arena arena;
    struct interner file_keys, function_keys, scope_keys;
};

void resolution_deinit(struct resolution *resolution);
DEFINE_AUTO_DEINIT(resolution)

static inline bool resolution_is_empty(const struct resolution *resolution) {
    return resolution->places.count == 0 && resolution->variables.count == 0;
}

/* Keeps the first problem only, since later ones tend to follow from it. Takes `error`. */
void resolution_note(struct resolution *resolution, struct error *error);

/* Each of these gives the id of an equal record if there is one already. */
uint32_t resolution_add_file(struct resolution *resolution, const char *path,
                             struct bytes checksum);

/* Functions are equal if their full names, files, lines and `distinction`s are. The names must
 * live in the resolution's arena. */
uint32_t resolution_add_function(struct resolution *resolution, struct function_names names,
                                 uint32_t file, uint32_t line, uint32_t distinction);
uint32_t resolution_add_scope(struct resolution *resolution, struct record_scope scope);

/* The scope for code that nothing is known of. */
uint32_t resolution_unknown_scope(struct resolution *resolution);

static inline struct record_function *resolution_function(const struct resolution *resolution,
                                                          uint32_t id) {
    return &resolution->functions.items[id - 1];
}

static inline struct record_scope *resolution_scope(const struct resolution *resolution,
                                                    uint32_t id) {
    return &resolution->scopes.items[id - 1];
}
