/* Frames, which follow one another within a domain on any threads; and events and markers. */
#include "names.h"
#include "tasks.h"

#include <string.h>

static void send_frame(struct thread *thread, struct name *domain, uint64_t begin_ns,
                       uint64_t end_ns, uint32_t ticket) {
    thread_send_interval(thread, ITT_FRAME,
                         (struct itt_interval){begin_ns, end_ns, .ticket = ticket}, domain, NULL,
                         NULL, 0);
}

static bool has_id(const struct entry *frame, const struct itt_id *id) {
    return memcmp(&frame->frame_id, id, sizeof *id) == 0;
}

void itt_frame_begin_v3(struct itt_domain *domain, const struct itt_id *id) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return;
    struct name *name = name_of_domain(domain);
    struct key key = {KEY_FRAME, thread->epoch, name};
    process_lock();
    uint64_t clock_ns = now_ns();
    struct entry *frame = table_find(key);
    bool is_repeat = frame && id && has_id(frame, id);
    if (frame && !is_repeat)
        send_frame(thread, name, frame->begin_ns, clock_ns, frame->ticket);
    frame = frame ?: table_add(key);
    if (frame && !is_repeat) {
        frame->begin_ns = clock_ns;
        frame->frame_id = id ? *id : (struct itt_id){0};
        tasks_announce_begin(thread, ITT_FRAME_BEGIN, name, frame);
    }
    process_unlock();
}

void itt_frame_end_v3(struct itt_domain *domain, const struct itt_id *id) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return;
    struct name *name = name_of_domain(domain);
    process_lock();
    struct entry *frame = table_find((struct key){KEY_FRAME, thread->epoch, name});
    if (frame && (!id || has_id(frame, id) || has_id(frame, &(struct itt_id){0}))) {
        send_frame(thread, name, frame->begin_ns, now_ns(), frame->ticket);
        table_remove(frame);
    }
    process_unlock();
}

void itt_frame_submit_v3(struct itt_domain *domain, const struct itt_id *id, uint64_t begin,
                         uint64_t end) {
    ENTER(thread);
    if (thread_is_live(thread) && begin > 0 && begin != ITT_NO_TIME)
        send_frame(thread, name_of_domain(domain), begin, end == ITT_NO_TIME ? now_ns() : end, 0);
}

struct itt_domain *itt_frame_create(const char *text) {
    return itt_domain_create(text);
}

void itt_frame_begin(struct itt_domain *domain) { itt_frame_begin_v3(domain, NULL); }

void itt_frame_end(struct itt_domain *domain) { itt_frame_end_v3(domain, NULL); }

static struct key event_key(int event) {
    return (struct key){KEY_EVENT, .id = {{(uint32_t)event}}};
}

int itt_event_create(const char *text, int length) {
    struct name *name = name_of_part(text, length > 0 ? (size_t)length : ITT_MAX_TEXT);
    if (!name)
        return 0;
    process_lock();
    struct key key = event_key((int)name->id);
    struct entry *entry = table_find(key) ?: table_add(key);
    if (entry)
        entry->name = name;
    process_unlock();
    return (int)name->id;
}

static int send_event(enum itt_message kind, int event) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return 0;
    process_lock();
    const struct entry *entry = table_find(event_key(event));
    process_unlock();
    if (entry)
        thread_send_moment(thread, kind, entry->name);
    return 0;
}

int itt_event_start(int event) { return send_event(ITT_EVENT_START, event); }

int itt_event_end(int event) { return send_event(ITT_EVENT_END, event); }

void itt_marker_ex(struct itt_domain *domain, const struct itt_clock *clock, uint64_t ticks,
                   struct itt_id id, struct itt_string *name, int scope) {
    ENTER(thread);
    if (!thread_is_live(thread))
        return;
    uint64_t clock_ns = thread_time_ns(thread, clock, ticks);
    thread_send_interval(thread, ITT_MARK, (struct itt_interval){clock_ns, clock_ns},
                         name_of_domain(domain), name_of_string(name), NULL, 0);
}

void itt_marker(struct itt_domain *domain, struct itt_id id, struct itt_string *name, int scope) {
    itt_marker_ex(domain, NULL, ITT_NO_TIME, id, name, scope);
}
