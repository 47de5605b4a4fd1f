/* Writes the result of an MPI job that never ran: rank_results DIR RANKS
 *
 * It is the same every time. All ranks run one program, 64 to a host, and each numbers the
 * addresses and stacks in the order in which it met them. Each host has found the symbols of the
 * program, with its code, lines and source text, and nothing has merged those yet. */
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "trace/property.h"
#include "trace/result.h"
#include "trace/writer.h"

enum {
    SAMPLE_COUNT = 20000, /* of each rank */
    RANKS_ON_HOST = 64,
    MODULE_COUNT = 12,
    FILE_COUNT = 300,
    FUNCTION_COUNT = 3000,
    PLACES_IN_FUNCTION = 8,
    LOCATION_COUNT = FUNCTION_COUNT * PLACES_IN_FUNCTION,
    CALL_COUNT = 6000, /* the chains of calls; a sample has one of the places in the last callee */
    STACK_COUNT = CALL_COUNT * (1 + PLACES_IN_FUNCTION),
    LEAST_DEPTH = 8,
    MOST_DEPTH = 40,
    FLUSH_MS = 250,
};

struct program {
    const char *path;
    uint32_t rank_count;
    struct {
        uint32_t parent, location, depth;
    } stacks[STACK_COUNT + 1];
};

/* One rank's ids, by those of the program. */
struct rank {
    struct trace_writer *trace;
    uint32_t locations[LOCATION_COUNT + 1], stacks[STACK_COUNT + 1];
    uint32_t location_count, stack_count;
};

static uint32_t draw(uint64_t *seed, uint32_t bound) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (*seed >> 32) * bound >> 32;
}

/* Each order of magnitude below the bound is about as likely as any other. */
static uint32_t draw_skewed(uint64_t *seed, uint32_t bound) {
    uint32_t shift = draw(seed, 32 - __builtin_clz(bound));
    return draw(seed, MAX(bound >> shift, 1));
}

static uint32_t function_of(uint32_t location) { return 1 + (location - 1) / PLACES_IN_FUNCTION; }
static uint32_t module_of(uint32_t function) {
    return 1 + (function - 1) * MODULE_COUNT / FUNCTION_COUNT;
}
static uint32_t file_of(uint32_t function) {
    return 1 + (function - 1) * FILE_COUNT / FUNCTION_COUNT;
}
static uint64_t address_of(uint32_t location) { return 32 * (uint64_t)location; }

static void plan_stacks(struct program *program) {
    uint64_t seed = 1;
    for (uint32_t id = 1; id <= CALL_COUNT; id++) {
        uint32_t parent =
            id <= LEAST_DEPTH ? id - 1 : id - 1 - draw_skewed(&seed, MAX(id - LEAST_DEPTH, 1));
        while (program->stacks[parent].depth >= MOST_DEPTH)
            parent = program->stacks[parent].parent;
        program->stacks[id].parent = parent;
        program->stacks[id].location = 1 + draw(&seed, LOCATION_COUNT);
        program->stacks[id].depth = program->stacks[parent].depth + 1;
    }
    for (uint32_t id = CALL_COUNT + 1, call = 1; call <= CALL_COUNT; call++) {
        uint32_t first = 1 + draw(&seed, FUNCTION_COUNT) * PLACES_IN_FUNCTION;
        for (uint32_t place = 0; place < PLACES_IN_FUNCTION; place++, id++) {
            program->stacks[id].parent = call;
            program->stacks[id].location = first + place;
        }
    }
}

static void add_modules(struct trace_writer *writer) {
    for (uint32_t id = 1; id <= MODULE_COUNT; id++) {
        AUTO(free) char *path = string_format("/opt/flow/lib/libpart%u.so", id);
        TRACE_ADD(writer, RECORD_MODULE, module, .id = id, .path = path,
                  .build_id = bytes_of_string(path));
    }
}

static void add_function(struct trace_writer *writer, uint32_t id, uint64_t *seed) {
    uint32_t first = (id - 1) * PLACES_IN_FUNCTION + 1, file = file_of(id);
    AUTO(free) char *name = string_format("flow::Mesh%u::step%u", file, id);
    AUTO(free) char *full_name = string_format("%s(flow::Field const&, double)", name);
    uint8_t code[32 * PLACES_IN_FUNCTION];
    for (size_t i = 0; i < sizeof code; i++)
        code[i] = draw_skewed(seed, 256);
    TRACE_ADD(writer, RECORD_FUNCTION, function, id, module_of(id), name, full_name, "", file, 10,
              address_of(first));
    TRACE_ADD(writer, RECORD_SCOPE, scope, .id = id, .function = id);
    TRACE_ADD(writer, RECORD_BODY, body, id, id, address_of(first), sizeof code,
              bytes_of(code, sizeof code));
    for (uint32_t i = 0; i < 2 * PLACES_IN_FUNCTION; i++)
        TRACE_ADD(writer, RECORD_SPAN, span, id, address_of(first) + 16 * i, id, file, 11 + i);
    for (uint32_t i = 0; i < PLACES_IN_FUNCTION; i++)
        TRACE_ADD(writer, RECORD_PLACE, place, first + i, id, address_of(first + i), id, file,
                  11 + 2 * i);
}

