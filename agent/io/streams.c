/* Counts stdio where it meets the kernel.
 *
 * glibc's streams call read and write directly, which no preloaded function stands in for. But each
 * such call is made by _IO_file_read or _IO_file_write, and those are reached only through the
 * jump tables of the kinds of stream: narrow, wide, mapped and piped. So the hooks take their place
 * there. glibc checks that a stream points at one of its tables, not what the table holds.
 *
 * Only some of the tables have names. All have the entries read, write, seek and close in a row, so
 * they are found by the first three, in the part of libc's data that its file fills. */
#include "io/report.h"

#include <link.h>
#include <stdio.h>

typedef ssize_t transfer_function(FILE *stream, void *data, ssize_t size);
typedef int close_function(FILE *stream);

struct entries {
    transfer_function *read, *write;
    void *seek;
    close_function *close;
};

/* The tables share these, but for three ways to close. */
static struct entries real;
static close_function *real_close_piped, *real_close_mapped;

static ssize_t read_stream(FILE *stream, void *data, ssize_t size) {
    return TIMED(IO_STREAM_READ, stream->_fileno, real.read(stream, data, size));
}

static ssize_t write_stream(FILE *stream, void *data, ssize_t size) {
    return TIMED(IO_STREAM_WRITE, stream->_fileno, real.write(stream, data, size));
}

static int close_stream(FILE *stream) { return (int)CLOSING(stream->_fileno, real.close(stream)); }

static int close_mapped(FILE *stream) {
    return (int)CLOSING(stream->_fileno, real_close_mapped(stream));
}

/* Not timed, since it waits for a process. */
static int close_piped(FILE *stream) {
    int fd = stream->_fileno;
    descriptor_forget(fd);
    int result = real_close_piped(stream);
    descriptor_forget(fd);
    return result;
}

static close_function *hook_for_close(close_function *close) {
    if (close == real.close)
        return close_stream;
    if (close == real_close_piped)
        return close_piped;
    real_close_mapped = real_close_mapped ?: close;
    return close == real_close_mapped ? close_mapped : close;
}

struct stretch {
    uintptr_t begin, end;
};

static void hook_tables(struct stretch data) {
    for (uintptr_t at = (data.begin + 7) & -8; at + sizeof real <= data.end; at += 8) {
        struct entries *entries = (struct entries *)at;
        if (entries->read != real.read || entries->write != real.write ||
            entries->seek != real.seek)
            continue;
        entries->close = hook_for_close(entries->close);
        entries->read = read_stream;
        entries->write = write_stream;
    }
}

static bool protect(struct stretch pages, int protection) {
    return SYSTEM_CALL(mprotect, pages.begin, pages.end - pages.begin, protection) == 0;
}

/* In some builds of glibc the tables are writable anyway. In most, the loader has made their pages
 * read-only, and so they are again afterwards. */
static int hook_if_libc(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    bool is_libc = false;
    struct stretch guarded = {0};
    uintptr_t page_mask = -system_page_size();
    const ElfW(Phdr) *end = module->dlpi_phdr + module->dlpi_phnum;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < end; part++) {
        uintptr_t begin = module->dlpi_addr + part->p_vaddr;
        is_libc |= part->p_type == PT_LOAD && (uintptr_t)real.read - begin < part->p_memsz;
        if (part->p_type == PT_GNU_RELRO)
            guarded = (struct stretch){begin & page_mask, (begin + part->p_memsz) & page_mask};
    }
    if (!is_libc || !protect(guarded, PROT_READ | PROT_WRITE))
        return 0;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < end; part++) {
        uintptr_t begin = module->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && part->p_flags & PF_W)
            hook_tables((struct stretch){begin, begin + part->p_filesz});
    }
    protect(guarded, PROT_READ);
    return 1;
}

/* If no table is found, the kernel's counts still have the bytes. */
void streams_prepare(void) {
    real = (struct entries){dlsym(RTLD_NEXT, "_IO_file_read"), dlsym(RTLD_NEXT, "_IO_file_write"),
                            dlsym(RTLD_NEXT, "_IO_file_seek"), dlsym(RTLD_NEXT, "_IO_file_close")};
    real_close_piped = dlsym(RTLD_NEXT, "_IO_proc_close");
    if (real.read && real.write && real.seek)
        dl_iterate_phdr(hook_if_libc, NULL);
}
