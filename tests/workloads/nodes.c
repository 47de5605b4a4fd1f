/* nodes COUNT: builds a list of nodes of 16 to 64 bytes, and walks it. */
#include "truth.h"

#include <stdlib.h>

struct node {
    struct node *next;
    uint64_t key;
};

VISIBLE struct node *make_list(long count) {
    struct node *first = NULL;
    for (uint64_t key = 1; count-- > 0; key = key * 6364136223846793005u + 1) {
        struct node *node = malloc(16 + (key >> 40) % 7 * 8);
        *node = (struct node){first, key};
        first = node;
    }
    return first;
}

VISIBLE uint64_t walk(const struct node *node) {
    uint64_t sum = 0;
    for (; node; node = node->next)
        sum += node->key;
    return sum;
}

int main(int argc, char **argv) {
    long count = argc > 1 ? atol(argv[1]) : 10000000;
    double build_s = 0;
    struct node *list;
    CPU(build_s, list = make_list(count));
    for (int i = 0; i < 4; i++)
        walk(list);
    truth("ns", 1e9 * build_s / (double)count);
}
