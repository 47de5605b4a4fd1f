/* Plays a target that has the sampler and one other library, against the collector's own sources.
 * The first byte of an input picks that library. The rest are messages, rounds of the collector,
 * execs, and stray writes into the shared memory, as a faulty program makes them. */
#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/agent/locks.h"
#include "collect/agent/timers.h"
#include "collect/frames/source.h"
#include "collect/gpu/opencl.h"
#include "collect/heap/source.h"
#include "collect/io/source.h"
#include "collect/itt/source.h"
#include "collect/memory/source.h"
#include "collect/mpi/source.h"
#include "collect/openmp/source.h"
#include "collect/waits/waits.h"
#include "fuzz.h"
#include "messages.h"
#include "trace/reader.h"
#include "wire/sampler.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { BLOCK_COUNT = 16, THREAD_COUNT = 4 };
enum { PAST_ALL_IDS = 1 << 22 }; /* the collector looks at the threads that it is told of */

struct channel {
    struct wire_hello hello;
    struct sockaddr_un address;
    socklen_t address_size;
    struct wire_header *header;
    uint32_t open_blocks[THREAD_COUNT];
};

struct play {
    struct session session;
    VECTOR(struct source *) sources;
    struct channel channels[2]; /* the sampler's, and the other's */
    struct speaker speaker;
};

/* The linker puts this in place of the function that stores a library and tries to load it. */
struct error *__wrap_library_place_for_preload(const char *name, struct bytes bytes, char **entry);
struct error *__wrap_library_place_for_preload(const char *name, struct bytes bytes, char **entry) {
    (void)bytes;
    *entry = string_copy(name);
    return NULL;
}

static struct source *open_library(struct session *session, enum library library,
                                   const struct collect_options *options, struct target *target) {
    struct source *source = NULL;
    if (library == LIBRARY_GPU || library == LIBRARY_FRAMES)
        check_ok((library == LIBRARY_GPU ? opencl_source_open : frames_source_open)(session, target,
                                                                                    &source));
    return library == LIBRARY_HEAP     ? heap_source_open(session, options, target)
           : library == LIBRARY_BLOCKS ? memory_source_open(session, options, target)
           : library == LIBRARY_IO     ? io_source_open(session, target, true)
           : library == LIBRARY_OPENMP ? openmp_source_open(session, target)
           : library == LIBRARY_MPI    ? mpi_source_open(session, target)
           : library == LIBRARY_ITT    ? itt_source_open(session, target, true)
                                       : source ?: locks_source_open(session, target);
}

/* From the variables that a launched target would get. */
static void find_address(int gate_fd, struct channel *channel) {
    char variable[4096];
    *channel = (struct channel){{WIRE_VERSION, getpid()}, {AF_UNIX}};
    while (recv(gate_fd, variable, sizeof variable, MSG_DONTWAIT) > 0)
        if (sscanf(variable, "ATTUNE_%*[A-Z]=%32c:%*[0-9]:%64s", channel->hello.token,
                   channel->address.sun_path + 1) == 2)
            channel->address_size =
                offsetof(struct sockaddr_un, sun_path) + 1 + strlen(channel->address.sun_path + 1);
    check(channel->address_size > 0);
}

static void disconnect(struct channel *channel) {
    if (channel->header)
        munmap(channel->header, BLOCK_COUNT * WIRE_BLOCK_SIZE);
    memset(channel->open_blocks, 0, sizeof channel->open_blocks);
}

