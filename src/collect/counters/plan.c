#include "collect/counters/plan.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/counters/trial.h"
#include "collect/probe.h"

enum {
    NESTING_LIMIT = 16, /* of metrics, whose parents a user's file could make a circle of */
    HIGHEST_PRECISION = 3,
    USUAL_PERIOD = 2000003, /* of an event that can happen about once a cycle, for 1 ms */
    MOST_SAMPLES = 10,      /* that any event's usual period gives in an interval */
    FEW_GROUPS = 5,         /* beside those of level 1, which then has time enough */
    MOST_ROUNDS = 3,
};
#define NO_EVENT SIZE_MAX

/* Of one type of core, or of none. */
struct planner {
    struct counter_plan *plan;
    const struct collect_options *options;
    const struct core_type *core;
    struct trials trials;
    size_t first;       /* of its events, from which those of formulas and sets are numbered */
    bool wants_samples; /* while it binds a metric */
    VECTOR(struct binding) formulas;
    event_sets needs;
    /* The parts of level 1, for the run and for rows, add up only if they count together. */
    struct event_set level_1[2];
    event_sets first_needs; /* those of level 1 */
    VECTOR(struct binding) first_formulas;
};

static bool is_clock(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* A fixed period is free of bias, where one that the kernel tunes lags behind each change of rate.
 * So that is the last choice. The kernel's own events are cheap enough to see every one. */
static void choose_period(const struct planner *planner, struct planned_event *event) {
    const struct sampling_options *sampling = &planner->options->sampling;
    struct perf_event_attr *attr = &event->attr;
    if (planner->plan->request->only_counts || event->rules.is_slots || event->rules.needs_slots)
        return;
    const char *usual = event->entry ? fact_value(event->entry->facts, "period") : NULL;
    /* An event that the kernel throttles stops counting too. */
    long cap = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);
    uint64_t interval_ns = MAX(sampling->interval_ns, cap > 0 ? MOST_SAMPLES * NS_PER_S / cap : 0);
    bool is_like_cycles = event->entry && (!event->wanted || event->is_busy);
    double period = usual ? strtod(usual, NULL) : is_like_cycles ? USUAL_PERIOD : 0;
    double scaled = period * (double)interval_ns / NS_PER_MS;
    if (event->wanted && event->wanted->period) {
        attr->sample_period = event->wanted->period;
    } else if (scaled >= 1 && scaled < 0x1p48) {
        attr->sample_period = (uint64_t)scaled | 1; /* out of step with loops of even length */
    } else if (is_clock(attr)) {
        attr->sample_period = sampling->interval_ns + sampling->interval_ns / 23;
    } else if (!event->core && !sampling->with_stacks) {
        attr->sample_period = 1;
    } else {
        attr->freq = 1;
        attr->sample_freq = MAX(NS_PER_S / MAX(interval_ns, 1), 1);
    }
    /* With this field, the kernel samples its own events each time whatever their period. */
    attr->sample_type = attr->freq || attr->sample_period == 1 ? PERF_SAMPLE_PERIOD : 0;
    attr->precise_ip =
        event->core && event->wanted && event->wanted->is_precise ? HIGHEST_PRECISION : 0;
}

static struct error *encode(const struct planned_event *event, struct pmu_event *out) {
    if (event->entry)
        return event_encode(event->core->unit, event->entry, out);
    if (event->wanted->code) {
        *out = *event->wanted->code;
        return NULL;
    }
    if (event->wanted->terms)
        return event_encode(event->core->unit,
                            &(struct model_entry){ENTRY_EVENT, event->name, event->wanted->terms},
                            out);
    return error_new(ERROR_FAILED, "%s cores have no such event", event->core->model->name);
}

static size_t add_event(struct planner *planner, const struct model_entry *entry,
                        const struct wanted_event *wanted);

static size_t event_of(struct planner *planner, const struct model_entry *entry) {
    for (size_t i = planner->first; i < planner->plan->events.count; i++) {
        const struct wanted_event *wanted = planner->plan->events.items[i].wanted;
        if (planner->plan->events.items[i].entry == entry &&
            !(wanted && (wanted->excludes_user || wanted->excludes_kernel)))
            return i;
    }
    return add_event(planner, entry, NULL);
}

