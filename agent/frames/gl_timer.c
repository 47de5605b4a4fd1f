#include "frames/gl_timer.h"

#include "base/macros.h"

enum {
    GL_LIST_INDEX = 0x0b33,
    GL_RENDERER = 0x1f01,
    GL_VERSION = 0x1f02,
    GL_EXTENSIONS = 0x1f03,
    GL_NUM_EXTENSIONS = 0x821d,
    GL_QUERY_COUNTER_BITS = 0x8864,
    GL_QUERY_RESULT = 0x8866,
    GL_QUERY_RESULT_AVAILABLE = 0x8867,
    GL_TIMESTAMP = 0x8e28,
    GL_CONTEXT_PROFILE_MASK = 0x9126,
    GL_QUERY_BUFFER = 0x9192,
    GL_QUERY_BUFFER_BINDING = 0x9193,
    GL_CONTEXT_COMPATIBILITY_PROFILE_BIT = 2,
};

enum {
    MAX_CONTEXTS = 256,
    SPAN_COUNT = 8, /* of frames in flight */
    /* Old programs make up their queries' names, from 1 on, so ours lie beyond these. */
    SPARED_NAME_COUNT = 2048,
};

struct gl_functions {
    const char *(*GetString)(unsigned name);
    const char *(*GetStringi)(unsigned name, unsigned index);
    void (*GetIntegerv)(unsigned name, int *out);
    void (*BindBuffer)(unsigned target, unsigned buffer);
    void (*GenQueries)(int count, unsigned *out);
    void (*DeleteQueries)(int count, const unsigned *queries);
    unsigned char (*IsQuery)(unsigned query);
    void (*QueryCounter)(unsigned query, unsigned target);
    void (*GetQueryiv)(unsigned target, unsigned name, int *out);
    void (*GetQueryObjectui64v)(unsigned query, unsigned name, uint64_t *out);
};

struct span {
    uint64_t number, begun_ns, ended_ns;
};

/* Only the thread in which the context is current uses it. */
struct gl_timer {
    void *_Atomic context;
    const char *version; /* the context's own string */
    struct gl_functions gl;
    uint32_t device;
    enum frame_timing timing;
    atomic_bool is_known;
    bool has_query_buffers, has_lists, is_in_span;
    uint64_t mask; /* of the bits that a timestamp has */
    uint64_t swap_count, ended_count, read_count;
    unsigned queries[SPAN_COUNT][2];
    struct span spans[SPAN_COUNT];
};

static struct gl_timer timers[MAX_CONTEXTS];

static bool starts_with(const char *text, const char *start) {
    return strlen(text) >= strlen(start) && memcmp(text, start, strlen(start)) == 0;
}

static int get_integer(const struct gl_timer *timer, unsigned name) {
    int value = 0;
    timer->gl.GetIntegerv(name, &value);
    return value;
}

static bool has_extension(const struct gl_timer *timer, const char *name) {
    for (int i = get_integer(timer, GL_NUM_EXTENSIONS); i-- > 0;)
        if (starts_with(timer->gl.GetStringi(GL_EXTENSIONS, i) ?: "", name))
            return true;
    return false;
}

static bool find_functions(struct gl_functions *gl, gl_finder *find, bool is_embedded) {
#define FIND(name) (gl->name = find("gl" #name))
#define FIND_OF_QUERIES(name) (gl->name = find(is_embedded ? "gl" #name "EXT" : "gl" #name))
    return FIND(GetStringi) && FIND(GetIntegerv) && FIND(BindBuffer) &&
           FIND_OF_QUERIES(GenQueries) && FIND_OF_QUERIES(DeleteQueries) &&
           FIND_OF_QUERIES(IsQuery) && FIND_OF_QUERIES(QueryCounter) &&
           FIND_OF_QUERIES(GetQueryiv) && FIND_OF_QUERIES(GetQueryObjectui64v);
}

