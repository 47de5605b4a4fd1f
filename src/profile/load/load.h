/* Fills a profile's tables from records. Stored ids are renumbered in order of first mention, so
 * the tables are dense, and a mention of what was never defined yields an unknown entry. */
#pragma once

#include "profile/job/loading.h"
#include "profile/memory/loading.h"
#include "profile/profile.h"
#include "trace/reader.h"

enum { MARKER_COUNT = MARKER_USER + 1, UNKNOWN_STACK = 1 };

struct variable_name {
    uint32_t name, module;
    uint64_t address; /* of what has that name */
};

/* What lies at an address of static data. */
struct loaded_variable {
    struct variable_name whole, part;
    uint32_t sure_path; /* from the whole, as far as it holds every access there */
    uint64_t size;      /* of the whole */
};

struct loaded_place {
    uint32_t flags, callee; /* as in its record */
};

struct loader {
    struct profile *profile;
    enum trace_selection selection;
    id_vector indexes[RECORD_KIND_COUNT]; /* by the stored id of a definition of that kind */
    uint32_t orderly_stack_count;         /* the stored ids up to this one were defined in order */
    VECTOR(id_vector) cpu_indexes;        /* by host, and then by CPU number plus 1 */
    uint32_t core_count;
    VECTOR(struct record_loop) loops;       /* with indexes for ids */
    VECTOR(struct profile_location) causes; /* by location: the instruction before, if certain */
    VECTOR(struct loaded_place) places;     /* by location, if any has either */
    uint32_t symbols_module;                /* whose symbols are being read */

    VECTOR(struct record_sync_object) sync_objects; /* as the profile's, with a module's index */
    struct interner variable_keys;                  /* modules and addresses */
    VECTOR(struct loaded_variable) variables;       /* in the order of those */
    struct map shared_names; /* of several variables: by module, or 0 for any, and name */
    struct loaded_memory memory;
    struct loaded_job job;

    VECTOR(struct record_operation) operations; /* with indexes for ids */
    VECTOR(struct record_sample) event_samples; /* likewise; of the events that are counters */

    VECTOR(struct mpi_part) mpi_parts;

    struct interner topics, counters; /* their keys, in the order of the profile's tables */
    struct map strangers;             /* the processes and threads that only imports have */
    uint32_t import_number;           /* of the file being read, from 1, if there are several */
    struct interner imported_rows;
    id_vector first_imports; /* for each of those rows */
};

static inline struct loaded_place loader_place(const struct loader *loader, uint32_t location) {
    return location < loader->places.count ? loader->places.items[location]
                                           : (struct loaded_place){0};
}

void loader_init(struct loader *loader, struct profile *profile);
void loader_deinit(struct loader *loader);
DEFINE_AUTO_DEINIT(loader)

struct error *loader_read_trace(struct loader *loader, const struct job_part *part,
                                struct trace_damage *damage) MUST_USE;

/* Gives the CPUs of the trace that was just read their cores. */
void loader_place_cpus(struct loader *loader);

/* Adds what was imported into the result. Damage becomes one of the profile's problems. */
void loader_read_imports(struct loader *loader, const char *result_path);

/* Replaces the symbols that were read before. False if the file is damaged, or leaves a location
 * of the trace without a place. */
bool loader_read_symbols(struct loader *loader, struct bytes file);

/* Gives every location a function. Nothing is read after this. */
void loader_finish(struct loader *loader);

/* The steps of loader_finish that have files of their own. */
void loader_name_loops(struct loader *loader);
void loader_undo_skid(struct loader *loader);
void loader_classify_time(struct loader *loader);
void loader_classify_kernel_time(struct loader *loader);

/* Its steps for MPI. The last two follow all others that add stacks or samples. */
void loader_read_mpi_traffic(struct loader *loader, struct record_mpi_traffic traffic);
void loader_read_mpi_part(struct loader *loader, struct record_mpi_part part);
void loader_classify_mpi_time(struct loader *loader);
void loader_mark_mpi_stacks(struct loader *loader);
void loader_finish_mpi(struct loader *loader);

