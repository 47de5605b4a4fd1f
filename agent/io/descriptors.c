#include "io/descriptors.h"

#include "base/macros.h"
#include "io/report.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/stat.h>

enum { TRUSTED_NS = 1000000, GENERATION_COUNT = 1 << 14, PORT_COUNT = 1 << 16 };
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

static _Atomic uint32_t generations[GENERATION_COUNT], common_generation = 1;
static atomic_bool is_served[2][PORT_COUNT]; /* by whether it is a stream's */
static long own_pid;
static uint64_t load_time_ns; /* by the clock that stamps files */

void descriptor_forget(int fd) {
    if (fd >= 0)
        generations[fd % GENERATION_COUNT]++;
}

void descriptors_forget_all(void) { common_generation++; }

static uint32_t generation_of(int fd) {
    return generations[fd % GENERATION_COUNT] + common_generation;
}

/* A forked child has a channel of its own, in which nothing is described yet. */
static void begin_process(void) {
    descriptors_forget_all();
    if (!sandbox_is_entered())
        own_pid = SYSTEM_CALL(getpid);
}

void descriptors_prepare(void) {
    load_time_ns = system_clock_ns(CLOCK_REALTIME_COARSE);
    begin_process();
    pthread_atfork(NULL, NULL, begin_process);
}

/* Unlike fstat, this has a network file system neither ask its server nor write anything back. */
static long read_status(int fd, struct statx *out) {
    return SYSTEM_CALL(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                       STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE | STATX_CTIME, out);
}

static uint64_t identity_of(const struct statx *status) {
    uint64_t device = (uint64_t)status->stx_dev_major << 32 | status->stx_dev_minor;
    return status->stx_ino ^ device * MIXER;
}

static size_t read_path(int fd, const struct statx *status, const char *given, char *path) {
    static const char folder[] = "/proc/thread-self/fd/", deleted[] = " (deleted)";
    char link[sizeof folder + 10], *start = link + sizeof link;
    *--start = '\0';
    do
        *--start = (char)('0' + fd % 10);
    while (fd /= 10);
    start = memcpy(start - (sizeof folder - 1), folder, sizeof folder - 1);
    long length = SYSTEM_CALL(readlinkat, AT_FDCWD, start, path, PATH_MAX);
    if (length <= 0) {
        length = given ? (long)strnlen(given, PATH_MAX) : 0;
        memcpy(path, given ?: "", length);
    }
    /* So that a file keeps its row when it is removed. */
    long kept = length - (long)strlen(deleted);
    bool is_marked = kept > 0 && memcmp(path + kept, deleted, strlen(deleted)) == 0;
    return is_marked && status->stx_nlink == 0 ? kept : length;
}

/* What stays the same while the file keeps its path, or 0 if nothing is sure to. A new file may get
 * the inode and the time of one that was just deleted, and some file systems round times by 2 s. */
static uint64_t stamp_of(const struct statx *status) {
    struct statx_timestamp time = status->stx_ctime;
    uint64_t changed_ns = (uint64_t)time.tv_sec * 1000000000 + (time.tv_nsec ?: 2000000000);
    bool has_one_path =
        S_ISDIR(status->stx_mode) || (S_ISREG(status->stx_mode) && status->stx_nlink == 1);
    if (!has_one_path || time.tv_sec <= 0 || changed_ns >= load_time_ns)
        return 0;
    return (identity_of(status) * MIXER + changed_ns) * MIXER + common_generation;
}

static size_t find_path(struct descriptors *all, int fd, const struct statx *status,
                        const char *given) {
    uint64_t stamp = stamp_of(status);
    struct recent_path *recent = &all->recent_paths[(stamp >> 32) % COUNT_OF(all->recent_paths)];
    if (stamp && stamp == recent->stamp) {
        memcpy(all->draft.path, recent->text, recent->size);
        return recent->size;
    }
    size_t size = read_path(fd, status, given, all->draft.path);
    if (stamp && size > 0 && size <= sizeof recent->text) {
        recent->stamp = 0;
        atomic_signal_fence(memory_order_seq_cst); /* a handler may jump out */
        memcpy(recent->text, all->draft.path, recent->size = size);
        atomic_signal_fence(memory_order_seq_cst);
        recent->stamp = stamp;
    }
    return size;
}

