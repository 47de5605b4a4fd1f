#include "runtime/python/threads.h"

enum { MOST_STEPS = 1 << 15 }; /* since a list that is changing may seem to be a ring */

static uint64_t word_at(const struct runtime_memory *memory, uint64_t address) {
    uint64_t word;
    return runtime_read(memory, address, &word, sizeof word) ? word : 0;
}

bool python_next_thread(const struct python *python, const struct runtime_memory *memory,
                        struct python_listed *thread) {
    const struct python_layout *layout = python->layout;
    uint64_t state = thread->state ? word_at(memory, thread->state + PYTHON_THREAD_NEXT) : 0;
    while (++thread->step_count < MOST_STEPS) {
        if (state) {
            thread->state = state;
            thread->id = word_at(memory, state + layout->lists.thread_id);
            return true;
        }
        thread->interpreter = word_at(
            memory, thread->interpreter ? thread->interpreter + layout->lists.next_interpreter
                                        : python->runtime + layout->lists.interpreters);
        if (!thread->interpreter)
            break;
        state = word_at(memory, thread->interpreter + layout->lists.threads);
    }
    return false;
}

bool python_thread_has_id(const struct python *python, const struct runtime_memory *memory,
                          uint64_t state, uint64_t id) {
    return word_at(memory, state + python->layout->lists.thread_id) == id;
}

/* An id points right above its thread's stack. The first thread's stack is above them all. */
uint64_t python_thread_id_near(const struct python *python, const struct runtime_memory *memory,
                               uint64_t stack_pointer) {
    uint64_t nearest = 0;
    for (struct python_listed thread = {0}; python_next_thread(python, memory, &thread);)
        if (thread.id > stack_pointer && (!nearest || thread.id < nearest))
            nearest = thread.id;
    return nearest ?: word_at(memory, python->runtime + python->layout->lists.main_thread_id);
}
