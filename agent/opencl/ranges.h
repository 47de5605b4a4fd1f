/* The addresses that tell a transfer's direction and size: those of shared virtual memory, and
 * what is mapped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void ranges_add_shared(const void *block, size_t size);
void ranges_remove_shared(const void *block);
bool ranges_is_shared(const void *address);

/* `written_size` is 0 for a mapping that is only read. Removing returns it. */
void ranges_add_mapping(const void *address, size_t written_size);
size_t ranges_remove_mapping(const void *address);
