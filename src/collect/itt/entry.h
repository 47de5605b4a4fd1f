/* Private to the journal: what passes from its first step to its second. */
#pragma once

#include "collect/annotate.h"
#include "collect/itt/journal.h"

struct journal_process {
    pid_t pid;
    struct map threads;                  /* by the tid that the process sees */
    struct map unpaired;                 /* begins and ends that wait for the other, by ticket */
    struct map names;                    /* texts by id */
    struct arena arena;                  /* of the names */
    struct map topics[TOPIC_KIND_COUNT]; /* by domain and name */
};

struct journal_thread {
    struct journal_process *process;
    pid_t tid;
    uint64_t gone_ns; /* unless 0, it had ended by then and `tid` is still its inner one */
    VECTOR(struct itt_moment) tasks, events; /* that are open */
    uint32_t id;                             /* in the trace; 0 until it is known */
    size_t use_count; /* 1 while it runs, and 1 for each of its unpaired begins */
    uint64_t sought_round;
    bool is_ignored;
};

/* Beside those of enum itt_message. */
enum {
    ENTRY_OPEN_TASK = 1000,
    ENTRY_OPEN_LOOSE_TASK,
    ENTRY_OPEN_FRAME,
    ENTRY_FREE_THREAD,
    ENTRY_FREE_PROCESS
};

/* The payload follows, padded to a multiple of 8 bytes. */
struct entry {
    void *owner; /* a thread, or for ENTRY_FREE_PROCESS a process */
    uint32_t kind, size;
};

struct entry_writer {
    struct session *session;
    uint64_t round;
    uint64_t unowned_count;
    struct buffer details;
};

void entry_write(struct entry_writer *writer, const struct entry *entry);
