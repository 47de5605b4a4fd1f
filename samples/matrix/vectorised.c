#include "matrix.h"

/* The compiler makes a copy for each vector unit, and the loader picks the widest that the CPU
 * has. Elsewhere the baseline serves: every 64-bit Arm CPU has NEON. */
#ifdef __x86_64__
#define FOR_EACH_VECTOR_UNIT __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_VECTOR_UNIT
#endif

/* `restrict` promises that the rows do not overlap, so several numbers can go at once. */
static inline void add_scaled_vectors(double *restrict to, const double *restrict from,
                                      double factor, size_t count) {
    for (size_t j = 0; j < count; j++)
        to[j] += factor * from[j];
}

/* The loops of multiply_blocked, in a file that the compiler is allowed to vectorise. */
FOR_EACH_VECTOR_UNIT static void multiply_vectors(const struct task *task) {
    const double *a = task->a, *b = task->b;
    size_t n = task->n;
    for (size_t top = 0; top < n; top += BLOCK_ROWS) {
        for (size_t left = 0; left < n; left += BLOCK_COLUMNS) {
            size_t bottom = smaller(top + BLOCK_ROWS, n), width = smaller(BLOCK_COLUMNS, n - left);
            for (size_t i = task->first_row; i < task->end_row; i++)
                for (size_t k = top; k < bottom; k++)
                    add_scaled_vectors(&task->c[i * n + left], &b[k * n + left], a[i * n + k],
                                       width);
        }
    }
}

void multiply_vectorised(const struct task *task) { multiply_vectors(task); }
