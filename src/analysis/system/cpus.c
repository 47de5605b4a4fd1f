/* The summary's account of the machine's CPU time: by state, CPU, process and interrupt. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "trace/property.h"

#include <inttypes.h>
#include <stdio.h>

#define NOT_RECORDED "[Not Recorded]"
enum { MOST_CPUS = 16, MOST_PROGRAMS = 10, MOST_INTERRUPTS = 8 };

static struct value duration(uint64_t time_ns) { return value_of_ns(time_ns); }

static void add_mean(const struct system_digest *digest, const char *name, enum unit unit,
                     unsigned depth, struct summary *summary) {
    struct counter_level level = system_level(digest, GAUGE_SYSTEM_DOMAIN, name);
    if (level.seconds > 0)
        summary_add_metric(summary, depth, name, counter_value(unit, level_mean(level)));
}

static void advise_on_sight(const struct profile *profile, struct summary *summary) {
    const char *refusal = profile_property(profile, PROPERTY_UNSAMPLED);
    const char *hidden = profile_property(profile, PROPERTY_HIDDEN);
    if (refusal)
        summary_advise(summary, 1, "to sample every process, run Attune under sudo, on the host",
                       "%s processes' time is read from /proc, so it has no code, CPU or "
                       "interrupts, and lacks processes that were brief (%s)",
                       profile->events.count > 1 ? "the target was sampled, but other" : "the",
                       refusal);
    if (hidden)
        summary_advise(summary, 1, "", "%s", hidden);
}

struct error *section_system_totals(struct findings *findings, struct summary *summary) {
    const struct system_digest *digest = findings_system(findings);
    const struct profile *profile = findings->profile;
    summary_add_metric(summary, 0, "Elapsed Time",
                       duration(filter_elapsed_ns(digest->filter, profile)));
    summary->purpose = PURPOSE_TRUST;
    trust_advise_on_run(&findings->trust, 1, summary);
    advise_on_sight(profile, summary);
    trust_advise_on_losses(&findings->trust, 1, summary);
    summary->purpose = PURPOSE_TOTAL;
    if (profile_was_paused(profile))
        summary_add_metric(summary, 1, "Paused Time",
                           duration(filter_paused_ns(digest->filter, profile)));
    double busy_ns = cpu_seconds_before(&digest->all, CPU_STOLEN) * NS_PER_S;
    summary_add_metric(
        summary, 0, "Busy Time",
        counter_value(UNIT_NANOSECONDS, digest->cpus.count > 0 ? busy_ns : (double)NAN));
    if (!digest->times_interrupts)
        summary_advise(summary, 1, "",
                       "this kernel does not time hard interrupts, so they count for what they "
                       "interrupted (it lacks CONFIG_IRQ_TIME_ACCOUNTING)");
    summary_add_metric(summary, 1, "CPU Time", duration(digest->process_ns));
    add_mean(digest, GAUGE_RUN_QUEUE, UNIT_RATIO, 0, summary);
    add_mean(digest, GAUGE_CPU_PRESSURE, UNIT_PERCENT, 1, summary);
    add_mean(digest, GAUGE_IO_PRESSURE, UNIT_PERCENT, 1, summary);
    add_mean(digest, GAUGE_SWITCHES, UNIT_PER_S, 0, summary);
    add_mean(digest, GAUGE_INTERRUPTS, UNIT_PER_S, 0, summary);
    return NULL;
}

/* It is no recorded one where more of the CPU's work is missing than any of them had. */
static const char *top_program(const struct system_digest *digest, const struct cpu_digest *cpu) {
    double rest_ns = cpu_seconds_before(cpu, CPU_STOLEN) * NS_PER_S - (double)cpu->process_ns;
    return rest_ns > (double)cpu->top_ns && digest->filter->condition_count == 0
               ? NOT_RECORDED
               : profile_string(digest->profile, cpu->top_program);
}

static void add_cpu(const struct system_digest *digest, const struct cpu_digest *cpu,
                    const char *name, struct table *table) {
    double busy = cpu_busy_percent(cpu);
    struct value *cell = table_add_row(table, (struct row){.share = (float)(busy / 100)});
    *cell++ = value_text(name);
    *cell++ = value_real(UNIT_PERCENT, busy);
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
        *cell++ = state == CPU_INTERRUPT && !digest->times_interrupts
                      ? (struct value){0}
                      : value_real(UNIT_PERCENT, cpu_percent(cpu, cpu->seconds[state]));
    if (cpu->top_program && !profile_property(digest->profile, PROPERTY_UNSAMPLED))
        *cell = value_text(top_program(digest, cpu));
}

