/* Writes the result of a large server that never ran, and prints how many stacks were sampled:
 *
 *     large_result DIR SAMPLES STACKS FUNCTIONS [waits]
 *
 * It is the same every time. A few stacks are hot and most are rare, stacks are 10 to 60 calls deep
 * before inlining, and the threads take turns on the CPUs. With `waits`, they wait between turns.
 * As in a real collection without privilege, stacks are defined as they are met, each thread's
 * samples come in runs and so out of order, most skid, some spin, and some time is the kernel's. */
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/vector.h"
#include "trace/property.h"
#include "trace/result.h"
#include "trace/writer.h"

enum {
    THREAD_COUNT = 500,
    CPU_COUNT = 64,
    MODULE_COUNT = 20, /* the last two are the system's */
    FILE_COUNT = 4000,
    LOCK_COUNT = 2000,
    PLACES_IN_FUNCTION = 4,
    LEAST_DEPTH = 10,
    MOST_DEPTH = 60,
    MEAN_TURN_MS = 10,
    FLUSH_MS = 250,
    RUN_LENGTH = 32,    /* of a thread's samples */
    KERNEL_PART = 20,   /* one tick in so many */
    SPINNING_PART = 50, /* one stack in so many */
    SPIN_FUNCTION = 7,
};

struct call {
    uint32_t parent, address, depth;
    uint32_t id; /* in the trace, once it has been met */
    bool is_sampled;
};

struct maker {
    uint32_t sample_count, leaf_count, function_count;
    bool has_waits;
    struct trace_writer *trace, *symbols;
    uint64_t seed;
    uint32_t scope_count, called_count, stack_count, sampled_count;
    struct map locations, children;
    VECTOR(struct call) calls;
    uint32_t *leaves;                   /* the calls that samples have */
    uint64_t left_ns[THREAD_COUNT + 1]; /* when it last ran; UINT64_MAX while it runs */
    VECTOR(struct record_sample) held[THREAD_COUNT + 1];
};

enum { KERNEL_LOCATION = 1, KERNEL_STACK = 1 };

static uint32_t draw(struct maker *maker, uint32_t bound) {
    maker->seed = maker->seed * 6364136223846793005u + 1442695040888963407u;
    return (maker->seed >> 32) * bound >> 32;
}

/* Each order of magnitude below the bound is about as likely as any other. */
static uint32_t draw_skewed(struct maker *maker, uint32_t bound) {
    uint32_t bits = 32 - __builtin_clz(bound), shift = draw(maker, bits);
    return draw(maker, MAX(bound >> shift, 1));
}

static uint32_t module_of(uint32_t function) { return 1 + function % MODULE_COUNT; }
static uint32_t file_of(uint32_t function) { return 1 + function % FILE_COUNT; }

static uint32_t loop_of(uint32_t function) { return function % 4 == 3 ? 1 + function / 4 : 0; }

