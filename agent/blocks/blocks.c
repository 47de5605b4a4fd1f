/* Tells the collector of every heap block and mapping as it comes and goes.
 *
 * If the collector falls behind, small blocks are left out before the channel overflows, since a
 * lost message would cast doubt on everything. Each page in which one is freed meanwhile is told
 * of once. */
#include "wire/blocks.h"
#include "allocator/allocator.h"
#include "base/macros.h"
#include "system.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>

enum { MARK_BITS = 16, REMEMBERED_PAGES = 256 };
enum { WHOLE_STACK_SIZE = 1024 }; /* reports tell smaller blocks apart by their line alone */

struct unsure_page {
    uint64_t number, phase;
};

struct blocks_thread {
    uint64_t fork_ns;
    struct unsure_page unsure_pages[REMEMBERED_PAGES];
    char path[PATH_MAX];
};

const size_t hook_thread_size = sizeof(struct blocks_thread);
const struct preloaded_library preloaded_library = {BLOCKS_LIBRARY, BLOCKS_VARIABLE, hook_retire,
                                                    .goes_first = true};

static uint64_t smallest_size;
static _Atomic uint64_t phase; /* odd while the channel is congested */

/* A free has no size. These say by the hash of an address whether such a block may have been told
 * of, and whether it may be one that is kept. */
static _Atomic bool told_marks[1 << MARK_BITS], kept_marks[1 << MARK_BITS];

static size_t mark_of(const void *block) {
    return (uint64_t)block * 0x9e3779b97f4a7c15 >> (64 - MARK_BITS);
}

static void set_mark(_Atomic bool *mark) {
    if (!atomic_load_explicit(mark, memory_order_relaxed))
        atomic_store_explicit(mark, true, memory_order_relaxed);
}

static inline void tell(struct hook_thread *thread, struct blocks_news news) {
    struct blocks_news *room = channel_reserve(&thread->writer, BLOCKS_NEWS, sizeof news);
    if (room) {
        *room = news;
        channel_commit(&thread->writer);
    }
}

static inline uint64_t current_phase(struct hook_thread *thread) {
    uint64_t seen = phase;
    if (__builtin_expect(channel_is_congested() == seen % 2, true))
        return seen;
    if (atomic_compare_exchange_strong(&phase, &seen, seen + 1) && seen % 2 == 0)
        channel_send(&thread->writer, BLOCKS_CONGESTED, "", 0);
    return phase;
}

void allocator_gave(void *block, size_t size, struct hook_caller caller) {
    struct hook_thread *thread = size >= smallest_size ? hook_enter() : NULL;
    if (!thread)
        return;
    uint64_t clock_ns = hook_clock_ns(); /* first, so that a page is unsure only later */
    if (size >= BLOCKS_KEPT_SIZE)
        set_mark(&kept_marks[mark_of(block)]);
    if (size >= BLOCKS_KEPT_SIZE || current_phase(thread) % 2 == 0) {
        if (smallest_size > 1)
            set_mark(&told_marks[mark_of(block)]);
        uint32_t stack = (size < WHOLE_STACK_SIZE ? hook_frugal_stack : hook_stack)(thread, caller);
        tell(thread, (struct blocks_news){clock_ns, (uint64_t)block, size, stack, NEWS_ALLOCATED});
    }
    hook_leave(thread);
}

static void doubt_page(struct hook_thread *thread, uint64_t address, uint64_t now_phase) {
    struct blocks_thread *own = hook_thread_state(thread);
    struct unsure_page page = {address / PAGE_SIZE, now_phase};
    struct unsure_page *known = &own->unsure_pages[page.number % REMEMBERED_PAGES];
    if (known->number != page.number || known->phase != page.phase)
        tell(thread,
             (struct blocks_news){hook_clock_ns(), address, BLOCKS_KEPT_SIZE, 0, NEWS_PAGE_UNSURE});
    *known = page;
}

