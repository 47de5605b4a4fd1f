#include "output/terminal.h"

#include "base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

/* How many of the first bytes are printable ASCII, as most names are throughout. */
static size_t plain_size(const char *text) {
    size_t size = 0;
    while (text[size] >= ' ' && text[size] <= '~')
        size++;
    return size;
}

void terminal_escape(const char *text, struct buffer *out) {
    size_t plain = plain_size(text);
    buffer_append(out, text, plain);
    for (text += plain; *text;) {
        uint32_t character;
        size_t size = utf8_decode(text, &character);
        if (character == '\n' || character == '\t')
            buffer_append_string(out, character == '\n' ? "\\n" : "\\t");
        else if (size == 0 || character < ' ' || character == 0x7f)
            buffer_printf(out, "\\x%02x", character);
        else if (utf8_is_wide_control(character))
            buffer_printf(out, "\\u%04x", character);
        else
            buffer_append(out, text, size);
        text += MAX(size, 1);
    }
}

static locale_t utf8_locale;

static void load_utf8_locale(void) { utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL); }

/* Steps over the character at `*text`. Widths do not follow the user's locale, which is often
 * "C" in a container whose terminal shows UTF-8 all the same. */
static size_t take_width(const char **text) {
    uint32_t character;
    size_t size = utf8_decode(*text, &character);
    *text += MAX(size, 1);
    if (size <= 1)
        return 1;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

size_t terminal_width(const char *text) {
    size_t width = plain_size(text);
    for (text += width; *text;)
        width += take_width(&text);
    return width;
}

size_t terminal_head_size(const char *text, size_t width) {
    const char *end = text, *next = text;
    for (size_t used = 0; *next && (used += take_width(&next)) <= width;)
        end = next;
    return end - text;
}

size_t terminal_tail_size(const char *text, size_t width) {
    for (size_t left = terminal_width(text); left > width;)
        left -= take_width(&text);
    return strlen(text);
}
