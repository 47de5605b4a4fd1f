#include "collect/agent/obstacle.h"

#include "base/file.h"
#include "base/memory.h"
#include "collect/target.h"
#include "unwind/elf_image.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static const char *find_obstacle(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
        (status.st_mode & S_ISGID && status.st_gid != getgid()))
        return "it is setuid or setgid, so its loader takes no library from us";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "it has file capabilities, so its loader takes no library from us";
    AUTO(file_view) struct file_view view = {0};
    AUTO(error) struct error *error = file_view_open(path, &view);
    struct elf_image image;
    if (error || !elf_image_init(&image, view.bytes))
        return NULL; /* a script, perhaps */
    struct bytes loader = elf_image_segment(&image, PT_INTERP).bytes;
    if (loader.size == 0) /* unless it is the loader itself */
        return strstr(path, "/ld-") ? NULL : "it is statically linked, and loads no library";
    if (!image.is_64_bit)
        return "it is a 32-bit program";
    return memmem(loader.data, loader.size, "musl", strlen("musl")) ? "it is linked to musl" : NULL;
}

struct error *obstacle_to_preloading(const char *program, const char *directory) {
    AUTO(free) char *path = target_find_program(program, directory);
    const char *obstacle = path ? find_obstacle(path) : NULL;
    return obstacle ? error_new(ERROR_FAILED, "%s", obstacle) : NULL;
}

struct error *obstacle_to_allocator(enum allocator_obstacle obstacle) {
    if (obstacle == ALLOCATOR_IS_SANITIZER)
        return error_hint(error_new(ERROR_FAILED, "it runs under a sanitizer, whose findings "
                                                  "hooks would change"),
                          "build it without -fsanitize");
    return error_hint(error_new(ERROR_FAILED, "its malloc is linked into the executable, or loaded "
                                              "before Attune's library, so no hook is reached"),
                      "link the allocator as a shared library");
}