static void add_cpus(const struct system_digest *digest, struct summary *summary) {
    static const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Logical CPU", "CPU"},
        {COLUMN_METRIC, UNIT_PERCENT, "Busy"},
        {COLUMN_METRIC, UNIT_PERCENT, "User"},
        {COLUMN_METRIC, UNIT_PERCENT, "Kernel"},
        {COLUMN_METRIC, UNIT_PERCENT, "Interrupt", "IRQ"},
        {COLUMN_METRIC, UNIT_PERCENT, "Soft Interrupt", "Soft"},
        {COLUMN_METRIC, UNIT_PERCENT, "Stolen"},
        {COLUMN_METRIC, UNIT_PERCENT, "I/O Wait", "I/O"},
        {COLUMN_METRIC, UNIT_PERCENT, "Idle Share", "Idle"},
        {COLUMN_DETAIL, UNIT_TEXT, "Top Process"},
    };
    bool has_top = !profile_property(digest->profile, PROPERTY_UNSAMPLED);
    struct table *table = system_add_table(summary, "CPUs", columns, COUNT_OF(columns) - !has_top);
    table->share_column = 1;
    add_cpu(digest, &digest->all, "All", table);
    struct cpu_digest others = {0};
    vector_each (cpu, &digest->cpus) {
        if (cpu - digest->cpus.items < MOST_CPUS)
            add_cpu(digest, cpu, arena_format(&summary->arena, "%u", cpu->number), table);
        else
            for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
                others.seconds[state] += cpu->seconds[state];
    }
    if (digest->cpus.count > MOST_CPUS)
        add_cpu(digest, &others, "[Others]", table);
}

/* `program` may be NULL for time that has no parts. */
static void add_program(const struct system_digest *digest, const char *name, uint64_t time_ns,
                        const struct program_digest *program, struct table *table) {
    uint64_t busy_ns = system_busy_ns(digest);
    struct value *cell = table_add_row(table, (struct row){.share = row_share(time_ns, busy_ns)});
    *cell++ = value_text(name);
    *cell++ = duration(time_ns);
    *cell++ = value_percent(time_ns, busy_ns);
    if (!program)
        return;
    *cell++ = duration(program->state_ns[CPU_USER]);
    uint64_t interrupt_ns =
        program->state_ns[CPU_INTERRUPT] + program->state_ns[CPU_SOFT_INTERRUPT];
    *cell++ =
        duration(program->state_ns[CPU_KERNEL] + (digest->sees_interrupts ? 0 : interrupt_ns));
    if (digest->sees_interrupts)
        *cell++ = duration(interrupt_ns);
    *cell++ = value_integer(program->pid == PROFILE_UNKNOWN_NUMBER ? UNIT_NONE : UNIT_NUMBER,
                            program->pid);
    *cell++ = value_integer(UNIT_NUMBER, program->process_count);
    *cell = duration(program->state_ns[CPU_STATE_COUNT]);
}

static void add_programs(const struct system_digest *digest, size_t limit,
                         struct summary *summary) {
    static const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Process"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "CPU Time"},
        {COLUMN_METRIC, UNIT_PERCENT, "Share of Busy Time", "Share"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "User Time", "User"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Kernel Time", "Kernel"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Interrupt Time", "Interrupts"},
        {COLUMN_DETAIL, UNIT_NUMBER, "PID"},
        {COLUMN_DETAIL, UNIT_NUMBER, "Process Count", "Count"},
        {COLUMN_DETAIL, UNIT_NANOSECONDS, "Unsampled Time", "Unsampled"},
    };
    struct table *table = system_add_table(summary, "Top Processes", columns, 0);
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++)
        if (digest->sees_interrupts || strcmp(column->title, "Interrupt Time") != 0)
            *table_add_column(table, column->role, column->unit, column->title) = *column;
    table->share_column = 2;
    uint64_t others_ns = digest->process_ns;
    for (size_t i = 0; i < MIN(digest->programs.count, limit); i++) {
        const struct program_digest *program = &digest->programs.items[i];
        add_program(digest, profile_string(digest->profile, program->name), program->time_ns,
                    program, table);
        others_ns -= program->time_ns;
    }
    if (others_ns > 0)
        add_program(digest, "[Others]", others_ns, NULL, table);
    uint64_t rest_ns = system_busy_ns(digest) - digest->process_ns;
    if (rest_ns > 0 && digest->filter->condition_count == 0)
        add_program(digest, NOT_RECORDED, rest_ns, NULL, table);
}

