// Methods that only their classes tell apart.
volatile long sink;

static inline void step(long i) { sink = sink + i; }

struct Reader {
    __attribute__((noinline)) void run() {
        for (long i = 0; i < 2000; i++)
            step(i);
    }
};

namespace {
struct Writer {
    __attribute__((noinline)) void run() {
        for (long i = 0; i < 1000; i++)
            step(i);
    }
};
} // namespace

int main() {
    Reader().run();
    Writer().run();
}
