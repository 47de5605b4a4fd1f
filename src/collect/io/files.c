#include "collect/io/files.h"

#include "base/file.h"
#include "base/memory.h"

#include <arpa/inet.h>
#include <linux/major.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { USUAL_EPHEMERAL_PORT = 32768, USB_SERIAL_MAJOR = 188, USB_MODEM_MAJOR = 166 };

void io_files_init(struct io_files *files, struct recorder *recorder) {
    AUTO(free) char *range = file_read_text("/proc/sys/net/ipv4/ip_local_port_range");
    *files = (struct io_files){recorder, range ? strtoul(range, NULL, 10) : USUAL_EPHEMERAL_PORT};
}

void io_files_deinit(struct io_files *files) {
    interner_deinit(&files->names);
    vector_deinit(&files->records);
}

uint32_t io_files_add(struct io_files *files, const char *name, enum open_file_kind kind,
                      uint64_t size) {
    struct record_open_file file = {.kind = kind, .name = name, .size = size};
    if (files->records.count >= IO_FILE_LIMIT &&
        !interner_find(&files->names, bytes_of_string(name)))
        file = (struct record_open_file){.kind = OPEN_FILE_REGULAR, .name = "[Other Files]"};
    bool is_new;
    file.id = interner_add(&files->names, bytes_of_string(file.name), &is_new);
    file.name = interner_string(&files->names, file.id);
    if (is_new)
        vector_push(&files->records, file);
    struct record_open_file *known = &files->records.items[file.id - 1];
    if (is_new || file.size > known->size) {
        *known = file;
        trace_writer_add(files->recorder->writer,
                         &(struct record){RECORD_OPEN_FILE, .open_file = file});
    }
    return file.id;
}

struct endpoint {
    char host[INET6_ADDRSTRLEN + 2];
    uint16_t port;
};

static struct endpoint endpoint_of(const struct sockaddr_storage *address) {
    struct sockaddr_in6 six;
    struct sockaddr_in four;
    memcpy(&six, address, sizeof six);
    memcpy(&four, address, sizeof four);
    struct endpoint endpoint = {.port = ntohs(four.sin_port)};
    if (address->ss_family == AF_INET) {
        inet_ntop(AF_INET, &four.sin_addr, endpoint.host, INET6_ADDRSTRLEN);
    } else if (IN6_IS_ADDR_V4MAPPED(&six.sin6_addr)) {
        inet_ntop(AF_INET, six.sin6_addr.s6_addr + 12, endpoint.host, INET6_ADDRSTRLEN);
    } else {
        endpoint.host[0] = '[';
        inet_ntop(AF_INET6, &six.sin6_addr, endpoint.host + 1, INET6_ADDRSTRLEN);
        endpoint.host[strlen(endpoint.host)] = ']';
    }
    return endpoint;
}

static const char *protocol_name(const struct io_socket *socket) {
    enum { MULTIPATH_TCP = 262 };
    switch (socket->type == SOCK_RAW ? IPPROTO_RAW : socket->protocol) {
    case IPPROTO_TCP:
    case MULTIPATH_TCP:
        return "TCP";
    case IPPROTO_UDP:
        return "UDP";
    case IPPROTO_SCTP:
        return "SCTP";
    case IPPROTO_ICMP:
    case IPPROTO_ICMPV6:
        return "ICMP";
    default:
        return "IP";
    }
}

/* A server that was handed its connection is known by a port that the kernel would not choose. */
static char *name_internet_socket(const struct io_files *files, const struct io_socket *socket) {
    const char *protocol = protocol_name(socket);
    struct endpoint local = endpoint_of(&socket->local), peer = endpoint_of(&socket->peer);
    bool has_peer = socket->peer_size &&
                    (socket->peer.ss_family == AF_INET || socket->peer.ss_family == AF_INET6);
    bool serves = socket->is_served || (local.port && local.port < files->first_ephemeral_port &&
                                        (!has_peer || peer.port >= files->first_ephemeral_port));
    if (has_peer && serves)
        return string_format("%s %s:%u from %s", protocol, local.host, local.port, peer.host);
    if (has_peer)
        return string_format("%s to %s:%u", protocol, peer.host, peer.port);
    return serves ? string_format("%s %s:%u%s", protocol, local.host, local.port,
                                  socket->is_listening ? " listening" : "")
                  : string_format("%s unconnected", protocol);
}

