#include "matrix.h"

/* The textbook's order. Its inner loop walks down a column of b, so each step touches another
 * cache line and uses one number of the eight in it. */
void multiply_naive(const struct task *task) {
    const double *a = task->a, *b = task->b;
    size_t n = task->n;
    for (size_t i = task->first_row; i < task->end_row; i++) {
        for (size_t j = 0; j < n; j++) {
            double sum = 0;
            for (size_t k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            task->c[i * n + j] = sum;
        }
    }
}

static inline void add_scaled(double *to, const double *from, double factor, size_t count) {
    for (size_t j = 0; j < count; j++)
        to[j] += factor * from[j];
}

/* With the two inner loops swapped, every access runs along a row. But each row of c still reads
 * all of b. */
void multiply_interchanged(const struct task *task) {
    const double *a = task->a, *b = task->b;
    size_t n = task->n;
    for (size_t i = task->first_row; i < task->end_row; i++)
        for (size_t k = 0; k < n; k++)
            add_scaled(&task->c[i * n], &b[k * n], a[i * n + k], n);
}

/* Every row of c uses one block of b while that block is in the cache. */
void multiply_blocked(const struct task *task) {
    const double *a = task->a, *b = task->b;
    size_t n = task->n;
    for (size_t top = 0; top < n; top += BLOCK_ROWS) {
        for (size_t left = 0; left < n; left += BLOCK_COLUMNS) {
            size_t bottom = smaller(top + BLOCK_ROWS, n), width = smaller(BLOCK_COLUMNS, n - left);
            for (size_t i = task->first_row; i < task->end_row; i++)
                for (size_t k = top; k < bottom; k++)
                    add_scaled(&task->c[i * n + left], &b[k * n + left], a[i * n + k], width);
        }
    }
}
