#include "collect/runtimes/node/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "collect/runtimes/node/guest.h"

enum { PAGE_SHIFT = 12, MISS_LIMIT = 1 << 16 };
#define MISS_NS (100 * NS_PER_MS)
#define WAY_OUT "start it with `node --perf-prof --interpreted-frames-native-stack`"

struct node_runtime {
    struct source source;
    struct session *session;
    struct map layouts; /* by module index; one without builtins is of an unknown build */
    struct access_policy policy;
};

void node_catch_up(struct node_guest *node, uint64_t clock_ns) {
    if (clock_ns ? clock_ns <= node->round_ns : clock_now_ns() <= node->round_ns + NS_PER_MS)
        return;
    node->round_ns = clock_now_ns();
    v8_functions_begin_round(&node->functions);
}

static void release_code(void *context, struct code_entry *entry) {
    (void)context;
    free(((struct node_code *)entry)->bytes);
    free(entry);
}

/* Other generated code, such as WebAssembly's, has no header, and the search for one is long. */
static bool search_code(struct node_guest *node, uint64_t address, struct v8_code *out) {
    if (map_get(&node->misses, address >> PAGE_SHIFT) > node->round_ns)
        return false;
    *out = (struct v8_code){0};
    if (v8_code_find(&node->functions.reader, address, out))
        return true;
    if (node->misses.count >= MISS_LIMIT) {
        map_deinit(&node->misses);
        node->misses = (struct map){0};
    }
    if (!out->address)
        map_put(&node->misses, address >> PAGE_SHIFT, node->round_ns + MISS_NS);
    return false;
}

/* V8 does not say when code came or went, so the history holds the present alone, at time 0. */
struct node_code *node_find_code(struct node_guest *node, uint64_t address) {
    struct node_code *known = (struct node_code *)code_history_find(&node->codes, address, 0);
    uint64_t round = node->functions.round;
    if (known &&
        (known->round == round || v8_code_is_current(&node->functions.reader, &known->code))) {
        known->round = round;
        return known;
    }
    if (known)
        code_entry_unload(&known->entry, 0);
    struct v8_code code;
    if (!search_code(node, address, &code))
        return NULL;
    AUTO(free) uint8_t *bytes = NEW_ARRAY(uint8_t, code.size);
    if (!runtime_read(&node->functions.reader.memory, code.address, bytes, code.size))
        return NULL;
    struct node_code *found = NEW(struct node_code);
    *found = (struct node_code){{code.address, code.size}, code, MOVE(bytes), round};
    return code_history_add(&node->codes, &found->entry) ? found : NULL;
}

uint64_t node_builtin_address(const struct node_guest *node, uint64_t address) {
    const struct range *range = range_table_find(&node->process->code, address);
    uint64_t linked;
    if (!range || range->value != node->home->index ||
        !elf_image_address_of(&node->home->file.image, address - range->begin + range->offset,
                              &linked))
        return 0;
    return linked >= node->layout.builtins_begin && linked < node->layout.builtins_end ? linked : 0;
}

static bool claims(struct guest *guest, const struct module *module, uint64_t address) {
    const struct node_guest *node = (struct node_guest *)guest;
    return module == node->home && node_builtin_address(node, address);
}

static void free_guest(struct guest *guest) {
    struct node_guest *node = (struct node_guest *)guest;
    v8_functions_deinit(&node->functions);
    code_history_deinit(&node->codes);
    map_deinit(&node->misses);
    map_deinit(&node->interpreter_returns);
    free(node);
}

static bool is_home(void *context, const struct module *module) {
    (void)context;
    return v8_is_in(&module->file.image);
}

static const struct v8_layout *layout_of(struct node_runtime *runtime, struct module *home) {
    struct v8_layout *layout = map_get_pointer(&runtime->layouts, home->index);
    if (layout)
        return layout;
    map_put_pointer(&runtime->layouts, home->index, layout = NEW(struct v8_layout));
    if (!v8_layout_read(&home->file.image, module_unwind_tables(home), layout))
        session_warn(runtime->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%s holds a build of V8 %d.%d that Attune does not know, "
                                          "so its stacks have no JavaScript functions",
                                          home->record.path, layout->major, layout->minor),
                                "use Node 20, 22 or 24, or " WAY_OUT));
    return layout;
}

static struct guest *enter(void *context, const struct process *process, struct module *home,
                           const struct range *code) {
    struct node_runtime *runtime = context;
    const struct v8_layout *layout = layout_of(runtime, home);
    if (!layout->builtins_end)
        return NULL;
    (void)code;
    uint32_t uid = getuid(), gid = getgid();
    procfs_read_owner(process->pid, &uid, &gid);
    struct node_guest *node = NEW(struct node_guest);
    *node = (struct node_guest){
        .guest = {.push = node_push, .free = free_guest, .step = node_step, .claims = claims},
        .session = runtime->session,
        .process = process,
        .access = {&runtime->policy, process->pid},
        .home = home,
        /* One for all scripts, since a function is inlined into those of others. */
        .module = managed_module(&runtime->session->walker.managed, "[JavaScript code]", uid, gid),
        .layout = *layout,
        .functions = {{access_memory(&node->access), &node->layout}},
        .codes = {release_code},
    };
    return &node->guest;
}

static void free_source(struct source *source) {
    struct node_runtime *runtime = (struct node_runtime *)source;
    map_each (layout, &runtime->layouts)
        free(layout->pointer);
    map_deinit(&runtime->layouts);
    free(runtime);
}

struct source *node_source_new(struct session *session) {
    struct node_runtime *runtime = NEW(struct node_runtime);
    *runtime = (struct node_runtime){
        {.free = free_source}, session, .policy = {session, "JavaScript functions", WAY_OUT}};
    runtimes_add(&session->walker.runtimes,
                 (struct runtime){.context = runtime, .is_home = is_home, .enter = enter});
    return &runtime->source;
}
