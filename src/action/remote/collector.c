#include "action/collect.h"
#include "action/remote/recorder.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "collect/process/held_file.h"

#include <fts.h>
#include <ftw.h>
#include <zstd.h>

struct collector {
    struct console console; /* first, so that its callbacks find the rest */
    struct link *link;
    const char *work;
};

static struct link *link_of(struct console *console) { return ((struct collector *)console)->link; }

static void pass_message(struct console *console, enum message_level level, const char *text,
                         const char *hint) {
    link_send_fields(link_of(console), FRAME_MESSAGE, "nss", (uint64_t)level, text, hint);
}

static void pass_progress(struct console *console, const char *text) {
    if (!text || link_unsent_size(link_of(console)) < PIECE_SIZE)
        link_send_fields(link_of(console), FRAME_PROGRESS, "s", text);
}

static struct error *lost_link(void) { return error_new(ERROR_FAILED, "the connection is lost"); }

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void recorder_remove_tree(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool send_piece(struct link *link, struct bytes piece) {
    size_t capacity = ZSTD_compressBound(piece.size);
    AUTO(free) void *packed = memory_resize(NULL, capacity, 1);
    size_t size = ZSTD_compress(packed, capacity, piece.data, piece.size, 1);
    if (ZSTD_isError(size))
        return false;
    link_send(link, FRAME_PIECE, bytes_of(packed, size));
    return link_flush(link);
}

static bool send_held(struct link *link, struct bytes file) {
    for (size_t done = 0; done < file.size; done += PIECE_SIZE)
        if (!send_piece(link, bytes_of(file.data + done, MIN(file.size - done, PIECE_SIZE))))
            return false;
    return true;
}

static bool send_stored(struct link *link, const char *path, uint64_t modified_ns) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (modified_ns && modified_ns != held_file_modified_ns(&status)))
        return false;
    AUTO(stream) FILE *file = fopen(path, "re");
    AUTO(free) void *piece = memory_resize(NULL, PIECE_SIZE, 1);
    while (file && !feof(file)) {
        size_t size = fread(piece, 1, PIECE_SIZE, file);
        if (ferror(file) || !send_piece(link, bytes_of(piece, size)))
            return false;
    }
    return file;
}

static void send_ready(struct link *link, const char *path, bool is_last) {
    AUTO(buffer) struct buffer names = {0};
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            buffer_append(&names, entry->fts_path + strlen(path) + 1,
                          entry->fts_pathlen - strlen(path));
    if (tree)
        fts_close(tree);
    link_send_fields(link, FRAME_READY, "nb", (uint64_t)is_last, buffer_bytes(&names));
}

/* Serves files until the other end has all that it wants, and only then removes the result. */
static struct error *offer(struct link *link, const char *path, const struct bytes *binaries,
                           size_t binary_count, bool is_last) {
    send_ready(link, path, is_last);
    for (struct frame frame; link_receive(link, &frame);) {
        if (frame.kind == FRAME_RELEASE) {
            recorder_remove_tree(path);
            return NULL;
        }
        if (frame.kind != FRAME_WANT)
            continue;
        struct cursor body = cursor_over(frame.body);
        uint64_t id = cursor_uleb128(&body), modified_ns = cursor_uleb128(&body);
        const char *name = cursor_string(&body);
        AUTO(free) char *file =
            *name == '/' ? string_copy(name) : string_format("%s/%s", path, name);
        bool is_whole = id < binary_count && binaries[id].size > 0
                            ? send_held(link, binaries[id])
                            : send_stored(link, file, modified_ns);
        link_send_fields(link, FRAME_FILE_END, "n", (uint64_t)is_whole);
    }
    return lost_link();
}

static struct error *open_result(struct console *console, const char *pattern, const char *code,
                                 struct new_result *out) {
    (void)pattern; /* it names a place on the user's machine */
    const struct collector *collector = (struct collector *)console;
    link_send_fields(collector->link, FRAME_OPEN, "s", collector->work);
    struct frame frame;
    if (!link_receive(collector->link, &frame))
        return lost_link();
    AUTO(free) char *path = string_format("%s/" RECORDER_RESULT, collector->work);
    return result_create(path, code, out);
}

static struct error *present_result(const struct request *request, struct console *console,
                                    const char *path, struct collection *collection, bool is_last) {
    (void)request;
    size_t count;
    const struct bytes *binaries = collection_binaries(collection, &count);
    return offer(link_of(console), path, binaries, count, is_last);
}

static struct error *refuse_counting(const char *names, struct collect_options options,
                                     struct collection **out) {
    (void)names, (void)options, (void)out;
    return error_hint(error_new(ERROR_USAGE, "calls cannot be counted in a remote collection"),
                      "install Attune on that machine and run it there, or leave out the knob");
}

static void read_request(struct cursor *body, struct arena *arena, struct request *request) {
    request->operand = cursor_string(body);
    for (const char *name; *(name = cursor_string(body));) {
        const char *value = cursor_string(body);
        for (const struct action_option *const *option = collect_option_rows; *option; option++)
            if (strcmp((*option)->name, name) == 0)
                vector_push(&request->settings, (struct setting){*option, value});
    }
    size_t count = cursor_uleb128(body);
    const char **argv = ARENA_ARRAY(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        argv[i] = cursor_string(body);
    request->target_argv = count > 0 ? (char *const *)argv : NULL;
}

void collector_send_done(struct link *link, int exit_status, struct error *error) {
    if (error)
        link_send_fields(link, FRAME_DONE, "nnss", (uint64_t)exit_status, (uint64_t)error->kind,
                         error->message, error->hint);
    else
        link_send_fields(link, FRAME_DONE, "n", (uint64_t)exit_status);
    error_free(error);
    link_flush(link);
}

void collector_run(struct link *link, const char *work, struct bytes packed_request) {
    static const struct collect_outlet outlet = {open_result, present_result, refuse_counting};
    static const struct action action = {.name = "collect", .options = collect_option_rows};
    struct collector collector = {{.message = pass_message, .progress = pass_progress}, link, work};
    AUTO(arena) struct arena arena = {0};
    AUTO(request) struct request request = {&action};
    struct cursor body = cursor_over(packed_request);
    read_request(&body, &arena, &request);
    struct error *error = collect_here(&request, &collector.console, &outlet);
    collector_send_done(link, collector.console.exit_status, error);
}

static struct error *recover(struct link *link, const char *folder) {
    enum { STEP_MS = 50, PATIENCE_MS = 10000 };
    AUTO(free) char *path = string_format("%s/" RECORDER_RESULT, folder);
    AUTO(free) char *trace_path = string_format("%s/" RESULT_TRACE_FILE, path);
    if (!text_starts_with(basename(folder), RECORDER_FOLDER_PREFIX) ||
        access(trace_path, R_OK) != 0)
        return error_hint(error_new(ERROR_FAILED, "there is no result in %s there", folder),
                          "name the machine and the user that recorded it");
    for (int waited_ms = 0; result_is_recording(path); waited_ms += STEP_MS) {
        if (waited_ms >= PATIENCE_MS)
            return error_hint(error_new(ERROR_FAILED, "%s is still being recorded", path),
                              "try again in a minute, when the recorder has noticed the silence");
        poll(NULL, 0, STEP_MS);
    }
    TRY(offer(link, path, NULL, 0, true));
    rmdir(folder);
    return NULL;
}

void collector_recover(struct link *link, const char *folder) {
    AUTO(free) char *copy = string_copy(folder); /* of a frame, which the next one replaces */
    collector_send_done(link, 0, recover(link, copy));
}
