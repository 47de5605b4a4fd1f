#include "python/weave.h"

#include "base/macros.h"
#include "python/memory.h"
#include "runtime/python/code.h"
#include "system.h"

enum { MAX_FRAMES = STACK_MAX_FRAMES, RECENT_CODES = 64 };

struct recent_code {
    struct python_code code;
    uint32_t slot;
    uint64_t weave; /* it holds only in that one */
};

struct python_thread {
    uint64_t fingerprint; /* of the module that `python` describes */
    struct python python; /* without a layout if it cannot be read */
    uint64_t (*own_state)(void), (*running_state)(void);
    bool is_main;
    struct own_memory own;

    uint32_t restart_count, sent_count;
    uint64_t weave_count;
    struct recent_code recent[RECENT_CODES];
    uint64_t sent[STACK_MAX_CODES]; /* the identity in each slot, or 0 */
    struct {
        struct stack_code head;
        char texts[2 * PYTHON_MAX_TEXT];
    } message;

    struct python_frame frames[MAX_FRAMES];
    struct unwind_place places[STACK_MAX_FRAMES];
    uint64_t woven[STACK_MAX_FRAMES + MAX_FRAMES + 1];
};

static uint64_t find_export(void *context, const char *name) {
    const struct known_module *home = context;
    uint64_t address = elf_image_export(&home->image, name);
    return address ? address + home->bias : 0;
}

static void recognize(struct python_thread *thread, const struct known_module *home) {
    struct python_exports exports = {(void *)home, find_export};
    thread->fingerprint = home->fingerprint;
    /* Both only read a variable or the thread's own keys. */
    thread->own_state = (void *)find_export(exports.context, "PyGILState_GetThisThreadState");
    thread->running_state = (void *)find_export(exports.context, "_PyThreadState_UncheckedGet");
    own_memory_begin(&thread->own, false);
    if (python_recognize(&exports, &thread->own.memory, &thread->python) != PYTHON_SUPPORTED ||
        !thread->own_state)
        thread->python.layout = NULL;
}

static void forget_codes(struct python_thread *thread) {
    if (thread->sent_count > 0)
        memset(thread->sent, 0, sizeof thread->sent);
    thread->sent_count = 0;
}

bool python_find(struct python_thread **thread, struct code_table *table,
                 struct channel_writer *writer) {
    const struct known_module *home =
        table->python_home ? code_table_find(table, writer, table->python_home) : NULL;
    if (home && !*thread)
        *thread = system_map(sizeof **thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_STACK, -1);
    struct python_thread *found = *thread;
    if (!home || !found)
        return false;
    if (found->fingerprint != home->fingerprint)
        recognize(found, home);
    if (found->restart_count != table->restart_count) {
        found->restart_count = table->restart_count;
        found->is_main = SYSTEM_CALL(gettid) == SYSTEM_CALL(getpid);
        forget_codes(found);
    }
    return found->python.layout != NULL;
}

struct unwind_place *python_places(struct python_thread *thread) {
    return thread->places;
}

static bool holds_gil(struct python_thread *thread, uint64_t state) {
    uint16_t offset = thread->python.layout->thread.status;
    uint8_t status;
    if (!offset)
        return thread->running_state && thread->running_state() == state;
    return runtime_read(&thread->own.memory, state + offset, &status, sizeof status) &&
           status & PYTHON_THREAD_IS_ACTIVE;
}

/* Into `thread->frames`. Returns their number. */
static size_t read_own_frames(struct python_thread *thread, bool has_gil) {
    uint64_t state = thread->own_state();
    if (!state)
        return 0;
    /* At its end Python frees the frames of daemon threads, which may still run native code. */
    own_memory_begin(&thread->own, !thread->is_main && !has_gil);
    thread->own.may_vanish = thread->own.may_vanish && !holds_gil(thread, state);
    size_t count = python_read_frames(&thread->python, &thread->own.memory, state, thread->frames,
                                      COUNT_OF(thread->frames));
    /* It does so without letting go of their code objects, so those stay. */
    thread->own.may_vanish = false;
    return count;
}

static uint64_t identity_of(const struct python_thread *thread, const struct python_code *code) {
    return python_code_identity(&thread->python,
                                code->is_alive ? &own_memory_trusted : &thread->own.memory, code);
}

