#include "collect/runtimes/jit/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "collect/runtimes/jit/latecomers.h"
#include "collect/time/clocks.h"
#include "runtime/jit/formats.h"

#include <fcntl.h>

enum { DUMP, MAP, ROSTER_COUNT }; /* in order of preference */

/* A process that has run generated code. It outlives its guest, for what is written at exit. */
struct program {
    pid_t pid, inner_pid;
    struct roster rosters[ROSTER_COUNT];
    bool has_news; /* for the latecomers */
    struct latecomers latecomers;
    uint64_t read_ns;
    struct jit_guest *guest; /* NULL once that is freed */
};

struct jit_source {
    struct source source;
    struct session *session;
    struct record_clocks first_clocks;
    VECTOR(struct program *) programs;
    size_t warning_count;
};

struct jit_guest {
    struct guest guest;
    struct jit_source *jit;
    const struct process *process;
    struct program *program; /* NULL until its first generated code, and after the source's end */
    bool was_tried;
};

/* When it began, since 1970. Both that and a file's times are rounded down to a tick. */
static uint64_t start_ns_of(const struct procfs_stat *stat) {
    uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
    return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
           stat->start_tick * tick_ns - tick_ns;
}

/* The folder is held, since a container's is out of reach once its processes have ended. */
static int open_folder(pid_t pid, const char *path) {
    AUTO(free) char *whole = string_format("/proc/%d/root%s", pid, path);
    return open(whole, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static struct program *open_program(struct jit_source *jit, pid_t pid) {
    struct procfs_stat stat;
    uint32_t uid, gid;
    if (!procfs_read_stat(pid, pid, &stat) || !procfs_read_owner(pid, &uid, &gid))
        return NULL;
    struct managed *managed = &jit->session->walker.managed;
    struct program *program = NEW(struct program);
    *program =
        (struct program){pid, procfs_inner_pid(pid),
                         .latecomers = {managed, managed_module(managed, "[JIT]", uid, gid)}};
    for (size_t i = 0; i < ROSTER_COUNT; i++) {
        roster_init(&program->rosters[i], i == DUMP, jit->first_clocks);
        program->rosters[i].file =
            (struct growing_file){.folder_fd = -1, .uid = uid, .start_ns = start_ns_of(&stat)};
    }
    program->rosters[MAP].file.folder_fd = open_folder(pid, "/tmp");
    program->rosters[MAP].file.name = string_format("perf-%d.map", program->inner_pid);
    vector_push(&jit->programs, program);
    return program;
}

/* A process shows where its jitdump is by mapping it. */
static void look_for_dump(const struct jit_guest *guest) {
    struct growing_file *file = &guest->program->rosters[DUMP].file;
    if (file->name)
        return;
    AUTO(free) char *ending = string_format("/jit-%d.dump", guest->program->inner_pid);
    vector_each (range, &guest->process->code.ranges) {
        const char *path = guest->jit->session->modules.all.items[range->value]->record.path;
        const char *slash = strrchr(path, '/');
        if (!slash || strcmp(slash, ending) != 0)
            continue;
        AUTO(free) char *folder = memory_copy(path, slash + 1 - path);
        file->folder_fd = open_folder(guest->process->pid, folder);
        file->name = string_copy(slash + 1);
        return;
    }
}

static void read_files(struct program *program) {
    program->read_ns = clock_now_ns();
    for (size_t i = 0; i < ROSTER_COUNT; i++)
        program->has_news |= roster_read(&program->rosters[i]);
}

/* Anonymous memory, or such as a compiler maps twice so as not to write where it runs. */
static bool is_generated(const struct jit_guest *guest, uint64_t address) {
    const struct range *range = range_table_find(&guest->process->code, address);
    const struct module *module =
        range ? guest->jit->session->modules.all.items[range->value] : NULL;
    return module && (module->record.kind == MODULE_ANONYMOUS ||
                      (!module->file.image.file.data && strstr(module->record.path, "/memfd:")));
}

static struct jit_code *find(struct jit_guest *guest, uint64_t address, uint64_t clock_ns) {
    if (!guest->was_tried && is_generated(guest, address)) {
        guest->was_tried = true;
        if ((guest->program = open_program(guest->jit, guest->process->pid)))
            guest->program->guest = guest;
    }
    struct program *program = guest->program;
    if (program && clock_ns > program->read_ns) {
        look_for_dump(guest);
        read_files(program);
    }
    struct jit_code *code = NULL;
    for (size_t i = 0; program && !code && i < ROSTER_COUNT; i++)
        if (!program->rosters[i].is_behind)
            code = roster_find(&program->rosters[i], address, clock_ns);
    return code;
}

static bool push(struct guest *base, const struct guest_frame *frame, uint32_t *stack) {
    struct jit_guest *guest = (struct jit_guest *)base;
    const struct range *range = range_table_find(&guest->process->code, frame->address);
    if (range && guest->jit->session->modules.all.items[range->value]->file.image.file.data)
        return false; /* another guest has claimed it */
    uint64_t clock_ns = frame->clock_ns ?: clock_now_ns();
    struct jit_code *code = find(guest, frame->address, clock_ns);
    struct program *program = guest->program;
    if (!code)
        return program && is_generated(guest, frame->address) &&
               latecomers_push(&program->latecomers, frame->address, clock_ns,
                               program->rosters[DUMP].file.name, stack);
    struct managed *managed = program->latecomers.managed;
    if (!code->is_defined)
        jit_code_define(code, managed, program->latecomers.module, program->pid, &code->site);
    code->is_defined = true;
    code->sampled_ns = MAX(code->sampled_ns, clock_ns);
    *stack = managed_push(managed, *stack, code->site, frame->address);
    return true;
}

static enum unwind_verdict step(struct guest *base, const struct unwind_target *target,
                                uint64_t clock_ns, struct unwind_place *place) {
    const struct jit_code *code = find((struct jit_guest *)base, place->pc - !place->is_interrupted,
                                       clock_ns ?: clock_now_ns());
    return code && code->eh_frame.size > 0
               ? jitdump_step(buffer_bytes(&code->eh_frame), code->entry.address, code->entry.size,
                              target, place)
               : UNWIND_UNKNOWN;
}

static void free_guest(struct guest *base) {
    struct jit_guest *guest = (struct jit_guest *)base;
    if (guest->program)
        guest->program->guest = NULL;
    free(guest);
}

static struct guest *enter(void *context, const struct process *process, struct module *home,
                           const struct range *code) {
    (void)home, (void)code;
    struct jit_guest *guest = NEW(struct jit_guest);
    *guest = (struct jit_guest){{.push = push, .free = free_guest, .step = step}, context, process};
    return &guest->guest;
}

static struct error *trouble_of(const struct roster *roster) {
    const char *name = roster->file.name;
    if (roster->file.is_foreign)
        return error_hint(
            error_new(ERROR_FAILED,
                      "%s belongs to another user than its process, so it is not used", name),
            "delete it before the run");
    if (roster->is_broken || roster->damaged_count > 0)
        return error_hint(error_new(ERROR_FORMAT, "%s is damaged or too large, so %s", name,
                                    roster->is_broken ? "its rest is not used"
                                                      : "some of its entries are not used"),
                          "generated code that it would have named is [Unknown]");
    if (roster->misnamed_count > 0)
        return error_hint(error_new(ERROR_FAILED,
                                    "%s told of new code only after it had run, so %zu replaced "
                                    "functions have time that is their successors'",
                                    name, roster->misnamed_count),
                          "have the compiler flush the file after each record");
    return NULL;
}

static void free_program(struct program *program) {
    if (program->guest)
        program->guest->program = NULL;
    for (size_t i = 0; i < ROSTER_COUNT; i++)
        roster_deinit(&program->rosters[i]);
    latecomers_deinit(&program->latecomers);
    free(program);
}

static void close_program(struct jit_source *jit, struct program *program) {
    enum { WARNING_LIMIT = 4 };
    for (size_t i = 0; i < ROSTER_COUNT && jit->warning_count < WARNING_LIMIT; i++) {
        struct error *trouble = trouble_of(&program->rosters[i]);
        jit->warning_count += trouble != NULL;
        if (trouble)
            session_warn(jit->session, trouble);
    }
    free_program(program);
}

/* False if there is more to read. */
static bool name_latecomers(struct program *program) {
    if (program->guest)
        look_for_dump(program->guest);
    read_files(program);
    if (program->rosters[DUMP].is_behind || program->rosters[MAP].is_behind)
        return false;
    for (size_t i = 0; program->has_news && i < ROSTER_COUNT; i++)
        if (program->rosters[i].file.is_in_use)
            latecomers_name(&program->latecomers, &program->rosters[i],
                            program->guest ? program->pid : 0);
    program->has_news = false;
    return true;
}

static void settle(struct source *source) {
    struct jit_source *jit = (struct jit_source *)source;
    size_t kept = 0;
    vector_each (program, &jit->programs) {
        if (name_latecomers(*program) && !(*program)->guest)
            close_program(jit, *program);
        else
            jit->programs.items[kept++] = *program;
    }
    jit->programs.count = kept;
}

static void stop(struct source *source) {
    enum { READING_LIMIT = 256 }; /* the process may still be writing */
    struct jit_source *jit = (struct jit_source *)source;
    vector_each (program, &jit->programs) {
        for (int count = 0; count < READING_LIMIT && !name_latecomers(*program);)
            count++;
        close_program(jit, *program);
    }
    jit->programs.count = 0;
}

static void drain(struct source *source) { (void)source; }

static void free_source(struct source *source) {
    struct jit_source *jit = (struct jit_source *)source;
    vector_each (program, &jit->programs)
        free_program(*program);
    vector_deinit(&jit->programs);
    free(jit);
}

struct source *jit_source_new(struct session *session) {
    struct jit_source *jit = NEW(struct jit_source);
    *jit = (struct jit_source){{drain, settle, stop, free_source}, session, clocks_read()};
    runtimes_add(&session->walker.runtimes, (struct runtime){.context = jit, .enter = enter});
    return &jit->source;
}
