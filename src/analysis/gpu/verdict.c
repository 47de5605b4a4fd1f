/* Says whether kernels, transfers or the CPU limit the program. It goes by when the devices were
 * busy, and not by CPU time, which on a CPU device includes the kernels'. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/size.h"
#include "trace/property.h"

#include <inttypes.h>

/* Of the time: from here on, a part matters. */
static const double notable_share = 0.2;

enum {
    MANY_COMMANDS = 1000,
    TINY_KERNEL_NS = 20000,
    TINY_TRANSFER_BYTES = 64 << 10,
};

struct judge {
    struct findings *findings;
    const struct profile *profile;
    const struct gpu_digest *digest;
    struct summary *summary;
    uint64_t working_ns; /* all but the start-up and the latency */
    struct buffer text;
};

static bool is_notable(uint64_t time_ns, uint64_t whole_ns) {
    return time_ns > 0 && (double)time_ns >= notable_share * (double)whole_ns;
}

static struct gpu_entry sum_of(const struct judge *judge, const gpu_entry_list *list) {
    return gpu_entries_sum(list, judge->profile, CALLEE_KIND_COUNT);
}

static uint64_t call_ns(const struct judge *judge, enum callee_kind kind) {
    return gpu_entries_sum(&judge->digest->calls, judge->profile, kind).time_ns;
}

static void say_share(struct judge *judge, const char *what, uint64_t time_ns) {
    buffer_printf(&judge->text, "%s for %.3fs, %.0f%% of the working time. ", what,
                  in_seconds(time_ns), value_percent(time_ns, judge->working_ns).real);
}

static void step_to(struct judge *judge, const char *options, const char *reason) {
    struct arena *arena = &judge->summary->arena;
    judge->findings->next_command = arena_format(arena, "attune report %s -r %s", options,
                                                 quote_for_shell(judge->profile->path, arena));
    judge->findings->next_reason = reason;
}

static void say_longest(struct judge *judge, const gpu_entry_list *list) {
    if (list->count == 0)
        return;
    buffer_printf(&judge->text, "The largest part, %.3fs, is %s, launched by %s. ",
                  in_seconds(list->items->time_ns), gpu_callee_name(judge->profile, list->items),
                  gpu_function_name(judge->profile, list->items));
    step_to(judge, "hotspots -group-by computing-task,function",
            "It shows each kernel and transfer with the functions that launched it");
}

static void say_idle_work(struct judge *judge) {
    const gpu_entry_list *work = &judge->digest->idle_work;
    uint64_t cpu_ns = sum_of(judge, work).time_ns;
    vector_each (entry, work) {
        uint32_t module = judge->profile->functions.items[entry->function].module;
        if (judge->profile->modules.items[module].role == ROLE_MARKER)
            continue;
        buffer_printf(&judge->text, "Meanwhile the CPU ran longest in %s, for %.3fs. ",
                      gpu_function_name(judge->profile, entry), in_seconds(entry->time_ns));
        break;
    }
    if (cpu_ns < judge->digest->idle_ns / 2)
        buffer_printf(&judge->text,
                      "The program ran for only %.3fs of that time, and else waited for something "
                      "other than the GPU, or for a CPU: `attune collect threading` shows which. ",
                      in_seconds(cpu_ns));
    step_to(judge, "top-down", "It shows the CPU time beside the GPU work of each call path");
}

/* A device that is busy for most of the time is still not the limit if it keeps running out of work
 * while nothing waits for it. */
static bool is_cpu_bound(const struct judge *judge) {
    const struct gpu_digest *digest = judge->digest;
    uint64_t held_up_ns = call_ns(judge, CALLEE_WAIT);
    return digest->idle_ns > digest->kernel_ns + digest->transfer_ns ||
           (is_notable(digest->idle_ns, judge->working_ns) && held_up_ns < digest->idle_ns);
}

/* Returns what to do about it. */
static const char *say_limit(struct judge *judge) {
    const struct gpu_digest *digest = judge->digest;
    if (is_cpu_bound(judge)) {
        say_share(judge, "CPU-bound: the GPU had no work", digest->idle_ns);
        say_idle_work(judge);
        return "speed up the code on the CPU, move it to the GPU, or launch work before it, so "
               "that both run at once";
    }
    if (digest->transfer_ns > digest->kernel_ns) {
        say_share(judge, "Transfer-bound: the GPU only moved data", digest->transfer_ns);
        say_longest(judge, &digest->transfers);
        return "keep data on the device between kernels, move less of it, use pinned memory, or "
               "transfer in a second queue while kernels run";
    }
    say_share(judge, "GPU-bound: kernels ran", digest->kernel_ns);
    say_longest(judge, &digest->kernels);
    return "make the longest kernels faster, or give them less to do";
}

