/* Ties the clocks of hosts together by collectives that none can leave before all have come.
 *
 * All leave such a collective at about the same moment, which gives an estimate. That none leaves
 * before the last has come gives bounds, which hold even for a rank that was slow to get a CPU.
 * Clocks drift, so each few collectives make an offset of their own. */
#include "base/memory.h"
#include "profile/moments.h"
#include "profile/mpi/matching.h"

enum { BLOCK_SIZE = 16 };

/* What one collective says of how far a host's clock is ahead. */
struct reading {
    uint64_t time_ns; /* on that clock */
    int64_t ahead_ns, least_ns, most_ns;
};
typedef VECTOR(struct reading) reading_list;

/* Of a host's ranks in one instance. */
struct presence {
    size_t instance; /* plus 1 */
    int64_t last_arrival_ns, first_exit_ns;
};

static void read_instance(const struct matching *matching, size_t instance,
                          struct presence *presences, reading_list *readings) {
    AUTO(vector) id_vector hosts = {0};
    for (size_t i = matching->starts.items[instance]; i < matching->starts.items[instance + 1];
         i++) {
        const struct mpi_part *part = &matching->parts.items[matching->members.items[i]];
        struct presence *own = &presences[part->host];
        if (!part_synchronizes(part))
            return;
        if (own->instance != instance + 1) {
            *own = (struct presence){instance + 1, INT64_MIN, INT64_MAX};
            vector_push(&hosts, part->host);
        }
        own->last_arrival_ns = MAX(own->last_arrival_ns, part_arrival(part));
        own->first_exit_ns = MIN(own->first_exit_ns, part_end(part));
    }
    struct presence reference = presences[0];
    vector_each (host, &hosts) {
        struct presence own = presences[*host];
        if (*host && reference.instance == instance + 1)
            vector_push(&readings[*host],
                        (struct reading){own.first_exit_ns,
                                         own.first_exit_ns - reference.first_exit_ns,
                                         own.last_arrival_ns - reference.first_exit_ns,
                                         own.first_exit_ns - reference.last_arrival_ns});
    }
}

static int compare_times(const void *left, const void *right) {
    const struct reading *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static int compare_offsets(const void *left, const void *right) {
    const struct reading *a = left, *b = right;
    return COMPARE(a->ahead_ns, b->ahead_ns);
}

/* Their median, within all of their bounds unless drift has made those disagree. */
static struct reading join(struct reading *readings, size_t count) {
    qsort(readings, count, sizeof *readings, compare_offsets);
    struct reading all = readings[count / 2];
    for (size_t i = 0; i < count; i++) {
        all.time_ns = MAX(all.time_ns, readings[i].time_ns);
        all.least_ns = MAX(all.least_ns, readings[i].least_ns);
        all.most_ns = MIN(all.most_ns, readings[i].most_ns);
    }
    if (all.least_ns <= all.most_ns)
        all.ahead_ns = MIN(MAX(all.ahead_ns, all.least_ns), all.most_ns);
    return all;
}

static void join_blocks(reading_list *readings) {
    vector_sort(readings, compare_times);
    size_t count = howmany(readings->count, BLOCK_SIZE);
    for (size_t block = 0; block < count; block++) {
        size_t first = block * readings->count / count, end = (block + 1) * readings->count / count;
        readings->items[block] = join(readings->items + first, end - first);
    }
    readings->count = count;
}

void matching_align_clocks(struct matching *matching) {
    size_t host_count = matching->hosts.count;
    AUTO(free) reading_list *readings = NEW_ARRAY(reading_list, host_count);
    AUTO(free) struct presence *presences = NEW_ARRAY(struct presence, host_count);
    for (size_t instance = 0; host_count > 1 && instance + 1 < matching->starts.count; instance++)
        read_instance(matching, instance, presences, readings);
    for (size_t host = 1; host < host_count; host++)
        join_blocks(&readings[host]);
    vector_each (part, &matching->parts) {
        const reading_list *own = &readings[part->host];
        part->is_aligned = part->host == 0 || own->count > 0;
        if (own->count > 0)
            part->ahead_ns = own->items[moments_before(own->items, sizeof *own->items,
                                                       own->count - 1, 0, part->record.end_ns)]
                                 .ahead_ns;
    }
    for (size_t host = 1; host < host_count; host++) {
        reading_list *own = &readings[host];
        if (own->count > 0)
            vector_push(&matching->profile->mpi.offsets,
                        (struct mpi_offset){matching->hosts.items[host],
                                            join(own->items, own->count).ahead_ns});
        vector_deinit(own);
    }
}
