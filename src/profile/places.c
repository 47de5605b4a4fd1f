#include "profile/places.h"

#include "base/memory.h"

#include <inttypes.h>

bool place_walk_next(struct place_walk *walk, struct code_place *out) {
    const struct profile *profile = walk->profile;
    while (!walk->scope && walk->stack) {
        const struct profile_stack *stack = &profile->stacks.items[walk->stack];
        const struct profile_location *location = &profile->locations.items[stack->location];
        walk->stack = stack->parent;
        walk->next = (struct code_place){0, location->file, location->line, location->address};
        if (profile->modules.items[location->module].role != ROLE_MARKER)
            walk->scope = location->scope;
    }
    if (!walk->scope)
        return false;
    const struct profile_scope *scope = &profile->scopes.items[walk->scope];
    *out = walk->next;
    out->function = scope->function;
    walk->next.file = scope->call_file;
    walk->next.line = scope->call_line;
    walk->scope = scope->parent;
    return true;
}

struct code_place code_place_of_user(const struct profile *profile, uint32_t stack) {
    struct place_walk walk = {profile, stack};
    for (struct code_place place; place_walk_next(&walk, &place);)
        if (profile_is_user_function(profile, place.function))
            return place;
    return (struct code_place){0};
}

uint32_t code_place_name(struct profile *profile, struct code_place place) {
    const char *function = profile_function_name(profile, place.function);
    const char *file = profile_string(profile, profile->files.items[place.file].name);
    AUTO(free) char *name = place.line ? string_format("%s at %s:%u", function, file, place.line)
                                       : string_format("%s at 0x%" PRIx64, function, place.address);
    return interner_add_string(&profile->strings, name);
}

struct source_place source_place_at(const struct profile *profile, uint32_t file, uint32_t line) {
    uint32_t path = profile->files.items[file].path;
    bool is_file = *profile_string(profile, path) != '<'; /* as Python's <string> is not */
    return path != profile->files.items[0].path && line && is_file
               ? (struct source_place){profile_string(profile, path), line}
               : (struct source_place){0};
}
