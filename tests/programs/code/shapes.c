/* Loops of known shapes. They are only compiled. A comment marks the line of each. */
void work(long value);
void rare(long value) __attribute__((cold));

void nested(long n) {
    for (long i = 0; i < n; i++) {     /* nested outer */
        for (long j = 0; j < n; j++) { /* nested inner */
            work(j);
        }
        work(i);
    }
}

void dispatch(const unsigned char *code, long n) {
    for (long i = 0; i < n; i++) { /* dispatch loop */
        switch (code[i]) {
        case 0:
            work(i * 3); /* in a case */
            break;
        case 1:
            work(n - i); /* in a case */
            __attribute__((fallthrough));
        case 2:
            work(i ^ n); /* in a case */
            break;
        case 3:
            work(i * i); /* in a case */
            break;
        case 4:
            work(i >> 2); /* in a case */
            break;
        case 5:
            work(i | 9); /* in a case */
            break;
        default:
            __builtin_abort();
        }
    }
}

void with_cold_part(const long *values, long n) {
    for (long i = 0; i < n; i++) { /* cold loop */
        if (values[i] < 0) {
            rare(i); /* in the cold part */
            rare(n); /* in the cold part */
        }
        work(i);
    }
}

double scalar_sum(const double *values, long n) {
    double sum = 0;
    for (long i = 0; i < n; i++)
        sum = __builtin_fabs(values[i]) / (1 - sum) + (double)i;
    return sum;
}

void vector_scale(float *restrict to, const float *restrict from, long n) {
    for (long i = 0; i < n; i++)
        to[i] += 3 * from[i];
}

void count_up(_Atomic long *counter, long n) {
    for (long i = 0; i < n; i++)
        *counter += i;
}
