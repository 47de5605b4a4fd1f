/* With an argument, OpenBLAS multiplies large matrices. Without, its worker is woken now and then
 * for next to nothing, and `others` is the CPU time that it spends in between. */
#include "truth.h"

enum { SIZE = 800, ROW_MAJOR = 101, AS_IS = 111 };

void cblas_dgemm(int layout, int a_form, int b_form, int m, int n, int k, double alpha,
                 const double *a, int a_stride, const double *b, int b_stride, double beta,
                 double *c, int c_stride);

static double a[SIZE * SIZE], b[SIZE * SIZE], c[SIZE * SIZE];

VISIBLE void multiply(int n) {
    cblas_dgemm(ROW_MAJOR, AS_IS, AS_IS, n, n, n, 1, a, n, b, n, 0, c, n);
}

int main(int count, char **arguments) {
    (void)arguments;
    for (int round = 0; round < 6; round++) {
        multiply(count > 1 ? SIZE : SIZE / 8);
        BURN(count > 1 ? 0 : 25000000);
    }
    truth("others", seconds(CLOCK_PROCESS_CPUTIME_ID) - seconds(CLOCK_THREAD_CPUTIME_ID));
}
