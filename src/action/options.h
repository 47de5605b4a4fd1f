/* The options that several actions share, and the result that they name. */
#pragma once

#include "action/action.h"
#include "base/arena.h"
#include "profile/finalize/finalize.h"

/* Every action takes these three without listing them. */
extern const struct action_option option_quiet, option_verbose, option_help;

extern const struct action_option option_result_dir, option_user_data_dir;
extern const struct action_option option_search_dir, option_source_search_dir;
extern const struct action_option option_call_stack_mode;
extern const struct action_option option_loop_mode;
extern const struct action_option option_inline_mode;       /* on, off */
extern const struct action_option option_finalization_mode; /* full, fast, deferred, none */
extern const struct action_option option_discard_raw_data;  /* has nothing to do */

/* What -r says, or else `otherwise`, placed under -user-data-dir if it is relative. The caller
 * frees it. */
char *request_result_name(const struct request *request, const char *otherwise);
char *request_place_result(const struct request *request, const char *name); /* for any name */

/* The directory of the existing result that the request names. Without -r it is the newest one,
 * and the console says which. The caller frees it. */
struct error *request_find_result(const struct request *request, struct console *console,
                                  char **path) MUST_USE;

/* With the request's -search-dir and -source-search-dir, whose lists last as long as `arena`. */
struct finalize_options request_finalize_options(const struct request *request,
                                                 struct console *console, struct arena *arena);
