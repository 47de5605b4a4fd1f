/* The hooks of GLX and EGL. Their handles are all of a pointer's size, which spares their headers.
 */
#include "frames/gl_timer.h"
#include "frames/lookup.h"
#include "system.h"

/* One of the two, in one library. */
struct binding {
    void *(*_Atomic current_context)(void);
    gl_finder *_Atomic find;
};

/* A swap that another one makes is no frame of its own. */
static _Thread_local bool is_swapping __attribute__((tls_model("initial-exec")));

struct swap {
    bool is_frame;
    struct gl_timer *timer;
    struct frames_present present;
};

static struct swap begin_swap(const struct original *original, struct binding *binding,
                              bool is_egl) {
    if (is_swapping || !report_is_wanted())
        return (struct swap){0};
    is_swapping = true;
    int saved_errno = errno;
    if (!binding->find) {
        binding->current_context =
            lookup_beside(original, is_egl ? "eglGetCurrentContext" : "glXGetCurrentContext");
        binding->find =
            lookup_beside(original, is_egl ? "eglGetProcAddress" : "glXGetProcAddressARB");
    }
    struct swap swap = {true, NULL, report_presenting(FRAMES_OPENGL)};
    void *context = binding->current_context && binding->find ? binding->current_context() : NULL;
    swap.timer = gl_timer_end_frame(context, binding->find, &swap.present);
    errno = saved_errno;
    return swap;
}

/* It makes no call to EGL, which would clear the error of the swap. */
static void end_swap(struct swap *swap, void *surface, bool has_succeeded) {
    if (!swap->is_frame)
        return;
    int saved_errno = errno;
    report_presented(&swap->present);
    swap->present.surface = (uintptr_t)surface;
    if (has_succeeded)
        report_frame(&swap->present);
    if (swap->timer && has_succeeded)
        gl_timer_begin_frame(swap->timer);
    is_swapping = false;
    errno = saved_errno;
}

/* Each of these is the body of some hooks. */

static void swap_glx(const struct original *original, struct binding *binding, void *display,
                     void *drawable) {
    struct swap swap = begin_swap(original, binding, false);
    ((void (*)(void *, void *))original->function)(display, drawable);
    end_swap(&swap, drawable, true);
}

static unsigned swap_egl(const struct original *original, struct binding *binding, void *display,
                         void *surface) {
    struct swap swap = begin_swap(original, binding, true);
    unsigned result = ((unsigned (*)(void *, void *))original->function)(display, surface);
    end_swap(&swap, surface, result);
    return result;
}

static unsigned swap_damage(const struct original *original, struct binding *binding, void *display,
                            void *surface, const int *rectangles, int count) {
    struct swap swap = begin_swap(original, binding, true);
    unsigned result = ((unsigned (*)(void *, void *, const int *, int))original->function)(
        display, surface, rectangles, count);
    end_swap(&swap, surface, result);
    return result;
}

static void destroy_glx(const struct original *original, struct binding *binding, void *display,
                        void *context) {
    (void)binding;
    gl_timer_forget(context);
    ((void (*)(void *, void *))original->function)(display, context);
}

static unsigned destroy_egl(const struct original *original, struct binding *binding, void *display,
                            void *context) {
    (void)binding;
    gl_timer_forget(context);
    return ((unsigned (*)(void *, void *))original->function)(display, context);
}

static void *find_function(const struct original *original, struct binding *binding,
                           const char *name) {
    (void)binding;
    return lookup_substitute(name, ((gl_finder *)original->function)(name));
}

#define COPY(copy, type, name, parameters, body, ...)                                              \
    static type name##_##copy parameters {                                                         \
        static struct binding binding;                                                             \
        const struct original *original = lookup_original(&entry_##name, copy);                    \
        return original->function ? body(original, &binding, __VA_ARGS__) : (type)0;               \
    }

#define HOOK(type, name, ...)                                                                      \
    static struct entry_point entry_##name;                                                        \
    COPY(0, type, name, __VA_ARGS__)                                                               \
    COPY(1, type, name, __VA_ARGS__)                                                               \
    COPY(2, type, name, __VA_ARGS__)                                                               \
    COPY(3, type, name, __VA_ARGS__)                                                               \
    static struct entry_point entry_##name = {#name, {name##_0, name##_1, name##_2, name##_3}}

#define EXPORTED_HOOK(type, name, ...)                                                             \
    HOOK(type, name, __VA_ARGS__);                                                                 \
    EXPORTED __typeof__(name##_0) name __attribute__((alias(#name "_0")))

EXPORTED_HOOK(void, glXSwapBuffers, (void *a, void *b), swap_glx, a, b);
EXPORTED_HOOK(void, glXDestroyContext, (void *a, void *b), destroy_glx, a, b);
EXPORTED_HOOK(void *, glXGetProcAddress, (const char *a), find_function, a);
EXPORTED_HOOK(void *, glXGetProcAddressARB, (const char *a), find_function, a);
EXPORTED_HOOK(unsigned, eglSwapBuffers, (void *a, void *b), swap_egl, a, b);
EXPORTED_HOOK(unsigned, eglDestroyContext, (void *a, void *b), destroy_egl, a, b);
EXPORTED_HOOK(void *, eglGetProcAddress, (const char *a), find_function, a);
HOOK(unsigned, eglSwapBuffersWithDamageKHR, (void *a, void *b, const int *c, int d), swap_damage, a,
     b, c, d);
HOOK(unsigned, eglSwapBuffersWithDamageEXT, (void *a, void *b, const int *c, int d), swap_damage, a,
     b, c, d);

struct entry_point *const entry_points[] = {
    &entry_glXSwapBuffers,
    &entry_glXDestroyContext,
    &entry_glXGetProcAddress,
    &entry_glXGetProcAddressARB,
    &entry_eglSwapBuffers,
    &entry_eglDestroyContext,
    &entry_eglGetProcAddress,
    &entry_eglSwapBuffersWithDamageKHR,
    &entry_eglSwapBuffersWithDamageEXT,
    NULL,
};