static size_t find_slots(struct planner *planner) {
    vector_each (entry, &planner->core->model->entries)
        if (entry->kind == ENTRY_EVENT && event_rules_of(entry).is_slots)
            return event_of(planner, entry);
    return NO_EVENT;
}

static const char *try_event(struct planner *planner, struct planned_event *event) {
    struct counter_plan *plan = planner->plan;
    struct pmu_event code;
    AUTO(error) struct error *error = encode(event, &code);
    if (error)
        return arena_string(&plan->catalogue.arena, error->message);
    event->attr = pmu_event_attr(&code);
    event->attr.exclude_user = event->wanted && event->wanted->excludes_user;
    event->attr.exclude_kernel = event->wanted && event->wanted->excludes_kernel;
    choose_period(planner, event);
    bool needs_slots = event->rules.needs_slots && !event->rules.is_slots;
    size_t slots = needs_slots ? find_slots(planner) : NO_EVENT;
    const struct planned_event *leader = slots == NO_EVENT ? NULL : &plan->events.items[slots];
    if (needs_slots && (!leader || leader->problem))
        return "slots cannot be counted";
    const char *problem = trial_of_event(&planner->trials, event, leader, &plan->catalogue.arena);
    if (!problem && !event->attr.sample_period && counts_are_shared(&planner->options->selection))
        return "it takes no samples, and its count would take in the processes that are left out";
    return problem;
}

static size_t add_event(struct planner *planner, const struct model_entry *entry,
                        const struct wanted_event *wanted) {
    const struct core_type *core = planner->core;
    struct planned_event event = {wanted ? wanted->name : entry->name,
                                  core,
                                  entry,
                                  wanted,
                                  .rules = {UINT64_MAX, -1},
                                  .is_missed = wanted};
    if (entry) {
        event.rules = event_rules_of(entry);
        event.is_busy = !(wanted && wanted->excludes_user) &&
                        (fact_find(entry->facts, "counts") || event.rules.is_slots ||
                         entry == model_find(core->model, "cycles") ||
                         entry == model_find(core->model, "instructions"));
    }
    event.problem = try_event(planner, &event);
    vector_push(&planner->plan->events, event);
    return planner->plan->events.count - 1;
}

static bool find_constant(void *context, const char *name, double *out) {
    const struct planner *planner = context;
    size_t length = strlen(name);
    for (const char *word = planner->plan->cores.constants; word; word = strchr(word, ' ')) {
        word += strspn(word, " ");
        if (strncasecmp(word, name, length) == 0 && word[length] == '=') {
            *out = strtod(word + length + 1, NULL);
            return true;
        }
    }
    return false;
}

static bool find_event(void *context, const char *name, const struct model_entry *entry,
                       size_t *out) {
    struct planner *planner = context;
    const struct counter_plan *plan = planner->plan;
    *out = entry ? event_of(planner, entry) : NO_EVENT;
    for (size_t i = 0; !entry && i < plan->events.count; i++) {
        const struct planned_event *event = &plan->events.items[i];
        if (event->wanted && !event->core && strcasecmp(event->name, name) == 0)
            return true;
        if (event->wanted && i >= planner->first && strcasecmp(event->name, name) == 0)
            *out = i;
    }
    if (*out == NO_EVENT) /* a report has these of itself: the elapsed time, and "CPU Time" */
        return strcasecmp(name, "seconds") == 0 || strchr(name, ' ');
    const struct planned_event *event = &plan->events.items[*out];
    *out -= planner->first;
    return !event->problem && (event->attr.sample_period || !planner->wants_samples);
}

static void add_need(struct planner *planner, const size_t *events, size_t count) {
    struct event_set need = {0};
    for (size_t i = 0; i < count; i++)
        if (!event_set_add(&need, events[i] - planner->first))
            vector_push(&planner->needs, (struct event_set){1, {events[i] - planner->first}});
    vector_push(&planner->needs, need);
}

