/* Finalizing: gives the addresses of a trace their names, lines and inline chains, and stores the
 * code and source text behind them, so that the result needs no other file from then on. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct finalize_options {
    /* For binaries and their debug files; for sources. */
    const char *const *search_dirs;
    size_t search_dir_count;
    const char *const *source_dirs;
    size_t source_dir_count;
    bool asks_debuginfod_for_all; /* and not only about the system's own modules */
    /* ELF files that are known to be the ones that ran, by module id; empty where none is held.
     * Their memory is writable and private. */
    const struct bytes *binaries;
    size_t binary_count;
    uint32_t rank;                   /* of a job, the one whose ids those go by */
    bool is_for_host;                /* it takes only the parts of that rank's host */
    struct archive_log *archive_log; /* if given, binaries are first copied into the result */
};

/* Makes the contents of the result's symbols file, and does not store it. What the present symbols
 * file knows of a module is kept wherever that is better than what can be found now. A module
 * that cannot be resolved is no error: its RECORD_MODULE_SYMBOLS says why. */
struct error *finalize_result(const char *result_path, const struct finalize_options *options,
                              struct buffer *symbols) MUST_USE;
