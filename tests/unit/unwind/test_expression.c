#include "unit.h"
#include "unwind/expression.h"

#include "base/macros.h"

#define CODE(text)                                                                                 \
    { (const uint8_t *)(text), sizeof(text) - 1 }

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    (void)context;
    *out = 0x1122334455667788;
    return address == 0x1000;
}

static bool evaluate(struct bytes program, uint64_t *out) {
    struct unwind_target target = {.read_word = read_word};
    struct frame frame = {&target,
                          {[X86_RBP] = 0x1008, [X86_RSP] = 0x2000, [X86_RIP] = 0x40102b},
                          register_bit(X86_RBP) | register_bit(X86_RSP) | register_bit(X86_RIP)};
    return expression_evaluate(program, &frame, 0x100, NULL, out);
}

TEST(operations_follow_the_standard) {
    static const struct {
        struct bytes program;
        int64_t value;
    } cases[] = {
        {CODE("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"), 0x2010}, /* a PLT's CFA */
        {CODE("\x76\x78\x06"), 0x1122334455667788},                     /* a realigned frame's */
        {CODE("\x92\x06\x78\x94\x02"), 0x7788},                         /* bregx, deref_size */
        {CODE("\x03\x01\0\0\0\0\0\0\0"), 0x101},                        /* addr */
        {CODE("\x08\xff\x09\xff\x22"), 254},                            /* const1u + const1s */
        {CODE("\x0b\xfe\xff\x0c\x05\0\0\0\x1e"), -10},                  /* const2s * const4u */
        {CODE("\x11\x79\x32\x1b"), -3},                                 /* -7 / 2 */
        {CODE("\x11\x78\x31\x26"), -4},                                 /* -8 >> 1 */
        {CODE("\x37\x33\x1d\x1f\x19\x20"), -2},                         /* ~|-(7 % 3)| */
        {CODE("\x31\x32\x16\x1c"), 1},                                  /* swap, minus */
        {CODE("\x31\x32\x34\x17\x1c\x1c"), 5},                          /* rot: 4 - (1 - 2) */
        {CODE("\x35\x36\x37\x15\x02\x23\x03"), 8},                      /* pick, plus_uconst */
        {CODE("\x11\x7f\x30\x2d"), 1},                                  /* -1 < 0 */
        {CODE("\x33\x31\x1c\x12\x28\xfa\xff"), 0},                      /* a loop with bra */
        {CODE("\x39\x2f\x01\x00\x31\x96"), 9},                          /* skip, nop */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value = 0;
        assert_true(evaluate(cases[i].program, &value));
        assert_int_equal(value, cases[i].value);
    }
}

TEST(faults_end_the_program) {
    static const struct bytes programs[] = {
        CODE(""),
        CODE("\x31\x30\x1b"),         /* division by zero */
        CODE("\x31\x22"),             /* too few operands */
        CODE("\x2f\xfd\xff"),         /* a loop without end */
        CODE("\x31\x12\x2f\xfc\xff"), /* a stack without end */
        CODE("\x31\x2f\x10\x00"),     /* a jump outside */
        CODE("\x73\x00"),             /* an unknown register */
        CODE("\x77\x00\x06"),         /* memory that is not at hand */
        CODE("\x0c\x01"),             /* half an operand */
    };
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        assert_false(evaluate(programs[i], &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_follow_the_standard),
        cmocka_unit_test(faults_end_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
