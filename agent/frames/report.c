#include "frames/report.h"

#include "system.h"

struct presenter {
    struct frames_totals totals;
    uint64_t resumed_cpu_ns; /* its CPU clock when its last present returned */
    uint32_t depth;          /* of presents: OpenGL may be built on Vulkan */
};

const struct preloaded_library preloaded_library = {FRAMES_LIBRARY, FRAMES_VARIABLE, hook_retire};
const size_t hook_thread_size = sizeof(struct presenter);

static void send_message(enum frames_message kind, const void *payload, uint32_t size) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    channel_send(&thread->writer, kind, payload, size);
    hook_leave(thread);
}

/* NULL if the thread is not heard. */
static struct presenter *own_presenter(void) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return NULL;
    hook_leave(thread);
    return hook_thread_state(thread);
}

uint32_t report_device(enum frames_api api, const char *name, bool is_on_cpu) {
    static _Atomic uint32_t count;
    struct frames_device device = {++count, api, is_on_cpu};
    for (size_t i = 0; name[i] && i + 1 < sizeof device.name; i++)
        device.name[i] = name[i];
    send_message(FRAMES_DEVICE, &device, sizeof device);
    return device.id;
}

void report_work(struct frames_work work) { send_message(FRAMES_WORK, &work, sizeof work); }

struct frames_present report_presenting(enum frames_api api) {
    struct presenter *presenter = own_presenter();
    if (!presenter)
        return (struct frames_present){.api = api};
    if (presenter->depth++ == 0)
        presenter->totals.cpu_ns +=
            system_clock_ns(CLOCK_THREAD_CPUTIME_ID) - presenter->resumed_cpu_ns;
    return (struct frames_present){.called_ns = hook_clock_ns(), .api = api};
}

void report_presented(struct frames_present *present) {
    struct presenter *presenter = own_presenter();
    if (!presenter)
        return;
    present->returned_ns = hook_clock_ns();
    if (present->called_ns && --presenter->depth == 0) {
        presenter->resumed_cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        presenter->totals.present_ns += present->returned_ns - present->called_ns;
    }
    present->totals = presenter->totals;
}

void report_frame(const struct frames_present *present) {
    send_message(FRAMES_PRESENT, present, sizeof *present);
}

void report_image_wait(uint64_t since_ns) {
    struct presenter *presenter = own_presenter();
    if (presenter && presenter->depth == 0)
        presenter->totals.present_ns += hook_clock_ns() - since_ns;
}

void report_gpu_wait(uint64_t since_ns) {
    struct presenter *presenter = own_presenter();
    if (presenter && presenter->depth == 0)
        presenter->totals.gpu_wait_ns += hook_clock_ns() - since_ns;
}
