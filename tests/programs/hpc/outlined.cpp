// OpenMP constructs in a template's member, after a lambda, and in a template with two instances.
double numbers[1000];

namespace grid {
template <class T> struct Solver {
    __attribute__((noinline)) void solve(T step) {
        auto bump = [&]() __attribute__((noinline)) { numbers[0] += step; };
        bump();
#pragma omp parallel for
        for (int i = 0; i < 1000; i++)
            numbers[i] += step;
    }
};
} // namespace grid

template <class T> __attribute__((noinline)) void twice(T step) {
#pragma omp task
    numbers[1] *= step;
}

int main(int count, char **) {
    grid::Solver<int>().solve(count);
    twice(count);
    twice(0.5 * count);
}
