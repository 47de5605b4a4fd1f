/* Holds what the hooks reported against the kernel's own counts of each thread's reads and writes,
 * and records the rest on a file of its own, without a stack or a time.
 *
 * The kernel counts the read and write families, sendfile and copy_file_range. It does not count
 * send, recv, splice, mapped files or io_uring. What is recorded never exceeds the truth. */
#pragma once

#include "collect/io/files.h"
#include "collect/source.h"
#include "collect/target.h"

enum { IO_IN, IO_OUT, IO_DIRECTION_COUNT };

struct io_audit;

/* Before the target is released. */
struct io_audit *io_audit_new(struct session *session, struct target *target,
                              struct io_files *files);
void io_audit_free(struct io_audit *audit);

/* A hooked call that the kernel has counted too. `thread` may be 0. */
void io_audit_credit(struct io_audit *audit, uint32_t thread, int direction, uint64_t bytes);

/* When the hooked call that the thread is in began, or 0. */
void io_audit_note_call(struct io_audit *audit, uint32_t thread, uint64_t begin_ns);

void io_audit_note_ring(struct io_audit *audit);

/* After each batch of the hooks' messages. */
void io_audit_poll(struct io_audit *audit);

/* After their last. Hooks have stopped by then, so a new reading would hold calls of theirs. */
void io_audit_finish(struct io_audit *audit, bool had_hooks);
