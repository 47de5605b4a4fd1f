#include "collect/agent/hub.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "collect/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Any local user can connect, and need not then say anything. */
enum { MAX_SILENT_CALLERS = 256 };

struct ready_block {
    uint64_t sequence;
    uint32_t index;
};

struct hub {
    struct session *session;
    struct hub_listener listener;
    int socket_fd;
    char *socket_name, *token;
    VECTOR(int) callers; /* whose hello has not come yet, oldest first */
    struct map doors;    /* by invited pid: its socket plus 2, which is 1 if it has none */
    struct map links;    /* by pid */
    VECTOR(struct ready_block) ready;
    uint64_t link_count, dropped_count;
};

static char *random_text(void) {
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return NULL;
    return string_format("%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

static int listen_at(struct session *session, const char *socket_name) {
    AUTO(fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strlen(socket_name);
    memcpy(name.sun_path + 1, socket_name, length);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    if (fd < 0 || bind(fd, (struct sockaddr *)&name, size) != 0 || listen(fd, SOMAXCONN) != 0)
        return -1;
    session_watch(session, fd);
    int kept = fd;
    fd = -1;
    return kept;
}

struct error *hub_new(struct session *session, struct hub_listener listener, struct hub **out) {
    AUTO(hub) struct hub *hub = NEW(struct hub);
    AUTO(free) char *suffix = random_text();
    *hub = (struct hub){
        .session = session,
        .listener = listener,
        .socket_name = string_format("attune-%.16s", suffix ?: ""),
        .token = random_text(),
    };
    hub->socket_fd = hub->token ? listen_at(session, hub->socket_name) : -1;
    if (hub->socket_fd < 0)
        return error_from_errno("cannot listen for the target's processes");
    *out = MOVE(hub);
    return NULL;
}

char *hub_address(const struct hub *hub, uint64_t setting) {
    return string_format("%s:%" PRIu64 ":%s", hub->token, setting, hub->socket_name);
}

void hub_invite(struct hub *hub, pid_t pid, const char *socket_name) {
    if (!map_get(&hub->doors, pid))
        map_put(&hub->doors, pid, listen_at(hub->session, socket_name) + 2);
}

/* The size of the series that `first` opens, from the cursor at its payload. */
static size_t series_size(struct cursor cursor, struct wire_message first) {
    size_t stride = sizeof first + roundup((size_t)first.size, sizeof(uint64_t)), size = 0;
    while (size + stride + first.size <= cursor_left(&cursor) &&
           memcmp(cursor.data + cursor.offset + size + stride - sizeof first, &first,
                  sizeof first) == 0)
        size += stride;
    return size + first.size;
}

static void read_block(struct hub *hub, struct link *link, uint32_t index) {
    struct wire_block *block = (struct wire_block *)link->header + index;
    bool is_sealed = block->is_sealed; /* before the size, which is then final */
    uint32_t size = block->size;
    struct cursor cursor =
        cursor_over(bytes_of(block->messages, MIN(size, sizeof block->messages)));
    pid_t tid = (pid_t)block->tid;
    for (cursor_seek(&cursor, link->read_sizes.items[index]); cursor_left(&cursor) > 0;) {
        struct wire_message message;
        cursor_copy(&cursor, &message, sizeof message);
        bool is_series = message.kind && message.kind == hub->listener.series_kind;
        struct bytes payload =
            cursor_bytes(&cursor, is_series ? series_size(cursor, message) : message.size);
        cursor_skip(&cursor, -cursor.offset % sizeof(uint64_t));
        if (!cursor.failed)
            hub->listener.message(hub->listener.context, link, tid, message.kind, payload);
    }
    link->read_sizes.items[index] = is_sealed ? 0 : cursor.offset;
    if (!is_sealed)
        return;
    block->sequence = 0;
    block->size = 0;
    block->is_sealed = false;
    link->header->claimed[index / 64] &= ~(UINT64_C(1) << index % 64);
    link->header->backlog--;
}

static int compare_sequences(const void *a, const void *b) {
    return COMPARE(((const struct ready_block *)a)->sequence,
                   ((const struct ready_block *)b)->sequence);
}

static void read_link(struct hub *hub, struct link *link) {
    /* A block that is claimed after this may follow one that we find still open. */
    uint64_t last_sequence = link->header->claim_count;
    hub->ready.count = 0;
    for (uint32_t word = 0; word < howmany(link->block_count, 64); word++) {
        for (uint64_t bits = link->header->claimed[word]; bits; bits &= bits - 1) {
            uint32_t index = word * 64 + __builtin_ctzll(bits);
            if (index == 0 || index >= link->block_count)
                continue;
            uint64_t sequence = ((struct wire_block *)link->header)[index].sequence;
            if (sequence > 0 && sequence <= last_sequence)
                vector_push(&hub->ready, (struct ready_block){sequence, index});
            if (index >= link->read_sizes.count)
                vector_resize(&link->read_sizes, index + 1);
        }
    }
    vector_sort(&hub->ready, compare_sequences);
    vector_each (ready, &hub->ready)
        read_block(hub, link, ready->index);
}

/* The link has just been read, so the blocks that are in use are known. */
static void read_wills(struct hub *hub, struct link *link) {
    for (uint32_t index = 1; index < link->read_sizes.count; index++) {
        struct wire_block *block = (struct wire_block *)link->header + index;
        uint32_t size = block->will_size;
        struct cursor cursor =
            cursor_over(bytes_of(block->messages, MIN(size, sizeof block->messages)));
        struct wire_message message;
        cursor_copy(&cursor, &message, sizeof message);
        struct bytes payload = cursor_bytes(&cursor, message.size);
        if (!cursor.failed)
            hub->listener.message(hub->listener.context, link, (pid_t)block->tid, message.kind,
                                  payload);
    }
}

static void close_link(struct hub *hub, struct link *link) {
    read_wills(hub, link);
    hub->listener.closed(hub->listener.context, link);
    link->header->is_closed = true;
    hub->dropped_count += link->header->dropped_count;
    munmap(link->header, (size_t)link->block_count * WIRE_BLOCK_SIZE);
    vector_deinit(&link->read_sizes);
    free(link);
}

static void open_link(struct hub *hub, struct ucred peer, const struct wire_hello *hello,
                      int memory_fd) {
    pid_t pid = peer.pid;
    struct stat status;
    if (fstat(memory_fd, &status) != 0 || status.st_size < WIRE_BLOCK_SIZE)
        return;
    uint32_t block_count = MIN(status.st_size / WIRE_BLOCK_SIZE, WIRE_MAX_BLOCKS);
    void *memory = mmap(NULL, (size_t)block_count * WIRE_BLOCK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_NORESERVE, memory_fd, 0);
    if (memory == MAP_FAILED)
        return;
    struct link *link = NEW(struct link), *previous = map_get_pointer(&hub->links, pid);
    *link = (struct link){pid,      (pid_t)hello->pid, peer.uid,
                          peer.gid, .header = memory,  .block_count = block_count};
    if (previous)
        read_link(hub, previous);
    hub->listener.opened(hub->listener.context, link, previous);
    if (previous)
        close_link(hub, previous);
    map_put_pointer(&hub->links, pid, link);
    hub->link_count++;
}

/* False if the caller has yet to say anything. */
static bool take_hello(struct hub *hub, int fd) {
    struct wire_hello hello;
    union {
        struct cmsghdr header;
        char room[CMSG_LEN(sizeof(int))]; /* for just one: the kernel closes any more */
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control.room};
    ssize_t size = recvmsg(fd, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (size < 0)
        return errno != EAGAIN;
    AUTO(fd) int memory_fd = -1;
    if (message.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&memory_fd, CMSG_DATA(&control.header), sizeof memory_fd);
    struct ucred peer;
    if (size == sizeof hello && hello.version == WIRE_VERSION && memory_fd >= 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.pid > 0 &&
        (memcmp(hello.token, hub->token, sizeof hello.token) == 0 ||
         map_get(&hub->doors, peer.pid)))
        open_link(hub, peer, &hello, memory_fd);
    return true;
}

static void greet_callers(struct hub *hub) {
    size_t kept = 0;
    for (size_t i = 0; i < hub->callers.count; i++) {
        int fd = hub->callers.items[i];
        if (take_hello(hub, fd) || hub->callers.count - i > MAX_SILENT_CALLERS)
            close(fd);
        else
            hub->callers.items[kept++] = fd;
    }
    hub->callers.count = kept;
}

static void accept_callers(struct hub *hub, int socket_fd) {
    /* A process's earlier hello, from before its exec, has come by the time its next one does. */
    for (int fd; (fd = accept4(socket_fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        session_watch(hub->session, fd);
        vector_push(&hub->callers, fd);
        greet_callers(hub);
    }
}

static void read_links(struct hub *hub, bool begins_round) {
    accept_callers(hub, hub->socket_fd);
    map_each (door, &hub->doors)
        accept_callers(hub, (int)door->value - 2);
    greet_callers(hub);
    map_each (entry, &hub->links) {
        struct link *link = entry->pointer;
        link->header->round_count += begins_round;
        read_link(hub, link);
    }
}

void hub_drain(struct hub *hub) { read_links(hub, true); }

void hub_close_ended(struct hub *hub) {
    AUTO(vector) VECTOR(pid_t) ended = {0};
    map_each (entry, &hub->links)
        if (kill((pid_t)entry->key, 0) != 0 && errno == ESRCH)
            vector_push(&ended, (pid_t)entry->key);
    if (ended.count > 0)
        read_links(hub, false);
    vector_each (pid, &ended) {
        close_link(hub, map_get_pointer(&hub->links, *pid));
        map_remove(&hub->links, *pid);
        auto_fd(&(int){(int)map_get(&hub->doors, *pid) - 2});
        map_remove(&hub->doors, *pid);
    }
}

void hub_free(struct hub *hub) {
    hub_drain(hub);
    map_each (entry, &hub->links)
        close_link(hub, entry->pointer);
    map_deinit(&hub->links);
    map_each (door, &hub->doors)
        auto_fd(&(int){(int)door->value - 2});
    map_deinit(&hub->doors);
    vector_each (fd, &hub->callers)
        close(*fd);
    vector_deinit(&hub->callers);
    vector_deinit(&hub->ready);
    auto_fd(&hub->socket_fd);
    free(hub->socket_name);
    free(hub->token);
    free(hub);
}

uint64_t hub_link_count(const struct hub *hub) { return hub->link_count; }

uint64_t hub_dropped_count(const struct hub *hub) {
    uint64_t count = hub->dropped_count;
    map_each (entry, &hub->links)
        count += link_dropped_count(entry->pointer);
    return count;
}

uint64_t link_dropped_count(const struct link *link) { return link->header->dropped_count; }

pid_t link_outer_tid(const struct link *link, pid_t tid) {
    if (link->pid == link->inner_pid)
        return tid;
    return tid == link->inner_pid ? link->pid : procfs_outer_tid(link->pid, tid);
}
