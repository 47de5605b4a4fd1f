// Prints the name that each of its locks should get, and the lock's address.
#include <array>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <shared_mutex>

#define SHOW(object) std::printf("%p " #object "\n", static_cast<void *>(&(object)))

namespace store {
struct Guarded {
    long version;
    std::mutex mutex;
};
struct Shard : Guarded {
    std::condition_variable changed;
};
struct Cache {
    static std::shared_mutex index;
    std::array<Shard, 4> shards;
};
std::shared_mutex Cache::index;
Cache cache;

void show_local(int /*unused*/) {
    static std::mutex guard;
    std::printf("%p store::show_local::guard\n", static_cast<void *>(&guard));
}
} // namespace store

int main() {
    SHOW(store::Cache::index);
    SHOW(store::cache.shards[1].mutex);
    SHOW(store::cache.shards[3].changed);
    store::show_local(0);
}
