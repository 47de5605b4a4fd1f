/* Says whether I/O is what takes the time, and keeps waiting for a peer apart from it. */
#include "analysis/io/advice.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/size.h"

/* Of the time: from here on, I/O or waiting matters. */
static const double large_share = 0.15;

struct judge {
    struct findings *findings;
    const struct io_digest *digest;
    struct arena *arena;
    struct buffer text;
};

static bool is_large(const struct judge *judge, uint64_t time_ns) {
    return time_ns > 0 && (double)time_ns >= large_share * (double)io_scale_ns(judge->findings);
}

/* Several threads can spend more time than has elapsed. */
static void say_time(struct judge *judge, uint64_t time_ns) {
    uint64_t elapsed_ns = io_elapsed_ns(judge->findings);
    if (time_ns > elapsed_ns || elapsed_ns == 0)
        buffer_printf(&judge->text, "%.3fs in all threads, while %.3fs elapsed",
                      in_seconds(time_ns), in_seconds(elapsed_ns));
    else
        buffer_printf(&judge->text, "%.3fs, %.0f%% of the elapsed time", in_seconds(time_ns),
                      value_percent(time_ns, elapsed_ns).real);
}

static void step_to(struct judge *judge, const char *column, const char *value) {
    judge->findings->next_command =
        arena_format(judge->arena, "attune report callstacks -r %s -filter %s=%s",
                     quote_for_shell(judge->findings->profile->path, judge->arena), column,
                     quote_for_shell(value, judge->arena));
    judge->findings->next_reason = "It shows the code behind the calls that the verdict names";
}

/* The calls of one kind that a function made, whatever their files. */
struct habit {
    const struct io_site *longest;
    uint64_t time_ns;
    size_t file_count;
};

/* Of a digest that has some call which is no wait. */
static struct habit costliest_habit(const struct io_digest *digest) {
    AUTO(free) struct habit *habits = NEW_ARRAY(struct habit, digest->sites.count + 1);
    AUTO(map) struct map places = {0};
    struct habit costliest = {digest->sites.items};
    for (size_t i = 0; i < digest->sites.count; i++) {
        const struct io_site *site = &digest->sites.items[i];
        uint64_t key = map_pair(site->function, site->call);
        if (site->role == IO_ROLE_WAITING)
            continue;
        if (!map_get(&places, key))
            map_put(&places, key, i + 1);
        size_t first = map_get(&places, key) - 1;
        struct habit *habit = &habits[first];
        *habit = (struct habit){&digest->sites.items[first], habit->time_ns + site->sum.time_ns,
                                habit->file_count + 1};
        if (habit->time_ns >= costliest.time_ns)
            costliest = *habit;
    }
    return costliest;
}

static void say_cost(struct judge *judge, uint64_t busy_ns) {
    const struct profile *profile = judge->findings->profile;
    uint64_t stored_ns = judge->digest->of_role[IO_ROLE_STORAGE].time_ns;
    buffer_printf(&judge->text, "Calls on %s took ",
                  stored_ns > busy_ns / 10 * 9 ? "files"
                  : stored_ns < busy_ns / 10   ? "pipes, sockets or devices"
                                               : "files, pipes, sockets or devices");
    say_time(judge, busy_ns);
    struct habit habit = costliest_habit(judge->digest);
    const struct io_site *site = habit.longest;
    const char *call = profile_string(profile, profile->io_call_names[site->call]);
    buffer_printf(&judge->text, ". The largest part, %.3fs, is %s calls in %s",
                  in_seconds(habit.time_ns), call, profile_function_name(profile, site->function));
    if (site->sum.time_ns >= habit.time_ns / 3) {
        buffer_printf(&judge->text, "%s on %s. ", habit.file_count > 1 ? ", longest" : "",
                      io_file_name(profile, site->file));
        step_to(judge, "file", io_file_name(profile, site->file));
    } else {
        buffer_printf(&judge->text, ", spread over %zu files. ", habit.file_count);
        step_to(judge, "io-call", call);
    }
}

/* .NET's debugger thread waits on a pipe for all of a process's life. Managed code does its I/O
 * through another library. */
static bool is_runtime_idling(const struct profile *profile, const struct io_site *site) {
    uint32_t module = profile->functions.items[site->function].module;
    return site->role == IO_ROLE_WAITING &&
           strcmp(profile_string(profile, profile->modules.items[module].name), "libcoreclr.so") ==
               0;
}

static uint64_t idling_ns(const struct judge *judge) {
    uint64_t time_ns = 0;
    vector_each (site, &judge->digest->sites)
        time_ns += is_runtime_idling(judge->findings->profile, site) ? site->sum.time_ns : 0;
    return time_ns;
}

static void say_waits(struct judge *judge, uint64_t waiting_ns) {
    const struct profile *profile = judge->findings->profile;
    const struct io_site *site = judge->digest->sites.items;
    while (site->role != IO_ROLE_WAITING || is_runtime_idling(profile, site))
        site++;
    buffer_append_string(&judge->text,
                         "Waiting for the other end of a pipe, socket or terminal took ");
    say_time(judge, waiting_ns);
    buffer_printf(&judge->text, ", longest in %s on %s. That is no slow disk. ",
                  profile_function_name(profile, site->function),
                  io_file_name(profile, site->file));
    if (!judge->findings->next_command)
        step_to(judge, "file", io_file_name(profile, site->file));
}

