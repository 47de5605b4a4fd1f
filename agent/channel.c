#include "channel.h"

#include "base/macros.h"
#include "system.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum { FEWEST_BLOCKS = 16, FIRST_MAPPED_BLOCKS = 64 };

/* In a page that the kernel zeroes in a forked child, whichever way it was forked. */
static struct channel {
    struct wire_header *_Atomic header;
    uint64_t id; /* differs from the parent's, so that inherited writers start afresh */
    _Atomic uint32_t block_count; /* that are mapped at `header` */
    uint32_t block_limit;
    pid_t pid;
    atomic_bool is_growing;
} no_channel, *channel = &no_channel;

static uint64_t opened_count;

bool channel_parse_address(const char *text, struct channel_address *out) {
    if (!text || strnlen(text, WIRE_TOKEN_LENGTH) < WIRE_TOKEN_LENGTH ||
        text[WIRE_TOKEN_LENGTH] != ':')
        return false;
    *out = (struct channel_address){0};
    memcpy(out->token, text, WIRE_TOKEN_LENGTH);
    for (text += WIRE_TOKEN_LENGTH + 1; *text >= '0' && *text <= '9'; text++)
        out->setting = out->setting * 10 + (*text - '0');
    if (*text++ != ':' || strlen(text) >= sizeof out->socket)
        return false;
    memcpy(out->socket, text, strlen(text));
    return true;
}

