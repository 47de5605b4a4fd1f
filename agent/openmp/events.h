/* What both runtimes' hooks report through. Each call is about the calling thread, and does nothing
 * if the library is idle. */
#pragma once

#include "hook/hook.h"
#include "openmp/binding.h"
#include "wire/openmp.h"

/* Where the program called the runtime. With `ip` 0 it is not known. */
struct site {
    struct hook_caller caller;
    bool is_in_runtime; /* it is a call of the runtime's own, further in */
};

#define CALLING_SITE ((struct site){HOOK_CALLER})

/* Its opener's, from its opening to its close. */
struct team {
    void *first_word; /* of `data`, where libgomp looks for task reductions */
    void (*body)(void *data);
    void *data;
    struct binding binding;

    /* Private. */
    uint64_t id;
    struct thread_state *_Atomic workers;
    enum openmp_schedule schedule;
    bool was_waiting;
};

struct opening {
    struct site site;
    void (*body)(void *data); /* may be NULL */
    enum openmp_schedule schedule;
    const char *source; /* as in an OPENMP_SOURCE; may be NULL */
};

/* Returns NULL if the team is not followed. Close it either way. */
struct team *team_open(struct opening opening);
void team_join(struct team *team, uint32_t size);
void team_close(void);

/* Of the team that this thread opened last. */
void team_note_schedule(enum openmp_schedule schedule);

/* For OPENMP_BARRIER and OPENMP_TASK_WAIT. */
void wait_begin(enum openmp_message kind, struct site site);
void wait_end(void);

/* Whether the task interrupts a wait. Only then is its end to be told. */
bool task_begin(void);
void task_end(void);

/* A lock that was tried is acquired without a request. */
void lock_request(uintptr_t lock, struct site site);
void lock_acquired(uintptr_t lock, struct site site);
void lock_release(uintptr_t lock, struct site site);

void report_other_tool(void);

/* LLVM's runtime is about to open a region, of which this says more than OMPT will. */
void ompt_expect(struct opening opening);