static void add_program(struct maker *maker) {
    bool has_waits = maker->has_waits;
    static const char *const properties[][2] = {{PROPERTY_PROGRAM, "./server"},
                                                {PROPERTY_LOGICAL_CPUS, "64"},
                                                {PROPERTY_WAITS, "switches"}};
    TRACE_ADD(maker->trace, RECORD_PROPERTY, property, PROPERTY_ANALYSIS,
              has_waits ? "threading" : "hotspots");
    for (size_t i = 0; i < COUNT_OF(properties) - !has_waits; i++)
        TRACE_ADD(maker->trace, RECORD_PROPERTY, property, properties[i][0], properties[i][1]);
    TRACE_ADD(maker->trace, RECORD_EVENT, event, 1, "cpu-clock", 3, NS_PER_MS);
    TRACE_ADD(maker->trace, RECORD_PROCESS, process, .id = 1, .pid = 1000, .name = "server");
    char name[128], full_name[192];
    for (uint32_t id = 1; id <= THREAD_COUNT; id++) {
        snprintf(name, sizeof name, "worker-%u", id);
        TRACE_ADD(maker->trace, RECORD_THREAD, thread, .id = id, .process = 1, .tid = 999 + id,
                  .name = name);
    }
    for (uint32_t id = 1; id <= MODULE_COUNT; id++) {
        snprintf(name, sizeof name, "/srv/lib/libpart%u.so", id);
        TRACE_ADD(maker->trace, RECORD_MODULE, module, .id = id, .path = name);
        TRACE_ADD(maker->symbols, RECORD_MODULE_SYMBOLS, module_symbols, .module = id,
                  .quality = SYMBOLS_LINES, .is_system = id + 2 > MODULE_COUNT);
    }
    for (uint32_t id = 1; id <= FILE_COUNT; id++) {
        snprintf(name, sizeof name, "/srv/src/part%u/unit%u.cpp", module_of(id - 1), id);
        TRACE_ADD(maker->symbols, RECORD_SOURCE_FILE, source_file, .id = id, .path = name);
    }
    for (uint32_t id = 1; id <= maker->function_count; id++) {
        snprintf(name, sizeof name, "server::part%u::Unit%u::step%u", module_of(id), file_of(id),
                 id);
        snprintf(full_name, sizeof full_name, "%s(server::Request const&, unsigned long)", name);
        TRACE_ADD(maker->symbols, RECORD_FUNCTION, function, .id = id, .module = module_of(id),
                  .name = name, .full_name = full_name, .file = file_of(id), .line = 10,
                  .address = 256 * id);
        TRACE_ADD(maker->symbols, RECORD_SCOPE, scope, .id = id, .function = id);
        if (loop_of(id))
            TRACE_ADD(maker->symbols, RECORD_LOOP, loop, .id = loop_of(id),
                      .address = 256 * id + 16, .scope = id, .file = file_of(id), .line = 12,
                      .locks = id == SPIN_FUNCTION, .is_idle = id == SPIN_FUNCTION);
    }
    maker->scope_count = maker->function_count;
    TRACE_ADD(maker->trace, RECORD_LOCATION, location, KERNEL_LOCATION, 0, MARKER_KERNEL);
    TRACE_ADD(maker->trace, RECORD_STACK, stack, KERNEL_STACK, 0, KERNEL_LOCATION);
    maker->stack_count = KERNEL_STACK;
}

/* Every function gets its turn, and after that the popular ones come up most. */
static uint32_t draw_address(struct maker *maker) {
    uint32_t function = maker->called_count < maker->function_count && draw(maker, 3) == 0
                            ? ++maker->called_count
                            : 1 + draw_skewed(maker, maker->function_count);
    return 256 * (function + (function == SPIN_FUNCTION)) + 16 * draw(maker, PLACES_IN_FUNCTION);
}

static uint32_t add_call(struct maker *maker, uint32_t parent, uint32_t address) {
    while (map_get(&maker->children, map_pair(parent, address)))
        address = draw_address(maker);
    map_put(&maker->children, map_pair(parent, address), true);
    vector_push(&maker->calls,
                (struct call){parent, address, maker->calls.items[parent].depth + 1});
    return maker->calls.count - 1;
}

/* A new stack leaves an earlier one, mostly near its end. */
static void plan_stacks(struct maker *maker) {
    vector_resize(&maker->calls, 1);
    uint32_t *leaves = maker->leaves = NEW_ARRAY(uint32_t, maker->leaf_count);
    for (uint32_t i = 0; i < maker->leaf_count; i++) {
        uint32_t call = i > 0 ? leaves[i - 1 - draw_skewed(maker, i)] : 0;
        for (uint32_t left = draw(maker, 5);
             call > 1 && (left > 0 || maker->calls.items[call].depth + 4 > MOST_DEPTH);
             left -= left > 0)
            call = maker->calls.items[call].parent;
        uint32_t depth = maker->calls.items[call].depth + 1 + draw(maker, 3);
        while (maker->calls.items[call].depth < MAX(depth, LEAST_DEPTH))
            call = add_call(maker, call, draw_address(maker));
        leaves[i] = call;
    }
    for (uint32_t i = 0; i < maker->leaf_count; i += SPINNING_PART)
        leaves[i] = add_call(maker, leaves[i], 256 * SPIN_FUNCTION + 16 + 16 * draw(maker, 2));
    for (uint32_t i = maker->leaf_count; i > 1; i--) {
        uint32_t other = draw(maker, i), leaf = leaves[other];
        leaves[other] = leaves[i - 1];
        leaves[i - 1] = leaf;
    }
}

