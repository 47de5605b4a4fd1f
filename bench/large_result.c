/* Writes the result of a large server that never ran: large_result DIR [waits]
 *
 * It is the same every time. A few stacks are hot and most are rare, stacks are 10 to 60 calls deep
 * before inlining, and the threads take turns on the CPUs. With `waits`, they wait between turns.
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/vector.h"
#include "trace/property.h"
#include "trace/result.h"
#include "trace/writer.h"

enum {
    SAMPLE_COUNT = 5000000,
    THREAD_COUNT = 500,
    FUNCTION_COUNT = 100000,
    LEAF_COUNT = 300000, /* the stacks that samples have */
    CPU_COUNT = 64,
    MODULE_COUNT = 20, /* the last two are the system's */
    FILE_COUNT = 4000,
    LOCK_COUNT = 2000,
    PLACES_IN_FUNCTION = 4,
    LEAST_DEPTH = 10,
    MOST_DEPTH = 60,
    MEAN_TURN_MS = 10,
    FLUSH_MS = 250,
};

struct call {
    uint32_t parent, depth;
};

struct maker {
    struct trace_writer *trace, *symbols;
    uint64_t seed;
    uint32_t scope_count, function_count;
    struct map locations, children;
    VECTOR(struct call) stacks;
    uint32_t leaves[LEAF_COUNT];
    uint64_t left_ns[THREAD_COUNT + 1]; /* when it last ran; UINT64_MAX while it runs */
};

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

static void add_program(struct maker *maker, bool has_waits) {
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
    for (uint32_t id = 1; id <= FUNCTION_COUNT; id++) {
        snprintf(name, sizeof name, "server::part%u::Unit%u::step%u", module_of(id), file_of(id),
                 id);
        snprintf(full_name, sizeof full_name, "%s(server::Request const&, unsigned long)", name);
        TRACE_ADD(maker->symbols, RECORD_FUNCTION, function, .id = id, .module = module_of(id),
                  .name = name, .full_name = full_name, .file = file_of(id), .line = 10,
                  .address = 256 * id);
        TRACE_ADD(maker->symbols, RECORD_SCOPE, scope, .id = id, .function = id);
    }
    maker->scope_count = FUNCTION_COUNT;
}

/* Every function gets its turn, and after that the popular ones come up most. A third of the
 * places lie in inlined code. */
static uint32_t draw_location(struct maker *maker) {
    uint32_t function = maker->function_count < FUNCTION_COUNT && draw(maker, 3) == 0
                            ? ++maker->function_count
                            : 1 + draw_skewed(maker, FUNCTION_COUNT);
    uint32_t place = draw(maker, PLACES_IN_FUNCTION), address = 256 * function + 16 * place;
    uint32_t id = map_get(&maker->locations, address), scope = function;
    if (id)
        return id;
    map_put(&maker->locations, address, id = maker->locations.count + 1);
    for (uint32_t left = draw(maker, 3) ? 0 : 1 + draw(maker, 3); left > 0; left--) {
        TRACE_ADD(maker->symbols, RECORD_SCOPE, scope, .id = ++maker->scope_count, .parent = scope,
                  .function = 1 + draw_skewed(maker, FUNCTION_COUNT),
                  .call_file = file_of(function), .call_line = 11 + place);
        scope = maker->scope_count;
    }
    TRACE_ADD(maker->trace, RECORD_LOCATION, location, id, module_of(function), address);
    TRACE_ADD(maker->symbols, RECORD_PLACE, place, .location = id, .address = address,
              .scope = scope, .file = file_of(function), .line = 11 + place);
    return id;
}

static uint32_t add_call(struct maker *maker, uint32_t parent) {
    uint32_t location = draw_location(maker), id = maker->stacks.count;
    if (map_get(&maker->children, map_pair(parent, location)))
        return add_call(maker, parent);
    map_put(&maker->children, map_pair(parent, location), id);
    struct call call = {parent, maker->stacks.items[parent].depth + 1};
    vector_push(&maker->stacks, call);
    TRACE_ADD(maker->trace, RECORD_STACK, stack, id, parent, location);
    return id;
}

/* A new stack leaves an earlier one, mostly near its end. */
static void add_stacks(struct maker *maker) {
    vector_resize(&maker->stacks, 1);
    for (uint32_t i = 0; i < LEAF_COUNT; i++) {
        uint32_t stack = i > 0 ? maker->leaves[i - 1 - draw_skewed(maker, i)] : 0;
        for (uint32_t left = draw(maker, 5);
             stack > 1 && (left > 0 || maker->stacks.items[stack].depth + 3 > MOST_DEPTH);
             left -= left > 0)
            stack = maker->stacks.items[stack].parent;
        for (uint32_t left = 1 + draw(maker, 3);
             left > 0 || maker->stacks.items[stack].depth<LEAST_DEPTH; left -= left> 0)
            stack = add_call(maker, stack);
        maker->leaves[i] = stack;
    }
    for (uint32_t i = LEAF_COUNT; i > 1; i--) {
        uint32_t other = draw(maker, i), leaf = maker->leaves[other];
        maker->leaves[other] = maker->leaves[i - 1];
        maker->leaves[i - 1] = leaf;
    }
}

