#include "collect/time/pauses.h"

#include "base/macros.h"

#include <string.h>

void pauses_deinit(struct pauses *pauses) { vector_deinit(&pauses->requests); }

static size_t count_up_to(const struct pauses *pauses, uint64_t clock_ns) {
    size_t low = 0, high = pauses->requests.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pauses->requests.items[middle].clock_ns <= clock_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pauses_request(struct pauses *pauses, uint64_t clock_ns, bool is_pause) {
    clock_ns = MAX(clock_ns, pauses->sealed_ns);
    size_t index = count_up_to(pauses, clock_ns), later = pauses->requests.count - index;
    vector_resize(&pauses->requests, pauses->requests.count + 1);
    struct pause_request *place = &pauses->requests.items[index];
    memmove(place + 1, place, later * sizeof *place);
    *place = (struct pause_request){clock_ns, is_pause};
}

bool pauses_cover(const struct pauses *pauses, uint64_t clock_ns) {
    size_t count = count_up_to(pauses, clock_ns);
    return count > 0 && pauses->requests.items[count - 1].pauses;
}

uint64_t pauses_next_request_ns(const struct pauses *pauses, uint64_t clock_ns) {
    size_t count = count_up_to(pauses, clock_ns);
    return count < pauses->requests.count ? pauses->requests.items[count].clock_ns : UINT64_MAX;
}

bool pauses_touch(const struct pauses *pauses, uint64_t begin_ns, uint64_t end_ns) {
    return pauses_cover(pauses, begin_ns) ||
           count_up_to(pauses, begin_ns) != count_up_to(pauses, end_ns);
}

void pauses_seal(struct pauses *pauses, uint64_t clock_ns,
                 void (*visit)(void *context, uint64_t begin_ns, uint64_t end_ns), void *context) {
    if (clock_ns <= pauses->sealed_ns)
        return;
    size_t kept = pauses->sealed_count;
    bool is_paused = kept % 2 == 1;
    uint64_t since_ns = pauses->sealed_ns;
    for (size_t i = kept; i < pauses->requests.count; i++) {
        struct pause_request request = pauses->requests.items[i];
        if (request.clock_ns >= clock_ns) {
            pauses->requests.items[kept++] = request;
        } else if (request.pauses != is_paused) {
            if (is_paused && request.clock_ns > since_ns)
                visit(context, since_ns, request.clock_ns);
            is_paused = request.pauses;
            since_ns = request.clock_ns;
            pauses->requests.items[kept++] = request;
            pauses->sealed_count = kept;
        }
    }
    if (is_paused)
        visit(context, since_ns, clock_ns);
    pauses->requests.count = kept;
    pauses->sealed_ns = clock_ns;
}

uint64_t pauses_unpaused_ns(const struct pauses *pauses, uint64_t begin_ns, uint64_t end_ns) {
    uint64_t total_ns = 0;
    for (uint64_t next_ns; begin_ns < end_ns; begin_ns = next_ns) {
        next_ns = MIN(pauses_next_request_ns(pauses, begin_ns), end_ns);
        total_ns += pauses_cover(pauses, begin_ns) ? 0 : next_ns - begin_ns;
    }
    return total_ns;
}
