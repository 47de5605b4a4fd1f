/* Says what the machine was busy with, who did it, and what was saturated. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/size.h"
#include "trace/property.h"

#include <inttypes.h>

/* In percent: from here on, each is worth a sentence. */
enum {
    FULL = 90, /* of CPUs */
    IDLE = 5,  /* likewise, but below */
    FULL_MEMORY = 95,
    NOTABLE = 10,
    LARGE = 20,
    MEMORY_PRESSURE = 5,
};
enum { MOST_NAMED = 2, SWAPPING_BYTES_PER_S = 1 << 20 };
/* Of each CPU. The kernel counts in hundredths of a second. */
static const double shortest_seconds = 0.1;

struct judge {
    struct findings *findings;
    const struct system_digest *digest;
    struct arena *arena;
    struct buffer text;
};

static struct counter_level level_of(const struct judge *judge, const char *name) {
    return system_level(judge->digest, GAUGE_SYSTEM_DOMAIN, name);
}

static double percent_in(const struct cpu_digest *cpu, enum cpu_state state) {
    return cpu_percent(cpu, cpu->seconds[state]);
}

static double interrupt_percent(const struct cpu_digest *cpu) {
    return percent_in(cpu, CPU_INTERRUPT) + percent_in(cpu, CPU_SOFT_INTERRUPT);
}

/* The first step that is offered stands. */
static void offer(struct judge *judge, const char *command, const char *reason) {
    if (judge->findings->next_command)
        return;
    judge->findings->next_command = command;
    judge->findings->next_reason = reason;
}

static const char *report(const struct judge *judge, const char *name, const char *options) {
    return arena_format(judge->arena, "attune report %s -r %s%s", name,
                        quote_for_shell(judge->findings->profile->path, judge->arena), options);
}

static void say_work(struct judge *judge) {
    const struct cpu_digest *all = &judge->digest->all;
    if (judge->digest->cpus.count == 1)
        buffer_append_string(&judge->text, "The CPU was");
    else
        buffer_printf(&judge->text, "The %zu CPUs were", judge->digest->cpus.count);
    buffer_printf(
        &judge->text,
        " %.0f%% busy: %.0f%% in user code, %.0f%% in the kernel and %.0f%% in %sinterrupts. ",
        cpu_busy_percent(all), percent_in(all, CPU_USER), percent_in(all, CPU_KERNEL),
        interrupt_percent(all), judge->digest->times_interrupts ? "" : "soft ");
}

static const char *cause_of_rest(const struct profile *profile) {
    if (strcmp(profile_property(profile, PROPERTY_SYSTEM_SCOPE) ?: "", SCOPE_ALL) != 0)
        return "some were left out";
    if (profile_property(profile, PROPERTY_HIDDEN))
        return "some were out of sight";
    return profile_property(profile, PROPERTY_UNSAMPLED)
               ? "/proc misses brief ones"
               : "interrupts on idle CPUs are not sampled";
}

static void say_programs(struct judge *judge) {
    const struct system_digest *digest = judge->digest;
    uint64_t busy_ns = system_busy_ns(digest);
    for (size_t i = 0; i < MIN(digest->programs.count, MOST_NAMED); i++) {
        const struct program_digest *program = &digest->programs.items[i];
        double percent = value_percent(program->time_ns, busy_ns).real;
        if (i > 0 && percent < NOTABLE)
            break;
        buffer_printf(&judge->text, "%s %.0f%% was %s", i ? ", and" : "Of all that work,", percent,
                      profile_string(digest->profile, program->name));
        if (program->process_count > 1)
            buffer_printf(&judge->text, " (%" PRIu64 " processes)", program->process_count);
    }
    buffer_append_string(&judge->text, digest->programs.count > 0 ? ". " : "");
    double rest = value_percent(busy_ns - digest->process_ns, busy_ns).real;
    if (rest >= LARGE && digest->filter->condition_count == 0)
        buffer_printf(&judge->text, "%.0f%% of the work belongs to no recorded process: %s. ", rest,
                      cause_of_rest(digest->profile));
}

static void judge_memory(struct judge *judge) {
    double size = (double)profile_property_number(judge->digest->profile, PROPERTY_MEMORY_SIZE);
    double peak = value_percent(level_of(judge, GAUGE_USED_MEMORY).maximum, size).real;
    double pressure = level_mean(level_of(judge, GAUGE_MEMORY_PRESSURE));
    struct counter_level swapping = level_of(judge, GAUGE_SWAPPING);
    double kills = round(level_of(judge, GAUGE_MEMORY_KILLS).area);
    if (!(peak >= FULL_MEMORY || pressure >= MEMORY_PRESSURE || kills > 0 ||
          level_mean(swapping) >= SWAPPING_BYTES_PER_S))
        return;
    buffer_printf(&judge->text, "Memory ran short%s: up to %.0f%% was in use",
                  peak < FULL ? ", perhaps only within a cgroup's limit" : "", peak);
    if (pressure >= 1)
        buffer_printf(&judge->text, ", threads stalled for it %.0f%% of the time", pressure);
    if (swapping.area > 0)
        buffer_printf(&judge->text, ", %s went to or from swap",
                      size_text(swapping.area, judge->arena));
    if (kills > 0)
        buffer_printf(&judge->text, ", and the kernel killed %.0f %s", kills,
                      kills > 1 ? "processes" : "process");
    buffer_append_string(&judge->text, ". ");
    offer(judge, "ps -eo pid,rss,comm --sort=-rss",
          "It shows who holds the memory; `attune collect memory-consumption` then shows for what");
}

