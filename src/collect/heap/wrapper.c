#include "collect/heap/wrapper.h"

static struct module *module_with_id(const struct modules *modules, uint32_t id) {
    vector_each (module, &modules->all)
        if ((*module)->record.id == id)
            return *module;
    return NULL;
}

uint32_t wrapper_restore(struct session *session, uint32_t stack) {
    struct recorded_frame frame = recorder_innermost_frame(&session->recorder, stack);
    struct module *module = frame.module ? module_with_id(&session->modules, frame.module) : NULL;
    const struct unwind_module *tables = module ? module_unwind_tables(module) : NULL;
    uint64_t address, callee, offset;
    if (!tables || !elf_image_address_of(&module->file.image, frame.offset, &address) ||
        !unwind_find_callee(tables, address + 1, &callee) ||
        !elf_image_offset_of(&module->file.image, callee, &offset))
        return stack;
    return recorder_push_frame(&session->recorder, stack, frame.module, offset);
}
