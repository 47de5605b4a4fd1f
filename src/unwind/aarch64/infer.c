/* Works a rule out from the instructions, by running them on symbols as far as a return.
 *
 * Linkers give the PLT no tables, and kernels give the vDSO none. A path that goes astray, as past
 * a call that never returns, comes to nothing: that call has spoilt the link register, and only the
 * function's own epilogue brings it back. */
#include "unwind/aarch64/decode.h"
#include "unwind/cpu.h"

#include "base/macros.h"

enum {
    MAX_INSTRUCTIONS = 1024,
    MAX_FORKS = 24,
    MAX_SLOTS = 4,
    MAX_OFFSET = 1 << 22,
    MAX_ENTRY_CODE_SIZE = 64,
    MAX_EDGE_INSTRUCTIONS = 16, /* in a prologue or an epilogue */
};

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* the first value of `base`, plus `offset` */
    VALUE_LOADED, /* what memory first held at that sum */
};

struct value {
    uint8_t kind, base;
    int32_t offset;
};

struct slot {
    struct value address, content;
};

/* Only the three registers from AARCH64_FP on are followed. */
struct path {
    uint64_t address;
    struct value registers[3];
    unsigned slot_count;
    struct slot slots[MAX_SLOTS]; /* that the path has stored them in */
};

struct search {
    const struct elf_image *image;
    unsigned budget, fork_count;
    struct path forks[MAX_FORKS];
    uint64_t seen[16]; /* a bit for each branch, by its address modulo 4 KiB */
};

static bool is_followed(uint8_t number) { return number >= AARCH64_FP && number <= AARCH64_SP; }

static bool is_same(struct value a, struct value b) {
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value get(const struct path *path, uint8_t number) {
    return is_followed(number) ? path->registers[number - AARCH64_FP] : (struct value){0};
}

static void set(struct path *path, uint8_t number, struct value value) {
    if (is_followed(number))
        path->registers[number - AARCH64_FP] = value;
}

static struct value plus(struct value value, int32_t amount) {
    if (amount == 0)
        return value;
    value.offset += amount;
    return value.kind == VALUE_SUM && value.offset > -MAX_OFFSET && value.offset < MAX_OFFSET
               ? value
               : (struct value){0};
}

static struct value load(const struct path *path, struct value address) {
    if (address.kind != VALUE_SUM)
        return (struct value){0};
    for (unsigned i = 0; i < path->slot_count; i++)
        if (is_same(path->slots[i].address, address))
            return path->slots[i].content;
    address.kind = VALUE_LOADED;
    return address;
}

/* False if there is no room to remember it. */
static bool store(struct path *path, struct value address, uint8_t number) {
    if (!is_followed(number) || address.kind != VALUE_SUM)
        return true;
    unsigned index = 0;
    while (index < path->slot_count && !is_same(path->slots[index].address, address))
        index++;
    if (index == MAX_SLOTS)
        return false;
    path->slots[index] = (struct slot){address, get(path, number)};
    path->slot_count = MAX(path->slot_count, index + 1);
    return true;
}

/* False if the path ends here. */
static bool execute(struct path *path, struct a64_instruction in) {
    struct value base = get(path, in.base), sum = plus(base, in.offset);
    struct value first = {0}, second = {0};
    switch (in.operation) {
    case A64_MOVE:
        first = sum;
        break;
    case A64_LOAD:
        first = load(path, sum);
        second = load(path, plus(sum, 8));
        break;
    case A64_STORE:
        if (!store(path, sum, in.first) || !store(path, plus(sum, 8), in.second))
            return false;
        in.first = in.second = A64_NO_REGISTER;
        break;
    case A64_CALL:
    case A64_CALL_INDIRECT:
        in.first = AARCH64_LR;
        break;
    case A64_OTHER:
        break;
    default:
        return false;
    }
    if (in.step)
        set(path, in.base, plus(base, in.step));
    set(path, in.first, first);
    set(path, in.second, second);
    return true;
}

/* A slot must be one of the frame, and lie at a known distance from its top. */
static bool add_save(struct rule *rule, unsigned number, struct value value, struct value cfa) {
    unsigned home = number == AARCH64_PC ? AARCH64_LR : number;
    if (is_same(value, (struct value){VALUE_SUM, home, 0}))
        rule_add(rule, number, SAVE_IN_REGISTER, home);
    else if (value.kind == VALUE_LOADED && value.base == cfa.base && value.offset < cfa.offset &&
             (value.offset >= 0 || value.base != AARCH64_SP))
        rule_add(rule, number, SAVE_AT_CFA, value.offset - cfa.offset);
    else
        return false;
    return true;
}

static bool make_rule(const struct path *path, struct rule *out) {
    struct value cfa = get(path, AARCH64_SP);
    struct rule rule = {RULE_STEP, .cfa_register = cfa.base, .cfa_offset = cfa.offset};
    if (cfa.kind != VALUE_SUM || cfa.base == AARCH64_LR || cfa.offset < 0 ||
        !add_save(&rule, AARCH64_PC, get(path, AARCH64_LR), cfa))
        return false;
    if (!add_save(&rule, AARCH64_FP, get(path, AARCH64_FP), cfa))
        rule_add(&rule, AARCH64_FP, SAVE_LOST, 0);
    for (unsigned number = AARCH64_X19; number < AARCH64_FP; number++)
        rule_add(&rule, number, SAVE_LOST, 0);
    *out = rule;
    return true;
}

/* A PLT's first stub pushes two words for the loader, which pops them. */
static void leave_stub(const struct elf_image *image, struct path *path) {
    const uint32_t push = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
    if (a64_word_at(image, path->address - 4ULL * A64_SIZE) == push)
        set(path, AARCH64_SP, plus(get(path, AARCH64_SP), 16));
}

static bool is_new(struct search *search, uint64_t address) {
    uint64_t index = address / A64_SIZE, bit = UINT64_C(1) << index % 64;
    uint64_t *word = &search->seen[index / 64 % COUNT_OF(search->seen)];
    bool was_seen = *word & bit;
    *word |= bit;
    return !was_seen;
}

/* Whether the path comes to a return. A tail call is followed to that of the other function. */
static bool follow(struct search *search, struct path *path) {
    for (; search->budget > 0; search->budget--) {
        struct a64_instruction in = a64_decode_at(search->image, path->address);
        uint64_t target = path->address + in.offset, next = path->address + A64_SIZE;
        if (in.operation == A64_RETURN)
            return in.base == AARCH64_LR;
        if (in.operation == A64_JUMP_INDIRECT && a64_ends_stub(search->image, path->address)) {
            leave_stub(search->image, path);
            return true;
        }
        bool is_transfer = in.operation == A64_JUMP || in.operation == A64_BRANCH;
        if (is_transfer ? !is_new(search, path->address) : !execute(path, in))
            return false;
        path->address = target;
        if (in.operation == A64_BRANCH && search->fork_count < MAX_FORKS)
            search->forks[search->fork_count++] = *path;
        path->address = in.operation == A64_JUMP ? target : next;
    }
    return false;
}

/* A frame that is not interrupted is taken up at its call, which spoils the link register. */
static bool infer_from_return(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                              struct rule *out) {
    struct search search = {image, MAX_INSTRUCTIONS, 1};
    search.forks[0].address = (pc - !is_interrupted) & -(uint64_t)A64_SIZE;
    for (unsigned number = AARCH64_FP; number <= AARCH64_SP; number++)
        set(&search.forks[0], number, (struct value){VALUE_SUM, number, 0});
    while (search.fork_count > 0) {
        struct path path = search.forks[--search.fork_count];
        if (follow(&search, &path) && make_rule(&path, out))
            return true;
    }
    return false;
}

static bool is_in_entry_code(const struct elf_image *image, uint64_t address) {
    if (image->entry == 0 || address - image->entry >= MAX_ENTRY_CODE_SIZE)
        return false;
    for (uint64_t at = image->entry; at + A64_SIZE <= address; at += A64_SIZE)
        if (!execute(&(struct path){0}, a64_decode_at(image, at)))
            return false;
    return a64_word_at(image, image->entry) != 0;
}

void cpu_infer_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                    struct rule *out) {
    if (!infer_from_return(image, pc, is_interrupted, out) &&
        is_in_entry_code(image, pc - !is_interrupted))
        *out = (struct rule){RULE_ENTRY};
}