static void write_symbols(struct buffer *out) {
    uint64_t seed = 1;
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    add_modules(writer);
    for (uint32_t id = 1; id <= LOCATION_COUNT; id++)
        TRACE_ADD(writer, RECORD_LOCATION, location, id, module_of(function_of(id)),
                  address_of(id));
    for (uint32_t id = 1; id <= FILE_COUNT; id++) {
        AUTO(free) char *path = string_format("/opt/flow/src/mesh%u.cpp", id);
        AUTO(buffer) struct buffer text = {0};
        for (int line = 0; line < 400; line++)
            buffer_printf(&text, "    flux[%u] += weight * cell[%u];\n", draw(&seed, 999), line);
        TRACE_ADD(writer, RECORD_SOURCE_FILE, source_file, id, path, SOURCE_FOUND,
                  buffer_bytes(&text));
    }
    for (uint32_t id = 1; id <= FUNCTION_COUNT; id++) {
        if (id == 1 || module_of(id) != module_of(id - 1))
            TRACE_ADD(writer, RECORD_MODULE_SYMBOLS, module_symbols, module_of(id), SYMBOLS_LINES);
        add_function(writer, id, &seed);
    }
    trace_writer_flush(writer, out);
}

static uint32_t meet(struct rank *rank, const struct program *program, uint32_t stack) {
    if (stack == 0 || rank->stacks[stack])
        return rank->stacks[stack];
    uint32_t parent = meet(rank, program, program->stacks[stack].parent);
    uint32_t location = program->stacks[stack].location;
    if (!rank->locations[location])
        TRACE_ADD(rank->trace, RECORD_LOCATION, location,
                  rank->locations[location] = ++rank->location_count,
                  module_of(function_of(location)), address_of(location));
    TRACE_ADD(rank->trace, RECORD_STACK, stack, rank->stacks[stack] = ++rank->stack_count, parent,
              rank->locations[location]);
    return rank->stacks[stack];
}

static void describe(struct trace_writer *trace, uint32_t number, uint32_t rank_count) {
    AUTO(free) char *part = string_format("%u", number);
    AUTO(free) char *host = string_format("node%u", number / RANKS_ON_HOST);
    const char *const properties[][2] = {
        {PROPERTY_ANALYSIS, "hotspots"}, {PROPERTY_PROGRAM, "./flow"},   {PROPERTY_JOB, "1"},
        {PROPERTY_PART, part},           {PROPERTY_HOST, host},          {PROPERTY_CLOCK, host},
        {PROPERTY_LOGICAL_CPUS, "64"},   {PROPERTY_PHYSICAL_CORES, "64"}};
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        TRACE_ADD(trace, RECORD_PROPERTY, property, properties[i][0], properties[i][1]);
    TRACE_ADD(trace, RECORD_CLOCKS, clocks, .monotonic_ns = NS_PER_S + number * NS_PER_MS,
              .utc_ns = 1700000000 * NS_PER_S + number * NS_PER_MS);
    TRACE_ADD(trace, RECORD_EVENT, event, 1, "cpu-clock", 3, NS_PER_MS);
    uint32_t pid = 1000 + number % RANKS_ON_HOST;
    TRACE_ADD(trace, RECORD_PROCESS, process, .id = 1, .pid = pid, .name = "flow");
    TRACE_ADD(trace, RECORD_RANK, rank, 1, number, rank_count);
    TRACE_ADD(trace, RECORD_THREAD, thread, .id = 1, .process = 1, .tid = pid, .name = "flow");
    add_modules(trace);
}

static struct error *store(const char *path, struct bytes trace) {
    AUTO(new_result) struct new_result result = {0};
    TRY(result_create(path, "", &result));
    return file_write_all(result.trace_fd, trace, RESULT_TRACE_FILE);
}

static struct error *write_part(const struct program *program, uint32_t number,
                                struct bytes symbols) {
    AUTO(free) struct rank *rank = NEW(struct rank);
    AUTO(trace_writer) struct trace_writer *trace = rank->trace = trace_writer_new();
    AUTO(buffer) struct buffer file = {0};
    describe(trace, number, program->rank_count);
    uint64_t seed = number + 2, time_ns = 0;
    for (uint32_t i = 0; i < SAMPLE_COUNT; i++) {
        uint64_t weight_ns = NS_PER_MS - 5 * NS_PER_US + draw(&seed, 10 * NS_PER_US);
        uint32_t stack =
            meet(rank, program, STACK_COUNT - draw_skewed(&seed, STACK_COUNT - CALL_COUNT));
        TRACE_ADD(trace, RECORD_SAMPLE, sample, time_ns += weight_ns, 1, stack, weight_ns,
                  number % RANKS_ON_HOST, 1, NS_PER_MS);
        if (i % FLUSH_MS == 0)
            trace_writer_flush(trace, &file);
    }
    TRACE_ADD(trace, RECORD_END, end, .time_ns = time_ns);
    trace_writer_flush(trace, &file);
    AUTO(free) char *path = result_part_path(program->path, number);
    TRY(store(path, buffer_bytes(&file)));
    return number % RANKS_ON_HOST ? NULL
                                  : result_store_file(path, RESULT_HOST_SYMBOLS_FILE, symbols);
}

static struct error *write_job(const char *path, uint32_t rank_count) {
    static struct program program;
    program.path = path;
    program.rank_count = rank_count;
    plan_stacks(&program);
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    AUTO(buffer) struct buffer head = {0};
    TRACE_ADD(writer, RECORD_PROPERTY, property, PROPERTY_JOB, "1");
    trace_writer_flush(writer, &head);
    TRY(store(path, buffer_bytes(&head)));
    AUTO(buffer) struct buffer symbols = {0};
    write_symbols(&symbols);
    for (uint32_t number = 0; number < rank_count; number++)
        TRY(write_part(&program, number, buffer_bytes(&symbols)));
    return NULL;
}

int main(int argc, char **argv) {
    AUTO(error) struct error *error = argc == 3
                                          ? write_job(argv[1], strtoul(argv[2], NULL, 10))
                                          : error_new(ERROR_USAGE, "usage: rank_results DIR RANKS");
    if (error)
        fprintf(stderr, "rank_results: %s\n", error->message);
    return error ? 1 : 0;
}
