/* A signal can meet a frame that is half linked, so any link may lead anywhere. */
#include "unit.h"

#include "runtime/python/frames.h"

#include <string.h>

enum { FRAME_COUNT = 40, CAPACITY = 1 << 16, PART_SIZE = 512 };

static struct {
    uint8_t state[PART_SIZE], cframes[FRAME_COUNT + 1][PART_SIZE], frames[FRAME_COUNT][PART_SIZE];
} thread;
static struct python_frame found[CAPACITY];
static size_t read_count;

static bool read_thread(void *context, uint64_t address, void *out, size_t size) {
    (void)context;
    assert_true(++read_count < 20 * FRAME_COUNT);
    if (address - (uintptr_t)&thread > sizeof thread - size)
        return false;
    memcpy(out, (const void *)address, size);
    return true;
}

static void point(uint8_t *field, const void *target) { memcpy(field, &target, sizeof target); }

/* The last frame leads to `after_last`. Since 3.12 those from `first_anchor` on are the loops' own,
 * which take no room in the result, so that no capacity ends a cycle of them. */
static size_t count_frames(unsigned minor, const void *after_last, size_t first_anchor) {
    const struct python_layout *layout = python_layout_of(minor);
    memset(&thread, 0, sizeof thread);
    if (layout->thread.cframe)
        point(thread.state + layout->thread.cframe, thread.cframes[0]);
    point(layout->thread.frame ? thread.state + layout->thread.frame
                               : thread.cframes[0] + layout->cframe.current_frame,
          thread.frames[0]);
    for (size_t i = 0; i < FRAME_COUNT; i++) {
        bool is_last = i == FRAME_COUNT - 1;
        const void *last_cframe =
            after_last ? thread.cframes[0] : thread.state + layout->thread.root_cframe;
        point(thread.frames[i] + layout->frame.previous,
              is_last ? after_last : thread.frames[i + 1]);
        if (minor <= 11)
            point(thread.cframes[i] + layout->cframe.previous,
                  is_last ? last_cframe : thread.cframes[i + 1]);
        if (minor == 11)
            thread.frames[i][layout->frame.is_entry] = is_last && !after_last;
        if (minor >= 12 && i >= first_anchor)
            thread.frames[i][layout->frame.owner] = PYTHON_OWNED_BY_LOOP;
    }
    read_count = 0;
    return python_read_frames(&(struct python){layout}, &(struct runtime_memory){NULL, read_thread},
                              (uintptr_t)thread.state, found, CAPACITY);
}

TEST(a_sound_list_is_read) {
    for (unsigned minor = PYTHON_FIRST_MINOR; minor <= PYTHON_LAST_MINOR; minor++)
        assert_int_equal(count_frames(minor, NULL, FRAME_COUNT - 1), FRAME_COUNT - (minor >= 12));
}

TEST(a_cycle_is_given_up_soon) {
    for (unsigned minor = PYTHON_FIRST_MINOR; minor <= PYTHON_LAST_MINOR; minor++)
        for (size_t start = 0; start < FRAME_COUNT; start++) {
            assert_int_equal(count_frames(minor, thread.frames[start], start), 0);
            assert_int_equal(count_frames(minor, thread.frames[start], FRAME_COUNT), 0);
        }
}

TEST(a_link_to_nowhere_gives_no_frames) {
    for (unsigned minor = PYTHON_FIRST_MINOR; minor <= PYTHON_LAST_MINOR; minor++)
        assert_int_equal(count_frames(minor, &read_count, FRAME_COUNT - 1), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_list_is_read),
        cmocka_unit_test(a_cycle_is_given_up_soon),
        cmocka_unit_test(a_link_to_nowhere_gives_no_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