static bool is_of_level_1(const struct model_entry *metric) {
    return !fact_find(metric->facts, "parent") && fact_holds(metric->facts, "group", "topdown");
}

/* The figure of the whole run may come from events that take no samples. Rows then need others. */
static void add_metric(struct planner *planner, const struct model_entry *metric) {
    struct counter_plan *plan = planner->plan;
    struct supply supply = {planner->core->model, find_constant, find_event, planner};
    for (int pass = 0; pass < (plan->request->only_counts ? 1 : 2); pass++) {
        planner->wants_samples = pass == 1;
        struct binding binding = binding_of(metric->formula, &supply, &plan->catalogue.arena);
        if (binding.formula)
            vector_push(&planner->formulas, binding);
        if (binding.formula && is_of_level_1(metric))
            vector_push(&planner->first_formulas, binding);
        for (size_t i = 0; is_of_level_1(metric) && i < binding.event_count; i++)
            if (binding.events[i] != NO_EVENT &&
                !plan->events.items[planner->first + binding.events[i]].rules.is_apart)
                event_set_add(&planner->level_1[pass], binding.events[i]);
        const struct model_entry *missing =
            pass == 0 && binding.missing ? model_find(supply.model, binding.missing) : NULL;
        if (missing && missing->kind == ENTRY_EVENT) {
            size_t event = event_of(planner, missing);
            plan->events.items[event].is_missed = true;
        }
    }
}

static bool is_listed(const char *const *titles, const struct core_model *model,
                      const struct model_entry *metric) {
    for (; titles && *titles; titles++)
        if (model_find(model, *titles) == metric)
            return true;
    return false;
}

static bool is_requested(const struct counter_request *request, const struct core_model *model,
                         const struct model_entry *metric) {
    if (is_listed(request->metrics, model, metric))
        return true;
    for (int depth = 0; depth < NESTING_LIMIT && fact_find(metric->facts, "parent"); depth++) {
        metric = model_find(model, fact_value(metric->facts, "parent"));
        if (!metric || is_listed(request->closed_metrics, model, metric))
            return false;
    }
    const char *own = fact_value(metric->facts, "group");
    for (const char *const *group = request->metric_groups; own && group && *group; group++)
        if (strcasecmp(*group, own) == 0)
            return true;
    return false;
}

static void add_wanted_events(struct planner *planner) {
    struct counter_plan *plan = planner->plan;
    const struct core_type *core = planner->core;
    for (size_t i = 0; i < plan->request->event_count; i++) {
        const struct wanted_event *wanted = &plan->request->events[i];
        if (wanted->code || (wanted->unit && strcmp(wanted->unit, core->unit->name) != 0))
            continue;
        const struct model_entry *entry =
            wanted->terms ? NULL : model_find(core->model, wanted->entry ?: wanted->name);
        add_event(planner, entry && entry->kind == ENTRY_EVENT ? entry : NULL, wanted);
    }
    const struct planned_event *events = plan->events.items;
    for (size_t i = planner->first; i < plan->events.count; i++) {
        unsigned group = events[i].wanted ? events[i].wanted->group : 0;
        AUTO(vector) VECTOR(size_t) together = {0};
        for (size_t j = planner->first; j < plan->events.count; j++)
            if (events[j].wanted && !events[j].problem &&
                (j == i || (group && events[j].wanted->group == group)))
                vector_push(&together, j);
        add_need(planner, together.items, together.count);
    }
}

/* What of the needs lies in a group that failed is to be placed again. */
static void take_back(const event_sets *needs, const struct event_set *group, event_sets *out) {
    vector_each (need, needs) {
        struct event_set part = {0};
        for (size_t i = 0; i < need->count; i++)
            if (event_set_has(group, need->items[i]))
                event_set_add(&part, need->items[i]);
        if (part.count == need->count)
            vector_push(out, part);
        else
            for (size_t i = 0; i < part.count; i++)
                vector_push(out, (struct event_set){1, {part.items[i]}});
    }
}

/* A group that does not run has met something that holds a counter, so its needs are scheduled
 * again with one fewer. That ends, at the latest, with single events, which have been tried. */
