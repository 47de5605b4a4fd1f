/* The calls that steer the collection, and those about the calling thread. */
#include "names.h"

enum { STEERING_TRIES = 200 };

/* Losing one of these would falsify all that follows, so they alone wait a little for room. */
static void steer(enum itt_message kind) {
    ENTER(thread);
    for (int i = 0; i < STEERING_TRIES && thread_is_live(thread) && channel_is_open(); i++) {
        struct itt_moment *room = channel_try_reserve(&thread->writer, kind, sizeof *room);
        if (room) {
            *room = (struct itt_moment){thread_clock_ns(&thread->clock)};
            channel_commit(&thread->writer);
            return;
        }
        SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    channel_count_dropped();
}

void itt_pause(void) { steer(ITT_PAUSE); }

void itt_resume(void) { steer(ITT_RESUME); }

void itt_detach(void) { steer(ITT_DETACH); }

void itt_pause_scoped(int scope) {
    if (scope & ITT_SCOPE_HOST)
        itt_pause();
}

void itt_resume_scoped(int scope) {
    if (scope & ITT_SCOPE_HOST)
        itt_resume();
}

int itt_thr_name_set(const char *text, int length) {
    ENTER(thread);
    if (!thread)
        return 0;
    thread->name = name_of_part(text, length > 0 ? (size_t)length : ITT_MAX_TEXT);
    if (thread_is_live(thread))
        thread->is_announced &= thread_send_moment(thread, ITT_THREAD, thread->name);
    return 0;
}

void itt_thread_set_name(const char *text) { itt_thr_name_set(text, 0); }

void itt_thread_ignore(void) {
    ENTER(thread);
    if (!thread)
        return;
    thread->is_ignored = true;
    if (thread_is_live(thread))
        thread->is_announced &= thread_send_moment(thread, ITT_IGNORE, NULL);
}

void itt_thr_ignore(void) { itt_thread_ignore(); }
