/* Reads what line_tables.py prints. Says how many lines it checked, and how many were wrong. */
#include "runtime/python/code.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
    static uint8_t table[1 << 16];
    size_t size = 0;
    uint32_t minor = 0, first_line = 0, count = 0, wrong_count = 0;
    char *text = NULL, *rest;
    for (size_t room = 0; getline(&text, &room, stdin) > 0;) {
        if (*text == 't') {
            minor = strtoul(text + strlen("table"), &rest, 10);
            first_line = strtoul(rest, &rest, 10);
            for (size = 0, rest++; rest[0] != '\n' && size < sizeof table; rest += 2)
                table[size++] = strtoul((char[]){rest[0], rest[1], '\0'}, NULL, 16);
            continue;
        }
        uint32_t offset = strtoul(text, &rest, 10), line = strtoul(rest, NULL, 10);
        wrong_count += python_line_at(minor, bytes_of(table, size), first_line, offset) != line;
        count++;
    }
    free(text);
    printf("%u %u\n", count, wrong_count);
    return 0;
}
