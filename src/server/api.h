/* What the server does for a request that has passed its checks. */
#pragma once

#include "server/project.h"
#include "server/run.h"

struct api {
    struct project project;
    struct run *run; /* the last that was started, or NULL */
};

void api_deinit(struct api *api);
DEFINE_AUTO_DEINIT(api)

/* A question starts and steers nothing. */
struct error *api_answer(struct api *api, const char *name, const struct parameters *parameters,
                         json_t **out) MUST_USE;

/* Carries out a command, and answers with the state of the run. */
struct error *api_obey(struct api *api, const char *name, json_t *body, json_t **out) MUST_USE;
