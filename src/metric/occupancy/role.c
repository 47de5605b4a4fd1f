#include "metric/occupancy/role.h"

#include <ctype.h>

/* A lock's own code is within so many calls of its system call. */
enum { LOCK_DEPTH = 4 };

/* Whether a word of the name starts so: "lock" is in raw_lock and RwLock, but not in clock. */
static bool has_word(const char *name, const char *start) {
    for (const char *at = name; (at = strcasestr(at, start)); at++)
        if (at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at))
            return true;
    return false;
}

/* The kernel does not know what a futex is for, but the code that waits on it tells. A condition
 * takes a lock too, so its name decides. */
static bool is_lock_call(const struct profile *profile, uint32_t stack) {
    bool is_lock = false;
    for (unsigned depth = 0; stack && depth < LOCK_DEPTH;
         stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[stack].location];
        if (profile->modules.items[location->module].kind == MODULE_KERNEL)
            continue;
        depth++;
        for (uint32_t scope = location->scope; scope; scope = profile->scopes.items[scope].parent) {
            uint32_t function = profile->scopes.items[scope].function;
            const char *name = profile_function_name(profile, function);
            if (has_word(name, "cond") || has_word(name, "notify"))
                return false;
            is_lock |=
                has_word(name, "lock") || has_word(name, "mutex") || has_word(name, "rwlock");
        }
    }
    return is_lock;
}

enum wait_role wait_role_of(const struct profile *profile, uint32_t sync_object) {
    const struct profile_sync_object *object = &profile->sync_objects.items[sync_object];
    switch (object->kind) {
    case SYNC_USER:
    case SYNC_MUTEX:
    case SYNC_RWLOCK:
    case SYNC_SPIN_LOCK:
    case SYNC_ONCE:
    case SYNC_OPENMP_LOCK:
    case SYNC_GIL:
        return WAIT_FOR_HOLDER;
    case SYNC_FUTEX:
        return is_lock_call(profile, object->stack) ? WAIT_FOR_HOLDER : WAIT_FOR_WORK;
    case SYNC_BARRIER:
    case SYNC_OPENMP_BARRIER:
        return WAIT_FOR_TEAM;
    case SYNC_THREAD:
        return WAIT_FOR_END;
    default:
        return WAIT_FOR_WORK;
    }
}
