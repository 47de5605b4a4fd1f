/* structures SECONDS [announce]: each walk_ function waits for one large object, which the make_
 * function of the same name allocated, and uses a small one as often. */
#include "truth.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 20, SMALL = 256, STEPS = 1 << 15 };

struct node {
    struct node *next;
    uint64_t key, value[6];
};

struct slot {
    uint64_t key, value[7];
};

struct table {
    struct slot *slots;
    uint64_t mask;
};

uint64_t global_array[8 * COUNT], small_array[SMALL];
volatile uint64_t sink;

static inline __attribute__((always_inline)) uint64_t mix(uint64_t key) {
    return key * 6364136223846793005u + 1442695040888963407u;
}

/* One ring through all nodes, in an order that no prefetcher follows. */
VISIBLE struct node *make_list(void) {
    struct node *nodes = malloc(COUNT * sizeof *nodes);
    for (uint64_t i = 0; i < COUNT; i++)
        nodes[i] = (struct node){&nodes[mix(i) % COUNT], i};
    return nodes;
}

VISIBLE struct node *walk_list(struct node *node) {
    for (int i = 0; i < STEPS; i++)
        node = node->next;
    return node;
}

VISIBLE struct node *sum_list(struct node *node) {
    uint64_t sum = 0;
    for (int i = 0; i < STEPS; i++, node = node->next)
        sum += node->key + small_array[i % SMALL];
    sink = sum;
    return node;
}

VISIBLE uint64_t walk_global(uint64_t key) {
    for (int i = 0; i < STEPS; i++) {
        key = mix(key) + global_array[(key >> 33) % (8L * COUNT)];
        key = mix(key) + small_array[(key >> 33) % SMALL];
    }
    return key;
}

VISIBLE void make_table(struct table *table) {
    *table = (struct table){malloc(COUNT * sizeof(struct slot)), COUNT - 1};
    for (uint64_t i = 0; i < COUNT; i++)
        table->slots[i] = (struct slot){i % 3 ? mix(i) : 0, {i}};
}

VISIBLE uint64_t probe_table(const struct table *table, uint64_t key) {
    uint64_t at = key >> 33 & table->mask;
    while (table->slots[at].key != 0 && table->slots[at].key != key)
        at = (at + 1) & table->mask;
    return table->slots[at].value[0];
}

VISIBLE uint64_t walk_table(const struct table *table, uint64_t key) {
    for (int i = 0; i < STEPS; i++)
        key = mix(key) + probe_table(table, key);
    return key;
}

VISIBLE atomic_long *make_counters(void) {
    atomic_long *counters = malloc(sizeof *counters * 8 * COUNT);
    return memset(counters, 1, sizeof *counters * 8 * COUNT);
}

VISIBLE uint64_t walk_counters(atomic_long *counters, uint64_t key) {
    for (int i = 0; i < STEPS; i++, key = mix(key))
        atomic_fetch_add(&counters[(key >> 33) % (8L * COUNT)], 1);
    return key;
}

VISIBLE uint64_t leaf(uint64_t key) { return mix(key); }

VISIBLE uint64_t compute(uint64_t key) {
    for (int i = 0; i < STEPS; i++)
        key = leaf(key);
    return key;
}

#define REPEAT(statement)                                                                          \
    for (double end_s = seconds(CLOCK_THREAD_CPUTIME_ID) + each_s;                                 \
         seconds(CLOCK_THREAD_CPUTIME_ID) < end_s;)                                                \
    statement

int main(int argc, char **argv) {
    double each_s = argc > 1 ? strtod(argv[1], NULL) : 1;
    struct node *node = make_list();
    struct table table;
    make_table(&table);
    atomic_long *counters = make_counters();
    memset(global_array, 1, sizeof global_array);
    uint64_t key = 1;
    if (argc > 2) {
        puts("ready");
        fflush(stdout);
    }
    REPEAT(key = walk_global(key));
    REPEAT(node = walk_list(node));
    REPEAT(node = sum_list(node));
    REPEAT(key = walk_table(&table, key));
    REPEAT(key = walk_counters(counters, key));
    REPEAT(key = compute(key));
    sink = key;
}
