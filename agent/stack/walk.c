#include "stack/walk.h"

#include "base/macros.h"
#include "system.h"

#include <sys/auxv.h>

/* NULL unless the program is linked to V8. */
extern const char v8_mark[] __asm__("v8dbg_SmiShiftSize") __attribute__((weak));

struct walk {
    struct stack_walker *walker;
    struct channel_writer *writer;
    const struct stack_filter *filter;
    uint64_t first_address;
    uint64_t run_begin, run_end; /* the latest pages in a row that were found readable */
};

/* V8 keeps its interpreter and other generated code in its file, without tables. */
static bool is_embedded_code(const struct known_module *module, uint64_t address) {
    uint64_t begin, end;
    return (uintptr_t)v8_mark >= module->begin && (uintptr_t)v8_mark < module->end &&
           !unwind_find_function(module->unwind, address - module->bias, &begin, &end);
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out) {
    struct walk *walk = context;
    const struct known_module *module = code_table_find(&walk->walker->code, walk->writer, address);
    uint64_t offset;
    walk->walker->met_generated_code |=
        module ? is_embedded_code(module, address) : address == walk->first_address;
    if (module) {
        *out = (struct unwind_code){module->unwind, address - module->bias};
        return elf_image_offset_of(&module->image, out->address, &offset);
    }
    /* Outside the modules, only an address that was running is known to be code. */
    *out = (struct unwind_code){NULL, address};
    return address == walk->first_address && code_sees_all_modules();
}

static bool check_page(struct walk *walk, uint64_t page) {
    struct stack_walker *walker = walk->walker;
    if (page >= walker->stack_begin && page < walker->stack_end)
        return true;
    if (page >= walk->run_begin && page < walk->run_end)
        return true;
    if (!system_is_readable(page))
        return false;
    walk->run_begin = page == walk->run_end ? walk->run_begin : page;
    walk->run_end = page + PAGE_SIZE;
    /* Frames that lead up to the thread's own stack are on it, and it never shrinks. */
    if (walk->run_end == walker->stack_begin)
        walker->stack_begin = walk->run_begin;
    return true;
}

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    struct walk *walk = context;
    if (!check_page(walk, address & -PAGE_SIZE) ||
        !check_page(walk, (address + sizeof *out - 1) & -PAGE_SIZE))
        return false;
    memcpy(out, (const void *)address, sizeof *out);
    return !walk->filter || walk->filter->pass(walk->filter->context, address, out);
}

static struct unwind_result unwind(struct walk *walk, const struct unwind_registers *registers,
                                   uint64_t *addresses, size_t capacity) {
    struct stack_walker *walker = walk->walker;
    struct unwind_target target = {
        .context = walk,
        .find_code = find_code,
        .read_word = read_word,
        .places = walker->has_python ? python_places(walker->python) : NULL,
    };
    return unwind_stack(&target, registers,
                        (struct unwind_cache){walker->unwind_cache, sizeof walker->unwind_cache},
                        addresses, capacity);
}

static bool finds_python(struct walk *walk, size_t capacity) {
    struct stack_walker *walker = walk->walker;
    walker->has_python = capacity > 1 && python_find(&walker->python, &walker->code, walk->writer);
    return walker->has_python;
}

/* glibc puts a thread's descriptor at the top of its stack, and Linux the program's name. A thread
 * without a descriptor, as Go makes them, gets no stack. */
void stack_walker_begin(struct stack_walker *walker, bool is_first_thread) {
    uintptr_t top = is_first_thread ? getauxval(AT_EXECFN) : cpu_thread_pointer();
    if (!is_first_thread &&
        !(system_is_readable(top) && cpu_is_thread_descriptor((const uintptr_t *)top)))
        top = 0;
    walker->stack_begin = top & -PAGE_SIZE;
    walker->stack_end = top;
    stack_resume_python(walker);
}

struct unwind_result stack_walk(struct stack_walker *walker, struct channel_writer *writer,
                                const struct unwind_registers *registers,
                                const struct stack_filter *filter, uint64_t *addresses,
                                size_t capacity) {
    code_table_begin_sample(&walker->code, writer);
    walker->met_generated_code = false;
    struct walk walk = {walker, writer, filter, registers->values[CPU_PC]};
    bool had_python = finds_python(&walk, capacity);
    struct unwind_result result = unwind(&walk, registers, addresses, capacity);
    if (!had_python && finds_python(&walk, capacity)) /* this walk has come upon it */
        result = unwind(&walk, registers, addresses, capacity);
    walker->last_walk = result;
    if (result.count == 0)
        addresses[result.count++] = walk.first_address;
    return result;
}

bool stack_send(struct stack_walker *walker, struct channel_writer *writer, uint64_t *addresses,
                size_t *count) {
    const size_t most = WIRE_MAX_PAYLOAD / sizeof *addresses;
    for (size_t i = 0; i < *count; i++)
        addresses[i] = code_table_frame(&walker->code, writer, addresses[i]);
    const uint64_t *woven = walker->has_python ? python_weave(walker->python, writer, addresses,
                                                              walker->last_walk, count)
                                               : NULL;
    walker->was_woven = woven != NULL;
    for (size_t sent = 0; sent < *count; sent += most)
        if (!channel_send(writer, STACK_FRAMES, (woven ?: addresses) + sent,
                          MIN(*count - sent, most) * sizeof *addresses))
            return false;
    return true;
}

static uint64_t read_key(struct stack_walker *walker, struct channel_writer *writer, bool has_gil) {
    if (!walker->code.python_home)
        return 0;
    code_table_begin_sample(&walker->code, writer);
    return python_find(&walker->python, &walker->code, writer)
               ? python_own_key(walker->python, has_gil)
               : 0;
}

uint64_t stack_woven_key(struct stack_walker *walker, struct channel_writer *writer) {
    if (!walker->pause.is_on || !walker->pause.has_key)
        walker->pause.key = read_key(walker, writer, false);
    walker->pause.has_key = walker->code.python_home != 0;
    walker->pause.was_asked = true;
    return walker->pause.key;
}

/* Reading costs far less now than later, but is wasted on a thread that does not go on to wait. */
void stack_pause_python(struct stack_walker *walker, struct channel_writer *writer) {
    walker->pause.has_key = walker->pause.was_asked && walker->code.python_home;
    if (walker->pause.has_key)
        walker->pause.key = read_key(walker, writer, true);
    walker->pause.was_asked = false;
    walker->pause.is_on = true;
}

bool stack_is_own_within(struct stack_walker *walker, uintptr_t address, size_t farthest) {
    while (address < walker->stack_begin && walker->stack_begin - address <= farthest &&
           system_is_readable(walker->stack_begin - PAGE_SIZE))
        walker->stack_begin -= PAGE_SIZE;
    return address >= walker->stack_begin && address < walker->stack_end;
}
