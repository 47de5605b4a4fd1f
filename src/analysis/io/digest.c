#include "analysis/io/digest.h"

#include "base/memory.h"

/* A call that does not block is well within this, also on a slow machine. */
enum { PROMPT_CALL_NS = 50000, PROMPT_NS_PER_BYTE = 2 };

void io_sum_add(struct io_sum *sum, const struct io_sum *more) {
    sum->time_ns += more->time_ns;
    sum->read_bytes += more->read_bytes;
    sum->written_bytes += more->written_bytes;
    sum->call_count += more->call_count;
    sum->latency.count += more->latency.count;
    sum->latency.total_ns += more->latency.total_ns;
    sum->latency.longest_ns = MAX(sum->latency.longest_ns, more->latency.longest_ns);
}

int io_sum_compare(const struct io_sum *a, const struct io_sum *b) {
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(io_sum_bytes(b), io_sum_bytes(a));
}

uint64_t io_latency_bin_begin_ns(size_t bin) {
    uint64_t begin_ns = bin == 0 ? 0 : bin % 2 ? 1000 : 3000;
    for (size_t decade = 1; 2 * decade < bin; decade++)
        begin_ns *= 10;
    return begin_ns;
}

static size_t bin_of(uint64_t latency_ns) {
    size_t bin = 0;
    while (bin + 1 < IO_LATENCY_BINS && latency_ns >= io_latency_bin_begin_ns(bin + 1))
        bin++;
    return bin;
}

static enum io_role role_of(const struct profile *profile, size_t sample) {
    const struct profile_samples *samples = &profile->samples;
    const struct profile_open_file *file =
        &profile->open_files.items[sample_id(samples, sample, DIMENSION_OPEN_FILE)];
    if (open_file_is_stored(file->kind))
        return IO_ROLE_STORAGE;
    bool has_other_end = file->kind != OPEN_FILE_DEVICE && file->kind != OPEN_FILE_KERNEL;
    uint64_t bytes = sample_bytes(samples, sample) / MAX(sample_event_count(samples, sample), 1);
    return has_other_end &&
                   sample_latency_ns(samples, sample) > PROMPT_CALL_NS + bytes * PROMPT_NS_PER_BYTE
               ? IO_ROLE_WAITING
               : IO_ROLE_PASSING;
}

static struct io_sum sum_of(const struct profile_samples *samples, size_t sample) {
    enum activity activity = sample_id(samples, sample, DIMENSION_ACTIVITY);
    struct io_sum sum = {sample_duration_ns(samples, sample),
                         activity == ACTIVITY_READ ? sample_bytes(samples, sample) : 0,
                         activity == ACTIVITY_WRITE ? sample_bytes(samples, sample) : 0,
                         sample_event_count(samples, sample)};
    latency_add(&sum.latency, samples, sample);
    return sum;
}

static int compare_sites(const void *left, const void *right) {
    const struct io_site *a = left, *b = right;
    return io_sum_compare(&a->sum, &b->sum) ?: memcmp(a, b, offsetof(struct io_site, sum));
}

void io_digest_init(struct io_digest *digest, const struct profile *profile,
                    const struct query *query) {
    const struct profile_samples *samples = &profile->samples;
    *digest = (struct io_digest){.files = NEW_ARRAY(struct io_file_sum, profile->open_files.count)};
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, query);
    AUTO(interner) struct interner keys = {0};
    for (size_t i = 0; i < samples->count; i++) {
        if (!sample_is_among(samples, i, ACTIVITIES_OF_IO))
            continue;
        struct io_site site = {
            sample_id(samples, i, DIMENSION_OPEN_FILE),
            paths_blamed_frame(&paths, profile, sample_id(samples, i, DIMENSION_STACK))->function,
            sample_id(samples, i, DIMENSION_IO_CALL), role_of(profile, i)};
        bool is_new;
        uint32_t id = interner_add(&keys, bytes_of(&site, offsetof(struct io_site, sum)), &is_new);
        if (is_new)
            vector_push(&digest->sites, site);
        struct io_sum sum = sum_of(samples, i);
        io_sum_add(&digest->sites.items[id - 1].sum, &sum);
        digest->latency_counts[bin_of(sample_latency_ns(samples, i))] += sum.latency.count;
    }
    vector_sort(&digest->sites, compare_sites);
    vector_each (site, &digest->sites) {
        io_sum_add(&digest->total, &site->sum);
        io_sum_add(&digest->of_role[site->role], &site->sum);
        io_sum_add(&digest->of_call[site->call], &site->sum);
        io_sum_add(&digest->files[site->file].sum, &site->sum);
        if (site->role == IO_ROLE_WAITING)
            digest->files[site->file].waiting_ns += site->sum.time_ns;
    }
}

void io_digest_deinit(struct io_digest *digest) {
    free(digest->files);
    vector_deinit(&digest->sites);
}
