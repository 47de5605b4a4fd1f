#include "collect/hpc/drills.h"

struct drills drills_of_this_cpu(void) {
    return (struct drills){0};
}
