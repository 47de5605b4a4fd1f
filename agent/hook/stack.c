/* Takes the stack of a hook's caller, and remembers what it takes to know that stack again. */
#include "hook/hook.h"

#include "base/macros.h"
#include "stack/copy.h"

/* Copies cannot be known again, and each costs the collector a walk. So a thread pays for them with
 * time, which bounds their rate to some 20,000 a second, and has credit for a burst. */
enum { COPY_PRICE_NS = 50000, COPY_CREDIT_NS = 200000000 };

/* The stack as it was at a call. */
struct view {
    struct hook_thread *thread;
    struct hook_caller caller;
    const uint64_t *copy; /* from `caller.sp` on */
    uint64_t copy_size;
    uint64_t live_begin; /* below this the stack has been used again */
    size_t read_count;
    bool is_frugal;
    uint64_t woven_key;
};

static bool can_afford_copy(const struct hook_thread *thread) {
    return thread->copied_until_ns < hook_clock_ns() + COPY_CREDIT_NS;
}

/* `word` holds what is at the address now. */
static bool look_back(const struct view *view, uint64_t address, uint64_t *word) {
    uint64_t offset = address - view->caller.sp;
    if (offset >= view->copy_size)
        return address >= view->live_begin;
    *word = view->copy[offset / sizeof *word];
    return true;
}

static bool note_read(void *context, uint64_t address, uint64_t *word) {
    struct view *view = context;
    if (!look_back(view, address, word))
        return false;
    if (view->read_count < COUNT_OF(view->thread->reads))
        view->thread->reads[view->read_count] = (struct hook_read){address, *word};
    view->read_count++;
    return true;
}

/* From the inside out, so each word that is read lies in a frame that the ones before prove. */
static bool still_holds(const struct hook_memo *memo, const struct view *view) {
    if (memo->caller.ip != view->caller.ip || memo->caller.sp != view->caller.sp ||
        memo->woven_key != view->woven_key ||
        (memo->caller.bp && memo->caller.bp != view->caller.bp))
        return false;
    for (uint32_t i = 0; i < memo->count; i++) {
        uint64_t address = memo->caller.sp + memo->offsets[i], word;
        memcpy(&word, (const void *)address, sizeof word);
        if (!look_back(view, address, &word) || word != memo->words[i])
            return false;
    }
    return !memo->lacks_copy || !can_afford_copy(view->thread);
}

/* Whether a frame pointer, or the saved top of a realigned frame, leads to a return address. */
static bool locates_frame(uint64_t word, const uint64_t *return_places, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (return_places[i] == word + 8 || return_places[i] == word - 8)
            return true;
    return false;
}

/* Other saved registers are left out: they change, and decide nothing. False if the walk is too
 * long, or went through a signal frame. */
static bool fill_memo(struct hook_memo *memo, const struct view *view, size_t frame_count) {
    const struct hook_thread *thread = view->thread;
    if (frame_count > HOOK_CHECKED_WORDS || view->read_count > COUNT_OF(thread->reads))
        return false;
    const struct hook_read *end = thread->reads + view->read_count;
    uint64_t places[HOOK_CHECKED_WORDS];
    size_t count = 0;
    for (const struct hook_read *read = thread->reads; read < end; read++)
        if (count + 1 < frame_count &&
            cpu_plain_address(read->word) == thread->addresses[count + 1] + 1)
            places[count++] = read->address;
    memo->caller = view->caller;
    memo->caller.bp *= locates_frame(view->caller.bp, places, count);
    memo->woven_key = view->woven_key;
    memo->count = 0;
    size_t next = 0;
    for (const struct hook_read *read = thread->reads; read < end; read++) {
        if (next < count && read->address == places[next])
            next++;
        else if (!locates_frame(read->word, places, count))
            continue;
        if (memo->count == HOOK_CHECKED_WORDS || read->address - view->caller.sp > UINT32_MAX)
            return false;
        memo->offsets[memo->count] = read->address - view->caller.sp;
        memo->words[memo->count++] = read->word;
    }
    return count + 1 == frame_count;
}

static struct unwind_registers registers_of(struct hook_caller caller) {
    return (struct unwind_registers){
        .values = {[CPU_PC] = caller.ip - 1, [CPU_SP] = caller.sp, [CPU_FRAME_POINTER] = caller.bp},
        .known = 1ULL << CPU_PC | 1ULL << CPU_SP | 1ULL << CPU_FRAME_POINTER,
    };
}

