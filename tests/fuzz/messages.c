#include "messages.h"

#include "wire/blocks.h"
#include "wire/frames.h"
#include "wire/gpu.h"
#include "wire/heap.h"
#include "wire/io.h"
#include "wire/itt.h"
#include "wire/locks.h"
#include "wire/mpi.h"
#include "wire/openmp.h"
#include "wire/sampler.h"

/* A message's fields, which are aligned as C aligns them: 1, 2, 4 and 8 for small numbers of that
 * size, t for a time, n for an amount, a for an address, f for a frame, w for a weight, s for a
 * string, and . for a byte of the input. Those after a * repeat. */
struct form {
    uint32_t kind;
    const char *fields;
};

#define BYTES_16 "................"
#define PART "ttn8n4444211"
#define SUMS "44*224tnnnn"

static const struct form stack_forms[] = {
    {STACK_MODULE, "4488888888aa88s"},
    {STACK_FRAMES, "*f"},
    {STACK_LINES, "*."},
    {STACK_CODE, "4444ss"},
    {STACK_COPY, "aaaaaaaaaaaaaaaaan44"},
    {STACK_BYTES, "*a"},
};

static const struct form *const forms[LIBRARY_COUNT] = {
    [LIBRARY_SAMPLER] = (const struct form[]){{SAMPLER_THREAD_BEGIN, "tn" BYTES_16 "8"},
                                              {SAMPLER_THREAD_NAME, "tn" BYTES_16 "8"},
                                              {SAMPLER_THREAD_END, "tn" BYTES_16 "8"},
                                              {SAMPLER_SAMPLE, "tt4444224nn*a"},
                                              {SAMPLER_DELAY_BEGIN, "tn"},
                                              {SAMPLER_DELAY_END, "tn"},
                                              {0}},
    [LIBRARY_LOCKS] = (const struct form[]){{LOCKS_ENTER, "ta221121"},
                                            {LOCKS_ENTER, "ta221121.......ss"},
                                            {LOCKS_LEAVE, "tn44"},
                                            {LOCKS_RELEASE, "ta221121"},
                                            {LOCKS_HOLD, "ta221121"},
                                            {0}},
    [LIBRARY_HEAP] =
        (const struct form[]){
            {HEAP_BEGIN, "t8"}, {HEAP_ALLOCATE, "8tannnw4"}, {HEAP_FREE, "8tannn8"}, {0}},
    [LIBRARY_BLOCKS] = (const struct form[]){{BLOCKS_NEWS, "ta..221."},
                                             {BLOCKS_MAPPED_FILE, "ta..221.s"},
                                             {BLOCKS_BEGAN, "t44"},
                                             {BLOCKS_FORKING, "t"},
                                             {BLOCKS_CONGESTED, ""},
                                             {0}},
    [LIBRARY_IO] = (const struct form[]){{IO_FILE, "4..2ns"},
                                         {IO_FILE, "4..2n444444*2"},
                                         {IO_BEGIN, "t2222"},
                                         {IO_END, "t2222tn"},
                                         {IO_RING, ""},
                                         {0}},
    [LIBRARY_OPENMP] = (const struct form[]){{OPENMP_OPEN, "tt8422"},
                                             {OPENMP_JOIN, "tt8422"},
                                             {OPENMP_CLOSE, "tt8422"},
                                             {OPENMP_WORKER_CLOCK, "tt8422"},
                                             {OPENMP_BARRIER, "tt8422"},
                                             {OPENMP_TASK_WAIT, "tt8422"},
                                             {OPENMP_LOCK_WAIT, "tt8422"},
                                             {OPENMP_RESUME, "tt8422"},
                                             {OPENMP_TASK_BEGIN, "tt8422"},
                                             {OPENMP_TASK_END, "tt8422"},
                                             {OPENMP_RELEASE, "tt8422"},
                                             {OPENMP_DECLINED, "tt8422"},
                                             {OPENMP_SOURCE, "tt8422s"},
                                             {0}},
    [LIBRARY_MPI] = (const struct form[]){{MPI_FOUND, "4s"},
                                          {MPI_BEGAN, "t"},
                                          {MPI_WORLD, "t44"},
                                          {MPI_CONTROL, "t8"},
                                          {MPI_STACK, "44"},
                                          {MPI_SUMS, SUMS},
                                          {MPI_PART, PART},
                                          {MPI_WILL, PART "4" SUMS},
                                          {0}},
    [LIBRARY_ITT] = (const struct form[]){{ITT_NAME, "4s"},
                                          {ITT_THREAD, "t4444"},
                                          {ITT_THREAD_END, "t4444"},
                                          {ITT_IGNORE, "t4444"},
                                          {ITT_PAUSE, "t4444"},
                                          {ITT_RESUME, "t4444"},
                                          {ITT_DETACH, "t4444"},
                                          {ITT_MUTED, "t4444"},
                                          {ITT_TASK_BEGIN, "t4444"},
                                          {ITT_LOOSE_BEGIN, "t4444"},
                                          {ITT_FRAME_BEGIN, "t4444"},
                                          {ITT_EVENT_START, "t4444"},
                                          {ITT_EVENT_END, "t4444"},
                                          {ITT_TASK, "tt4444s"},
                                          {ITT_LOOSE_TASK, "tt4444s"},
                                          {ITT_FRAME, "tt4444"},
                                          {ITT_MARK, "tt4444s"},
                                          {ITT_READING, "t44n"},
                                          {ITT_METHOD_PIECE, "44ta444444sss*."},
                                          {0}},
    [LIBRARY_GPU] = (const struct form[]){{GPU_CALLEE, "44s"},
                                          {GPU_QUEUE, "4444s"},
                                          {GPU_ORIGIN, "t44"},
                                          {GPU_CALL_BEGIN, "tt44"},
                                          {GPU_CALL, "tt44"},
                                          {GPU_COMMAND, "ttttttn422"},
                                          {0}},
    [LIBRARY_FRAMES] =
        (const struct form[]){
            {FRAMES_DEVICE, "422s"}, {FRAMES_PRESENT, "8tt8nnn422"}, {FRAMES_WORK, "8tntt44"}, {0}},
};

