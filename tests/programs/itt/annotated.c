/* Makes ITT calls through Intel's stub, and times itself: annotated SCENE [COUNT] */
#include "truth.h"

#include <ittnotify.h>
#include <legacy/ittnotify.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static __itt_domain *domain;
static long count;

static double now(void) { return seconds(CLOCK_MONOTONIC); }

static void begin(const char *name) {
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
}

static void end(void) { __itt_task_end(domain); }

static inline __attribute__((always_inline)) void spin(double duration) {
    for (double until = seconds(CLOCK_THREAD_CPUTIME_ID) + duration;
         seconds(CLOCK_THREAD_CPUTIME_ID) < until;)
        BURN(20000);
}

static void in_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}

VISIBLE static void *brief(void *unused) {
    __itt_thread_set_name("a brief thread with a long name");
    begin("brief");
    end();
    begin("abandoned");
    return unused;
}

/* The truth of a task lies between the time inside its calls and the time around them. */
static void nested(void) {
    double inside = 0, around = 0;
    for (int i = 0; i < 20; i++) {
        begin("outer");
        for (int j = 0; j < 3; j++)
            WALL(around, begin("inner"); WALL(inside, spin(0.002)); end());
        end();
    }
    printf("truth inside %.9f\ntruth around %.9f\n", inside, around);
    for (int i = 0; i < 30; i++)
        in_thread(brief);
    begin("unfinished");
}

static void read_clock(__itt_clock_info *info, void *data) {
    (void)data;
    *info = (__itt_clock_info){1000000, (unsigned long long)(now() * 1e6) + 5000};
}

static void *end_elsewhere(void *unused) {
    __itt_task_end_overlapped(domain, __itt_id_make(NULL, 1));
    __itt_frame_end_v3(domain, NULL);
    return unused;
}

static void kinds_of_task(void) {
    __itt_domain *other = __itt_domain_create("other"), *off = __itt_domain_create("off");
    __itt_string_handle *key = __itt_string_handle_create("size");
    off->flags = 0;
    __itt_task_begin(off, __itt_null, __itt_null, key);
    end(); /* a stray one */
    begin("described");
    __itt_metadata_add(domain, __itt_null, key, __itt_metadata_s32, 2, ((int[]){-3, 4}));
    __itt_task_begin_fn(other, __itt_null, __itt_null, (void *)brief);
    __itt_metadata_str_add(other, __itt_null, key, "large!", 5);
    end();
    __itt_task_end(other);

    __itt_clock_domain *clock = __itt_clock_domain_create(read_clock, NULL);
    unsigned long long base = clock->info.clock_base;
    __itt_task_begin_ex(domain, clock, base, __itt_null, __itt_null,
                        __itt_string_handle_create("clocked"));
    usleep(2000);
    __itt_task_end_ex(domain, clock, base + 1500);

    __itt_string_handle *name = __itt_string_handle_create("overlapped");
    __itt_task_begin_overlapped(domain, __itt_id_make(NULL, 1), __itt_null, name);
    __itt_task_begin_overlapped(domain, __itt_id_make(NULL, 2), __itt_null, name);
    __itt_metadata_add(domain, __itt_id_make(NULL, 1), key, __itt_metadata_double, 1,
                       &(double){0.5});
    __itt_frame_begin_v3(domain, NULL);
    __itt_frame_begin_v3(domain, NULL);
    in_thread(end_elsewhere);
    __itt_task_end_overlapped(domain, __itt_id_make(NULL, 2));
}

static void kinds(void) {
    __itt_string_handle *early = __itt_string_handle_create("early");
    __itt_counter level = __itt_counter_create("level", "test");
    __itt_marker(domain, __itt_null, early, __itt_scope_global);
    printf("truth same %d\n",
           __itt_domain_create("test") == domain && __itt_string_handle_create("early") == early);
    kinds_of_task();
    __itt_frame_end_v3(domain, NULL); /* a stray one */
    __itt_timestamp time = __itt_get_timestamp();
    __itt_frame_submit_v3(domain, NULL, time - 777, time);

    __itt_event paired = __itt_event_create("paired!", 6), alone = __itt_event_create("alone", 5);
    __itt_event_start(paired);
    __itt_event_start(alone);
    __itt_event_end(paired);

    __itt_counter_inc_delta(level, 10);
    __itt_counter_dec(__itt_counter_create("level", "test"));
    __itt_counter ratio = __itt_counter_create_typed("ratio", "test", __itt_metadata_float);
    __itt_counter_set_value(ratio, &(float){0.25F});

    static int lock;
    __itt_sync_create(&lock, "spin lock", "unseen", 0);
    __itt_sync_prepare(&lock);
    usleep(100);
    __itt_sync_acquired(&lock);
}

