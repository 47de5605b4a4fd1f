/* matrix [VARIANT [SIZE [THREADS]]]: multiplies two matrices, checks the product, and says how
 * long it took. It is the program that docs/tutorial.md speeds up. */
#include "matrix.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { USUAL_SIZE = 1024, LARGEST_SIZE = 16384, USUAL_THREADS = 4, MOST_THREADS = 1024 };

static const struct variant {
    const char *name;
    void (*multiply)(const struct task *task);
} variants[] = {
    {"naive", multiply_naive},           {"interchanged", multiply_interchanged},
    {"blocked", multiply_blocked},       {"vectorised", multiply_vectorised},
    {"vectorized", multiply_vectorised},
};

struct worker {
    pthread_t thread;
    const struct variant *variant;
    struct task task;
};

static _Noreturn void usage(void) {
    fprintf(stderr,
            "usage: matrix [naive|interchanged|blocked|vectorised [SIZE [THREADS]]]\n"
            "SIZE is 1 to %d (default %d). THREADS is 1 to %d (default: one a CPU, up to %d).\n",
            LARGEST_SIZE, USUAL_SIZE, MOST_THREADS, USUAL_THREADS);
    exit(2);
}

static const struct variant *parse_variant(const char *name) {
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++)
        if (strcmp(name, variants[i].name) == 0)
            return &variants[i];
    usage();
}

static size_t parse_count(const char *text, long largest) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > largest)
        usage();
    return count;
}

static size_t usual_thread_count(void) {
    cpu_set_t cpus;
    bool is_known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    return is_known ? smaller(CPU_COUNT(&cpus), USUAL_THREADS) : USUAL_THREADS;
}

static void *allocate(size_t count, size_t item_size) {
    void *items = calloc(count, item_size);
    if (!items)
        err(1, "cannot allocate memory");
    return items;
}

/* Small whole numbers, so that every sum is exact in whatever order it is taken. */
static double *random_numbers(size_t count) {
    static unsigned state = 1;
    double *numbers = allocate(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        numbers[i] = 1 + (state >> 29);
    }
    return numbers;
}

static void *work(void *argument) {
    const struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "worker");
    worker->variant->multiply(&worker->task);
    return NULL;
}

static void multiply(const struct variant *variant, struct task whole, size_t thread_count) {
    struct worker *workers = allocate(thread_count, sizeof *workers);
    for (size_t i = 0; i < thread_count; i++) {
        workers[i] = (struct worker){.variant = variant, .task = whole};
        workers[i].task.first_row = whole.n * i / thread_count;
        workers[i].task.end_row = whole.n * (i + 1) / thread_count;
        errno = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
        if (errno != 0)
            err(1, "cannot start a thread");
    }
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(workers[i].thread, NULL);
    free(workers);
}

static double dot_product(const double *x, const double *y, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

/* Freivalds' check, in n * n steps: c times a random vector must be a times b times it. */
static bool is_right(struct task whole) {
    size_t n = whole.n;
    double *vector = random_numbers(n), *b_times_vector = allocate(n, sizeof(double));
    for (size_t i = 0; i < n; i++)
        b_times_vector[i] = dot_product(&whole.b[i * n], vector, n);
    bool is_same = true;
    for (size_t i = 0; i < n; i++)
        is_same &= dot_product(&whole.c[i * n], vector, n) ==
                   dot_product(&whole.a[i * n], b_times_vector, n);
    free(vector);
    free(b_times_vector);
    return is_same;
}

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc > 4)
        usage();
    const struct variant *variant = parse_variant(argc > 1 ? argv[1] : "naive");
    size_t n = argc > 2 ? parse_count(argv[2], LARGEST_SIZE) : USUAL_SIZE;
    size_t thread_count = argc > 3 ? parse_count(argv[3], MOST_THREADS) : usual_thread_count();

    double *a = random_numbers(n * n), *b = random_numbers(n * n);
    struct task whole = {a, b, allocate(n * n, sizeof(double)), n};
    double start_s = now_s();
    multiply(variant, whole, thread_count);
    double taken_s = now_s() - start_s;

    if (!is_right(whole))
        errx(1, "the product is wrong");
    printf("%s: %zu x %zu on %zu thread%s in %.3f s, %.1f GFLOP/s; the product is right\n",
           variant->name, n, n, thread_count, thread_count == 1 ? "" : "s", taken_s,
           2e-9 * (double)(n * n * n) / taken_s);
    free(a);
    free(b);
    free(whole.c);
    return 0;
}
