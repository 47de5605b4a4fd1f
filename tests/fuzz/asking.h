/* Asks about a result as the GUI and the command line do. A script is requests like these,
 * with white space between them:
 *
 *     grid?group-by=$grouping&open=$key           a question of the GUI
 *     report/hotspots?group-by=thread&limit=3     a command and its options
 *
 * $grouping, $metric, $function and $thread stand for one of the result's, $time for a moment of
 * its run, and any other $NAME for a string that an earlier answer had under that name. */
#pragma once

#include "view/viewer.h"

struct asking {
    struct viewer *viewer;
    uint64_t seed;      /* for the choices */
    bool runs_commands; /* whose options can name files to write */
};

/* Prints each request as it is asked. Refusals are no faults. */
void asking_run(struct asking asking, struct bytes script);

/* `words` ends in a NULL. The output is thrown away. */
void asking_command(const char *const *words);
