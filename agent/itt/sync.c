/* A program's own locks and barriers. Their names are kept here, and their waits are passed to the
 * library that hooks locks. Without that one, waits are not being recorded. */
#include "locks/user.h"
#include "names.h"
#include "table.h"

static struct key key_of(const void *address) {
    return (struct key){KEY_SYNC, .id = {{(uintptr_t)address}}};
}

static void describe(const void *address, const char *type, const char *text, bool is_new) {
    if (!&attune_user_sync)
        return;
    ENTER(thread);
    if (!thread)
        return;
    struct name *type_name = name_of(type), *name = name_of(text);
    process_lock();
    struct entry *object = table_find(key_of(address)) ?: table_add(key_of(address));
    if (object) {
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
    if (!&attune_user_sync)
        return;
    ENTER(thread);
    if (!thread)
        return;
    process_lock();
    struct entry *object = table_find(key_of(address));
    if (object)
        table_remove(object);
    process_unlock();
}

void itt_sync_prepare(void *address) {
    if (!&attune_user_sync || !address)
        return;
    ENTER(thread);
    if (!thread)
        return;
    process_lock();
    const struct entry *object = table_find(key_of(address));
    const struct name *type = object ? object->type : NULL, *name = object ? object->name : NULL;
    process_unlock();
    attune_user_sync.prepare(address, type ? type->text : "", name ? name->text : "", HOOK_CALLER);
}

void itt_sync_cancel(void *address) {
    if (&attune_user_sync && address)
        attune_user_sync.cancel(address);
}

void itt_sync_acquired(void *address) {
    if (&attune_user_sync)
        attune_user_sync.acquired(address, HOOK_CALLER);
}

void itt_sync_releasing(void *address) {
    if (&attune_user_sync)
        attune_user_sync.releasing(address, HOOK_CALLER);
}

void itt_notify_sync_prepare(void *address) __attribute__((alias("__itt_sync_prepare")));
void itt_notify_sync_cancel(void *address) __attribute__((alias("__itt_sync_cancel")));
void itt_notify_sync_acquired(void *address) __attribute__((alias("__itt_sync_acquired")));
void itt_notify_sync_releasing(void *address) __attribute__((alias("__itt_sync_releasing")));
