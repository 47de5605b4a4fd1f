#include "import/perf/order.h"

#include "base/file.h"
#include "base/memory.h"

enum { HELD_BYTES_LIMIT = 16 << 20, WAITING_LIMIT = 1 << 24 };

struct waiting_record {
    uint64_t clock_ns, arrival;
    union {
        void *copy;
        uint64_t offset;
    };
    uint32_t size;
    enum { IN_MEMORY, IN_INPUT, IN_SCRATCH } place;
};

void record_order_deinit(struct record_order *order) {
    vector_each (record, &order->waiting)
        if (record->place == IN_MEMORY)
            free(record->copy);
    vector_deinit(&order->waiting);
    buffer_deinit(&order->reread);
    if (order->scratch_fd)
        close(order->scratch_fd);
}

static bool is_before(const struct waiting_record *a, const struct waiting_record *b) {
    return a->clock_ns != b->clock_ns ? a->clock_ns < b->clock_ns : a->arrival < b->arrival;
}

/* `waiting` is a binary heap with the oldest record first. */
static void push(struct record_order *order, struct waiting_record record) {
    vector_push(&order->waiting, record);
    struct waiting_record *heap = order->waiting.items;
    size_t hole = order->waiting.count - 1;
    for (; hole > 0 && is_before(&record, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = record;
}

static struct waiting_record pop(struct record_order *order) {
    struct waiting_record *heap = order->waiting.items, oldest = heap[0];
    size_t count = --order->waiting.count, hole = 0;
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &heap[count]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = heap[count];
    return oldest;
}

static struct error *release_oldest(struct record_order *order) {
    struct waiting_record record = pop(order);
    if (record.place == IN_MEMORY) {
        order->handle(order->context, bytes_of(record.copy, record.size));
        order->held_bytes -= record.size;
        free(record.copy);
        return NULL;
    }
    uint8_t *room = buffer_reserve(&order->reread, record.size);
    int fd = record.place == IN_INPUT ? order->input->fd : order->scratch_fd;
    if (pread(fd, room, record.size, record.offset) != record.size)
        return error_new(ERROR_FAILED, "it changed while it was being read");
    order->handle(order->context, bytes_of(room, record.size));
    if (record.place == IN_SCRATCH && --order->scratch_count == 0)
        order->scratch_size = lseek(order->scratch_fd, 0, SEEK_SET);
    return NULL;
}

struct error *record_order_add(struct record_order *order, struct bytes record, uint64_t offset,
                               uint64_t clock_ns) {
    struct waiting_record waiting = {clock_ns, order->arrival_count++, .offset = offset,
                                     record.size, IN_INPUT};
    if (order->held_bytes + record.size <= HELD_BYTES_LIMIT) {
        waiting.place = IN_MEMORY;
        waiting.copy = memory_copy(record.data, record.size);
        order->held_bytes += record.size;
    } else if (offset == STREAM_NO_OFFSET) {
        if (!order->scratch_fd)
            TRY(scratch_file_open(order->scratch_folder, &order->scratch_fd));
        TRY(file_write_all(order->scratch_fd, record, order->scratch_folder));
        waiting.place = IN_SCRATCH;
        waiting.offset = order->scratch_size;
        order->scratch_size += record.size;
        order->scratch_count++;
    }
    push(order, waiting);
    order->newest_ns = MAX(order->newest_ns, clock_ns);
    return order->waiting.count < WAITING_LIMIT ? NULL : release_oldest(order);
}

struct error *record_order_end_round(struct record_order *order) {
    while (order->waiting.count > 0 && order->waiting.items[0].clock_ns <= order->settled_ns)
        TRY(release_oldest(order));
    order->settled_ns = order->newest_ns;
    return NULL;
}

struct error *record_order_finish(struct record_order *order) {
    order->settled_ns = UINT64_MAX;
    return record_order_end_round(order);
}
