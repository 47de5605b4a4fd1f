/* Serves the GUI on the loopback interface. It can start programs, so every path begins with a
 * random token, and requests that another site's page could have made are refused. */
#pragma once

#include "server/api.h"

struct http;

/* Port 0 is any that is free. */
struct error *http_open(struct api *api, uint16_t port, struct http **out) MUST_USE;
void http_free(struct http *http);
DEFINE_AUTO_FREE(http)

/* With the token. */
const char *http_address(const struct http *http);
uint16_t http_port(const struct http *http);

/* Answers what comes within that time. */
void http_serve(struct http *http, int timeout_ms);
