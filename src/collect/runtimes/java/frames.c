#include "collect/runtimes/java/frames.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "collect/runtimes/access.h"
#include "collect/runtimes/java/names.h"
#include "collect/runtimes/java/step.h"

#include <fcntl.h>

#define PRECISE_FLAG "DebugNonSafepoints"

enum note { NOTE_UNKNOWN, NOTE_COARSE, NOTE_COUNT };

struct java_source {
    struct source source;
    struct session *session;
    bool may_set_flag;
    bool has_noted[NOTE_COUNT];
    VECTOR(pid_t) starting; /* whose VMs are not yet ready to be read */
    size_t runtime_index;
    struct access_policy policy;
};

struct java_guest {
    struct guest guest;
    struct java_source *java;
    enum hotspot_state state;
    struct java_cache cache;
    struct java_names names;
    struct access access;
};

static void note_once(struct java_source *java, enum note note, struct error *trouble) {
    AUTO(error) struct error *error = trouble;
    if (!java->has_noted[note])
        session_warn(java->session, MOVE(error));
    java->has_noted[note] = true;
}

static bool read_file(void *fd, uint64_t address, void *out, size_t size) {
    return pread(*(int *)fd, out, size, (off_t)address) == (ssize_t)size;
}

/* A pid may pass to another program at any moment, but this file stays with the memory that it was
 * opened on. So the flag is looked up again through it, and the byte is written where it was read.
 */
static bool set_flag(const struct java_guest *guest) {
    AUTO(free) char *path = string_format("/proc/%d/mem", guest->cache.pid);
    AUTO(fd) int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || !procfs_descends_from(guest->cache.pid, getpid()))
        return false;
    struct hotspot_vm vm = guest->cache.vm;
    vm.library.memory = (struct runtime_memory){&fd, read_file};
    struct hotspot_flag flag = hotspot_find_flag(&vm, PRECISE_FLAG);
    return flag.address && flag.is_default &&
           pwrite(fd, &(bool){true}, 1, (off_t)flag.address) == 1;
}

/* Without the flag, compilers say only at calls and safepoints where they stand in the source. It
 * changes no code that they make, and each compilation reads it once, as it begins. */
static void ask_for_precise_lines(struct java_guest *guest) {
    struct hotspot_flag flag = hotspot_find_flag(&guest->cache.vm, PRECISE_FLAG);
    if (flag.is_on || !flag.address || (guest->java->may_set_flag && set_flag(guest)))
        return;
    /* A process that has just ended refuses nothing. */
    if (!procfs_is_alive(guest->cache.pid))
        return;
    note_once(guest->java, NOTE_COARSE,
              error_hint(error_new(ERROR_FAILED,
                                   "in compiled Java code, the time of a line or an inlined "
                                   "method is charged to the next call or safepoint"),
                         "start java with -XX:+UnlockDiagnosticVMOptions -XX:+" PRECISE_FLAG
                         ", or launch it with Attune and without -no-agent"));
}

static bool is_ready(struct java_guest *guest) {
    if (guest->state != HOTSPOT_STARTING)
        return guest->state == HOTSPOT_READY;
    struct hotspot_vm *vm = &guest->cache.vm;
    guest->state = hotspot_open(vm);
    if (guest->state == HOTSPOT_UNKNOWN)
        note_once(guest->java, NOTE_UNKNOWN,
                  error_hint(error_new(ERROR_FAILED,
                                       "Java methods have no names, as Attune does not know the "
                                       "structures of this JVM (version %u)",
                                       vm->version),
                             "use OpenJDK 17, 21 or 25"));
    if (guest->state != HOTSPOT_READY)
        return false;
    ask_for_precise_lines(guest);
    java_sources_init(&guest->names.sources, guest->cache.pid);
    return true;
}

static struct java_frame frame_at(struct java_guest *guest, const struct unwind_target *target,
                                  uint64_t clock_ns, struct unwind_place place) {
    struct java_frame frame = {&guest->cache, target, clock_ns ?: clock_now_ns(), place};
    /* "Now" is later for each frame of a walk, but not so much that all need a new look. */
    if (!clock_ns && frame.clock_ns - guest->cache.round_ns < NS_PER_MS)
        frame.clock_ns = guest->cache.round_ns;
    java_cache_advance(&guest->cache, frame.clock_ns);
    return frame;
}

