/* Our own string functions, which stay inside the library. Those of the process may be a
 * sanitizer's, and must not be entered from a signal handler that it knows nothing of. */
#include "cpu.h"

/* <string.h> would give them default visibility. */
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
void *memchr(const void *data, int byte, size_t size);
void *memmem(const void *data, size_t size, const void *wanted, size_t wanted_size);
size_t strnlen(const char *text, size_t limit);
size_t strlen(const char *text);
char *strchr(const char *text, int letter);
int strncmp(const char *a, const char *b, size_t limit);
int strcmp(const char *a, const char *b);

void *memcpy(void *to, const void *from, size_t size) {
    cpu_copy(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    if ((const char *)to <= (const char *)from)
        return memcpy(to, from, size);
    while (size-- > 0)
        ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size) {
    cpu_fill(to, byte, size);
    return to;
}

int memcmp(const void *a, const void *b, size_t size) {
    const unsigned char *left = a, *right = b;
    for (size_t i = 0; i < size; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}

void *memmem(const void *data, size_t size, const void *wanted, size_t wanted_size) {
    for (size_t i = 0; i + wanted_size <= size; i++)
        if (memcmp((const char *)data + i, wanted, wanted_size) == 0)
            return (char *)data + i;
    return NULL;
}

void *memchr(const void *data, int byte, size_t size) {
    return memmem(data, size, &(char){(char)byte}, 1);
}

size_t strnlen(const char *text, size_t limit) {
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

size_t strlen(const char *text) { return strnlen(text, (size_t)-1); }

char *strchr(const char *text, int letter) { return memchr(text, letter, strlen(text) + 1); }

int strncmp(const char *a, const char *b, size_t limit) {
    size_t length = strnlen(a, limit);
    return memcmp(a, b, length < limit ? length + 1 : limit);
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, (size_t)-1); }
