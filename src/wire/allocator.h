/* What can keep the hooks of agent/allocator/ from seeing a program's allocations. */
#pragma once

enum allocator_obstacle {
    ALLOCATOR_IS_HOOKED,
    ALLOCATOR_COMES_FIRST, /* the executable has its own malloc, or an earlier library has */
    ALLOCATOR_IS_SANITIZER,
};
