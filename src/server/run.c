#include "server/run.h"

#include "analysis/analysis.h"
#include "base/clock.h"
#include "base/memory.h"
#include "collect/helper.h"
#include "collect/steer/control.h"
#include "output/json_value.h"
#include "server/catalog.h"
#include "server/outline.h"
#include "server/project.h"
#include "server/tail.h"
#include "trace/result.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

enum { ANSWER_PATIENCE_MS = 40 };

/* How long after collect's end its last words may take, if something else keeps writing. */
#define LAST_WORDS_NS NS_PER_S

#define ERROR_LABEL "attune: Error: "

struct run {
    char *path;
    bool has_target; /* that it launched */
    struct tail *tail;
    pid_t pid;
    uint64_t end_ns; /* 0 until collect has ended */
    int wait_status;
    int question_fd; /* on which a status is awaited, or -1 */
    bool has_status, is_stopping;
    struct control_status status;
};

typedef VECTOR(const char *) word_vector;

static struct error *add_words(json_t *order, const char *name, word_vector *words) {
    json_t *list = json_object_get(order, name);
    bool is_sound = json_is_array(list);
    for (size_t i = 0; is_sound && i < json_array_size(list); i++) {
        vector_push(words, json_string_value(json_array_get(list, i)));
        is_sound = *vector_last(words) != NULL;
    }
    return is_sound ? NULL : error_new(ERROR_USAGE, "'%s' must be a list of texts", name);
}

static struct error *list_arguments(json_t *order, const struct analysis *analysis,
                                    const char *path, word_vector *words) {
    const char *const first[] = {"attune",     catalog_action(analysis), analysis->name, "-r", path,
                                 "-no-summary"};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        vector_push(words, first[i]);
    TRY(add_words(order, "options", words));
    for (size_t i = COUNT_OF(first); i < words->count; i++)
        if (!catalog_offers(words->items[i]))
            return error_new(ERROR_USAGE, "the GUI does not offer the option %s", words->items[i]);
    if (json_array_size(json_object_get(order, "target")) > 0) {
        /* So collect stays for as long as the program, which can then still be interrupted. */
        vector_push(words, "-return-app-exitcode");
        vector_push(words, "--");
    }
    TRY(add_words(order, "target", words));
    vector_push(words, NULL);
    return NULL;
}

/* The server's own, and then the order's. Of two with one name only the later is kept. */
static struct error *list_environment(json_t *order, word_vector *out) {
    AUTO(vector) word_vector all = {0};
    for (char **variable = environ; *variable; variable++)
        vector_push(&all, *variable);
    size_t own_count = all.count;
    TRY(add_words(order, "environment", &all));
    for (size_t i = 0; i < all.count; i++) {
        size_t length = strcspn(all.items[i], "=");
        if (i >= own_count && (length == 0 || !all.items[i][length]))
            return error_hint(error_new(ERROR_USAGE, "'%s' sets no variable", all.items[i]),
                              "write each as NAME=VALUE");
        bool is_replaced = false;
        for (size_t j = MAX(i + 1, own_count); j < all.count && !is_replaced; j++)
            is_replaced = strncmp(all.items[i], all.items[j], length + 1) == 0;
        if (!is_replaced)
            vector_push(out, all.items[i]);
    }
    vector_push(out, NULL);
    return NULL;
}

