/* Says what keeps the CPUs from sleeping: wake-ups, spinning or work. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"

/* From so many a second on, wake-ups are worth removing. */
enum { NOTABLE_RATE = 50 };
/* Of one CPU: from here on, running costs more than waking. */
static const double busy_share = 0.25;
static const double least_seconds = 0.1;

static const struct {
    const char *words, *hint;
} causes[WAKE_CAUSE_COUNT] = {
    [WAKE_UNKNOWN] = {"", "as root, with perf events, every wait gets its stack and its cause"},
    [WAKE_TIMER] = {" from a sleep or a timeout",
                    "wait for the event itself, on a condition or a descriptor, or lengthen the "
                    "period and let timers share it"},
    [WAKE_POLL] = {" from poll, select or epoll",
                   "lengthen the timeout, or take all ready events in one round"},
    [WAKE_IO] = {" for I/O", "move more data in each call"},
    [WAKE_THREAD] = {" for another thread",
                     "hand work over in batches; `attune collect threading` shows who wakes it"},
    [WAKE_OTHER] = {" from a system call, a signal or a page fault", "make fewer such calls"},
};

static void say_waker(const struct profile *profile, const struct wakers *wakers,
                      struct buffer *text) {
    const struct waker *top = wakers->threads.items;
    bool is_brief = top->seconds < 0.9 * wakers->seconds;
    buffer_printf(text, "Thread %s wakes %.0f times a second",
                  profile_string(profile, profile->threads.items[top->thread].label),
                  wake_rate(top->count, top->seconds).real);
    if (is_brief)
        buffer_printf(text, " in the %.3fs that it lives", top->seconds);
    if (top->site_count > top->count / 2 && top->cause != WAKE_UNKNOWN)
        buffer_printf(text, ", mostly%s in %s", causes[top->cause].words,
                      profile_function_name(profile, top->function));
    if (top->count < wakers->count / 10 * 9)
        buffer_printf(text, "; all threads together wake %.0f times a second",
                      wake_rate(wakers->count, wakers->seconds).real);
    buffer_append_string(text, ". ");
}

static void say_work(double busy_cpus, double spinning_cpus, struct buffer *text) {
    buffer_printf(text, "Running code keeps %.2f CPUs busy", busy_cpus);
    if (spinning_cpus >= busy_cpus / 10)
        buffer_printf(text, ", and %.0f%% of that only spins", 100 * spinning_cpus / busy_cpus);
    buffer_append_string(text, ". ");
}

static void say_energy(const struct power_machine *machine, struct buffer *text) {
    if (machine->total_name)
        buffer_printf(text, "The machine's %s used %.1f J, at %.1f W, for all programs together.",
                      machine->total_name, machine->joules, machine->watts);
    else
        buffer_append_string(text, "Energy was not measured.");
}

static void choose_next_step(struct findings *findings, bool is_busy, struct arena *arena) {
    const char *path = quote_for_shell(findings->profile->path, arena);
    if (is_busy) {
        findings->next_command =
            arena_format(arena, "attune report hotspots -r %s -sort-desc 'CPU Time'", path);
        findings->next_reason = "It shows where the CPU time went";
    } else if (findings_wakers(findings)->count > 0) {
        findings->next_command = arena_format(arena, "attune report callstacks -r %s", path);
        findings->next_reason = "It shows the stacks behind the wake-ups";
    }
}

struct error *section_power_verdict(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct wakers *wakers = findings_wakers(findings);
    if (wakers->seconds == 0)
        return NULL;
    double run_ns = wakers->seconds * NS_PER_S, rate = (double)wakers->count / wakers->seconds;
    double busy_cpus = (double)findings->trust.cpu_time_ns / run_ns;
    double spinning_cpus =
        (double)metric_total(profile, metric_of(profile, METRIC_SPIN_TIME)) / run_ns;
    bool is_busy = busy_cpus >= busy_share;
    bool wakes_often = rate >= NOTABLE_RATE && wakers->count >= NOTABLE_RATE / 5;
    AUTO(buffer) struct buffer text = {0};
    if (is_busy)
        say_work(busy_cpus, spinning_cpus, &text);
    if (wakes_often)
        say_waker(profile, wakers, &text);
    else if (wakers->seconds < least_seconds)
        buffer_append_string(&text, "The time is too short to judge wake-ups. ");
    else if (!is_busy && metric_of(profile, METRIC_WAIT_COUNT).unit != UNIT_NONE)
        buffer_printf(&text,
                      "What was profiled lets the CPUs sleep: it uses %.1f%% of one, and woke %llu "
                      "time%s. ",
                      100 * busy_cpus, (unsigned long long)wakers->count,
                      wakers->count == 1 ? "" : "s");
    say_energy(findings_power(findings), &text);
    summary_add_metric(summary, 0, "Verdict",
                       value_text(arena_string(&summary->arena, buffer_string(&text))));
    findings->has_verdict = true;
    if (is_busy && spinning_cpus >= busy_share)
        summary_advise(summary, 1,
                       "block after a short spin; for OpenMP, set OMP_WAIT_POLICY=passive",
                       "a CPU that spins draws power as if it worked");
    if (wakes_often)
        summary_advise(summary, 1, causes[wakers->threads.items[0].cause].hint,
                       "each wake-up takes a CPU out of its idle state, and frequent ones keep it "
                       "from the deep states");
    choose_next_step(findings, is_busy, &summary->arena);
    return NULL;
}
