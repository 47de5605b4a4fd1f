#include "collect/perf/attachment.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/helper.h"
#include "collect/perf/refusal.h"
#include "collect/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    SPARE_DESCRIPTORS = 16,
    /* Where threads never stop coming, the later ones have inherited their events by then. */
    MOST_PASSES = 8,
};

/* Longer than a clone takes from copying its parent's events to appearing in /proc. */
#define CLONE_TIME_NS NS_PER_MS

struct order {
    enum { ORDER_SWITCH_ALL, ORDER_SWITCH_SOME, ORDER_READ_TIME, ORDER_READ_TAP } kind;
    uint32_t is_enabled;
    const struct perf_tap *tap; /* a keeper is a fork, and so knows it by the same address */
};

struct event {
    int fd;
    enum perf_role role;
    const struct perf_tap *tap;
};

struct keeper {
    pid_t pid;
    int fd;
};

struct perf_attachment {
    VECTOR(struct event) events; /* that are still ours */
    VECTOR(struct keeper) keepers;
};

static struct perf_reading obey(const struct perf_attachment *attachment, struct order order) {
    struct perf_reading sum = {0};
    vector_each (event, &attachment->events) {
        bool is_meant = perf_is_switched(event->role, event->tap, order.tap);
        if (order.kind == ORDER_READ_TIME && event->role == PERF_ROLE_TASKS)
            sum.running_ns += perf_event_running_ns(event->fd);
        else if (order.kind == ORDER_READ_TAP && is_meant)
            perf_reading_add(&sum, event->fd);
        else if (order.kind == ORDER_SWITCH_ALL || (order.kind == ORDER_SWITCH_SOME && is_meant))
            ioctl(event->fd, order.is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
    return sum;
}

static struct perf_reading give_order(const struct perf_attachment *attachment,
                                      struct order order) {
    vector_each (keeper, &attachment->keepers)
        send(keeper->fd, &order, sizeof order, MSG_NOSIGNAL);
    struct perf_reading total = obey(attachment, order), answer;
    vector_each (keeper, &attachment->keepers)
        if (read(keeper->fd, &answer, sizeof answer) == sizeof answer)
            perf_reading_merge(&total, &answer);
    return total;
}

static void close_events(struct perf_attachment *attachment) {
    vector_each (event, &attachment->events)
        close(event->fd);
    attachment->events.count = 0;
}

static struct error *hand_to_keeper(struct perf_attachment *attachment) {
    struct keeper keeper;
    keeper.pid = helper_fork("event-keeper", &keeper.fd);
    if (keeper.pid < 0)
        return error_hint(error_from_errno("cannot start a process to hold perf events"),
                          "raise `ulimit -n`, so that none is needed");
    if (keeper.pid == 0) {
        for (struct order order; read(keeper.fd, &order, sizeof order) == sizeof order;) {
            struct perf_reading answer = obey(attachment, order);
            send(keeper.fd, &answer, sizeof answer, MSG_NOSIGNAL);
        }
        _exit(0);
    }
    close_events(attachment);
    AUTO(fd) int spare_fd = keeper.fd; /* the next keeper needs its number */
    keeper.fd = fcntl(spare_fd, F_DUPFD_CLOEXEC, 0);
    vector_push(&attachment->keepers, keeper);
    return NULL;
}

static struct error *cover_thread(struct perf_attachment *attachment, struct perf_events *events,
                                  pid_t tid) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int leader_fd = -1;
    vector_each (stream, &events->streams) {
        int fd =
            perf_open_member(perf_stream_attr(events, stream), tid, (int)stream->cpu, leader_fd);
        if (fd < 0)
            return errno == ESRCH ? NULL : perf_explain_refusal(errno);
        vector_push(&attachment->events, (struct event){fd, stream->role, stream->tap});
        if (!perf_events_join(events, stream, fd))
            return error_from_errno("cannot join the perf events of thread %d", tid);
        leader_fd = !perf_stream_leads_next(stream) ? -1 : leader_fd < 0 ? fd : leader_fd;
        size_t next_members = 0;
        while (stream + next_members + 1 < vector_last(&events->streams) &&
               perf_stream_leads_next(stream + next_members + 1))
            next_members++;
        if (leader_fd < 0 && (rlim_t)fd + next_members + SPARE_DESCRIPTORS >= limit.rlim_cur)
            TRY(hand_to_keeper(attachment));
    }
    return NULL;
}

/* Threads and children that are not yet in `seen` are put there, and the threads covered. The
 * children that a process has at the first look are no part of the target. */
static struct error *cover_process(struct perf_attachment *attachment, struct perf_events *events,
                                   pid_t pid, struct map *seen, pid_list *new_children) {
    AUTO(vector) pid_list threads = {0};
    AUTO(vector) pid_list children = {0};
    procfs_list_threads(pid, &threads);
    vector_each (tid, &threads)
        procfs_list_children(pid, *tid, &children);
    vector_each (child, &children) {
        if (new_children && !map_get(seen, map_pair(1, *child)))
            vector_push(new_children, *child);
        map_put(seen, map_pair(1, *child), true);
    }
    vector_each (tid, &threads) {
        if (map_get(seen, *tid))
            continue;
        map_put(seen, *tid, true);
        struct error *error = cover_thread(attachment, events, *tid);
        if (error && !new_children)
            return error;
        error_free(error); /* a newcomer may have become a program that is closed to us */
    }
    return NULL;
}

struct error *perf_attachment_new(struct perf_events *events, pid_t pid,
                                  struct perf_attachment **out) {
    AUTO(perf_attachment) struct perf_attachment *attachment = NEW(struct perf_attachment);
    AUTO(map) struct map seen = {0};
    AUTO(vector) pid_list processes = {0};
    vector_push(&processes, pid);
    TRY(cover_process(attachment, events, pid, &seen, NULL));
    for (size_t pass = 1, seen_before = 0; pass < MOST_PASSES && seen.count > seen_before; pass++) {
        seen_before = seen.count;
        nanosleep(&(struct timespec){0, CLONE_TIME_NS}, NULL);
        for (size_t i = 0; i < processes.count; i++)
            TRY(cover_process(attachment, events, processes.items[i], &seen, &processes));
    }
    *out = MOVE(attachment);
    return NULL;
}

void perf_attachment_free(struct perf_attachment *attachment) {
    close_events(attachment);
    vector_each (keeper, &attachment->keepers) /* later ones hold the sockets of earlier ones */
        close(keeper->fd);
    vector_each (keeper, &attachment->keepers)
        waitpid(keeper->pid, NULL, 0);
    vector_deinit(&attachment->events);
    vector_deinit(&attachment->keepers);
    free(attachment);
}

void perf_attachment_set_enabled(struct perf_attachment *attachment, bool is_enabled) {
    give_order(attachment, (struct order){ORDER_SWITCH_ALL, is_enabled});
    if (is_enabled) /* a thread that was being cloned has copied the old state */
        give_order(attachment, (struct order){ORDER_SWITCH_ALL, true});
}

void perf_attachment_switch(struct perf_attachment *attachment, const struct perf_tap *tap,
                            bool is_enabled) {
    give_order(attachment, (struct order){ORDER_SWITCH_SOME, is_enabled, tap});
}

uint64_t perf_attachment_running_ns(struct perf_attachment *attachment) {
    return give_order(attachment, (struct order){ORDER_READ_TIME}).running_ns;
}

struct perf_reading perf_attachment_read(struct perf_attachment *attachment,
                                         const struct perf_tap *tap) {
    return give_order(attachment, (struct order){ORDER_READ_TAP, .tap = tap});
}