/* Leaves a child nothing of the server's session, descriptors or signals. */
static void start_afresh(int output_fd) {
    setsid();
    helper_close_all_but(output_fd);
    open("/dev/null", O_RDONLY);
    dup2(output_fd, STDOUT_FILENO);
    dup2(output_fd, STDERR_FILENO);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static struct error *spawn_collect(struct run *run, const char *folder, const char *const *argv,
                                   const char *const *environment) {
    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_hint(error_from_errno("cannot find Attune's executable"),
                          "if it was rebuilt or removed, run `attune gui` again");
    AUTO(fd) int output_fd = -1;
    TRY(tail_new(&run->tail, &output_fd));
    run->pid = fork();
    if (run->pid != 0)
        return run->pid < 0 ? error_from_errno("cannot run %s", self) : NULL;
    start_afresh(output_fd);
    if (chdir(folder) == 0)
        execve(self, (char **)argv, (char **)environment);
    dprintf(STDERR_FILENO, ERROR_LABEL "cannot run %s in %s: %s\n", self, folder, strerror(errno));
    _exit(EXIT_FAILURE);
}

/* Leaves an empty directory, which collect will use, so that its name is known beforehand. */
static struct error *reserve_result(const char *folder, const char *name, const char *code,
                                    char **path) {
    TRY(project_check_name(name));
    AUTO(free) char *pattern = string_format("%s/%s", folder, name);
    AUTO(new_result) struct new_result result = {0};
    TRY(result_create(pattern, code, &result));
    result.made_directory = false;
    result_discard(&result);
    /* An empty directory that was there already is used too. */
    struct stat status;
    if (lstat(result.path, &status) != 0 || !S_ISDIR(status.st_mode) || !project_is_own(&status))
        return error_hint(error_new(ERROR_FAILED, "%s is not a folder of yours", result.path),
                          "choose another name for the result");
    *path = string_copy(result.path);
    return NULL;
}

struct error *run_start(const char *folder, json_t *order, struct run **out) {
    const char *type, *name;
    if (json_unpack(order, "{s:s, s:s}", "analysis", &type, "name", &name) != 0)
        return error_new(ERROR_USAGE, "a collection needs an analysis and a name");
    const struct analysis *analysis;
    TRY(analysis_find(type, &analysis));
    AUTO(run) struct run *run = NEW(struct run);
    run->question_fd = -1;
    run->has_target = json_array_size(json_object_get(order, "target")) > 0;
    TRY(reserve_result(folder, *name ? name : RESULT_DEFAULT_PATTERN, analysis->code, &run->path));
    AUTO(vector) word_vector argv = {0};
    AUTO(vector) word_vector environment = {0};
    struct error *error = list_arguments(order, analysis, run->path, &argv)
                              ?: list_environment(order, &environment)
                              ?: spawn_collect(run, folder, argv.items, environment.items);
    if (error)
        rmdir(run->path);
    else
        *out = MOVE(run);
    return error;
}

void run_free(struct run *run) {
    auto_tail(&run->tail);
    auto_fd(&run->question_fd);
    free(run->path);
    free(run);
}

const char *run_result_path(const struct run *run) { return run->path; }

void run_reap(struct run *run) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (run && !run->end_ns && pid == run->pid) {
            run->end_ns = clock_now_ns();
            run->wait_status = status;
            rmdir(run->path); /* if nothing was recorded */
        }
    }
}

static bool has_file(const struct run *run, const char *name) {
    AUTO(free) char *path = string_format("%s/%s", run->path, name);
    return access(path, F_OK) == 0;
}

static bool has_ended(const struct run *run) {
    return run->end_ns &&
           (tail_has_caught_up(run->tail) || clock_now_ns() - run->end_ns > LAST_WORDS_NS);
}

/* Whether the result is ready, and collect stays only because the program runs on. */
static bool is_ready_early(const struct run *run) {
    if (run->end_ns || !run->has_target || !has_file(run, RESULT_SYMBOLS_FILE) ||
        has_file(run, RESULT_CONTROL_FILE))
        return false;
    json_auto_t *outline = outline_read(run->path, false);
    return json_is_false(json_object_get(outline, "sawTargetEnd"));
}

bool run_is_collecting(struct run *run) {
    run_reap(run);
    return !has_ended(run) && !is_ready_early(run);
}

