/* Preloaded into Attune before mock_machine.c, it plays the PMU of a core. A real timer samples the
 * target; at each tick, the groups whose turn it is count what tests/counters.py says of the
 * function that was running, and write a sample whenever a period has passed. The file `counters`
 * in MOCK_MACHINE is a `struct machine`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function)                                                                             \
    ({                                                                                             \
        static __typeof__(function) *next_;                                                        \
        next_ = next_ ?: (__typeof__(function) *)dlsym(RTLD_NEXT, #function);                      \
    })
#define ANY UINT64_MAX

enum { FD_LIMIT = 8192, FUNCTIONS = 8, RULES = 256, CORES = 512, GROUPS = 64, MEMBERS = 32 };
enum { TICK_NS = 200000, PAGE = 4096, TIMER_RING = 128 * PAGE, SLOTS = 0x400 };
enum { BRANCHES = 16 };
enum kind { GENERAL, FIXED, CYCLES, METRIC };

struct rule {
    uint64_t type, config, cpu; /* the last two may be ANY */
    uint64_t kind, counters;    /* the general ones of its core */
    uint64_t most_precise;
    double rates[FUNCTIONS]; /* for each nanosecond; the last is of all other code */
};

static struct machine {
    uint64_t held; /* general counters, which an open does not take into account */
    uint64_t has_watchdog, has_ibs, turn_ticks;
    uint64_t unreadable; /* the code of an event whose groups cannot be read, except in a trial */
    uint64_t begins[FUNCTIONS], ends[FUNCTIONS];
    struct rule rules[RULES];
} machine;

/* The events of one task, with what it starts, on one CPU. */
static struct core {
    long pid, cpu;
    int timer_fd, users;
    struct perf_event_attr attr;
    struct perf_event_mmap_page *ring;
    struct fake *leaders[GROUPS];
    size_t group_count, ticks;
} cores[CORES];
static size_t core_count;

static struct fake {
    const struct rule *rule;
    struct perf_event_attr attr;
    struct core *core; /* NULL in a trial */
    struct fake *members[MEMBERS], *output;
    size_t member_count;
    struct perf_event_mmap_page *ring;
    double count, since_sample;
    uint64_t id;
    uint64_t ticks, own_ticks, real_ns; /* the first two since the last read */
    double running_ns;
} fakes[FD_LIMIT];

__attribute__((constructor)) static void start(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/counters", getenv("MOCK_MACHINE"));
    FILE *file = fopen(path, "re");
    if (!file || fread(&machine, 1, sizeof machine, file) == 0)
        abort();
    fclose(file);
}

static struct fake *fake_of(long fd) {
    return fd >= 0 && fd < FD_LIMIT && fakes[fd].rule ? &fakes[fd] : NULL;
}

struct usage {
    uint64_t general, cycles;
};

/* One event of cycles has a fixed counter. */
static bool take(struct usage *usage, const struct fake *leader) {
    for (size_t i = 0; i < leader->member_count; i++) {
        uint64_t kind = leader->members[i]->rule->kind;
        usage->general += kind == GENERAL || (kind == CYCLES && usage->cycles++ > 0);
    }
    return usage->general <= leader->rule->counters;
}

static struct usage pinned(void) { return (struct usage){machine.held, machine.has_watchdog}; }

static void put(struct perf_event_mmap_page *ring, const void *record, size_t size) {
    if (ring->data_head + size - ring->data_tail > ring->data_size)
        return;
    for (size_t i = 0; i < size; i += 8, ring->data_head += 8)
        memcpy((char *)ring + PAGE + ring->data_head % ring->data_size, (char *)record + i, 8);
}

/* The first function is entered by one of the branches, the second by two, and so on. */
static size_t put_branches(uint64_t *out, size_t function) {
    *out++ = BRANCHES;
    for (size_t i = 0; i < BRANCHES; i++, out += 3)
        memcpy(out, (uint64_t[3]){1, machine.begins[function] + (i > function)}, 24);
    return 1 + 3 * BRANCHES;
}

