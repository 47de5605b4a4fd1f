#include "trace/trim.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"
#include "trace/chunk.h"
#include "trace/layout.h"
#include "trace/property.h"
#include "trace/reader.h"
#include "trace/result.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

static struct error *copy_recent(struct bytes trace, uint64_t begin_ns, int fd, const char *name) {
    struct cursor file = cursor_over(trace);
    cursor_skip(&file, sizeof(struct trace_file_header));
    size_t kept_from = 0;
    while (!file.failed && cursor_left(&file) > 0) {
        size_t offset = trace.size - cursor_left(&file);
        struct chunk_header header;
        cursor_copy(&file, &header, sizeof header);
        cursor_skip(&file, header.packed_size);
        if (header.kind != CHUNK_TIMED || header.end_ns >= begin_ns)
            continue;
        TRY(file_write_all(fd, bytes_of(trace.data + kept_from, offset - kept_from), name));
        kept_from = trace.size - cursor_left(&file);
    }
    return file_write_all(fd, bytes_of(trace.data + kept_from, trace.size - kept_from), name);
}

struct error *trace_trim(const char *result_path, int trace_fd, uint64_t begin_ns,
                         uint64_t *size_bytes) {
    AUTO(free) char *path = string_format("%s/" RESULT_TRACE_FILE, result_path);
    AUTO(free) char *draft_path = string_format("%s.new", path);
    AUTO(file_view) struct file_view trace = {0};
    TRY(file_view_open(path, &trace));
    AUTO(fd) int fd = open(draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno("cannot write %s", draft_path);
    flock(fd, LOCK_EX);
    struct error *error = copy_recent(trace.bytes, begin_ns, fd, draft_path);
    struct stat old;
    if (!error && (fstat(trace_fd, &old) != 0 ||
                   (old.st_uid != geteuid() && fchown(fd, old.st_uid, old.st_gid) != 0) ||
                   rename(draft_path, path) != 0))
        error = error_from_errno("cannot replace %s", path);
    if (error) {
        unlink(draft_path);
        return error;
    }
    dup3(fd, trace_fd, O_CLOEXEC);
    *size_bytes = lseek(fd, 0, SEEK_CUR);
    return NULL;
}

uint64_t trace_kept_from_ns(struct bytes file) {
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    AUTO(error) struct error *error = trace_reader_new(file, "", TRACE_EVERYTHING, &reader);
    uint64_t ring_ns = 0, end_ns = 0;
    for (struct record record; !error && trace_reader_next(reader, &record);) {
        if (record.kind == RECORD_PROPERTY &&
            strcmp(record.property.key, PROPERTY_RING_BUFFER) == 0)
            ring_ns = strtoull(record.property.value, NULL, 10);
        else if (!ring_ns && layout_of(record.kind)->is_timed) /* it would have come by now */
            return 0;
        else if (record.kind == RECORD_PROGRESS)
            end_ns = MAX(end_ns, record.progress.time_ns);
        else if (record.kind == RECORD_END)
            end_ns = MAX(end_ns, record.end.time_ns);
    }
    return ring_ns ? end_ns - MIN(ring_ns, end_ns) : 0;
}

bool record_is_before(const struct record *record, uint64_t time_ns) {
    if (time_ns == 0)
        return false;
    const struct record_layout *layout = layout_of(record->kind);
    return layout->is_timed && layout_get_number(record, &layout->fields[0]) < time_ns;
}
