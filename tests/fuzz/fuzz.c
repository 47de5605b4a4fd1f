#include "fuzz.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>

static char folder[] = "/dev/shm/attune-fuzz-XXXXXX";

void check_ok(struct error *error) {
    if (!error)
        return;
    fprintf(stderr, "%s\n", error->message);
    abort();
}

static int remove_inner(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type;
    return place->level > 0 ? remove(path) : 0;
}

void scratch_clear(void) { nftw(scratch_folder(), remove_inner, 8, FTW_DEPTH | FTW_PHYS); }

static void remove_scratch(void) {
    scratch_clear();
    rmdir(folder);
}

const char *scratch_folder(void) {
    static bool is_made;
    if (!is_made) {
        check(mkdtemp(folder));
        atexit(remove_scratch);
        unsetenv("DEBUGINFOD_URLS"); /* no server is to hear of what an input names */
        is_made = true;
    }
    return folder;
}

char *scratch_path(const char *name) { return string_format("%s/%s", scratch_folder(), name); }

void scratch_write(const char *name, struct bytes bytes) {
    AUTO(free) char *path = scratch_path(name);
    AUTO(free) char *parent = string_copy(path);
    mkdir(dirname(parent), 0700);
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    check_ok(file_write_all(fd, bytes, path));
}