struct error *run_steer(struct run *run, const char *verb) {
    static const char *const verbs[] = {
        [CONTROL_PAUSE] = "pause", [CONTROL_RESUME] = "resume", [CONTROL_STOP] = "stop"};
    if (strcmp(verb, "interrupt") == 0) {
        if (!run->end_ns)
            kill(-run->pid, SIGINT);
        return NULL;
    }
    for (uint32_t i = 0; i < COUNT_OF(verbs); i++) {
        if (!verbs[i] || strcmp(verb, verbs[i]) != 0)
            continue;
        int fd;
        TRY(control_send(run->path, &(struct control_request){i}, &fd));
        auto_fd(&run->question_fd);
        run->question_fd = fd;
        run->is_stopping |= i == CONTROL_STOP;
        return NULL;
    }
    return error_new(ERROR_USAGE, "a collection cannot '%s'", verb);
}

/* A collection that is finalizing answers only afterwards, so a question may stay open. */
static void update_status(struct run *run) {
    if (run->question_fd < 0)
        error_free(
            control_send(run->path, &(struct control_request){CONTROL_STATUS}, &run->question_fd));
    if (run->question_fd < 0 ||
        poll(&(struct pollfd){run->question_fd, POLLIN}, 1, ANSWER_PATIENCE_MS) <= 0)
        return;
    AUTO(fd) int fd = MOVE_FD(run->question_fd);
    struct control_status status;
    AUTO(error) struct error *error = control_receive(run->path, fd, &status);
    if (error)
        return;
    run->status = status;
    run->has_status = true;
    /* At the data limit collect would finalize only when the program ends. */
    if (status.state == CONTROL_STOPPED && !run->is_stopping)
        error_free(run_steer(run, "stop"));
}

static const char *state_of(struct run *run) {
    if (!run_is_collecting(run))
        return has_file(run, RESULT_TRACE_FILE) ? "done" : "failed";
    if (!result_is_recording(run->path))
        return run->has_status || run->end_ns ? "finishing" : "starting";
    if (run->is_stopping || run->status.state == CONTROL_STOPPED)
        return "finishing";
    return !run->has_status                      ? "starting"
           : run->status.state == CONTROL_PAUSED ? "paused"
                                                 : "recording";
}

/* The rest of the last line that has the label, or NULL. */
static json_t *find_message(const char **text, const char *label) {
    const char *last = NULL;
    for (const char *at = *text; (at = strstr(at, label));)
        last = at += strlen(label);
    if (!last)
        return NULL;
    *text = last;
    AUTO(free) char *line = memory_copy(last, strcspn(last, "\n"));
    return json_of_text(line);
}

static void describe_end(const struct run *run, const char *output, json_t *state) {
    bool is_killed = WIFSIGNALED(run->wait_status);
    int status = is_killed ? 128 + WTERMSIG(run->wait_status) : WEXITSTATUS(run->wait_status);
    json_t *error = status != 0 ? find_message(&output, ERROR_LABEL) : NULL;
    json_t *hint = error ? find_message(&output, "attune: Hint: ") : NULL;
    if (is_killed && !error)
        error = json_sprintf("the collection was ended by signal %d", WTERMSIG(run->wait_status));
    json_object_update_new(
        state, json_pack("{s:i, s:o*, s:o*}", "exitStatus", status, "error", error, "hint", hint));
}

json_t *run_describe(struct run *run) {
    if (!run->end_ns)
        update_status(run);
    const char *name = state_of(run);
    AUTO(buffer) struct buffer output = {0};
    uint64_t dropped_bytes = tail_read(run->tail, &output);
    for (size_t i = 0; i < output.size; i++)
        output.data[i] = output.data[i] ?: ' ';
    json_t *state = json_pack(
        "{s:s, s:o, s:b, s:o, s:I, s:o, s:I}", "state", name, "result",
        json_of_text(strrchr(run->path, '/') + 1), "isProgramRunning",
        run->has_target && !run->end_ns, "elapsed", json_of_seconds(run->status.elapsed_ns),
        "samples", (json_int_t)run->status.sample_count, "output",
        json_of_text(buffer_string(&output)), "droppedBytes", (json_int_t)dropped_bytes);
    if (run->end_ns)
        describe_end(run, buffer_string(&output), state);
    return state;
}
