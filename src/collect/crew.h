/* Threads that wait for rounds of work, and are started only once a round asks for them.
 *
 * Rounds come a hundred times a second on a machine that the target keeps busy. So the threads
 * stay, and the caller never waits for one that has not yet been given a CPU. */
#pragma once

#include <stddef.h>

enum { CREW_LIMIT = 32 };

struct crew;

struct crew *crew_new(void);
void crew_free(struct crew *crew);

/* `hand` tells the threads apart; the caller's is 0. */
typedef void crew_work(void *context, size_t hand, size_t index);

/* Does the work once for each index below `count`, on at most `hand_count` threads with the
 * caller's, and returns when all is done. */
void crew_run(struct crew *crew, size_t hand_count, size_t count, crew_work *work, void *context);
