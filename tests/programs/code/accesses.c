/* Accesses of known kinds, without any library. A comment marks the line of each. Built with
 * -DRUNS, it is a whole program for aarch64. */
#define KERNEL __attribute__((noinline))

enum { COUNT = 24 };

struct particle {
    double position[3], velocity[3];
    long id;
    char name[40];
};

struct node {
    long value;
    struct node *next;
};

struct particle particles[COUNT];
struct node nodes[COUNT];
long table[1024], total;
int order[COUNT];
float samples[COUNT * COUNT];
static const double weights[] = {0.25, 0.5, 0.125};

KERNEL long by_rows(const long *values, long count) {
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += values[i] ^ i; /* rows */
    return sum;
}

KERNEL float by_columns(const float *values, long count) {
    float sum = 0;
    for (long i = 0; i < count; i++)
        sum += values[i * count]; /* columns */
    return sum;
}

KERNEL long by_field(const struct particle *all, long count) {
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += all[i].id; /* field */
    return sum;
}

KERNEL void by_hash(long count) {
    for (long i = 0; i < count; i++)
        table[i * 0x9e3779b97f4a7c15 >> 54]++; /* hash */
}

KERNEL long by_index(const long *values, const int *indexes, long count) {
    long sum = 0;
    for (long i = 0; i < count; i++) {
        int index = indexes[i];
        sum += values[index]; /* index */
    }
    return sum;
}

KERNEL long by_links(const struct node *node) {
    long length = 0;
    while (node) {
        node = node->next; /* links */
        length++;
    }
    return length;
}

#ifdef RUNS
KERNEL static void interpret(const int *code, long count) {
    for (long i = 0; i < count; i++) {
        switch (code[i] % 7) {
        case 0:
            total += nodes[i].value;
            __attribute__((fallthrough));
        case 1:
            total ^= table[(unsigned char)(total * 31)];
            break;
        case 2:
            particles[code[i]].position[i % 3] += weights[i % 3];
            break;
        case 3:
            particles[i] = particles[code[i]];
            break;
        case 4:
            total -= particles[COUNT - 1 - i].name[(unsigned)total % 40];
            break;
        case 5:
            __atomic_fetch_add(&nodes[code[i]].value, i, __ATOMIC_SEQ_CST);
            break;
        }
    }
}

void _start(void) {
    for (int i = 0; i < COUNT; i++) {
        order[i] = i * 7 % COUNT;
        nodes[i * 5 % COUNT] = (struct node){i, i + 1 < COUNT ? &nodes[(i + 1) * 5 % COUNT] : 0};
    }
    volatile long count = COUNT;
    by_hash(count);
    total = by_rows(table, count) + (long)by_columns(samples, count) + by_field(particles, count) +
            by_index(table, order, count) + by_links(nodes);
    interpret(order, count);
    __asm__ volatile("mov x0, 0; mov x8, 93; svc 0");
}

void *memcpy(void *to, const void *from, unsigned long size) {
    for (volatile char *at = to; size-- > 0;)
        at[size] = ((const char *)from)[size];
    return to;
}
#endif
