/* A source of records, and what all sources of one collection share. */
#pragma once

#include "collect/collect.h"
#include "collect/walker.h"

struct session {
    struct recorder recorder;
    struct modules modules;
    struct tasks tasks;
    struct walker walker;
    struct collect_listener listener;
    int epoll_fd;
};

/* Has the sources drained whenever the descriptor becomes readable. */
void session_watch(struct session *session, int fd);

/* Tells the user now, and whoever reads the result later. Frees `trouble`. */
void session_warn(struct session *session, struct error *trouble);

/* The first member of each source's own struct. */
struct source {
    /* Takes in what has happened so far. Called often, so it must not wait. */
    void (*drain)(struct source *source);
    /* Hands the recorder what it has held back, since the trace is about to be flushed. */
    void (*settle)(struct source *source);
    /* Takes in the rest and lets go of the target. */
    void (*stop)(struct source *source);
    void (*free)(struct source *source);
};
