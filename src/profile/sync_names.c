/* The labels of sync objects. */
#include "base/memory.h"
#include "profile/load.h"

#include <inttypes.h>

uint32_t sync_object_label(struct profile *profile, const struct profile_sync_object *object,
                           const struct record_sync_object *record) {
    AUTO(free) char *label = *record->name ? string_copy(record->name)
                                           : string_format("Object 0x%" PRIx64, object->address);
    return interner_add_string(&profile->strings, label);
}
