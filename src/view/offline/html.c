#include "view/offline/html.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "view/page.h"

#include <sha2.h>
#include <zlib.h>

static void write_base64(FILE *file, struct bytes bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t bit = 0; bit < 8 * bytes.size; bit += 6) {
        size_t i = bit / 8;
        unsigned pair = bytes.data[i] << 8 | (i + 1 < bytes.size ? bytes.data[i + 1] : 0);
        putc_unlocked(digits[pair >> (10 - bit % 8) & 63], file);
    }
    fprintf(file, "%.*s", (int)(2 * bytes.size % 3), "==");
}

/* Allows this one text. */
static void write_directive(FILE *file, const char *name, struct bytes text) {
    SHA2_CTX context;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256Init(&context);
    SHA256Update(&context, text.data, text.size);
    SHA256Final(digest, &context);
    fprintf(file, "; %s 'sha256-", name);
    write_base64(file, bytes_of(digest, sizeof digest));
    fputs("'", file);
}

void html_begin(FILE *file) {
    fputs("<!doctype html><html lang=en><meta charset=utf-8>\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
          "base-uri 'none'; form-action 'none'",
          file);
    write_directive(file, "script-src", embedded_app_script);
    write_directive(file, "style-src", embedded_app_style);
    /* A module runs when the whole file has been read. The bundler escapes the end tags. */
    fprintf(file,
            "\">\n<title>Attune</title><meta name=viewport content='width=device-width'>"
            "<link rel=icon href='data:,'>\n<style>%.*s</style>\n"
            "<script type=module>%.*s</script>\n",
            (int)embedded_app_style.size, (const char *)embedded_app_style.data,
            (int)embedded_app_script.size, (const char *)embedded_app_script.data);
}

void html_add_value(FILE *file, const json_t *value) {
    AUTO(free) char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));
    uLongf size = compressBound(strlen(text));
    AUTO(free) uint8_t *packed = NEW_ARRAY(uint8_t, size);
    if (compress(packed, &size, (const uint8_t *)text, strlen(text)) != Z_OK)
        abort(); /* out of memory */
    fputs("<script type=text/plain>", file);
    write_base64(file, bytes_of(packed, size));
    fputs("</script>\n", file);
}