static struct system_device busiest(struct judge *judge, const char *domain, const char *ending) {
    struct system_device top = {0}, device;
    for (size_t index = 0;
         (device = system_next_device(judge->digest, domain, ending, &index, judge->arena)).name;)
        if (device.level.area > top.level.area)
            top = device;
    return top;
}

static void judge_storage(struct judge *judge) {
    double pressure = level_mean(level_of(judge, GAUGE_IO_PRESSURE));
    double waiting = percent_in(&judge->digest->all, CPU_IO_WAIT);
    if (pressure >= LARGE)
        buffer_printf(&judge->text, "Storage held threads up for %.0f%% of the time", pressure);
    else if (waiting >= NOTABLE)
        buffer_printf(&judge->text, "The CPUs spent %.0f%% of their time waiting for storage",
                      waiting);
    else
        return;
    struct system_device disk = busiest(judge, GAUGE_DISK_DOMAIN, GAUGE_DISK_QUEUE);
    if (disk.name)
        buffer_printf(&judge->text, "; %s had the longest queue, of %.1f requests", disk.name,
                      level_mean(disk.level));
    buffer_append_string(&judge->text, ". ");
    offer(judge, "attune collect io -- PROGRAM",
          "It shows the files and the code that a program waits in");
}

static void judge_cpus(struct judge *judge) {
    const struct system_digest *digest = judge->digest;
    const struct cpu_digest *top = digest->cpus.items, *interrupted = top;
    double stolen = percent_in(&digest->all, CPU_STOLEN);
    double queue = level_mean(level_of(judge, GAUGE_RUN_QUEUE));
    double pressure = level_mean(level_of(judge, GAUGE_CPU_PRESSURE));
    if (cpu_busy_percent(&digest->all) + stolen >= FULL) {
        buffer_append_string(&judge->text, "CPU time ran short");
        if (queue >= 0)
            buffer_printf(&judge->text, ": on average %.1f threads ran or were ready to", queue);
        buffer_append_string(&judge->text, ". ");
    } else if (cpu_busy_percent(top) >= FULL) {
        buffer_printf(&judge->text, "CPU %u was saturated, while others had room. ", top->number);
    } else if (pressure >= LARGE) {
        buffer_printf(&judge->text,
                      "Threads waited for a CPU for %.0f%% of the time, as in bursts of work or "
                      "under a quota or an affinity. ",
                      pressure);
    }
    if (stolen >= NOTABLE)
        buffer_printf(&judge->text, "The hypervisor took %.0f%% of the CPUs' time. ", stolen);
    vector_each (cpu, &digest->cpus)
        interrupted = interrupt_percent(cpu) > interrupt_percent(interrupted) ? cpu : interrupted;
    if (interrupt_percent(interrupted) >= LARGE)
        buffer_printf(&judge->text, "Interrupts took %.0f%% of CPU %u. ",
                      interrupt_percent(interrupted), interrupted->number);
}

static void offer_hotspots(struct judge *judge) {
    const struct system_digest *digest = judge->digest;
    const struct program_digest *top = digest->programs.items;
    if (!top || top->pid == PROFILE_UNKNOWN_NUMBER ||
        (cpu_busy_percent(digest->cpus.items) < IDLE && top->time_ns < NS_PER_S))
        return;
    const char *name = quote_for_shell(profile_string(digest->profile, top->name), judge->arena);
    if (top->sampled_ns > 0)
        offer(judge,
              report(judge, "hotspots", arena_format(judge->arena, " -filter process=%s", name)),
              "It shows the code of the busiest recorded process");
    else
        offer(judge,
              arena_format(judge->arena, "attune collect hotspots -target-pid %u -duration 10",
                           top->pid),
              "It samples the busiest recorded process, if that still runs and is yours");
}

struct error *section_system_verdict(struct findings *findings, struct summary *summary) {
    struct judge judge = {findings, findings_system(findings), &summary->arena};
    double seconds = cpu_seconds_before(&judge.digest->all, CPU_STATE_COUNT);
    if (seconds > shortest_seconds * (double)judge.digest->cpus.count) {
        say_work(&judge);
        say_programs(&judge);
        size_t size = judge.text.size;
        judge_cpus(&judge);
        judge_memory(&judge);
        judge_storage(&judge);
        if (judge.text.size == size)
            buffer_append_string(&judge.text,
                                 "Neither the CPUs, nor memory, nor storage ran short. ");
        offer_hotspots(&judge);
    } else {
        buffer_append_string(&judge.text,
                             "The kernel counted too little of the CPUs' time to judge by. ");
    }
    offer(&judge, report(&judge, "timeline", ""), "It shows how the machine's load changed");
    judge.text.size--;
    summary_add_metric(summary, 0, "Verdict",
                       value_text(arena_string(judge.arena, buffer_string(&judge.text))));
    buffer_deinit(&judge.text);
    findings->has_verdict = true;
    return NULL;
}
