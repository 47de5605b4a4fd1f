#include "collect/runtimes/python/sighting.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "runtime/python/code.h"
#include "runtime/python/threads.h"

/* What is read together mostly lies together, and a system call costs more than a small copy. */
enum { BLOCK_SIZE = 1024, BLOCK_COUNT = 256, HINT_COUNT = 1024 };

/* A thread that has never had a state, as a worker of a native library, is searched for seldom. */
#define SEARCH_INTERVAL_NS (50 * NS_PER_MS)

struct block {
    uint64_t address, look;
    uint8_t bytes[BLOCK_SIZE];
};

struct hint {
    pid_t tid;
    uint64_t state, searched_ns;
};

struct python_onlooker {
    pid_t tid;
    uint64_t look; /* counts them; a block is valid only in the one that read it */
    struct runtime_memory memory;
    struct block blocks[BLOCK_COUNT];
    struct hint hints[HINT_COUNT];
    uint8_t line_table[PYTHON_MAX_LINE_TABLE];
};

static bool read_memory(void *context, uint64_t address, void *out, size_t size) {
    struct python_onlooker *onlooker = context;
    if (size > BLOCK_SIZE)
        return procfs_read_memory(onlooker->tid, address, out, size) == size;
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t offset = (address + done) % BLOCK_SIZE, begin = address + done - offset;
        struct block *block = &onlooker->blocks[begin / BLOCK_SIZE % BLOCK_COUNT];
        if (block->look != onlooker->look || block->address != begin) {
            if (procfs_read_memory(onlooker->tid, begin, block->bytes, BLOCK_SIZE) != BLOCK_SIZE)
                return false;
            block->address = begin;
            block->look = onlooker->look;
        }
        part = MIN(size - done, BLOCK_SIZE - offset);
        memcpy((char *)out + done, block->bytes + offset, part);
    }
    return true;
}

struct python_onlooker *python_onlooker_new(void) {
    struct python_onlooker *onlooker = NEW(struct python_onlooker);
    onlooker->memory = (struct runtime_memory){onlooker, read_memory};
    return onlooker;
}

static size_t find_frames(struct python_onlooker *onlooker, const struct python *python,
                          struct still_thread thread, struct python_frame *frames) {
    const struct runtime_memory *memory = &onlooker->memory;
    struct hint unused = {0};
    struct hint *hint = thread.thread_pointer ? &onlooker->hints[thread.tid % HINT_COUNT] : &unused;
    if (hint->tid != thread.tid)
        *hint = (struct hint){thread.tid};
    uint64_t now_ns = clock_now_ns();
    if (!hint->state && now_ns - hint->searched_ns < SEARCH_INTERVAL_NS)
        return 0;
    uint64_t id =
        thread.thread_pointer ?: python_thread_id_near(python, memory, thread.stack_pointer);
    size_t count =
        hint->state && python_thread_has_id(python, memory, hint->state, id)
            ? python_read_frames(python, memory, hint->state, frames, SIGHTING_MAX_FRAMES)
            : 0;
    for (struct python_listed next = {0}; !count && python_next_thread(python, memory, &next);) {
        if (next.id != id)
            continue;
        hint->state = next.state;
        count = python_read_frames(python, memory, next.state, frames, SIGHTING_MAX_FRAMES);
    }
    hint->searched_ns = now_ns;
    return count;
}

static bool add_text(const struct python_onlooker *onlooker, const struct python *python,
                     uint64_t object, struct python_sighting *sighting, uint32_t *out) {
    char *text = sighting->text + sighting->text_size;
    if (sighting->text_size + PYTHON_MAX_TEXT > sizeof sighting->text ||
        !python_read_text(python, &onlooker->memory, object, text))
        return false;
    *out = sighting->text_size;
    sighting->text_size += strlen(text) + 1;
    return true;
}

static bool add_frame(struct python_onlooker *onlooker, const struct python *python,
                      struct python_frame frame, struct python_sighting *sighting) {
    const struct runtime_memory *memory = &onlooker->memory;
    struct python_code code;
    uint32_t offset, size;
    uint64_t table;
    if (!python_read_code(python, memory, frame.code, &code))
        return false;
    enum python_progress progress = python_code_offset(python, &code, &frame, &offset);
    if (progress != PYTHON_RUNS)
        return progress == PYTHON_NOT_BEGUN;
    struct sighted_place *place = &sighting->places[sighting->count];
    if (!add_text(onlooker, python, code.name, sighting, &place->name) ||
        !add_text(onlooker, python, code.file, sighting, &place->file) ||
        !python_find_line_table(memory, &code, &table, &size) ||
        !runtime_read(memory, table, onlooker->line_table, size))
        return false;
    place->first_line = code.first_line;
    place->line = python_line_at(python->layout->minor, bytes_of(onlooker->line_table, size),
                                 code.first_line, offset);
    sighting->frames[sighting->count++] = frame;
    return true;
}

void python_look(struct python_onlooker *onlooker, const struct python *python,
                 struct still_thread thread, struct python_sighting *out) {
    onlooker->tid = thread.tid;
    onlooker->look++;
    out->count = out->text_size = 0;
    size_t count = find_frames(onlooker, python, thread, out->frames);
    for (size_t i = 0; i < count; i++) {
        if (!add_frame(onlooker, python, out->frames[i], out)) {
            out->count = 0;
            return;
        }
    }
}
