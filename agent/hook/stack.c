/* Takes the stack of a hook's caller, and remembers what it takes to know that stack again. */
#include "hook/hook.h"

#include "base/macros.h"

/* The stack as it was at a call. */
struct view {
    struct hook_thread *thread;
    struct hook_caller caller;
    const uint64_t *copy; /* from `caller.sp` on */
    uint64_t copy_size;
    uint64_t live_begin; /* below this the stack has been used again */
    size_t read_count;
    bool is_frugal;
};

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
        (memo->caller.bp && memo->caller.bp != view->caller.bp))
        return false;
    for (uint32_t i = 0; i < memo->count; i++) {
        uint64_t address = memo->caller.sp + memo->offsets[i], word;
        memcpy(&word, (const void *)address, sizeof word);
        if (!look_back(view, address, &word) || word != memo->words[i])
            return false;
    }
    return true;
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
        if (count + 1 < frame_count && read->word == thread->addresses[count + 1] + 1)
            places[count++] = read->address;
    memo->caller = view->caller;
    memo->caller.bp *= locates_frame(view->caller.bp, places, count);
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

static struct unwind_result walk(struct view *view) {
    struct hook_thread *thread = view->thread;
    struct unwind_registers registers = {
        .values = {[X86_RIP] = view->caller.ip - 1,
                   [X86_RSP] = view->caller.sp,
                   [X86_RBP] = view->caller.bp},
        .known = 1 << X86_RIP | 1 << X86_RSP | 1 << X86_RBP,
    };
    bool is_cut = view->is_frugal && thread->memo_count > HOOK_FRUGAL_WALKS;
    size_t most_frames = is_cut ? HOOK_FRUGAL_FRAMES : HOOK_MAX_FRAMES;
    return stack_walk(&thread->walker, &thread->writer, &registers,
                      &(struct stack_filter){view, note_read}, thread->addresses,
                      view->caller.sp ? most_frames : 1);
}

static uint32_t add_stack(struct view *view, uint16_t tag) {
    struct hook_thread *thread = view->thread;
    if (!channel_is_open())
        return 0;
    uint32_t index = thread->memo_count++ % HOOK_STACK_SLOTS;
    struct unwind_result result = walk(view);
    /* A walk that stopped for want of a word might go on another time. */
    bool is_repeatable =
        (result.is_complete || !view->copy) && fill_memo(&thread->memos[index], view, result.count);
    bool is_sent = stack_send(&thread->walker, &thread->writer, thread->addresses, &result.count);
    struct hook_stack message = {hook_clock_ns(), index + 1, result.count, result.is_complete};
    is_sent = is_sent && channel_send(&thread->writer, HOOK_STACK, &message, sizeof message);
    /* The same native stack can have other Python frames. */
    is_repeatable = is_repeatable && !thread->walker.has_python;
    thread->memo_tags[index] = is_sent && is_repeatable ? tag : 0;
    return is_sent ? message.slot : 0;
}

static uint32_t find_stack(struct view *view) {
    struct hook_thread *thread = view->thread;
    uint64_t hash = (view->caller.ip ^ view->caller.sp << 16) * 0x9e3779b97f4a7c15;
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
    /* A tail call leaves the return address and the frame pointer where they were. */
    return find_stack(&(struct view){thread, kept->caller, kept->words, kept->size, now.sp - 16});
}