/* `tick` is the header, address, task and time of the timer's sample, and then any stack. */
static void count(struct fake *fake, size_t function, const uint64_t *tick, size_t size) {
    static uint64_t record[8300];
    double amount = fake->rule->rates[function] * TICK_NS;
    double period = fake->attr.freq ? amount * 1e9 / TICK_NS / fake->attr.sample_freq
                                    : fake->attr.sample_period;
    struct perf_event_mmap_page *ring = (fake->output ?: fake)->ring;
    fake->count += amount;
    for (fake->since_sample += amount; ring && period >= 1 && fake->since_sample >= period;
         fake->since_sample -= period) {
        size_t words = 1, rest = fake->attr.sample_stack_user ? size - 32 : 0;
        record[0] = tick[0];
        if (fake->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
            record[words++] = fake->id;
        memcpy(record + words, tick + 1, 24);
        words += 3;
        if (fake->attr.sample_type & PERF_SAMPLE_ID)
            record[words++] = fake->id;
        if (fake->attr.sample_type & PERF_SAMPLE_PERIOD)
            record[words++] = period;
        if (fake->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
            words += put_branches(record + words, function);
        memcpy(record + words, tick + 4, rest);
        ((uint16_t *)record)[3] = 8 * words + rest;
        put(ring, record, 8 * words + rest);
    }
}

/* As the kernel does, it goes down the list until a group does not fit, and rotates the list. */
static void tick(struct core *core, const uint64_t *sample, size_t size) {
    size_t function = 0, first = core->ticks++ / machine.turn_ticks;
    while (function < FUNCTIONS - 1 &&
           (sample[1] < machine.begins[function] || sample[1] >= machine.ends[function]))
        function++;
    struct usage usage = pinned();
    for (size_t i = 0; i < core->group_count; i++) {
        struct fake *leader = core->leaders[(first + i) % core->group_count];
        leader->ticks++;
        if (!take(&usage, leader))
            continue;
        leader->own_ticks++;
        for (size_t j = 0; j < leader->member_count; j++)
            count(leader->members[j], function, sample, size);
    }
}

static void pump(struct core *core) {
    static uint64_t record[8192];
    struct perf_event_mmap_page *ring = core->ring;
    uint64_t head = ring ? __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) : 0;
    while (ring && ring->data_tail < head) {
        struct perf_event_header header;
        const char *data = (char *)ring + PAGE;
        memcpy(&header, data + ring->data_tail % ring->data_size, sizeof header);
        for (size_t i = 0; i < header.size; i += 8)
            memcpy(&record[i / 8], data + (ring->data_tail + i) % ring->data_size, 8);
        __atomic_store_n(&ring->data_tail, ring->data_tail + header.size, __ATOMIC_RELEASE);
        if (header.type == PERF_RECORD_SAMPLE)
            tick(core, record, header.size);
    }
}

static void stop_timer(struct core *core) {
    if (core->ring) {
        munmap(core->ring, TIMER_RING + PAGE);
        NEXT(close)(core->timer_fd);
    }
    core->ring = NULL;
}

static bool start_timer(struct core *core, struct perf_event_attr attr) {
    stop_timer(core);
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_period = TICK_NS;
    attr.sample_type &=
        ~(PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK);
    attr.branch_sample_type = 0;
    attr.sample_stack_user = attr.sample_stack_user ? 512 : 0;
    attr.freq = attr.precise_ip = 0;
    attr.disabled = attr.exclude_idle = 1;
    attr.enable_on_exec = core->attr.enable_on_exec;
    core->attr = attr;
    core->timer_fd =
        NEXT(syscall)(SYS_perf_event_open, &attr, core->pid, core->cpu, -1, PERF_FLAG_FD_CLOEXEC);
    void *ring = NEXT(mmap64)(NULL, TIMER_RING + PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
                              core->timer_fd, 0);
    core->ring = ring == MAP_FAILED ? NULL : ring;
    return core->ring;
}

static struct core *join_core(const struct perf_event_attr *attr, long pid, long cpu) {
    struct core *core = cores;
    while (core < cores + core_count && (core->pid != pid || core->cpu != cpu))
        core++;
    core_count += core == cores + core_count;
    if (core->users++ == 0)
        *core = (struct core){pid, cpu, .users = 1, .attr = *attr};
    bool is_idle = pid == 0; /* Attune's own, which only lends its rings to an attached target's */
    if (!is_idle && (!core->ring || (attr->sample_stack_user && !core->attr.sample_stack_user)))
        start_timer(core, *attr);
    return core;
}

static const struct rule *find_rule(const struct perf_event_attr *attr, uint64_t cpu) {
    for (const struct rule *rule = machine.rules; rule->counters; rule++)
        if (rule->type == attr->type && (rule->config == ANY || rule->config == attr->config) &&
            (rule->cpu == ANY || rule->cpu == cpu))
            return rule;
    return NULL;
}

static int refusal_of(const struct fake *fake, const struct fake *leader) {
    /* A core without precise samples has no branch records either, as in a virtual machine. */
    if (fake->attr.precise_ip > fake->rule->most_precise ||
        (fake->attr.branch_sample_type && !fake->rule->most_precise))
        return EOPNOTSUPP;
    /* AMD's precise samples come from IBS, which leaves out nothing. */
    if (fake->attr.precise_ip && machine.has_ibs && fake->attr.exclude_kernel)
        return EINVAL;
    if (fake->rule->kind == METRIC && (!leader || leader->attr.config != SLOTS ||
                                       leader->attr.sample_period || fake->attr.sample_period))
        return EINVAL;
    if (!leader)
        return 0;
    struct fake group = *leader;
    group.members[group.member_count++] = (struct fake *)fake;
    return leader->attr.type == fake->attr.type && take(&(struct usage){0}, &group) ? 0 : EINVAL;
}

static long open_fake(struct fake fake, long pid, long cpu, struct fake *leader) {
    if ((errno = refusal_of(&fake, leader)))
        return -1;
    struct perf_event_attr attr = {
        PERF_TYPE_SOFTWARE,  sizeof attr,
        PERF_COUNT_SW_DUMMY, .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,       .inherit = fake.attr.inherit,
        .exclude_kernel = 1, .enable_on_exec = fake.attr.enable_on_exec};
    long fd = NEXT(syscall)(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || fd >= FD_LIMIT)
        return -1;
    if (fake.attr.sample_type & PERF_SAMPLE_TIME)
        fake.core = join_core(&fake.attr, pid, cpu);
    NEXT(ioctl)(fd, PERF_EVENT_IOC_ID, &fake.id);
    fakes[fd] = fake;
    if (fake.core && !leader)
        fake.core->leaders[fake.core->group_count++] = &fakes[fd];
    leader = leader ?: &fakes[fd];
    leader->members[leader->member_count++] = &fakes[fd];
    return fd;
}

long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    const struct perf_event_attr *attr = (void *)words[0];
    int cpu = (int)words[2];
    const struct rule *rule =
        number == SYS_perf_event_open ? find_rule(attr, cpu < 0 ? sched_getcpu() : cpu) : NULL;
    if (rule)
        return open_fake((struct fake){rule, *attr}, (int)words[1], cpu, fake_of((int)words[3]));
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    struct fake *fake = fake_of(fd);
    if (fake && request == PERF_EVENT_IOC_SET_OUTPUT)
        return (fake->output = fake_of((int)argument)) ? 0 : -1;
    if (fake && fake->core && fake->core->ring && request != PERF_EVENT_IOC_ID)
        NEXT(ioctl)(fake->core->timer_fd, request, argument);
    return NEXT(ioctl)(fd, request, argument);
}

