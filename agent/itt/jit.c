#include "jit.h"

#include "base/macros.h"

#include <link.h>
#include <string.h>
#include <sys/uio.h>

enum jit_event {
    JIT_LOAD = 13,
    JIT_UNLOAD,
    JIT_UPDATE,
    JIT_INLINE,
    JIT_UPDATE_V2,
    JIT_LOAD_V2 = 21,
    JIT_LOAD_V3,
};

/* The id of a parent lies in what is padding for the other events. */
struct jit_method {
    uint32_t id, parent_id;
    const char *name;
    const void *address;
    uint32_t size, line_count;
    const struct itt_line *lines;
    union {
        struct {
            uint32_t class_id;
            const char *class_file, *source_file;
        } first;
        struct {
            const char *class_file, *source_file;
            const char *module; /* an inlined method has none */
        } later;
    };
};

struct jit_update {
    const void *address;
    uint32_t size;
};

/* Methods, one after another. Past the limit the oldest go, which leaves code without a name but
 * never with a wrong one. */
enum { PART_SIZE = 1 << 20, HISTORY_LIMIT = 64 << 20, MAX_LINES = 1 << 20, MAX_CODE = 16 << 20 };

struct part {
    struct part *_Atomic next;
    size_t size, capacity; /* with this header */
};

static struct part *_Atomic oldest, *newest;
static size_t history_size;

static void *extend_history(size_t size) {
    size = roundup(size, sizeof(uint64_t));
    if (!newest || size > newest->capacity - newest->size) {
        size_t capacity = MAX(sizeof(struct part) + size, PART_SIZE);
        struct part *part = system_map(capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
        if (!part)
            return NULL;
        *part = (struct part){NULL, sizeof *part, capacity};
        if (newest)
            newest->next = part;
        else
            oldest = part;
        newest = part;
        for (history_size += capacity; history_size > HISTORY_LIMIT && oldest != newest;) {
            struct part *gone = oldest;
            oldest = gone->next;
            history_size -= gone->capacity;
            SYSTEM_CALL(munmap, gone, gone->capacity);
        }
    }
    return (char *)newest + newest->size;
}

static void send_method(struct thread *thread, const struct itt_method *method) {
    for (uint32_t offset = 0, size; offset < method->total_size; offset += size) {
        size = MIN(method->total_size - offset, WIRE_MAX_PAYLOAD - sizeof offset);
        char *room = channel_reserve(&thread->writer, ITT_METHOD_PIECE, sizeof offset + size);
        if (!room)
            return;
        memcpy(room, &offset, sizeof offset);
        memcpy(room + sizeof offset, (const char *)method + offset, size);
        channel_commit(&thread->writer);
    }
}

bool jit_has_history(void) { return oldest != NULL; }

void jit_send_history(struct thread *thread) {
    for (const struct part *part = oldest; part; part = part->next) {
        for (size_t offset = sizeof *part; offset < part->size;) {
            const struct itt_method *method = (const void *)((const char *)part + offset);
            send_method(thread, method);
            offset += roundup(method->total_size, sizeof(uint64_t));
        }
    }
}

/* Through the kernel, so that code which cannot be read is no fault. */
static size_t copy_code(void *out, uint64_t address, size_t size) {
    long pid = SYSTEM_CALL(getpid);
    struct iovec to = {out, size}, from = {(void *)address, size};
    long copied = SYSTEM_CALL(process_vm_readv, pid, &to, 1, &from, 1, 0);
    return copied == (long)size ? size : 0;
}

static void report(struct itt_method header, const struct itt_line *lines, const char *name,
                   const char *file, const char *module) {
    ENTER(thread);
    if (!thread)
        return;
    const char *texts[] = {name ?: "", file ?: "", module ?: ""};
    bool has_code = header.action == ITT_METHOD_LOAD || header.action == ITT_METHOD_UPDATE;
    size_t code_size = has_code && header.size <= MAX_CODE ? header.size : 0;
    header.line_count = lines && header.line_count <= MAX_LINES ? header.line_count : 0;
    size_t lines_size = header.line_count * sizeof *lines;

    process_lock();
    header.clock_ns = now_ns();
    struct itt_method *method = extend_history(sizeof header + lines_size + code_size +
                                               COUNT_OF(texts) * (ITT_MAX_TEXT + 1));
    if (method) {
        char *end = (char *)memcpy(method + 1, lines ?: (const void *)"", lines_size) + lines_size;
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            size_t length = strnlen(texts[i], ITT_MAX_TEXT);
            end = (char *)memcpy(end, texts[i], length) + length;
            *end++ = '\0';
        }
        end += code_size > 0 ? copy_code(end, header.address, code_size) : 0;
        header.total_size = end - (char *)method;
        *method = header;
        atomic_signal_fence(memory_order_release); /* a forked child finds it whole or not at all */
        newest->size += roundup(header.total_size, sizeof(uint64_t));
    }
    /* Another thread may have joined a collection since this one entered. */
    if (method && channel_is_open())
        send_method(thread, method);
    process_unlock();
}

/* Replaces an address with that of the segment which holds it. */
static int find_segment(struct dl_phdr_info *object, size_t size, void *context) {
    uintptr_t *address = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t begin = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        if (object->dlpi_phdr[i].p_type == PT_LOAD &&
            *address - begin < object->dlpi_phdr[i].p_memsz) {
            *address = begin;
            return 1;
        }
    }
    return 0;
}

static uint32_t engine_of(const void *caller) {
    uintptr_t address = (uintptr_t)caller;
    return dl_iterate_phdr(find_segment, &address) ? address / PAGE_SIZE : 0;
}

int Initialize(void) {
    return 1; /* sampling is on: a program asks once, and a collection may yet come */
}

int NotifyEvent(int event, const void *data) {
    const struct jit_update *update = data;
    if (update && event == JIT_UPDATE_V2)
        report((struct itt_method){.action = ITT_METHOD_UPDATE,
                                   .address = (uintptr_t)update->address,
                                   .size = update->size},
               NULL, NULL, NULL, NULL);
    const struct jit_method *method = data;
    bool is_load = event == JIT_LOAD || event == JIT_LOAD_V2 || event == JIT_LOAD_V3;
    if (!method || !(is_load || (event >= JIT_UNLOAD && event <= JIT_INLINE)))
        return 1;
    struct itt_method header = {.action = ITT_METHOD_UNLOAD,
                                .id = method->id,
                                .engine = engine_of(__builtin_return_address(0))};
    if (event != JIT_UNLOAD) {
        header.action = ITT_METHOD_UPDATE;
        header.address = (uintptr_t)method->address;
        header.size = method->size;
    }
    if (event == JIT_UNLOAD || event == JIT_UPDATE) { /* the other fields need not be set */
        report(header, NULL, NULL, NULL, NULL);
        return 1;
    }
    header.action = is_load ? ITT_METHOD_LOAD : ITT_METHOD_INLINE;
    header.parent_id = is_load ? 0 : method->parent_id;
    header.line_count = method->line_count;
    report(header, method->lines, method->name,
           event == JIT_LOAD ? method->first.source_file : method->later.source_file,
           event >= JIT_LOAD_V2 ? method->later.module : NULL);
    return 1;
}
