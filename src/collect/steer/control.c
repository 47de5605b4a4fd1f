#include "collect/steer/control.h"

#include "base/memory.h"
#include "trace/result.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { CLIENT_LIMIT = 64, PATIENCE_S = 30 };

struct client {
    int fd;
    bool awaits_end;
};

struct control {
    int directory_fd, fd;
    VECTOR(struct client) clients;
};

/* A socket's address holds about 100 bytes, which a result's path may exceed. */
static struct sockaddr_un address_in(int directory_fd) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" RESULT_CONTROL_FILE,
             directory_fd);
    return address;
}

static struct error *explain_silence(const char *path) {
    int errno_value = errno;
    if (errno_value == EACCES)
        return error_hint(error_from_errno("cannot steer the collection of %s", path),
                          "only the user who started it can, and root");
    if (errno_value == EAGAIN)
        return error_hint(error_new(ERROR_FAILED, "the collection of %s does not answer", path),
                          "if it was suspended, as by Ctrl-Z, let it go on with `fg` or `bg`");
    if (errno_value != ENOENT && errno_value != ECONNREFUSED && errno_value != ECONNRESET)
        return error_from_errno("cannot reach the collection of %s", path);
    if (errno_value != ECONNRESET && result_is_recording(path))
        return error_hint(
            error_new(ERROR_FAILED, "%s is being recorded, but cannot be steered from here", path),
            "wait for `Collection started`, and run this on the machine that records; the "
            "result's file system must allow sockets");
    return error_hint(
        errno_value == ENOENT
            ? error_new(ERROR_FAILED, "the collection of %s has already ended", path)
            : error_new(ERROR_FAILED, "the collection of %s is gone: Attune was killed", path),
        "`attune report -r %s` shows what it recorded", path);
}

struct error *control_send(const char *result_path, const struct control_request *request,
                           int *out) {
    AUTO(fd) int directory_fd = open(result_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory_fd < 0)
        return error_from_errno("cannot open the result %s", result_path);
    AUTO(fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_from_errno("cannot make a socket");
    struct timeval patience = {request->verb == CONTROL_STOP ? 0 : PATIENCE_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    struct sockaddr_un address = address_in(directory_fd);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return explain_silence(result_path);
    /* A collection that is just ending answers without listening, which shows as one reset. */
    send(fd, request, sizeof *request, MSG_NOSIGNAL);
    *out = MOVE_FD(fd);
    return NULL;
}

struct error *control_receive(const char *result_path, int fd, struct control_status *out) {
    ssize_t size = TEMP_FAILURE_RETRY(recv(fd, out, sizeof *out, MSG_TRUNC));
    if (size < 0 && errno == ECONNRESET)
        size = recv(fd, out, sizeof *out, MSG_TRUNC);
    if (size == 0)
        errno = ECONNRESET;
    if (size <= 0)
        return explain_silence(result_path);
    if (size != sizeof *out || out->state > CONTROL_STOPPED)
        return error_hint(error_new(ERROR_FAILED, "another version records %s", result_path),
                          "steer it with the Attune that started it");
    out->program[sizeof out->program - 1] = '\0';
    return NULL;
}

struct error *control_ask(const char *result_path, const struct control_request *request,
                          struct control_status *out) {
    AUTO(fd) int fd = -1;
    TRY(control_send(result_path, request, &fd));
    return control_receive(result_path, fd, out);
}

struct error *control_new(const char *result_path, struct control **out) {
    AUTO(fd) int directory_fd = open(result_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO(fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = address_in(directory_fd);
    struct stat trace;
    /* The file takes its mode from the socket, so there is no moment in which it is open. */
    if (directory_fd < 0 || fd < 0 || fstatat(directory_fd, RESULT_TRACE_FILE, &trace, 0) != 0 ||
        fchmod(fd, 0600) != 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(fd, CLIENT_LIMIT) != 0)
        return error_from_errno("cannot make a socket in %s", result_path);
    if (trace.st_uid != geteuid() && fchownat(directory_fd, RESULT_CONTROL_FILE, trace.st_uid,
                                              trace.st_gid, AT_SYMLINK_NOFOLLOW) != 0)
        return error_from_errno("cannot give the socket in %s to its owner", result_path);
    *out = NEW(struct control);
    **out = (struct control){MOVE_FD(directory_fd), MOVE_FD(fd)};
    return NULL;
}

int control_fd(const struct control *control) { return control->fd; }

static void admit(struct control *control, size_t limit) {
    for (int fd; control->clients.count < limit &&
                 (fd = accept4(control->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;)
        vector_push(&control->clients, (struct client){fd});
}

static void dismiss(const struct client *client, const struct control_status *status) {
    send(client->fd, status, sizeof *status, MSG_NOSIGNAL);
    close(client->fd);
}

void control_serve(struct control *control,
                   struct control_status (*obey)(void *context, const struct control_request *),
                   void *context) {
    admit(control, CLIENT_LIMIT);
    size_t kept = 0;
    vector_each (client, &control->clients) {
        struct control_request request;
        ssize_t size = recv(client->fd, &request, sizeof request, MSG_TRUNC);
        if (client->awaits_end || (size < 0 && errno == EAGAIN)) {
            control->clients.items[kept++] = *client;
            continue;
        }
        if (size != sizeof request)
            request = (struct control_request){CONTROL_STATUS};
        request.name[sizeof request.name - 1] = '\0';
        struct control_status status = obey(context, &request);
        if (request.verb == CONTROL_STOP)
            control->clients.items[kept++] = (struct client){client->fd, .awaits_end = true};
        else
            dismiss(client, &status);
    }
    control->clients.count = kept;
}

void control_close(struct control *control, const struct control_status *last) {
    unlinkat(control->directory_fd, RESULT_CONTROL_FILE, 0);
    admit(control, SIZE_MAX);
    vector_each (client, &control->clients)
        dismiss(client, last);
    vector_deinit(&control->clients);
    close(control->fd);
    close(control->directory_fd);
    free(control);
}
