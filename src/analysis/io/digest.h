/* What the summary of I/O is made of: one pass over the calls that the filter leaves. */
#pragma once

#include "query/group/latencies.h"

/* What a call's time went to. */
enum io_role {
    IO_ROLE_STORAGE, /* a file, a directory or a disk */
    IO_ROLE_PASSING, /* handing bytes to or from anything else */
    IO_ROLE_WAITING, /* that thing's other end: the call took far longer than its bytes need */
    IO_ROLE_COUNT,
};

struct io_sum {
    uint64_t time_ns, read_bytes, written_bytes, call_count;
    struct latency latency;
};

/* The calls of one kind and role that a function made on a file. */
struct io_site {
    uint32_t file, function;
    enum io_call call;
    enum io_role role;
    struct io_sum sum;
};

struct io_file_sum {
    struct io_sum sum;
    uint64_t waiting_ns;
};

enum { IO_LATENCY_BINS = 18 }; /* from 0, 1 us, 3 us, 10 us, and so on to 100 s */

struct io_digest {
    struct io_sum total, of_role[IO_ROLE_COUNT], of_call[IO_CALL_COUNT];
    struct io_file_sum *files;    /* by the profile's index; NULL until the digest is made */
    VECTOR(struct io_site) sites; /* the longest first */
    uint64_t latency_counts[IO_LATENCY_BINS];
};

void io_digest_init(struct io_digest *digest, const struct profile *profile,
                    const struct query *query);
void io_digest_deinit(struct io_digest *digest);

void io_sum_add(struct io_sum *sum, const struct io_sum *more);

/* The longest first, and of equal ones that with more bytes. */
int io_sum_compare(const struct io_sum *a, const struct io_sum *b);

static inline uint64_t io_sum_bytes(const struct io_sum *sum) {
    return sum->read_bytes + sum->written_bytes;
}

uint64_t io_latency_bin_begin_ns(size_t bin);

static inline const char *io_file_name(const struct profile *profile, uint32_t file) {
    return profile_string(profile, profile->open_files.items[file].name);
}
