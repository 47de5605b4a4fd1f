/* The hooks of C++'s new and delete. libstdc++'s would reach those of malloc and free, but an
 * allocator such as jemalloc has its own, which do not.
 *
 * Every form has at most three arguments, each in a register, so all have one type here. */
#include "allocator/gate.h"

#include "base/macros.h"

#include <dlfcn.h>
#include <unwind.h>

typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

enum { IS_ALIGNED = 1, NEVER_THROWS = 2 };

#define NEW_FORMS(X)                                                                               \
    X(_Znwm, 0)                                                                                    \
    X(_Znam, 0)                                                                                    \
    X(_ZnwmRKSt9nothrow_t, NEVER_THROWS)                                                           \
    X(_ZnamRKSt9nothrow_t, NEVER_THROWS)                                                           \
    X(_ZnwmSt11align_val_t, IS_ALIGNED)                                                            \
    X(_ZnamSt11align_val_t, IS_ALIGNED)                                                            \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, IS_ALIGNED | NEVER_THROWS)                               \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, IS_ALIGNED | NEVER_THROWS)

#define DELETE_FORMS(X)                                                                            \
    X(_ZdlPv, 0)                                                                                   \
    X(_ZdaPv, 0)                                                                                   \
    X(_ZdlPvm, 0)                                                                                  \
    X(_ZdaPvm, 0)                                                                                  \
    X(_ZdlPvRKSt9nothrow_t, 0)                                                                     \
    X(_ZdaPvRKSt9nothrow_t, 0)                                                                     \
    X(_ZdlPvSt11align_val_t, 0)                                                                    \
    X(_ZdaPvSt11align_val_t, 0)                                                                    \
    X(_ZdlPvmSt11align_val_t, 0)                                                                   \
    X(_ZdaPvmSt11align_val_t, 0)                                                                   \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, 0)                                                      \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, 0)

#define INDEX(name, flags) FORM##name,
enum form_index { NEW_FORMS(INDEX) DELETE_FORMS(INDEX) FORM_COUNT };

#define FORM(name, flags) {#name, flags},
static struct form {
    const char *name;
    unsigned flags;
    operator_function *next; /* NULL if the program started without a C++ library */
} forms[] = {NEW_FORMS(FORM) DELETE_FORMS(FORM)};

static atomic_bool is_prepared;
/* Its blocks and those of the forms that it leaves to us would not pair up, so malloc's count. */
static bool program_has_own;

void operators_prepare(void) {
    if (is_prepared)
        return;
    for (struct form *form = forms; form < forms + FORM_COUNT; form++) {
        form->next = dlsym(RTLD_NEXT, form->name);
        if (form == &forms[FORM_Znwm] || form == &forms[FORM_ZnwmSt11align_val_t])
            program_has_own |=
                gate_module_of(dlsym(RTLD_DEFAULT, form->name)) != gate_module_of(forms);
    }
    /* The program must not find our error there. The second call frees its text. */
    dlerror(), dlerror();
    is_prepared = true;
}

/* A library that dlopen loaded has its C++ library where RTLD_NEXT does not look. That is needed
 * only when memory has run out, to call the new-handler and to throw. */
static void *new_without_library(const struct form *form, const void *return_address, size_t size,
                                 uintptr_t second, uintptr_t third) {
    void *block = NULL;
    if (!(form->flags & IS_ALIGNED))
        block = malloc(size ?: 1);
    else if (posix_memalign(&block, MAX(second, sizeof(void *)), size ?: 1) != 0)
        block = NULL;
    if (block)
        return block;
    /* One form may jump to another, which then seems to be called from here. */
    static _Thread_local const void *asker __attribute__((tls_model("initial-exec")));
    if (gate_module_of(return_address) != gate_module_of(forms))
        asker = return_address;
    Dl_info caller;
    void *library =
        dladdr(asker, &caller) ? dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    operator_function *function = dlsym(library ?: RTLD_NEXT, form->name);
    if (library)
        dlclose(library);
    if (function && gate_module_of(function) != gate_module_of(forms))
        return function(size, second, third);
    if (!(form->flags & NEVER_THROWS))
        abort();
    return NULL;
}

static inline void *pass_on_new(const struct form *form, const void *return_address, size_t size,
                                uintptr_t second, uintptr_t third) {
    return form->next ? form->next(size, second, third)
                      : new_without_library(form, return_address, size, second, third);
}

/* The unwinder calls it as an exception passes. A cleanup in C would need libgcc_s. */
__attribute__((used)) static _Unwind_Reason_Code leave_on_exception(int version,
                                                                    _Unwind_Action actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        gate_leave();
    return _URC_CONTINUE_UNWIND;
}

__attribute__((noinline)) static void *new_inside(const struct form *form, size_t size,
                                                  uintptr_t second, uintptr_t third,
                                                  struct hook_caller caller) {
    __asm__(".cfi_personality 0x1b, leave_on_exception"); /* as a 32-bit relative address */
    void *block = pass_on_new(form, (const void *)caller.ip, size, second, third);
    if (block)
        allocator_gave(block, size, caller);
    gate_leave();
    return block;
}

static inline bool should_report(const void *return_address) {
    if (__builtin_expect(gate_is_open(return_address), true))
        return !program_has_own;
    operators_prepare();
    return false;
}

#define DEFINE_NEW(name, flags)                                                                    \
    EXPORTED operator_function name;                                                               \
    void *name(uintptr_t size, uintptr_t second, uintptr_t third) {                                \
        const void *from = __builtin_return_address(0);                                            \
        if (!should_report(from) || !gate_enter(from))                                             \
            return pass_on_new(&forms[FORM##name], from, size, second, third);                     \
        return new_inside(&forms[FORM##name], size, second, third, HOOK_CALLER);                   \
    }
NEW_FORMS(DEFINE_NEW)

static void *delete (const struct form *form, uintptr_t block, uintptr_t second, uintptr_t third) {
    bool is_reported = should_report(NULL) && block;
    if (!form->next) {
        free((void *)block);
        return NULL;
    }
    if (!is_reported)
        return form->next(block, second, third);
    uintptr_t outer_frame = gate_enter_to_free((void *)block);
    form->next(block, second, third);
    gate_leave_after_free(outer_frame);
    return NULL;
}

#define DEFINE_DELETE(name, flags)                                                                 \
    EXPORTED operator_function name;                                                               \
    void *name(uintptr_t block, uintptr_t second, uintptr_t third) {                               \
        return delete (&forms[FORM##name], block, second, third);                                  \
    }
DELETE_FORMS(DEFINE_DELETE)
