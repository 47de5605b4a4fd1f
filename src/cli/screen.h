/* The console of the command line: standard output and error, and what kind of place each is. */
#pragma once

#include "action/action.h"

struct screen {
    struct console console;      /* first, so that its callbacks can find the rest */
    enum message_level quietest; /* of the messages that are shown */
    unsigned progress_column;    /* where the progress line starts, from 1; 0 if there is none */
};

/* Changes nothing that a target would inherit. */
void screen_init(struct screen *screen);

void screen_show_error(struct screen *screen, const struct error *error);

/* Flushes standard output, and tells whether all of it arrived. */
struct error *screen_finish(struct screen *screen) MUST_USE;