static enum unwind_verdict step(struct guest *base, const struct unwind_target *target,
                                uint64_t clock_ns, struct unwind_place *place) {
    struct java_guest *guest = (struct java_guest *)base;
    /* Java code uses the frame pointer for data, so following that would skip callers. */
    if (!is_ready(guest))
        return guest->state == HOTSPOT_STARTING ? UNWIND_UNKNOWN : UNWIND_STUCK;
    if (!hotspot_heap_of(&guest->cache.vm, place->pc))
        return UNWIND_UNKNOWN;
    struct java_frame frame = frame_at(guest, target, clock_ns, *place);
    return java_frame_locate(&frame) && java_frame_caller(&frame, place) ? UNWIND_STEPPED
                                                                         : UNWIND_STUCK;
}

static bool push(struct guest *base, const struct guest_frame *asked, uint32_t *stack) {
    struct java_guest *guest = (struct java_guest *)base;
    if (!is_ready(guest) || !hotspot_heap_of(&guest->cache.vm, asked->address))
        return false;
    struct managed *managed = guest->names.managed;
    struct java_frame frame = frame_at(guest, asked->target, asked->clock_ns,
                                       asked->place ? *asked->place : (struct unwind_place){0});
    uint64_t address = asked->address;
    if (!asked->place || frame.place.pc - address > 1) {
        frame.code = java_code_at(frame.cache, address, frame.clock_ns);
    } else if (java_frame_locate(&frame)) {
        address = frame.place.pc - !frame.place.is_interrupted;
        uint32_t line;
        struct java_method *method =
            frame.code->blob.kind == BLOB_INTERPRETER ? java_frame_method(&frame, &line) : NULL;
        if (method) {
            *stack =
                managed_push(managed, *stack, java_site_of_method(&guest->names, method), line);
            return true;
        }
        /* The VM's way into Java says nothing that its caller, JavaCalls, does not. */
        if (asked->place->pc == guest->cache.vm.call_stub_return && !frame.place.is_interrupted)
            return true;
    }
    struct managed_site site = frame.code
                                   ? java_site_of_code(&guest->names, frame.code, frame.clock_ns)
                                   : (struct managed_site){0};
    if (site.module)
        *stack = managed_push(managed, *stack, site, address);
    return site.module;
}

static void free_guest(struct guest *base) {
    struct java_guest *guest = (struct java_guest *)base;
    java_cache_deinit(&guest->cache);
    java_sources_deinit(&guest->names.sources);
    free(guest);
}

static bool is_home(void *context, const struct module *module) {
    (void)context;
    return strcmp(basename(module->record.path), "libjvm.so") == 0 &&
           elf_image_export(&module->file.image, "gHotSpotVMStructs");
}

static struct guest *enter(void *context, const struct process *process, struct module *home,
                           const struct range *code) {
    struct java_source *java = context;
    struct java_guest *guest = NEW(struct java_guest);
    *guest = (struct java_guest){
        {push, free_guest, step},
        java,
        HOTSPOT_STARTING,
        {process->pid,
         {{access_memory(&guest->access), &home->file.image, module_load_bias(home, code)}}},
        {&java->session->walker.managed, &guest->cache},
        {&java->policy, process->pid},
    };
    if (!procfs_read_owner(process->pid, &guest->names.uid, &guest->names.gid)) {
        free(guest);
        return NULL;
    }
    vector_push(&java->starting, process->pid);
    return &guest->guest;
}

/* The flag is to be set before the compilers start, and so before a sample meets Java code. */
static void drain(struct source *source) {
    struct java_source *java = (struct java_source *)source;
    size_t kept = 0;
    vector_each (pid, &java->starting) {
        const struct process *process = tasks_process(&java->session->tasks, *pid);
        struct java_guest *guest =
            process ? (struct java_guest *)process->guests.items[java->runtime_index] : NULL;
        if (guest && !is_ready(guest) && guest->state == HOTSPOT_STARTING)
            java->starting.items[kept++] = *pid;
    }
    java->starting.count = kept;
}

static void free_source(struct source *source) {
    vector_deinit(&((struct java_source *)source)->starting);
    free(source);
}

struct source *java_frames_open(struct session *session, bool may_set_flag) {
    struct java_source *java = NEW(struct java_source);
    *java = (struct java_source){{drain, .free = free_source},
                                 session,
                                 may_set_flag,
                                 .runtime_index = session->walker.runtimes.count,
                                 .policy = {session, "Java methods"}};
    runtimes_add(&session->walker.runtimes, (struct runtime){java, is_home, enter});
    return &java->source;
}
