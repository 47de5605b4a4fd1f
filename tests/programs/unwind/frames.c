/* Frames of several shapes in little code, as a seed for the fuzzer of unwind tables. */
#include <alloca.h>

int use(void *room, int count);

int leaf(int a) { return 3 * a; }

int saves_registers(int a, int b, int c) {
    if (a < 0)
        return 0;
    return use(0, a) * b + use(0, b) * c + a;
}

int grows(int size) { return use(alloca(size), size) + 1; }

int realigns(int size) {
    _Alignas(64) char room[128];
    return use(alloca(size), 1) + use(room, size);
}

int branches(int kind) {
    for (char room[5000]; kind > 0; kind--)
        if (use(room, kind) == 7)
            return grows(kind);
    return kind < -9 ? realigns(kind) : 0;
}