static void add_groups(struct planner *planner, struct schedule schedule, bool may_rerun) {
    struct counter_plan *plan = planner->plan;
    for (unsigned run = 0; planner->needs.count > 0; schedule.held++) {
        AUTO(vector) event_sets needs = planner->needs, groups = {0};
        planner->needs = (event_sets){0};
        schedule_groups(&schedule, &needs, &groups);
        size_t first_count = schedule_put_first(&planner->first_needs, &groups);
        vector_each (group, &groups) {
            struct event_set members = *group;
            for (size_t i = 0; i < members.count; i++)
                members.items[i] += planner->first;
            if (schedule.held <= schedule.counters &&
                !trial_of_group(&planner->trials, plan->events.items, &members)) {
                take_back(&needs, group, &planner->needs);
                continue;
            }
            bool is_first = group < groups.items + first_count;
            vector_push(&plan->groups, (struct planned_group){members, run, is_first});
            plan->run_count = MAX(plan->run_count, run + 1);
            run += may_rerun;
        }
    }
}

/* The kernel gives each group the same time, and the first ones run first. Where there are many,
 * level 1 stands in the line several times, for up to half of the turns. */
static void favour_level_1(struct counter_plan *plan, size_t begin) {
    AUTO(vector) VECTOR(struct planned_group) firsts = {0}, others = {0};
    for (size_t i = begin; i < plan->groups.count; i++)
        vector_push(plan->groups.items[i].is_of_level_1 ? &firsts : &others, plan->groups.items[i]);
    size_t rounds = firsts.count > 0 ? MIN(others.count / firsts.count, MOST_ROUNDS) : 0;
    if (rounds < 2 || others.count < FEW_GROUPS)
        return;
    plan->groups.count = begin;
    for (size_t round = 0, next = 0; round < rounds; round++) {
        for (size_t i = 0; i < firsts.count; i++) {
            firsts.items[i].repeats = round > 0 ? begin + i + 1 : 0;
            vector_push(&plan->groups, firsts.items[i]);
        }
        for (; next < others.count * (round + 1) / rounds; next++)
            vector_push(&plan->groups, others.items[next]);
    }
}

static void plan_core(struct planner *planner, bool may_rerun) {
    struct counter_plan *plan = planner->plan;
    const struct core_model *model = planner->core->model;
    add_wanted_events(planner);
    vector_each (entry, &model->entries)
        if (entry->kind == ENTRY_METRIC && entry->formula &&
            is_requested(plan->request, model, entry))
            add_metric(planner, entry);
    AUTO(vector) VECTOR(struct schedule_event) events = {0};
    for (size_t i = planner->first; i < plan->events.count; i++)
        vector_push(&events, (struct schedule_event){plan->events.items[i].rules,
                                                     plan->events.items[i].attr.config1 != 0});
    const struct model_entry *cycles = model_find(model, "cycles");
    struct event_rules watchdog =
        cycles ? event_rules_of(cycles) : (struct event_rules){UINT64_MAX, -1};
    struct schedule schedule = {events.items, events.count, planner->core->counters,
                                plan->cores.has_watchdog ? &watchdog : NULL};
    vector_each (formula, &planner->formulas)
        schedule_add_formula(&schedule, formula, &planner->needs);
    vector_each (formula, &planner->first_formulas)
        schedule_add_formula(&schedule, formula, &planner->first_needs);
    for (size_t pass = 0; pass < COUNT_OF(planner->level_1); pass++) {
        vector_push(&planner->needs, planner->level_1[pass]);
        vector_push(&planner->first_needs, planner->level_1[pass]);
    }
    size_t begin = plan->groups.count;
    add_groups(planner, schedule, may_rerun);
    if (!may_rerun)
        favour_level_1(plan, begin);
    vector_deinit(&planner->first_formulas);
    vector_deinit(&planner->first_needs);
    vector_deinit(&planner->formulas);
    vector_deinit(&planner->needs);
}