static void connect_anew(struct channel *channel) {
    disconnect(channel);
    AUTO(fd) int memory_fd = memfd_create("channel", MFD_CLOEXEC);
    check(ftruncate(memory_fd, BLOCK_COUNT * WIRE_BLOCK_SIZE) == 0);
    channel->header =
        mmap(NULL, BLOCK_COUNT * WIRE_BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof memory_fd)];
    } control = {{CMSG_LEN(sizeof memory_fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &memory_fd, sizeof memory_fd);
    struct msghdr message = {.msg_iov = &(struct iovec){&channel->hello, sizeof channel->hello},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    AUTO(fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    check(connect(fd, (struct sockaddr *)&channel->address, channel->address_size) == 0);
    check(sendmsg(fd, &message, 0) > 0);
}

static struct wire_block *block_at(const struct channel *channel, uint32_t index) {
    return (struct wire_block *)channel->header + index;
}

static void write_messages(struct channel *channel, uint32_t thread, struct bytes messages) {
    uint32_t *index = &channel->open_blocks[thread];
    struct wire_block *block = block_at(channel, *index);
    if (*index == 0 || block->size > sizeof block->messages / 8) {
        if (*index > 0)
            block->is_sealed = true;
        *index = __builtin_ctzll((~channel->header->claimed[0] & ~1ULL) | 1 << BLOCK_COUNT);
        *index %= BLOCK_COUNT;
        if (*index == 0)
            return;
        channel->header->claimed[0] |= 1 << *index;
        block = block_at(channel, *index);
        block->size = 0;
        block->tid = thread ? PAST_ALL_IDS + thread : (uint32_t)getpid();
        block->sequence = ++channel->header->claim_count;
    }
    memcpy(block->messages + block->size, messages.data, messages.size);
    block->size += messages.size;
}

static void say(struct play *play, enum library library, uint32_t thread) {
    AUTO(buffer) struct buffer messages = {0};
    speaker_say(&play->speaker, library, &messages);
    write_messages(&play->channels[library != LIBRARY_SAMPLER], thread, buffer_bytes(&messages));
}

static void begin_threads(struct play *play) {
    struct {
        struct wire_message begin;
        struct sampler_thread thread;
        struct wire_message map;
        uint32_t module[sizeof(struct stack_module) / sizeof(uint32_t)];
    } messages = {{SAMPLER_THREAD_BEGIN, sizeof messages.thread},
                  {play->speaker.clock_ns, .name = "app"},
                  {STACK_MODULE, sizeof messages.module},
                  {1}};
    for (uint32_t thread = 0; thread < THREAD_COUNT; thread++)
        write_messages(&play->channels[0], thread, bytes_of(&messages, sizeof messages));
}

static void run_round(struct play *play, bool settles) {
    vector_each (source, &play->sources)
        if ((*source)->gather)
            (*source)->gather(*source);
    vector_each (source, &play->sources)
        (*source)->drain(*source);
    play->session.steered_ns = play->speaker.clock_ns;
    if (play->session.waits)
        waits_advance(play->session.waits, play->speaker.clock_ns - SESSION_LATENESS_NS);
    if (!settles)
        return;
    vector_each (source, &play->sources)
        (*source)->settle(*source);
    if (play->session.waits)
        waits_settle(play->session.waits, play->speaker.clock_ns - SESSION_LATENESS_NS);
    recorder_seal(&play->session.recorder, play->speaker.clock_ns - SESSION_LATENESS_NS);
}

/* Into the header, its counters, or the start of a block. */
static void write_astray(struct channel *channel, struct cursor *input) {
    uint8_t place = cursor_u8(input) % 8;
    uint8_t *start =
        place == 7 ? (uint8_t *)channel->header->counters : (uint8_t *)block_at(channel, place);
    uint8_t offset = cursor_u8(input);
    uint32_t tid = block_at(channel, place)->tid;
    cursor_copy(input, start + offset, 1 + cursor_u8(input) % 8);
    if (place > 0)
        block_at(channel, place)->tid = tid;
}

static void act(struct play *play, enum library library) {
    struct cursor *input = &play->speaker.input;
    uint8_t byte = cursor_u8(input);
    if (byte < 224) {
        say(play, byte < 192 ? library : LIBRARY_SAMPLER, byte % THREAD_COUNT);
    } else if (byte < 248) {
        run_round(play, byte & 1);
    } else if (byte < 254) {
        write_astray(&play->channels[byte & 1], input);
    } else {
        connect_anew(&play->channels[byte & 1]);
        if (!(byte & 1))
            begin_threads(play);
    }
}

static void open_sources(struct play *play, enum library library, uint8_t flags,
                         struct collect_options *options, struct target *target) {
    int gate[2];
    check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) == 0);
    *target = (struct target){TARGET_LAUNCHED, getpid(), "/nowhere/app", .gate_fd = gate[0]};
    *options = (struct collect_options){
        .allows_agent = true,
        .sampling = {.interval_ns = NS_PER_MS,
                     .with_stacks = true,
                     .focus = library == LIBRARY_BLOCKS ? FOCUS_SNAPSHOT : FOCUS_TIME,
                     .names_heap_blocks = true,
                     .records_all_blocks = flags & 1}};
    struct source *sampler;
    check_ok(timer_source_open(&play->session, &options->sampling, target,
                               &(struct error){.hint = ""}, &sampler));
    vector_push(&play->sources, sampler);
    find_address(gate[1], &play->channels[0]);
    vector_push(&play->sources, open_library(&play->session, library, options, target));
    find_address(gate[1], &play->channels[1]);
    close(gate[0]);
    close(gate[1]);
    free(target->preloaded);
}

static void check_trace(struct trace_writer *writer) {
    AUTO(buffer) struct buffer file = {0};
    trace_writer_flush(writer, &file);
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    check_ok(trace_reader_new(buffer_bytes(&file), "", TRACE_EVERYTHING, &reader));
    for (struct record record; trace_reader_next(reader, &record);)
        continue;
    check(trace_reader_damage(reader).damaged_bytes == 0);
}

static void finish(struct play *play) {
    struct session *session = &play->session;
    vector_each (source, &play->sources)
        (*source)->stop(*source);
    vector_each (source, &play->sources)
        (*source)->free(*source);
    vector_deinit(&play->sources);
    if (session->waits)
        waits_end(session->waits, clock_now_ns());
    recorder_seal(&session->recorder, clock_now_ns());
    check_trace(session->recorder.writer);
    if (session->waits)
        waits_free(session->waits);
    vector_deinit(&session->taps);
    walker_deinit(&session->walker);
    tasks_deinit(&session->tasks);
    modules_deinit(&session->modules);
    recorder_deinit(&session->recorder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct play play = {.speaker = {cursor_over(bytes_of(data, size)), clock_now_ns() - NS_PER_S}};
    uint8_t first = cursor_u8(&play.speaker.input), flags = first / LIBRARY_COUNT;
    enum library library = first % LIBRARY_COUNT;
    struct session *session = &play.session;
    struct collect_options options;
    *session =
        (struct session){.tasks = {&session->recorder, &session->modules, .is_offline = true},
                         .selection = &options.selection,
                         .epoll_fd = -1};
    recorder_init(&session->recorder, -1, "trace");
    session->recorder.holds_samples = true;
    session->recorder.origin_ns = play.speaker.clock_ns;
    modules_init(&session->modules, &session->recorder);
    walker_init(&session->walker, &session->recorder, &session->modules);
    if (library <= LIBRARY_LOCKS || flags & 2)
        session->waits = waits_new(&session->recorder, &session->tasks);
    struct target target;
    open_sources(&play, library, flags, &options, &target);
    connect_anew(&play.channels[0]);
    connect_anew(&play.channels[1]);
    begin_threads(&play);
    while (cursor_left(&play.speaker.input) > 0)
        act(&play, library);
    run_round(&play, true);
    finish(&play);
    disconnect(&play.channels[0]);
    disconnect(&play.channels[1]);
    return 0;
}
