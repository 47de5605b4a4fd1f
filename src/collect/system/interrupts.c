#include "collect/system/interrupts.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/system/figures.h"
#include "trace/property.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_LISTED = 32 };

static const struct {
    const char *kind, *file;
} tables[] = {{"hard", "interrupts"}, {"soft", "softirqs"}};

struct tally {
    const char *label, *description;
    uint64_t count, top_count;
    uint32_t top_cpu;
};

struct comparison {
    const struct selection *selection;
    struct interner labels;
    struct map counts; /* by label and CPU, plus 1 */
    VECTOR(struct tally) tallies;
};

/* One that has appeared since started at 0, but a CPU that has come online did not. */
static void compare_count(struct comparison *comparison, struct tally *tally, uint32_t label,
                          uint32_t cpu, uint64_t count) {
    if (!selection_has_cpu(comparison->selection, cpu) ||
        !map_get(&comparison->counts, map_pair(0, cpu)))
        return;
    uint64_t before = map_get(&comparison->counts, map_pair(label, cpu));
    count = counter_rise(before - (before > 0), count);
    tally->count += count;
    if (count > tally->top_count) {
        tally->top_count = count;
        tally->top_cpu = cpu;
    }
}

/* The first line names the CPUs that are online. A row with fewer numbers counts errors. */
static void parse(struct comparison *comparison, char *text, bool is_first) {
    AUTO(vector) cpu_list cpus = {0};
    for (char *word = strsep(&text, "\n"); word && (word = strstr(word, "CPU"));)
        vector_push(&cpus, (uint32_t)strtoul(word + strlen("CPU"), &word, 10));
    for (size_t i = 0; is_first && i < cpus.count; i++)
        map_put(&comparison->counts, map_pair(0, cpus.items[i]), true);
    for (char *line; (line = strsep(&text, "\n"));) {
        struct tally tally = {strsep(&line, ":")};
        tally.label += strspn(tally.label, " ");
        uint32_t label = interner_add_string(&comparison->labels, tally.label);
        size_t column = 0;
        for (; line && column < cpus.count && isdigit((unsigned char)line[strspn(line, " ")]);
             column++) {
            uint64_t count = strtoull(line, &line, 10);
            if (is_first)
                map_put(&comparison->counts, map_pair(label, cpus.items[column]), count + 1);
            else
                compare_count(comparison, &tally, label, cpus.items[column], count);
        }
        if (column < cpus.count || tally.count == 0)
            continue;
        tally.description = line + strspn(line, " ");
        vector_push(&comparison->tallies, tally);
    }
}

/* A numbered one has its controller and its trigger, and then its devices after a wider gap. */
static void append_name(const struct tally *tally, struct buffer *out) {
    const char *name = tally->description;
    if (!isdigit((unsigned char)*tally->label)) {
        buffer_append_string(out, *name ? name : tally->label);
        return;
    }
    for (const char *gap; (gap = strstr(name, "  "));)
        name = gap + strspn(gap, " ");
    buffer_printf(out, "%s (IRQ %s)", name, tally->label);
}

static int compare_tallies(const void *left, const void *right) {
    const struct tally *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: strcmp(a->label, b->label);
}

void interrupts_compare(char *before, char *after, const char *kind,
                        const struct selection *selection, struct buffer *out) {
    struct comparison comparison = {selection};
    parse(&comparison, before, true);
    parse(&comparison, after, false);
    vector_sort(&comparison.tallies, compare_tallies);
    uint64_t others = 0;
    vector_each (tally, &comparison.tallies) {
        if (tally - comparison.tallies.items >= MOST_LISTED) {
            others += tally->count;
            continue;
        }
        buffer_printf(out, "%s %" PRIu64 " %u %" PRIu64 " ", kind, tally->count, tally->top_cpu,
                      tally->top_count);
        append_name(tally, out);
        buffer_append_string(out, "\n");
    }
    if (others > 0)
        buffer_printf(out, "%s %" PRIu64 " 0 0 [Others]\n", kind, others);
    interner_deinit(&comparison.labels);
    map_deinit(&comparison.counts);
    vector_deinit(&comparison.tallies);
}

struct interrupts_source {
    struct source source;
    struct session *session;
    uint64_t begin_ns;
    char *texts[COUNT_OF(tables)]; /* from the start */
};

static void rest(struct source *source) { (void)source; }

static void stop(struct source *source) {
    struct interrupts_source *self = (struct interrupts_source *)source;
    struct recorder *recorder = &self->session->recorder;
    recorder_add_property(recorder, PROPERTY_INTERRUPTS_NS, "%" PRIu64,
                          clock_now_ns() - self->begin_ns);
    AUTO(buffer) struct buffer lines = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        AUTO(free) char *text = file_read_text("%s/%s", figures_root(), tables[i].file);
        interrupts_compare(self->texts[i], text, tables[i].kind, self->session->selection, &lines);
    }
    recorder_add_property(recorder, PROPERTY_INTERRUPTS, "%s", buffer_string(&lines));
}

static void free_source(struct source *source) {
    struct interrupts_source *self = (struct interrupts_source *)source;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        free(self->texts[i]);
    free(self);
}

struct source *interrupts_source_new(struct session *session) {
    struct interrupts_source *self = NEW(struct interrupts_source);
    *self = (struct interrupts_source){{rest, rest, stop, free_source}, session, clock_now_ns()};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        self->texts[i] = file_read_text("%s/%s", figures_root(), tables[i].file);
    return &self->source;
}
