/* sharing SCENE...: two threads on two CPUs play each scene in turn. On a loaded machine they
 * seldom run at once, so a scene lasts until they have seen each other run for long enough. Its
 * truth is that time. If that takes too long, the play ends. */
#define _GNU_SOURCE
#include "truth.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { TURNS = 1000, WOVEN_COUNT = 1 << 15 };
static const double together_s = 0.2, longest_s = 3, step_s = 0.0005;

#define ALONE _Alignas(128)
struct {
    ALONE atomic_long produced;
    atomic_long consumed;
} counters;
struct {
    ALONE atomic_long produced;
    ALONE atomic_long consumed;
} padded;
struct {
    ALONE atomic_long count;
} total;
struct {
    ALONE volatile long entries[8];
} table = {{1, 2, 3, 4, 5, 6, 7, 8}};
struct {
    ALONE pthread_mutex_t lock;
    long count;
} guarded = {PTHREAD_MUTEX_INITIALIZER};
struct {
    ALONE atomic_int hits;
    volatile int epoch;
} status;
static volatile long *slots, *woven;

VISIBLE void play_counters(int self) {
    for (int i = 0; i < TURNS; i++)
        atomic_fetch_add(self ? &counters.consumed : &counters.produced, 1);
}

VISIBLE void play_padded(int self) {
    for (int i = 0; i < TURNS; i++)
        atomic_fetch_add(self ? &padded.consumed : &padded.produced, 1);
}

VISIBLE void play_total(int self) {
    for (int i = 0; i < TURNS; i++)
        atomic_fetch_add(&total.count, 1 + self);
}

VISIBLE void play_table(int self) {
    long index = self;
    for (int i = 0; i < TURNS; i++)
        index = table.entries[index % 8u];
}

VISIBLE void play_guarded(int self) {
    for (int i = 0; i < TURNS; i++) {
        while (pthread_mutex_trylock(&guarded.lock) != 0)
            continue;
        guarded.count += 1 + self;
        pthread_mutex_unlock(&guarded.lock);
    }
}

VISIBLE void play_slots(int self) {
    for (int i = 0; i < TURNS; i++)
        slots[self] += i;
}

VISIBLE void play_woven(int self) {
    for (int i = self; i < WOVEN_COUNT; i += 2)
        woven[i] += i;
}

/* The second thread writes too seldom to be sampled at it. */
VISIBLE void play_status(int self) {
    for (int i = 0; self == 0 && i < TURNS; i++)
        atomic_fetch_add(&status.hits, 1);
    if (self == 1) {
        BURN(200 * TURNS);
        status.epoch = 1;
    }
}

#define SCENE(name)                                                                                \
    { #name, play_##name }
static const struct scene {
    const char *name;
    void (*play)(int self);
} scenes[] = {SCENE(counters), SCENE(padded), SCENE(total), SCENE(table),
              SCENE(guarded),  SCENE(slots),  SCENE(woven), SCENE(status)};

static struct { ALONE atomic_long beat; } pulses[2];
static struct { ALONE _Atomic(const struct scene *) scene; } stage;

static double now_s(void) { return seconds(CLOCK_MONOTONIC); }

static void *follow(void *unused) {
    for (const struct scene *scene; (scene = stage.scene); pulses[1].beat++)
        for (double begin = now_s(); now_s() - begin < step_s / 4;)
            scene->play(1);
    return unused;
}

/* A step counts if the other thread got on during it, and this one was not preempted. */
static double lead(const struct scene *scene) {
    double seen_s = 0;
    for (double start = now_s(); seen_s < together_s && now_s() - start < longest_s;) {
        long beat = pulses[1].beat;
        double begin = now_s(), end;
        do
            scene->play(0);
        while ((end = now_s()) - begin < step_s);
        seen_s += pulses[1].beat != beat && end - begin < 3 * step_s ? end - begin : 0;
    }
    return seen_s;
}

static cpu_set_t nth_cpu(const cpu_set_t *allowed, int index) {
    cpu_set_t set;
    CPU_ZERO(&set);
    index %= CPU_COUNT(allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, allowed) && index-- == 0)
            CPU_SET(cpu, &set);
    return set;
}

VISIBLE void *make_slots(void) { return memset(aligned_alloc(128, 128), 0, 128); }
VISIBLE void *make_woven(void) { return memset(malloc(WOVEN_COUNT * 8), 0, WOVEN_COUNT * 8); }

static const struct scene *scene_named(const char *name) {
    const struct scene *scene = scenes;
    while (strcmp(scene->name, name) != 0)
        scene++;
    return scene;
}

int main(int argc, char **argv) {
    slots = make_slots();
    woven = make_woven();
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    cpu_set_t first = nth_cpu(&allowed, 0), second = nth_cpu(&allowed, 1);
    stage.scene = scene_named(argv[1]);
    pthread_t follower;
    pthread_create(&follower, NULL, follow, NULL);
    pthread_setaffinity_np(follower, sizeof second, &second);
    sched_setaffinity(0, sizeof first, &first);
    double begin = now_s();
    double seen_s = together_s;
    for (int i = 1; i < argc && seen_s >= together_s; i++) {
        stage.scene = scene_named(argv[i]);
        seen_s = lead(stage.scene);
        truth(argv[i], seen_s);
    }
    truth("elapsed", now_s() - begin);
    stage.scene = NULL;
    pthread_join(follower, NULL);
}
