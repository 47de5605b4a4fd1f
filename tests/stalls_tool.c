/* Finds the access that each of some samples waited for, in a program for aarch64.
 *
 *   stalls_tool PROGRAM
 *
 * A line of its input has, in hexadecimal, the bounds of the sample's function, its flags, and its
 * registers from x0 to the program counter. A line of its output has the access's instruction, its
 * address, and how sure that is; or "none". */
#include "base/file.h"
#include "decode/stall/stall.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BEGIN, END, FLAGS, REGISTERS, PC = REGISTERS + 32, WORD_COUNT };

static void answer(const struct elf_image *image, const uint64_t *words) {
    struct roadmap roadmap;
    roadmap_init(&roadmap, image, words[BEGIN], words[END]);
    uint32_t index;
    struct stall stall;
    if (roadmap_find(&roadmap, words[PC], &index) &&
        stall_find(&roadmap, index, &(struct moment){&words[REGISTERS], words[FLAGS]}, &stall))
        printf("%" PRIx64 " %" PRIx64 " %s\n", stall.instruction, stall.address,
               stall.kind != STALL_CERTAIN ? "doubtful"
               : stall.lacks_index         ? "object"
                                           : "exact");
    else
        puts("none");
    roadmap_deinit(&roadmap);
}

int main(int count, char **arguments) {
    AUTO(file_view) struct file_view view = {0};
    AUTO(error) struct error *error = count == 2 ? file_view_open(arguments[1], &view) : NULL;
    struct elf_image image;
    if (error || !elf_image_init(&image, view.bytes))
        return 2;
    for (char line[WORD_COUNT * 20]; fgets(line, sizeof line, stdin);) {
        uint64_t words[WORD_COUNT];
        char *at = line;
        for (size_t i = 0; i < WORD_COUNT; i++)
            words[i] = strtoull(at, &at, 16);
        answer(&image, words);
    }
    return 0;
}
