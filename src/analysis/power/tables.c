/* The summary's totals and tables of energy, frequency, idle states and wake-ups. */
#include "analysis/summary/section.h"
#include "trace/property.h"

enum { TOP_COUNT = 5, CPU_COUNT = 8 };

static const char no_readings[] = "(this time is too short to have a reading)";

static const char *const cause_titles[WAKE_CAUSE_COUNT] = {
    [WAKE_UNKNOWN] = "Unknown Cause",
    [WAKE_TIMER] = "Timer",
    [WAKE_POLL] = "Poll",
    [WAKE_IO] = "I/O",
    [WAKE_THREAD] = "Another Thread",
    [WAKE_OTHER] = "Other Cause",
};

/* Of the last item. The property has the reason, and on a second line the step that lifts it. */
static void explain_lack(const struct profile *profile, const char *key, struct summary *summary) {
    const char *text = profile_property(profile, key);
    struct summary_item *item = vector_last(&summary->items);
    item->remark = no_readings;
    if (!text)
        return;
    size_t length = strcspn(text, "\n");
    item->remark = arena_format(&summary->arena, "(%.*s)", (int)length, text);
    if (text[length])
        summary_advise(summary, item->level + 1, "", "%s", text + length + 1);
}

static void add_energy(const struct profile *profile, const struct power_machine *machine,
                       struct summary *summary) {
    struct summary_item *item = summary_add_metric(summary, 0, "Energy", (struct value){0});
    item->unit = UNIT_JOULES;
    if (!machine->total_name) {
        explain_lack(profile, PROPERTY_NO_ENERGY, summary);
        return;
    }
    item->value = counter_value(UNIT_JOULES, machine->joules);
    item->remark = arena_format(&summary->arena, "(the whole machine's %s)", machine->total_name);
    summary_add_metric(summary, 1, "Mean Power", counter_value(UNIT_WATTS, machine->watts));
}

static void add_frequency(const struct profile *profile, const struct power_cpu *all,
                          struct summary *summary) {
    struct summary_item *item =
        summary_add_metric(summary, 0, "Active Frequency", power_cpu_frequency(all));
    item->unit = UNIT_HERTZ;
    if (item->value.unit == UNIT_NONE) {
        explain_lack(profile, PROPERTY_NO_FREQUENCY, summary);
        return;
    }
    const char *origin = profile_property(profile, PROPERTY_FREQUENCY);
    if (origin && strcmp(origin, "cpufreq") == 0)
        item->remark = "(an estimate, from cpufreq)";
    summary_add_metric(summary, 1, "Lowest Frequency", counter_value(UNIT_HERTZ, all->lowest_hz));
    summary_add_metric(summary, 1, "Highest Frequency", counter_value(UNIT_HERTZ, all->highest_hz));
}

static bool is_unknown_state(const struct power_machine *machine, size_t state) {
    return strcmp(machine->states[state], GAUGE_IDLE) == 0;
}

static void add_residency(const struct profile *profile, const struct power_machine *machine,
                          struct summary *summary) {
    const struct power_cpu *all = &machine->all;
    struct summary_item *item = summary_add_metric(
        summary, 0, "Idle Residency",
        value_percent(MAX(all->seconds - all->state_seconds[0], 0), all->seconds));
    item->unit = UNIT_PERCENT;
    item->remark = no_readings;
    if (machine->cpus.count > 0)
        item->remark = arena_format(&summary->arena, "(of %zu CPU%s, with all programs)",
                                    machine->cpus.count, machine->cpus.count > 1 ? "s" : "");
    if (profile_property(profile, PROPERTY_NO_IDLE_STATES)) {
        summary_add_metric(summary, 1, "C-states", (struct value){0});
        explain_lack(profile, PROPERTY_NO_IDLE_STATES, summary);
        return;
    }
    for (size_t state = 1; state < machine->state_count; state++) {
        bool is_unknown = is_unknown_state(machine, state);
        if (!is_unknown || all->state_seconds[state] > all->seconds / 2000)
            summary_add_metric(summary, 1, is_unknown ? "Unknown State" : machine->states[state],
                               value_percent(all->state_seconds[state], all->seconds));
    }
}

static void add_wake_ups(struct findings *findings, struct summary *summary) {
    const struct wakers *wakers = findings_wakers(findings);
    bool is_known = metric_of(findings->profile, METRIC_WAIT_COUNT).unit != UNIT_NONE;
    summary_add_metric(summary, 0, "Wake-up Rate",
                       wake_rate(wakers->count, is_known ? wakers->seconds : 0))
        ->unit = UNIT_PER_S;
    if (wakers->sampled_count > wakers->count / 10)
        summary_advise(
            summary, 1, "",
            "%.0f%% of the wake-ups passed no hook, so their code and cause are estimates",
            value_percent(wakers->sampled_count, wakers->count).real);
    for (size_t i = 1; i <= WAKE_CAUSE_COUNT; i++) {
        enum wake_cause cause = i % WAKE_CAUSE_COUNT;
        if (wakers->counts[cause] > 0)
            summary_add_metric(summary, 1, cause_titles[cause],
                               wake_rate(wakers->counts[cause], wakers->seconds));
    }
    struct counter_level own = findings_power(findings)->own_wake_ups;
    if (own.seconds > 0)
        summary_add_metric(summary, 1, GAUGE_OWN_WAKE_UPS,
                           counter_value(UNIT_PER_S, level_mean(own)))
            ->remark = arena_format(&summary->arena, "(%.0f more)", own.area);
}