enum { WILD = 240 }; /* from this byte on, the input has the value itself */

static uint64_t number_for(struct speaker *speaker, char field) {
    uint64_t byte = cursor_u8(&speaker->input);
    if (byte >= WILD)
        return byte & 1 ? cursor_u64(&speaker->input) : UINT64_MAX >> byte % 16 * 4 >> (byte & 2);
    switch (field) {
    case 't':
        return speaker->clock_ns += byte * byte * 100;
    case 'n':
        return byte * byte * byte;
    case 'a':
        return 0x10000 + byte % 16 * 64 + byte / 16 * 4096;
    case 'f':
        return (uint64_t)(byte % 4 == 3 ? STACK_PYTHON_SLOT : byte % 4) << STACK_SLOT_SHIFT |
               (0x10000 + byte / 4 * 64);
    default:
        return byte < 128 ? byte % 4 : byte % 32;
    }
}

static void append_field(struct speaker *speaker, char field, struct buffer *payload) {
    static const char *const texts[] = {"", "a", "/nowhere/b", "k=v\nl=w", ";f.c;g;12;3;;", "\xff"};
    if (field == 's') {
        const char *text = texts[cursor_u8(&speaker->input) % COUNT_OF(texts)];
        buffer_append(payload, text, strlen(text) + 1);
        return;
    }
    size_t size = strchr("124", field) ? field - '0' : field == '.' ? 1 : field == 'w' ? 4 : 8;
    uint64_t value = field == '.' ? cursor_u8(&speaker->input) : number_for(speaker, field);
    if (field == 'w' && value < WILD)
        memcpy(&value, &(float){1 + (float)value / 2}, size);
    buffer_append(payload, &(uint64_t){0}, -payload->size % size);
    buffer_append(payload, &value, size);
}

static void append_message(uint32_t kind, struct buffer *payload, struct buffer *out) {
    buffer_append(out, &(struct wire_message){kind, payload->size}, sizeof(struct wire_message));
    buffer_append(payload, &(uint64_t){0}, -payload->size % sizeof(uint64_t));
    buffer_append(out, payload->data, payload->size);
}

static void say(struct speaker *speaker, enum library library, struct form form,
                struct buffer *out) {
    AUTO(buffer) struct buffer payload = {0};
    const char *star = strchrnul(form.fields, '*');
    for (const char *field = form.fields; field < star; field++)
        append_field(speaker, *field, &payload);
    for (size_t left = *star ? 1 + cursor_u8(&speaker->input) % 32 : 0; left > 0; left--)
        for (const char *field = star + 1; *field; field++)
            append_field(speaker, *field, &payload);
    if (!strpbrk(form.fields, "s*")) /* as sizeof has it */
        buffer_append(&payload, &(uint64_t){0}, -payload.size % sizeof(uint64_t));
    if (library == LIBRARY_ITT && form.kind == ITT_METHOD_PIECE &&
        payload.size >= sizeof(uint32_t)) { /* all in one, at the offset 0 */
        memcpy(payload.data, &(uint32_t){payload.size}, sizeof(uint32_t));
        buffer_append(&payload, &(uint32_t){0}, sizeof(uint32_t));
        memmove(payload.data + sizeof(uint32_t), payload.data, payload.size - sizeof(uint32_t));
        memset(payload.data, 0, sizeof(uint32_t));
    }
    append_message(form.kind, &payload, out);
}

void speaker_say(struct speaker *speaker, enum library library, struct buffer *out) {
    uint8_t choice = cursor_u8(&speaker->input);
    size_t count = 1;
    while (forms[library][count].kind)
        count++;
    struct form form = forms[library][choice % count];
    if (choice >= 250)
        form = (struct form){choice == 255 ? HOOK_THREAD_END : form.kind, "*."};
    else if (choice >= 226)
        form = stack_forms[choice % COUNT_OF(stack_forms)];
    else if (choice >= 200 && library != LIBRARY_SAMPLER)
        form = (struct form){HOOK_STACK, "t444"};
    if (library == LIBRARY_SAMPLER ? form.kind == SAMPLER_SAMPLE
                                   : library != LIBRARY_ITT && form.kind == HOOK_STACK)
        say(speaker, library, (struct form){STACK_FRAMES, "fff"}, out);
    say(speaker, library, form, out);
}