uint64_t python_own_key(struct python_thread *thread, bool has_gil) {
    const struct runtime_memory *memory = &thread->own.memory;
    size_t count = read_own_frames(thread, has_gil);
    const struct python_frame *frames = thread->frames;
    struct python_code code = {0};
    uint64_t key = 0, identity = 0;
    for (const struct python_frame *frame = frames; frame < frames + count; frame++) {
        if (frame->code != code.address)
            identity = python_read_code(&thread->python, memory, frame->code, &code)
                           ? identity_of(thread, &code)
                           : 0;
        /* In 3.10 other fields share the instruction's word. */
        const uint64_t words[] = {identity, (uint32_t)frame->instruction, frame->anchor};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            key = (key ^ key >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
    }
    return key;
}

static bool send_line_table(struct python_thread *thread, struct channel_writer *writer,
                            uint64_t address, uint32_t size) {
    for (uint32_t sent = 0; sent < size; sent += WIRE_MAX_PAYLOAD) {
        uint32_t part = MIN(size - sent, WIRE_MAX_PAYLOAD);
        void *room = channel_try_reserve(writer, STACK_LINES, part);
        if (!room || !runtime_read(&thread->own.memory, address + sent, room, part)) {
            channel_cancel(writer);
            return false;
        }
        channel_commit(writer);
    }
    return true;
}

static bool send_code(struct python_thread *thread, struct channel_writer *writer,
                      const struct python_code *code, uint32_t slot) {
    const struct runtime_memory *memory = &thread->own.memory;
    struct stack_code *head = &thread->message.head;
    *head = (struct stack_code){slot, thread->python.layout->minor, code->first_line};
    char *name = thread->message.texts;
    if (!python_read_text(&thread->python, memory, code->name, name))
        return false;
    char *file = name + strlen(name) + 1;
    uint64_t table;
    return python_read_text(&thread->python, memory, code->file, file) &&
           python_find_line_table(memory, code, &table, &head->line_table_size) &&
           send_line_table(thread, writer, table, head->line_table_size) &&
           channel_send(writer, STACK_CODE, head, file + strlen(file) + 1 - (char *)head);
}

static bool find_slot(struct python_thread *thread, struct channel_writer *writer,
                      const struct python_code *code, uint32_t *slot) {
    uint64_t identity = identity_of(thread, code);
    *slot = identity % STACK_MAX_CODES;
    while (thread->sent[*slot] && thread->sent[*slot] != identity)
        *slot = (*slot + 1) % STACK_MAX_CODES;
    if (!identity || thread->sent[*slot])
        return identity != 0;
    if (thread->sent_count == STACK_MAX_CODES - 1 || !send_code(thread, writer, code, *slot))
        return false;
    thread->sent[*slot] = identity;
    thread->sent_count++;
    return true;
}

/* Within one stack an address means one code object, which makes recursion cheap. */
static const struct recent_code *find_code(struct python_thread *thread,
                                           struct channel_writer *writer, uint64_t address) {
    struct recent_code *recent =
        &thread->recent[(address * 0x9e3779b97f4a7c15 >> 32) % RECENT_CODES];
    if (recent->weave == thread->weave_count && recent->code.address == address)
        return recent;
    recent->weave = thread->weave_count;
    return python_read_code(&thread->python, &thread->own.memory, address, &recent->code) &&
                   find_slot(thread, writer, &recent->code, &recent->slot)
               ? recent
               : NULL;
}

static bool add_frame(struct python_thread *thread, struct channel_writer *writer,
                      const struct python_frame *frame, size_t *count) {
    const struct recent_code *known = find_code(thread, writer, frame->code);
    uint32_t offset;
    enum python_progress progress =
        known ? python_code_offset(&thread->python, &known->code, frame, &offset) : PYTHON_ASTRAY;
    if (progress == PYTHON_RUNS)
        thread->woven[(*count)++] = (uint64_t)STACK_PYTHON_SLOT << STACK_SLOT_SHIFT |
                                    (uint64_t)known->slot << STACK_CODE_SHIFT | offset;
    return progress != PYTHON_ASTRAY;
}

const uint64_t *python_weave(struct python_thread *thread, struct channel_writer *writer,
                             const uint64_t *native, struct unwind_result walk, size_t *count) {
    size_t frame_count = read_own_frames(thread, false), woven_count = 0, next = 0;
    if (frame_count == 0 || !python_place_frames(thread->frames, frame_count, thread->places, walk))
        return NULL;
    if (thread->sent_count > STACK_MAX_CODES / 2)
        forget_codes(thread);
    thread->weave_count++;
    for (size_t host = 0; host <= walk.count; host++) {
        if (host == walk.count && next < frame_count)
            thread->woven[woven_count++] = STACK_GAP;
        size_t count_before = woven_count;
        for (; next < frame_count && thread->frames[next].host == host; next++)
            if (!add_frame(thread, writer, &thread->frames[next], &woven_count))
                return NULL;
        if (woven_count == count_before && host < walk.count)
            thread->woven[woven_count++] = native[host];
    }
    *count = woven_count;
    return thread->woven;
}
