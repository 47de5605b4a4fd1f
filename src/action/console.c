#include "action/action.h"

#include "base/memory.h"

void console_say(struct console *console, enum message_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    console->message(console, level, text, NULL);
}

void console_warn(struct console *console, struct error *error) {
    if (error)
        console->message(console, MESSAGE_WARNING, error->message, error->hint);
    error_free(error);
}