/* A third of the places lie in inlined code, and all but a function's first skid. */
static uint32_t meet_address(struct maker *maker, uint32_t address) {
    uint32_t id = map_get(&maker->locations, address);
    if (id)
        return id;
    map_put(&maker->locations, address, id = KERNEL_LOCATION + maker->locations.count + 1);
    uint32_t function = address / 256, place = address % 256 / 16, scope = function;
    uint32_t file = file_of(function);
    for (uint32_t left = draw(maker, 3) ? 0 : 1 + draw(maker, 3); left > 0; left--) {
        TRACE_ADD(maker->symbols, RECORD_SCOPE, scope, .id = ++maker->scope_count, .parent = scope,
                  .function = 1 + draw_skewed(maker, maker->function_count), .call_file = file,
                  .call_line = 11 + place);
        scope = maker->scope_count;
    }
    TRACE_ADD(maker->trace, RECORD_LOCATION, location, id, module_of(function), address);
    TRACE_ADD(maker->symbols, RECORD_PLACE, place, .location = id, .address = address,
              .scope = scope, .file = file, .line = 11 + place,
              .loop = place == 1 || place == 2 ? loop_of(function) : 0, .skid = place ? 4 : 0,
              .cause_scope = scope, .cause_file = file, .cause_line = 10 + place,
              .flags = function == SPIN_FUNCTION && place == 1 ? PLACE_PAUSES : 0);
    return id;
}

static uint32_t meet(struct maker *maker, uint32_t index) {
    struct call *call = &maker->calls.items[index];
    if (index && !call->id) {
        uint32_t parent = meet(maker, call->parent), location = meet_address(maker, call->address);
        TRACE_ADD(maker->trace, RECORD_STACK, stack, call->id = ++maker->stack_count, parent,
                  location);
    }
    return call->id;
}

static uint32_t draw_leaf(struct maker *maker) {
    uint32_t count = maker->leaf_count;
    return maker->leaves[draw(maker, 4) ? draw_skewed(maker, count) : draw(maker, count)];
}

/* One of the eight stacks that use a lock. */
static uint32_t meet_user(struct maker *maker, uint32_t lock) {
    return meet(maker, maker->leaves[maker->leaf_count - 1 - 8 * lock - draw(maker, 8)]);
}

static void add_wait(struct maker *maker, uint32_t thread, uint32_t blocker, uint64_t end_ns) {
    struct record wait = {RECORD_WAIT,
                          .wait = {end_ns, end_ns - maker->left_ns[thread], thread,
                                   .stack = meet(maker, draw_leaf(maker)), .count = 1}};
    if (blocker && draw(maker, 5)) {
        uint32_t lock = draw_skewed(maker, LOCK_COUNT);
        wait.wait.sync_object = lock + 1;
        wait.wait.stack = meet_user(maker, lock);
        wait.wait.blocker_thread = blocker;
        wait.wait.blocker_stack = meet_user(maker, lock);
        wait.wait.ready_ns = MIN(draw(maker, 50 * NS_PER_US), wait.wait.duration_ns);
    } else {
        wait.wait.state = WAIT_PREEMPTED;
    }
    if (wait.wait.duration_ns > 0)
        trace_writer_add(maker->trace, &wait);
}

static void write_held(struct maker *maker, uint32_t thread) {
    vector_each (sample, &maker->held[thread])
        trace_writer_add(maker->trace, &(struct record){RECORD_SAMPLE, .sample = *sample});
    maker->held[thread].count = 0;
}

static void flush(struct maker *maker, struct buffer *file) {
    for (uint32_t thread = 1; thread <= THREAD_COUNT; thread++)
        write_held(maker, thread);
    trace_writer_flush(maker->trace, file);
}

/* Each has a weight and a count of its own, as samples of cycles have. */
static void add_sample(struct maker *maker, struct record_sample sample) {
    sample.stack = KERNEL_STACK;
    sample.count = 1;
    if (draw(maker, KERNEL_PART)) {
        uint32_t leaf = draw_leaf(maker);
        maker->sampled_count += !maker->calls.items[leaf].is_sampled;
        maker->calls.items[leaf].is_sampled = true;
        sample.stack = meet(maker, leaf);
        sample.event = 1;
        sample.count = 3 * sample.weight_ns + draw(maker, 1000);
    }
    vector_push(&maker->held[sample.thread], sample);
    if (maker->held[sample.thread].count == RUN_LENGTH)
        write_held(maker, sample.thread);
}

