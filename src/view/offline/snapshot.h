/* The GUI as one file that needs no server: the page, the answers to a fixed set of questions, and
 * last their index. web/src/offline/ is the other end. */
#pragma once

#include "view/viewer.h"

#include <stdio.h>

struct snapshot_options {
    struct parameters scope; /* the filters and the modes */
    struct metric metric;    /* starred at first */
    bool has_source;
};

/* The caller checks the file for write errors. */
struct error *snapshot_write(FILE *file, struct viewer *viewer,
                             const struct snapshot_options *options) MUST_USE;
