#include "analysis/summary/section.h"
#include "base/clock.h"
#include "trace/property.h"

/* Two properties with a space between, or the one that there is. */
static struct value joined(const struct profile *profile, const char *first_key,
                           const char *second_key, struct arena *arena) {
    const char *first = profile_property(profile, first_key);
    const char *second = profile_property(profile, second_key);
    return value_text(first && second ? arena_format(arena, "%s %s", first, second)
                                      : first ?: second);
}

static struct value number_property(const struct profile *profile, const char *key,
                                    enum unit unit) {
    uint64_t number = profile_property_number(profile, key);
    return value_integer(number > 0 ? unit : UNIT_NONE, number);
}

static struct value time_of_day(const struct profile *profile, uint64_t offset_ns,
                                struct arena *arena) {
    uint64_t start_ns = profile_property_number(profile, PROPERTY_START_TIME);
    time_t seconds = (time_t)((start_ns + offset_ns) / NS_PER_S);
    struct tm parts;
    char text[64];
    if (start_ns == 0 || !gmtime_r(&seconds, &parts))
        return (struct value){0};
    strftime(text, sizeof text, "%H:%M:%S %d/%m/%Y UTC", &parts);
    return value_text(arena_string(arena, text));
}

static struct value collector_type(const struct trust *trust, struct arena *arena) {
    const struct profile_event *event = &trust->profile->events.items[trust->main_event];
    if (!trust->main_event || event->flags & EVENT_TAKES_NO_SAMPLES)
        return (struct value){0};
    return value_text(arena_format(arena, "%s sampling (%s), %s, %s stacks",
                                   event->flags & EVENT_IS_HARDWARE  ? "Hardware"
                                   : event->flags & EVENT_LACKS_TIME ? "Event"
                                                                     : "Timer",
                                   profile_string(trust->profile, event->name),
                                   event->flags & EVENT_IS_CPU_TIMER  ? "inside the program"
                                   : event->flags & EVENT_SEES_KERNEL ? "user and kernel"
                                                                      : "user mode only",
                                   event->flags & EVENT_HAS_STACKS ? "with" : "no"));
}

static void add_job(const struct profile_job *job, struct summary *summary) {
    enum { MOST_RANGES = 16 };
    static const char *const titles[LOSS_COUNT] = {
        [LOSS_NOT_PICKED] = "Ranks Not Picked", [LOSS_NEVER_STARTED] = "Ranks Never Started",
        [LOSS_UNREADABLE] = "Ranks Unreadable", [LOSS_RECORDING] = "Ranks Still Recording",
        [LOSS_CUT] = "Ranks Cut Short",         [LOSS_DAMAGED] = "Ranks Damaged",
        [LOSS_KILLED] = "Ranks Killed",
    };
    if (job->ranks.count == 0)
        return;
    summary_add_metric(summary, 1, "Host Count",
                       value_integer(UNIT_NUMBER, MAX(job->hosts.count, 1)));
    summary_add_metric(summary, 1, "Rank Count", value_integer(UNIT_NUMBER, job->ranks.count))
        ->remark =
        job->size > job->ranks.count ? arena_format(&summary->arena, "(of %u)", job->size) : NULL;
    for (enum rank_loss loss = 0; loss < LOSS_COUNT; loss++) {
        AUTO(buffer) struct buffer ranks = {0};
        number_list_write(&job->losses[loss], MOST_RANGES, &ranks);
        if (ranks.size > 0) /* a bare number would be read as a count */
            summary_add_metric(summary, 2, titles[loss],
                               value_text(arena_format(&summary->arena, "rank%s %s",
                                                       job->losses[loss].count > 1 ? "s" : "",
                                                       buffer_string(&ranks))));
    }
}

struct error *section_platform(struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    const struct profile *profile = trust->profile;
    struct arena *arena = &summary->arena;
    summary_add(summary, SUMMARY_HEADING, 0, "Collection and Platform Info");
    summary_add_metric(summary, 1, "Application Command Line",
                       joined(profile, PROPERTY_PROGRAM, PROPERTY_ARGUMENTS, arena));
    summary_add_metric(summary, 1, "Operating System",
                       joined(profile, PROPERTY_KERNEL, PROPERTY_SYSTEM, arena));
    summary_add_metric(summary, 1, "Computer Name",
                       value_text(profile_property(profile, PROPERTY_HOST)));
    add_job(&profile->job, summary);
    summary_add_metric(summary, 1, "Result Size", value_integer(UNIT_BYTES, profile->size_bytes));
    summary_add_metric(summary, 1, "Collection start time", time_of_day(profile, 0, arena));
    summary_add_metric(summary, 1, "Collection stop time",
                       time_of_day(profile, profile->elapsed_ns, arena));
    summary_add_metric(summary, 1, "Collector Type", collector_type(trust, arena));
    if (profile_property(profile, PROPERTY_IMPORTER))
        summary_add_metric(summary, 1, "Imported From",
                           value_text(profile_property(profile, PROPERTY_IMPORTER)));
    summary_add_metric(summary, 1, "Sampling Rate", trust_sampling_rate(trust));
    const char *models = profile_property(profile, PROPERTY_CORE_MODELS);
    if (!models && profile_property(profile, PROPERTY_ONLY_TOTALS))
        return NULL;
    summary_add(summary, SUMMARY_HEADING, 1, "CPU");
    if (models)
        summary_add_metric(summary, 2, "Core Model", value_text(models));
    summary_add_metric(summary, 2, "Name",
                       value_text(profile_property(profile, PROPERTY_CPU_NAME)));
    summary_add_metric(summary, 2, "Frequency",
                       number_property(profile, PROPERTY_CPU_FREQUENCY, UNIT_HERTZ));
    summary_add_metric(summary, 2, "Logical CPU Count",
                       number_property(profile, PROPERTY_LOGICAL_CPUS, UNIT_NUMBER));
    return NULL;
}
