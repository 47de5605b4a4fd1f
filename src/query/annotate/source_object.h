/* The code that a source or assembly report is about. */
#pragma once

#include "query/query.h"

struct source_object {
    const struct profile *profile;
    bool *has_function; /* by function */
    bool *has_file;     /* by file; NULL unless it is a file's lines that were asked for */
    bool shows_inlines;
    bool is_absent; /* the names fit nothing, so it has no code */
};

/* Fails, with the candidates, if the query's names fit nothing or several things. The caller
 * releases the object even then. */
struct error *source_object_init(struct source_object *object, const struct profile *profile,
                                 const struct query *query) MUST_USE;
void source_object_deinit(struct source_object *object);
DEFINE_AUTO_DEINIT(source_object)

/* Where some code came from, as seen at one level of inlining. */
struct origin {
    uint32_t function, file, line;
    bool is_own; /* the object itself, and not something inlined into it */
};

typedef VECTOR(struct origin) origin_vector;

/* Replaces `out` with the levels that belong to the object, innermost first, of code with this
 * innermost scope and line. Returns whether time spent in that code is the first level's own. */
bool source_object_origins(const struct source_object *object, uint32_t scope, uint32_t file,
                           uint32_t line, origin_vector *out);