struct allocator_receipt allocator_taking(void *block) {
    bool may_be_told = smallest_size <= 1 || told_marks[mark_of(block)];
    struct hook_thread *thread = may_be_told ? hook_enter() : NULL;
    if (thread) {
        uint64_t now_phase = current_phase(thread);
        if (now_phase % 2 == 0 || kept_marks[mark_of(block)])
            tell(thread,
                 (struct blocks_news){hook_clock_ns(), (uint64_t)block, .kind = NEWS_FREED});
        else
            doubt_page(thread, (uint64_t)block, now_phase);
        hook_leave(thread);
    }
    return (struct allocator_receipt){0};
}

/* A block that realloc fails to move has lost its name. */
void allocator_took(void *block, struct allocator_receipt receipt) { (void)block, (void)receipt; }
void allocator_left(void *block, struct allocator_receipt receipt) { (void)block, (void)receipt; }

static struct blocks_news news_of(enum blocks_news_kind kind, struct allocator_pages pages,
                                  uint64_t clock_ns) {
    return (struct blocks_news){clock_ns, pages.begin, pages.end - pages.begin, .kind = kind};
}

/* The length of the path, which is cut to fit; or 0. */
static size_t read_path(int fd, char path[static PATH_MAX]) {
    char link[32] = "/proc/self/fd/", *end = link + strlen(link);
    for (int rest = fd; rest >= 10; rest /= 10)
        end++;
    do
        *end-- = (char)('0' + fd % 10);
    while ((fd /= 10) > 0);
    long length = SYSTEM_CALL(readlinkat, AT_FDCWD, link, path, PATH_MAX);
    return MAX(length, 0);
}

static void tell_of_file(struct hook_thread *thread, struct blocks_news news, int fd) {
    struct blocks_thread *own = hook_thread_state(thread);
    size_t length = read_path(fd, own->path);
    struct blocks_news *room =
        channel_reserve(&thread->writer, BLOCKS_MAPPED_FILE, sizeof news + length);
    if (room) {
        *room = news;
        memcpy(room + 1, own->path, length);
        channel_commit(&thread->writer);
    }
}

void allocator_mapped(struct allocator_pages pages, int protection, int flags, int fd,
                      struct hook_caller caller) {
    (void)protection;
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    struct blocks_news news = news_of(NEWS_MAPPED, pages, hook_clock_ns());
    if (flags & MAP_ANONYMOUS) {
        news.stack = hook_stack(thread, caller);
        tell(thread, news);
    } else {
        tell_of_file(thread, news, fd);
    }
    hook_leave(thread);
}

void allocator_protected(struct allocator_pages pages, int protection, struct hook_caller caller) {
    (void)pages, (void)protection, (void)caller;
}

struct allocator_receipt allocator_moving(uint64_t address) {
    (void)address;
    return (struct allocator_receipt){{hook_is_active ? hook_clock_ns() : 0}};
}

void allocator_moved(struct allocator_pages from, struct allocator_pages to,
                     struct allocator_receipt receipt, struct hook_caller caller) {
    (void)caller;
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    tell(thread, news_of(NEWS_UNMAPPED, from, receipt.words[0]));
    if (to.end > to.begin)
        tell(thread, news_of(NEWS_REMAPPED, to, hook_clock_ns()));
    hook_leave(thread);
}

static void before_fork(void) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    struct blocks_thread *own = hook_thread_state(thread);
    own->fork_ns = hook_clock_ns();
    channel_send(&thread->writer, BLOCKS_FORKING, &own->fork_ns, sizeof own->fork_ns);
    hook_leave(thread);
}

static void begin(bool is_fork, enum allocator_obstacle obstacle) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    const struct blocks_thread *own = hook_thread_state(thread);
    struct blocks_beginning message = {is_fork ? own->fork_ns : hook_clock_ns(), is_fork, obstacle};
    channel_send(&thread->writer, BLOCKS_BEGAN, &message, sizeof message);
    hook_leave(thread);
}

static void begin_in_child(void) { begin(true, ALLOCATOR_IS_HOOKED); }

void allocator_began(enum allocator_obstacle obstacle) {
    smallest_size = MAX(hook_setting(), 1);
    begin(false, obstacle);
    if (obstacle == ALLOCATOR_IS_HOOKED)
        pthread_atfork(before_fork, NULL, begin_in_child);
}
