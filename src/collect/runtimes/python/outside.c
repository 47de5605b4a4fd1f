#include "collect/runtimes/python/outside.h"

#include "base/memory.h"
#include "collect/procfs.h"
#include "collect/runtimes/python/codes.h"

struct python_outside {
    struct source source;
    struct session *session;
    enum python_obstacle obstacle;
    bool has_met_python, has_told;
    struct python_onlooker *onlooker; /* these two are made when they are first needed */
    struct python_sighting *sighting;
};

struct home {
    const struct module *module;
    uint64_t bias;
};

static uint64_t find_export(void *context, const char *name) {
    const struct home *home = context;
    uint64_t address = elf_image_export(&home->module->file.image, name);
    return address ? address + home->bias : 0;
}

static bool read_file(void *context, uint64_t address, void *out, size_t size) {
    const struct home *home = context;
    struct bytes bytes = elf_image_bytes_at(&home->module->file.image, address - home->bias);
    return bytes.size >= size && memcpy(out, bytes.data, size);
}

/* From the file, since the process may have ended or be closed to us. */
static enum python_support recognize(struct home home, struct python *out) {
    return python_recognize(&(struct python_exports){&home, find_export},
                            &(struct runtime_memory){&home, read_file}, out);
}

static struct error *describe_refusal(enum python_support support, uint32_t version) {
    if (support == PYTHON_FREE_THREADED)
        return error_hint(error_new(ERROR_FAILED, "it is a free-threaded build"),
                          "use the build that has a GIL");
    if (support != PYTHON_OTHER_VERSION)
        return error_hint(error_new(ERROR_FAILED, "it was built otherwise than its version is"),
                          "use an ordinary build");
    AUTO(free) char *name =
        !version ? string_format("a Python before 3.%d", PYTHON_FIRST_MINOR)
        : python_layout_of(version >> 16 & 0xff)
            ? string_format("an alpha or a beta")
            : string_format("Python %u.%u", version >> 24, version >> 16 & 0xff);
    return error_hint(
        error_new(ERROR_FAILED, "%s is not among the versions that Attune reads", name),
        "use a release from 3.%d to 3.%d", PYTHON_FIRST_MINOR, PYTHON_LAST_MINOR);
}

static bool is_home(void *context, const struct module *module) {
    struct python_outside *outside = context;
    struct python python;
    enum python_support support = recognize((struct home){module}, &python);
    if (support != PYTHON_ABSENT && support != PYTHON_SUPPORTED)
        session_warn(outside->session,
                     error_wrap(describe_refusal(support, python.version),
                                "the stacks of %s have no Python frames", module->record.path));
    return support == PYTHON_SUPPORTED;
}

static void free_guest(struct guest *guest) { free(guest); }

static struct guest *enter(void *context, const struct process *process, struct module *module,
                           const struct range *code) {
    struct python_outside *outside = context;
    struct python python;
    recognize((struct home){module, module_load_bias(module, code)}, &python);
    outside->has_met_python = true;
    struct python_guest *guest = NEW(struct python_guest);
    *guest = (struct python_guest){
        {.free = free_guest, .needs_agent = true}, python, .outside = outside};
    procfs_read_owner(process->pid, &guest->uid, &guest->gid);
    return &guest->guest;
}

const struct python_guest *python_of(struct session *session, struct process *process) {
    guests_update(&session->walker.runtimes, &session->modules, process);
    guests_each (guest, &process->guests)
        if (guest->free == free_guest)
            return (struct python_guest *)guest;
    return NULL;
}

static void tell(struct source *source) {
    static const char *const reasons[][2] = {
        [PYTHON_NO_AGENT] = {": -no-agent keeps their reader out of the program",
                             "leave that option out, or attach with -target-pid"},
        [PYTHON_WHOLE_SYSTEM] = {" in the programs that Attune did not launch",
                                 "launch the program, or attach to it with -target-pid"},
        [PYTHON_NOT_STOPPED] = {": perf events cannot copy them from an attached process",
                                "launch the program; or attach `collect hotspots` to the Python "
                                "process itself, under sudo where ptrace is restricted"},
    };
    struct python_outside *outside = (struct python_outside *)source;
    if (outside->has_told || !outside->obstacle || !outside->has_met_python)
        return;
    outside->has_told = true;
    const char *const *reason = reasons[outside->obstacle];
    session_warn(
        outside->session,
        error_hint(error_new(ERROR_FAILED, "CPU samples have no Python frames%s", reason[0]), "%s",
                   reason[1]));
}

static void free_source(struct source *source) {
    struct python_outside *outside = (struct python_outside *)source;
    free(outside->onlooker);
    free(outside->sighting);
    free(outside);
}

struct source *python_outside_open(struct session *session) {
    struct python_outside *outside = NEW(struct python_outside);
    *outside = (struct python_outside){{tell, tell, tell, free_source}, session};
    runtimes_add(&session->walker.runtimes, (struct runtime){outside, is_home, enter});
    return &outside->source;
}

void python_outside_hinder(struct source *source, enum python_obstacle obstacle) {
    ((struct python_outside *)source)->obstacle = obstacle;
}

/* Frames that all lie beyond a cut might be those of another thread. */
static bool fit(struct overlay *overlay, const struct unwind_place *places,
                struct unwind_result walk) {
    struct python_sighting *sighting = ((struct python_overlay *)overlay)->sighting;
    return sighting->count > 0 &&
           python_place_frames(sighting->frames, sighting->count, places, walk) &&
           sighting->frames[0].host < walk.count;
}

static bool push(struct overlay *overlay, size_t index, uint32_t *stack) {
    struct python_overlay *python = (struct python_overlay *)overlay;
    const struct python_sighting *sighting = python->sighting;
    struct managed *managed = &python->guest->outside->session->walker.managed;
    size_t left_before = python->left;
    while (python->left > 0 && sighting->frames[python->left - 1].host == index) {
        const struct sighted_place *place = &sighting->places[--python->left];
        struct python_definition definition = {.name = sighting->text + place->name,
                                               .file = sighting->text + place->file,
                                               .first_line = place->first_line,
                                               .uid = python->guest->uid,
                                               .gid = python->guest->gid};
        *stack = managed_push(managed, *stack, python_define(&definition, managed), place->line);
    }
    return python->left < left_before;
}

struct python_overlay python_overlay_of(const struct python_guest *guest,
                                        struct python_sighting *sighting) {
    return (struct python_overlay){{fit, push}, guest, sighting, sighting->count};
}

struct python_overlay python_overlay_now(const struct python_guest *guest, pid_t tid,
                                         uint64_t stack_pointer) {
    struct python_outside *outside = guest->outside;
    if (!outside->onlooker) {
        outside->onlooker = python_onlooker_new();
        outside->sighting = NEW(struct python_sighting);
    }
    python_look(outside->onlooker, &guest->python, (struct still_thread){tid, stack_pointer},
                outside->sighting);
    return python_overlay_of(guest, outside->sighting);
}
