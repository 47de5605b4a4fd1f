#include "server/project.h"

#include "base/memory.h"

enum { OPEN_LIMIT = 3 };

void project_deinit(struct project *project) {
    memo_deinit(&project->viewers);
    free(project->folder);
}

static void release_viewer(void *viewer) { viewer_free(viewer); }

struct error *project_open(struct project *project, const char *name, struct viewer **out) {
    if (!*name || *name == '.' || strchr(name, '/'))
        return error_new(ERROR_USAGE, "'%s' is not the name of a result in this project", name);
    struct viewer *viewer = memo_recall(&project->viewers, name);
    if (!viewer) {
        AUTO(free) char *path = string_format("%s/%s", project->folder, name);
        struct profile *profile;
        TRY(profile_open(path, &(struct profile_options){0}, &profile));
        viewer = viewer_new(name, profile);
        memo_keep(&project->viewers, OPEN_LIMIT, name, viewer, release_viewer);
    }
    *out = viewer;
    return NULL;
}
