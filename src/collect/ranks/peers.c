#include "collect/ranks/peers.h"

#include "base/clock.h"
#include "base/memory.h"
#include "trace/result.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <xxhash.h>

#define FOLDER ".peers"
#define BUSY "busy"     /* a rank is at work, and touches this now and then */
#define CLAIM "summary" /* its maker prints the summary */
#define PRINTED "printed"

enum { MOST_GLANCES = 4 };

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
    nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_MS}, NULL);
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

enum company {
    COMPANY_NONE,
    COMPANY_UNSURE, /* some rank has not been silent for long enough to count as dead */
    COMPANY_AT_WORK,
};

/* When this rank finished: by our clock, and by the one that stamps the files. */
struct finish {
    uint64_t clock_ns, stamp_ns;
};

static enum company look_for_company(const struct peers *peers, struct finish finish) {
    AUTO(free) char *folder = string_format("%s/" FOLDER, peers->path);
    uint64_t dead_before_ns = finish.stamp_ns + (clock_now_ns() - finish.clock_ns) - PATIENCE_NS;
    DIR *directory = opendir(folder);
    int unsure_count = 0;
    uint64_t touched_ns = 0;
    for (struct dirent *entry; directory && touched_ns <= finish.stamp_ns &&
                               unsure_count < MOST_GLANCES && (entry = readdir(directory));) {
        if (strncmp(entry->d_name, BUSY, strlen(BUSY)) != 0)
            continue;
        AUTO(free) char *path = string_format("%s/%s", folder, entry->d_name);
        touched_ns = read_touched_ns(path);
        unsure_count += !touched_ns || touched_ns > dead_before_ns;
    }
    if (directory)
        closedir(directory);
    return touched_ns > finish.stamp_ns ? COMPANY_AT_WORK
           : unsure_count > 0           ? COMPANY_UNSURE
                                        : COMPANY_NONE;
}

static bool is_another_at_work(const struct peers *peers, struct finish finish) {
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    enum company company;
    while ((company = look_for_company(peers, finish)) == COMPANY_UNSURE && nap_before(deadline_ns))
        continue;
    return company == COMPANY_AT_WORK;
}

static void await_latecomers(const struct peers *peers, uint64_t deadline_ns) {
    for (uint32_t rank = rank_list_next(peers->picked, 0); rank < peers->self.job_size;
         rank = rank_list_next(peers->picked, rank + 1))
        while (!has_part(peers, rank))
            if (!nap_before(deadline_ns))
                return;
}

/* Whoever finds the claim taken leaves, so one who gives it back must look again. */
static bool claim_as_last(const struct peers *peers, const char *claim, struct finish finish) {
    while (!is_another_at_work(peers, finish) && create(claim)) {
        await_latecomers(peers, peers->joined_ns + PATIENCE_NS);
        if (look_for_company(peers, finish) == COMPANY_NONE)
            return true;
        unlink(claim);
    }
    return false;
}

/* Ranks tend to fail together, and the exit of any of them could get the printer killed. */
static bool claim_as_failed(const struct peers *peers, const char *claim, struct finish finish,
                            uint64_t grace_ns) {
    AUTO(free) char *printed = file_of(peers, PRINTED, 0);
    while (!create(claim))
        if (errno != EEXIST || read_touched_ns(printed) ||
            !nap_before(finish.clock_ns + LONGEST_SUMMARY_NS))
            return false;
    await_latecomers(peers, finish.clock_ns + grace_ns);
    while (look_for_company(peers, finish) != COMPANY_NONE &&
           nap_before(finish.clock_ns + grace_ns))
        continue;
    return true;
}

bool peers_finish(const struct peers *peers, enum rank_end end) {
    AUTO(free) char *busy = file_of(peers, BUSY, peers->self.number);
    AUTO(free) char *claim = file_of(peers, CLAIM, 0);
    utimensat(AT_FDCWD, busy, NULL, 0);
    struct finish finish = {clock_now_ns(), read_touched_ns(busy)};
    unlink(busy);
    if (end == RANK_SUCCEEDED)
        return claim_as_last(peers, claim, finish);
    return claim_as_failed(peers, claim, finish,
                           end == RANK_FAILED ? FAILURE_GRACE_NS : INTERRUPTION_GRACE_NS);
}

void peers_release(const struct peers *peers) {
    AUTO(free) char *printed = file_of(peers, PRINTED, 0);
    create(printed);
}