/* Takes OpenGL 3.3, or OpenGL ES 3 with the extension. */
static bool prepare_queries(struct gl_timer *timer, gl_finder *find) {
    const char *text = timer->version ?: "";
    bool is_embedded = starts_with(text, "OpenGL ES ");
    text += is_embedded ? strlen("OpenGL ES ") : 0;
    int version = strlen(text) >= 3 && text[1] == '.' ? (text[0] - '0') * 10 + text[2] - '0' : 0;
    if (version < (is_embedded ? 30 : 33) || !find_functions(&timer->gl, find, is_embedded) ||
        (is_embedded && !has_extension(timer, "GL_EXT_disjoint_timer_query")))
        return false;
    int bits = 0;
    timer->gl.GetQueryiv(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
    if (bits <= 0)
        return false;
    timer->mask = UINT64_MAX >> (64 - MIN(bits, 64));
    timer->has_query_buffers = has_extension(timer, "GL_ARB_query_buffer_object") ||
                               has_extension(timer, "GL_AMD_query_buffer_object") || version >= 44;
    /* NVIDIA's driver names no profile if the program asked for no version. */
    timer->has_lists = !is_embedded && (get_integer(timer, GL_CONTEXT_PROFILE_MASK) &
                                            GL_CONTEXT_COMPATIBILITY_PROFILE_BIT ||
                                        has_extension(timer, "GL_ARB_compatibility"));
    unsigned spared[SPARED_NAME_COUNT];
    if (timer->has_lists)
        timer->gl.GenQueries(SPARED_NAME_COUNT, spared);
    timer->gl.GenQueries(2 * SPAN_COUNT, *timer->queries);
    if (timer->has_lists)
        timer->gl.DeleteQueries(SPARED_NAME_COUNT, spared);
    return true;
}

static void meet_context(struct gl_timer *timer, gl_finder *find) {
    timer->is_known = true;
    timer->is_in_span = false;
    timer->swap_count = timer->ended_count = timer->read_count = 0;
    timer->version = timer->gl.GetString(GL_VERSION);
    const char *renderer = timer->gl.GetString(GL_RENDERER) ?: "";
    /* These take a timestamp as the command is queued, and draw later. */
    bool is_software = starts_with(renderer, "llvmpipe") || starts_with(renderer, "softpipe");
    timer->device = report_device(FRAMES_OPENGL, renderer, is_software);
    timer->timing = is_software                    ? FRAME_MEANINGLESS
                    : prepare_queries(timer, find) ? FRAME_SPAN
                                                   : FRAME_NO_TIMESTAMPS;
}

/* eglTerminate ends contexts too, and a new one may get the handle of an old one. */
static bool is_same_context(const struct gl_timer *timer) {
    bool has_queries = timer->ended_count > 0 || timer->is_in_span;
    return timer->is_known && timer->gl.GetString(GL_VERSION) == timer->version &&
           (!has_queries || timer->gl.IsQuery(timer->queries[0][0]));
}

static struct gl_timer *find_timer(void *context, gl_finder *find) {
    for (struct gl_timer *timer = timers; context && timer < timers + MAX_CONTEXTS; timer++) {
        void *owner = NULL;
        if (!atomic_compare_exchange_strong(&timer->context, &owner, context) && owner != context)
            continue;
        if (!timer->is_known && !(timer->gl.GetString = find("glGetString")))
            return NULL;
        if (!is_same_context(timer))
            meet_context(timer, find);
        return timer;
    }
    return NULL;
}

void gl_timer_forget(void *context) {
    for (struct gl_timer *timer = timers; timer < timers + MAX_CONTEXTS && timer->context; timer++)
        if (timer->context == context)
            timer->is_known = false;
}

/* 0 if the context is lost. */
static uint64_t read_query(const struct gl_timer *timer, unsigned query, unsigned name) {
    uint64_t value = 0;
    timer->gl.GetQueryObjectui64v(query, name, &value);
    return value;
}

static void read_spans(struct gl_timer *timer) {
    /* While a buffer is bound, results go there. */
    int buffer = timer->has_query_buffers ? get_integer(timer, GL_QUERY_BUFFER_BINDING) : 0;
    if (buffer)
        timer->gl.BindBuffer(GL_QUERY_BUFFER, 0);
    for (; timer->read_count < timer->ended_count; timer->read_count++) {
        const unsigned *queries = timer->queries[timer->read_count % SPAN_COUNT];
        const struct span *span = &timer->spans[timer->read_count % SPAN_COUNT];
        if (!read_query(timer, queries[1], GL_QUERY_RESULT_AVAILABLE))
            break;
        uint64_t begin_ns = read_query(timer, queries[0], GL_QUERY_RESULT);
        uint64_t end_ns = read_query(timer, queries[1], GL_QUERY_RESULT);
        uint64_t duration_ns = (end_ns - begin_ns) & timer->mask;
        uint64_t earliest_ns = span->ended_ns - MIN(duration_ns, span->ended_ns - span->begun_ns);
        if (begin_ns && end_ns)
            report_work((struct frames_work){span->number, begin_ns, duration_ns, earliest_ns,
                                             hook_clock_ns(), timer->device});
    }
    if (buffer)
        timer->gl.BindBuffer(GL_QUERY_BUFFER, buffer);
}

struct gl_timer *gl_timer_end_frame(void *context, gl_finder *find,
                                    struct frames_present *present) {
    struct gl_timer *timer = find_timer(context, find);
    if (!timer)
        return NULL;
    present->device = timer->device;
    present->timing = timer->timing;
    present->work_count = ++timer->swap_count;
    /* A timestamp would become a part of the display list that is being compiled. */
    if (timer->timing != FRAME_SPAN || (timer->has_lists && get_integer(timer, GL_LIST_INDEX)))
        return NULL;
    read_spans(timer);
    size_t index = timer->ended_count % SPAN_COUNT;
    if (timer->is_in_span && timer->spans[index].number == timer->swap_count) {
        timer->spans[index].ended_ns = hook_clock_ns();
        timer->gl.QueryCounter(timer->queries[index][1], GL_TIMESTAMP);
        timer->ended_count++;
    }
    timer->is_in_span = false;
    return timer;
}

void gl_timer_begin_frame(struct gl_timer *timer) {
    if (timer->ended_count - timer->read_count == SPAN_COUNT)
        return;
    size_t index = timer->ended_count % SPAN_COUNT;
    timer->spans[index] = (struct span){timer->swap_count + 1, hook_clock_ns()};
    timer->gl.QueryCounter(timer->queries[index][0], GL_TIMESTAMP);
    timer->is_in_span = true;
}
