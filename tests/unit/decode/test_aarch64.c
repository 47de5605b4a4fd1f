/* Compares what we read from random aarch64 instructions with what LLVM's text says of them. */
#include "base/memory.h"
#include "decode/aarch64/aarch64.h"
#include "unit.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

enum { ADDRESS = 0x40001234, ROUND_COUNT = 300000 };

struct sample {
    struct instruction instruction;
    struct step step;
    struct work work;
    char name[16];
    const char *operands;
    const char *address; /* within the brackets, or NULL */
};

static bool is_any(const char *name, const char *patterns) {
    char pattern[32];
    for (int size; sscanf(patterns, "%31s%n", pattern, &size) == 1; patterns += size)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

static uint8_t number_of(const char *operand) {
    if (strncmp(operand + (*operand == 'w'), "sp", 2) == 0)
        return A64_STACK_POINTER;
    return (*operand == 'x' || *operand == 'w') && isdigit(operand[1])
               ? strtoul(operand + 1, NULL, 10)
               : SOURCE_NONE;
}

static const char *operand_at(const char *operands, int index) {
    while (index-- > 0)
        operands = strstr(operands, ", ") ? strstr(operands, ", ") + 2 : "";
    return operands;
}

static unsigned bytes_of_letter(char letter) {
    const char *at = strchr("bhsdq", letter == 'w' ? 's' : letter == 'x' ? 'd' : letter);
    return at && letter ? 1U << (5 - strlen(at)) : 0;
}

#define UPDATES "cas* swp* ldadd* ldclr* ldeor* ldset* ld[su]m[ai][xn]*"
#define BLIND_UPDATES "stadd* stclr* steor* stset* st[su]m[ai][xn]*"

/* With vectors of SVE at their shortest. */
static unsigned expected_width(const struct sample *sample) {
    const char *name = sample->name, *operands = sample->operands, *dot = strchr(operands, '.');
    char last = name[strlen(name) - 1];
    if (*operands != '{') {
        unsigned width = *operands == 'z'   ? 16
                         : *operands == 'p' ? 2
                         : is_any(name, "*[bhw]") && !is_any(name, "ldraa ldrab")
                             ? bytes_of_letter(last)
                             : 0;
        const char *data = operand_at(operands, is_any(name, "stx* stlx*"));
        return (width ?: bytes_of_letter(*data))
               << is_any(name, "ldp* stp ldnp stnp *xp casp* stgp");
    }
    unsigned count = isdigit(name[2]) ? name[2] - '0' : 1;
    if (operands[2] == 'z')
        return is_any(name, "ld1rq*")   ? 16
               : is_any(name, "ld1ro*") ? 32
               : is_any(name, "ld1r*") || strchr(sample->address, 'z')
                   ? bytes_of_letter(last)
                   : 16 * count * bytes_of_letter(last) / (bytes_of_letter(dot[1]) ?: 1);
    for (count = 0; *operands != '}'; operands++)
        count += *operands == 'v';
    char *letter;
    unsigned lanes = strtoul(dot + 1, &letter, 10);
    return count * bytes_of_letter(*letter) * (lanes && last != 'r' ? lanes : 1);
}

static const char *compare_address(const struct sample *sample) {
    const struct step *step = &sample->step;
    const struct memory_operand *memory = &step->memory;
    const char *end = strchr(sample->address, ']'), *second = operand_at(sample->address, 1);
    const char *number = memchr(sample->address, '#', end - sample->address);
    int64_t amount = number ? strtoll(number + 1, NULL, 0) : 0;
    bool has_index = *second && second < end && second != number;
    if (memory->has_vector_index != (*sample->address == 'z' || (has_index && *second == 'z')))
        return "gather";
    if (memory->is_opaque)
        return is_any(sample->name, "ldra[ab]") || *sample->address == 'z' ? NULL : "opaque";
    if (memory->base != number_of(sample->address))
        return "base";
    if (memory->index.source != (has_index ? number_of(second) : SOURCE_NONE))
        return "index";
    if (memory->index.source != SOURCE_NONE &&
        (memory->index.shift != amount || memory->index.bits != (*second == 'w' ? 32 : 0) ||
         memory->index.is_signed != !!strstr(second, "sxt")))
        return "scale";
    if (strstr(sample->address, "mul vl"))
        amount *= is_any(sample->name, "ld[234]? st[234]?") ? 16 : memory->width;
    if (memory->displacement != (has_index ? 0 : amount))
        return "displacement";
    if (step->advances != (end[1] != '\0'))
        return "advance";
    if (end[1] == ',' && (end[3] == '#' ? step->immediate != strtoll(end + 4, NULL, 0)
                                        : step->advance.source != number_of(end + 3)))
        return "distance of advance";
    return NULL;
}

static const char *compare_access(const struct sample *sample) {
    const struct step *step = &sample->step;
    const char *name = sample->name;
    if (!sample->address)
        return step->memory.touch && step->memory.base != SOURCE_END && !is_any(name, "dc")
                   ? "no access"
                   : NULL;
    uint8_t touch = is_any(name, UPDATES " " BLIND_UPDATES)
                        ? TOUCH_READS | TOUCH_WRITES | TOUCH_IS_ATOMIC
                        : (*name == 's' ? TOUCH_WRITES : TOUCH_READS) |
                              (is_any(name, "*x[rp]*") ? TOUCH_IS_ATOMIC : 0);
    if (step->memory.touch != touch)
        return "direction";
    if (step->is_prefetch != is_any(name, "prf*"))
        return "prefetch";
    if (!step->is_prefetch && step->memory.width != expected_width(sample))
        return "width";
    return compare_address(sample);
}

static uint32_t expected_changes(const struct sample *sample) {
    const char *name = sample->name, *end = sample->address ? strchr(sample->address, ']') : "]";
    uint32_t first = step_bit(number_of(sample->operands));
    uint32_t second = step_bit(number_of(operand_at(sample->operands, 1)));
    uint32_t base = end[1] ? step_bit(number_of(sample->address)) : 0;
    if (is_any(name, "bl blr*"))
        return step_bit(A64_LINK);
    if (is_any(name, "ldp* ldnp ld*xp casp*"))
        return base | first | second;
    if (is_any(name, UPDATES) && *name != 'c')
        return second;
    bool only_reads =
        is_any(name, "st* cmp cmn tst ccm? cb*z tb*z br bra* rmif setf* cterm* cmpp wf?t") &&
        !is_any(name, "stx* stlx*");
    return base | (only_reads ? 0 : first);
}

static const char *compare_transfer(const struct sample *sample) {
    const char *name = sample->name;
    enum transfer transfer = is_any(name, "bl blr*")                   ? TRANSFER_CALL
                             : is_any(name, "b b.al b.nv bc.al bc.nv") ? TRANSFER_JUMP
                             : is_any(name, "b.* bc.* cb*z tb*z")      ? TRANSFER_BRANCH
                             : is_any(name, "br bra*")                 ? TRANSFER_COMPUTED_JUMP
                             : is_any(name, "ret* eret* drps")         ? TRANSFER_RETURN
                             : is_any(name, "brk hlt udf dcps?")       ? TRANSFER_STOP
                                                                       : TRANSFER_NONE;
    if (sample->instruction.transfer != transfer)
        return "transfer";
    bool sets_flags = is_any(name, "adds subs ands bics negs ngcs adcs sbcs subps cm[pn] tst ccm? "
                                   "fc*mp fc*mpe while* ptest cmp?? rmif setf*");
    return sample->step.keeps_flags && sets_flags ? "flags" : NULL;
}

/* Of the common instructions. The rest may go either way. */
static const char *compare_work(const struct sample *sample) {
    const char *name = sample->name;
    struct work work = sample->work;
    bool is_sve = a64_is_sve(a64_word(sample->instruction.bytes));
    bool is_vector = is_sve ? strchr(sample->operands, 'z') != NULL : *sample->operands == 'v';
    if (work.is_divide != is_any(name, "[sfu]div [sfu]divr fsqrt"))
        return "divide";
    if (is_any(name, "fadd fsub fmul fdiv fsqrt fml[as] fmadd fmsub fnm* fm[ai][xn] fcm[egl][qet] "
                     "fcmp fabd frint? fcmla fmlal fmlal2 bfdot")) {
        if (work.kind != (is_vector ? WORK_VECTOR : WORK_SCALAR_FLOAT) ||
            work.is_packed_float != is_vector)
            return "float";
    } else if (is_any(name, "add sub mul ml[as] [su]m[ai][xn] shl [su]shr cmeq cmgt cmhi [su]dot "
                            "[su]addl [su]mull [su]mlal [su]abd cmpeq lsl asr abs neg")) {
        if ((work.kind == WORK_VECTOR) != is_vector || work.is_packed_float)
            return "integer";
    } else if (is_any(name, "mov fmov movi dup ext zip? uzp? trn? tbl and orr eor bsl bit bif sel "
                            "fcsel fabs fneg [su]cvtf fcvt fcvtz? xtn [su]shll movprfx index ptrue "
                            "while?? inc? rev64")) {
        return work.kind > WORK_MEMORY ? "move" : NULL;
    }
    if (work.kind == WORK_VECTOR && strcmp(work.extension, is_sve ? "SVE" : "NEON") != 0)
        return "extension";
    if (work.kind == WORK_VECTOR && is_any(name, "fadd fmla add mul") && !is_sve &&
        work.width_bits != (is_any(sample->operands, "v*.8b,* v*.4h,* v*.2s,*") ? 64 : 128))
        return "vector width";
    return NULL;
}

static const char *find_address(const char *operands) {
    for (const char *at = operands; (at = strchr(at, '[')); at++)
        if (!isdigit(at[1]))
            return at + 1;
    return NULL;
}

static size_t known_count, access_count, fault_count;

static void check(uint32_t word) {
    uint32_t stored = htole32(word);
    struct sample sample = {.step = a64_step(word, ADDRESS)};
    a64_read_instruction(NULL, &(struct code_part){ADDRESS, bytes_of(&stored, sizeof stored)},
                         &sample.instruction);
    sample.work = a64_describe(NULL, &sample.instruction);
    AUTO(buffer) struct buffer buffer = {0};
    a64_format(NULL, &sample.instruction, &buffer);
    AUTO(free) char *text = memory_copy(buffer.data, buffer.size);
    *(strstr(text, " //") ?: text + buffer.size) = '\0'; /* LLVM's remarks */
    sscanf(text, "%15s", sample.name);
    sample.operands = text + strlen(sample.name) + (strchr(text, ' ') != NULL);
    sample.address = is_any(sample.name, "adr") ? NULL : find_address(sample.operands);
    /* Left out: SME, the system's own, and those of whole strings, tags or devices. */
    if (*text == '.' || bits(word, 28, 25) == 0 || strstr(text, "za") || strstr(text, "[w1") ||
        is_any(sample.name,
               "[shs][vm]c sys* msr tc* ts* tt* cpy* set[pmeg]* ldg* stg stgm stzg* st2g "
               "stz2g ??64b* rprfm"))
        return;
    known_count++;
    access_count += sample.address != NULL;
    const char *fault =
        sample.step.changed != expected_changes(&sample) ? "changed registers" : NULL;
    fault = fault ?: compare_transfer(&sample) ?: compare_access(&sample) ?: compare_work(&sample);
    if (fault && fault_count++ < 4000)
        print_error("%s of %08x: %s\n", fault, word, text);
}

TEST(agrees_with_llvm) {
    AUTO(error) struct error *lack = a64_check_format();
    if (lack)
        skip();
    uint64_t seed = 1;
    for (int round = 0; round < ROUND_COUNT; round++) {
        /* Many groups need a field to be all zeros or all ones. */
        uint32_t word = random_next(&seed), field = 0x1fU << random_below(&seed, 17);
        check(round % 3 == 0 ? word : round % 3 == 1 ? word | field : word & ~field);
    }
    assert_int_equal(fault_count, 0);
    assert_true(known_count > ROUND_COUNT / 4 && access_count > ROUND_COUNT / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_llvm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
