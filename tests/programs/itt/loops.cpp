// A oneTBB program with no ITT call of its own.
#include <atomic>
#include <tbb/parallel_for.h>

int main() {
    std::atomic<long> sum{0};
    for (int i = 0; i < 10; i++)
        tbb::parallel_for(0, 100000, [&](int j) { sum += j; });
}
