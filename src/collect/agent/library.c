#include "collect/agent/library.h"

#include "base/file.h"
#include "base/host.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <xxhash.h>

extern const struct bytes embedded_empty32;

/* A link from a folder to itself. AddressSanitizer ends a program unless the path of its first
 * library holds this name, in case that library replaces malloc; ours leave that to a sanitizer. */
#define DETOUR "ahead-of-libasan.so"

static const char *preferred_folder;

void library_prefer_folder(const char *folder) { preferred_folder = folder; }

static bool make_own_directory(const char *path) {
    struct stat status;
    if (mkdir(path, 0755) == 0)
        chmod(path, 0755); /* whatever the umask */
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool store(const char *folder, const char *name, struct bytes contents) {
    AUTO(free) char *path = string_format("%s/%s", folder, name);
    struct stat status;
    if (!make_own_directory(folder))
        return false;
    /* Touching it keeps the cleaners of temporary folders away. */
    if (stat(path, &status) == 0 && (size_t)status.st_size == contents.size)
        return utimensat(AT_FDCWD, path, NULL, 0) == 0;
    AUTO(free) char *draft = string_format("%s.XXXXXX", path);
    AUTO(fd) int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return false;
    AUTO(error) struct error *error = file_write_all(fd, contents, draft);
    bool is_stored = !error && fchmod(fd, 0444) == 0 && rename(draft, path) == 0;
    if (!is_stored)
        unlink(draft);
    return is_stored;
}

/* glibc's loader turns $PLATFORM into one of these. musl's leaves it, and skips what it lacks. */
static bool store_for_each_platform(const char *folder, const char *name, struct bytes contents) {
    static const char *const other_names[] = {HOST_OTHER_PLATFORMS NULL};
    static const char *const narrow_names[] = {HOST_32_BIT_PLATFORMS NULL};
    AUTO(free) char *wide = string_format("%s/" HOST_ARCHITECTURE, folder);
    if (!make_own_directory(folder) || !store(wide, name, contents))
        return false;
    for (const char *const *platform = narrow_names; *platform; platform++) {
        AUTO(free) char *narrow = string_format("%s/%s", folder, *platform);
        if (!store(narrow, name, embedded_empty32))
            return false;
    }
    for (const char *const *platform = other_names; *platform; platform++) {
        AUTO(free) char *link = string_format("%s/%s", folder, *platform);
        if (symlink(HOST_ARCHITECTURE, link) != 0 && errno != EEXIST)
            return false;
    }
    AUTO(free) char *detour = string_format("%s/" DETOUR, folder);
    return symlink(".", detour) == 0 || errno == EEXIST;
}

enum { PLACE_COUNT = 5 };

/* NULL if that one is of no use. */
static const char *place_at(size_t index) {
    const char *const places[PLACE_COUNT] = {preferred_folder, "/tmp", "/var/tmp", "/dev/shm",
                                             getenv("TMPDIR")};
    const char *path = places[index];
    struct statvfs disk;
    return path && path[0] == '/' && !strpbrk(path, ": $") && statvfs(path, &disk) == 0 &&
                   !(disk.f_flag & ST_NOEXEC)
               ? path
               : NULL;
}

static struct error *no_place_for(const char *name) {
    return error_hint(error_new(ERROR_FAILED,
                                "there is no folder to load %s from: /tmp, /var/tmp "
                                "and /dev/shm are read-only, full or noexec",
                                name),
                      "set TMPDIR to a writable folder that programs may run from");
}

static struct error *place(const char *name, struct bytes contents,
                           bool (*store_in)(const char *, const char *, struct bytes),
                           char **folder_out) {
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        const char *parent = place_at(i);
        if (!parent)
            continue;
        AUTO(free) char *own = string_format("%s/.attune-%u", parent, geteuid());
        AUTO(free) char *folder =
            string_format("%s/%016" PRIx64, own, XXH3_64bits(contents.data, contents.size));
        if (make_own_directory(own) && store_in(folder, name, contents)) {
            *folder_out = MOVE(folder);
            return NULL;
        }
    }
    return no_place_for(name);
}

struct error *library_probe_places(void) {
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        const char *parent = place_at(i);
        AUTO(free) char *path = parent ? string_format("%s/.attune-XXXXXX", parent) : NULL;
        AUTO(fd) int fd = path ? mkostemp(path, O_CLOEXEC) : -1;
        if (fd >= 0 && unlink(path) == 0 && write(fd, "", 1) == 1)
            return NULL;
    }
    return no_place_for("the agent");
}

struct error *library_place(const char *name, struct bytes contents, char **path) {
    AUTO(free) char *folder = NULL;
    TRY(place(name, contents, store, &folder));
    *path = string_format("%s/%s", folder, name);
    return NULL;
}

/* A preloaded library that needs a newer glibc than there is keeps the program from starting. */
static bool is_rejected_by_loader(const char *path) {
    posix_spawn_file_actions_t quietly;
    posix_spawn_file_actions_init(&quietly);
    posix_spawn_file_actions_addclose(&quietly, STDERR_FILENO);
    char *const argv[] = {HOST_LOADER, (char *)path, NULL};
    pid_t pid;
    int status = 0;
    if (posix_spawn(&pid, argv[0], &quietly, NULL, argv, (char *const[]){NULL}) == 0)
        waitpid(pid, &status, 0);
    posix_spawn_file_actions_destroy(&quietly);
    return status != 0;
}

struct error *library_place_for_preload(const char *name, struct bytes contents, char **entry) {
    AUTO(free) char *folder = NULL;
    TRY(place(name, contents, store_for_each_platform, &folder));
    AUTO(free) char *path = string_format("%s/" HOST_ARCHITECTURE "/%s", folder, name);
    if (is_rejected_by_loader(path))
        return error_hint(
            error_new(ERROR_FAILED, "%s needs a newer glibc than this machine has", name),
            "use an Attune that was built on a system as old as this one");
    *entry = string_format("%s/" DETOUR "/$PLATFORM/%s", folder, name);
    return NULL;
}

struct error *library_place_for_each_platform(const char *name, struct bytes contents,
                                              char **entry) {
    AUTO(free) char *folder = NULL;
    TRY(place(name, contents, store_for_each_platform, &folder));
    *entry = string_format("%s/$PLATFORM/%s", folder, name);
    return NULL;
}
