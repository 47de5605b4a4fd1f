#include "collect/process/held_file.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/memory.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>

/* Copying holds up the draining of samples for about a millisecond every 2 MB. */
enum { LARGEST_COPY_BYTES = 8 << 20 };

static void fill_with_zeros(int number, siginfo_t *info, void *context) {
    (void)context;
    size_t page_size = getpagesize();
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void held_file_survive_truncation(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO},
              NULL);
}

/* An inode number alone proves little: file systems reuse one at once, and `cp` keeps it. */
static bool is_mapped_inode(const struct stat *status, const struct mapping *mapping) {
    /* Overlay file systems put a number of their own in the high bits. */
    if ((uint32_t)status->st_ino != (uint32_t)mapping->inode)
        return false;
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    uint64_t modified_ns = held_file_modified_ns(status);
    return !mapping->clock_ns || modified_ns > now_ns ||
           now_ns - modified_ns >= clock_now_ns() - mapping->clock_ns;
}

static bool is_in_system_folder(const char *path) {
    return strncmp(path, "/usr/", strlen("/usr/")) == 0 ||
           strncmp(path, "/lib", strlen("/lib")) == 0;
}

static bool open_candidate(struct held_file *file, const char *path, const struct mapping *mapping,
                           size_t copy_limit) {
    bool has_build_id = mapping->build_id.size > 0;
    if (stat(path, &file->status) != 0 ||
        (!has_build_id && !is_mapped_inode(&file->status, mapping)))
        return false;
    AUTO(error) struct error *error = file_view_open(path, &file->view);
    if (error)
        return false;
    struct bytes bytes = file->view.bytes;
    if (bytes.size <= copy_limit) {
        bytes.data = file->copy = memory_copy(bytes.data, bytes.size);
        file_view_deinit(&file->view);
    }
    if (elf_image_init(&file->image, bytes) &&
        (!has_build_id || bytes_equal(file->image.build_id, mapping->build_id)))
        return true;
    held_file_deinit(file);
    return false;
}

bool held_file_open(struct held_file *file, const struct mapping *mapping, pid_t pid,
                    pid_t parent_pid, size_t *copy_budget) {
    AUTO(arena) struct arena paths = {0};
    const char *candidates[] = {
        arena_format(&paths, "/proc/%d/root%s", pid, mapping->path),
        arena_format(&paths, "/proc/%d/root%s", parent_pid, mapping->path),
        mapping->path,
        /* These two reach a deleted file. The first needs privilege. */
        arena_format(&paths, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->begin,
                     mapping->end),
        arena_format(&paths, "/proc/%d/exe", pid),
    };
    size_t copy_limit =
        is_in_system_folder(mapping->path) ? 0 : MIN(*copy_budget, LARGEST_COPY_BYTES);
    *file = (struct held_file){0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (open_candidate(file, candidates[i], mapping, copy_limit)) {
            *copy_budget -= file->copy ? file->image.file.size : 0;
            return true;
        }
    }
    *file = (struct held_file){0};
    return false;
}

bool held_file_open_at(struct held_file *file, const char *path, const struct mapping *mapping) {
    *file = (struct held_file){0};
    return open_candidate(file, path, mapping, 0);
}

void held_file_deinit(struct held_file *file) {
    file_view_deinit(&file->view);
    free(file->copy);
    *file = (struct held_file){0};
}

bool held_file_was_overwritten(const struct held_file *file, const char *path) {
    struct stat now;
    return !file->copy && stat(path, &now) == 0 && now.st_dev == file->status.st_dev &&
           now.st_ino == file->status.st_ino &&
           (now.st_size != file->status.st_size ||
            held_file_modified_ns(&now) != held_file_modified_ns(&file->status));
}
