#include "server/http.h"

#include "base/memory.h"
#include "base/text.h"
#include "output/json_value.h"
#include "server/api.h"
#include "view/page.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/random.h>

enum { TOKEN_BYTES = 16, PREFIX_LENGTH = 2 * TOKEN_BYTES + 2 };

enum {
    CONNECTION_LIMIT = 256,
    HEAD_SIZE_LIMIT = 256 << 10, /* of a request's line and headers; a filter names functions */
    BODY_SIZE_LIMIT = 256 << 10,
    STRANGER_IDLE_S = 10, /* until a connection has shown the token */
    IDLE_S = 600,         /* which is longer than any result takes to load */
};

static const char page[] =
    "<!doctype html><html lang=en><meta charset=utf-8><title>Attune</title>"
    "<meta name=viewport content='width=device-width'><link rel=icon href='data:,'>"
    "<link rel=stylesheet href=app.css><script defer src=app.js></script>";

struct http {
    struct MHD_Daemon *daemon;
    struct api *api;
    uint16_t port;
    char *prefix; /* "/TOKEN/" */
    char *address;
};

static enum MHD_Result send_bytes(struct MHD_Connection *connection, unsigned status,
                                  const char *type, struct bytes body) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Referrer-Policy", "same-origin");
    MHD_add_response_header(response, "Cross-Origin-Opener-Policy", "same-origin");
    MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(
        response, "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* Takes the value. */
static enum MHD_Result send_json(struct MHD_Connection *connection, unsigned status, json_t *json) {
    AUTO(free) char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(json);
    return send_bytes(connection, status, "application/json", bytes_of_string(text));
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status,
                              const char *message, const char *hint) {
    return send_json(connection, status,
                     json_pack("{s:o, s:o*}", "error", json_of_text(message), "hint",
                               hint ? json_of_text(hint) : NULL));
}

/* In a time that does not tell how much of it was right. */
static bool has_token(const struct http *http, const char *path) {
    if (strnlen(path, PREFIX_LENGTH) < PREFIX_LENGTH)
        return false;
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < PREFIX_LENGTH; i++)
        difference |= path[i] ^ http->prefix[i];
    return difference == 0;
}

static const char *header_of(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* The port may be any, as ssh forwards from one of the user's choice. A browser names the origin of
 * every POST, and of a GET only if it is another. */
static bool is_own_site(struct MHD_Connection *connection, bool is_post) {
    const char *host = header_of(connection, "Host") ?: "";
    const char *origin = header_of(connection, "Origin");
    struct bytes name = bytes_of(host, strcspn(host, ":"));
    const char *port = host + name.size + (host[name.size] == ':');
    AUTO(free) char *own_origin = string_format("http://%s", host);
    return (bytes_equal(name, bytes_of_string("127.0.0.1")) ||
            bytes_equal(name, bytes_of_string("localhost"))) &&
           !port[strspn(port, "0123456789")] &&
           (origin ? strcmp(origin, own_origin) == 0 : !is_post);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    struct parameters *parameters = context;
    vector_push(&parameters->list, (struct parameter){name, value ?: ""});
    return MHD_YES;
}

static struct error *answer(struct api *api, struct MHD_Connection *connection, const char *name,
                            json_t **out) {
    struct parameters parameters = {0};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &parameters);
    struct error *error = api_answer(api, name, &parameters, out);
    vector_deinit(&parameters.list);
    return error;
}

static struct error *obey(struct api *api, const char *name, struct buffer *text, json_t **out) {
    json_error_t fault;
    json_t *body = json_loads(buffer_string(text), 0, &fault);
    if (!body)
        return error_new(ERROR_USAGE, "the request's body is not JSON: %s", fault.text);
    struct error *error = api_obey(api, name, body, out);
    json_decref(body);
    return error;
}

