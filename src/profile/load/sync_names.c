/* The labels of sync objects. Reports pool the objects that share one. That is meant for those that
 * one line of code made, and for one variable in several processes: addresses differ between runs,
 * and a thousand rows for the locks of one table would hide what they cost together. */
#include "base/memory.h"
#include "base/text.h"
#include "profile/load/load.h"
#include "profile/places.h"

#include <inttypes.h>

static const char *const kind_titles[SYNC_KIND_COUNT] = {
    [SYNC_USER] = "Object",
    [SYNC_MUTEX] = "Mutex",
    [SYNC_RWLOCK] = "Read/Write Lock",
    [SYNC_SPIN_LOCK] = "Spin Lock",
    [SYNC_CONDITION] = "Condition Variable",
    [SYNC_SEMAPHORE] = "Semaphore",
    [SYNC_BARRIER] = "Barrier",
    [SYNC_ONCE] = "Once",
    [SYNC_FUTEX] = "Futex",
    [SYNC_THREAD] = "Thread",
    [SYNC_PROCESS] = "Process",
    [SYNC_SLEEP] = "Sleep",
    [SYNC_POLL] = "Poll",
    [SYNC_FILE] = "File",
    [SYNC_SOCKET] = "Socket",
    [SYNC_PIPE] = "Pipe",
    [SYNC_SIGNAL] = "Signal",
    [SYNC_KERNEL] = "Kernel",
    [SYNC_OPENMP_BARRIER] = "OpenMP Barrier",
    [SYNC_OPENMP_LOCK] = "OpenMP Lock",
    [SYNC_OPENMP_IDLE] = "OpenMP Idle",
    [SYNC_GIL] = "Python GIL",
    [SYNC_RUNTIME_IDLE] = "Runtime Idle",
};

static const struct loaded_variable *variable_of(const struct loader *loader,
                                                 const struct record_sync_object *record) {
    return loader_find_variable(loader, record->module, record->link_address);
}

/* Where the user's own code made or used the object. Its function is 0 if that is not known. */
static struct code_place place_of(const struct profile *profile,
                                  const struct profile_sync_object *object,
                                  const struct record_sync_object *record) {
    /* Without an address it stands for all sleeps, say, and its stack for the first alone. */
    bool has_place = object->address || *record->type || object->kind >= SYNC_OPENMP_BARRIER;
    return code_place_of_user(profile, has_place ? object->stack : 0);
}

static void append_place(const struct profile *profile, struct code_place place, bool is_made,
                         struct buffer *label) {
    buffer_printf(label, " %s in %s", is_made ? "made" : "used",
                  profile_function_name(profile, place.function));
    if (place.line)
        buffer_printf(label, " at %s:%u",
                      profile_string(profile, profile->files.items[place.file].name), place.line);
}

static void append_identity(const struct loader *loader, const struct profile_sync_object *object,
                            const struct record_sync_object *record, struct code_place place,
                            struct buffer *label) {
    const struct profile *profile = loader->profile;
    const struct loaded_variable *variable = variable_of(loader, record);
    AUTO(arena) struct arena arena = {0};
    if (*record->name)
        buffer_printf(label, " %s", record->name);
    else if (variable)
        buffer_printf(label, " %s", loader_spell_variable(loader, variable->part, &arena));
    else if (place.function)
        append_place(profile, place, record->was_made_there, label);
    else if (record->module)
        buffer_printf(label, " in %s at 0x%" PRIx64,
                      profile_string(profile, profile->modules.items[record->module].name),
                      record->link_address);
    else if (object->address && (object->kind == SYNC_USER || !*record->type))
        buffer_printf(label, " 0x%" PRIx64, object->address);
}

/* Where no hook has joined them, the parts of that lock are the only things that threads wait for
 * in this variable. It is exported, so a stripped interpreter has it too. */
static bool is_part_of_gil(const struct profile *profile,
                           const struct profile_sync_object *object) {
    static const char runtime[] = "_PyRuntime";
    const char *name = profile_string(profile, object->variable);
    return object->kind != SYNC_USER && object->kind != SYNC_SEMAPHORE &&
           text_starts_with(name, runtime);
}

void loader_name_sync_objects(struct loader *loader) {
    struct profile *profile = loader->profile;
    AUTO(buffer) struct buffer label = {0};
    for (size_t i = 1; i < loader->sync_objects.count; i++) {
        const struct record_sync_object *record = &loader->sync_objects.items[i];
        struct profile_sync_object *object = &profile->sync_objects.items[i];
        if (!record->id)
            continue;
        const struct loaded_variable *variable = variable_of(loader, record);
        object->variable = variable ? variable->part.name : 0;
        if (is_part_of_gil(profile, object))
            object->kind = SYNC_GIL;
        label.size = 0;
        buffer_append_string(&label, *record->type ? record->type : kind_titles[object->kind]);
        if (object->kind != SYNC_GIL) {
            struct code_place place = place_of(profile, object, record);
            append_identity(loader, object, record, place, &label);
            object->file = place.file;
            object->line = place.line;
        }
        object->label = interner_add_string(&profile->strings, buffer_string(&label));
    }
}