struct interrupt_row {
    enum cpu_state state;
    const char *name;
    bool is_counted;
    uint64_t count, top_count, time_ns;
    uint32_t top_cpu;
};
typedef VECTOR(struct interrupt_row) interrupt_rows;

/* They are of the whole recording, and so say nothing of a part of it. */
static void read_counts(const struct system_digest *digest, struct arena *arena,
                        interrupt_rows *rows) {
    const struct profile *profile = digest->profile;
    if (digest->filter->range_count > 0 || profile->begin_ns > 0 || profile_was_paused(profile))
        return;
    char *rest = arena_string(arena, profile_property(profile, PROPERTY_INTERRUPTS) ?: "");
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct interrupt_row row = {*line == 'h' ? CPU_INTERRUPT : CPU_SOFT_INTERRUPT,
                                    .is_counted = true};
        int start = 0;
        if (sscanf(line, "%*s %" SCNu64 " %" SCNu32 " %" SCNu64 " %n", &row.count, &row.top_cpu,
                   &row.top_count, &start) != 3)
            continue;
        row.name = line + start;
        vector_push(rows, row);
    }
}

static void join_time(const struct interrupt_time *time, interrupt_rows *rows) {
    const char *name = time->name ?: "[Unnamed]";
    vector_each (row, rows) {
        if (row->state == time->state && strcmp(row->name, name) == 0) {
            row->time_ns = time->time_ns;
            return;
        }
    }
    vector_push(rows, (struct interrupt_row){time->state, name, .time_ns = time->time_ns});
}

static int compare_interrupts(const void *left, const void *right) {
    const struct interrupt_row *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

static void add_interrupts(const struct system_digest *digest, size_t limit,
                           struct summary *summary) {
    static const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Interrupt Source", "Source"},
        {COLUMN_KEY, UNIT_TEXT, "Hard or Soft", "Kind"},
        {COLUMN_METRIC, UNIT_PER_S, "Interrupt Rate", "Rate"},
        {COLUMN_METRIC, UNIT_NUMBER, "Top CPU"},
        {COLUMN_METRIC, UNIT_PERCENT, "Share on Top CPU", "Its Share"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Interrupt Time", "Time"},
    };
    AUTO(vector) interrupt_rows rows = {0};
    read_counts(digest, &summary->arena, &rows);
    for (size_t i = 0; digest->sees_interrupts && i < digest->interrupts.count; i++)
        join_time(&digest->interrupts.items[i], &rows);
    if (rows.count == 0)
        return;
    vector_sort(&rows, compare_interrupts);
    struct table *table = system_add_table(summary, "Top Interrupts", columns,
                                           COUNT_OF(columns) - !digest->sees_interrupts);
    double seconds =
        (double)profile_property_number(digest->profile, PROPERTY_INTERRUPTS_NS) / NS_PER_S;
    rows.count = MIN(rows.count, limit);
    vector_each (row, &rows) {
        struct value *cells = table_add_row(table, (struct row){.share = -1});
        bool is_hard = row->state == CPU_INTERRUPT;
        cells[0] = value_text(row->name);
        cells[1] = value_text(is_hard ? "Hard" : "Soft");
        if (row->is_counted)
            cells[2] = counter_value(UNIT_PER_S, (double)row->count / seconds);
        if (row->top_count > 0) {
            cells[3] = value_integer(UNIT_NUMBER, row->top_cpu);
            cells[4] = value_percent(row->top_count, row->count);
        }
        /* A stack does not tell which device a hard one came from. */
        if (row->time_ns > 0 || (!is_hard && digest->sees_interrupts))
            cells[5] = duration(row->time_ns);
    }
}

struct error *section_system_cpus(struct findings *findings, struct summary *summary) {
    const struct system_digest *digest = findings_system(findings);
    size_t limit = findings->query->limit;
    if (digest->cpus.count > 0)
        add_cpus(digest, summary);
    if (system_busy_ns(digest) > 0)
        add_programs(digest, limit ?: MOST_PROGRAMS, summary);
    add_interrupts(digest, limit ?: MOST_INTERRUPTS, summary);
    return NULL;
}
