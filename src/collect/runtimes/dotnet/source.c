#include "collect/runtimes/dotnet/source.h"

#include "base/memory.h"
#include "collect/runtimes/dotnet/regions.h"
#include "unwind/module.h"
#include "unwind/x86_64/decode.h"

enum { STUB_PUSH_LIMIT = 2 }; /* words above a stub's return address */

struct dotnet_source {
    struct source source;
    struct session *session;
    struct assemblies assemblies;
    struct map versions; /* of the runtimes, plus 1, by the index of their module */
    struct map plumbing; /* by module id: whether it is libc, the kernel or ours */
    struct access_policy policy;
};

struct dotnet_guest {
    struct guest guest;
    struct dotnet_source *dotnet;
    struct regions regions;
    struct module *module; /* of stubs, and of methods without an assembly */
    uint64_t clock_ns;     /* of the latest frame */
    struct {
        const struct dotnet_method *method;
        uint32_t callers, stack;
    } pushed; /* the latest frame of a method */
};

/* What lies at an address: a method, a stub, or neither. */
struct finding {
    struct dotnet_method *method;
    uint64_t offset; /* in the method */
    const char *name;
};

static struct finding find(struct dotnet_guest *guest, uint64_t address) {
    struct region *region = regions_find(&guest->regions, address, guest->clock_ns);
    if (!region)
        return (struct finding){0};
    uint64_t offset = address - region->address;
    if (region->kind != DOTNET_IMAGE)
        return (struct finding){region->kind == DOTNET_METHOD ? &region->method : NULL, offset,
                                region->name};
    struct dotnet_method *method = assembly_precompiled_at(region->image, offset);
    if (method)
        return (struct finding){method, offset - method->address};
    return (struct finding){.name = assembly_is_indexed(region->image) ? "[Call stub]" : NULL};
}

static bool is_return_address(struct dotnet_guest *guest, const struct unwind_target *target,
                              uint64_t word) {
    struct unwind_code code;
    if (!target->find_code(target->context, word - 1, &code))
        return false;
    if (code.module)
        return x86_call_before(&code.module->image, code.address + 1).operation !=
               OPERATION_INVALID;
    struct finding caller = find(guest, word - 1);
    return caller.method && dotnet_body_follows_call(&caller.method->body, caller.offset + 1);
}

static enum unwind_verdict step_stub(struct dotnet_guest *guest, const struct unwind_target *target,
                                     struct unwind_place *place) {
    for (uint64_t i = 0, word; place->is_interrupted && i <= STUB_PUSH_LIMIT; i++) {
        if (target->read_word(target->context, place->sp + 8 * i, &word) &&
            is_return_address(guest, target, word)) {
            place->pc = word;
            place->sp += 8 * (i + 1);
            return UNWIND_STEPPED;
        }
    }
    return UNWIND_STUCK;
}

static enum unwind_verdict step(struct guest *base, const struct unwind_target *target,
                                uint64_t clock_ns, struct unwind_place *place) {
    struct dotnet_guest *guest = (struct dotnet_guest *)base;
    guest->clock_ns = clock_ns;
    bool is_return = !place->is_interrupted;
    struct finding found = find(guest, place->pc - is_return);
    if (!found.method)
        return found.name ? step_stub(guest, target, place) : UNWIND_UNKNOWN;
    return dotnet_body_step(&found.method->body, found.offset + is_return, target, place)
               ? UNWIND_STEPPED
               : UNWIND_STUCK;
}

static struct managed_site define(struct dotnet_guest *guest, struct finding found) {
    struct assemblies *assemblies = &guest->dotnet->assemblies;
    const struct dotnet_method *method = found.method;
    if (method->assembly)
        return assemblies_define(assemblies, method, guest->regions.process->pid);
    struct bytes code = buffer_bytes(&method->body.code);
    return managed_define(assemblies->managed,
                          &(struct managed_code){guest->module, method->address, code.size, code,
                                                 &(struct managed_scope){{found.name}}, 1});
}

static bool push(struct guest *base, const struct guest_frame *frame, uint32_t *stack) {
    struct dotnet_guest *guest = (struct dotnet_guest *)base;
    struct managed *managed = guest->dotnet->assemblies.managed;
    guest->clock_ns = frame->clock_ns;
    struct finding found = find(guest, frame->address);
    struct dotnet_method *method = found.method;
    if (!method && found.name) {
        struct managed_function stub = {found.name};
        *stack = managed_push(managed, *stack,
                              managed_define_interpreted(managed, guest->module, stub), 0);
    }
    if (!method)
        return found.name;
    if (!method->site.module)
        method->site = define(guest, found);
    /* A method calls its own finally blocks, which is no recursion. */
    bool is_own_block =
        guest->pushed.method == method && guest->pushed.stack == *stack &&
        dotnet_body_part_at(&method->body, found.offset) != method->body.parts.items;
    guest->pushed.callers = is_own_block ? guest->pushed.callers : *stack;
    guest->pushed.method = method;
    guest->pushed.stack = *stack =
        managed_push(managed, guest->pushed.callers, method->site, method->address + found.offset);
    return true;
}

