// A library that allocates as it is loaded, and runs out of memory when it is called.
#include "truth.h"

#include <new>

static volatile size_t too_much = SIZE_MAX / 4;
char *volatile guest_block;

extern "C" VISIBLE __attribute__((constructor)) void load_guest() { guest_block = new char[777]; }

extern "C" int run_guest() {
    try {
        guest_block = new char[too_much];
    } catch (const std::bad_alloc &) {
        guest_block = new char[888];
        return 0;
    }
    return 2;
}
