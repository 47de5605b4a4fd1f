/* A target may bring a glibc as old as 2.28, and does not start if a preloaded library needs more.
 * These functions moved from libdl and libpthread into libc by 2.34, and got a new version there.
 * To need their old homes would slow each exec, and a program's own loader may find the wrong ones.
 * So the linker sends our calls here, and they go on by a weak reference without a version. Where
 * the program lacks the old home, they do without. */
#include "next.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#define WEAK __attribute__((weak, visibility("default")))
#define MOVED(type, name, parameters, arguments, is_there, otherwise)                              \
    WEAK type real_##name parameters;                                                              \
    __asm__(".symver real_" #name ", " #name "@");                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters { return (is_there) ? real_##name arguments : (otherwise); }

/* What libdl itself called, in the versions of libc that had one. */
WEAK void *_dl_sym(void *handle, const char *name, void *asker);
WEAK void *_dl_vsym(void *handle, const char *name, const char *version, void *asker);
WEAK int _dl_addr(const void *address, Dl_info *info, void **map, void **symbol);
WEAK int catch_error(const char **object, char **message, bool *is_allocated,
                     void (*attempt)(void *), void *context);
WEAK void *__libc_dlopen_mode(const char *path, int mode);
WEAK int __libc_dlclose(void *handle);
__asm__(".symver catch_error, _dl_catch_error@"); /* later ones have it too, with a version */

struct search {
    void *handle;
    const char *name, *version;
    void *found;
};

static void attempt(void *context) {
    struct search *search = context;
    search->found = search->version
                        ? _dl_vsym(search->handle, search->name, search->version, attempt)
                        : _dl_sym(search->handle, search->name, attempt);
}

static void *look_up(struct search search) {
    const char *object;
    char *message = NULL;
    bool is_allocated = false;
    catch_error(&object, &message, &is_allocated, attempt, &search);
    if (is_allocated)
        free(message);
    return search.found;
}

/* Some of the others are hooks of ours, and so always there. */
#define OF_LIBDL(type, name, parameters, arguments, otherwise)                                     \
    MOVED(type, name, parameters, arguments, real_dlvsym, otherwise)

OF_LIBDL(void *, dlvsym, (void *handle, const char *name, const char *version),
         (handle, name, version), look_up((struct search){handle, name, version}))
OF_LIBDL(void *, dlsym, (void *handle, const char *name), (handle, name),
         look_up((struct search){handle, name}))
OF_LIBDL(int, dladdr, (const void *address, Dl_info *info), (address, info),
         _dl_addr(address, info, NULL, NULL))
OF_LIBDL(int, dladdr1, (const void *address, Dl_info *info, void **extra, int kind),
         (address, info, extra, kind),
         _dl_addr(address, info, kind == RTLD_DL_LINKMAP ? extra : NULL,
                  kind == RTLD_DL_SYMENT ? extra : NULL))
OF_LIBDL(void *, dlopen, (const char *path, int mode), (path, mode), __libc_dlopen_mode(path, mode))
OF_LIBDL(int, dlclose, (void *handle), (handle), __libc_dlclose(handle))
OF_LIBDL(char *, dlerror, (void), (), NULL)

void *next_lookup(const char *name, const char *version) {
    static const char *const old_homes[] = {"libpthread.so.0", "librt.so.1", "libanl.so.1", NULL};
    void *handle = RTLD_NEXT;
    for (const char *const *home = old_homes;; handle = __wrap_dlopen(*home++, RTLD_LAZY)) {
        void *found = !handle   ? NULL
                      : version ? __wrap_dlvsym(handle, name, version)
                                : __wrap_dlsym(handle, name);
        if (found || !_dl_sym || !*home)
            return found;
    }
}

static int run_once(atomic_int *once, void (*routine)(void)) {
    if (!atomic_exchange(once, 1))
        routine();
    return 0;
}

/* Our keys are there for their destructors, which a program's only thread never runs. */
#define OF_LIBPTHREAD(type, name, parameters, arguments, otherwise)                                \
    MOVED(type, name, parameters, arguments, real_pthread_key_create, otherwise)

OF_LIBPTHREAD(int, pthread_key_create, (pthread_key_t * key, void (*end)(void *)), (key, end), 0)
OF_LIBPTHREAD(int, pthread_setspecific, (pthread_key_t key, const void *value), (key, value), 0)
OF_LIBPTHREAD(void *, pthread_getspecific, (pthread_key_t key), (key), NULL)
OF_LIBPTHREAD(int, pthread_once, (pthread_once_t * once, void (*routine)(void)), (once, routine),
              run_once((atomic_int *)once, routine))
OF_LIBPTHREAD(void, pthread_testcancel, (void), (), (void)0)
OF_LIBPTHREAD(int, pthread_getcpuclockid, (pthread_t thread, clockid_t *clock), (thread, clock),
              ENOSYS)
OF_LIBPTHREAD(int, pthread_getattr_np, (pthread_t thread, pthread_attr_t *out), (thread, out),
              ENOSYS)
OF_LIBPTHREAD(int, pthread_attr_getstack,
              (const pthread_attr_t *attributes, void **begin, size_t *size),
              (attributes, begin, size), ENOSYS)

/* Whoever starts a thread needs the real thing, so it is loaded. */
#define LOADED(name, parameters, arguments)                                                        \
    OF_LIBPTHREAD(int, name, parameters, arguments,                                                \
                  ((__typeof__(real_##name) *)next_lookup(#name, NULL))arguments)

LOADED(pthread_create,
       (pthread_t * thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *with),
       (thread, attributes, routine, with))
LOADED(pthread_detach, (pthread_t thread), (thread))
LOADED(pthread_setname_np, (pthread_t thread, const char *name), (thread, name))
LOADED(pthread_sigmask, (int how, const sigset_t *set, sigset_t *old), (how, set, old))