static uint32_t draw_leaf(struct maker *maker) {
    return maker->leaves[draw(maker, 4) ? draw_skewed(maker, LEAF_COUNT) : draw(maker, LEAF_COUNT)];
}

static void add_wait(struct maker *maker, uint32_t thread, uint32_t blocker, uint64_t end_ns) {
    struct record wait = {RECORD_WAIT, .wait = {end_ns, end_ns - maker->left_ns[thread], thread,
                                                .stack = draw_leaf(maker), .count = 1}};
    if (blocker && draw(maker, 5)) {
        uint32_t lock = draw_skewed(maker, LOCK_COUNT);
        wait.wait.sync_object = lock + 1;
        wait.wait.stack = maker->leaves[LEAF_COUNT - 1 - 8 * lock - draw(maker, 8)];
        wait.wait.blocker_thread = blocker;
        wait.wait.blocker_stack = maker->leaves[LEAF_COUNT - 1 - 8 * lock - draw(maker, 8)];
        wait.wait.ready_ns = MIN(draw(maker, 50 * NS_PER_US), wait.wait.duration_ns);
    } else {
        wait.wait.state = WAIT_PREEMPTED;
    }
    if (wait.wait.duration_ns > 0)
        trace_writer_add(maker->trace, &wait);
}

static void add_run(struct maker *maker, bool has_waits, struct buffer *file) {
    for (uint32_t id = 1; has_waits && id <= LOCK_COUNT; id++)
        TRACE_ADD(maker->trace, RECORD_SYNC_OBJECT, sync_object, .id = id, .process = 1,
                  .address = 64 * id, .kind = id % 4 ? SYNC_MUTEX : SYNC_CONDITION,
                  .stack = maker->leaves[LEAF_COUNT - 8 * id]);
    uint32_t running[CPU_COUNT] = {0};
    uint64_t last_ns[CPU_COUNT] = {0};
    for (uint32_t i = 0; i < SAMPLE_COUNT; i++) {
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
        TRACE_ADD(maker->trace, RECORD_SAMPLE, sample, .time_ns = time_ns, .thread = running[cpu],
                  .stack = draw_leaf(maker), .weight_ns = time_ns - last_ns[cpu], .cpu = cpu,
                  .event = 1, .count = NS_PER_MS);
        last_ns[cpu] = time_ns;
        if (i % (FLUSH_MS * CPU_COUNT) == 0)
            trace_writer_flush(maker->trace, file);
    }
    uint64_t end_ns = last_ns[(SAMPLE_COUNT - 1) % CPU_COUNT];
    for (uint32_t thread = 1; has_waits && thread <= THREAD_COUNT; thread++)
        if (maker->left_ns[thread] < end_ns)
            add_wait(maker, thread, 0, end_ns);
    TRACE_ADD(maker->trace, RECORD_END, end, .time_ns = end_ns);
}

static struct error *write_result(const char *path, bool has_waits) {
    static struct maker maker = {.seed = 1};
    maker.trace = trace_writer_new();
    maker.symbols = trace_writer_new();
    AUTO(buffer) struct buffer trace = {0};
    AUTO(buffer) struct buffer symbols = {0};
    add_program(&maker, has_waits);
    add_stacks(&maker);
    add_run(&maker, has_waits, &trace);
    trace_writer_flush(maker.trace, &trace);
    trace_writer_flush(maker.symbols, &symbols);
    AUTO(new_result) struct new_result result = {0};
    TRY(result_create(path, "", &result));
    TRY(file_write_all(result.trace_fd, buffer_bytes(&trace), RESULT_TRACE_FILE));
    return result_store_file(result.path, RESULT_SYMBOLS_FILE, buffer_bytes(&symbols));
}

int main(int argc, char **argv) {
    bool has_waits = argc == 3 && strcmp(argv[2], "waits") == 0;
    AUTO(error) struct error *error =
        argc == 2 + has_waits ? write_result(argv[1], has_waits)
                              : error_new(ERROR_USAGE, "usage: large_result DIR [waits]");
    if (error)
        fprintf(stderr, "large_result: %s\n", error->message);
    return error ? 1 : 0;
}