static int socket_option(int fd, int name) {
    int value = 0;
    SYSTEM_CALL(getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static uint32_t read_address(long call, int fd, struct sockaddr_storage *out) {
    socklen_t size = sizeof *out;
    return system_call6(call, fd, (long)out, (long)&size, 0, 0, 0) == 0 ? MIN(size, sizeof *out)
                                                                        : 0;
}

/* NULL if the address has no port. */
static atomic_bool *served_flag(int type, const struct sockaddr_storage *local) {
    in_port_t port;
    memcpy(&port, (const char *)local + offsetof(struct sockaddr_in, sin_port), sizeof port);
    bool has_port = local->ss_family == AF_INET || local->ss_family == AF_INET6;
    return has_port && port ? &is_served[type == SOCK_STREAM][port] : NULL;
}

void descriptor_serves(int fd) {
    descriptor_forget(fd);
    struct sockaddr_storage local = {0};
    int type = socket_option(fd, SO_TYPE);
    read_address(SYS_getsockname, fd, &local);
    atomic_bool *flag = served_flag(type, &local);
    if (flag)
        *flag = true;
}

/* Returns whether it is a client that sends datagrams without being connected. */
static bool read_socket(int fd, struct peer peer, bool connects, struct io_socket *out) {
    *out = (struct io_socket){socket_option(fd, SO_TYPE), socket_option(fd, SO_PROTOCOL)};
    out->local_size = read_address(SYS_getsockname, fd, &out->local);
    out->peer_size = read_address(SYS_getpeername, fd, &out->peer);
    out->is_listening = !out->peer_size && socket_option(fd, SO_ACCEPTCONN);
    atomic_bool *flag = served_flag(out->type, &out->local);
    if (flag && (connects || out->is_listening))
        *flag = out->is_listening;
    out->is_served = flag && *flag;
    bool is_roaming = !out->peer_size && out->type == SOCK_DGRAM && !out->is_served;
    if (!out->peer_size && peer.address)
        memcpy(&out->peer, peer.address, out->peer_size = MIN(peer.size, sizeof out->peer));
    return is_roaming;
}

static uint32_t hash_of(struct peer peer) {
    uint32_t hash = 0;
    for (uint32_t i = 0; peer.address && i < MIN(peer.size, sizeof(struct sockaddr_storage)); i++)
        hash = (hash ^ ((const uint8_t *)peer.address)[i]) * 0x01000193;
    return hash ?: 1;
}

struct question {
    int fd;
    uint32_t slot;
    uint64_t now_ns;
    const char *path;
    struct peer peer;
    bool connects;
};

static uint32_t describe(struct hook_thread *thread, struct question question) {
    struct descriptors *all = &io_of(thread)->descriptors;
    int fd = question.fd;
    uint32_t slot = question.slot, generation = generation_of(fd);
    struct descriptor *known = &all->known[slot];
    struct statx status = {0};
    long failure = read_status(fd, &status);
    if (failure)
        return failure == -EBADF ? IO_SLOT_NONE : IO_SLOT_UNKNOWN;
    if (known->fd == fd && known->generation == generation && !question.peer.address &&
        known->identity == identity_of(&status) && status.stx_size <= known->size / 4 * 5) {
        known->checked_ns = question.now_ns;
        return slot;
    }
    *known = (struct descriptor){identity_of(&status), status.stx_size, question.now_ns, fd};
    all->draft.file = (struct io_file){slot, status.stx_mode, status.stx_rdev_major, known->size};
    size_t size = sizeof all->draft.socket;
    if (!S_ISSOCK(status.stx_mode))
        size = find_path(all, fd, &status, question.path);
    else if (read_socket(fd, question.peer, question.connects, &all->draft.socket))
        known->peer_hash = hash_of(question.peer);
    if (!channel_send(&thread->writer, IO_FILE, &all->draft, sizeof all->draft.file + size))
        return IO_SLOT_UNKNOWN;
    /* The child of a vfork has its parent's memory, but descriptors of its own. */
    known->generation = SYSTEM_CALL(getpid) == own_pid ? generation : 0;
    return slot;
}

static uint32_t find(struct hook_thread *thread, struct question question) {
    const struct descriptor *known = &io_of(thread)->descriptors.known[question.slot];
    bool is_fresh = known->fd == question.fd && known->generation == generation_of(question.fd) &&
                    question.now_ns - known->checked_ns < TRUSTED_NS;
    return is_fresh ? question.slot : describe(thread, question);
}

static uint32_t own_slot(int fd) { return (unsigned)fd % IO_SLOT_SPARE; }

uint32_t descriptor_slot(struct hook_thread *thread, int fd, const char *path, uint64_t now_ns) {
    return fd < 0 ? IO_SLOT_NONE : find(thread, (struct question){fd, own_slot(fd), now_ns, path});
}

uint32_t descriptor_slot_beside(struct hook_thread *thread, int fd, int other_fd, uint64_t now_ns) {
    uint32_t slot = own_slot(fd) == own_slot(other_fd) ? IO_SLOT_SPARE : own_slot(fd);
    return find(thread, (struct question){fd, slot, now_ns});
}

void descriptor_connected(struct hook_thread *thread, int fd, struct peer peer, uint64_t now_ns) {
    descriptor_forget(fd);
    describe(thread, (struct question){fd, own_slot(fd), now_ns, .peer = peer, .connects = true});
}

void descriptor_sent_to(struct hook_thread *thread, int fd, struct peer peer, uint64_t now_ns) {
    uint32_t last_hash = io_of(thread)->descriptors.known[own_slot(fd)].peer_hash;
    if (last_hash && last_hash != hash_of(peer))
        describe(thread, (struct question){fd, own_slot(fd), now_ns, .peer = peer});
}
