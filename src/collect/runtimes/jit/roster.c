#include "collect/runtimes/jit/roster.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "collect/time/clocks.h"
#include "runtime/jit/formats.h"

enum {
    CHUNKS_IN_READING = 8,
    NAME_LIMIT = 4096,
    HELD_LIMIT = 256 << 20, /* above it, code is kept by name alone; above twice that, not at all */
    COPIED_LIMIT = 1 << 20, /* of code from memory */
};
#define TOLD_LATE_NS (100 * NS_PER_MS) /* some compilers tell of code once it already runs */

static size_t size_of(const struct jit_code *code) {
    return sizeof *code + strlen(code->name) + code->bytes.size + code->lines.size +
           code->eh_frame.size;
}

static void release(void *context, struct code_entry *entry) {
    struct jit_code *code = (struct jit_code *)entry;
    ((struct roster *)context)->held_size -= size_of(code);
    free(code->name);
    buffer_deinit(&code->bytes);
    buffer_deinit(&code->lines);
    buffer_deinit(&code->eh_frame);
    free(code);
}

void roster_init(struct roster *roster, bool is_dump, struct record_clocks first_clocks) {
    *roster = (struct roster){
        .is_dump = is_dump, .history = {release, roster}, .first_clocks = first_clocks};
}

void roster_deinit(struct roster *roster) {
    growing_file_deinit(&roster->file);
    code_history_deinit(&roster->history);
    buffer_deinit(&roster->next_lines);
    buffer_deinit(&roster->next_eh_frame);
}

static struct jit_code *code_at(const struct roster *roster, uint64_t address, uint64_t clock_ns) {
    return (struct jit_code *)code_history_find(&roster->history, address, clock_ns);
}

struct jit_code *roster_find(const struct roster *roster, uint64_t address, uint64_t clock_ns) {
    uint64_t later_ns = roster->is_dump ? clock_ns + TOLD_LATE_NS : UINT64_MAX - 1;
    struct jit_code *later = code_at(roster, address, later_ns);
    return code_at(roster, address, clock_ns) ?: (later && !later->is_contested ? later : NULL);
}

/* A record without a time that makes sense has that of the file's last change. */
static uint64_t time_of(const struct roster *roster, const struct jit_record *record) {
    const struct record_clocks *first = &roster->first_clocks, *now = &roster->clocks;
    uint64_t clock_ns = record->timestamp;
    if (roster->counts_ticks && clock_ns && now->ticks > first->ticks) {
        double tick_ns =
            (double)(now->monotonic_ns - first->monotonic_ns) / (double)(now->ticks - first->ticks);
        double ago_ns = ((double)now->ticks - (double)record->timestamp) * tick_ns;
        clock_ns = (uint64_t)MIN(MAX((double)now->monotonic_ns - ago_ns, 1.0), 0x1p63);
    }
    if (clock_ns && clock_ns <= now->monotonic_ns + NS_PER_S)
        return clock_ns;
    uint64_t age_ns = now->utc_ns - MIN(roster->file.changed_ns, now->utc_ns);
    return MAX(now->monotonic_ns - MIN(age_ns, now->monotonic_ns), roster->read_ns);
}

static void copy(struct buffer *to, struct bytes from) {
    to->size = 0;
    buffer_append(to, from.data, from.size);
}

static void add(struct roster *roster, const struct jit_record *record, struct bytes lines,
                uint64_t lines_address, struct bytes eh_frame) {
    uint64_t clock_ns = time_of(roster, record);
    if (record->size == 0)
        return;
    struct jit_code *code = NEW(struct jit_code);
    *code = (struct jit_code){{record->address, record->size, clock_ns},
                              memory_copy(record->name.data, MIN(record->name.size, NAME_LIMIT)),
                              .lines_address = lines_address,
                              .reading = roster->reading};
    if (roster->held_size < HELD_LIMIT) {
        copy(&code->bytes, record->data);
        copy(&code->lines, lines);
        copy(&code->eh_frame, eh_frame);
    }
    roster->held_size += size_of(code);
    const struct jit_code *old =
        code_at(roster, record->address, clock_ns)
            ?: code_at(roster, record->address + record->size - 1, clock_ns);
    bool is_other = old && strcmp(old->name, code->name) != 0;
    code->is_contested =
        !roster->is_dump && old && old->reading == code->reading && (is_other || old->is_contested);
    roster->misnamed_count += roster->is_dump && is_other && old->sampled_ns > clock_ns + NS_PER_MS;
    if (roster->held_size > (size_t)2 * HELD_LIMIT) {
        release(roster, &code->entry);
        roster->is_broken = true;
    } else if (!code_history_add(&roster->history, &code->entry)) {
        roster->damaged_count++;
    }
}

