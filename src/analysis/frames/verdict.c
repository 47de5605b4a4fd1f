/* What limits the rate of the typical frames of the surface that was presented for longest. */
#include "analysis/frames/contrast.h"
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "trace/property.h"

#include <math.h>

enum { LEAST_FRAME_COUNT = 10 };
/* In percent of a frame: a side is busy, a wait matters, and frames are as alike as a clock's. */
enum { BUSY_PERCENT = 85, WAIT_PERCENT = 15, STEADY_PERCENT = 5 };
enum { FASTEST_DISPLAY_HZ = 550 };

/* In percent of the typical frames' time. All but the first are of the presenting thread. */
struct shares {
    double gpu, cpu, present, gpu_wait, sleep, other;
};

static struct shares find_shares(const struct frame_sums *sums, const struct contrast *contrast) {
    struct shares shares = {
        .gpu = MIN(value_percent(sums->gpu_ns, sums->timed_ns).real, 100),
        .cpu = value_percent(sums->cpu_ns, sums->presented_ns).real,
        .present = value_percent(sums->present_ns, sums->presented_ns).real,
        .gpu_wait = value_percent(sums->gpu_wait_ns, sums->presented_ns).real,
    };
    /* A driver may spin in its waits, and sleep or be preempted in them. */
    double rest = MAX(100 - shares.present - shares.gpu_wait, 0);
    rest -= shares.cpu = MIN(shares.cpu, rest);
    rest -= shares.sleep = MIN(value_percent(contrast->sleep_ns, sums->time_ns).real, rest);
    double preempted = MIN(value_percent(contrast->preempted_ns, sums->time_ns).real, rest);
    shares.cpu += preempted;
    shares.other = rest - preempted;
    return shares;
}

static bool is_steady(const struct series *series) {
    uint64_t median_ns = PERCENTILE(series->lengths_ns, 50);
    uint64_t spread_ns = PERCENTILE(series->lengths_ns, 75) - PERCENTILE(series->lengths_ns, 25);
    return median_ns >= NS_PER_S / FASTEST_DISPLAY_HZ &&
           spread_ns <= median_ns / 100 * STEADY_PERCENT;
}

/* Whether that is a common display's rate, or the half of it that missing every other refresh
 * gives.
 */
static bool is_refresh_rate(double rate) {
    static const double rates[] = {50, 60, 75, 90, 100, 120, 144, 165, 240, 360};
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        if (fabs(rate / rates[i] - 1) < 0.004 || fabs(2 * rate / rates[i] - 1) < 0.004)
            return true;
    return false;
}

struct judgement {
    const char *limit, *hint;
};

static struct judgement judge(const struct series *series, struct shares shares, double rate) {
    static const char *const for_gpu = "draw less, or at a lower resolution";
    static const char *const for_cpu = "see the hotspots of that thread";
    static const char *const for_turns = "keep two frames in flight, so that both work at once";
    double driver = shares.present + shares.gpu_wait;
    bool is_synced = is_steady(series) && is_refresh_rate(rate);
    bool has_slack = shares.cpu + shares.gpu < BUSY_PERCENT;
    /* OpenGL's span includes the gaps in which the GPU waited for commands or for the display. */
    if (shares.gpu >= BUSY_PERCENT && series->timing == FRAME_BUSY)
        return (struct judgement){"GPU-bound", for_gpu};
    if (shares.cpu >= BUSY_PERCENT)
        return (struct judgement){
            "CPU-bound",
            is_synced ? "so steady a rate may be a cap that spins: see the hotspots" : for_cpu};
    if (shares.sleep >= WAIT_PERCENT)
        return (struct judgement){"Limited by the program's own cap",
                                  "lift the cap to see how fast it can go"};
    if (is_synced || (is_steady(series) && has_slack))
        return (struct judgement){is_synced && driver >= shares.other ? "Limited by vsync"
                                                                      : "Limited by vsync or a cap",
                                  "turn that off to see how fast it can go"};
    if (shares.other > MAX(driver, shares.cpu))
        return (struct judgement){
            "Limited by waits",
            "`attune report hotspots -group-by sync-object,blocker` shows for what"};
    if (shares.gpu >= BUSY_PERCENT && driver >= WAIT_PERCENT)
        return (struct judgement){"GPU-bound", for_gpu};
    if (series->timing == FRAME_BUSY && shares.gpu > MAX(shares.cpu, 50))
        return (struct judgement){"GPU-bound",
                                  shares.gpu_wait > shares.present ? for_turns : for_gpu};
    if (series->timing == FRAME_BUSY && !has_slack)
        return (struct judgement){"CPU-bound", for_turns};
    if (shares.cpu > driver)
        return (struct judgement){"CPU-bound", for_cpu};
    return (struct judgement){"Limited by presenting",
                              "try another present mode, or the full screen"};
}

