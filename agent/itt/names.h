/* Texts, each kept once and for good, and the handles that stand for them. Finding one that
 * exists takes no lock, since some programs ask for a handle before each task. */
#pragma once

#include "process.h"

struct name {
    struct name *next; /* in its bucket */
    uint32_t id, length;
    _Atomic uint32_t announced_epoch;
    struct itt_domain domain;
    struct itt_string string;
    /* Handles that the executable's stub made before it loaded us. */
    struct itt_domain *early_domain;
    struct itt_string *early_string;
    char text[];
};

/* Of at most `limit` bytes of the text. NULL for no text, or if memory is short. Not under the
 * lock. */
struct name *name_of_part(const char *text, size_t limit);

static inline struct name *name_of(const char *text) { return name_of_part(text, ITT_MAX_TEXT); }

static inline struct name *name_of_domain(struct itt_domain *domain) {
    return !domain ? NULL : domain->ours ?: (domain->ours = name_of(domain->text));
}

static inline struct name *name_of_string(struct itt_string *string) {
    return !string ? NULL : string->ours ?: (string->ours = name_of(string->text));
}

/* From the symbols of its file. */
struct name *name_of_function(const void *function);

/* Hands out the stub's own handles for their texts from now on. It must never be unloaded. */
void names_adopt(const struct itt_stub *stub);