static size_t most_frames(const struct view *view) {
    bool is_cut = view->is_frugal && view->thread->memo_count > HOOK_FRUGAL_WALKS;
    return !view->caller.sp ? 1 : is_cut ? HOOK_FRUGAL_FRAMES : HOOK_MAX_FRAMES;
}

static bool needs_copy(const struct view *view) {
    bool has_gap = view->caller.sp + view->copy_size < view->live_begin;
    return !has_gap && most_frames(view) == HOOK_MAX_FRAMES &&
           stack_needs_copy(&view->thread->walker, HOOK_MAX_FRAMES);
}

static void send_copy(const struct view *view, const struct unwind_registers *registers,
                      uint64_t now_ns) {
    struct hook_thread *thread = view->thread;
    size_t size = stack_send_copy(&thread->walker, &thread->writer, registers, true,
                                  bytes_of(view->copy, view->copy_size));
    thread->copied_until_ns =
        MAX(thread->copied_until_ns, now_ns) + COPY_PRICE_NS + size * STACK_COPY_BYTE_PRICE_NS;
}

static uint32_t add_stack(struct view *view, uint16_t tag) {
    struct hook_thread *thread = view->thread;
    if (!channel_is_open())
        return 0;
    uint32_t index = thread->memo_count++ % HOOK_STACK_SLOTS;
    struct unwind_registers registers = registers_of(view->caller);
    struct unwind_result result =
        stack_walk(&thread->walker, &thread->writer, &registers,
                   &(struct stack_filter){view, note_read}, thread->addresses, most_frames(view));
    struct hook_memo *memo = &thread->memos[index];
    memo->lacks_copy = needs_copy(view);
    bool is_copied = memo->lacks_copy && can_afford_copy(thread);
    /* A walk that stopped for want of a word might go on another time. */
    bool is_repeatable =
        !is_copied && (result.is_complete || !view->copy) && fill_memo(memo, view, result.count);
    bool is_sent = stack_send(&thread->walker, &thread->writer, thread->addresses, &result.count);
    struct hook_stack message = {hook_clock_ns(), index + 1, result.count, result.is_complete};
    if (is_sent && is_copied)
        send_copy(view, &registers, message.clock_ns);
    is_sent = is_sent && channel_send(&thread->writer, HOOK_STACK, &message, sizeof message);
    thread->memo_tags[index] = is_sent && is_repeatable ? tag : 0;
    return is_sent ? message.slot : 0;
}

static uint32_t find_stack(struct view *view) {
    struct hook_thread *thread = view->thread;
    view->woven_key = view->caller.sp ? stack_woven_key(&thread->walker, &thread->writer) : 0;
    uint64_t hash =
        (view->caller.ip ^ view->caller.sp << 16 ^ view->woven_key) * 0x9e3779b97f4a7c15;
    uint16_t tag = (hash >> 49 ?: 1) | (uint64_t)view->is_frugal << 15;
    uint8_t *latest = &thread->latest_memos[tag % COUNT_OF(thread->latest_memos)];
    if (thread->memo_tags[*latest] == tag && still_holds(&thread->memos[*latest], view))
        return *latest + 1;
    for (uint32_t i = 0; i < MIN(thread->memo_count, HOOK_STACK_SLOTS); i++)
        if (thread->memo_tags[i] == tag && still_holds(&thread->memos[i], view))
            return (*latest = i) + 1;
    return add_stack(view, tag);
}

uint32_t hook_stack(struct hook_thread *thread, struct hook_caller caller) {
    return find_stack(&(struct view){thread, caller});
}

uint32_t hook_frugal_stack(struct hook_thread *thread, struct hook_caller caller) {
    return find_stack(&(struct view){thread, caller, .is_frugal = true});
}

uint32_t hook_call_site(struct hook_thread *thread, uint64_t ip) {
    return hook_stack(thread, (struct hook_caller){ip});
}

uint32_t hook_kept_stack(struct hook_thread *thread, const struct hook_kept_caller *kept,
                         struct hook_caller now) {
    /* The call may have been made on a coroutine's stack, which may be gone. */
    if (kept->caller.sp / 4096 != now.sp / 4096 && !stack_is_own(&thread->walker, kept->caller.sp))
        return hook_call_site(thread, kept->caller.ip);
    return find_stack(&(struct view){thread, kept->caller, kept->words, kept->size,
                                     now.sp - CPU_TAIL_CALL_KEEPS});
}
