/* stepper PROGRAM: runs a program one instruction at a time, and checks the unwinder at each
 * against the calls and returns that it has seen.
 * The unwinder sees what a sample holds: registers, and memory from the stack pointer up.
 *
 * Prints counts as `NAME COUNT`, and the first faults on standard error. */
#include "unwind/unwind.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __aarch64__
#include "aarch64/tracee.h"
#else
#include "x86_64/tracee.h"
#endif

enum { MAX_DEPTH = 256, MAX_MAPPINGS = 64, MAX_REPORTS = 20 };

struct mapping {
    uint64_t start, end, bias, entry;
    struct unwind_module *module;
    char name[256];
};

struct call {
    uint64_t address;            /* as the unwinder should report it */
    uint64_t return_address, sp; /* both as they will be after the return */
};

struct tracee {
    pid_t pid;
    struct unwind_registers registers;
    struct mapping mappings[MAX_MAPPINGS];
    size_t mapping_count;
    uint8_t stack[64 << 10];
    size_t stack_size;
    struct call calls[MAX_DEPTH];
    size_t depth;
    unsigned long whole, cut, wrong;
};

static void require(bool condition, const char *what) {
    if (!condition) {
        perror(what);
        exit(2);
    }
}

static size_t read_memory(pid_t pid, uint64_t address, void *out, size_t size) {
    struct iovec local = {out, size}, remote = {(void *)address, size};
    ssize_t count = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    return count > 0 ? count : 0;
}

static struct bytes load_file(pid_t pid, const struct mapping *mapping) {
    bool is_file = mapping->name[0] == '/';
    int fd = is_file ? open(mapping->name, O_RDONLY) : -1;
    size_t size = is_file ? (size_t)lseek(fd, 0, SEEK_END) : mapping->end - mapping->start;
    int flags = MAP_PRIVATE | (is_file ? 0 : MAP_ANONYMOUS);
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    require(data != MAP_FAILED, mapping->name);
    if (is_file)
        close(fd);
    else
        read_memory(pid, mapping->start, data, size);
    return bytes_of(data, size);
}

static struct mapping *find_mapping(struct tracee *tracee, uint64_t address) {
    for (size_t i = 0; i < tracee->mapping_count; i++)
        if (tracee->mappings[i].start <= address && address < tracee->mappings[i].end)
            return &tracee->mappings[i];
    return NULL;
}

/* Adds the executable mapping that holds the pc. */
static void add_mapping(struct tracee *tracee) {
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/maps", tracee->pid);
    FILE *maps = fopen(line, "r");
    require(maps && tracee->mapping_count < MAX_MAPPINGS, "maps");
    struct mapping *mapping = &tracee->mappings[tracee->mapping_count++];
    uint64_t pc = tracee->registers.values[CPU_PC], offset = 0, address;
    while (mapping->end <= pc && fgets(line, sizeof line, maps)) {
        mapping->name[0] = '\0';
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %255s", &mapping->start,
               &mapping->end, &offset, mapping->name);
    }
    fclose(maps);
    struct elf_image image;
    if (elf_image_init(&image, load_file(tracee->pid, mapping)) &&
        elf_image_address_of(&image, pc - mapping->start + offset, &address)) {
        mapping->bias = pc - address;
        mapping->entry = image.entry + mapping->bias;
        mapping->module =
            unwind_module_init(malloc(unwind_module_size(&image)), &image, tracee->mapping_count);
    }
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out) {
    const struct mapping *mapping = find_mapping(context, address);
    if (mapping)
        *out = (struct unwind_code){mapping->module, address - mapping->bias};
    return mapping;
}

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    const struct tracee *tracee = context;
    struct bytes stack = bytes_of(tracee->stack, tracee->stack_size);
    struct bytes word = bytes_slice(stack, address - tracee->registers.values[CPU_SP], sizeof *out);
    if (word.data)
        memcpy(out, word.data, sizeof *out);
    return word.data;
}

static void report(struct tracee *tracee, const char *fault, uint64_t address) {
    const struct mapping *mapping = find_mapping(tracee, address);
    if (mapping && tracee->cut + tracee->wrong <= MAX_REPORTS)
        fprintf(stderr, "%s after %s %#" PRIx64 "\n", fault, mapping->name,
                address - mapping->bias);
}