/* In the format of a group, with the time running. That time is a share of the real one. */
ssize_t read(int fd, void *out, size_t size) {
    struct fake *fake = fake_of(fd);
    if (!fake)
        return NEXT(read)(fd, out, size);
    if (fake->core)
        pump(fake->core);
    for (size_t i = 0; fake->core && i < fake->member_count; i++) {
        errno = ECHILD;
        if (fake->members[i]->attr.config == machine.unreadable)
            return -1;
    }
    uint64_t real[2] = {0}, words[2 + MEMBERS] = {fake->member_count};
    NEXT(read)(fd, real, sizeof real);
    struct usage usage = pinned();
    double share = fake->ticks ? (double)fake->own_ticks / fake->ticks : take(&usage, fake);
    if (fake->ticks || !fake->core || fake->core->group_count == 1) {
        fake->running_ns += share * (real[1] - fake->real_ns);
        fake->real_ns = real[1];
        fake->ticks = fake->own_ticks = 0;
    }
    words[1] = fake->running_ns;
    for (size_t i = 0; i < fake->member_count; i++)
        words[2 + i] = fake->core ? fake->members[i]->count
                                  : fake->members[i]->rule->rates[FUNCTIONS - 1] * words[1];
    memcpy(out, words, 16 + 8 * fake->member_count);
    return 16 + 8 * fake->member_count;
}

int close(int fd) {
    struct fake *fake = fake_of(fd);
    if (fake && fake->core)
        fake->core->group_count = 0; /* all of them are being closed */
    if (fake && fake->core && --fake->core->users == 0)
        stop_timer(fake->core);
    if (fake)
        fake->rule = NULL;
    return NEXT(close)(fd);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset) {
    struct fake *fake = fake_of(fd);
    if (!fake)
        return NEXT(mmap64)(address, size, protection, flags, fd, offset);
    fake->ring = NEXT(mmap64)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fake->ring->data_offset = PAGE;
    fake->ring->data_size = size - PAGE;
    return fake->ring;
}

/* Attune reads the clock to know how far to read its rings. */
int clock_gettime(clockid_t clock, struct timespec *out) {
    int status = NEXT(clock_gettime)(clock, out);
    for (size_t i = 0; i < core_count; i++)
        pump(&cores[i]);
    return status;
}
