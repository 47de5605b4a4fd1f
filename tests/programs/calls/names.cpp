// Overloads, a template and a clone, each called a known number of times.
static volatile double sink;

namespace geo {
__attribute__((noinline)) void area(int side) { sink = side; }
__attribute__((noinline)) void area(double width, double height) { sink = width * height; }
template <typename T> __attribute__((noinline)) void grow(T by) { sink = sink + by; }
} // namespace geo

static __attribute__((noinline)) void cloned(int unused, int factor) { sink = sink * factor; }

int main(int argc, char **) {
    for (int i = 0; i < 10; i++) {
        geo::area(i);
        geo::area(i, argc), geo::area(argc, i);
        geo::grow(i), geo::grow(i), geo::grow(i);
        cloned(i, 3);
    }
}
