#include "runtime/python/frames.h"

enum { LARGEST_FRAME_HEAD = 104 };

struct reading {
    const struct python_layout *layout;
    const struct runtime_memory *memory;
    struct python_frame *frames;
    size_t capacity, count;
    size_t anchored_count;
    size_t link_count;
    uint64_t landmark; /* a frame that was passed, ever more seldom moved: a cycle meets it again */
};

struct link {
    uint64_t previous;
    struct python_frame frame;
    bool is_entry;
    uint8_t owner;
};

static bool read_word(const struct reading *reading, uint64_t address, uint64_t *out) {
    return runtime_read(reading->memory, address, out, sizeof *out);
}

static bool read_link(struct reading *reading, uint64_t address, struct link *out) {
    if (address == reading->landmark || ++reading->link_count > 2 * reading->capacity)
        return false;
    if ((reading->link_count & (reading->link_count - 1)) == 0)
        reading->landmark = address;
    const struct python_layout *layout = reading->layout;
    bool is_object = layout->minor == 10;
    uint8_t head[LARGEST_FRAME_HEAD];
    size_t size = is_object ? sizeof head : layout->frame.owner + 1U;
    if (!runtime_read(reading->memory, address, head, size))
        return false;
    *out = (struct link){.is_entry = layout->frame.is_entry && head[layout->frame.is_entry],
                         .owner = is_object ? 0 : head[layout->frame.owner]};
    memcpy(&out->previous, head + layout->frame.previous, sizeof out->previous);
    memcpy(&out->frame.code, head + layout->frame.code, sizeof out->frame.code);
    memcpy(&out->frame.instruction, head + layout->frame.instruction, sizeof(uint64_t));
    out->frame.code &= ~UINT64_C(3); /* since 3.14 a reference has tags */
    out->frame.is_generator = out->owner == PYTHON_OWNED_BY_GENERATOR;
    return true;
}

static bool add(struct reading *reading, const struct link *link) {
    if (reading->count == reading->capacity)
        return false;
    reading->frames[reading->count++] = link->frame;
    return true;
}

static void anchor(struct reading *reading, uint64_t address) {
    while (reading->anchored_count < reading->count)
        reading->frames[reading->anchored_count++].anchor = address;
}

/* 3.10: one frame for each loop, in two lists that run side by side. The last cframe is the
 * thread's own, and no loop's; its link is never set. */
static bool read_pairs(struct reading *reading, uint64_t frame, uint64_t cframe, uint64_t root) {
    for (struct link link; frame && cframe != root; frame = link.previous) {
        if (!read_link(reading, frame, &link) || !add(reading, &link))
            return false;
        anchor(reading, cframe);
        if (!read_word(reading, cframe + reading->layout->cframe.previous, &cframe))
            return false;
    }
    return !frame && cframe == root;
}

/* 3.11: a loop's frames go from its cframe's current one to the one that it was entered with. */
static bool read_runs(struct reading *reading, uint64_t frame, uint64_t cframe) {
    const struct python_layout *layout = reading->layout;
    for (struct link link; frame; frame = link.previous) {
        if (!read_link(reading, frame, &link) || !add(reading, &link))
            return false;
        if (!link.is_entry)
            continue;
        anchor(reading, cframe);
        uint64_t outer_frame;
        if (!read_word(reading, cframe + layout->cframe.previous, &cframe) ||
            !read_word(reading, cframe + layout->cframe.current_frame, &outer_frame) ||
            outer_frame != link.previous)
            return false;
    }
    return true;
}

/* Since 3.12 the anchors are frames of the same list. */
static bool read_list(struct reading *reading, uint64_t frame) {
    for (struct link link; frame; frame = link.previous) {
        if (!read_link(reading, frame, &link))
            return false;
        if (link.owner == PYTHON_OWNED_BY_LOOP)
            anchor(reading, frame);
        else if (link.owner < PYTHON_OWNED_BY_LOOP && !add(reading, &link))
            return false;
    }
    return true;
}

size_t python_read_frames(const struct python *python, const struct runtime_memory *memory,
                          uint64_t thread_state, struct python_frame *frames, size_t capacity) {
    const struct python_layout *layout = python->layout;
    struct reading reading = {layout, memory, frames, capacity};
    uint64_t cframe = 0, frame;
    if (layout->thread.cframe &&
        !read_word(&reading, thread_state + layout->thread.cframe, &cframe))
        return 0;
    uint64_t holder = layout->thread.frame ? thread_state + layout->thread.frame
                                           : cframe + layout->cframe.current_frame;
    if (!read_word(&reading, holder, &frame))
        return 0;
    uint64_t root = thread_state + layout->thread.root_cframe;
    bool is_read = layout->minor == 10   ? read_pairs(&reading, frame, cframe, root)
                   : layout->minor == 11 ? read_runs(&reading, frame, cframe)
                                         : read_list(&reading, frame);
    return is_read && reading.anchored_count == reading.count ? reading.count : 0;
}

bool python_place_frames(struct python_frame *frames, size_t count,
                         const struct unwind_place *places, struct unwind_result native) {
    size_t next = 0; /* the first native frame that has no anchor yet */
    for (size_t i = 0; i < count; i++) {
        uint64_t address = frames[i].anchor;
        if (i > 0 && address == frames[i - 1].anchor) {
            frames[i].host = frames[i - 1].host;
            continue;
        }
        while (next + 1 < native.count &&
               !(address >= places[next].sp && address < places[next + 1].sp))
            next++;
        if (next + 1 < native.count)
            frames[i].host = next++;
        else if (!native.is_complete && native.count > 0 && address >= places[native.count - 1].sp)
            frames[i].host = native.count;
        else
            return false;
    }
    return true;
}
