/* The socket in a result through which its collection is steered: both of its ends. A connection
 * carries one request and one answer. Only the owner of the result, and root, can connect. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum { CONTROL_TEXT_SIZE = 256 };

enum control_verb {
    CONTROL_STATUS,
    CONTROL_PAUSE,
    CONTROL_RESUME,
    CONTROL_MARK,
    CONTROL_STOP, /* answered only when the socket closes, by which time the result is ready */
};

enum control_state {
    CONTROL_RECORDING,
    CONTROL_PAUSED,
    CONTROL_STOPPED,
};

struct control_request {
    uint32_t verb;                /* enum control_verb */
    char name[CONTROL_TEXT_SIZE]; /* of a mark */
};

struct control_status {
    uint32_t state; /* enum control_state */
    int32_t pid;    /* of the target; 0 if there is none */
    uint64_t elapsed_ns, sample_count;
    char program[CONTROL_TEXT_SIZE];
};

/* Sends a request to the collection that is writing the result, and waits for its answer. */
struct error *control_ask(const char *result_path, const struct control_request *request,
                          struct control_status *out) MUST_USE;

/* The two halves of that, for one who cannot wait. The caller closes the descriptor. */
struct error *control_send(const char *result_path, const struct control_request *request, int *out)
    MUST_USE;
struct error *control_receive(const char *result_path, int fd, struct control_status *out) MUST_USE;

struct control;

struct error *control_new(const char *result_path, struct control **out) MUST_USE;

/* Readable when someone connects. */
int control_fd(const struct control *control);

/* Has `obey` carry out each request that has come, and answers with what it returns. Never waits.
 */
void control_serve(struct control *control,
                   struct control_status (*obey)(void *context, const struct control_request *),
                   void *context);

/* Removes the socket, and gives this answer to all who still wait. */
void control_close(struct control *control, const struct control_status *last);
