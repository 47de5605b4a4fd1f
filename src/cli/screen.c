#include "cli/screen.h"

#include "output/terminal.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <termios.h>

enum { USUAL_WIDTH = 80 };

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_FROM_COLUMN "\033[%uG\033[K"
#define GO_TO_COLUMN "\033[%uG"
#define DIM "\033[2m"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"

/* NULL for a variable that is empty, too. */
static const char *setting_of(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

static bool locale_is_utf8(void) {
    const char *locale = setting_of("LC_ALL") ?: setting_of("LC_CTYPE") ?: setting_of("LANG") ?: "";
    return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

static bool terminal_is_dumb(void) { return strcmp(setting_of("TERM") ?: "dumb", "dumb") == 0; }

static unsigned width_of(int fd) {
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ?: USUAL_WIDTH;
}

static struct console_stream describe_stream(FILE *file) {
    unsigned width = width_of(fileno(file));
    return (struct console_stream){
        .file = file,
        .width = width,
        .has_colour = width > 0 && !terminal_is_dumb() && !setting_of("NO_COLOR"),
        .has_unicode = locale_is_utf8(),
    };
}

/* Not from the background, and not while an interactive target has taken the terminal over. */
static bool may_draw(void) {
    struct termios modes;
    return !terminal_is_dumb() && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON);
}

/* The target writes to the same terminal. So the line stands at the right edge and the cursor
 * goes back to where it was: a prompt is not erased, and output starts where it would have. */
static void show_progress(struct console *console, const char *text) {
    struct screen *screen = (struct screen *)console;
    unsigned old_column = screen->progress_column;
    screen->progress_column = 0;
    if ((!text && !old_column) || screen->quietest > MESSAGE_INFO || !may_draw())
        return;
    AUTO(buffer) struct buffer line = {0};
    buffer_append_string(&line, "attune: ");
    terminal_escape(text ?: "", &line);
    size_t width = terminal_width(buffer_string(&line)), room = width_of(STDERR_FILENO);

    fputs(SAVE_CURSOR, stderr);
    if (old_column)
        fprintf(stderr, ERASE_FROM_COLUMN, old_column);
    if (text && width < room) {
        screen->progress_column = room - width;
        fprintf(stderr, console->err.has_colour ? GO_TO_COLUMN DIM "%s" PLAIN : GO_TO_COLUMN "%s",
                screen->progress_column, buffer_string(&line));
    }
    fputs(RESTORE_CURSOR, stderr);
    fflush(stderr);
}

static void print_line(const struct screen *screen, const char *colour, const char *label,
                       const char *text) {
    AUTO(buffer) struct buffer escaped = {0};
    terminal_escape(text, &escaped);
    bool is_coloured = screen->console.err.has_colour && *colour;
    fprintf(stderr, "attune: %s%s%s%s\n", is_coloured ? colour : "", label,
            is_coloured ? PLAIN : "", buffer_string(&escaped));
}

static void print_message(struct screen *screen, const char *colour, const char *label,
                          const char *text, const char *hint) {
    show_progress(&screen->console, NULL);
    print_line(screen, colour, label, text);
    if (hint && *hint)
        print_line(screen, "", "Hint: ", hint);
}

static void show_message(struct console *console, enum message_level level, const char *text,
                         const char *hint) {
    struct screen *screen = (struct screen *)console;
    if (level == MESSAGE_WARNING)
        print_message(screen, YELLOW, "Warning: ", text, hint);
    else if (level >= screen->quietest)
        print_message(screen, "", "", text, hint);
}

void screen_init(struct screen *screen) {
    /* Whole lines, so that they do not mingle with the target's. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    *screen = (struct screen){
        .console = {describe_stream(stdout), describe_stream(stderr), show_message, show_progress},
        .quietest = MESSAGE_INFO,
    };
}

void screen_show_error(struct screen *screen, const struct error *error) {
    print_message(screen, RED, "Error: ", error->message, error->hint);
}

struct error *screen_finish(struct screen *screen) {
    show_progress(&screen->console, NULL);
    errno = EIO; /* for an earlier failure whose cause is gone */
    if (fflush(stdout) == 0 && !ferror(stdout))
        return NULL;
    return error_from_errno("cannot write to standard output");
}
