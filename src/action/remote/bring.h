/* Brings into a result what finalizing needs and this machine lacks. The files go where `attune
 * archive` puts them, so finalizing finds and checks them as it does any other. */
#pragma once

#include "action/remote/session.h"

#define RESULT_REMOTE_FILE "remote" /* the folder on the other machine, until all has come */

/* `names` are those of the files in the result there. A file that cannot be had is no error. */
struct error *bring_result(struct remote_session *session, const struct request *request,
                           struct bytes names) MUST_USE;