static void move(struct roster *roster, struct jit_record record) {
    uint64_t clock_ns = time_of(roster, &record);
    struct jit_code *old = code_at(roster, record.old_address, clock_ns);
    if (!old || old->entry.address != record.old_address)
        return;
    code_entry_unload(&old->entry, clock_ns);
    record.size = old->entry.size;
    record.name = bytes_of_string(old->name);
    record.data = buffer_bytes(&old->bytes);
    add(roster, &record, buffer_bytes(&old->lines), old->lines_address,
        buffer_bytes(&old->eh_frame));
}

static void apply(struct roster *roster, enum jit_kind kind, const struct jit_record *record) {
    if (kind == JIT_LOAD) {
        bool has_lines = roster->next_lines_address == record->address;
        add(roster, record, has_lines ? buffer_bytes(&roster->next_lines) : (struct bytes){0},
            record->address, buffer_bytes(&roster->next_eh_frame));
        roster->next_lines.size = has_lines ? 0 : roster->next_lines.size;
        roster->next_eh_frame.size = 0;
    } else if (kind == JIT_MOVE) {
        move(roster, *record);
    } else if (kind == JIT_LINES) {
        copy(&roster->next_lines, record->data);
        roster->next_lines_address = record->address;
    } else if (kind == JIT_UNWINDING) {
        copy(&roster->next_eh_frame, record->data);
    } else if (kind == JIT_DAMAGED) {
        roster->next_lines.size = roster->next_eh_frame.size = 0;
        roster->damaged_count++;
    }
    roster->is_broken |= kind == JIT_BROKEN;
}

static void parse(struct roster *roster) {
    struct growing_file *file = &roster->file;
    roster->has_header &= !file->is_new;
    file->is_new = false;
    struct cursor cursor = cursor_over(buffer_bytes(&file->unread));
    for (enum jit_kind kind = JIT_OTHER; kind != JIT_INCOMPLETE && !roster->is_broken;) {
        struct jit_record record = {0};
        if (!roster->is_dump)
            kind = perf_map_read(&cursor, &record);
        else if (roster->has_header)
            kind = jitdump_read(&cursor, &record);
        else if ((kind = jitdump_read_header(&cursor, &roster->counts_ticks)) == JIT_OTHER)
            roster->has_header = true;
        apply(roster, kind, &record);
    }
    growing_file_consume(file, file->unread.size - cursor_left(&cursor));
}

bool roster_read(struct roster *roster) {
    uint64_t begin_ns = clock_now_ns();
    roster->reading += !roster->is_behind;
    int count = 0;
    while (count < CHUNKS_IN_READING && !roster->is_broken && growing_file_read(&roster->file)) {
        roster->clocks = clocks_read();
        parse(roster);
        count++;
    }
    roster->is_behind = count == CHUNKS_IN_READING;
    if (!roster->is_behind)
        roster->read_ns = begin_ns;
    return count > 0;
}

typedef VECTOR(struct managed_span) span_list;

/* The function's file is that of its first line. A line of another file is of something that was
 * inlined, which has no name here, so it is left out. */
static const char *read_lines(const struct jit_code *code, span_list *spans) {
    const char *file = NULL;
    uint32_t number = 0;
    struct jit_line line = {0};
    struct cursor cursor = cursor_over(buffer_bytes(&code->lines));
    while (jitdump_read_line(&cursor, &line)) {
        uint64_t offset = MIN(line.address - code->lines_address, code->entry.size);
        vector_push(spans, (struct managed_span){offset, 0, number});
        file = file ?: line.file;
        number = strcmp(file, line.file) == 0 ? line.line : 0;
    }
    vector_push(spans, (struct managed_span){code->entry.size, 0, number});
    return file;
}

void jit_code_define(const struct jit_code *code, struct managed *managed, struct module *module,
                     pid_t pid, struct managed_site *site) {
    AUTO(vector) span_list spans = {0};
    struct managed_scope scope = {{.name = code->name}};
    /* V8 marks the tier, and gives inlined functions' lines as their caller's. */
    if (strncmp(code->name, "JS:", 3) == 0)
        scope.function.name += 3 + strspn(code->name + 3, "~^+*'");
    else
        scope.function.file = read_lines(code, &spans);
    uint64_t address = code->entry.address, size = code->entry.size;
    struct bytes bytes = buffer_bytes(&code->bytes);
    AUTO(free) uint8_t *copied = NULL;
    if (bytes.size == 0 && pid && size <= COPIED_LIMIT && code->entry.unloaded_ns == UINT64_MAX) {
        copied = NEW_ARRAY(uint8_t, size);
        bytes = bytes_of(copied, procfs_read_memory(pid, address, copied, size) == size ? size : 0);
    }
    struct managed_code whole = {module, address, size, bytes, &scope, 1, spans.items, spans.count};
    if (site->module)
        managed_define_in(managed, *site, &whole);
    else
        *site = managed_define(managed, &whole);
}
