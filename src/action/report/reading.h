/* What the actions that read a result share: opening it, and the file that they write to. */
#pragma once

#include "action/action.h"
#include "base/draft.h"
#include "query/query.h"

/* Opens the result that the request names. */
struct error *reading_open(const struct request *request, struct console *console,
                           struct profile **out) MUST_USE;
struct error *reading_open_path(const struct request *request, const char *path,
                                struct console *console, struct profile **out) MUST_USE;

/* Warns of whatever is wrong with the result's files. */
void reading_warn(const struct profile *profile, struct console *console);

/* For what is made of samples: says so if the result has none of any kind. */
void reading_warn_of_totals(const struct profile *profile, struct console *console);

/* Standard output, or a file that appears when it is flushed. A zeroed destination is closed. */
struct destination {
    struct console_stream stream;
    struct draft draft; /* closed for standard output */
};

/* `path` is NULL or "-" for standard output. It may not be a file of the result. */
struct error *destination_open(const char *path, const struct profile *profile,
                               const struct console *console, struct destination *out) MUST_USE;

/* The same, but a new file is open only to those who can read the result. */
struct error *destination_open_private(const char *path, const struct profile *profile,
                                       const struct console *console, struct destination *out)
    MUST_USE;

/* Fails if anything that was written did not arrive. */
struct error *destination_flush(struct destination *destination) MUST_USE;
void destination_deinit(struct destination *destination);
DEFINE_AUTO_DEINIT(destination)
