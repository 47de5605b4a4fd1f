/* Lets tests finalize exact addresses, and see every record that results.
 *
 *   symbols_tool record RESULT UID FILE...   a trace of the link-time addresses on standard input,
 *                                            in each of the files
 *   symbols_tool sample RESULT UID FILE...   the same, with a sample and an access at each
 *   symbols_tool dump RESULT                 its symbols file, a record a line, tab-separated */
#include "base/file.h"
#include "base/memory.h"
#include "base/vector.h"
#include "binary/elf_file.h"
#include "trace/layout.h"
#include "trace/reader.h"
#include "trace/result.h"
#include "trace/writer.h"
#include "unwind/elf_image.h"

#include <inttypes.h>

static void add_samples(struct trace_writer *writer, uint32_t location_count) {
    TRACE_ADD(writer, RECORD_MEMORY_OBJECT, memory_object, 1, .name = "");
    TRACE_ADD(writer, RECORD_EVENT, event, 1, "cpu-clock", .interval_ns = 1000000);
    TRACE_ADD(writer, RECORD_PROCESS, process, 1, .pid = 1, .name = "app");
    TRACE_ADD(writer, RECORD_THREAD, thread, 1, .process = 1, .tid = 1, .name = "app");
    for (uint32_t id = 1; id <= location_count; id++) {
        TRACE_ADD(writer, RECORD_STACK, stack, id, .location = id);
        TRACE_ADD(writer, RECORD_SAMPLE, sample, .time_ns = id, .thread = 1, .stack = id,
                  .event = 1, .weight_ns = 1000000, .count = 1);
        TRACE_ADD(writer, RECORD_ACCESS, access, .time_ns = id, .thread = 1, .location = id);
    }
}

static struct error *record(const char *path, uint32_t uid, char **files, bool samples) {
    AUTO(vector) VECTOR(uint64_t) addresses = {0};
    for (char line[32]; fgets(line, sizeof line, stdin);)
        vector_push(&addresses, strtoull(line, NULL, 10));
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    uint32_t module = 0, location = 0;
    for (; *files; files++) {
        AUTO(elf_file) struct elf_file *file = NULL;
        TRY(elf_file_open(*files, &file));
        struct elf_image image;
        if (!elf_image_init(&image, file->bytes))
            return error_new(ERROR_FORMAT, "%s cannot be loaded", *files);
        TRACE_ADD(writer, RECORD_MODULE, module, ++module, MODULE_FILE, *files, file->build_id,
                  file->bytes.size, file->modified_ns, image.text_bias, uid, uid);
        vector_each (address, &addresses)
            TRACE_ADD(writer, RECORD_LOCATION, location, ++location, module,
                      *address - image.text_bias);
    }
    if (samples)
        add_samples(writer, location);
    AUTO(buffer) struct buffer bytes = {0};
    trace_writer_flush(writer, &bytes);
    AUTO(new_result) struct new_result result = {.trace_fd = -1};
    TRY(result_create(path, "", &result));
    return file_write_all(result.trace_fd, buffer_bytes(&bytes), path);
}

static void print_field(const struct record *item, const struct field_layout *field) {
    const void *member = (const char *)item + field->offset;
    printf("\t%s ", field->name);
    if (field->encoding == FIELD_STRING) {
        printf("s%s", *(const char *const *)member);
    } else if (field->encoding == FIELD_BYTES) {
        const struct bytes *bytes = member;
        putchar('b');
        for (size_t i = 0; i < bytes->size; i++) {
            putchar("0123456789abcdef"[bytes->data[i] >> 4]);
            putchar("0123456789abcdef"[bytes->data[i] & 15]);
        }
    } else {
        printf("n%" PRIu64, layout_get_number(item, field));
    }
}

static struct error *dump(const char *result) {
    AUTO(free) char *path = string_format("%s/" RESULT_SYMBOLS_FILE, result);
    AUTO(file_view) struct file_view file = {0};
    TRY(file_view_open(path, &file));
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(file.bytes, path, TRACE_EVERYTHING, &reader));
    for (struct record item; trace_reader_next(reader, &item); putchar('\n')) {
        const struct record_layout *layout = layout_of(item.kind);
        fputs(layout->name, stdout);
        for (const struct field_layout *field = layout->fields; field->name; field++)
            print_field(&item, field);
    }
    return NULL;
}

int main(int count, char **words) {
    if (count < 3)
        return 2;
    AUTO(error) struct error *error = count > 3 ? record(words[2], strtoul(words[3], NULL, 10),
                                                         words + 4, strcmp(words[1], "sample") == 0)
                                                : dump(words[2]);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
