#include "collect/space/programs.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/agent/obstacle.h"
#include "collect/space/history.h"
#include "wire/blocks.h"

extern const struct bytes embedded_blocks;

#define LONGEST_FORK_NS (5 * NS_PER_S) /* after that, a child that has not spoken never will */

struct program {
    pid_t pid;
    uint64_t begin_ns;         /* 0 until it has said so */
    uint64_t heard_ns, end_ns; /* of its latest news; and when it was found to have ended, or 0 */
    bool awaits_bequest;
    struct program *earlier; /* with that pid */
    struct hooked_process *hooked;
    uint64_t dropped_count;
    struct history history;
};

/* What a parent had when it forked. */
struct bequest {
    uint64_t clock_ns;
    struct program *parent; /* NULL once `holdings` are taken from it */
    struct holdings holdings;
};

struct programs {
    struct interner *names;
    struct source *hooked;
    VECTOR(struct program *) all;
    struct map latest;               /* by pid */
    VECTOR(struct bequest) bequests; /* in order of time */
    uint64_t gathered_ns, gathered_before_ns;
    bool fell_behind;
    enum allocator_obstacle obstacle;
};

static struct program *program_of(struct programs *programs, struct hooked_process *process) {
    if (process->state)
        return process->state;
    struct program *program = process->state = NEW(struct program);
    *program = (struct program){process->pid, .hooked = process,
                                .earlier = map_get_pointer(&programs->latest, process->pid)};
    map_put_pointer(&programs->latest, process->pid, program);
    vector_push(&programs->all, program);
    return program;
}

static struct lane *lane_of(struct program *program, struct hooked_thread *thread) {
    return thread->state = thread->state ?: history_add_lane(&program->history);
}

static void add_news(struct program *program, struct hooked_thread *thread,
                     struct cursor *payload) {
    static const enum change_kind kinds[NEWS_KIND_COUNT] = {
        [NEWS_ALLOCATED] = CHANGE_ALLOCATED,     [NEWS_FREED] = CHANGE_FREED,
        [NEWS_PAGE_UNSURE] = CHANGE_PAGE_UNSURE, [NEWS_MAPPED] = CHANGE_MAPPED,
        [NEWS_UNMAPPED] = CHANGE_UNMAPPED,       [NEWS_REMAPPED] = CHANGE_REMAPPED,
    };
    struct lane *lane = lane_of(program, thread);
    struct blocks_news news = {0};
    for (; cursor_left(payload) >= sizeof news; cursor_skip(payload, sizeof(struct wire_message))) {
        cursor_copy(payload, &news, sizeof news);
        if (news.kind < NEWS_KIND_COUNT)
            vector_push(&lane->changes,
                        (struct change){news.clock_ns, news.address, news.size,
                                        hooked_stack(thread, news.stack), kinds[news.kind]});
    }
    program->heard_ns = MAX(program->heard_ns, news.clock_ns);
}

static void add_file(struct programs *programs, struct program *program,
                     struct hooked_thread *thread, struct cursor *payload) {
    struct blocks_news news;
    cursor_copy(payload, &news, sizeof news);
    struct bytes rest = cursor_bytes(payload, cursor_left(payload));
    AUTO(free) char *path = memory_copy(rest.data, rest.size);
    struct lane *lane = lane_of(program, thread);
    vector_push(&lane->changes,
                (struct change){news.clock_ns, news.address, news.size,
                                place_name(programs->names, path), CHANGE_MAPPED_NAMED});
}

static void begin(struct programs *programs, struct program *program, struct cursor *payload) {
    struct blocks_beginning in;
    cursor_copy(payload, &in, sizeof in);
    program->begin_ns = in.clock_ns;
    program->heard_ns = MAX(program->heard_ns, in.clock_ns);
    program->awaits_bequest = in.is_fork;
    if (in.obstacle != ALLOCATOR_IS_HOOKED)
        programs->obstacle = in.obstacle;
}

static void add_bequest(struct programs *programs, struct program *parent, uint64_t clock_ns) {
    if (clock_ns > clock_now_ns()) /* it would outlast its parent */
        return;
    size_t index = programs->bequests.count;
    vector_resize(&programs->bequests, index + 1);
    struct bequest *bequests = programs->bequests.items;
    for (; index > 0 && bequests[index - 1].clock_ns > clock_ns; index--)
        bequests[index] = bequests[index - 1];
    bequests[index] = (struct bequest){clock_ns, parent};
}

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct programs *programs = context;
    struct program *program = program_of(programs, thread->process);
    if (kind == BLOCKS_NEWS)
        add_news(program, thread, payload);
    else if (kind == BLOCKS_MAPPED_FILE)
        add_file(programs, program, thread, payload);
    else if (kind == BLOCKS_BEGAN)
        begin(programs, program, payload);
    else if (kind == BLOCKS_FORKING)
        add_bequest(programs, program, cursor_u64(payload));
    else if (kind == BLOCKS_CONGESTED)
        programs->fell_behind = true;
}

static void on_thread_ended(void *context, struct hooked_thread *thread, uint64_t clock_ns) {
    (void)context, (void)clock_ns;
    if (thread->state)
        ((struct lane *)thread->state)->is_closed = true;
}

/* Whatever was dropped since the last look is later than the gathering before this one. */
static void look_for_loss(struct programs *programs, struct program *program) {
    if (!program->hooked || hooked_dropped_count(program->hooked) == program->dropped_count)
        return;
    program->dropped_count = hooked_dropped_count(program->hooked);
    history_lose(&program->history, programs->gathered_before_ns, clock_now_ns());
    programs->fell_behind = true;
}

