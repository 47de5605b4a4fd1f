// The standard library's ways to wait. `await_NAME` waits for `cause_NAME` in another thread.
#include "asleep.h"
#include "truth.h"
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

std::mutex guarded, unique, flag_lock;
std::shared_mutex shared;
std::condition_variable changed;
std::promise<void> promised;
std::atomic<int> atom;

static std::atomic<bool> is_ready, is_waiting;
static bool flag;
static double waited;

static void dawdle() {
    is_ready = true;
    while (!is_waiting || !is_asleep(getpid()))
        usleep(500);
    usleep(30000);
}

#define AWAIT(name, statement)                                                                     \
    extern "C" VISIBLE void await_##name() {                                                       \
        while (!is_ready)                                                                          \
            usleep(500);                                                                           \
        is_waiting = true;                                                                         \
        WALL(waited, statement);                                                                   \
    }

#define CAUSE(name) extern "C" VISIBLE void cause_##name()

CAUSE(guarded) {
    std::lock_guard<std::mutex> hold(guarded);
    dawdle();
}
AWAIT(guarded, std::lock_guard<std::mutex> hold(guarded))

// Its frame is larger than what is kept of the stack.
CAUSE(unique) {
    volatile char room[2000];
    std::unique_lock<std::mutex> hold(unique);
    room[0] = 0;
    dawdle();
    room[1] = room[0];
}
AWAIT(unique, std::scoped_lock hold(unique))

CAUSE(shared) {
    std::shared_lock<std::shared_mutex> hold(shared);
    dawdle();
}
AWAIT(shared, std::unique_lock<std::shared_mutex> hold(shared))

CAUSE(changed) {
    dawdle();
    flag_lock.lock();
    flag = true;
    flag_lock.unlock();
    changed.notify_one();
    is_ready = false;
}

static void wait_for_flag() {
    std::unique_lock<std::mutex> hold(flag_lock);
    changed.wait(hold, [] { return flag; });
}
AWAIT(changed, wait_for_flag())

CAUSE(promised) {
    dawdle();
    promised.set_value();
    is_ready = false;
}
AWAIT(promised, promised.get_future().wait())

CAUSE(atom) {
    dawdle();
    atom = 1;
    atom.notify_one();
    is_ready = false;
}
AWAIT(atom, atom.wait(0))

extern "C" VISIBLE void run_cause(void (*cause)()) {
    cause();
    is_ready = false;
}

static void run(const char *name, void (*await)(), void (*cause)()) {
    is_waiting = false;
    waited = 0;
    std::thread causer(run_cause, cause);
    await();
    causer.join();
    truth(name, waited);
}

#define RUN(name) run(#name, await_##name, cause_##name)

int main() { RUN(guarded), RUN(unique), RUN(shared), RUN(changed), RUN(promised), RUN(atom); }