static bool moves_frame(struct a64_instruction in) {
    uint8_t changed[] = {in.operation == A64_STORE ? A64_NO_REGISTER : in.first,
                         in.operation == A64_STORE ? A64_NO_REGISTER : in.second,
                         in.step ? in.base : A64_NO_REGISTER};
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        if (changed[i] == AARCH64_FP || changed[i] == AARCH64_SP)
            return true;
    return false;
}

static bool has_just_moved_frame(const struct elf_image *image, uint64_t pc) {
    uint64_t address = pc & -(uint64_t)A64_SIZE;
    for (unsigned i = 0; i < MAX_EDGE_INSTRUCTIONS; i++) {
        struct a64_instruction in = a64_decode_at(image, address -= A64_SIZE);
        if (in.operation == A64_INVALID || in.operation >= A64_CALL)
            return false;
        if (moves_frame(in))
            return true;
    }
    return false;
}

/* The tables of glibc's lazy binding leave out the two words that the PLT has pushed for it, and so
 * put the return address above the frame. Nor do they note that it has been popped. */
static void count_pushed_words(struct rule *rule) {
    struct save *end = rule->saves + rule->save_count, *link = rule->saves;
    while (link < end && link->number != AARCH64_PC)
        link++;
    if (link == end || link->kind != SAVE_AT_CFA || link->operand != 8 ||
        rule->cfa_register != AARCH64_SP || rule->cfa_offset > MAX_OFFSET)
        return;
    rule->cfa_offset += 16;
    for (struct save *save = rule->saves; save < end; save++)
        if (save->kind == SAVE_AT_CFA)
            *save = save_of(save->number, SAVE_AT_CFA, save->operand - 16);
    if (rule->cfa_offset == 0)
        *link = save_of(AARCH64_PC, SAVE_IN_REGISTER, AARCH64_LR);
}

/* Before version 15, clang describes a frame only once it is built, and never its taking down. */
void cpu_correct_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                      struct rule *rule) {
    count_pushed_words(rule);
    struct rule inferred;
    if (is_interrupted && has_just_moved_frame(image, pc) &&
        infer_from_return(image, pc, true, &inferred) &&
        (inferred.cfa_register != rule->cfa_register || inferred.cfa_offset != rule->cfa_offset))
        *rule = inferred;
}

bool cpu_infer_frame_size(const struct elf_image *image, uint64_t start, uint64_t end, uint64_t pc,
                          uint64_t *out) {
    (void)start, (void)end;
    struct rule rule;
    if (!infer_from_return(image, pc, false, &rule) || rule.cfa_register != AARCH64_SP)
        return false;
    /* The frame pointer leads to the place where its old value is kept. */
    struct save link = rule.saves[1];
    *out = rule.cfa_offset + link.operand;
    return link.kind == SAVE_AT_CFA;
}
