/* Turns the stacks that one thread of the target sends, as wire/stack.h describes, into the
 * trace's. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "collect/source.h"
#include "wire/stack.h"

/* Starts zeroed. */
struct frame_reader {
    VECTOR(struct module *) modules; /* by slot */
    VECTOR(uint64_t) pending;
    struct stack_copy copy; /* of the same stack; no register is known if there is none */
    struct buffer copied_bytes;
    struct map functions; /* Python's, by slot */
    struct buffer line_table;
    uint32_t uid, gid; /* of the process, for whoever makes the reader to set */
};

void frames_deinit(struct frame_reader *reader);

/* Takes a STACK_MODULE. Returns its path for the caller to free, or NULL if it makes no sense.
 * `code` may be NULL, and otherwise learns where the module lies. */
char *frames_add_module(struct frame_reader *reader, struct session *session, pid_t pid,
                        struct cursor *payload, struct range_table *code);

/* Takes any other `stack_message`. */
void frames_add(struct frame_reader *reader, uint32_t kind, struct cursor *payload);

/* The frames of the stack that ends here, until more are added. NULL if some are missing. */
const uint64_t *frames_take(struct frame_reader *reader, size_t count);

/* Writes the stack and its modules to the trace, if they are new. */
uint32_t frames_intern(const struct frame_reader *reader, struct session *session, pid_t pid,
                       const uint64_t *frames, size_t count, bool is_complete);

/* The same, unless a copy came with the frames, and the process's guests make more of that. */
uint32_t frames_unwind(const struct frame_reader *reader, struct session *session, pid_t pid,
                       const uint64_t *frames, size_t count, bool is_complete);
