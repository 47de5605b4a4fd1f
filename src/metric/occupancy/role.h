/* What it says of a program that its threads wait for an object. */
#pragma once

#include "profile/profile.h"

enum wait_role {
    WAIT_FOR_WORK,   /* or for time to pass, or for input: no fault in itself */
    WAIT_FOR_HOLDER, /* contention */
    WAIT_FOR_TEAM,   /* at a barrier */
    WAIT_FOR_END,    /* of a thread */
};

enum wait_role wait_role_of(const struct profile *profile, uint32_t sync_object);
