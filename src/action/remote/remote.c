#include "action/remote/remote.h"

#include "action/collect.h"
#include "action/custom.h"
#include "action/options.h"
#include "action/remote/bring.h"
#include "action/repeat.h"
#include "analysis/analysis.h"
#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>

static void append_field(struct buffer *body, const char *text) {
    buffer_append(body, text, strlen(text) + 1);
}

/* A file of metrics lies on this machine, so its text goes in place of its name. */
static struct error *inline_metrics(const struct request *request, const struct analysis *analysis,
                                    struct arena *arena, struct request *out) {
    *out = (struct request){request->action, request->operand, .target_argv = request->target_argv};
    vector_each (setting, &request->settings) {
        struct knob_setting knob = {0};
        struct formulas formulas = {0};
        if (setting->option == &option_knob)
            TRY(knob_parse(analysis->knobs, setting->value, &knob));
        TRY(custom_read_formulas(&knob, 1, arena, &formulas));
        vector_push(&out->settings, *setting);
        if (formulas.text)
            vector_last(&out->settings)->value =
                arena_format(arena, "%s=%s\n", knob_formulas.name, formulas.text);
    }
    return NULL;
}

static void send_request(struct link *link, const struct request *request,
                         const struct analysis *analysis) {
    AUTO(buffer) struct buffer body = {0};
    AUTO(free) char *here = getcwd(NULL, 0);
    append_field(&body, analysis->name);
    /* We carry a launched target's output, so by default we stay for as long as it runs. */
    if (request->target_argv) {
        append_field(&body, "return-app-exitcode");
        append_field(&body, "true");
    }
    vector_each (setting, &request->settings) {
        const struct action_option *option = setting->option;
        if (option == &option_result_dir || option == &option_user_data_dir)
            continue;
        append_field(&body, option->name);
        /* The trace keeps these for a finalizing that is put off, which happens here. */
        if ((option == &option_search_dir || option == &option_source_search_dir) && here &&
            setting->value[0] != '/')
            buffer_printf(&body, "%s/", here);
        append_field(&body, setting->value);
    }
    append_field(&body, "");
    size_t count = 0;
    while (request->target_argv && request->target_argv[count])
        count++;
    buffer_append_uleb128(&body, count);
    for (size_t i = 0; i < count; i++)
        append_field(&body, request->target_argv[i]);
    link_send(link, FRAME_COLLECT, buffer_bytes(&body));
}

static struct error *begin_run(struct remote_session *session, const char *pattern,
                               const struct analysis *analysis, struct cursor *body) {
    struct new_result *result = &session->result;
    TRY(result_create(pattern, analysis->code, result));
    struct error *error =
        result_store_file(result->path, RESULT_REMOTE_FILE, bytes_of_string(cursor_string(body)));
    if (error) {
        result_discard(result);
        remote_session_close_result(session);
        return error;
    }
    console_warn(session->console, control_new(result->path, &session->control));
    session->is_recording = session->has_whole_trace = true;
    link_send_fields(&session->ssh.link, FRAME_GO, "");
    return NULL;
}

static void forget_remote_folder(const char *result_path) {
    AUTO(free) char *path = string_format("%s/" RESULT_REMOTE_FILE, result_path);
    unlink(path);
}

static struct error *end_run(struct remote_session *session, const struct request *request,
                             struct cursor *body) {
    struct console *console = session->console;
    bool is_last = cursor_uleb128(body);
    session->is_recording = false;
    close(MOVE_FD(session->result.trace_fd));
    console->progress(console, "bringing binaries");
    TRY(bring_result(session, request, cursor_bytes(body, cursor_left(body))));
    link_send_fields(&session->ssh.link, FRAME_RELEASE, "");
    forget_remote_folder(session->result.path);
    streams_flush(&session->streams);
    console->progress(console, NULL);
    struct error *error = collect_present(request, console, session->result.path, NULL, is_last);
    remote_session_close_result(session);
    return error;
}

/* An error with a result still open means that its target never ran. */
static struct error *end_session(struct remote_session *session, struct cursor *body) {
    session->console->exit_status = (uint8_t)cursor_uleb128(body);
    if (cursor_left(body) == 0)
        return session->result.path && session->is_recording ? remote_session_confusion(session)
                                                             : NULL;
    if (session->is_recording) {
        if (session->control)
            control_close(MOVE(session->control), &(struct control_status){CONTROL_STOPPED});
        forget_remote_folder(session->result.path);
        result_discard(&session->result);
    }
    remote_session_close_result(session);
    uint64_t kind = cursor_uleb128(body);
    const char *message = cursor_string(body), *hint = cursor_string(body);
    struct error *error =
        error_new(kind <= ERROR_TARGET_MISSING ? kind : ERROR_FAILED, "%s", message);
    if (kind != ERROR_USAGE)
        error = error_wrap(error, "on %s", session->ssh.name);
    return *hint ? error_hint(error, "%s", hint) : error;
}

