/* The collector's end of the channels from one library, one for each process that has it loaded.
 * wire/channel.h describes them. Their memory is the target's, so nothing in it is trusted. */
#pragma once

#include "collect/source.h"
#include "wire/channel.h"

/* One program in one process. */
struct link {
    pid_t pid;
    pid_t inner_pid; /* differs in another pid namespace, as its threads' ids then do */
    uint32_t uid, gid;
    void *state; /* the listener's */

    /* Private. */
    struct wire_header *header;
    uint32_t block_count;
    VECTOR(uint32_t) read_sizes; /* by block */
};

struct hub_listener {
    void *context;
    /* `previous` is the program that this one replaced, or NULL; it is closed next. */
    void (*opened)(void *context, struct link *link, struct link *previous);
    /* Each thread's come in order. `tid` is as the process sees it. */
    void (*message)(void *context, struct link *link, pid_t tid, uint32_t kind,
                    struct bytes payload);
    void (*closed)(void *context, struct link *link);
    /* Messages of this kind that follow each other with one size come as one, whose payload has
     * their headers between their payloads. 0 for none. */
    uint32_t series_kind;
};

struct hub;

struct error *hub_new(struct session *session, struct hub_listener listener, struct hub **out)
    MUST_USE;

/* Reads what is left, closes the links, and tells their processes to write no more. */
void hub_free(struct hub *hub);
DEFINE_AUTO_FREE(hub)

/* The value of the variable that leads the library here, for the caller to free. */
char *hub_address(const struct hub *hub, uint64_t setting);

/* Lets that process, which has no token, in through a socket of that name. Repeats do nothing. */
void hub_invite(struct hub *hub, pid_t pid, const char *socket_name);

void hub_drain(struct hub *hub);

/* Closes the links of processes that have ended. It costs a system call for each link. */
void hub_close_ended(struct hub *hub);

/* How many links there have been, and how many messages their processes had no room for. */
uint64_t hub_link_count(const struct hub *hub);
uint64_t hub_dropped_count(const struct hub *hub);
uint64_t link_dropped_count(const struct link *link);

static inline const void *link_counters(const struct link *link) { return link->header->counters; }

/* A live thread's id as we see it; 0 if that cannot be told. */
pid_t link_outer_tid(const struct link *link, pid_t tid);
