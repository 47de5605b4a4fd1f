#include "collect/unhooked/wakes.h"

#include "base/cursor.h"
#include "base/file.h"
#include "collect/procfs.h"
#include "collect/waits/waits.h"

enum { FLAG_HARD_INTERRUPT = 0x08, FLAG_SOFT_INTERRUPT = 0x10, FLAG_NMI = 0x40 };

static bool find_field(const char *text, const char *declaration, size_t *offset) {
    const char *field = strstr(text, declaration);
    return field && sscanf(field + strlen(declaration), " offset:%zu", offset) == 1;
}

bool wake_format_parse(const char *text, struct wake_format *out) {
    out->tracepoint = procfs_number(text, "ID");
    return out->tracepoint && find_field(text, "unsigned char common_flags;", &out->flags_offset) &&
           find_field(text, "int common_pid;", &out->waker_offset) &&
           find_field(text, "pid_t pid;", &out->woken_offset);
}

bool wake_format_find(struct wake_format *out) {
    AUTO(free) char *text = file_read_text("/sys/kernel/tracing/events/sched/sched_waking/format");
    return text && wake_format_parse(text, out);
}

pid_t wake_decode(const struct wake_format *format, const struct perf_record *sample) {
    struct cursor cursor = cursor_over(sample->sample.raw);
    cursor_seek(&cursor, format->flags_offset);
    uint8_t flags = cursor_u8(&cursor);
    cursor_seek(&cursor, format->waker_offset);
    pid_t waker = (pid_t)cursor_u32(&cursor);
    cursor_seek(&cursor, format->woken_offset);
    pid_t woken = (pid_t)cursor_u32(&cursor);
    /* An interrupt only borrows the thread that it finds. The tracepoint's ids are those of the
     * outermost pid namespace, and mean nothing in another. */
    return cursor.failed || flags & (FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT | FLAG_NMI) ||
                   waker != sample->tid || woken == waker
               ? 0
               : woken;
}

void wake_report(struct session *session, const struct wake_format *format,
                 const struct perf_record *sample) {
    /* The kernel also tells a thread's event of strangers that wake it. */
    const struct thread *waker = tasks_live_tid(&session->tasks, sample->tid);
    const struct thread *woken = tasks_live_tid(&session->tasks, wake_decode(format, sample));
    if (!waker || !woken || session_will_drop(session, sample->clock_ns))
        return;
    session->walker.clock_ns = sample->clock_ns;
    waits_wake(session->waits, woken->id, sample->clock_ns, waker->id,
               walker_unwind(&session->walker, waker->process, &sample->sample.snapshot));
    waits_add_witness(session->waits, "wakes");
}
