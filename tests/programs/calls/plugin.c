/* A library whose function, named by -DNAME, is called once as it loads and then on request. */
#include "truth.h"

#ifndef NAME
#define NAME plugged
#endif

static volatile int sink;

VISIBLE void NAME(void) { sink++; }

__attribute__((constructor)) static void on_load(void) { NAME(); }

void call_plugin(int count) {
    while (count-- > 0)
        NAME();
}
