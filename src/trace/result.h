/* The result directory: naming, finding, and the files in it. A result is private to its owner,
 * who under sudo is the invoking user, and is never overwritten. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/vector.h"

#define RESULT_TRACE_FILE "trace"
#define RESULT_SYMBOLS_FILE "symbols"
#define RESULT_HOST_SYMBOLS_FILE "host-symbols" /* in one part, for all those of its host */
#define RESULT_CONTROL_FILE "control"           /* a socket, while it is being recorded */
#define RESULT_IMPORT_PREFIX "import-"          /* and a hash of the file's contents */
#define RESULT_PART_PREFIX "rank."              /* and a rank: a folder that is a result itself */
#define RESULT_DEFAULT_PATTERN "r@@@{at}"

/* A result that is being recorded. */
struct new_result {
    char *path;
    int trace_fd; /* locked for as long as it is open: see result_is_recording */
    bool made_directory;
};

/* Makes a result with an empty trace file, and any missing parent directories. In the last part
 * of `pattern`, a run of three or more @ stands for the next free number and {at} for
 * `type_code`. An empty directory of that name is used; any other existing file is an error. */
struct error *result_create(const char *pattern, const char *type_code, struct new_result *out)
    MUST_USE;

/* What a rank knows its job's result by. */
struct result_claim {
    struct bytes head; /* the same for all of its ranks */
    uint32_t rank;
    long most_age_s;
};

/* Finds the result that has this head and no part of this rank, or else makes one, as
 * `result_create` would. Ranks that call it together all get the same, which the caller frees. */
struct error *result_join(const char *pattern, const char *type_code,
                          const struct result_claim *claim, char **out, bool *is_first) MUST_USE;

/* Takes the trace out of a new result, and keeps the folder for those who ask for it by name. */
void result_reserve(struct new_result *result);
void result_unreserve(const struct new_result *result);

/* Removes a new result into which nothing worth keeping went. */
void result_discard(struct new_result *result);
void new_result_deinit(struct new_result *result);
DEFINE_AUTO_DEINIT(new_result)

/* The directory of the result that `name` stands for: itself, or the one that holds it if it is
 * a result's file or ends in .vtune or .amplxe. The caller frees it. */
struct error *result_locate(const char *name, char **path) MUST_USE;

/* The result in `folder` that was recorded last. The caller frees it. */
struct error *result_find_newest(const char *folder, char **path) MUST_USE;

/* The runs that `name` stands for, in order of their names: one result, the results in a folder,
 * or those that a pattern with @@@ or {at} could have made. They are added to the list. */
typedef VECTOR(const char *) result_list;
struct error *result_find_runs(const char *name, struct arena *arena, result_list *paths) MUST_USE;

/* Adds the ranks that a job's result has a folder for, in ascending order. */
typedef VECTOR(uint32_t) rank_list;
void result_list_parts(const char *path, rank_list *ranks);

/* For the caller to free. */
char *result_part_path(const char *path, uint32_t rank);

/* What the file of an import with these contents is called. For the caller to free. */
char *result_import_name(struct bytes contents);

/* Also while one of its parts is. */
bool result_is_recording(const char *path);

/* Puts a file into the result all at once, or leaves the old one. */
struct error *result_store_file(const char *path, const char *name, struct bytes bytes) MUST_USE;

/* Makes a folder in the result, and those above it, with the owner and rights of the result. */
struct error *result_make_folder(const char *path, const char *name) MUST_USE;

/* The size of the result's files together. */
uint64_t result_size_bytes(const char *path);
