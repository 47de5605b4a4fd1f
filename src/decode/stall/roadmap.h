/* Where the instructions of one function begin, and the ways that lead to each. It is decoded from
 * the function's first byte, since x86 code cannot be read backwards. Addresses are link-time. */
#pragma once

#include "base/macros.h"
#include "base/vector.h"
#include "decode/step.h"

struct roadmap {
    const struct elf_image *image;
    const struct step_machine *machine; /* NULL if there is none for the image */
    uint64_t address;
    bool has_frame_pointer;
    VECTOR(struct roadmap_entry) entries; /* private; they end at the first byte that is no code */
};

/* In place of an instruction: a call, a return or a computed jump leads there. */
enum { WAY_UNKNOWN = UINT32_MAX };

/* From an instruction, by its index. */
struct way {
    uint32_t from;
    bool is_jump;
    bool is_return; /* from the call before; `from` is WAY_UNKNOWN */
};

/* Borrows the image. */
void roadmap_init(struct roadmap *roadmap, const struct elf_image *image, uint64_t begin,
                  uint64_t end);
void roadmap_deinit(struct roadmap *roadmap);

/* False if no instruction is known to begin there. */
bool roadmap_find(const struct roadmap *roadmap, uint64_t address, uint32_t *index);
static inline uint32_t roadmap_count(const struct roadmap *roadmap) {
    return roadmap->entries.count;
}
uint64_t roadmap_address(const struct roadmap *roadmap, uint32_t index);
struct step roadmap_step(const struct roadmap *roadmap, uint32_t index);

/* At any address of the image. False if it has no instruction there. */
bool roadmap_decode(const struct roadmap *roadmap, uint64_t address, struct step *out);

/* Counts all the ways to an instruction, and gives the first `capacity`. */
size_t roadmap_ways(const struct roadmap *roadmap, uint32_t to, struct way *out, size_t capacity);

/* Whether the way closes a loop: all paths to its start have passed its end. */
bool roadmap_is_loop(struct roadmap *roadmap, struct way way, uint32_t to);