/* Precompiled code lies in files that are not ELF, or behind the ELF file that bundles them. */
static bool claims(struct guest *base, const struct module *module, uint64_t address) {
    struct dotnet_guest *guest = (struct dotnet_guest *)base;
    const struct range *range = range_table_find(&guest->regions.process->code, address);
    uint64_t linked;
    if (module->record.kind != MODULE_FILE || !range ||
        elf_image_address_of(&module->file.image, address - range->begin + range->offset, &linked))
        return false;
    struct finding found = find(guest, address);
    return found.method || found.name;
}

static bool is_plumbing(struct dotnet_source *dotnet, uint32_t id) {
    enum { UNASKED, NO, YES };
    static const char *const prefixes[] = {"libc.so", "libc-2.", "libpthread", "libattune-"};
    if (map_get(&dotnet->plumbing, id) == UNASKED) {
        bool is = false;
        vector_each (module, &dotnet->session->modules.all)
            for (size_t i = 0; (*module)->record.id == id && i < COUNT_OF(prefixes); i++)
                is |= (*module)->record.kind == MODULE_KERNEL ||
                      strncmp(basename((*module)->record.path), prefixes[i], strlen(prefixes[i])) ==
                          0;
        map_put(&dotnet->plumbing, id, is ? YES : NO);
    }
    return map_get(&dotnet->plumbing, id) == YES;
}

/* The finalizer, the tiered compiler, the debugger's and the collector's threads run no managed
 * code while they wait, and unlike the main thread they were not started by the host. */
static bool is_servant(struct guest *base, uint32_t stack) {
    struct dotnet_guest *guest = (struct dotnet_guest *)base;
    bool has_runtime = false;
    for (struct recorded_frame frame; stack; stack = frame.parent) {
        frame = recorder_innermost_frame(&guest->dotnet->session->recorder, stack);
        if (frame.module && frame.module == guest->regions.home->record.id)
            has_runtime = true;
        else if (!frame.module || !is_plumbing(guest->dotnet, frame.module))
            return false;
    }
    return has_runtime;
}

static void free_guest(struct guest *base) {
    regions_deinit(&((struct dotnet_guest *)base)->regions);
    free(base);
}

static bool is_home(void *context, const struct module *module) {
    (void)context;
    return elf_image_export(&module->file.image, DOTNET_GLOBALS_SYMBOL) ||
           strcmp(basename(module->record.path), "libcoreclr.so") == 0;
}

/* 0, with one note for each runtime, unless we know it. */
static unsigned known_version(struct dotnet_source *dotnet, const struct module *home) {
    uint64_t kept = map_get(&dotnet->versions, home->index);
    if (kept)
        return kept - 1;
    const struct elf_image *image = &home->file.image;
    unsigned version = dotnet_version_of(image->file);
    if (version < DOTNET_FIRST_VERSION || version > DOTNET_LAST_VERSION ||
        !elf_image_export(image, DOTNET_GLOBALS_SYMBOL)) {
        version = 0;
        session_warn(dotnet->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%s is not of a version of .NET that Attune knows, so "
                                          "managed methods have no names",
                                          home->record.path),
                                "use .NET %d to %d, or a later Attune", DOTNET_FIRST_VERSION,
                                DOTNET_LAST_VERSION));
    }
    map_put(&dotnet->versions, home->index, version + 1);
    return version;
}

static struct guest *enter(void *context, const struct process *process, struct module *home,
                           const struct range *code) {
    struct dotnet_source *dotnet = context;
    unsigned version = known_version(dotnet, home);
    if (!version)
        return NULL;
    struct dotnet_guest *guest = NEW(struct dotnet_guest);
    *guest = (struct dotnet_guest){
        {.push = push,
         .free = free_guest,
         .step = step,
         .claims = claims,
         .is_servant = is_servant,
         .name = ".NET"},
        dotnet,
        .module = managed_module(dotnet->assemblies.managed, "[.NET code]", home->record.uid,
                                 home->record.gid),
    };
    regions_init(&guest->regions, &dotnet->assemblies, &dotnet->policy, process, home, version,
                 module_load_bias(home, code) +
                     elf_image_export(&home->file.image, DOTNET_GLOBALS_SYMBOL));
    return &guest->guest;
}

static void stop(struct source *source) {
    struct dotnet_source *dotnet = (struct dotnet_source *)source;
    if (dotnet->assemblies.stale_pdb)
        session_warn(dotnet->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%s is not the PDB of the assembly that ran, so its "
                                          "methods have no lines",
                                          dotnet->assemblies.stale_pdb),
                                "copy the assembly and its PDB from the same build"));
}

static void free_source(struct source *source) {
    struct dotnet_source *dotnet = (struct dotnet_source *)source;
    assemblies_deinit(&dotnet->assemblies);
    map_deinit(&dotnet->versions);
    map_deinit(&dotnet->plumbing);
    free(dotnet);
}

struct source *dotnet_source_new(struct session *session) {
    struct dotnet_source *dotnet = NEW(struct dotnet_source);
    *dotnet = (struct dotnet_source){{.stop = stop, .free = free_source},
                                     session,
                                     {&session->walker.managed},
                                     .policy = {session, ".NET methods"}};
    runtimes_add(&session->walker.runtimes, (struct runtime){dotnet, is_home, enter});
    return &dotnet->source;
}
