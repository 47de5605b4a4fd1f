/* The text of instructions, from LLVM. That is large, and comes in versions of many names, so it is
 * loaded when the first instruction is shown. Its C interface has been the same in all of them. */
#include "base/memory.h"
#include "decode/aarch64/aarch64.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>

enum { NEWEST_VERSION = 40, FIRST_WITH_ALL_FEATURES = 15, OLDEST_VERSION = 11 };

static struct {
    pthread_mutex_t lock; /* of `context` */
    void *context;        /* NULL without LLVM */
    size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t address,
                          char *text, size_t text_size);
} llvm = {PTHREAD_MUTEX_INITIALIZER};

static void start(void *library, int version) {
    enum { IMMEDIATES_IN_HEX = 2 };
    static const char *const initializers[] = {"LLVMInitializeAArch64TargetInfo",
                                               "LLVMInitializeAArch64TargetMC",
                                               "LLVMInitializeAArch64Disassembler"};
    for (size_t i = 0; i < COUNT_OF(initializers); i++) {
        void (*initialize)(void) = dlsym(library, initializers[i]);
        if (!initialize) /* it was built for other CPUs only */
            return;
        initialize();
    }
    void *(*create)(const char *triple, const char *cpu, const char *features, void *information,
                    int tag, void *describe_operand, void *find_symbol) =
        dlsym(library, "LLVMCreateDisasmCPUFeatures");
    int (*set_options)(void *context, uint64_t options) = dlsym(library, "LLVMSetDisasmOptions");
    const char *features = version >= FIRST_WITH_ALL_FEATURES
                               ? "+all"
                               : "+v8.6a,+sve2,+crypto,+sha3,+sm4,+fullfp16,+fp16fml,+rand,+mte";
    llvm.disassemble = dlsym(library, "LLVMDisasmInstruction");
    llvm.context = create("aarch64-linux-gnu", "", features, NULL, 0, NULL, NULL);
    if (llvm.context)
        set_options(llvm.context, IMMEDIATES_IN_HEX);
}

static void load(void) {
    static const char *const names[] = {"libLLVM.so.%d.1", "libLLVM-%d.so.1", "libLLVM-%d.so"};
    for (int version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
        for (size_t i = 0; i < COUNT_OF(names) && !llvm.context; i++) {
            AUTO(free) char *name = string_format(names[i], version);
            void *library = dlopen(name, RTLD_LAZY);
            if (library)
                start(library, version);
        }
    }
}

static bool has_llvm(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return llvm.context;
}

struct error *a64_check_format(void) {
    if (has_llvm())
        return NULL;
    return error_hint(error_new(ERROR_FAILED, "aarch64 instructions are shown as numbers, since "
                                              "LLVM's library is not installed"),
                      "install it, in version 11 or later: the package is llvm on Debian and "
                      "Ubuntu, and llvm-libs on Fedora and RHEL");
}

static bool disassemble(const struct instruction *instruction, char *text, size_t size) {
    pthread_mutex_lock(&llvm.lock);
    bool is_known = llvm.disassemble(llvm.context, instruction->bytes, instruction->size,
                                     instruction->address, text, size) > 0;
    pthread_mutex_unlock(&llvm.lock);
    return is_known;
}

/* LLVM gives an address as its distance from the instruction, in the last operand. */
static bool ends_with_address(const struct instruction *instruction) {
    return instruction->is_direct || a64_step_of(instruction).memory.base == SOURCE_END;
}

void a64_format(const struct isa *isa, const struct instruction *instruction, struct buffer *out) {
    (void)isa;
    char text[256];
    if (instruction->size < A64_SIZE) {
        buffer_printf(out, ".byte 0x%02x", instruction->bytes[0]);
    } else if (instruction->is_data || !has_llvm() ||
               !disassemble(instruction, text, sizeof text)) {
        buffer_printf(out, "%s 0x%08" PRIx32, instruction->is_data ? ".word" : ".inst",
                      a64_word(instruction->bytes));
    } else {
        for (char *tab = text; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        const char *begin = text + strspn(text, " ");
        if (ends_with_address(instruction))
            buffer_printf(out, "%.*s 0x%" PRIx64, (int)(strrchr(text, ' ') - begin), begin,
                          instruction->target);
        else
            buffer_append_string(out, begin);
    }
}
