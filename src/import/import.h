/* Importing: another tool's file in, the records of a trace out. A file's content tells its kind.
 * It may come from any machine and any day, so nothing here is taken to be what it describes
 * without proof. What is intact in a damaged file is imported, with a notice of the rest. */
#pragma once

#include "collect/process/modules.h"
#include "import/input.h"

struct import_options {
    const char *const *search_dirs; /* for binaries */
    size_t search_dir_count;
    const char *scratch_folder;
    const char *cpu_model; /* for counts; may be NULL */
    const char *constants; /* likewise, as PROPERTY_CONSTANTS has them; may be "" */
    const char *metrics;   /* the text of the user's file, which has been checked; or NULL */
};

/* What an importer writes to. Its modules hold the binaries that were found, for finalizing. */
struct import {
    struct recorder recorder;
    struct modules modules;
    struct import_options options;
};

struct importer {
    const char *name;
    bool (*recognizes)(struct bytes start);
    struct error *(*run)(struct import *import, struct input *input);
};

/* The importer for this input, of which nothing is used up. */
struct error *importer_find(struct input *input, const struct importer **out) MUST_USE;

/* Writes a whole trace to `trace_fd`. `import` starts zeroed and does not move, and the caller
 * releases it even after an error. */
struct error *import_run(const struct importer *importer, struct input *input,
                         const struct import_options *options, int trace_fd, struct import *import)
    MUST_USE;
void import_deinit(struct import *import);
DEFINE_AUTO_DEINIT(import)

/* Tells whoever reads the result. `hint` may be NULL. */
void import_notice(struct import *import, const char *hint, const char *format, ...) PRINTF_LIKE(3);
