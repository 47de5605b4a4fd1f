#include "runtime/jvm/pauses.h"

#include "base/text.h"

#include <string.h>
#include <sys/param.h>

/* The format is that of the files in /tmp/hsperfdata_USER, version 2. */
enum { FIRST_ENTRY_AT = 24 };

struct entry {
    uint32_t size, name_offset, vector_length;
    uint8_t type, flags, unit, variability;
    uint32_t value_offset;
};

static void copy_text(const uint8_t *text, size_t size, char out[JVM_WORD_SIZE]) {
    size = MIN(size, JVM_WORD_SIZE - 1);
    memcpy(out, text, size);
    out[size] = '\0';
}

/* Shenandoah counts whole cycles, under names that do not end so. */
static void name_collector(struct jvm_collector *collector, const uint8_t *text, size_t size) {
    copy_text(text, size, collector->name);
    char *last = strrchr(collector->name, ' ');
    *(last && strcmp(last, " pauses") == 0 ? last : collector->name) = '\0';
}

static void take_counter(const char *name, const uint8_t *value, size_t size, uint64_t address,
                         struct jvm_counters *out) {
    static const char *const figures[JVM_PAUSE_FIGURES] = {".invocations", ".time",
                                                           ".lastEntryTime", ".lastExitTime"};
    if (strcmp(name, "sun.rt.createVmBeginTime") == 0 && size >= sizeof out->start_utc_ms)
        memcpy(&out->start_utc_ms, value, sizeof out->start_utc_ms);
    const char *number = text_after(name, "sun.gc.collector.");
    if (!number || *number < '0' || *number >= '0' + JVM_MOST_COLLECTORS)
        return;
    struct jvm_collector *collector = &out->collectors[*number - '0'];
    if (strcmp(number + 1, ".name") == 0)
        name_collector(collector, value, size);
    for (size_t i = 0; i < JVM_PAUSE_FIGURES; i++)
        if (strcmp(number + 1, figures[i]) == 0)
            collector->addresses[i] = address;
}

void jvm_counters_parse(const uint8_t *copy, size_t size, uint64_t address,
                        struct jvm_counters *out) {
    *out = (struct jvm_counters){0};
    uint32_t first;
    if (size < FIRST_ENTRY_AT + sizeof first)
        return;
    memcpy(&first, copy + FIRST_ENTRY_AT, sizeof first);
    struct entry entry;
    for (size_t at = first; at + sizeof entry <= size; at += entry.size) {
        memcpy(&entry, copy + at, sizeof entry);
        if (entry.size > size - at || entry.name_offset >= entry.size ||
            entry.value_offset >= entry.size)
            return;
        char name[JVM_WORD_SIZE];
        copy_text(copy + at + entry.name_offset, entry.size - entry.name_offset, name);
        take_counter(name, copy + at + entry.value_offset, entry.size - entry.value_offset,
                     address + at + entry.value_offset, out);
    }
}

static bool read_figures(const struct runtime_memory *memory, const struct jvm_collector *collector,
                         struct jvm_pause_reading *out) {
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < JVM_PAUSE_FIGURES; i++) {
        low = MIN(low, collector->addresses[i]);
        high = MAX(high, collector->addresses[i]);
    }
    uint8_t copy[512];
    if (high - low > sizeof copy - sizeof low ||
        !runtime_read(memory, low, copy, high - low + sizeof low))
        return false;
    for (size_t i = 0; i < JVM_PAUSE_FIGURES; i++)
        memcpy(&out->figures[i], copy + (collector->addresses[i] - low), sizeof out->figures[i]);
    return true;
}

bool jvm_collector_read(const struct runtime_memory *memory, const struct jvm_collector *collector,
                        struct jvm_pause_reading *out) {
    struct jvm_pause_reading again;
    return read_figures(memory, collector, out) && read_figures(memory, collector, &again) &&
           memcmp(out, &again, sizeof again) == 0;
}

static bool is_paused(const uint64_t *figures) {
    return figures[JVM_PAUSE_BEGIN] > figures[JVM_PAUSE_END];
}

bool jvm_pauses_between(struct jvm_pause_reading earlier, uint64_t since_ns,
                        struct jvm_pause_reading later,
                        void (*tell)(void *context, struct jvm_pause pause), void *context) {
    const uint64_t *old = earlier.figures, *new = later.figures;
    uint64_t count =
        (new[JVM_PAUSE_COUNT] - is_paused(new)) - (old[JVM_PAUSE_COUNT] - is_paused(old));
    uint64_t sum_ns = new[JVM_PAUSE_SUM] - old[JVM_PAUSE_SUM], end_ns = new[JVM_PAUSE_END];
    if (end_ns == old[JVM_PAUSE_END])
        return count == 0 && sum_ns == 0;
    /* The sum is timed from just before the begin to just after the end, and is stored last. */
    uint64_t last_ns = is_paused(new) ? 0 : end_ns - new[JVM_PAUSE_BEGIN];
    if (count == 0 || count > JVM_MOST_PAUSES || sum_ns < MAX(last_ns, 1) || sum_ns > end_ns)
        return false;
    bool knows_last = count == 1 || !is_paused(new);
    last_ns = count == 1 ? sum_ns : knows_last ? last_ns : sum_ns / count;
    uint64_t others = count - 1, others_ns = sum_ns - last_ns, latest_ns = end_ns - sum_ns;
    uint64_t from_ns =
        MIN(is_paused(old) ? old[JVM_PAUSE_BEGIN] : MAX(since_ns, old[JVM_PAUSE_END]), latest_ns);
    /* The others share what is left, at equal distances. */
    for (uint64_t i = 0; i < others; i++) {
        uint64_t idle_ns = (latest_ns - from_ns) / (count - is_paused(old)) * (i + !is_paused(old));
        tell(context, (struct jvm_pause){from_ns + idle_ns + others_ns * i / others,
                                         from_ns + idle_ns + others_ns * (i + 1) / others,
                                         others > 1 || !knows_last});
    }
    tell(context, (struct jvm_pause){end_ns - last_ns, end_ns, !knows_last});
    return true;
}
