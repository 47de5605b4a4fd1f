/* draw egl|gles|glx HOW FRAMES [compute|lock|sleep]: draws frames, every 20th with that hitch.
 *
 * HOW it finds the swap: `linked` (with -DLINKED), `dlsym` or `proc`. It has queries, a query
 * buffer and a pending error of its own, and fails if any of those is disturbed. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { HITCH_MS = 60, USUAL_MS = 3, SIZE = 64 };

static void *library, *display, *surface;
static void *(*find)(const char *name);

#define LOADED(name) ((__typeof__(name) *)dlsym(library, #name))
#define GL(name) ((__typeof__(name) *)find(#name))

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define BURN(milliseconds)                                                                         \
    for (double end = cpu_ms() + (milliseconds); cpu_ms() < end;)                                  \
        for (volatile int i = 0; i < 50000; i++)

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_taken;

__attribute__((noipa)) static void simulate(void) { BURN(USUAL_MS) continue; }
__attribute__((noipa)) static void rebuild_paths(void) { BURN(HITCH_MS) continue; }
__attribute__((noipa)) static int doze(void) { return usleep(HITCH_MS * 1000) + 1; }

__attribute__((noipa)) static void *load_assets(void *unused) {
    pthread_mutex_lock(&assets);
    sem_post(&is_taken);
    usleep(HITCH_MS * 1000);
    pthread_mutex_unlock(&assets);
    return unused;
}

__attribute__((noipa)) static void fetch_asset(void) {
    pthread_t loader;
    pthread_create(&loader, NULL, load_assets, NULL);
    sem_wait(&is_taken);
    pthread_mutex_lock(&assets);
    pthread_mutex_unlock(&assets);
    pthread_join(loader, NULL);
}

static void open_egl(int is_embedded) {
    library = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
    find = dlsym(library, "eglGetProcAddress");
    display = LOADED(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    assert(LOADED(eglInitialize)(display, NULL, NULL));
    LOADED(eglBindAPI)(is_embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    EGLConfig config;
    EGLint count, wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                              EGL_OPENGL_BIT | EGL_OPENGL_ES2_BIT, EGL_NONE};
    assert(LOADED(eglChooseConfig)(display, wanted, &config, 1, &count) && count == 1);
    surface = LOADED(eglCreatePbufferSurface)(
        display, config, (EGLint[]){EGL_WIDTH, SIZE, EGL_HEIGHT, SIZE, EGL_NONE});
    EGLContext context = LOADED(eglCreateContext)(
        display, config, NULL, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    assert(LOADED(eglMakeCurrent)(display, surface, surface, context));
    /* A swap that fails is no frame, and its error stays. */
    assert(!LOADED(eglSwapBuffers)(display, NULL) && LOADED(eglGetError)() == EGL_BAD_SURFACE);
}

static void open_glx(void) {
    library = dlopen("libGL.so.1", RTLD_NOW | RTLD_LOCAL);
    find = dlsym(library, "glXGetProcAddressARB");
    assert((display = LOADED(XOpenDisplay)(NULL)));
    int count, wanted[] = {GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_DOUBLEBUFFER, True, None};
    GLXFBConfig *configs = LOADED(glXChooseFBConfig)(display, 0, wanted, &count);
    GLXPbuffer buffer = LOADED(glXCreatePbuffer)(
        display, *configs, (int[]){GLX_PBUFFER_WIDTH, SIZE, GLX_PBUFFER_HEIGHT, SIZE, None});
    GLXContext context = LOADED(glXCreateNewContext)(display, *configs, GLX_RGBA_TYPE, NULL, True);
    assert(LOADED(glXMakeCurrent)(display, buffer, context));
    surface = (void *)buffer;
}

/* Names that it made up, as old programs do. */
static void use_own_queries(GLuint name) {
    GL(glBeginQuery)(GL_SAMPLES_PASSED, name);
    GL(glEndQuery)(GL_SAMPLES_PASSED);
    GLint bound;
    GL(glGetIntegerv)(GL_QUERY_BUFFER_BINDING, &bound);
    assert(name == 1 || bound == 7);
    GL(glBindBuffer)(GL_QUERY_BUFFER, 7);
}

int main(int argc, char **argv) {
    int is_glx = !strcmp(argv[1], "glx"), is_embedded = !strcmp(argv[1], "gles");
    const char *hitch = argc > 4 ? argv[4] : "",
               *name = is_glx ? "glXSwapBuffers" : "eglSwapBuffers";
    is_glx ? open_glx() : open_egl(is_embedded);
    void (*swap)(void *, void *) = strcmp(argv[2], "proc") ? dlsym(library, name) : find(name);
#ifdef LINKED
    swap = is_glx ? (void *)glXSwapBuffers : (void *)eglSwapBuffers;
#endif
    for (int frame = 1; frame <= atoi(argv[3]); frame++) {
        simulate();
        if (frame % 20 == 0 && !strcmp(hitch, "compute"))
            rebuild_paths();
        if (frame % 20 == 0 && !strcmp(hitch, "lock"))
            fetch_asset();
        if (frame % 20 == 0 && !strcmp(hitch, "sleep"))
            doze();
        GL(glClear)(GL_COLOR_BUFFER_BIT);
        if (!is_embedded)
            use_own_queries(frame);
        if (frame % 2)
            GL(glDepthFunc)(0);
        swap(display, surface);
        assert(GL(glGetError)() == (frame % 2 ? GL_INVALID_ENUM : GL_NO_ERROR));
    }
    return 0;
}
