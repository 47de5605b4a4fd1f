#include "collect/frames/layer.h"

#include "base/host.h"
#include "base/memory.h"
#include "collect/agent/library.h"
#include "wire/frames.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#define FOLDERS_VARIABLE "XDG_DATA_DIRS"

/* A loader may warn of a layer whose version is below the program's. This one passes on whatever it
 * does not know, so it suits any. */
#define MANIFEST                                                                                   \
    "{\"file_format_version\": \"1.1.2\", \"layer\": {\n"                                          \
    "  \"name\": \"VK_LAYER_ATTUNE_frames\", \"type\": \"GLOBAL\",\n"                              \
    "  \"description\": \"Times frames for Attune\", \"library_path\": \"%s\",\n"                  \
    "  \"api_version\": \"1.4.0\", \"implementation_version\": \"1\",\n"                           \
    "  \"functions\": {\"vkNegotiateLoaderLayerInterfaceVersion\": \"attune_negotiate_layer\"},\n" \
    "  \"disable_environment\": {\"ATTUNE_NO_VULKAN_LAYER\": \"1\"}}}\n"

/* The loader looks in vulkan/implicit_layer.d, and both of those lead back to the folder. */
static struct error *link_to_self(const char *folder, const char *name) {
    AUTO(free) char *path = string_format("%s/%s", folder, name);
    return symlink(".", path) == 0 || errno == EEXIST ? NULL
                                                      : error_from_errno("cannot make %s", path);
}

struct error *layer_install(struct target *target, struct bytes library) {
    AUTO(free) char *entry = NULL;
    TRY(library_place_for_each_platform(FRAMES_LIBRARY, library, &entry));
    /* The very file that is preloaded, so that there is one copy of it. */
    AUTO(free) char *path =
        string_format("%s/" HOST_ARCHITECTURE "/" FRAMES_LIBRARY, dirname(dirname(entry)));
    if (strpbrk(path, "\"\\"))
        return error_hint(error_new(ERROR_FAILED, "a layer cannot be loaded from %s", path),
                          "set TMPDIR to a folder with a plain name");
    AUTO(free) char *manifest = string_format(MANIFEST, path);
    AUTO(free) char *manifest_path = NULL;
    TRY(library_place("attune_frames.json", bytes_of_string(manifest), &manifest_path));
    const char *folder = dirname(manifest_path), *others = getenv(FOLDERS_VARIABLE);
    TRY(link_to_self(folder, "vulkan"));
    TRY(link_to_self(folder, "implicit_layer.d"));
    AUTO(free) char *folders =
        string_format("%s:%s", others && *others ? others : "/usr/local/share:/usr/share", folder);
    target_set_variable(target, FOLDERS_VARIABLE, folders);
    return NULL;
}
