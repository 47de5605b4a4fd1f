/* The library brings in libcurl and TLS, which take longer to load than most reports to run. So
 * it is loaded only when there is a server to ask. Its four functions are declared here because
 * installing its header also makes some systems name a server for every user. */
#include "binary/debuginfod.h"

#include "base/clock.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define SILENCE_LIMIT_NS (3 * NS_PER_S)
#define TOTAL_LIMIT_NS (60 * NS_PER_S)

struct session;

struct debuginfod {
    struct session *(*begin)(void);
    void (*end)(struct session *session);
    int (*find_debuginfo)(struct session *session, const uint8_t *build_id, int size, char **path);
    void (*set_progressfn)(struct session *session, int (*cancel)(struct session *, long, long));
    uint64_t deadline_ns;
    atomic_bool has_given_up;
};

struct download {
    struct debuginfod *client;
    long received;
    uint64_t progressed_ns;
};

static _Thread_local struct download download;

struct debuginfod *debuginfod_new(void) {
    const char *urls = getenv("DEBUGINFOD_URLS");
    void *library = urls && *urls ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;
    if (!library)
        return NULL;
    struct debuginfod *client = NEW(struct debuginfod);
    client->begin = dlsym(library, "debuginfod_begin");
    client->end = dlsym(library, "debuginfod_end");
    client->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
    client->set_progressfn = dlsym(library, "debuginfod_set_progressfn");
    client->deadline_ns = clock_now_ns() + TOTAL_LIMIT_NS;
    return client;
}

void debuginfod_free(struct debuginfod *client) { free(client); }

/* Called about once a second, and as data arrives. Without a known total, `done` counts calls. */
static int should_cancel(struct session *session __attribute__((unused)), long done, long total) {
    uint64_t now_ns = clock_now_ns();
    if (total > 0 && done != download.received) {
        download.received = done;
        download.progressed_ns = now_ns;
    }
    if (now_ns - download.progressed_ns > SILENCE_LIMIT_NS || now_ns > download.client->deadline_ns)
        download.client->has_given_up = true;
    return download.client->has_given_up;
}

char *debuginfod_fetch(struct debuginfod *client, struct bytes build_id) {
    struct session *session = client->begin();
    if (!session)
        return NULL;
    download = (struct download){client, .progressed_ns = clock_now_ns()};
    client->set_progressfn(session, should_cancel);
    char *path = NULL;
    int fd = client->find_debuginfo(session, build_id.data, build_id.size, &path);
    client->end(session);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}
