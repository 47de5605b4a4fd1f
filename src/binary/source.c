#include "binary/source.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static char *without_dots(const char *path) {
    struct buffer plain = {0};
    size_t depth = 0; /* parts that a ".." can take back */
    bool is_absolute = *path == '/';
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool is_up = length == 2 && path[0] == '.' && path[1] == '.';
        if (is_up && depth > 0) {
            const uint8_t *slash = memrchr(plain.data, '/', plain.size);
            plain.size = slash ? slash - plain.data : 0;
            depth--;
        } else if (length > 1 ? !(is_up && is_absolute) : length == 1 && *path != '.') {
            buffer_printf(&plain, "%s%.*s", is_absolute || plain.size ? "/" : "", (int)length,
                          path);
            depth += !is_up;
        }
    }
    return buffer_take_string(&plain);
}

char *source_path_join(const char *unit_directory, const char *directory, const char *name) {
    const char *parts[] = {unit_directory, directory, name};
    AUTO(buffer) struct buffer joined = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i][0] == '/')
            joined.size = 0;
        buffer_printf(&joined, "%s%s", joined.size > 0 ? "/" : "", parts[i]);
    }
    /* After a link, ".." leads elsewhere than it seems to. */
    const char *path = buffer_string(&joined);
    char *real = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
    return real ?: without_dots(path);
}

/* A binary can name any file as its source, so root must not read it on another user's behalf.
 * The calls here change only this thread, which is why setgroups is not made through libc. */
struct rights {
    bool are_lent;
    gid_t *groups;
    int group_count;
};

static bool rights_take(struct rights *rights, uid_t user, gid_t group) {
    if (geteuid() != 0 || user == 0)
        return true;
    rights->are_lent = true;
    rights->group_count = getgroups(0, NULL);
    rights->groups = NEW_ARRAY(gid_t, rights->group_count + 1);
    rights->group_count = getgroups(rights->group_count, rights->groups);
    bool has_no_groups = rights->group_count == 0 || syscall(SYS_setgroups, 0, NULL) == 0;
    setfsgid(group);
    setfsuid(user);
    return has_no_groups && (gid_t)setfsgid(-1) == group && (uid_t)setfsuid(-1) == user;
}

static void rights_deinit(struct rights *rights) {
    if (!rights->are_lent)
        return;
    setfsuid(0);
    setfsgid(getegid());
    if (rights->group_count > 0)
        syscall(SYS_setgroups, rights->group_count, rights->groups);
    free(rights->groups);
}
DEFINE_AUTO_DEINIT(rights)

static bool has_checksum(struct bytes text, struct bytes checksum) {
    char digest[SHA256_DIGEST_STRING_LENGTH];
    if (checksum.size == MD5_DIGEST_LENGTH)
        MD5Data(text.data, text.size, digest);
    else if (checksum.size == SHA1_DIGEST_LENGTH)
        SHA1Data(text.data, text.size, digest);
    else
        SHA256Data(text.data, text.size, digest);
    AUTO(buffer) struct buffer wanted = {0};
    for (size_t i = 0; i < checksum.size; i++)
        buffer_printf(&wanted, "%02x", checksum.data[i]);
    return strcmp(digest, buffer_string(&wanted)) == 0;
}

/* Takes the text at `path` if that is better than what the file has. False if it has no text. */
static bool try_path(struct record_source_file *file, const char *path, uint64_t built_ns,
                     struct arena *arena) {
    struct stat status;
    /* The files of /proc state no size, and one of them is this process's environment. */
    if (file->state == SOURCE_FOUND || stat(path, &status) != 0 || status.st_size == 0)
        return false;
    AUTO(buffer) struct buffer text = {0};
    AUTO(error) struct error *error = file_read(path, SOURCE_SIZE_LIMIT, &text);
    if (error)
        return false;
    uint64_t modified_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
    bool is_changed = file->checksum.size > 0 ? !has_checksum(buffer_bytes(&text), file->checksum)
                                              : built_ns > 0 && modified_ns > built_ns;
    if (!is_changed || file->state == SOURCE_MISSING) {
        file->state = is_changed ? SOURCE_CHANGED : SOURCE_FOUND;
        file->text = arena_bytes(arena, buffer_bytes(&text));
    }
    return true;
}

static void try_folders(struct record_source_file *file, const char *const *folders,
                        size_t folder_count, uint64_t built_ns, struct arena *arena) {
    for (const char *end = file->path; end; end = strchr(end, '/')) {
        end += *end == '/';
        if (text_starts_with(end, "../") || strstr(end, "/../"))
            continue;
        bool is_matched = false;
        for (size_t i = 0; i < folder_count; i++) {
            AUTO(free) char *path = string_format("%s/%s", folders[i], end);
            is_matched |= try_path(file, path, built_ns, arena);
        }
        /* A shorter end is more likely another file of that name, unless a checksum can tell. */
        if (is_matched && file->checksum.size == 0)
            return;
    }
}

/* The absolute paths if `base` is "", and else the relative ones, from there. */
static void try_own_paths(struct resolution *resolution, const struct record_module *module,
                          const char *base) {
    AUTO(rights) struct rights rights = {0};
    if (resolution->files.count == 0 || !rights_take(&rights, module->uid, module->gid))
        return;
    vector_each (file, &resolution->files) {
        if ((file->path[0] == '/') != !*base)
            continue;
        AUTO(free) char *path = string_format("%s%s", base, file->path);
        try_path(file, path, module->modified_ns, &resolution->arena);
    }
}

void source_read_all(struct resolution *resolution, const struct record_module *module,
                     const char *const *folders, size_t folder_count) {
    try_own_paths(resolution, module, "");
    vector_each (file, &resolution->files)
        try_folders(file, folders, folder_count, module->modified_ns, &resolution->arena);
    AUTO(free) char *beside = memory_copy(module->path, basename(module->path) - module->path);
    if (*beside == '/')
        try_own_paths(resolution, module, beside);
}
