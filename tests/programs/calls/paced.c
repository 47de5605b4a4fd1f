/* Hot functions that are called at very different rates, one of them only in the second half. */
#include "truth.h"

VISIBLE void rare(void) { BURN(3000000); }
VISIBLE void brisk(void) { BURN(20000); }
VISIBLE void late(void) { BURN(40000); }
VISIBLE void tiny(void) { BURN(20); }

static double now(void) { return seconds(CLOCK_THREAD_CPUTIME_ID); }

/* Calls it for so much CPU time, and reports how often. */
#define REPEAT(function, batch, length_s)                                                          \
    do {                                                                                           \
        long count = 0;                                                                            \
        for (double end = now() + (length_s); now() < end; count += (batch))                       \
            for (int i = 0; i < (batch); i++)                                                      \
                function();                                                                        \
        truth(#function, count);                                                                   \
    } while (0)

int main(void) {
    long rares = 0, brisks = 0;
    for (double end = now() + 1; now() < end; rares++, brisks += 150) {
        for (int i = 0; i < 150; i++) {
            brisk();
            if (i == 0)
                rare();
        }
    }
    truth("rare", rares);
    truth("brisk", brisks);
    REPEAT(late, 100, 0.8);
    REPEAT(tiny, 100000, 0.7);
}
