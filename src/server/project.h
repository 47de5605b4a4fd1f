/* A folder of results, of which the last few that were asked about stay open.
 *
 * A result of the project is a directory right in the folder. Symbolic links are not followed to it
 * or to its trace and symbols, and nothing is ever written into one that another user owns. */
#pragma once

#include "base/memo.h"
#include "view/viewer.h"

#include <jansson.h>
#include <sys/stat.h>

struct project {
    char *folder; /* absolute */
    struct finalize_options finalize;
    struct memo viewers;
    json_t *outlines; /* by name, as they were last listed */
};

void project_deinit(struct project *project);
DEFINE_AUTO_DEINIT(project)

/* Whether a file is the user's own, who under sudo is also the invoking user. */
bool project_is_own(const struct stat *status);

/* An error unless it names an entry of the folder itself. */
struct error *project_check_name(const char *name) MUST_USE;

/* The result of that name as it is now. It lasts until it or two others have been opened. */
struct error *project_open(struct project *project, const char *name, struct viewer **out) MUST_USE;

/* The folder and the outlines of its results, newest first. */
struct error *project_list(struct project *project, json_t **out) MUST_USE;

/* Puts a file of the GUI's own into a folder, all at once. A link in its place is not followed. */
struct error *project_store(const char *folder, const char *name, struct bytes bytes, mode_t mode)
    MUST_USE;