/* In place of loader_finish: finds only the offsets of the hosts' clocks. */
void loader_compare_clocks(struct loader *loader);

/* Its steps for OpenMP regions. Finishing adds intervals, and changes the stacks within them. */
void loader_init_regions(struct loader *loader);
void loader_read_region(struct loader *loader, const struct record_region *record);
void loader_read_region_part(struct loader *loader, const struct record_region_part *record);
void loader_finish_regions(struct loader *loader);
uint32_t loader_mention_region(struct loader *loader, uint32_t id);

/* The loader's steps for intervals and readings, and the indexes that they need for stored ids. */
void loader_init_timed(struct loader *loader);
void loader_read_timed(struct loader *loader, const struct record *record);
void loader_finish_timed(struct loader *loader);
void loader_finish_frames(struct loader *loader);
void loader_finish_counters(struct loader *loader);
uint32_t loader_mention_thread(struct loader *loader, uint32_t id);
uint32_t loader_mention_process(struct loader *loader, uint32_t id);

/* Its steps for waits. Once they are finished, the samples in spins are marked. They become samples
 * themselves after the steps that are only for those of CPU time. */
void loader_init_waits(struct loader *loader);
void loader_read_sync_object(struct loader *loader, const struct record_sync_object *record);
void loader_read_wait(struct loader *loader, const struct record_wait *record);
void loader_finish_waits(struct loader *loader);
void loader_sample_waits(struct loader *loader);
void loader_cut_waits(struct loader *loader);
uint32_t loader_mention_stack(struct loader *loader, uint32_t id);
uint32_t loader_mention_sync_object(struct loader *loader, uint32_t id);
uint32_t loader_mention_cpu(struct loader *loader, uint32_t number);
uint32_t loader_mention_module(struct loader *loader, uint32_t id);
void loader_name_sync_objects(struct loader *loader);

/* Its steps for static data. Finding gives NULL for an address without a name. Once they are
 * finished, a name is spelled with as much of its module and address as tells it from others. */
void loader_read_variable(struct loader *loader, const struct record_variable *record);
void loader_finish_variables(struct loader *loader);
const struct loaded_variable *loader_find_variable(const struct loader *loader, uint32_t module,
                                                   uint64_t address);
const char *loader_spell_variable(const struct loader *loader, struct variable_name variable,
                                  struct arena *arena);

/* Its steps for counters, whose samples join the others when operations do. */
void loader_read_count(struct loader *loader, struct record_count count);
void loader_finish_counts(struct loader *loader);
uint32_t loader_mention_event(struct loader *loader, uint32_t id);

/* Its steps for operations, which become samples when waits do, and for the memory that samples
 * touched. */
void loader_init_operations(struct loader *loader);
void loader_read_open_file(struct loader *loader, const struct record_open_file *record);
void loader_read_callee(struct loader *loader, const struct record_callee *record);
void loader_read_gpu_queue(struct loader *loader, const struct record_gpu_queue *record);
uint32_t loader_mention_callee(struct loader *loader, uint32_t id);
uint32_t loader_mention_gpu_queue(struct loader *loader, uint32_t id);
void loader_read_operation(struct loader *loader, struct record_operation operation);
void loader_read_heap(struct loader *loader, struct record_heap heap);
void loader_finish_heaps(struct loader *loader);
void loader_sample_operations(struct loader *loader);
uint32_t loader_mention_open_file(struct loader *loader, uint32_t id);
void loader_init_memory(struct loader *loader);
void loader_read_memory_object(struct loader *loader, struct record_memory_object object);
void loader_read_access(struct loader *loader, struct record_access access);
void loader_read_touch(struct loader *loader, const struct record_touch *record);
void loader_read_receiver(struct loader *loader, const struct record_receiver *record);
void loader_finish_memory(struct loader *loader);
uint32_t loader_mention_location(struct loader *loader, uint32_t id);
void loader_finish_hardware(struct loader *loader);
uint32_t loader_mention_memory_object(struct loader *loader, uint32_t id);
