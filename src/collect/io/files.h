/* Names the files, pipes and sockets that hooks describe, and gives each name an id in the trace.
 * A socket's name leaves out a client's port, so that all connections to a service share it. */
#pragma once

#include "base/cursor.h"
#include "collect/recorder.h"
#include "wire/io.h"

enum { IO_FILE_LIMIT = 1000000 }; /* later names share one id */

struct io_files {
    /* Private. */
    struct recorder *recorder;
    uint16_t first_ephemeral_port;
    struct interner names;
    VECTOR(struct record_open_file) records; /* by id, less 1 */
};

void io_files_init(struct io_files *files, struct recorder *recorder);
void io_files_deinit(struct io_files *files);

uint32_t io_files_add(struct io_files *files, const char *name, enum open_file_kind kind,
                      uint64_t size);

/* `rest` is what follows `file` in its message. 0 if that makes no sense. */
uint32_t io_files_add_described(struct io_files *files, struct io_file file, struct cursor *rest);

static inline enum open_file_kind io_files_kind(const struct io_files *files, uint32_t id) {
    return id ? files->records.items[id - 1].kind : OPEN_FILE_OTHER;
}
