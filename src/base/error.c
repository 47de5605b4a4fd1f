#include "base/error.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>

#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *text_ = string_vformat(format, arguments_);                                          \
        va_end(arguments_);                                                                        \
        text_;                                                                                     \
    })

struct error *error_new(enum error_kind kind, const char *format, ...) {
    struct error *error = NEW(struct error);
    error->kind = kind;
    error->message = FORMATTED(format);
    return error;
}

struct error *error_from_errno(const char *format, ...) {
    int errno_value = errno;
    AUTO(free) char *action = FORMATTED(format);
    struct error *error = error_new(ERROR_SYSTEM, "%s: %s", action, strerror(errno_value));
    error->errno_value = errno_value;
    return error;
}

struct error *error_hint(struct error *error, const char *format, ...) {
    char *hint = FORMATTED(format);
    free(error->hint);
    error->hint = hint;
    return error;
}

struct error *error_wrap(struct error *error, const char *format, ...) {
    AUTO(free) char *context = FORMATTED(format);
    AUTO(free) char *cause = error->message;
    error->message = string_format("%s: %s", context, cause);
    return error;
}

void error_free(struct error *error) {
    if (!error)
        return;
    free(error->message);
    free(error->hint);
    free(error);
}
