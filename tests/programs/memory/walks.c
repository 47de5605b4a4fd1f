/* walks [MILLISECONDS]: walks data of known names and shapes, for so much CPU time each. */
#include "truth.h"
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 18, SIDE = 720 };

struct particle {
    double position[3], mass;
    long id;
    char name[56];
};

struct node {
    long value;
    struct node *next;
    char payload[48];
};

typedef struct {
    unsigned long key, hits;
} entry;

struct {
    long header;
    entry entries[COUNT];
} table;

struct particle *particles;

VISIBLE void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block)
        abort();
    return memset(block, 0, size);
}

VISIBLE double *new_matrix(size_t side) {
    double *cells = xmalloc(side * side * sizeof *cells);
    for (size_t i = 0; i < side * side; i++)
        cells[i] = 1;
    return cells;
}

VISIBLE struct node *make_list(void) {
    struct node **nodes = xmalloc(COUNT * sizeof(struct node *));
    for (size_t i = 0; i < COUNT / 4; i++) {
        size_t other = random() % (i + 1);
        nodes[i] = nodes[other];
        nodes[other] = xmalloc(sizeof(struct node));
    }
    for (size_t i = 1; i < COUNT / 4; i++)
        nodes[i - 1]->next = nodes[i];
    struct node *first = nodes[0];
    free(nodes);
    return first;
}

VISIBLE long by_rows(const long *cells, size_t count) {
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += cells[i];
    return sum;
}

VISIBLE long by_columns(const long *cells, size_t side) {
    long sum = 0;
    for (size_t column = 0; column < side; column++)
        for (size_t row = 0; row < side; row++)
            sum += cells[row * side + column];
    return sum;
}

VISIBLE long by_field(const struct particle *items) {
    long sum = 0;
    for (size_t i = 0; i < COUNT / 2; i++)
        sum += items[i].id;
    return sum;
}

VISIBLE long by_hash(void) {
    for (unsigned long i = 0; i < COUNT; i++)
        table.entries[(i * 0x9e3779b97f4a7c15 >> 32) % COUNT].hits++;
    return 0;
}

VISIBLE long by_links(const struct node *node) {
    long length = 0;
    for (; node; node = node->next)
        length++;
    return length;
}

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define REPEAT(call)                                                                               \
    for (double end_ms = cpu_ms() + length_ms; cpu_ms() < end_ms;)                                 \
    sum += (call)

int main(int argc, char **argv) {
    double length_ms = argc > 1 ? strtod(argv[1], NULL) : 60;
    double *left = new_matrix(SIDE), *right = new_matrix(SIDE);
    particles = xmalloc(COUNT / 2 * sizeof *particles);
    struct node *list = make_list();
    volatile size_t side = SIDE;
    volatile long sum = 0;
    REPEAT(by_rows((long *)left, side * side) & 1);
    REPEAT(by_columns((long *)right, side) & 1);
    REPEAT(by_field(particles));
    REPEAT(by_hash());
    REPEAT(by_links(list));
    free(left);
    free(right);
    return sum < 0;
}