/* An abstract name has an @ for each of its zeros. NULL if the socket has no name. */
static char *unix_path(const struct sockaddr_storage *address, size_t size) {
    size_t start = offsetof(struct sockaddr_un, sun_path);
    size = MIN(size, sizeof(struct sockaddr_un));
    if (size <= start || address->ss_family != AF_UNIX)
        return NULL;
    char *path = memory_copy((const char *)address + start, size - start);
    bool is_abstract = !*path;
    for (size_t i = 0; is_abstract && i < size - start; i++)
        path[i] = (char)(path[i] ?: '@');
    return path;
}

static char *name_unix_socket(const struct io_socket *socket) {
    AUTO(free) char *local = unix_path(&socket->local, socket->local_size);
    AUTO(free) char *peer = unix_path(&socket->peer, socket->peer_size);
    if (local && (socket->is_served || !peer))
        return string_format("Unix socket %s%s", local, socket->is_listening ? " listening" : "");
    return peer ? string_format("Unix socket to %s", peer)
                : string_copy(socket->peer_size ? "Unix socket pair" : "Unix socket unconnected");
}

static char *name_socket(const struct io_files *files, const struct io_socket *socket) {
    switch (socket->local.ss_family) {
    case AF_INET:
    case AF_INET6:
        return name_internet_socket(files, socket);
    case AF_UNIX:
        return name_unix_socket(socket);
    case AF_NETLINK:
        return string_copy("Netlink socket");
    case AF_PACKET:
        return string_copy("Packet socket");
    default:
        return string_format("Socket of family %u", socket->local.ss_family);
    }
}

static bool is_terminal(unsigned major) {
    return major == TTY_MAJOR || major == TTYAUX_MAJOR || major == USB_SERIAL_MAJOR ||
           major == USB_MODEM_MAJOR || major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static enum open_file_kind kind_of(struct io_file file, const char *path) {
    if (S_ISFIFO(file.mode))
        return OPEN_FILE_PIPE;
    if (S_ISCHR(file.mode))
        return is_terminal(file.device_major) ? OPEN_FILE_TERMINAL : OPEN_FILE_DEVICE;
    if (S_ISBLK(file.mode))
        return OPEN_FILE_DISK;
    if (starts_with(path, "/proc/") || starts_with(path, "/sys/"))
        return OPEN_FILE_KERNEL;
    if (starts_with(path, "anon_inode:"))
        return OPEN_FILE_OTHER;
    return S_ISDIR(file.mode)   ? OPEN_FILE_DIRECTORY
           : S_ISREG(file.mode) ? OPEN_FILE_REGULAR
                                : OPEN_FILE_OTHER;
}

uint32_t io_files_add_described(struct io_files *files, struct io_file file, struct cursor *rest) {
    if (S_ISSOCK(file.mode)) {
        struct io_socket socket;
        cursor_copy(rest, &socket, sizeof socket);
        AUTO(free) char *name = rest->failed ? NULL : name_socket(files, &socket);
        return name ? io_files_add(files, name, OPEN_FILE_SOCKET, 0) : 0;
    }
    struct bytes text = cursor_bytes(rest, cursor_left(rest));
    AUTO(free) char *path = text.size > 0 ? memory_copy(text.data, text.size) : string_copy("");
    enum open_file_kind kind = kind_of(file, path);
    if (*path)
        return io_files_add(files, path, kind, kind == OPEN_FILE_REGULAR ? file.size : 0);
    static const char *const unnamed[OPEN_FILE_KIND_COUNT] = {
        [OPEN_FILE_REGULAR] = "[Unnamed Files]",
        [OPEN_FILE_PIPE] = "[Unnamed Pipes]",
        [OPEN_FILE_TERMINAL] = "[Unnamed Terminals]"};
    return unnamed[kind] ? io_files_add(files, unnamed[kind], kind, 0) : 0;
}
