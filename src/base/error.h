/* Errors. A fallible function returns NULL or an error that the caller owns, and writes its
 * outputs, which come last, only on success.
 *
 * A message names the cause and a hint names the next step. Both start in lower case, end
 * without a full stop, and may hold text from a target: whoever prints them escapes them. */
#pragma once

#include "base/cleanup.h"
#include "base/macros.h"

enum error_kind {
    ERROR_FAILED,
    ERROR_USAGE,  /* the request itself is wrong */
    ERROR_SYSTEM, /* a system call failed with `errno_value` */
    ERROR_FORMAT, /* a file is damaged, foreign or past a limit */
    ERROR_TARGET_UNRUNNABLE,
    ERROR_TARGET_MISSING,
};

struct error {
    enum error_kind kind;
    int errno_value;
    char *message;
    char *hint; /* may be NULL */
};

#define RETURNS_ERROR MUST_USE __attribute__((returns_nonnull))

struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF_LIKE(2) RETURNS_ERROR;

/* The message, a colon, and the text of the current errno. */
struct error *error_from_errno(const char *format, ...) PRINTF_LIKE(1) RETURNS_ERROR;

/* These two change `error` and return it: one sets the hint, one puts context before the cause. */
struct error *error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2) RETURNS_ERROR;
struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2) RETURNS_ERROR;

/* Takes NULL too. */
void error_free(struct error *error);
DEFINE_AUTO_FREE(error)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *tried_ = (call);                                                             \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)
