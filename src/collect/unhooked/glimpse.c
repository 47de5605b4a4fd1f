#include "collect/unhooked/glimpse.h"

#include "base/clock.h"
#include "collect/runtimes/python/outside.h"
#include "collect/unhooked/call.h"

#include <errno.h>

/* Most stacks fit in the first copy. The others are read as the walk comes to them. */
enum { FIRST_COPY_SIZE = 8 << 10, LATER_COPY_SIZE = 16 << 10, MOST_COPIES = 64 };

struct look {
    const struct thread *thread;
    struct glimpse_files *files;
    uint64_t arrivals;
    bool has_run;
    unsigned copy_count;
    uint64_t copy_address;
    size_t copy_size;
    uint8_t *copy;
};

/* Whether all that was read so far is of one and the same wait. */
static bool is_still(struct look *look) {
    struct procfs_schedule schedule;
    look->has_run = look->has_run ||
                    !procfs_read_schedule(look->thread->process->pid, look->thread->tid,
                                          &look->files->schedule_fd, &schedule) ||
                    schedule.arrivals != look->arrivals;
    return !look->has_run;
}

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    struct look *look = context;
    if (look->copy_size < sizeof *out ||
        address - look->copy_address > look->copy_size - sizeof *out) {
        if (look->has_run || look->copy_count++ >= MOST_COPIES)
            return false;
        look->copy_address = address;
        look->copy_size =
            procfs_read_memory(look->thread->tid, address, look->copy, LATER_COPY_SIZE);
        if (look->copy_size < sizeof *out || !is_still(look)) {
            look->copy_size = 0;
            return false;
        }
    }
    memcpy(out, look->copy + (address - look->copy_address), sizeof *out);
    return true;
}

/* The text is "running", or "NUMBER ARGUMENT*6 SP PC", or outside a system call "-1 SP PC". */
static bool parse_call(char *text, long *number, struct unwind_registers *out) {
    static const uint8_t order[] = {CPU_SYSTEM_CALL_ARGUMENTS, CPU_SP, CPU_PC};
    char *next;
    *number = strtol(text, &next, 10);
    for (size_t i = *number < 0 ? COUNT_OF(order) - 2 : 0; i < COUNT_OF(order); i++) {
        out->values[order[i]] = strtoull(next, &next, 16);
        out->known |= UINT64_C(1) << order[i];
    }
    return out->values[CPU_PC] != 0; /* as it is too in a thread of the kernel's, or a dying one */
}

static const struct call *call_of(const struct thread *thread, long number,
                                  const struct unwind_registers *registers) {
    struct procfs_stat stat;
    if (number < 0)
        return procfs_read_stat(thread->process->pid, thread->tid, &stat) &&
                       strchr("Tt", stat.state)
                   ? &call_stop
                   : &call_page_fault;
    return (call_may_be_32_bit(registers) ? NULL : call_by_number(number)) ?: &call_unlisted;
}

enum glimpse_outcome glimpse_take(struct session *session, const struct thread *thread,
                                  struct glimpse_files *files, uint64_t arrivals, bool with_stack,
                                  struct glimpse *out) {
    char text[256];
    pid_t pid = thread->process->pid;
    if (!procfs_read_again(pid, thread->tid, "syscall", &files->call_fd, text, sizeof text))
        return errno == EPERM || errno == EACCES ? GLIMPSE_REFUSED : GLIMPSE_MISSED;
    out->clock_ns = clock_now_ns();

    uint8_t top[FIRST_COPY_SIZE], copy[LATER_COPY_SIZE];
    struct look look = {thread, files, arrivals, .copy = copy};
    struct snapshot snapshot = {.read_word = read_word, .context = &look};
    const uint64_t *values = snapshot.registers.values;
    long number;
    if (!parse_call(text, &number, &snapshot.registers))
        return GLIMPSE_MISSED;
    const struct call *call = call_of(thread, number, &snapshot.registers);
    if (with_stack)
        snapshot.stack =
            bytes_of(top, procfs_read_memory(thread->tid, values[CPU_SP], top, sizeof top));
    if (!is_still(&look))
        return GLIMPSE_MISSED;

    struct process *process = tasks_find_code(&session->tasks, pid, values[CPU_PC]);
    const struct python_guest *guest = with_stack ? python_of(session, process) : NULL;
    struct python_overlay python;
    if (guest) {
        python = python_overlay_now(guest, thread->tid, values[CPU_SP]);
        snapshot.overlay = &python.overlay;
        if (!is_still(&look))
            return GLIMPSE_MISSED;
    }
    session->walker.clock_ns = 0;
    out->stack = with_stack ? walker_unwind(&session->walker, process, &snapshot)
                            : walker_single_frame(&session->walker, process, values[CPU_PC], false);
    if (look.has_run)
        return GLIMPSE_MISSED;
    struct guest *owner = call->subject == CALL_ON_ADDRESS
                              ? guests_find_futex_owner(&process->guests, out->stack)
                              : NULL;
    if (owner) {
        out->object = owner->name_futex(owner, &(struct guest_futex){thread->id, out->stack,
                                                                     values[CPU_FIRST_ARGUMENT],
                                                                     values[CPU_SECOND_ARGUMENT]});
        return is_still(&look) ? GLIMPSE_TAKEN : GLIMPSE_MISSED;
    }
    out->object = call_object(session->waits, thread, call, values[CPU_FIRST_ARGUMENT], out->stack);
    /* Once it runs, the thread may give the descriptor's number to another file. */
    return call->subject != CALL_ON_DESCRIPTOR || is_still(&look) ? GLIMPSE_TAKEN : GLIMPSE_MISSED;
}