static struct error *point_to_fetch(struct error *error, const struct request *request,
                                    const char *path) {
    static const struct action_option *const options[] = {
        &option_target_system, &option_target_tmp_dir, &option_target_install_dir};
    AUTO(buffer) struct buffer command = {0};
    buffer_append_string(&command, *path == '-' ? "attune fetch -r ./" : "attune fetch -r ");
    buffer_append_shell_word(&command, path);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *value = request_value(request, options[i], NULL);
        if (value) {
            buffer_printf(&command, " -%s ", options[i]->name);
            buffer_append_shell_word(&command, value);
        }
    }
    return error_hint(error, "%s holds what has arrived; for the rest and the binaries, run `%s`",
                      path, buffer_string(&command));
}

/* `pattern` is NULL where no run is to begin. */
static struct error *converse(struct remote_session *session, const struct request *request,
                              const char *pattern, const struct analysis *analysis) {
    for (;;) {
        struct frame frame;
        TRY(remote_session_next(session, &frame));
        struct cursor body = cursor_over(frame.body);
        if (frame.kind == FRAME_DONE)
            return end_session(session, &body);
        if (frame.kind == FRAME_OPEN && pattern && !session->result.path)
            TRY(begin_run(session, pattern, analysis, &body));
        else if (frame.kind == FRAME_READY && session->result.path)
            TRY(end_run(session, request, &body));
        else
            return remote_session_confusion(session);
    }
}

static struct error *conclude(struct remote_session *session, const struct request *request,
                              struct error *error) {
    streams_flush(&session->streams);
    session->console->progress(session->console, NULL);
    return error && session->result.path ? point_to_fetch(error, request, session->result.path)
                                         : error;
}

struct error *remote_collect(const struct request *request, struct console *console) {
    const struct analysis *analysis = &analysis_hotspots;
    if (request->operand)
        TRY(analysis_find(request->operand, &analysis));
    AUTO(arena) struct arena arena = {0};
    AUTO(request) struct request sent = {0};
    TRY(inline_metrics(request, analysis, &arena, &sent));
    AUTO(repetition) struct repetition repetition = {0};
    TRY(repetition_init(&repetition, request, console));
    AUTO(remote_session) struct remote_session session = {.console = console,
                                                          .result.trace_fd = -1};
    TRY(ssh_connect(&session.ssh, request, console));
    send_request(&session.ssh.link, &sent, analysis);
    int fds[STREAM_COUNT];
    for (int i = 0; i < STREAM_COUNT; i++)
        fds[i] = i != STDIN_FILENO || request->target_argv ? fcntl(i, F_DUPFD_CLOEXEC, 0) : -1;
    streams_init(&session.streams, &session.ssh.link, fds, true);
    return conclude(&session, request, converse(&session, request, repetition.pattern, analysis));
}

static struct error *run_fetch(const struct request *request, struct console *console) {
    if (!request_value(request, &option_target_system, NULL))
        return error_hint(error_new(ERROR_USAGE, "there is no machine to fetch from"),
                          "give the -target-system that collect was given");
    AUTO(free) char *path = NULL;
    TRY(request_find_result(request, console, &path));
    if (result_is_recording(path))
        return error_hint(error_new(ERROR_FAILED, "%s is still being recorded", path),
                          "all of it is brought here when the collection ends");
    AUTO(free) char *folder = file_read_text("%s/" RESULT_REMOTE_FILE, path);
    if (!folder)
        return error_hint(error_new(ERROR_FAILED, "nothing of %s is left on another machine", path),
                          "`attune report -r %s` shows it", path);
    AUTO(remote_session) struct remote_session session = {.console = console,
                                                          .result = {MOVE(path), -1}};
    TRY(ssh_connect(&session.ssh, request, console));
    link_send_fields(&session.ssh.link, FRAME_RECOVER, "s", folder);
    return conclude(&session, request, converse(&session, request, NULL, NULL));
}

const struct action fetch_action = {
    .name = "fetch",
    .summary = "Complete a remote result whose connection was lost",
    .description = "Brings the rest of the trace, and the binaries, from the machine that recorded "
                   "them, and removes them there. Then it finalizes the result and prints its "
                   "summary.",
    .examples = (const char *const[]){"attune fetch -r r000hs -target-system ssh:me@server", NULL},
    .options = (const struct action_option *const[]){&option_result_dir, &option_user_data_dir,
                                                     &option_target_system, &option_target_tmp_dir,
                                                     &option_target_install_dir, &option_search_dir,
                                                     &option_source_search_dir, NULL},
    .run = run_fetch,
};
