/* The test's own executable and libc, as real input for the unwinder. */
#pragma once

#include "unit.h"
#include "unwind/module.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A private, writable copy. */
static inline struct bytes map_file(const char *path) {
    int fd = open(path, O_RDONLY);
    size_t size = lseek(fd, 0, SEEK_END);
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    assert_ptr_not_equal(data, MAP_FAILED);
    close(fd);
    return bytes_of(data, size);
}

static inline struct bytes map_libc(void) {
    Dl_info info;
    assert_true(dladdr((void *)getppid, &info));
    return map_file(info.dli_fname);
}

/* NULL if the file is no ELF file. Free it with `free`. */
static inline struct unwind_module *module_of(struct bytes file) {
    struct elf_image image;
    if (!elf_image_init(&image, file))
        return NULL;
    return unwind_module_init(malloc(unwind_module_size(&image)), &image, 1);
}

static inline size_t fde_count(const struct unwind_module *module) {
    return module->eh_frame.index.size / sizeof(struct fde_row);
}

static inline uint64_t fde_start(const struct unwind_module *module, size_t index) {
    struct fde_row row;
    memcpy(&row, module->eh_frame.index.data + index * sizeof row, sizeof row);
    return module->eh_frame.index_base + row.code;
}
