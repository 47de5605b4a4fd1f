#include "collect/calls/branch_tally.h"

#include <linux/perf_event.h>

static uint64_t target_of(struct bytes entries, size_t index) {
    struct perf_branch_entry entry;
    memcpy(&entry, entries.data + index * sizeof entry, sizeof entry);
    return entry.to;
}

/* The hardware leaves zeros where it has seen too few branches since a context switch. */
void branch_tally_add(struct branch_tally *tally, struct bytes entries, uint64_t period,
                      entry_finder *find, void *context) {
    size_t count = entries.size / sizeof(struct perf_branch_entry), filled_count = 0;
    for (size_t i = 0; i < count; i++)
        filled_count += target_of(entries, i) != 0;
    if (filled_count == 0) {
        tally->empty_count++;
        return;
    }
    tally->record_count++;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = target_of(entries, i) ? find(context, target_of(entries, i)) : 0;
        if (!id)
            continue;
        if (id >= tally->functions.count)
            vector_resize(&tally->functions, id + 1);
        struct tallied_function *function = &tally->functions.items[id];
        function->calls += (double)period / (double)filled_count;
        function->record_count += function->last_record != tally->record_count;
        function->last_record = tally->record_count;
    }
}