/* A walk from few registers, as a glimpse has, may well be cut, but never wrong. */
static void check(struct tracee *tracee, bool has_all_registers) {
    static uint64_t cache[1 << 15];
    struct unwind_registers registers = tracee->registers;
    if (!has_all_registers)
        registers.known = 1ULL << CPU_SP | 1ULL << CPU_PC;
    struct unwind_target target = {tracee, find_code, read_word};
    uint64_t addresses[MAX_DEPTH];
    struct unwind_result result = unwind_stack(
        &target, &registers, (struct unwind_cache){cache, sizeof cache}, addresses, MAX_DEPTH);

    size_t right = 1;
    while (right < result.count && right <= tracee->depth &&
           addresses[right] == tracee->calls[tracee->depth - right].address)
        right++;
    if (right < result.count || (result.is_complete && right <= tracee->depth)) {
        tracee->wrong++;
        report(tracee, "wrong", addresses[right - 1]);
    } else if (!has_all_registers) {
        return;
    } else if (!result.is_complete) {
        tracee->cut++;
        report(tracee, "cut", addresses[right - 1]);
    } else {
        tracee->whole++;
    }
}

static void push(struct tracee *tracee, struct call call) {
    require(tracee->depth < MAX_DEPTH, "too deep");
    tracee->calls[tracee->depth++] = call;
}

/* Tells calls and returns by their effects, so as not to rely on the unwinder's decoder. */
static void follow(struct tracee *tracee, const uint64_t *before, bool is_signal) {
    const uint64_t *now = tracee->registers.values;
    uint64_t pc = now[CPU_PC], sp = now[CPU_SP], top = 0;
    read_word(tracee, sp, &top);
    uint64_t link = fresh_return_address(now, top);
    if (pc == find_mapping(tracee, pc)->entry)
        tracee->depth = 0; /* a loader has jumped to the program */
    while (tracee->depth > 0 && sp > tracee->calls[tracee->depth - 1].sp)
        tracee->depth--; /* a jump has abandoned the frame */
    const struct call *last = tracee->depth > 0 ? &tracee->calls[tracee->depth - 1] : NULL;
    if (is_signal) {
        push(tracee, (struct call){before[CPU_PC], before[CPU_PC], before[CPU_SP]});
        push(tracee, (struct call){link, link, sp + CALL_PUSHES});
    } else if (last && pc == last->return_address && sp == last->sp) {
        tracee->depth--;
    } else if (sp == before[CPU_SP] - CALL_PUSHES && may_be_call_size(link - before[CPU_PC]) &&
               pc != link) {
        push(tracee, (struct call){link - 1, link, before[CPU_SP]});
    }
}

static pid_t start(char **command) {
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execve(command[0], command, (char *[]){NULL});
        _exit(127);
    }
    return pid;
}

int main(int argc, char **argv) {
    static struct tracee tracee;
    require(argc > 1, "usage");
    tracee.pid = start(argv + 1);
    int status = 0;
    for (long pending = 0; waitpid(tracee.pid, &status, 0) > 0 && WIFSTOPPED(status);) {
        struct unwind_registers before = tracee.registers;
        struct user_regs_struct user;
        ptrace(PTRACE_GETREGSET, tracee.pid, NT_PRSTATUS, &(struct iovec){&user, sizeof user});
        prepare_step(tracee.pid, &user);
        tracee.registers = registers_of(&user);
        tracee.stack_size = read_memory(tracee.pid, tracee.registers.values[CPU_SP], tracee.stack,
                                        sizeof tracee.stack);
        if (!find_mapping(&tracee, tracee.registers.values[CPU_PC]))
            add_mapping(&tracee);
        follow(&tracee, before.values, pending != 0);
        check(&tracee, true);
        check(&tracee, false);
        pending = WSTOPSIG(status) == SIGUSR1 || WSTOPSIG(status) == SIGUSR2 ? WSTOPSIG(status) : 0;
        ptrace(PTRACE_SINGLESTEP, tracee.pid, NULL, (void *)pending);
    }
    printf("whole %lu\ncut %lu\nwrong %lu\n", tracee.whole, tracee.cut, tracee.wrong);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
