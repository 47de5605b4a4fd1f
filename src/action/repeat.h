/* `collect -repeat`: where the runs go, what each starts from, and when to stop. */
#pragma once

#include "action/action.h"
#include "collect/collect.h"

extern const struct action_option option_repeat;

struct repetition {
    char *pattern; /* for each run's result */
    unsigned count, begun_count;
    bool is_over;       /* no run follows */
    off_t input_offset; /* negative if standard input cannot be rewound */
};

/* Without -repeat there is one run. */
struct error *repetition_init(struct repetition *repetition, const struct request *request,
                              struct console *console) MUST_USE;
void repetition_deinit(struct repetition *repetition);
DEFINE_AUTO_DEINIT(repetition)

/* False if there are to be no more. */
bool repetition_begin_run(struct repetition *repetition, struct console *console);

/* A run that failed or was interrupted is the last. */
void repetition_note_end(struct repetition *repetition, const struct collection *collection,
                         struct console *console);
