/* Turns the messages of instrumented processes into tasks, frames, marks, readings and waits.
 *
 * It works in two steps. Taking a message in is quick, and only queues it. Writing it comes a
 * round later, when the other sources have reported its thread and its names have arrived, and
 * stops at a deadline, so that a flood of tasks does not keep the collector from its samples. */
#pragma once

#include "collect/agent/hub.h"
#include "wire/itt.h"

struct journal;
struct journal_process;

struct journal *journal_new(struct session *session);

/* Writes all that is left. Every process must have been closed. */
void journal_free(struct journal *journal);

struct journal_process *journal_open_process(pid_t pid);

/* Its tasks that are still open end here, or with their threads. */
void journal_close_process(struct journal *journal, struct journal_process *process,
                           const struct link *link);

void journal_take(struct journal *journal, struct journal_process *process, const struct link *link,
                  pid_t tid, enum itt_message kind, struct bytes payload);

/* Ends a round, and writes what was taken before the last one ended. True if the deadline left
 * some of that. */
bool journal_write(struct journal *journal, uint64_t deadline_ns);

/* Messages that the queue had no room for, or whose thread was never seen. */
uint64_t journal_dropped_count(const struct journal *journal);

/* Records that were left out because their thread is not known. */
uint64_t journal_unowned_count(const struct journal *journal);
