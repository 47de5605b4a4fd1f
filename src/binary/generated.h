/* Resolves addresses in generated code, from what the program reported of its methods. */
#pragma once

#include "binary/resolve.h"

/* As `resolve_module`, for a request that has methods. */
void generated_resolve(const struct resolve_request *request, struct resolution *out);