static void describe_thread(struct shares shares, struct buffer *text) {
    const struct {
        const char *deed;
        double percent;
    } parts[] = {{"presents", shares.present},
                 {"waits for the GPU", shares.gpu_wait},
                 {"sleeps", shares.sleep},
                 {"waits otherwise", shares.other}};
    buffer_printf(text, "the presenting thread computes for %.0f%% of a typical frame", shares.cpu);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].percent >= 5)
            buffer_printf(text, ", %s for %.0f%%", parts[i].deed, parts[i].percent);
}

static const char *find_obstacle(const struct series *series) {
    const struct frame_sums *sums = &series->sums[PACE_TYPICAL];
    if (sums->count < LEAST_FRAME_COUNT)
        return "there are too few frames";
    if (series->gpu_times_ns.count == 0 || sums->timed_count < sums->count / 2)
        return series_untimed_reason(series);
    return sums->presented_ns < sums->time_ns / 2 ? "no one thread presents the frames" : NULL;
}

static void add_verdict(const struct series *series, const struct contrast *contrast,
                        const char *title, struct summary *summary) {
    const struct frame_sums *sums = &series->sums[PACE_TYPICAL];
    struct shares shares = find_shares(sums, contrast);
    const char *obstacle = find_obstacle(series);
    AUTO(buffer) struct buffer text = {0};
    if (obstacle) {
        summary_add_metric(summary, 0, title, (struct value){0})->remark =
            arena_format(&summary->arena, "(%s)", obstacle);
        describe_thread(shares, &text);
        if (sums->count >= LEAST_FRAME_COUNT && sums->presented_ns > 0)
            summary_advise(summary, 1, "", "%s", buffer_string(&text));
        return;
    }
    double rate = (double)sums->count * NS_PER_S / (double)sums->time_ns;
    struct judgement judgement = judge(series, shares, rate);
    summary_add_metric(
        summary, 0, title,
        value_text(arena_format(
            &summary->arena,
            "%s. Typical frames come at %.1f a second, with the GPU busy for %s%.0f%% of each.",
            judgement.limit, rate, series->timing == FRAME_SPAN ? "at most " : "", shares.gpu)));
    describe_thread(shares, &text);
    summary_advise(summary, 1, judgement.hint, "%s", buffer_string(&text));
}

static void add_hitches(struct findings *findings, const struct series *series,
                        const struct contrast *contrast, struct summary *summary) {
    struct arena *arena = &summary->arena;
    AUTO(buffer) struct buffer text = {0};
    if (!contrast_describe(contrast, findings->profile, series, &text))
        return;
    summary_add_metric(summary, 0, "Hitches",
                       value_text(arena_format(arena, "%s.", buffer_string(&text))));
    findings->next_command =
        arena_format(arena, "attune report top-down -r %s -filter frame-duration=slow",
                     quote_for_shell(findings->profile->path, arena));
}

struct error *section_frame_verdict(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct series_list *list = findings_frames(findings);
    vector_each (series, &list->all) {
        if (!series->is_presented)
            continue;
        AUTO(contrast) struct contrast contrast;
        contrast_init(&contrast, profile, findings->query, list, series);
        add_verdict(series, &contrast,
                    profile_property(profile, PROPERTY_GPU) ? "Frame Verdict" : "Verdict", summary);
        add_hitches(findings, series, &contrast, summary);
        findings->has_verdict = true;
        findings->judged_series = series;
        break;
    }
    return NULL;
}
