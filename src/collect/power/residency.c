#include "collect/power/residency.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "trace/property.h"

#define STATE_FOLDER "/sys/devices/system/cpu/cpu%u/cpuidle/state%zu"

static char *read_name(uint32_t cpu, size_t state) {
    return state < IDLE_STATE_LIMIT ? file_read_text(STATE_FOLDER "/name", cpu, state) : NULL;
}

struct error *residency_list_states(uint32_t cpu, char **out) {
    AUTO(buffer) struct buffer names = {0};
    size_t state = 0;
    for (char *name; (name = read_name(cpu, state)); free(name))
        buffer_printf(&names, "%s%s", state++ ? ", " : "", name);
    if (state == 0)
        return error_hint(error_new(ERROR_FAILED, "there is no cpuidle driver"),
                          "in a VM, measure on the host; elsewhere, boot without `idle=` and "
                          "`cpuidle.off=1`");
    *out = buffer_take_string(&names);
    return NULL;
}

/* Fills in how much each state's time has grown. */
static void read_states(struct residency *residency, uint64_t *grown_ns) {
    for (size_t state = 0; state < residency->state_count; state++) {
        AUTO(free) char *text = file_read_text(STATE_FOLDER "/time", residency->cpu, state);
        uint64_t *last_ns = &residency->state_ns[state];
        uint64_t time_ns = text ? strtoull(text, NULL, 10) * NS_PER_US : *last_ns;
        grown_ns[state] = time_ns - MIN(*last_ns, time_ns);
        *last_ns = time_ns;
    }
}

void residency_init(struct residency *residency, struct recorder *recorder, const char *domain,
                    uint32_t cpu, const struct cpu_ticks *ticks, uint64_t clock_ns) {
    *residency = (struct residency){cpu, .read_ns = clock_ns, .idle_ns = ticks_idle_ns(ticks)};
    residency->active_topic = annotate_gauge(recorder, domain, GAUGE_ACTIVE, READING_SHARE);
    for (char *name; (name = read_name(cpu, residency->state_count)); free(name))
        residency->state_topics[residency->state_count++] =
            annotate_gauge(recorder, domain, name, READING_SHARE);
    residency->idle_topic = annotate_gauge(recorder, domain, GAUGE_IDLE, READING_SHARE);
    uint64_t grown_ns[IDLE_STATE_LIMIT];
    read_states(residency, grown_ns);
}

static uint64_t told_ns(const struct stretch *stretch) {
    uint64_t sum_ns = 0;
    for (size_t state = 0; state < IDLE_STATE_LIMIT; state++)
        sum_ns += stretch->state_ns[state];
    return sum_ns;
}

static uint64_t untold_ns(const struct stretch *stretch) {
    return stretch->idle_ns - MIN(told_ns(stretch), stretch->idle_ns);
}

/* `idle_ns` is in no known state. */
static void write_stretch(const struct residency *residency, struct recorder *recorder,
                          struct stretch *stretch, uint64_t idle_ns) {
    if (stretch->length_ns == 0)
        return;
    uint64_t resting_ns = told_ns(stretch) + idle_ns;
    uint64_t whole_ns = MAX(stretch->length_ns, resting_ns);
    double scale = 100 / (double)whole_ns;
    annotate_reading(recorder, residency->active_topic, (struct owner){0}, stretch->begin_ns,
                     (double)(whole_ns - resting_ns) * scale);
    for (size_t state = 0; state < residency->state_count; state++)
        annotate_reading(recorder, residency->state_topics[state], (struct owner){0},
                         stretch->begin_ns, (double)stretch->state_ns[state] * scale);
    annotate_reading(recorder, residency->idle_topic, (struct owner){0}, stretch->begin_ns,
                     (double)idle_ns * scale);
    *stretch = (struct stretch){0};
}

/* What the states were told beyond this stretch's idle time is a sleep that began before it. */
static void pass_back(struct residency *residency, struct stretch *now) {
    size_t longest = 0;
    for (size_t state = 0; state < residency->state_count; state++)
        longest = now->state_ns[state] > now->state_ns[longest] ? state : longest;
    uint64_t *longest_ns = &now->state_ns[longest];
    uint64_t excess_ns = MIN(told_ns(now) - MIN(now->idle_ns, told_ns(now)), *longest_ns);
    struct stretch *earlier[] = {&residency->asleep, &residency->woke};
    for (size_t i = 0; i < COUNT_OF(earlier); i++) {
        uint64_t part_ns = MIN(excess_ns, untold_ns(earlier[i]));
        earlier[i]->state_ns[longest] += part_ns;
        *longest_ns -= part_ns;
        excess_ns -= part_ns;
    }
    if (!residency->has_woken && excess_ns > TICK_NS) /* it began before the recording */
        *longest_ns -= excess_ns;
    residency->has_woken = true;
}

void residency_record(struct residency *residency, struct recorder *recorder,
                      const struct cpu_ticks *ticks, uint64_t clock_ns) {
    struct stretch now = {residency->read_ns, clock_ns - residency->read_ns};
    residency->read_ns = clock_ns;
    uint64_t idle_ns = ticks_idle_ns(ticks);
    if (!ticks->is_online || residency->is_offline) {
        residency_end(residency, recorder);
        write_stretch(residency, recorder, &now, now.length_ns);
        read_states(residency, now.state_ns);
        residency->idle_ns = idle_ns;
        residency->is_offline = !ticks->is_online;
        return;
    }
    now.idle_ns = MIN(idle_ns - MIN(residency->idle_ns, idle_ns), now.length_ns);
    /* A tick that does not fit is left for the next stretch. */
    residency->idle_ns = MAX(residency->idle_ns + now.idle_ns, idle_ns - MIN(TICK_NS, idle_ns));
    read_states(residency, now.state_ns);
    if (residency->state_count == 0) {
        write_stretch(residency, recorder, &now, now.idle_ns);
    } else if (told_ns(&now) > 0) {
        pass_back(residency, &now);
        write_stretch(residency, recorder, &residency->woke, 0);
        write_stretch(residency, recorder, &residency->asleep, untold_ns(&residency->asleep));
        residency->woke = now;
    } else if (now.idle_ns > now.length_ns - MIN(2 * TICK_NS, now.length_ns / 2)) {
        residency->asleep.begin_ns = residency->asleep.begin_ns ?: now.begin_ns;
        residency->asleep.length_ns += now.length_ns;
        residency->asleep.idle_ns += now.idle_ns;
    } else { /* it ran, and may have gone to sleep then */
        residency_end(residency, recorder);
        residency->woke = now;
    }
}

void residency_end(struct residency *residency, struct recorder *recorder) {
    uint64_t idle_ns = untold_ns(&residency->woke);
    write_stretch(residency, recorder, &residency->woke, idle_ns > TICK_NS ? idle_ns : 0);
    write_stretch(residency, recorder, &residency->asleep, residency->asleep.idle_ns);
}
