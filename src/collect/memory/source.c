#include "collect/memory/source.h"
#include "collect/hardware/bandwidth.h"
#include "collect/hardware/faults.h"
#include "collect/hardware/precise.h"

#include "base/memory.h"
#include "collect/memory/sharing.h"
#include "collect/memory/stalls.h"
#include "trace/property.h"

struct memory_source {
    struct source source;
    struct session *session;
    VECTOR(struct source *) parts; /* the space is the last */
};

static void gather(struct source *source) {
    vector_each (part, &((struct memory_source *)source)->parts)
        if ((*part)->gather)
            (*part)->gather(*part);
}

static void drain(struct source *source) {
    vector_each (part, &((struct memory_source *)source)->parts)
        (*part)->drain(*part);
}

static void settle(struct source *source) {
    vector_each (part, &((struct memory_source *)source)->parts)
        (*part)->settle(*part);
}

static void stop(struct source *source) {
    struct memory_source *memory = (struct memory_source *)source;
    vector_each (part, &memory->parts)
        (*part)->stop(*part);
    stalls_report(memory->session->stalls);
}

static void free_source(struct source *source) {
    struct memory_source *memory = (struct memory_source *)source;
    stalls_free(MOVE(memory->session->stalls));
    vector_each (part, &memory->parts)
        (*part)->free(*part);
    vector_deinit(&memory->parts);
    free(memory);
}

/* `part` may be NULL. */
static void add_part(struct memory_source *memory, struct source *part) {
    if (part)
        vector_push(&memory->parts, part);
}

struct source *memory_source_open(struct session *session, const struct collect_options *options,
                                  struct target *target) {
    struct memory_source *memory = NEW(struct memory_source);
    *memory = (struct memory_source){
        {.gather = gather, .drain = drain, .settle = settle, .stop = stop, .free = free_source},
        session};
    struct space *space = space_new(session, options, target);
    session->stalls = stalls_new(session, space);
    if (options->sampling.focus == FOCUS_ACCESSES) {
        recorder_add_property(&session->recorder, PROPERTY_ACCESSES, "1");
        add_part(memory, sharing_source_open(session, options, space));
        add_part(memory, bandwidth_source_open(session, &options->sampling, target));
        add_part(memory, fault_source_new(session, space, target, true));
        add_part(memory, precise_source_new(session, space, &options->sampling));
    } else {
        add_part(memory, fault_source_new(session, space, target, false));
    }
    add_part(memory, space_source(space));
    return &memory->source;
}
