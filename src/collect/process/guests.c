#include "collect/process/guests.h"

#include "collect/process/tasks.h"

#include <assert.h>

void runtimes_add(struct runtimes *runtimes, struct runtime runtime) {
    assert(runtimes->count < RUNTIME_LIMIT);
    runtimes->items[runtimes->count++] = runtime;
}

void guests_deinit(struct guests *guests) {
    guests_each (guest, guests)
        guest->free(guest);
}

uint32_t runtimes_at_home(const struct runtimes *runtimes, struct module *module) {
    /* Its file may yet be found through another process. */
    while (module->file.image.file.data && module->asked_count < runtimes->count) {
        size_t i = module->asked_count++;
        const struct runtime *runtime = &runtimes->items[i];
        module->runtimes |= (runtime->is_home && runtime->is_home(runtime->context, module)) << i;
    }
    return module->runtimes;
}

static void enter(const struct runtimes *runtimes, size_t index, struct process *process,
                  struct module *home, const struct range *code) {
    struct guests *guests = &process->guests;
    if (guests->entered >> index & 1)
        return;
    guests->entered |= 1U << index;
    guests->has_home |= home != NULL;
    const struct runtime *runtime = &runtimes->items[index];
    guests->items[index] = runtime->enter(runtime->context, process, home, code);
    guests->has_claims |= guests->items[index] && guests->items[index]->claims;
}

void guests_update(const struct runtimes *runtimes, const struct modules *modules,
                   struct process *process) {
    if (guests_are_current(&process->guests, runtimes))
        return;
    process->guests.runtime_count = runtimes->count;
    process->guests.is_current = true;
    for (size_t i = 0; i < runtimes->count; i++)
        if (!runtimes->items[i].is_home)
            enter(runtimes, i, process, NULL, NULL);
    vector_each (range, &process->code.ranges) {
        struct module *module = modules->all.items[range->value];
        for (uint32_t bits = runtimes_at_home(runtimes, module); bits; bits &= bits - 1)
            enter(runtimes, __builtin_ctz(bits), process, module, range);
    }
}

struct guest *guests_find_futex_owner(const struct guests *guests, uint32_t user_stack) {
    guests_each (guest, guests)
        if (user_stack && guest->owns_futex && guest->owns_futex(guest, user_stack))
            return guest;
    return NULL;
}

uint64_t module_load_bias(const struct module *module, const struct range *code) {
    /* The first page may begin before the segment does, and the last end after it. */
    uint64_t middle = (code->end - code->begin) / 2, address;
    if (!elf_image_address_of(&module->file.image, code->offset + middle, &address))
        address = code->offset + middle + module->file.image.text_bias;
    return code->begin + middle - address;
}
