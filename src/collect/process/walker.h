/* Turns what a sample caught of a thread into an interned stack. */
#pragma once

#include "collect/process/managed.h"
#include "collect/process/tasks.h"

/* An interpreter's frames, which take the place of the native ones that run them. */
struct overlay {
    /* False if they do not belong to this walk, which then stays as it is. */
    bool (*fit)(struct overlay *overlay, const struct unwind_place *places,
                struct unwind_result walk);
    /* From the root inwards: adds those that stand for a native frame, or with the index of none
     * those beyond a cut. False if there are none. */
    bool (*push)(struct overlay *overlay, size_t index, uint32_t *stack);
};

/* A complete walk that a scout made ahead of time. */
struct scouted_walk {
    uint32_t process, revision; /* it holds for as long as the process has these */
    uint32_t reach;
    uint32_t stack; /* of the outer frames, which were interned already */
    size_t new_count;
    const uint64_t *new_addresses; /* of the others, innermost first */
};

struct snapshot {
    struct unwind_registers registers; /* of user mode; none is known if the thread has left it */
    uint64_t flags;                    /* the processor's; 0 if they are not known */
    struct bytes stack;                /* from the stack pointer upwards */
    struct bytes kernel_chain;         /* 64-bit addresses, innermost first, as perf gives them */
    struct bytes linked_returns;       /* what the kernel found by following user frame pointers */
    uint64_t precise_address;          /* if not 0, it replaces a pc that has skidded past it */
    /* Whole stacks that the thread had a moment before and after, or 0. Where the copy ends too
     * soon, but shows the same function under the same callers, the rest is taken from one. */
    uint32_t nearby_stacks[2];
    /* If set, it is asked for the words that `stack` lacks. */
    bool (*read_word)(void *context, uint64_t address, uint64_t *out);
    /* If set, it is called when the walk meets unknown code. True if there may be more now. */
    bool (*find_more_code)(void *context);
    void *context;
    bool is_at_call; /* the pc is a return address less 1 */
    /* Of another walk of this stack. One that is cut and no longer than that gives no stack. */
    size_t known_frame_count;
    struct overlay *overlay;            /* or NULL */
    const struct scouted_walk *scouted; /* or NULL */
};

struct walker {
    struct recorder *recorder;
    struct modules *modules;
    struct unwind_cache cache;
    uint64_t *addresses;
    struct unwind_place *places;
    struct runtimes runtimes;
    struct managed managed;
    /* Generated code changes, so a source sets this to its sample's time; 0 means now. */
    uint64_t clock_ns;
    bool ran_off_copy; /* the last walk was cut for want of what lies above the snapshot's stack */
    size_t reach;      /* how much of that stack it needed */
    uint64_t scouted_count; /* of the walks that a scout spared it */
};

void walker_init(struct walker *walker, struct recorder *recorder, struct modules *modules);
void walker_deinit(struct walker *walker);

uint32_t walker_unwind(struct walker *walker, struct process *process,
                       const struct snapshot *snapshot);

/* The same in two steps. */
uint32_t walker_unwind_user(struct walker *walker, struct process *process,
                            const struct snapshot *snapshot);
uint32_t walker_push_kernel_frames(struct walker *walker, uint32_t stack, struct bytes chain);

/* The stack that is `parent` with one more frame inside it. */
uint32_t walker_push_frame(struct walker *walker, struct process *process, uint32_t parent,
                           uint64_t address, bool is_in_kernel);

/* A stack of one frame, for sampling without stacks. */
uint32_t walker_single_frame(struct walker *walker, struct process *process, uint64_t address,
                             bool is_in_kernel);
