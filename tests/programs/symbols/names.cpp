// The kinds of C++ function whose names need care.
#include <cstdlib>
#include <vector>

#define OUT_OF_LINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

static volatile int sink;

namespace {
OUT_OF_LINE int hidden(int value) { return value - sink; }
OUT_OF_LINE int same_code_as_area(int value) { return value * sink; }
struct Local {
    INLINE int folded(int value) const { return value ^ sink; }
};
} // namespace

namespace shapes {
OUT_OF_LINE int area(int side) { return side * sink; }
OUT_OF_LINE long area(long side) { return side * side * sink; }
OUT_OF_LINE double area(double radius) { return radius * sink; }
template <typename T> OUT_OF_LINE T twice(T value) { return value + value + sink; }
static INLINE int quiet(int value) { return sink = value; }
} // namespace shapes

int main(int count, char **) {
    std::vector<int> values;
    auto add = [&](int value) OUT_OF_LINE { values.push_back(value); };
    for (int i = 0; i < count; i++)
        add(hidden(i) + same_code_as_area(i) + Local().folded(i) + shapes::quiet(i));
    return shapes::area(count) + int(shapes::area(count * 0.5)) + shapes::twice(values.back());
}
