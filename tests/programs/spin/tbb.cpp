// oneTBB on two threads, in the way that the argument names. `work` is the CPU time of the
// program's own loops.
#include "truth.h"
#include <atomic>
#include <string>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/spin_mutex.h>
#include <tbb/task_arena.h>

static std::atomic<uint64_t> work_ns;

VISIBLE void work(int steps) {
    double work_s = 0;
    CPU(work_s, BURN(steps));
    work_ns += static_cast<uint64_t>(work_s * 1e9);
}

static void run(const std::string &mode) {
    tbb::spin_mutex mutex;
    if (mode == "coarse")
        tbb::parallel_for(0, 100, [](int) { work(3000000); });
    if (mode == "inlined")
        tbb::parallel_for(0, 100, [](int) { BURN(3000000); });
    if (mode == "fine")
        tbb::parallel_for(
            0, 4000000, [](int) { BURN(1); }, tbb::simple_partitioner());
    if (mode == "lock")
        tbb::parallel_for(0, 100, [&](int) {
            tbb::spin_mutex::scoped_lock held(mutex);
            work(3000000);
        });
    for (int round = 0; mode == "imbalance" && round < 500; round++)
        tbb::parallel_for(0, 2, [](int i) { work(i == 0 ? 100000 : 100); });
}

int main(int count, char **arguments) {
    tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
    tbb::task_arena(2).execute([&] { run(count > 1 ? arguments[1] : ""); });
    truth("work", static_cast<double>(work_ns) / 1e9);
    truth("cpu", seconds(CLOCK_PROCESS_CPUTIME_ID));
}
