/* Getting the user to the GUI's address. Any user can read a command line, so the browser is not
 * given the address with its token, but a private file that leads there. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Not over ssh, and not without a display. */
bool browser_is_near(void);

/* The ssh command that brings the port to the user's own machine. The caller frees it. */
char *browser_forwarding_command(uint16_t port);

/* A zeroed one has no file. */
struct redirect {
    char *path;
};

struct error *browser_open(const char *address, struct redirect *redirect) MUST_USE;
void redirect_deinit(struct redirect *redirect);
DEFINE_AUTO_DEINIT(redirect)