static void advise_on_sizes(const struct judge *judge) {
    const struct gpu_digest *digest = judge->digest;
    struct gpu_entry kernels = sum_of(judge, &digest->kernels);
    struct gpu_entry transfers = sum_of(judge, &digest->transfers);
    if (!is_notable(digest->idle_ns + digest->transfer_ns, judge->working_ns))
        return;
    if (kernels.count >= MANY_COMMANDS && kernels.time_ns / kernels.count < TINY_KERNEL_NS)
        summary_advise(judge->summary, 1,
                       "give each launch more work, join kernels, and wait once for many of them",
                       "%" PRIu64 " kernels took %.1f us each on average, which is about what it "
                       "costs to launch one",
                       kernels.count, (double)kernels.time_ns / (double)kernels.count / 1000);
    if (transfers.count >= MANY_COMMANDS && transfers.bytes / transfers.count < TINY_TRANSFER_BYTES)
        summary_advise(
            judge->summary, 1, "gather the data, and move it in a few large transfers",
            "%" PRIu64 " transfers moved %s each on average", transfers.count,
            size_text((double)transfers.bytes / (double)transfers.count, &judge->summary->arena));
}

static void advise_on_drivers(const struct judge *judge) {
    const struct gpu_digest *digest = judge->digest;
    if (is_notable(digest->startup_ns, digest->elapsed_ns))
        summary_advise(judge->summary, 1,
                       "build each program once, and keep the driver's cache of kernels between "
                       "runs",
                       "Start-up took %.3fs, %.0f%% of the elapsed time, with %.3fs in calls that "
                       "build code",
                       in_seconds(digest->startup_ns),
                       value_percent(digest->startup_ns, digest->elapsed_ns).real,
                       in_seconds(call_ns(judge, CALLEE_BUILD)));
    if (is_notable(digest->latency_ns, digest->elapsed_ns))
        summary_advise(judge->summary, 1,
                       "wait less often; a driver may also build a kernel at its first launch",
                       "For %.3fs the program waited for a GPU that was not running anything",
                       in_seconds(digest->latency_ns));
    vector_each (device, &digest->devices) {
        if (!device->is_on_cpu)
            continue;
        summary_advise(judge->summary, 1, "",
                       "The device is the CPU itself, so CPU Time includes %.3fs of the driver's "
                       "threads; the verdict counts their kernels as GPU work",
                       in_seconds(digest->driver_cpu_ns));
        break;
    }
}

static const char *why_no_verdict(const struct findings *findings,
                                  const struct gpu_digest *digest) {
    if (!profile_property(findings->profile, PROPERTY_GPU))
        return digest->devices.count > 0
                   ? "None, as the program gave the GPU work but presented no frame to judge it by."
                   : "No GPU work was recorded: no kernel, no transfer and no call to the API of a "
                     "GPU.";
    if (findings->query->filter.condition_count > 0)
        return "None, as the filters hide a part of what the GPU and the CPU did.";
    if (digest->devices.count > 0)
        return NULL;
    return filter_is_set(&findings->query->filter)
               ? "No kernel and no transfer ran in this stretch of time."
               : "No GPU work was recorded: the program called the API of a GPU, but ran no kernel "
                 "and no transfer.";
}

struct error *section_gpu_verdict(struct findings *findings, struct summary *summary) {
    if (findings->has_verdict && !profile_property(findings->profile, PROPERTY_GPU))
        return NULL; /* the program only draws frames */
    const struct gpu_digest *digest = findings_gpu(findings);
    const char *why = why_no_verdict(findings, digest);
    findings->has_verdict = true;
    if (why) {
        summary_add_metric(summary, 0, "Verdict", value_text(why));
        return NULL;
    }
    struct judge judge = {findings, findings->profile, digest, summary,
                          digest->kernel_ns + digest->transfer_ns + digest->idle_ns};
    const char *remedy = say_limit(&judge);
    buffer_printf(&judge.text, "To gain time, %s.", remedy);
    summary_add_metric(summary, 0, "Verdict",
                       value_text(arena_string(&summary->arena, buffer_string(&judge.text))));
    buffer_deinit(&judge.text);
    advise_on_sizes(&judge);
    advise_on_drivers(&judge);
    return NULL;
}
