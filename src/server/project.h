/* A folder of results, of which the last few that were asked about stay open. */
#pragma once

#include "view/memo.h"
#include "view/viewer.h"

struct project {
    char *folder;
    struct memo viewers;
};

void project_deinit(struct project *project);
DEFINE_AUTO_DEINIT(project)

/* The result of that name in the folder. It lasts until two others have been opened. */
struct error *project_open(struct project *project, const char *name, struct viewer **out) MUST_USE;