static void add_run(struct maker *maker, struct buffer *file) {
    bool has_waits = maker->has_waits;
    for (uint32_t id = 1; has_waits && id <= LOCK_COUNT; id++)
        TRACE_ADD(maker->trace, RECORD_SYNC_OBJECT, sync_object, .id = id, .process = 1,
                  .address = 64 * id, .kind = id % 4 ? SYNC_MUTEX : SYNC_CONDITION,
                  .stack = meet_user(maker, id - 1));
    uint32_t running[CPU_COUNT] = {0};
    uint64_t last_ns[CPU_COUNT] = {0};
    for (uint32_t i = 0; i < maker->sample_count; i++) {
        uint32_t cpu = i % CPU_COUNT, before = running[cpu];
        uint32_t next =
            draw(maker, 2) ? draw(maker, THREAD_COUNT) : draw_skewed(maker, THREAD_COUNT);
        for (bool is_over = !before || draw(maker, MEAN_TURN_MS) == 0; is_over;) {
            next = next % THREAD_COUNT + 1;
            if (maker->left_ns[next] > last_ns[cpu])
                continue;
            if (has_waits)
                add_wait(maker, next, before, last_ns[cpu]);
            maker->left_ns[before] = last_ns[cpu];
            maker->left_ns[running[cpu] = next] = UINT64_MAX;
            is_over = false;
        }
        uint64_t time_ns = (uint64_t)(i + 1) * NS_PER_MS / CPU_COUNT + draw(maker, 10 * NS_PER_US);
        add_sample(maker, (struct record_sample){time_ns, running[cpu],
                                                 .weight_ns = time_ns - last_ns[cpu], .cpu = cpu});
        last_ns[cpu] = time_ns;
        if (i % (FLUSH_MS * CPU_COUNT) == 0)
            flush(maker, file);
    }
    flush(maker, file);
    uint64_t end_ns = last_ns[(maker->sample_count - 1) % CPU_COUNT];
    for (uint32_t thread = 1; has_waits && thread <= THREAD_COUNT; thread++)
        if (maker->left_ns[thread] < end_ns)
            add_wait(maker, thread, 0, end_ns);
    TRACE_ADD(maker->trace, RECORD_END, end, .time_ns = end_ns);
}

static struct error *write_result(struct maker *maker, const char *path) {
    maker->trace = trace_writer_new_parallel();
    maker->symbols = trace_writer_new();
    AUTO(buffer) struct buffer trace = {0};
    AUTO(buffer) struct buffer symbols = {0};
    add_program(maker);
    plan_stacks(maker);
    add_run(maker, &trace);
    trace_writer_flush(maker->trace, &trace);
    trace_writer_flush(maker->symbols, &symbols);
    AUTO(new_result) struct new_result result = {0};
    TRY(result_create(path, "", &result));
    TRY(file_write_all(result.trace_fd, buffer_bytes(&trace), RESULT_TRACE_FILE));
    return result_store_file(result.path, RESULT_SYMBOLS_FILE, buffer_bytes(&symbols));
}

int main(int argc, char **argv) {
    static struct maker maker = {.seed = 1};
    maker.has_waits = argc == 6 && strcmp(argv[5], "waits") == 0;
    if (argc != 5 + maker.has_waits) {
        fputs("usage: large_result DIR SAMPLES STACKS FUNCTIONS [waits]\n", stderr);
        return 2;
    }
    maker.sample_count = MAX(strtoul(argv[2], NULL, 10), 1);
    maker.leaf_count = MAX(strtoul(argv[3], NULL, 10), 8 * LOCK_COUNT);
    maker.function_count = MAX(strtoul(argv[4], NULL, 10), SPIN_FUNCTION + 1);
    AUTO(error) struct error *error = write_result(&maker, argv[1]);
    if (error)
        fprintf(stderr, "large_result: %s\n", error->message);
    else
        printf("%u\n", maker.sampled_count);
    return error ? 1 : 0;
}
