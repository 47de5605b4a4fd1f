/* How well a number of threads fills the cores that they may use. */
#pragma once

#include <math.h>

enum band { BAND_IDLE, BAND_POOR, BAND_OK, BAND_IDEAL, BAND_OVER, BAND_COUNT };

/* A quota may give a fraction of a core. It takes a whole thread to use that, which is not Over. */
static inline enum band band_of(unsigned threads, double cores) {
    double percent = 100 * threads / cores;
    return threads == 0                               ? BAND_IDLE
           : percent <= 50                            ? BAND_POOR
           : percent <= 85                            ? BAND_OK
           : percent <= 115 || threads <= ceil(cores) ? BAND_IDEAL
                                                      : BAND_OVER;
}

static inline const char *band_name(enum band band) {
    static const char *const names[] = {"Idle", "Poor", "Ok", "Ideal", "Over"};
    return names[band];
}