VISIBLE static void wanted(void) { spin(0.1); }

VISIBLE static void unwanted(void) {
    begin("unwanted");
    spin(0.1);
    end();
}

static void *ignored(void *unused) {
    __itt_thread_ignore();
    unwanted();
    return unused;
}

static void steered(void) {
    __itt_pause();
    unwanted();
    __itt_resume();
    begin("wanted");
    wanted();
    end();
    in_thread(ignored);
    __itt_detach();
    __itt_resume();
    unwanted();
}

static void forked(void) {
    begin("parent");
    for (int i = 0; i < 5; i++) {
        if (fork() == 0) {
            begin("child");
            end();
            end(); /* the parent's */
            _exit(0);
        }
        wait(NULL);
    }
    end();
}

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_heap(void) {
    pthread_mutex_lock(&heap_lock);
    __itt_counter_inc(__itt_counter_create("locks", "test"));
}

static void unlock_heap(void) {
    __itt_thread_set_name("unlocker");
    pthread_mutex_unlock(&heap_lock);
}

static void *use_heap(void *unused) {
    for (;; usleep(10)) {
        lock_heap();
        unlock_heap();
    }
    return unused;
}

/* The handlers are older than the collector, and wait for a thread that calls it. */
static void handlers(void) {
    pthread_atfork(lock_heap, unlock_heap, unlock_heap);
    alarm(30);
    begin("parent");
    pthread_create(&(pthread_t){0}, NULL, use_heap, NULL);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            begin("child");
            _exit(0);
        }
        wait(NULL);
    }
}

static void *begin_and_leave(void *unused) {
    __itt_frame_begin_v3(domain, NULL);
    for (int i = 1; i <= 3; i++)
        __itt_task_begin_overlapped(domain, __itt_id_make(NULL, i), __itt_null,
                                    __itt_string_handle_create("request"));
    return unused;
}

static void endless(void) {
    __itt_frame_begin_v3(domain, NULL); /* so that this thread's messages are read first */
    in_thread(begin_and_leave);
    __itt_task_end_overlapped(domain, __itt_id_make(NULL, 2));
    usleep(50000);
}

static void legacy(void) {
    __itt_frame frame = __itt_frame_create("old frames");
    __itt_frame_begin(frame);
    __itt_thr_name_set("old name!", 8); /* as a program's first call, the stub drops the length */
    begin("formatted");
    __itt_formatted_metadata_add(domain, __itt_string_handle_create("%s %d %.1f"), "a", 7, 0.5);
    end();
    __itt_frame_end(frame);
}

static void resumed(void) {
    unwanted();
    __itt_resume();
    begin("wanted");
    wanted();
    end();
}

static ucontext_t fibers[2], scheduler;

static void fiber(int number) {
    begin(number ? "second" : "first");
    swapcontext(&fibers[number], &scheduler);
    end();
}

static void *finish_fibers(void *unused) {
    begin("scheduler");
    swapcontext(&scheduler, &fibers[0]);
    usleep(2000);
    swapcontext(&scheduler, &fibers[1]);
    usleep(2000);
    end();
    return unused;
}

static void moved(void) {
    static char stacks[2][1 << 16];
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        fibers[i].uc_link = &scheduler;
        makecontext(&fibers[i], (void (*)(void))fiber, 1, i);
        swapcontext(&scheduler, &fibers[i]);
    }
    in_thread(finish_fibers);
}

static void flood(void) {
    __itt_string_handle *name = __itt_string_handle_create("tiny");
    double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < count; i++) {
        __itt_task_begin(domain, __itt_null, __itt_null, name);
        __itt_task_end(domain);
    }
    printf("truth ns %f\n", (seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / (double)count);
}

/* Tasks so short that most of their times come from the cycle counter. */
static void quick(void) {
    double inside = 0, around = 0;
    for (int i = 0; i < 10000; i++)
        WALL(around, begin("quick"); WALL(inside, BURN(3000)); end());
    printf("truth inside %.9f\ntruth around %.9f\n", inside, around);
}

static void serve(void) {
    __itt_thread_set_name("server");
    __itt_counter_inc_delta(__itt_counter_create("served", "test"), 1000000);
    puts("ready");
    fflush(stdout);
    for (pid_t parent = getppid(); getppid() == parent; usleep(2000)) {
        begin("request");
        __itt_counter_inc(__itt_counter_create("served", "test"));
        spin(0.001);
        end();
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"nested", nested},   {"kinds", kinds},   {"steered", steered},
                  {"forked", forked},   {"moved", moved},   {"flood", flood},
                  {"serve", serve},     {"quick", quick},   {"handlers", handlers},
                  {"endless", endless}, {"legacy", legacy}, {"resumed", resumed}};
    domain = __itt_domain_create("test");
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
}