static uint64_t limit_of(int resource) {
    struct rlimit limit = {RLIM_INFINITY};
    SYSTEM_CALL(prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

/* Past its limit on file size the target would get SIGXFSZ, and its address space is its own. */
static uint32_t choose_block_count(void) {
    uint64_t room = MIN(limit_of(RLIMIT_FSIZE), limit_of(RLIMIT_AS) / 64);
    return MIN(room / WIRE_BLOCK_SIZE, WIRE_MAX_BLOCKS);
}

/* Anyone can take an abstract name once its collector is gone. */
static bool is_trusted(int socket_fd) {
    struct ucred peer = {.uid = -1};
    socklen_t size = sizeof peer;
    SYSTEM_CALL(getsockopt, socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.uid == 0 || peer.uid == SYSTEM_CALL(geteuid);
}

/* The connected socket, or -1. */
static int call_collector(const struct channel_address *address) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strlen(address->socket);
    memcpy(name.sun_path + 1, address->socket, length);
    int fd = SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    if (SYSTEM_CALL(connect, fd, &name, offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
        return fd;
    SYSTEM_CALL(close, fd);
    return -1;
}

static bool hand_over(const struct channel_address *address, int memory_fd) {
    struct wire_hello hello = {WIRE_VERSION, SYSTEM_CALL(getpid)};
    memcpy(hello.token, address->token, sizeof hello.token);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {.room = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &memory_fd, sizeof memory_fd);
    struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    int fd = call_collector(address);
    if (fd < 0)
        return false;
    bool is_sent = is_trusted(fd) && SYSTEM_CALL(sendmsg, fd, &message, MSG_NOSIGNAL) > 0;
    SYSTEM_CALL(close, fd);
    return is_sent;
}

static bool make_state_page(void) {
    void *page = system_map(PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    if (page) {
        SYSTEM_CALL(madvise, page, PAGE_SIZE, MADV_WIPEONFORK);
        channel = page;
    }
    return page != NULL;
}

/* An earlier channel's memory is emptied but stays mapped, as a thread may still be writing. */
static void replace_memory(struct wire_header *header, uint32_t block_count, uint32_t block_limit) {
    if (channel->header)
        SYSTEM_CALL(madvise, (struct wire_block *)channel->header + 1,
                    (size_t)(channel->block_count - 1) * WIRE_BLOCK_SIZE, MADV_REMOVE);
    channel->id = opened_count;
    channel->pid = (pid_t)SYSTEM_CALL(getpid);
    channel->block_limit = block_limit;
    channel->block_count = block_count;
    channel->header = header;
}

bool channel_open(const struct channel_address *address) {
    uint32_t block_limit = choose_block_count();
    uint32_t block_count = MIN(block_limit, FIRST_MAPPED_BLOCKS);
    if (block_count < FEWEST_BLOCKS || (opened_count++ == 0 && !make_state_page()))
        return false;
    size_t size = (size_t)block_count * WIRE_BLOCK_SIZE;
    int fd = SYSTEM_CALL(memfd_create, "attune", MFD_CLOEXEC);
    if (fd < 0)
        return false;
    struct wire_header *header =
        SYSTEM_CALL(ftruncate, fd, (size_t)block_limit * WIRE_BLOCK_SIZE) == 0
            ? system_map(size, PROT_READ | PROT_WRITE, MAP_SHARED, fd)
            : NULL;
    if (header) {
        SYSTEM_CALL(madvise, header, size, MADV_DONTFORK);
        SYSTEM_CALL(madvise, header, size, MADV_DONTDUMP);
        header->claimed[0] = 1;
    }
    bool is_taken = header && hand_over(address, fd);
    SYSTEM_CALL(close, fd);
    if (is_taken)
        replace_memory(header, block_count, block_limit);
    else if (header)
        SYSTEM_CALL(munmap, header, size);
    return is_taken;
}

bool channel_is_open(void) {
    return channel->header &&
           !atomic_load_explicit(&channel->header->is_closed, memory_order_relaxed);
}

uint64_t channel_id(void) { return channel->id; }

bool channel_is_congested(void) {
    return channel_is_open() &&
           channel->header->backlog >= MIN(channel->block_limit, WIRE_MAX_BACKLOG) / 2;
}

/* A call makes the collector begin one at once. False if it is gone, or the time is up. */
static bool await_round(const struct channel_address *address, uint64_t deadline_ns) {
    enum { STEP_NS = 200000 };
    uint32_t before = channel->header->round_count;
    int fd = call_collector(address);
    if (fd < 0)
        return false;
    SYSTEM_CALL(close, fd);
    while (channel->header->round_count == before && channel_is_open() &&
           system_clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = STEP_NS});
    return channel->header->round_count != before;
}

/* A round is known to be over only when the next begins, and the first may have begun before us
 * for other sources than ours. */
void channel_await_reader(const struct channel_address *address) {
    enum { ROUNDS = 3, PATIENCE_NS = 100000000 };
    uint64_t deadline_ns = system_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    for (int round = 0; round < ROUNDS && channel_is_open(); round++)
        if (!await_round(address, deadline_ns))
            return;
}

void *channel_counters(void) { return channel_is_open() ? channel->header->counters : NULL; }

/* The memory is mapped as it is needed, since a program may limit its address space or lock all of
 * it. Without an old size, mremap gives a second, larger view; the smaller stays in use. */
static struct wire_block *reach_block(uint64_t id, uint32_t index) {
    if (index < channel->block_count)
        return (struct wire_block *)channel->header + index;
    uint32_t count = MIN(2 * index, channel->block_limit);
    long view =
        SYSTEM_CALL(mremap, channel->header, 0, (size_t)count * WIRE_BLOCK_SIZE, MREMAP_MAYMOVE);
    if (view < 0)
        return NULL;
    if (!atomic_exchange(&channel->is_growing, true)) {
        if (count > channel->block_count && id == channel->id) {
            channel->header = (struct wire_header *)view;
            channel->block_count = count;
        }
        channel->is_growing = false;
    }
    return (struct wire_block *)view + index;
}

/* The child of a vfork goes on with the writer of the thread that waits for it. libc still has that
 * thread's id, and puts it into the number of its clock. */
static uint32_t writer_tid(void) {
    clockid_t clock;
    if (SYSTEM_CALL(getpid) != channel->pid && pthread_getcpuclockid(pthread_self(), &clock) == 0)
        return (uint32_t)~clock >> 3;
    return SYSTEM_CALL(gettid);
}

/* The lowest free one, whose pages are most likely there already. */
static struct wire_block *claim_block(void) {
    uint64_t id = channel->id;
    struct wire_header *header = channel->header;
    for (uint32_t word = 0; word * 64 < channel->block_limit; word++) {
        for (uint64_t bits = header->claimed[word]; bits != UINT64_MAX;) {
            uint32_t index = word * 64 + __builtin_ctzll(~bits);
            struct wire_block *block = index < channel->block_limit ? reach_block(id, index) : NULL;
            if (!block || id != channel->id) /* the memory was replaced meanwhile */
                return NULL;
            if (!atomic_compare_exchange_weak(&header->claimed[word], &bits, bits | (bits + 1)))
                continue;
            block->tid = writer_tid();
            block->sequence = ++header->claim_count;
            return block;
        }
    }
    return NULL;
}

bool channel_holds(const struct channel_writer *writer) {
    return writer->block && writer->channel_id == channel->id;
}

void channel_release(struct channel_writer *writer) {
    if (channel_holds(writer)) {
        writer->block->will_size = 0;
        channel->header->backlog++;
        writer->block->is_sealed = true;
    }
    *writer = (struct channel_writer){.channel_id = channel->id};
}

__attribute__((noinline)) static bool take_new_block(struct channel_writer *writer) {
    channel_release(writer);
    if (!channel_is_open())
        return false;
    if (channel->header->backlog < WIRE_MAX_BACKLOG)
        writer->block = claim_block();
    return writer->block != NULL;
}

void channel_count_dropped(void) {
    if (channel_is_open())
        channel->header->dropped_count++;
}

void *channel_try_reserve(struct channel_writer *writer, uint32_t kind, uint32_t size) {
    bool fits = channel_holds(writer) &&
                wire_message_size(size) <= sizeof writer->block->messages - writer->size;
    if (!fits && !take_new_block(writer))
        return NULL;
    struct wire_message *message = (struct wire_message *)(writer->block->messages + writer->size);
    *message = (struct wire_message){kind, size};
    writer->size += wire_message_size(size);
    return message + 1;
}

void *channel_reserve(struct channel_writer *writer, uint32_t kind, uint32_t size) {
    void *room = channel_try_reserve(writer, kind, size);
    if (!room)
        channel_count_dropped();
    return room;
}

void channel_cancel(struct channel_writer *writer) {
    if (channel_holds(writer))
        writer->size = writer->block->size;
}

void *channel_make_will(struct channel_writer *writer, uint32_t kind, uint32_t size) {
    void *will = channel_reserve(writer, kind, size);
    if (will) {
        memset(will, 0, size);
        writer->block->will_size = writer->size;
    }
    return will;
}

bool channel_send(struct channel_writer *writer, uint32_t kind, const void *payload,
                  uint32_t size) {
    void *room = channel_reserve(writer, kind, size);
    if (room) {
        memcpy(room, payload, size);
        channel_commit(writer);
    }
    return room != NULL;
}
