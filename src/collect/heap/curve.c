#include "collect/heap/curve.h"

#include "base/clock.h"
#include "base/macros.h"

/* A stretch is a share of the time so far, so that a short run has detail too. */
enum { STRETCHES_PER_RUN = 200 };
#define LONGEST_STRETCH_NS (10 * NS_PER_MS)

static void write_point(struct curve *curve, struct curve_point point) {
    if (point.value == curve->written.value && curve->written.clock_ns)
        return;
    curve->written = point;
    annotate_reading(curve->recorder, curve->topic, (struct owner){.process = curve->process},
                     point.clock_ns, (double)point.value);
}

void curve_flush(struct curve *curve) {
    if (!curve->holds_points)
        return;
    write_point(curve, curve->highest);
    write_point(curve, curve->last);
    curve->holds_points = false;
}

void curve_add(struct curve *curve, struct curve_point point) {
    point.clock_ns = MAX(point.clock_ns, curve->last.clock_ns + 1);
    if (point.clock_ns > curve->stretch_end_ns) {
        curve_flush(curve);
        uint64_t time_ns = recorder_time_ns(curve->recorder, point.clock_ns);
        curve->stretch_end_ns =
            point.clock_ns + MIN(time_ns / STRETCHES_PER_RUN, LONGEST_STRETCH_NS);
    }
    if (!curve->holds_points || point.value > curve->highest.value)
        curve->highest = point;
    curve->last = point;
    curve->holds_points = true;
}
