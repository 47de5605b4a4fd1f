/* spin MILLISECONDS [COMMAND...]: spends that much CPU time in the function SPIN, then becomes
 * COMMAND. As a library it offers the same through `entry`. */
#include "truth.h"

#include <stdlib.h>
#include <unistd.h>

#ifndef SPIN
#define SPIN spin
#endif

static VISIBLE void SPIN(double duration_s) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration_s;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        BURN(100000);
}

VISIBLE void entry(double duration_s) { SPIN(duration_s); }

int main(int argc, char **argv) {
    entry(argc > 1 ? atof(argv[1]) / 1000 : 0);
    return argc > 2 ? execvp(argv[2], argv + 2) : 0;
}
