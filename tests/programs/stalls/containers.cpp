// containers SECONDS: each walk_ function waits for what the make_ function of that name allocated.
#include "truth.h"

#include <cstdlib>
#include <list>
#include <map>
#include <unordered_map>
#include <vector>

enum { COUNT = 1 << 18, STEPS = 1 << 13 };

struct Record {
    uint64_t key, rest[7];
};

static uint64_t mix(uint64_t key) { return key * 6364136223846793005u + 1442695040888963407u; }

extern "C" {

VISIBLE void make_vector(std::vector<uint64_t> &items) { items.resize(32L * COUNT, 1); }

VISIBLE uint64_t walk_vector(const std::vector<uint64_t> &items, uint64_t key) {
    for (int i = 0; i < STEPS; i++)
        key = mix(key) + items[(key >> 33) % items.size()];
    return key;
}

VISIBLE void make_list(std::list<Record> &items) {
    std::list<Record> pool(COUNT);
    std::vector<std::list<Record>::iterator> places;
    for (auto place = pool.begin(); place != pool.end(); ++place)
        places.push_back(place);
    for (uint64_t i = 0, at = 0; i < COUNT; i++, at = mix(at) % COUNT)
        items.splice(items.end(), pool, places[at]);
}

VISIBLE uint64_t walk_list(const std::list<Record> &items, uint64_t key) {
    for (const Record &record : items)
        key += record.key;
    return key;
}

VISIBLE void make_map(std::map<uint64_t, Record> &items) {
    for (uint64_t i = 0; i < COUNT; i++)
        items.emplace_hint(items.end(), i, Record{i});
}

VISIBLE uint64_t walk_map(const std::map<uint64_t, Record> &items, uint64_t key) {
    for (int i = 0; i < STEPS; i++)
        key = mix(key) + items.find((key >> 33) % COUNT)->second.key;
    return key;
}

VISIBLE void make_unordered_map(std::unordered_map<uint64_t, Record> &items) {
    items.reserve(COUNT);
    for (uint64_t i = 0; i < COUNT; i++)
        items.emplace(i, Record{i});
}

VISIBLE uint64_t walk_unordered_map(const std::unordered_map<uint64_t, Record> &items,
                                    uint64_t key) {
    for (int i = 0; i < STEPS; i++)
        key = mix(key) + items.find((key >> 33) % COUNT)->second.key;
    return key;
}
}

template <class Items>
static void run(void make(Items &), uint64_t walk(const Items &, uint64_t), double each_s) {
    static Items *items = new Items;
    make(*items);
    uint64_t key = 1;
    for (double end_s = seconds(CLOCK_THREAD_CPUTIME_ID) + each_s;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        key = walk(*items, key);
    truth("key", double(key));
}

int main(int argc, char **argv) {
    double each_s = argc > 1 ? strtod(argv[1], nullptr) : 1;
    run(make_vector, walk_vector, each_s);
    run(make_list, walk_list, each_s);
    run(make_map, walk_map, each_s);
    run(make_unordered_map, walk_unordered_map, each_s);
}
