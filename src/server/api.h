/* What the server does for a request that has passed its checks. */
#pragma once

#include "server/project.h"

#include <jansson.h>

/* A question changes nothing. */
struct error *api_answer(struct project *project, const char *name,
                         const struct parameters *parameters, json_t **out) MUST_USE;
