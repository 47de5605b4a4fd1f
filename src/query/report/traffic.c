#include "query/report/traffic.h"

#include "base/size.h"
#include "query/filter/sieve.h"
#include "query/group/grouping.h"
#include "query/report/reports.h"
#include "trace/property.h"

enum { TEXT_BLOCK_COUNT = 8 };

static int compare_flows(const void *left, const void *right) {
    const struct flow *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes) ?: COMPARE(b->count, a->count)
               ?: COMPARE(map_pair(a->from, a->to), map_pair(b->from, b->to));
}

void traffic_init(struct traffic *traffic, const struct profile *profile,
                  const struct filter *filter, bool is_by_host) {
    *traffic = (struct traffic){profile, is_by_host, profile->mpi.size};
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, filter);
    AUTO(map) struct map hosts = {0};
    vector_each (process, &profile->processes)
        map_put(&hosts, process->rank, process->host);
    uint32_t unknown = profile->processes.items[0].host;
    AUTO(interner) struct interner pairs = {0};
    vector_reserve(&traffic->flows, 1);
    vector_each (record, &profile->mpi.traffic) {
        traffic->rank_count = MAX(traffic->rank_count, MAX(record->from_rank, record->to_rank) + 1);
        if (!sieve.threads[record->thread] || !sieve_has_moment(&sieve, record->time_ns))
            continue;
        struct flow pair = {record->from_rank, record->to_rank};
        if (is_by_host)
            pair = (struct flow){map_get(&hosts, pair.from) ?: unknown,
                                 map_get(&hosts, pair.to) ?: unknown};
        uint32_t id = interner_add(&pairs, bytes_of(&pair, offsetof(struct flow, count)), NULL);
        if (id > traffic->flows.count)
            vector_push(&traffic->flows, pair);
        traffic->flows.items[id - 1].count += record->count;
        traffic->flows.items[id - 1].bytes += record->bytes;
        traffic->bytes += record->bytes;
    }
    vector_sort(&traffic->flows, compare_flows);
}

void traffic_deinit(struct traffic *traffic) { vector_deinit(&traffic->flows); }

static struct value end_of_flow(const struct traffic *traffic, uint32_t end) {
    return traffic->is_by_host ? value_text(profile_string(traffic->profile, end))
                               : value_integer(UNIT_NUMBER, end);
}

void traffic_list(const struct traffic *traffic, size_t limit, struct table *table) {
    bool is_by_host = traffic->is_by_host;
    enum unit unit = is_by_host ? UNIT_TEXT : UNIT_NUMBER;
    table_add_column(table, COLUMN_KEY, unit, is_by_host ? "From Host" : "From Rank");
    table_add_column(table, COLUMN_KEY, unit, is_by_host ? "To Host" : "To Rank");
    table->share_column = table->columns.count;
    table_add_column(table, COLUMN_METRIC, UNIT_BYTES, "Bytes");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Transfers");
    size_t count = table_apply_limit(table, traffic->flows.count, limit);
    vector_each (flow, &traffic->flows) {
        if (table->rows.count == count)
            break;
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = end_of_flow(traffic, flow->from);
        *cell++ = end_of_flow(traffic, flow->to);
        *cell++ = value_integer(UNIT_BYTES, flow->bytes);
        *cell = value_integer(UNIT_NUMBER, flow->count);
    }
}

struct matrix *traffic_matrix(const struct traffic *traffic, uint32_t most_blocks,
                              struct arena *arena) {
    uint32_t block_size = MAX(howmany(traffic->rank_count, most_blocks), 1);
    size_t size = howmany(traffic->rank_count, block_size);
    struct matrix *matrix = ARENA_ARRAY(arena, struct matrix, 1);
    *matrix = (struct matrix){traffic->rank_count, block_size, size,
                              ARENA_ARRAY(arena, uint64_t, size * size),
                              ARENA_ARRAY(arena, uint64_t, size * size)};
    vector_each (flow, &traffic->flows) {
        size_t cell = flow->from / block_size * size + flow->to / block_size;
        matrix->counts[cell] += flow->count;
        matrix->bytes[cell] += flow->bytes;
    }
    return matrix;
}

static const char *block_name(const struct matrix *matrix, uint32_t block, struct arena *arena) {
    uint32_t first = block * matrix->block_size;
    uint32_t last = MIN(first + matrix->block_size, matrix->rank_count) - 1;
    return first == last ? arena_format(arena, "%u", first)
                         : arena_format(arena, "%u-%u", first, last);
}

static void draw_matrix(const struct traffic *traffic, struct table *table) {
    struct arena *arena = &table->arena;
    const struct matrix *matrix = traffic_matrix(traffic, TEXT_BLOCK_COUNT, arena);
    table->share_column = SIZE_MAX;
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "From \\ To");
    for (uint32_t to = 0; to < matrix->size; to++)
        table_add_column(table, COLUMN_METRIC, UNIT_TEXT, block_name(matrix, to, arena))
            ->is_chosen = true;
    for (size_t from = 0, index = 0; from < matrix->size; from++) {
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = value_text(block_name(matrix, from, arena));
        for (size_t to = 0; to < matrix->size; to++, index++)
            *cell++ = value_text(
                matrix->counts[index] ? size_text((double)matrix->bytes[index], arena) : "-");
    }
    const struct flow *largest = traffic->flows.items;
    table->note = arena_format(arena,
                               "%s in all. The most went from rank %u to rank %u: %s. -limit 20 "
                               "lists the largest pairs.",
                               size_text((double)traffic->bytes, arena), largest->from, largest->to,
                               size_text((double)largest->bytes, arena));
}

static struct error *check(const struct profile *profile, const struct query *query) {
    if (!profile_property(profile, PROPERTY_MPI))
        return error_hint(error_new(ERROR_FAILED, "%s has no calls of MPI", profile->path),
                          "record them with `attune collect hotspots -- mpirun ...`");
    enum grouping_id by = query->groupings[0] - groupings;
    if (query->is_grouped &&
        (query->grouping_count > 1 || (by != GROUPING_RANK && by != GROUPING_HOST)))
        return error_new(ERROR_USAGE, "traffic is grouped by rank or by host");
    for (size_t i = 0; i < query->filter.condition_count; i++)
        if (query->filter.conditions[i].attribute->dimension != DIMENSION_THREAD)
            return error_hint(error_new(ERROR_USAGE, "traffic cannot be filtered by '%s'",
                                        query->filter.conditions[i].text),
                              "filter it by rank, host, process, thread or time");
    return NULL;
}

struct error *query_traffic(const struct profile *profile, const struct query *query,
                            struct table *table) {
    TRY(check(profile, query));
    AUTO(traffic) struct traffic traffic;
    traffic_init(&traffic, profile, &query->filter,
                 query_groups_by(query, &groupings[GROUPING_HOST]));
    if (query->draws_matrix && !traffic.is_by_host && traffic.flows.count > 0)
        draw_matrix(&traffic, table);
    else
        traffic_list(&traffic, query->limit, table);
    if (traffic.flows.count == 0)
        table->note =
            "No rank sent to another. Collectives choose their own routes, so their bytes "
            "are only in `attune report hotspots -group-by mpi-function`.";
    else if (profile->mpi.ranks.count < profile->mpi.size)
        table->warning = (struct record_notice){
            "what was sent by the ranks that were not profiled is missing", ""};
    return NULL;
}