/* `body` is NULL for a GET. */
static enum MHD_Result respond(struct api *api, struct MHD_Connection *connection, const char *path,
                               struct buffer *body) {
    if (text_starts_with(path, "api/")) {
        const char *name = path + strlen("api/");
        json_t *json = NULL;
        AUTO(error)
        struct error *error =
            body ? obey(api, name, body, &json) : answer(api, connection, name, &json);
        return error ? refuse(connection, MHD_HTTP_BAD_REQUEST, error->message, error->hint)
                     : send_json(connection, MHD_HTTP_OK, json);
    }
    if (!*path)
        return send_bytes(connection, MHD_HTTP_OK, "text/html", bytes_of_string(page));
    if (strcmp(path, "app.js") == 0)
        return send_bytes(connection, MHD_HTTP_OK, "text/javascript", embedded_app_script);
    if (strcmp(path, "app.css") == 0)
        return send_bytes(connection, MHD_HTTP_OK, "text/css", embedded_app_style);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such page", NULL);
}

/* When the headers have come. A refusal closes the connection, and no body is read. */
static enum MHD_Result admit(struct http *http, struct MHD_Connection *connection, const char *path,
                             const char *method, void **body) {
    bool is_post = strcmp(method, "POST") == 0;
    if (!has_token(http, path) || !is_own_site(connection, is_post))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "this request is not the GUI's own",
                      "open the whole address that `attune gui` printed");
    if (!is_post && strcmp(method, "GET") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this takes GET and POST", NULL);
    if (strtoull(header_of(connection, "Content-Length") ?: "", NULL, 10) > BODY_SIZE_LIMIT)
        return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE,
                      "the request is larger than the limit of 256 KB", NULL);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_S);
    *body = NEW(struct buffer);
    return MHD_YES;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state) {
    (void)version;
    struct http *http = context;
    struct buffer *body = *state;
    if (!body)
        return admit(http, connection, path, method, state);
    if (*upload_size == 0)
        return respond(http->api, connection, path + PREFIX_LENGTH,
                       strcmp(method, "POST") == 0 ? body : NULL);
    buffer_append(body, upload, *upload_size);
    *upload_size = 0;
    return body->size <= BODY_SIZE_LIMIT ? MHD_YES : MHD_NO; /* chunks state no length */
}

static void release_body(void *context, struct MHD_Connection *connection, void **body,
                         enum MHD_RequestTerminationCode reason) {
    (void)context, (void)connection, (void)reason;
    if (*body)
        buffer_deinit(*body);
    free(MOVE(*body));
}

struct error *http_open(struct api *api, uint16_t port, struct http **out) {
    uint64_t token[TOKEN_BYTES / sizeof(uint64_t)];
    if (getrandom(token, sizeof token, 0) != sizeof token)
        return error_from_errno("cannot make a token");
    AUTO(http) struct http *http = NEW(struct http);
    http->api = api;
    http->prefix = string_format("/%016llx%016llx/", (unsigned long long)token[0],
                                 (unsigned long long)token[1]);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_SOCK_ADDR, 0, &address},
        {MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_SIZE_LIMIT},
        {MHD_OPTION_CONNECTION_TIMEOUT, STRANGER_IDLE_S},
        {MHD_OPTION_END},
    };
    http->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, port, NULL, NULL, handle, http, MHD_OPTION_ARRAY, options,
                         MHD_OPTION_NOTIFY_COMPLETED, release_body, NULL, MHD_OPTION_END);
    if (!http->daemon)
        return error_hint(error_from_errno("cannot listen on port %u", port),
                          "choose another with -port, or leave that out to get a free one");
    http->port = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    http->address = string_format("http://127.0.0.1:%u%s", http->port, http->prefix);
    *out = MOVE(http);
    return NULL;
}

void http_free(struct http *http) {
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    free(http->prefix);
    free(http->address);
    free(http);
}

const char *http_address(const struct http *http) { return http->address; }

uint16_t http_port(const struct http *http) { return http->port; }

void http_serve(struct http *http, int timeout_ms) { MHD_run_wait(http->daemon, timeout_ms); }
