/* For -agentpath: makes the JVM's tables for debuggers say that it is of version 99. */
#include <stdint.h>
#include <string.h>

extern struct field {
    const char *type, *name, *type_text;
    int32_t is_static;
    uint64_t offset;
    int *address;
} * gHotSpotVMStructs;

int Agent_OnLoad(void) {
    static int version = 99;
    for (struct field *field = gHotSpotVMStructs; field->type; field++)
        if (strcmp(field->name, "_vm_major_version") == 0)
            field->address = &version;
    return 0;
}
