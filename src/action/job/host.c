#include "action/job/host.h"

#include "action/options.h"
#include "base/memory.h"
#include "profile/finalize/finalize.h"
#include "trace/result.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <xxhash.h>

/* Each host has a byte of the job's own trace, far past its end. */
static struct flock lock_of_host(short type) {
    struct utsname names;
    uname(&names);
    off_t byte = (1 << 30) + XXH3_64bits(names.nodename, strlen(names.nodename)) % (1 << 30);
    return (struct flock){.l_type = type, .l_start = byte, .l_len = 1};
}

int host_enter(const char *job_path) {
    AUTO(free) char *path = string_format("%s/" RESULT_TRACE_FILE, job_path);
    AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = lock_of_host(F_RDLCK);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 ? MOVE_FD(fd) : -1;
}

static bool leaves_others(int presence) {
    struct flock own = lock_of_host(F_UNLCK), other = lock_of_host(F_WRLCK);
    return fcntl(presence, F_OFD_SETLK, &own) == 0 && fcntl(presence, F_OFD_GETLK, &other) == 0 &&
           other.l_type != F_UNLCK;
}

struct error *host_finalize(int presence, const char *job_path, uint32_t rank,
                            const struct request *request, struct console *console,
                            struct collection *collection) {
    if (leaves_others(presence))
        return NULL;
    AUTO(arena) struct arena arena = {0};
    struct finalize_options options = request_finalize_options(request, console, &arena);
    options.binaries = collection_binaries(collection, &options.binary_count);
    options.rank = rank;
    options.is_for_host = true;
    AUTO(buffer) struct buffer symbols = {0};
    TRY(finalize_result(job_path, &options, &symbols));
    AUTO(free) char *path = result_part_path(job_path, rank);
    return result_store_file(path, RESULT_HOST_SYMBOLS_FILE, buffer_bytes(&symbols));
}
