/* What has been read of one JVM's code and methods. The JVM frees and reuses both, so an entry
 * serves a sample only if its proof still held at some time after that sample. */
#pragma once

#include "base/map.h"
#include "collect/process/managed.h"
#include "runtime/hotspot/blob.h"
#include "runtime/hotspot/method.h"

struct java_entry {
    struct hotspot_proof proof;
    uint64_t checked_ns;
    uint64_t doubtful_ns; /* a sample before this time may have met what lay there before */
    uint64_t round;       /* in which it was last used */
    bool is_gone;
    struct managed_site site; /* once it is in the trace */
};

struct java_code {
    struct java_entry entry;
    struct hotspot_blob blob;
};

struct java_method {
    struct java_entry entry;
    struct hotspot_method method;
};

/* Starts zeroed, but for the first two members. */
struct java_cache {
    pid_t pid;
    struct hotspot_vm vm;

    /* Private. */
    struct range_table code;            /* values are pointers */
    struct map methods;                 /* by address */
    VECTOR(struct java_entry *) recent; /* used in this round */
    VECTOR(struct java_code *) old_code;
    uint64_t round, round_ns;
};

void java_cache_deinit(struct java_cache *cache);

/* Before each use for a sample. Ends the life of what the others have returned for earlier ones. */
void java_cache_advance(struct java_cache *cache, uint64_t clock_ns);

/* NULL if there was none at that time, or if that cannot be told. */
struct java_code *java_code_at(struct java_cache *cache, uint64_t address, uint64_t clock_ns);

/* Valid until the next call. */
struct java_method *java_method_at(struct java_cache *cache, uint64_t address, uint64_t clock_ns);
