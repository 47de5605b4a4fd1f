// An exception and a cancellation unwind through hooks. Later waits must be seen as usual.
#include "asleep.h"
#include "truth.h"
#include <mutex>
#include <semaphore.h>
#include <thread>

std::once_flag once;
std::mutex after;
sem_t never;

struct Farewell {
    ~Farewell() { puts("unwound"); }
};

static void *wait_for_ever(void *) {
    Farewell farewell;
    sem_wait(&never);
    return nullptr;
}

extern "C" VISIBLE void hold_after(sem_t *is_held) {
    std::lock_guard<std::mutex> hold(after);
    sem_post(is_held);
    while (after.native_handle()->__data.__lock != 2 || !is_asleep(getpid()))
        usleep(500);
    usleep(30000);
}

extern "C" VISIBLE void await_after() {
    double waited = 0;
    WALL(waited, std::lock_guard<std::mutex> hold(after));
    truth("after", waited);
}

int main() {
    try {
        std::call_once(once, [] { throw 1; });
    } catch (int) {
        puts("caught");
    }
    std::call_once(once, [] { puts("again"); });

    pthread_t cancelled;
    sem_init(&never, 0, 0);
    pthread_create(&cancelled, nullptr, wait_for_ever, nullptr);
    pthread_cancel(cancelled);
    pthread_join(cancelled, nullptr);

    sem_t is_held;
    sem_init(&is_held, 0, 0);
    std::thread holder(hold_after, &is_held);
    sem_wait(&is_held);
    await_after();
    holder.join();
}
