#include "collect/crew.h"

#include "base/memory.h"

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct hand {
    struct crew *crew;
    pthread_t thread;
    pthread_cond_t is_needed;
};

struct crew {
    struct hand hands[CREW_LIMIT];
    size_t hired_count;   /* with the caller */
    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t is_done;
    crew_work *work;
    void *context;
    size_t hand_count, count, started_count, finished_count;
    bool is_dismissed;
};

struct crew *crew_new(void) {
    struct crew *crew = NEW(struct crew);
    *crew = (struct crew){
        .hired_count = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .is_done = PTHREAD_COND_INITIALIZER};
    return crew;
}

void crew_free(struct crew *crew) {
    pthread_mutex_lock(&crew->lock);
    crew->is_dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 1; i < crew->hired_count; i++) {
        pthread_cond_signal(&crew->hands[i].is_needed);
        pthread_join(crew->hands[i].thread, NULL);
    }
    free(crew);
}

/* With the lock held. */
static void take_part(struct crew *crew, size_t hand) {
    while (hand < crew->hand_count && crew->started_count < crew->count) {
        size_t index = crew->started_count++;
        pthread_mutex_unlock(&crew->lock);
        crew->work(crew->context, hand, index);
        pthread_mutex_lock(&crew->lock);
        if (++crew->finished_count == crew->count)
            pthread_cond_signal(&crew->is_done);
    }
}

static void *serve(void *argument) {
    struct hand *hand = argument;
    struct crew *crew = hand->crew;
    pthread_mutex_lock(&crew->lock);
    while (take_part(crew, hand - crew->hands), !crew->is_dismissed)
        pthread_cond_wait(&hand->is_needed, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void hire(struct crew *crew, size_t hand_count) {
    for (; crew->hired_count < hand_count; crew->hired_count++) {
        struct hand *hand = &crew->hands[crew->hired_count];
        *hand = (struct hand){crew, .is_needed = PTHREAD_COND_INITIALIZER};
        if (pthread_create(&hand->thread, NULL, serve, hand) != 0)
            return; /* the others do its part */
    }
}

void crew_run(struct crew *crew, size_t hand_count, size_t count, crew_work *work, void *context) {
    assert(hand_count >= 1 && hand_count <= CREW_LIMIT);
    hire(crew, hand_count);
    pthread_mutex_lock(&crew->lock);
    crew->work = work;
    crew->context = context;
    crew->hand_count = hand_count;
    crew->count = count;
    crew->started_count = crew->finished_count = 0;
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 1; i < MIN(hand_count, crew->hired_count); i++)
        pthread_cond_signal(&crew->hands[i].is_needed);
    pthread_mutex_lock(&crew->lock);
    take_part(crew, 0);
    while (crew->finished_count < count)
        pthread_cond_wait(&crew->is_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}
