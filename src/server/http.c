#include "server/http.h"

#include "base/memory.h"
#include "output/json_value.h"
#include "server/api.h"
#include "view/page.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/random.h>

enum { TOKEN_BYTES = 16, PREFIX_LENGTH = 2 * TOKEN_BYTES + 2 };

static const char page[] =
    "<!doctype html><html lang=en><meta charset=utf-8><title>Attune</title>"
    "<meta name=viewport content='width=device-width'><link rel=icon href='data:,'>"
    "<link rel=stylesheet href=app.css><script defer src=app.js></script>";

struct http {
    struct MHD_Daemon *daemon;
    struct project *project;
    char *prefix; /* "/TOKEN/" */
    char *address;
};

static enum MHD_Result send_bytes(struct MHD_Connection *connection, unsigned status,
                                  const char *type, struct bytes body) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(
        response, "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'");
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

/* The port may be any, as ssh forwards from one of the user's choice. */
static bool is_own_site(struct MHD_Connection *connection) {
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host") ?: "";
    const char *origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin");
    struct bytes name = bytes_of(host, strcspn(host, ":"));
    AUTO(free) char *own_origin = string_format("http://%s", host);
    return (bytes_equal(name, bytes_of_string("127.0.0.1")) ||
            bytes_equal(name, bytes_of_string("localhost"))) &&
           (!origin || strcmp(origin, own_origin) == 0);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    struct parameters *parameters = context;
    vector_push(&parameters->list, (struct parameter){name, value ?: ""});
    return MHD_YES;
}

static enum MHD_Result send_answer(struct http *http, struct MHD_Connection *connection,
                                   const char *name) {
    struct parameters parameters = {0};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &parameters);
    json_t *answer = NULL;
    AUTO(error) struct error *error = api_answer(http->project, name, &parameters, &answer);
    vector_deinit(&parameters.list);
    return error ? refuse(connection, MHD_HTTP_BAD_REQUEST, error->message, error->hint)
                 : send_json(connection, MHD_HTTP_OK, answer);
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state) {
    (void)version, (void)upload;
    struct http *http = context;
    if (!has_token(http, path) || !is_own_site(connection))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "this request is not the GUI's own",
                      "open the whole address that `attune gui` printed");
    if (!*state ||
        *upload_size > 0) { /* an answer before the request's end closes the connection */
        *state = http;
        *upload_size = 0;
        return MHD_YES;
    }
    if (strcmp(method, "GET") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this takes GET", NULL);
    path += PREFIX_LENGTH;
    if (strncmp(path, "api/", strlen("api/")) == 0)
        return send_answer(http, connection, path + strlen("api/"));
    if (!*path)
        return send_bytes(connection, MHD_HTTP_OK, "text/html", bytes_of_string(page));
    if (strcmp(path, "app.js") == 0)
        return send_bytes(connection, MHD_HTTP_OK, "text/javascript", embedded_app_script);
    if (strcmp(path, "app.css") == 0)
        return send_bytes(connection, MHD_HTTP_OK, "text/css", embedded_app_style);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such page", NULL);
}

struct error *http_open(struct project *project, uint16_t port, struct http **out) {
    uint64_t token[TOKEN_BYTES / sizeof(uint64_t)];
    if (getrandom(token, sizeof token, 0) != sizeof token)
        return error_from_errno("cannot make a token");
    AUTO(http) struct http *http = NEW(struct http);
    http->project = project;
    http->prefix = string_format("/%016llx%016llx/", (unsigned long long)token[0],
                                 (unsigned long long)token[1]);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL, port, NULL, NULL, handle, http,
                                    MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    if (!http->daemon)
        return error_hint(error_from_errno("cannot listen on port %u", port),
                          "choose another with -port");
    port = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    http->address = string_format("http://127.0.0.1:%u%s", port, http->prefix);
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

void http_serve(struct http *http, int timeout_ms) { MHD_run_wait(http->daemon, timeout_ms); }
