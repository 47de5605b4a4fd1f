/* Cuts one thread's life into the parts in which it made no progress. Its events come in order of
 * time, as clock readings. The parts of a hooked call are held until it returns, since who is to
 * blame for them is learned later. */
#pragma once

#include "collect/waits/outlet.h"
#include "collect/waits/switch_cost.h"

enum whereabouts {
    WHEREABOUTS_UNKNOWN, /* there are no switches, none yet, or some were lost */
    WHEREABOUTS_RUNNING,
    WHEREABOUTS_BLOCKED,
    WHEREABOUTS_PREEMPTED,
};

/* Who let go, and when. With `clock_ns` 0 nobody did. */
struct blame {
    uint32_t thread, stack;
    uint64_t clock_ns;
};

/* What a thread waits for, and where. */
struct wait_site {
    uint32_t object, stack;
    enum sync_kind kind;
};

struct wait_part {
    struct record_wait wait;
    struct blame blame;
    bool is_rough; /* no switch showed it, so the thread may have run in it */
};

/* Waits that differ in length by less than a factor of 4 are of one class. */
enum { WAIT_LENGTH_CLASSES = 8 };
enum { WAIT_MOST_HOLDS = 16, WAIT_RECENT_SAMPLES = 16 };

struct waiter {
    uint32_t thread;
    enum whereabouts whereabouts;
    uint32_t sample_stack;                            /* the latest */
    struct blame recent_samples[WAIT_RECENT_SAMPLES]; /* outside calls, in a ring */
    uint32_t sample_count;
    bool has_idled, has_awaited_condition; /* in any call so far */
    struct {
        struct wait_site site;
        uint32_t depth; /* 0 outside a call */
        uint64_t begin_ns;
        struct blame blame;       /* the latest */
        uint64_t ran_ns, spun_ns; /* without switches: its CPU time, and what is written of it */
        bool has_ticked;
        uint32_t held[WAIT_MOST_HOLDS], held_count; /* the locks that it keeps meanwhile */
    } call;
    struct {
        struct wait_site site;
        uint64_t clock_ns; /* 0 if there was none in this wait */
    } glimpse;

    /* Private. */
    struct wait_outlet *outlet;
    struct switch_cost *cost;
    uint64_t since_ns; /* all before this is in parts */
    VECTOR(struct wait_part) parts;
    size_t blamed_count;
    bool is_counted, is_preemption_counted; /* the present wait */
    bool was_cut;
    uint64_t switched_ns;
    struct wait_site switch_site;
    struct blame wake;
    struct wait_site glimpsed[WAIT_LENGTH_CLASSES];
    uint64_t switching_ns, switching_clock_ns; /* CPU time that is not yet in a sample */
    int64_t unexplained_ns; /* without switches: wall time that is neither CPU time nor a part */
    uint64_t explained_ns;  /* up to when that is written */
    int64_t uncounted;      /* the kernel's count of its blocks, less that of the written waits */
    uint64_t counted_ns;
};

void waiter_init(struct waiter *waiter, uint32_t thread, uint64_t begin_ns,
                 struct wait_outlet *outlet, struct switch_cost *cost);
void waiter_deinit(struct waiter *waiter);

/* As in waits.h. */
void waiter_switch_out(struct waiter *waiter, uint64_t clock_ns, bool was_preempted,
                       struct wait_site site);
void waiter_wake(struct waiter *waiter, struct blame waker);
void waiter_sample(struct waiter *waiter, uint64_t clock_ns, uint32_t stack);
void waiter_glimpse(struct waiter *waiter, uint64_t clock_ns, struct wait_site site);
void waiter_count_blocks(struct waiter *waiter, uint64_t clock_ns, uint64_t count);
void waiter_charge(struct waiter *waiter, uint64_t clock_ns, uint64_t ran_ns);
void waiter_steal(struct waiter *waiter, uint64_t clock_ns, uint64_t stolen_ns);
void waiter_lose_track(struct waiter *waiter, uint64_t clock_ns);
void waiter_switch_in(struct waiter *waiter, uint64_t clock_ns);

/* Of the outermost call. Parts that are not blamed by its end go to the latest blame. */
void waiter_enter(struct waiter *waiter, uint64_t clock_ns, struct wait_site site);
void waiter_leave(struct waiter *waiter, uint64_t clock_ns, uint64_t ran_ns, bool was_cancelled);

/* Blames what has no blame yet of the present wait, up to `clock_ns`. */
void waiter_blame(struct waiter *waiter, uint64_t clock_ns, struct blame blame);

/* Writes what it holds, if that goes back further than `patience_ns`. */
void waiter_settle(struct waiter *waiter, uint64_t clock_ns, uint64_t patience_ns);

/* The thread or the recording has ended. */
void waiter_end(struct waiter *waiter, uint64_t clock_ns);
