/* Scope cleanup. `AUTO(kind) type name = ...;` releases the variable when it leaves scope, and
 * MOVE hands its value to a new owner instead. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(kind) __attribute__((cleanup(auto_##kind)))

/* Defines AUTO(kind) for a `struct kind *` that `kind_free` releases. */
#define DEFINE_AUTO_FREE(kind)                                                                     \
    static inline void auto_##kind(struct kind **object) {                                         \
        if (*object)                                                                               \
            kind##_free(*object);                                                                  \
    }

/* Defines AUTO(kind) for a `struct kind` value that `kind_deinit` releases. */
#define DEFINE_AUTO_DEINIT(kind)                                                                   \
    static inline void auto_##kind(struct kind *object) { kind##_deinit(object); }

#define MOVE(pointer)                                                                              \
    ({                                                                                             \
        __auto_type moved_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        moved_;                                                                                    \
    })

#define MOVE_FD(fd)                                                                                \
    ({                                                                                             \
        int moved_ = (fd);                                                                         \
        (fd) = -1;                                                                                 \
        moved_;                                                                                    \
    })

static inline void auto_free(void *pointer) { free(*(void **)pointer); }

static inline void auto_fd(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

static inline void auto_stream(FILE **stream) {
    if (*stream)
        fclose(*stream);
}