/* Each is a group of its own, as the kernel's events never wait for a counter. */
static void plan_without_cores(struct planner *planner) {
    struct counter_plan *plan = planner->plan;
    for (size_t i = 0; i < plan->request->event_count; i++) {
        const struct wanted_event *wanted = &plan->request->events[i];
        bool is_absent = plan->absence && (!wanted->code || plan->is_refused);
        if (is_absent)
            vector_push(&plan->events,
                        (struct planned_event){wanted->name, .wanted = wanted, .is_missed = true,
                                               .problem = plan->absence});
        size_t event = wanted->code && !is_absent ? add_event(planner, NULL, wanted) : NO_EVENT;
        if (event != NO_EVENT && !plan->events.items[event].problem)
            vector_push(&plan->groups, (struct planned_group){{1, {event}}});
    }
}

/* Every core counts cycles, if it counts anything. */
static const char *find_absence(struct counter_plan *plan) {
    struct arena *arena = &plan->catalogue.arena;
    AUTO(error) struct error *refusal = probe_perf_events();
    plan->is_refused = refusal;
    if (refusal)
        return arena_string(arena, refusal->message);
    const char *problem = NULL;
    vector_each (core, &plan->cores.types) {
        const struct model_entry *cycles = model_find(core->model, "cycles");
        struct planned_event event = {.core = core, .entry = cycles, .is_busy = true};
        struct pmu_event code;
        AUTO(error) struct error *error = cycles ? encode(&event, &code) : NULL;
        if (!cycles || error)
            return NULL;
        event.attr = pmu_event_attr(&code);
        AUTO(trials) struct trials trials = trials_begin(core);
        problem = trial_of_event(&trials, &event, NULL, arena);
        if (!problem)
            return NULL;
    }
    return problem ? arena_format(arena, "the counter of cycles does not work: %s", problem)
                   : "this machine offers no hardware counters";
}

static struct error *check_size(const struct counter_plan *plan) {
    size_t count = 1; /* the event of CPU time */
    vector_each (group, &plan->groups)
        count += group->repeats ? 0 : group->members.count;
    vector_each (event, &plan->events)
        count += event->problem && event->is_missed;
    if (count <= RECORD_EVENT_LIMIT)
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "that takes %zu events, and a result holds at most %d",
                                count, RECORD_EVENT_LIMIT),
                      "ask for fewer events or metrics");
}

struct error *counter_plan_init(struct counter_plan *plan, const struct collect_options *options,
                                bool may_rerun) {
    const struct counter_request *request = options->counters;
    *plan = (struct counter_plan){request, .run_count = 1};
    catalogue_read_built_in(&plan->catalogue);
    if (request->metrics_text)
        TRY(catalogue_read(&plan->catalogue, bytes_of_string(request->metrics_text),
                           "the file of metrics"));
    cores_detect(&plan->catalogue, "", &plan->cores);
    plan->absence = find_absence(plan);
    plan_without_cores(&(struct planner){plan, options, .trials = trials_begin(NULL)});
    for (size_t i = 0; !plan->absence && i < plan->cores.types.count; i++) {
        const struct core_type *core = &plan->cores.types.items[i];
        AUTO(trials) struct trials trials = trials_begin(core);
        plan_core(&(struct planner){plan, options, core, trials, plan->events.count}, may_rerun);
    }
    return check_size(plan);
}

char *counter_plan_describe_cores(const struct counter_plan *plan) {
    AUTO(buffer) struct buffer text = {0};
    vector_each (core, &plan->cores.types) {
        size_t group_count = 0;
        vector_each (group, &plan->groups)
            group_count +=
                !group->repeats && plan->events.items[group->members.items[0]].core == core;
        buffer_printf(&text, "%s%s with %u general counters, in %zu %s", text.size > 0 ? "; " : "",
                      fact_value(core->model->facts, "title") ?: core->model->name, core->counters,
                      group_count, group_count == 1 ? "group" : "groups");
    }
    buffer_append_string(&text, plan->cores.has_watchdog ? "; the NMI watchdog holds one" : "");
    return string_copy(buffer_string(&text));
}

void counter_plan_deinit(struct counter_plan *plan) {
    vector_deinit(&plan->events);
    vector_deinit(&plan->groups);
    cores_deinit(&plan->cores);
    catalogue_deinit(&plan->catalogue);
}