static void on_process_ended(void *context, struct hooked_process *process) {
    struct program *program = program_of(context, process);
    look_for_loss(context, program);
    program->hooked = NULL;
    program->end_ns = clock_now_ns();
}

static void on_drained(void *context) {
    struct programs *programs = context;
    vector_each (program, &programs->all)
        look_for_loss(programs, *program);
}

static void on_stopped(void *context, uint64_t dropped_count) {
    ((struct programs *)context)->fell_behind |= dropped_count > 0;
}

static void inherit(struct programs *programs, struct program *child) {
    for (size_t i = 0; child->awaits_bequest && i < programs->bequests.count; i++) {
        struct bequest *bequest = &programs->bequests.items[i];
        if (bequest->clock_ns != child->begin_ns || bequest->parent)
            continue;
        holdings_deinit(&child->history.holdings);
        child->history.holdings = bequest->holdings;
        *bequest = (struct bequest){0};
        break;
    }
    child->awaits_bequest = false;
}

static void fork_until(struct programs *programs, uint64_t clock_ns) {
    vector_each (bequest, &programs->bequests) {
        if (bequest->clock_ns > clock_ns)
            break;
        struct program *parent = MOVE(bequest->parent);
        if (!parent)
            continue;
        inherit(programs, parent);
        history_advance(&parent->history, bequest->clock_ns);
        bequest->holdings = holdings_copy(&parent->history.holdings);
    }
}

struct place programs_find(struct programs *programs, struct program_moment moment,
                           uint64_t address) {
    struct program *program = map_get_pointer(&programs->latest, moment.pid);
    while (program && program->begin_ns > moment.clock_ns)
        program = program->earlier;
    /* One that has been silent since an exec was replaced by a program without the library. */
    if (!program || program->heard_ns < moment.exec_ns)
        return (struct place){0};
    fork_until(programs, moment.clock_ns);
    inherit(programs, program);
    return history_find(&program->history, address, moment.clock_ns);
}

static void free_program(struct program *program) {
    history_deinit(&program->history);
    free(program);
}

static void forget_program(struct programs *programs, struct program *program) {
    struct program *later = map_get_pointer(&programs->latest, program->pid);
    if (later == program)
        map_remove(&programs->latest, program->pid);
    for (; later; later = later->earlier)
        if (later->earlier == program)
            later->earlier = NULL;
    free_program(program);
}

void programs_advance(struct programs *programs, uint64_t clock_ns) {
    fork_until(programs, clock_ns);
    size_t kept_count = 0;
    vector_each (each, &programs->all) {
        struct program *program = *each;
        if (program->begin_ns <= clock_ns)
            inherit(programs, program);
        if (program->end_ns && program->end_ns < clock_ns) {
            forget_program(programs, program);
            continue;
        }
        history_advance(&program->history, clock_ns);
        history_tidy(&program->history);
        programs->all.items[kept_count++] = program;
    }
    programs->all.count = kept_count;
    kept_count = 0;
    vector_each (bequest, &programs->bequests) {
        if (bequest->clock_ns + LONGEST_FORK_NS > clock_ns)
            programs->bequests.items[kept_count++] = *bequest;
        else
            holdings_deinit(&bequest->holdings);
    }
    programs->bequests.count = kept_count;
}

void programs_gather(struct programs *programs) {
    programs->gathered_before_ns = programs->gathered_ns;
    programs->gathered_ns = clock_now_ns();
    programs->hooked->gather(programs->hooked);
}

void programs_drain(struct programs *programs) { programs->hooked->drain(programs->hooked); }
void programs_settle(struct programs *programs) { programs->hooked->settle(programs->hooked); }
void programs_stop(struct programs *programs) { programs->hooked->stop(programs->hooked); }

struct error *programs_trouble(const struct programs *programs) {
    if (programs->obstacle != ALLOCATOR_IS_HOOKED)
        return error_wrap(obstacle_to_allocator(programs->obstacle), "a program went unseen");
    if (!programs->fell_behind)
        return NULL;
    return error_hint(
        error_new(ERROR_FAILED, "blocks came and went faster than Attune could follow"),
        "leave Attune a CPU of its own, or leave out small blocks with "
        "`-knob mem-object-size-min-thres=1024`");
}

bool programs_has_heard(const struct programs *programs, pid_t pid, uint64_t exec_ns) {
    const struct program *program = map_get_pointer(&programs->latest, pid);
    return program && program->heard_ns >= exec_ns;
}

static void on_free(void *context) {
    struct programs *programs = context;
    vector_each (program, &programs->all)
        free_program(*program);
    vector_deinit(&programs->all);
    map_deinit(&programs->latest);
    vector_each (bequest, &programs->bequests)
        holdings_deinit(&bequest->holdings);
    vector_deinit(&programs->bequests);
    free(programs);
}

void programs_free(struct programs *programs) { programs->hooked->free(programs->hooked); }

struct error *programs_new(struct session *session, struct target *target, uint64_t smallest_size,
                           struct interner *names, struct programs **out) {
    AUTO(free) struct programs *programs = NEW(struct programs);
    programs->names = names;
    TRY(hooked_source_open(session, target,
                           (struct hooked_library){BLOCKS_LIBRARY, BLOCKS_VARIABLE, embedded_blocks,
                                                   smallest_size, .goes_first = true},
                           (struct hooked_listener){
                               programs, on_message, on_thread_ended, on_process_ended, on_stopped,
                               on_free, .drained = on_drained, .series_kind = BLOCKS_NEWS},
                           &programs->hooked));
    *out = MOVE(programs);
    return NULL;
}