/* The least time in which no thread ran or was in a timed call. */
static uint64_t unexplained_ns(const struct judge *judge) {
    const struct findings *findings = judge->findings;
    uint64_t elapsed_ns = io_elapsed_ns(findings);
    uint64_t explained_ns =
        findings->trust.cpu_time_ns + judge->digest->total.time_ns - idling_ns(judge);
    return findings->query->filter.condition_count ? 0 : elapsed_ns - MIN(explained_ns, elapsed_ns);
}

static void say_unexplained(struct judge *judge) {
    buffer_append_string(&judge->text, "For ");
    say_time(judge, unexplained_ns(judge));
    buffer_append_string(&judge->text,
                         ", it neither ran nor was in a timed call. It may have waited in poll, "
                         "stat, readdir, a page fault or a sleep, or for a CPU: `attune collect "
                         "threading` shows which. ");
}

static uint64_t kernel_ns(const struct trust *trust) {
    const struct profile *profile = trust->profile;
    uint64_t total_ns = 0;
    for (size_t i = 0; i < trust->fold.slices.count; i++) {
        uint32_t stack = trust->fold.slices.items[i].stack;
        uint32_t location = profile->stacks.items[stack].location;
        const struct profile_module *module =
            &profile->modules.items[profile->locations.items[location].module];
        if (module->kind == MODULE_KERNEL || module->marker == MARKER_KERNEL)
            total_ns += sums_of(&trust->fold.sums, i)[TRUST_TIME];
    }
    return total_ns;
}

static void say_small_cost(struct judge *judge, uint64_t busy_ns) {
    uint64_t other_kernel_ns = kernel_ns(&judge->findings->trust);
    other_kernel_ns -= MIN(busy_ns, other_kernel_ns);
    bool sees_all = !is_large(judge, other_kernel_ns) && !is_large(judge, unexplained_ns(judge)) &&
                    !io_unhooked_exceeds(judge->findings, 0.5) &&
                    io_mapped_bytes(judge->findings) <= io_sum_bytes(&judge->digest->total) &&
                    judge->findings->query->filter.condition_count == 0;
    buffer_append_string(&judge->text, sees_all ? "I/O is not what takes the time: its calls took "
                                                : "The calls that were timed took ");
    say_time(judge, busy_ns);
    bool has_waits = judge->digest->of_role[IO_ROLE_WAITING].time_ns > busy_ns / 10;
    buffer_append_string(&judge->text, has_waits ? ", apart from waiting. " : ". ");
    if (is_large(judge, other_kernel_ns))
        buffer_printf(&judge->text,
                      "The kernel ran for about %.3fs more, which includes calls that are not "
                      "timed, such as stat, readdir and unlink. ",
                      in_seconds(other_kernel_ns));
}

static void judge_times(struct judge *judge) {
    const struct io_digest *digest = judge->digest;
    uint64_t waiting_ns = digest->of_role[IO_ROLE_WAITING].time_ns;
    uint64_t busy_ns = digest->total.time_ns - waiting_ns;
    waiting_ns -= idling_ns(judge);
    if (io_unhooked_exceeds(judge->findings, 0.5))
        buffer_append_string(&judge->text, "Most bytes passed no hook, so their time is unknown. ");
    if (is_large(judge, busy_ns))
        say_cost(judge, busy_ns);
    if (is_large(judge, waiting_ns))
        say_waits(judge, waiting_ns);
    if (!is_large(judge, busy_ns) && is_large(judge, waiting_ns)) {
        buffer_append_string(&judge->text, "All other calls took ");
        say_time(judge, busy_ns);
        buffer_append_string(&judge->text, ". ");
    } else if (!is_large(judge, busy_ns)) {
        say_small_cost(judge, busy_ns);
    }
    if (is_large(judge, unexplained_ns(judge)))
        say_unexplained(judge);
}

struct error *section_io_verdict(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct judge judge = {findings, findings_io(findings), &summary->arena};
    bool is_timed = metric_of(profile, METRIC_IO_TIME).unit != UNIT_NONE;
    if (is_timed)
        judge_times(&judge);
    else
        buffer_printf(&judge.text,
                      "The kernel counted %s read and %s written. No hooks ran, so their files and "
                      "their time are unknown, and send, recv and mapped files are missing. ",
                      size_text((double)judge.digest->total.read_bytes, judge.arena),
                      size_text((double)judge.digest->total.written_bytes, judge.arena));
    judge.text.size--;
    summary_add_metric(summary, 0, "Verdict",
                       value_text(arena_string(judge.arena, buffer_string(&judge.text))));
    buffer_deinit(&judge.text);
    findings->has_verdict = true;
    if (is_timed) {
        io_advise(findings, summary);
        io_advise_on_gaps(findings, summary);
    }
    if (!findings->next_command && findings->trust.sample_count > 0) {
        findings->next_command =
            arena_format(judge.arena, "attune report hotspots -r %s -sort-desc 'CPU Time'",
                         quote_for_shell(profile->path, judge.arena));
        findings->next_reason = "It shows where the CPU time went";
    }
    return NULL;
}
