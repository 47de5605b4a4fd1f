/* A program's own locks and barriers. An object reaches the collector with its first wait, so the
 * many that nobody waits for cost a result nothing. */
#include "base/macros.h"
#include "names.h"
#include "table.h"

enum { SHORTEST_WAIT_NS = 1000 }; /* below this, the object was free */

static uint32_t object_count;

static struct key key_of(const void *address) {
    return (struct key){KEY_SYNC, .id = {{(uintptr_t)address}}};
}

static void describe(const void *address, const char *type, const char *text, bool is_new) {
    ENTER(thread);
    if (!thread)
        return;
    struct name *type_name = name_of(type), *name = name_of(text);
    process_lock();
    struct entry *object = table_find(key_of(address)) ?: table_add(key_of(address));
    if (object) {
        object->serial = is_new || !object->serial ? ++object_count : object->serial;
        object->type = is_new || type_name ? type_name : object->type;
        object->name = name;
    }
    process_unlock();
}

void itt_sync_create(void *address, const char *type, const char *text, int attribute) {
    describe(address, type, text, true);
}

void itt_sync_set_name(void *address, const char *type, const char *text, int attribute) {
    describe(address, type, text, false);
}

void itt_sync_rename(void *address, const char *text) { describe(address, NULL, text, false); }

void itt_sync_destroy(void *address) {
    ENTER(thread);
    if (!thread)
        return;
    process_lock();
    struct entry *object = table_find(key_of(address));
    if (object)
        table_remove(object);
    process_unlock();
}

/* A thread that waits for several objects prepares each. The oldest gives way to one too many. */
void itt_sync_prepare(void *address) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return;
    struct open_wait *place = thread->waits;
    for (size_t i = 0; i < COUNT_OF(thread->waits); i++) {
        if (thread->waits[i].address == address)
            return;
        place = thread->waits[i].begin_ns < place->begin_ns ? &thread->waits[i] : place;
    }
    *place = (struct open_wait){address, now_ns()};
}

static void send_wait(struct thread *thread, struct itt_wait wait) {
    process_lock();
    const struct entry *object = table_find(key_of((const void *)wait.address));
    if (object) {
        wait.serial = object->serial;
        wait.type = thread_announce_name(thread, object->type);
        wait.name = thread_announce_name(thread, object->name);
    }
    process_unlock();
    channel_send(&thread->writer, ITT_WAIT, &wait, sizeof wait);
}

static void end_wait(const void *address, bool was_cancelled) {
    ENTER(thread);
    for (size_t i = 0; thread_is_live(thread) && address && i < COUNT_OF(thread->waits); i++) {
        if (thread->waits[i].address != address)
            continue;
        struct itt_wait wait = {thread->waits[i].begin_ns, now_ns(), (uintptr_t)address,
                                .was_cancelled = was_cancelled};
        thread->waits[i] = (struct open_wait){0};
        if (wait.end_ns - wait.begin_ns >= SHORTEST_WAIT_NS)
            send_wait(thread, wait);
    }
}

void itt_sync_cancel(void *address) { end_wait(address, true); }

void itt_sync_acquired(void *address) { end_wait(address, false); }

void itt_notify_sync_prepare(void *address) { itt_sync_prepare(address); }

void itt_notify_sync_cancel(void *address) { itt_sync_cancel(address); }

void itt_notify_sync_acquired(void *address) { itt_sync_acquired(address); }
