#include "serve/probes.h"

#include "base/base64.h"
#include "base/mem.h"
#include "base/metrics.h"
#include "base/secret.h"
#include "serve/server.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct probes {
    struct probes_options options;
    struct buf credentials; /* "username:password", or empty */
    struct server *server;
};

static void respond(struct http_exchange *exchange, int status, const char *type, struct slice body)
{
    const struct http_field fields[] = {
        {"cache-control", SLICE("no-store")},
        {"x-content-type-options", SLICE("nosniff")},
        {"content-security-policy",
         SLICE("default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
               "base-uri 'none'; form-action 'none'; frame-ancestors 'none'")},
    };
    http_respond(exchange, &(struct http_response){status, type, body, fields, ARRAY_LEN(fields)});
}

static void refuse(struct http_exchange *exchange, int status, const char *detail,
                   struct http_field field)
{
    http_fail(exchange, &(struct http_failure){status, GRPC_UNIMPLEMENTED, detail, &field, 1});
}

static void answer_probe(const struct probes *probes, struct http_exchange *exchange,
                         const char *(*why_not)(void *context))
{
    const char *reason = why_not != NULL ? why_not(probes->options.context) : NULL;
    AUTO_BUF struct buf body = {0};
    buf_printf(&body, "%s\n", reason != NULL ? reason : "ok");
    respond(exchange, reason != NULL ? 503 : 200, PLAIN_TEXT, buf_slice(&body));
}

/* A Secret made from a file ends in a newline, which a scraper sends and a person cannot type. */
static void join_credentials(struct buf *out, struct slice username, struct slice password)
{
    /* In one piece, so that growing leaves no copy of the password behind. */
    buf_reserve(out, username.len + 1 + password.len);
    buf_add_slice(out, slice_trim(username));
    buf_add_char(out, ':');
    buf_add_slice(out, slice_trim(password));
}

static bool is_authorized(const struct probes *probes, struct slice authorization)
{
    if (probes->credentials.len == 0) {
        return true;
    }
    struct buf decoded = {0};
    struct buf offered = {0};
    if (slice_is_nocase(slice_split(&authorization, ' '), "basic") &&
        base64_decode(&decoded, authorization)) {
        struct slice password = buf_slice(&decoded);
        struct slice username = slice_split(&password, ':');
        join_credentials(&offered, username, password);
    }
    bool matches = secret_equal(buf_slice(&offered), buf_slice(&probes->credentials));
    buf_wipe(&decoded);
    buf_wipe(&offered);
    return matches;
}

static void answer_document(const struct probes *probes, struct http_exchange *exchange,
                            const char *type, void (*write)(void *context, struct buf *out))
{
    if (!is_authorized(probes, http_request(exchange)->headers[HTTP_HEADER_AUTHORIZATION])) {
        refuse(exchange, 401, "this route needs the metrics username and password",
               (struct http_field){"www-authenticate",
                                   SLICE("Basic realm=\"metrics\", charset=\"UTF-8\"")});
        return;
    }
    AUTO_BUF struct buf body = {0};
    write(probes->options.context, &body);
    respond(exchange, 200, type, buf_slice(&body));
}

static void on_head(void *context, struct http_exchange *exchange)
{
    const struct probes *probes = context;
    const struct probes_options *options = &probes->options;
    const struct http_request *request = http_request(exchange);
    bool is_health = slice_is(request->path, "/healthz") &&
                     (options->why_unhealthy != NULL || options->why_unready != NULL);
    bool is_readiness = slice_is(request->path, "/readyz") && options->why_unready != NULL;
    bool is_metrics = slice_is(request->path, "/metrics") && options->write_metrics != NULL;
    bool is_page = slice_is(request->path, "/") && options->write_page != NULL;

    if (!is_health && !is_readiness && !is_metrics && !is_page) {
        refuse(exchange, 404, "this port has no such route", (struct http_field){0});
    } else if (!slice_is(request->method, "GET") && !slice_is(request->method, "HEAD")) {
        refuse(exchange, 405, "this route takes GET",
               (struct http_field){"allow", SLICE("GET, HEAD")});
    } else if (is_metrics) {
        answer_document(probes, exchange, METRICS_CONTENT_TYPE, options->write_metrics);
    } else if (is_page) {
        answer_document(probes, exchange, "text/html; charset=utf-8", options->write_page);
    } else {
        answer_probe(probes, exchange, is_health ? options->why_unhealthy : options->why_unready);
    }
}

struct probes *probes_new(uv_loop_t *loop, const struct probes_options *options,
                          struct error *error)
{
    static const struct http_handler handler = {.on_head = on_head};
    struct probes *probes = mem_alloc(sizeof *probes);
    probes->options = *options;
    if (options->password != NULL) {
        join_credentials(&probes->credentials, slice_of(options->username),
                         slice_of(options->password));
    }
    struct server_options serving = {
        .name = options->name,
        .address = options->address,
        .limits = {.connections = 128, .buffered_bytes = 8 * MIB},
        .handler = &handler,
        .contexts = (void *[]){probes},
    };
    probes->server = server_new(loop, &serving, error);
    if (probes->server == NULL) {
        probes_free(probes);
        return NULL;
    }
    return probes;
}

void probes_free(struct probes *probes)
{
    if (probes != NULL) {
        server_free(probes->server);
        buf_wipe(&probes->credentials);
        free(probes);
    }
}
