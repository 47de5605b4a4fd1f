#include "collect/waits/queue.h"

#include <string.h>

void wait_queue_deinit(struct wait_queue *queue) {
    vector_deinit(&queue->switches);
    vector_deinit(&queue->heap);
}

static bool precedes(const struct wait_event *a, const struct wait_event *b) {
    return a->clock_ns != b->clock_ns ? a->clock_ns < b->clock_ns : a->serial < b->serial;
}

void wait_queue_push(struct wait_queue *queue, struct wait_event event) {
    event.serial = queue->serial++;
    bool is_switch = event.type == WAIT_EVENT_SWITCH_OUT || event.type == WAIT_EVENT_SWITCH_IN;
    if (is_switch &&
        (queue->switches.count == 0 || precedes(vector_last(&queue->switches), &event))) {
        vector_push(&queue->switches, event);
        return;
    }
    vector_push(&queue->heap, event);
    struct wait_event *heap = queue->heap.items;
    size_t place = queue->heap.count - 1;
    for (; place > 0 && precedes(&event, &heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = event;
}

static void drop_first_switch(struct wait_queue *queue) {
    size_t left = queue->switches.count - ++queue->first_switch;
    if (left > queue->first_switch)
        return;
    struct wait_event *items = queue->switches.items;
    memmove(items, items + queue->first_switch, left * sizeof *items);
    queue->switches.count = left;
    queue->first_switch = 0;
}

static void drop_top_of_heap(struct wait_queue *queue) {
    struct wait_event *heap = queue->heap.items;
    size_t count = --queue->heap.count, place = 0;
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (precedes(&heap[count], &heap[child]))
            break;
        heap[place] = heap[child];
    }
    heap[place] = heap[count];
}

bool wait_queue_pop(struct wait_queue *queue, uint64_t clock_ns, struct wait_event *out) {
    const struct wait_event *next =
        queue->switches.count > 0 ? &queue->switches.items[queue->first_switch] : NULL;
    bool is_in_heap = queue->heap.count > 0 && (!next || precedes(queue->heap.items, next));
    next = is_in_heap ? queue->heap.items : next;
    if (!next || next->clock_ns > clock_ns)
        return false;
    *out = *next;
    if (is_in_heap)
        drop_top_of_heap(queue);
    else
        drop_first_switch(queue);
    return true;
}
