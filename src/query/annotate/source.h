/* The object's lines, then those of each function that is inlined into it and has samples. An entry
 * is a line of a file. */
#pragma once

#include "query/annotate/annotation.h"

struct source_listing {
    struct annotation *annotation;
    origin_vector lines; /* that have code: the object's own first, then by file and line */
    struct map entries;  /* by file and line */
    origin_vector origins;
    struct map shown; /* files and lines */
    struct buffer text;
};

/* Adds the samples to the annotation. Returns whether any of the code has a line. */
bool source_listing_init(struct source_listing *listing, struct annotation *annotation);
void source_listing_deinit(struct source_listing *listing);
DEFINE_AUTO_DEINIT(source_listing)

struct error *annotate_source(struct annotation *annotation, struct table *table) MUST_USE;
