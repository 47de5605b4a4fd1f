/* Texts, each kept once and for good, and the handles that stand for them. Finding one that
 * exists takes no lock, since some programs ask for a handle before each task. */
#pragma once

#include "process.h"

#include <string.h>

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
    struct name *name = domain ? atomic_load(&domain->ours) : NULL;
    if (domain && !name)
        domain->ours = name = name_of(domain->text);
    return name;
}

static inline struct name *name_of_string(struct itt_string *string) {
    struct name *name = string ? atomic_load(&string->ours) : NULL;
    if (string && !name)
        string->ours = name = name_of(string->text);
    return name;
}

/* From the symbols of its file. */
struct name *name_of_function(const void *function);

/* Hands out the stub's own handles for their texts from now on. It must never be unloaded. */
void names_adopt(const struct itt_stub *stub);

void thread_send_name(struct thread *thread, struct name *name);

/* The name's id, of which the collector has been told; 0 for NULL. */
static inline uint32_t thread_announce_name(struct thread *thread, struct name *name) {
    if (name && name->announced_epoch != thread->epoch)
        thread_send_name(thread, name);
    return name ? name->id : 0;
}

/* Sends `interval` with the ids of the two names, and `details_size` bytes of `details`. */
static inline __attribute__((always_inline)) void
thread_send_interval(struct thread *thread, enum itt_message kind, struct itt_interval interval,
                     struct name *domain, struct name *name, const char *details,
                     uint32_t details_size) {
    uint32_t domain_id = thread_announce_name(thread, domain);
    uint32_t name_id = thread_announce_name(thread, name);
    struct itt_interval *room =
        channel_reserve(&thread->writer, kind, sizeof interval + details_size);
    if (!room)
        return;
    *room = (struct itt_interval){interval.begin_ns, interval.end_ns, domain_id,
                                  name_id,           interval.depth,  interval.ticket};
    if (details_size > 0)
        memcpy(room->details, details, details_size);
    channel_commit(&thread->writer);
}