struct error *section_power_totals(struct findings *findings, struct summary *summary) {
    const struct power_machine *machine = findings_power(findings);
    add_energy(findings->profile, machine, summary);
    add_frequency(findings->profile, &machine->all, summary);
    add_residency(findings->profile, machine, summary);
    add_wake_ups(findings, summary);
    return NULL;
}

static void add_zones(const struct power_machine *machine, struct summary *summary) {
    struct table *table = summary_add_table(summary, 0, "Energy by Zone");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Zone");
    table_add_column(table, COLUMN_METRIC, UNIT_JOULES, "Energy");
    table_add_column(table, COLUMN_METRIC, UNIT_WATTS, "Mean Power");
    table_add_column(table, COLUMN_METRIC, UNIT_WATTS, "Peak Power");
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "In the Total");
    vector_each (zone, &machine->zones) {
        struct value cells[] = {
            value_text(zone->name),
            counter_value(UNIT_JOULES, zone->watts.area),
            counter_value(UNIT_WATTS, level_mean(zone->watts)),
            counter_value(UNIT_WATTS, zone->watts.maximum),
            value_text(zone->is_in_total                         ? "yes"
                       : strcmp(zone->name, GAUGE_PLATFORM) == 0 ? "no, it holds the others"
                                                                 : "within its package"),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}

static void add_cpus(const struct power_machine *machine, size_t limit, struct summary *summary) {
    struct table *table = summary_add_table(summary, 0, "Busiest CPUs");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "CPU");
    bool has_frequency = machine->all.clocked_seconds > 0;
    if (has_frequency)
        table_add_column(table, COLUMN_METRIC, UNIT_HERTZ, "Active Frequency")->short_title =
            "Frequency";
    for (size_t state = 0; state < machine->state_count; state++)
        table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, machine->states[state])->is_dull =
            state > 0 && machine->all.state_seconds[state] == 0;
    size_t count = table_apply_limit(table, machine->cpus.count, limit);
    for (const struct power_cpu *cpu = machine->cpus.items; count-- > 0; cpu++) {
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = value_text(cpu->name);
        if (has_frequency)
            *cell++ = power_cpu_frequency(cpu);
        for (size_t state = 0; state < machine->state_count; state++)
            *cell++ = value_percent(cpu->state_seconds[state], cpu->seconds);
    }
}

struct error *section_power_cpus(struct findings *findings, struct summary *summary) {
    const struct power_machine *machine = findings_power(findings);
    if (machine->zones.count > 0)
        add_zones(machine, summary);
    if (machine->cpus.count > 0)
        add_cpus(machine, findings->query->limit ?: CPU_COUNT, summary);
    return NULL;
}

static struct table *add_waker_table(const char *title, enum unit key_unit, const char *key,
                                     struct summary *summary) {
    struct table *table = summary_add_table(summary, 0, title);
    table_add_column(table, COLUMN_KEY, key_unit, key);
    table_add_column(table, COLUMN_METRIC, UNIT_PER_S, "Wake-up Rate")->short_title = "Rate";
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Wake-ups")->is_minor = true;
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Cause")->is_essential = true;
    return table;
}

/* Returns the cells that are left. */
static struct value *add_waker_row(struct table *table, struct value key,
                                   const struct waker *waker) {
    struct value *cell = table_add_row(table, (struct row){.share = -1});
    *cell++ = key;
    *cell++ = wake_rate(waker->count, waker->seconds);
    *cell++ = value_integer(UNIT_NUMBER, waker->count);
    *cell++ = value_text(cause_titles[waker->cause]);
    return cell;
}

static void add_threads(const struct profile *profile, const waker_list *threads, size_t limit,
                        struct summary *summary) {
    struct table *table = add_waker_table("Top Waking Threads", UNIT_TEXT, "Thread", summary);
    table_add_column(table, COLUMN_DETAIL, UNIT_SYMBOL, "Waiter");
    size_t count = table_apply_limit(table, threads->count, limit);
    for (const struct waker *waker = threads->items; count-- > 0; waker++) {
        const char *label = profile_string(profile, profile->threads.items[waker->thread].label);
        *add_waker_row(table, value_text(label), waker) =
            value_of_function(profile, waker->function);
    }
}

static void add_sites(const struct profile *profile, const waker_list *sites, size_t limit,
                      struct summary *summary) {
    struct table *table = add_waker_table("Top Waking Code", UNIT_SYMBOL, "Function", summary);
    table_add_column(table, COLUMN_DETAIL, UNIT_SYMBOL, "Called From")->is_essential = true;
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Waits At");
    size_t count = table_apply_limit(table, sites->count, limit);
    for (const struct waker *waker = sites->items; count-- > 0; waker++) {
        const char *file = profile_string(profile, profile->files.items[waker->file].name);
        struct value *cell =
            add_waker_row(table, value_of_function(profile, waker->function), waker);
        *cell++ = value_of_function(profile, waker->caller);
        if (waker->line)
            *cell = value_text(arena_format(&summary->arena, "%s:%u", file, waker->line));
    }
}

struct error *section_wakers(struct findings *findings, struct summary *summary) {
    const struct wakers *wakers = findings_wakers(findings);
    if (wakers->count == 0)
        return NULL;
    size_t limit = findings->query->limit ?: TOP_COUNT;
    add_threads(findings->profile, &wakers->threads, limit, summary);
    add_sites(findings->profile, &wakers->sites, limit, summary);
    return NULL;
}
