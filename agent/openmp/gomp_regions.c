/* The calls by which gcc's code opens regions. Each body runs inside a function of ours, which
 * tells when the thread's work began and ended. */
#include "openmp/events.h"
#include "system.h"

typedef void body_function(void *data);
int omp_get_num_threads(void);

#define SPREAD(...) __VA_ARGS__

static void begin_work(struct team *team) {
    binding_adopt(&team->binding);
    team_join(team, REAL(&team->binding, omp_get_num_threads)());
}

static void run_body(void *context) {
    struct team *team = context;
    begin_work(team);
    team->body(team->data);
    wait_begin(OPENMP_BARRIER, (struct site){0});
}

/* Replaces the body and its data, unless the team is not followed. */
static struct team *wrap(const struct binding *binding, struct site site, body_function **body,
                         void **data, enum openmp_schedule schedule) {
    struct team *team = team_open((struct opening){site, *body, schedule});
    if (team) {
        team->data = *data;
        team->binding = *binding;
        *body = run_body;
        *data = team;
    }
    return team;
}

/* The body tells whose call it is: the return address does not, after a tail call. */
#define OPENER(name, schedule, parameters, arguments, finish)                                      \
    EXPORTED void name(body_function *body, void *data, SPREAD parameters);                        \
    void name(body_function *body, void *data, SPREAD parameters) {                                \
        const struct binding binding = *binding_find((uintptr_t)body, ENTRY_##name);               \
        if (binding.runtime->is_llvm) {                                                            \
            ompt_expect((struct opening){CALLING_SITE, body, OPENMP_SCHEDULE_##schedule});         \
            REAL(&binding, name)(body, data, SPREAD arguments);                                    \
            return;                                                                                \
        }                                                                                          \
        __attribute__((unused)) struct team *team =                                                \
            wrap(&binding, CALLING_SITE, &body, &data, OPENMP_SCHEDULE_##schedule);                \
        REAL(&binding, name)(body, data, SPREAD arguments);                                        \
        finish;                                                                                    \
    }

#define PARALLEL(...) OPENER(__VA_ARGS__, team_close())
#define PARALLEL_LOOP(name, schedule)                                                              \
    PARALLEL(GOMP_parallel_loop_##name, schedule,                                                  \
             (unsigned size, long begin, long end, long step, long chunk, unsigned flags),         \
             (size, begin, end, step, chunk, flags))
#define PARALLEL_RUNTIME_LOOP(name, schedule)                                                      \
    PARALLEL(GOMP_parallel_loop_##name, schedule,                                                  \
             (unsigned size, long begin, long end, long step, unsigned flags),                     \
             (size, begin, end, step, flags))

/* Before gcc 4.9 the opener called the body itself, and then GOMP_parallel_end. */
#define START(...) OPENER(__VA_ARGS__, if (team) begin_work(team))
#define START_LOOP(name, schedule)                                                                 \
    START(GOMP_parallel_loop_##name##_start, schedule,                                             \
          (unsigned size, long begin, long end, long step, long chunk),                            \
          (size, begin, end, step, chunk))

/* Loops that are not combined with their region. They are hooked only to learn the schedule. */
#define LOOP_HOOK(name, schedule, parameters, arguments)                                           \
    EXPORTED bool name parameters;                                                                 \
    bool name parameters {                                                                         \
        team_note_schedule(OPENMP_SCHEDULE_##schedule);                                            \
        return REAL(binding_find(HOOK_CALLER.ip, ENTRY_##name), name) arguments;                   \
    }
#define LOOP(name, schedule)                                                                       \
    LOOP_HOOK(GOMP_loop_##name##_start, schedule,                                                  \
              (long begin, long end, long step, long chunk, long *from, long *to),                 \
              (begin, end, step, chunk, from, to))
#define RUNTIME_LOOP(name, schedule)                                                               \
    LOOP_HOOK(GOMP_loop_##name##_start, schedule,                                                  \
              (long begin, long end, long step, long *from, long *to),                             \
              (begin, end, step, from, to))

/* clang-format off */
PARALLEL(GOMP_parallel, UNKNOWN, (unsigned size, unsigned flags), (size, flags))
PARALLEL(GOMP_parallel_sections, SECTIONS, (unsigned size, unsigned count, unsigned flags),
         (size, count, flags))
PARALLEL_LOOPS(PARALLEL_LOOP)
PARALLEL_RUNTIME_LOOPS(PARALLEL_RUNTIME_LOOP)
PARALLEL_LOOPS(LOOP)
PARALLEL_RUNTIME_LOOPS(RUNTIME_LOOP)
START(GOMP_parallel_start, UNKNOWN, (unsigned size), (size))
START(GOMP_parallel_sections_start, SECTIONS, (unsigned size, unsigned count), (size, count))
START_LOOP(static, STATIC)
START_LOOP(dynamic, DYNAMIC)
START_LOOP(guided, GUIDED)
START(GOMP_parallel_loop_runtime_start, RUNTIME, (unsigned size, long begin, long end, long step),
      (size, begin, end, step))
/* clang-format on */

EXPORTED void GOMP_parallel_end(void);
void GOMP_parallel_end(void) {
    const struct binding binding = *binding_find(HOOK_CALLER.ip, ENTRY_GOMP_parallel_end);
    if (!binding.runtime->is_llvm)
        wait_begin(OPENMP_BARRIER, (struct site){0});
    REAL(&binding, GOMP_parallel_end)();
    if (!binding.runtime->is_llvm)
        team_close();
}

EXPORTED unsigned GOMP_parallel_reductions(body_function *body, void *data, unsigned size,
                                           unsigned flags);
unsigned GOMP_parallel_reductions(body_function *body, void *data, unsigned size, unsigned flags) {
    const struct binding binding = *binding_find((uintptr_t)body, ENTRY_GOMP_parallel_reductions);
    if (binding.runtime->is_llvm) {
        ompt_expect((struct opening){CALLING_SITE, body});
        return REAL(&binding, GOMP_parallel_reductions)(body, data, size, flags);
    }
    struct team *team = wrap(&binding, CALLING_SITE, &body, &data, OPENMP_SCHEDULE_UNKNOWN);
    if (team)
        team->first_word = *(void **)team->data;
    unsigned result = REAL(&binding, GOMP_parallel_reductions)(body, data, size, flags);
    team_close();
    return result;
}
