#include "action/doctor.h"

#include "analysis/analysis.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "binary/file_search.h"
#include "collect/calls/traps.h"
#include "collect/counters/plan.h"
#include "collect/meters/drm.h"
#include "collect/meters/vendors.h"
#include "collect/power/source.h"
#include "collect/probe.h"
#include "collect/time/hindrance.h"
#include "output/output.h"
#include "wire/itt.h"

#include <dlfcn.h>
#include <inttypes.h>

enum { NOTABLE_STEAL_PERCENT = 5 };

PRINTF_LIKE(3)
static void add_fact(struct summary *page, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    summary_add_metric(page, 1, name, value_text(arena_string(&page->arena, text)));
}

/* Frees `lack`, and returns whether there was none. `detail` may be NULL. */
static bool add_check(struct summary *page, const char *name, struct error *lack,
                      const char *detail) {
    if (!lack) {
        add_fact(page, name, "yes%s%s", detail ? ", " : "", detail ?: "");
        return true;
    }
    add_fact(page, name, "no");
    summary_advise(page, 2, arena_string(&page->arena, lack->hint ?: ""), "%s", lack->message);
    error_free(lack);
    return false;
}

static void add_perf_check(struct summary *page, bool has_perf, const char *name,
                           struct error *(*probe)(void), const char *detail) {
    if (has_perf)
        add_check(page, name, probe(), detail);
    else
        add_fact(page, name, "no, without perf events");
}

static void add_call_counts(struct summary *page) {
    uint64_t hit_ns = 0, uprobe_ns;
    struct error *lack = trap_try_breakpoint(&hit_ns);
    AUTO(error) struct error *no_uprobes = trap_try_uprobe(&uprobe_ns);
    add_check(page, "Call counts", lack,
              arena_format(&page->arena, "%s functions, at %.1f us a call",
                           no_uprobes ? "four" : "any number of", (double)hit_ns / 1000));
}

/* What uarch-exploration would count. */
static void add_counters(struct summary *page) {
    struct counter_request request = {0};
    struct collect_options options = {.sampling.interval_ns = NS_PER_MS, .counters = &request};
    AUTO(counter_plan) struct counter_plan plan = {0};
    AUTO(error) struct error *error =
        analysis_uarch.request_counters(NULL, 0, &page->arena, &request)
            ?: counter_plan_init(&plan, &options, false);
    AUTO(free) char *cores = counter_plan_describe_cores(&plan);
    if (error || plan.absence) {
        add_fact(page, "Microarchitecture", "no, as %s", error ? error->message : plan.absence);
        return;
    }
    add_check(page, "Microarchitecture", NULL, cores);
    vector_each (event, &plan.events)
        if (event->problem && event->is_missed)
            summary_advise(page, 2, "", "%s cannot be counted: %s", event->name, event->problem);
}

struct samplers {
    bool has_perf, has_timers;
};

static struct samplers add_sampling(struct summary *page) {
    summary_add(page, SUMMARY_HEADING, 0, "Sampling");
    bool has_perf = add_check(page, "Perf events", probe_perf_events(), NULL);
    double rate_hz = 0;
    struct error *lack = probe_cpu_timers(&rate_hz);
    bool has_timers = add_check(page, "CPU timers", lack,
                                arena_format(&page->arena, "about %.0f samples a second", rate_hz));
    add_perf_check(page, has_perf, "Kernel frames", probe_kernel_frames, NULL);
    add_perf_check(page, has_perf, "Hardware counters", probe_hardware_counters, NULL);
    if (has_perf)
        add_counters(page);
    if (!has_perf && has_timers)
        add_check(page, "Whole stacks", NULL, "always");
    else
        add_perf_check(page, has_perf, "Whole stacks", probe_whole_stacks, "for launched programs");
    if (has_perf)
        add_call_counts(page);
    else
        add_fact(page, "Call counts", "no, without perf events");
    if (has_perf) {
        size_t ring_bytes = 0;
        lack = probe_locked_memory(&ring_bytes);
        add_check(page, "Enough locked memory", lack,
                  arena_format(&page->arena, "%g MB for each CPU", (double)ring_bytes / (1 << 20)));
    }
    return (struct samplers){has_perf, has_timers};
}

static void add_waits(struct summary *page, bool has_perf) {
    summary_add(page, SUMMARY_HEADING, 0, "Waits that pass no hook");
    add_check(page, "Sampled stacks", probe_glimpses(), NULL);
    add_perf_check(page, has_perf, "Exact stacks", probe_switch_stacks, NULL);
    add_perf_check(page, has_perf, "Blockers", probe_wakes, NULL);
}

static void add_detailed_check(struct summary *page, const char *name,
                               struct error *(*probe)(char **detail)) {
    AUTO(free) char *detail = NULL;
    struct error *lack = probe(&detail);
    add_check(page, name, lack, detail);
}

static void add_power(struct summary *page) {
    summary_add(page, SUMMARY_HEADING, 0, "Power");
    add_detailed_check(page, "Energy", power_probe_energy);
    add_detailed_check(page, "Frequency", power_probe_frequency);
    add_detailed_check(page, "C-states", power_probe_states);
}

static void add_gpus(struct summary *page) {
    summary_add(page, SUMMARY_HEADING, 0, "Inside GPUs");
    add_detailed_check(page, "Engines and memory, by DRM", drm_probe);
    add_check(page, "NVIDIA's activity and memory", vendors_probe(VENDOR_NVML), NULL);
    add_check(page, "NVIDIA's counters", vendors_probe(VENDOR_CUPTI), NULL);
    add_check(page, "Intel's counters", vendors_probe(VENDOR_LEVEL_ZERO), NULL);
}

