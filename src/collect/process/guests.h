/* How a language's runtime takes part in a walk. A `runtime` serves a whole collection, and has a
 * `guest` in each process that holds it. A guest steps out of its own frames, and names them. */
#pragma once

#include "collect/process/modules.h"

struct process;

struct guest_frame {
    uint64_t address;  /* as in a location: within the call, unless the frame is the innermost */
    uint64_t clock_ns; /* of the sample, since code changes; 0 means now */
    /* All three are NULL where only the address is known. */
    const struct unwind_place *place;
    const struct unwind_target *target;       /* it reads the stack as it was */
    const struct unwind_registers *registers; /* of the sample, and so of the innermost frame */
};

/* A thread that was seen blocked in the system call. */
struct guest_futex {
    uint32_t thread, stack; /* ids of the trace */
    uint64_t address;
    uint32_t operation;
};

/* The first member of each guest's own struct. It is asked about code without an ELF file. */
struct guest {
    /* Optional: adds the frame inside `*stack`. False if it does not know the code. */
    bool (*push)(struct guest *guest, const struct guest_frame *frame, uint32_t *stack);
    void (*free)(struct guest *guest);
    /* Optional: as `step_generated` of an `unwind_target`. */
    enum unwind_verdict (*step)(struct guest *guest, const struct unwind_target *target,
                                uint64_t clock_ns, struct unwind_place *place);
    /* Optional: whether it is to be asked about this code of an ELF file too. */
    bool (*claims)(struct guest *guest, const struct module *module, uint64_t address);
    bool needs_agent; /* its frames can only be read in place, so the threads are to do that */
    /* Optional, both or none: whether a futex that is waited for there stands for something of the
     * runtime's, and while the wait lasts, for which sync object. */
    bool (*owns_futex)(struct guest *guest, uint32_t user_stack);
    uint32_t (*name_futex)(struct guest *guest, const struct guest_futex *futex);
    /* Optional: whether the stack is that of a thread that only serves the runtime. Its waits are
     * then all for one object, "NAME Idle". */
    bool (*is_servant)(struct guest *guest, uint32_t stack);
    const char *name;
};

struct runtime {
    void *context;
    /* Whether the module is the runtime's own, such as libjvm.so. It is asked once for each. A
     * runtime without it enters every process, with no `home` and no `code`. */
    bool (*is_home)(void *context, const struct module *module);
    /* Called once for a process, before its first stack after `code` was mapped. May give NULL. */
    struct guest *(*enter)(void *context, const struct process *process, struct module *home,
                           const struct range *code);
};

enum { RUNTIME_LIMIT = 8 };

/* Those of a collection. Where two know an address, the one that was added first names it. */
struct runtimes {
    struct runtime items[RUNTIME_LIMIT];
    size_t count;
};

/* Before the first stack. A guest may outlive its runtime's `context`, but is then only freed. */
void runtimes_add(struct runtimes *runtimes, struct runtime runtime);

/* A bit for each runtime whose home the module is. */
uint32_t runtimes_at_home(const struct runtimes *runtimes, struct module *module);

/* Those of a process. Starts zeroed; a forked process gets its own. */
struct guests {
    struct guest *items[RUNTIME_LIMIT]; /* by runtime; NULL where it has none */
    uint32_t entered;                   /* a bit for each runtime */
    bool has_home;                      /* a runtime's own module is in the process */
    bool has_claims;                    /* some guest `claims` code of ELF files */
    size_t runtime_count;               /* when they were last looked for */
    bool is_current;                    /* no code was mapped since they were last looked for */
};

void guests_deinit(struct guests *guests);

static inline bool guests_are_current(const struct guests *guests,
                                      const struct runtimes *runtimes) {
    return guests->is_current && guests->runtime_count == runtimes->count;
}

/* Has the runtimes enter the process that are new to it. */
void guests_update(const struct runtimes *runtimes, const struct modules *modules,
                   struct process *process);

#define guests_each(guest, guests)                                                                 \
    for (struct guest *const *guest##_slot = (guests)->items, *guest;                              \
         guest##_slot < (guests)->items + RUNTIME_LIMIT; guest##_slot++)                           \
        if ((guest = *guest##_slot))

/* The one that `owns_futex`, or NULL. */
struct guest *guests_find_futex_owner(const struct guests *guests, uint32_t user_stack);

/* What the loader added to the link-time addresses of a module, of which `code` is a mapping. */
uint64_t module_load_bias(const struct module *module, const struct range *code);
