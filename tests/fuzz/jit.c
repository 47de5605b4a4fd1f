/* Reads an input as a jitdump or a perf map that is written in two steps, and then names and steps
 * out of all the code that it told of. */
#include "base/memory.h"
#include "collect/runtimes/jit/roster.h"
#include "fuzz.h"
#include "runtime/jit/formats.h"

#include <fcntl.h>

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    (void)context;
    *out = address + 16;
    return true;
}

static void use_code(const struct roster *roster, struct managed *managed, uint64_t address,
                     uint64_t clock_ns) {
    const struct jit_code *code = roster_find(roster, address, clock_ns);
    if (!code)
        return;
    struct managed_site site = {0};
    jit_code_define(code, managed, managed_module(managed, "[JIT]", 0, 0), 0, &site);
    managed_push(managed, 0, site, address);
    struct unwind_place place = {address, 0x7000, 0x7100, true, true};
    if (code->eh_frame.size > 0)
        jitdump_step(buffer_bytes(&code->eh_frame), code->entry.address, code->entry.size,
                     &(struct unwind_target){.read_word = read_word}, &place);
}

static void use_all(const struct roster *roster, struct cursor cursor) {
    AUTO(recorder) struct recorder recorder;
    recorder_init(&recorder, -1, "trace");
    struct modules modules;
    modules_init(&modules, &recorder);
    struct managed managed = {&modules};
    if (roster->is_dump)
        jitdump_read_header(&cursor, &(bool){0});
    struct jit_record record = {0};
    while ((roster->is_dump ? jitdump_read : perf_map_read)(&cursor, &record) > JIT_BROKEN)
        use_code(roster, &managed, record.address + record.size / 2,
                 record.timestamp ?: UINT64_MAX / 2);
    managed_deinit(&managed);
    modules_deinit(&modules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct roster roster;
    roster_init(&roster, size > 0 && *data == 'D', (struct record_clocks){0});
    roster.file = (struct growing_file){open(scratch_folder(), O_PATH | O_CLOEXEC),
                                        string_copy("file"), geteuid()};
    scratch_write("file", bytes_of(data, size / 3));
    roster_read(&roster);
    scratch_write("file", bytes_of(data, size));
    roster_read(&roster);
    use_all(&roster, cursor_over(bytes_of(data, size)));
    roster_deinit(&roster);
    return 0;
}