/* It is installed beside the folder of the executable, and built below it. */
static void add_itt_library(struct summary *page) {
    static const char *const folders[] = {"agent", "../lib/attune"};
    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    for (size_t i = 0; self && i < COUNT_OF(folders); i++) {
        AUTO(free) char *guess =
            string_format("%.*s%s/" ITT_LIBRARY, (int)(basename(self) - self), self, folders[i]);
        AUTO(free) char *path = realpath(guess, NULL);
        if (!path)
            continue;
        add_fact(page, "ITT library", "%s", path);
        vector_last(&page->items)->is_command = true;
        summary_advise(
            page, 2, "start them with INTEL_LIBITTNOTIFY64 and INTEL_JIT_PROFILER64 set to it",
            "only programs that Attune does not launch need this for tasks and JIT code");
        return;
    }
    add_check(page, "ITT library",
              error_hint(error_new(ERROR_FAILED, "it is not installed, so an attach sees no tasks "
                                                 "or JIT code; a launch does"),
                         "run `./dev install` in Attune's sources"),
              NULL);
}

static void add_targets(struct summary *page, bool has_perf) {
    summary_add(page, SUMMARY_HEADING, 0, "Running processes");
    add_perf_check(page, has_perf, "Attach with perf events", probe_perf_attach, NULL);
    add_check(page, "Attach with ptrace", probe_ptrace_attach(), NULL);
    add_perf_check(page, has_perf, "System-wide", probe_system_wide, NULL);
    add_itt_library(page);
}

static const char *libc_debug_step(void) {
    AUTO(free) char *release = file_read_text("/etc/os-release");
    if (release && (strstr(release, "debian") || strstr(release, "ubuntu")))
        return "run `sudo apt install libc6-dbg`";
    if (release && (strstr(release, "fedora") || strstr(release, "rhel")))
        return "run `sudo dnf debuginfo-install glibc`";
    return "install your distribution's debug package of glibc, or set DEBUGINFOD_URLS";
}

static struct error *probe_libc_symbols(void) {
    Dl_info libc;
    if (!dladdr(stdin, &libc))
        return error_new(ERROR_FAILED, "the C library cannot be found");
    AUTO(elf_file) struct elf_file *file = NULL;
    TRY(elf_file_open(libc.dli_fname, &file));
    AUTO(file_search) struct file_search *search = NULL;
    TRY(file_search_new(NULL, 0, false, &search));
    struct record_module module = {.path = libc.dli_fname, .build_id = file->build_id};
    AUTO(elf_file) struct elf_file *debug = file_search_debug(search, &module, file);
    if (debug || elf_file_section(file, ".symtab").handle)
        return NULL;
    return error_hint(error_new(ERROR_FAILED, "its inner functions, such as memcpy's variants, "
                                              "have no names"),
                      "%s", libc_debug_step());
}

static void add_symbols(struct summary *page) {
    summary_add(page, SUMMARY_HEADING, 0, "Names");
    const char *servers = getenv("DEBUGINFOD_URLS");
    bool has_servers = servers && *servers;
    unsetenv("DEBUGINFOD_URLS"); /* asking them would fill their cache */
    AUTO(error) struct error *lack = probe_libc_symbols();
    if (lack && has_servers)
        add_fact(page, "Debug symbols of libc", "not installed; debuginfod will be asked");
    else
        add_check(page, "Debug symbols of libc", MOVE(lack), NULL);
}

static void add_limits(struct summary *page) {
    summary_add(page, SUMMARY_HEADING, 0, "Container and VM");
    AUTO(cgroup) struct cgroup cgroup = cgroup_of(0, "cpu");
    double cpus = cgroup_cpu_limit(&cgroup);
    add_fact(page, "CPU limit", cpus > 0 ? "%g CPUs" : "none", cpus);
    uint64_t memory_bytes = cgroup_own_memory_limit_bytes();
    add_fact(page, "Memory limit", memory_bytes < UINT64_MAX ? "%" PRIu64 " MB" : "none",
             memory_bytes >> 20);
    uint64_t stolen_ns, busy_ns;
    hindrance_read_steal(&stolen_ns, &busy_ns);
    double percent = 100 * (double)stolen_ns / (double)MAX(stolen_ns + busy_ns, 1);
    add_fact(page, "Taken by a hypervisor",
             stolen_ns > 0 ? "%.1f%% of the busy time since boot" : "nothing reported", percent);
    if (percent >= NOTABLE_STEAL_PERCENT)
        summary_advise(page, 2, "for timings, use a VM with dedicated CPUs",
                       "elapsed times will vary");
}

static struct error *run_doctor(const struct request *request, struct console *console) {
    (void)request;
    AUTO(summary) struct summary page = {0};
    struct samplers samplers = add_sampling(&page);
    add_waits(&page, samplers.has_perf);
    add_targets(&page, samplers.has_perf);
    add_power(&page);
    add_gpus(&page);
    add_symbols(&page);
    add_limits(&page);
    summary_add_metric(&page, 0, "Hotspots",
                       value_text(samplers.has_perf     ? "ready, with perf events"
                                  : samplers.has_timers ? "ready, with CPU timers"
                                                        : "needs perf events or CPU timers"));
    const struct console_stream *out = &console->out;
    text_write_summary(
        &(struct output){out->file, out->width, out->width > 0, out->has_colour, out->has_unicode},
        &page);
    console->exit_status = samplers.has_perf || samplers.has_timers ? EXIT_SUCCESS : EXIT_FAILURE;
    return NULL;
}

const struct action doctor_action = {
    .name = "doctor",
    .summary = "Say what can be measured here, and how to unlock the rest",
    .description = "Tries each way of measuring as this user, and gives the step that unlocks "
                   "each one that fails. It changes nothing. The exit status is 1 only if no "
                   "program can be sampled at all.",
    .run = run_doctor,
};
