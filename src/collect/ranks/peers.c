#include "collect/ranks/peers.h"

#include "base/clock.h"
#include "base/memory.h"
#include "trace/record.h"
#include "trace/result.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <xxhash.h>

#define FOLDER ".peers"
#define BUSY "busy"   /* a rank is at work, and touches this now and then */
#define BATON "baton" /* the same file, once it was handed the baton */

#define HEARTBEAT_NS NS_PER_S
#define PATIENCE_NS (4 * NS_PER_S) /* with a rank that is silent, or has not begun */
#define FAILURE_GRACE_NS (2 * NS_PER_S)
#define INTERRUPTION_GRACE_NS (300 * NS_PER_MS) /* Open MPI kills a second after it asks */
#define LONGEST_SUMMARY_NS (20 * NS_PER_S)

static char *file_of(const struct peers *peers, const char *kind, uint64_t number) {
    return string_format("%s/" FOLDER "/%s.%" PRIu64, peers->path, kind, number);
}

static bool create(const char *path) {
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0;
}

/* 0 if there is no such file. Opening it makes NFS ask the server. */
static uint64_t read_touched_ns(const char *path) {
    AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0
               ? status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec
               : 0;
}

static bool nap_before(uint64_t deadline_ns) {
    if (clock_now_ns() >= deadline_ns)
        return false;
    nanosleep(&(struct timespec){.tv_nsec = 20 * NS_PER_MS}, NULL);
    return true;
}

static void *beat(void *path) {
    do
        nanosleep(&(struct timespec){.tv_sec = HEARTBEAT_NS / NS_PER_S}, NULL);
    while (utimensat(AT_FDCWD, path, NULL, 0) == 0 || errno != ENOENT);
    free(path);
    return NULL;
}

struct error *peers_enter(struct peers *peers) {
    TRY(result_make_folder(peers->path, FOLDER));
    AUTO(free) char *busy = file_of(peers, BUSY, peers->self.number);
    if (!create(busy))
        return error_from_errno("cannot create %s", busy);
    peers->joined_ns = clock_now_ns();
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    if (pthread_create(&thread, NULL, beat, busy) == 0) {
        pthread_detach(thread);
        busy = NULL;
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return NULL;
}

static bool has_part(const struct peers *peers, uint32_t rank) {
    AUTO(free) char *path = result_part_path(peers->path, rank);
    return access(path, F_OK) == 0;
}

void peers_leave(const struct peers *peers) {
    AUTO(free) char *busy = file_of(peers, BUSY, peers->self.number);
    AUTO(free) char *folder = string_format("%s/" FOLDER, peers->path);
    AUTO(free) char *head = string_format("%s/" RESULT_TRACE_FILE, peers->path);
    AUTO(vector) rank_list parts = {0};
    if (unlink(busy) != 0 || has_part(peers, peers->self.number) || rmdir(folder) != 0)
        return;
    result_list_parts(peers->path, &parts);
    if (parts.count == 0 && unlink(head) == 0)
        rmdir(peers->path);
}

bool peers_is_news(const struct peers *peers, const char *text) {
    uint64_t hash = 0;
    for (; *text; text++)
        if (!isdigit((unsigned char)*text))
            hash = XXH3_64bits_withSeed(text, 1, hash);
    AUTO(free) char *path = file_of(peers, "said", hash);
    return create(path) || errno != EEXIST;
}

#define each_picked(rank, peers, first)                                                            \
    for (uint32_t rank = rank_list_next((peers)->picked, first);                                   \
         (rank) < ((peers)->self.job_size ?: RECORD_RANK_LIMIT) &&                                 \
         ((peers)->self.job_size || has_part(peers, rank));                                        \
         (rank) = rank_list_next((peers)->picked, (rank) + 1))

/* False if no rank from `first` on has been seen at work after `since_ns`, by the files' clock. */
static bool hand_baton_on(const struct peers *peers, uint32_t first, uint64_t since_ns) {
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    each_picked (rank, peers, first) {
        while (!has_part(peers, rank) && nap_before(peers->joined_ns + PATIENCE_NS))
            continue;
        AUTO(free) char *busy = file_of(peers, BUSY, rank);
        AUTO(free) char *baton = file_of(peers, BATON, rank);
        uint64_t touched_ns;
        while ((touched_ns = read_touched_ns(busy)) && touched_ns <= since_ns &&
               nap_before(deadline_ns))
            continue;
        if (touched_ns > since_ns && rename(busy, baton) == 0)
            return true;
    }
    return false;
}

/* Ranks that fail tend to do so together. */
static void await_others(const struct peers *peers, uint64_t grace_ns) {
    uint64_t deadline_ns = clock_now_ns() + grace_ns;
    each_picked (rank, peers, 0) {
        AUTO(free) char *busy = file_of(peers, BUSY, rank);
        AUTO(free) char *baton = file_of(peers, BATON, rank);
        while (!has_part(peers, rank) || read_touched_ns(busy) || read_touched_ns(baton))
            if (!nap_before(deadline_ns))
                return;
    }
}

static void await_summary(const struct peers *peers) {
    AUTO(free) char *printed = file_of(peers, "printed", 0);
    uint64_t deadline_ns = clock_now_ns() + LONGEST_SUMMARY_NS;
    while (!read_touched_ns(printed) && nap_before(deadline_ns))
        continue;
}

bool peers_finish(const struct peers *peers, enum rank_end end) {
    AUTO(free) char *busy = file_of(peers, BUSY, peers->self.number);
    AUTO(free) char *baton = file_of(peers, BATON, peers->self.number);
    AUTO(free) char *summary = file_of(peers, "summary", 0);
    utimensat(AT_FDCWD, busy, NULL, 0);
    uint64_t now_ns = read_touched_ns(busy);
    bool was_handed = unlink(busy) != 0;
    if (was_handed) {
        utimensat(AT_FDCWD, baton, NULL, 0);
        now_ns = read_touched_ns(baton);
        unlink(baton);
    }
    if (end == RANK_SUCCEEDED)
        return (was_handed || peers->is_first) &&
               !hand_baton_on(peers, was_handed ? peers->self.number + 1 : 0, now_ns) &&
               create(summary);
    if (!create(summary)) {
        if (errno == EEXIST)
            await_summary(peers); /* or this one's exit would get the printer killed */
        return false;
    }
    await_others(peers, end == RANK_FAILED ? FAILURE_GRACE_NS : INTERRUPTION_GRACE_NS);
    return true;
}

void peers_release(const struct peers *peers) {
    AUTO(free) char *printed = file_of(peers, "printed", 0);
    create(printed);
}
