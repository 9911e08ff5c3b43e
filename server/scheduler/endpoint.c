#include "scheduler/endpoint.h"

#include <curl/curl.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/mem.h"
#include "base/secret.h"

#define CA_FILE_MAX (4 * MIB)

static bool load_api_key(void *context, const struct slice *texts, struct error *error)
{
    struct endpoint *endpoint = context;
    char *api_key = secret_parse(texts[0], error);
    if (api_key == NULL) {
        return false;
    }
    secret_free(endpoint->api_key);
    endpoint->api_key = api_key;
    return true;
}

/* libcurl would not look at the text until the next call, and then fail every one. */
static bool holds_certificates(struct slice pem)
{
    if (pem.len == 0) {
        return false;
    }
    BIO *input = mem_check(BIO_new_mem_buf(pem.data, (int)pem.len));
    STACK_OF(X509_INFO) *items = PEM_X509_INFO_read_bio(input, NULL, NULL, (char[]){""});
    bool found = false;
    for (int i = 0; i < sk_X509_INFO_num(items); i++) {
        found = found || sk_X509_INFO_value(items, i)->x509 != NULL;
    }
    sk_X509_INFO_pop_free(items, X509_INFO_free);
    BIO_free(input);
    ERR_clear_error();
    return found;
}

static bool load_ca(void *context, const struct slice *texts, struct error *error)
{
    struct endpoint *endpoint = context;
    if (!holds_certificates(texts[0])) {
        return FAIL(error, "not a file of PEM certificates");
    }
    free(endpoint->ca);
    endpoint->ca = mem_copy(texts[0].data, texts[0].len);
    return true;
}

/* The URL may hold a password, so an error does not quote it. */
static bool check_proxy_url(const char *text, struct error *error)
{
    CURLU *url = mem_check(curl_url());
    char *scheme = NULL;
    /* As in HTTPS_PROXY, the scheme may be left out. */
    bool is_valid = curl_url_set(url, CURLUPART_URL, text,
                                 CURLU_NON_SUPPORT_SCHEME | CURLU_GUESS_SCHEME) == CURLUE_OK &&
                    curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
                    (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0 ||
                     strcmp(scheme, "socks5") == 0 || strcmp(scheme, "socks5h") == 0);
    curl_free(scheme);
    curl_url_cleanup(url);
    return is_valid || FAIL(error, "not an http, https, socks5 or socks5h URL with a host");
}

bool endpoint_open(struct endpoint *endpoint, uv_loop_t *loop,
                   const struct endpoint_settings *settings, struct error *error)
{
    endpoint->url = fetch_base_url(settings->url, error);
    if (endpoint->url == NULL) {
        return FAIL_WRAP(error, "--scheduler-url");
    }
    if (settings->proxy_url != NULL && !check_proxy_url(settings->proxy_url, error)) {
        return FAIL_WRAP(error, "--scheduler-proxy-url");
    }
    endpoint->proxy_url = settings->proxy_url;
    if (settings->api_key_file != NULL) {
        struct watched_file_options file = {.paths = {settings->api_key_file},
                                            .limit = SECRET_MAX,
                                            .load = load_api_key,
                                            .context = endpoint};
        endpoint->api_key_file = watched_file_new(loop, &file, error);
        if (endpoint->api_key_file == NULL) {
            return FAIL_WRAP(error, "--scheduler-api-key-file");
        }
    } else if (settings->api_key != NULL &&
               !load_api_key(endpoint, (struct slice[]){slice_of(settings->api_key)}, error)) {
        return FAIL_WRAP(error, "CLUSTER_SCHEDULER_API_KEY");
    }
    if (settings->ca_file != NULL) {
        struct watched_file_options file = {.paths = {settings->ca_file},
                                            .limit = CA_FILE_MAX,
                                            .load = load_ca,
                                            .context = endpoint};
        endpoint->ca_file = watched_file_new(loop, &file, error);
        if (endpoint->ca_file == NULL) {
            return FAIL_WRAP(error, "--scheduler-ca");
        }
    }
    endpoint->fetcher = fetcher_new(loop);
    return true;
}

void endpoint_close(struct endpoint *endpoint)
{
    fetcher_free(endpoint->fetcher);
    watched_file_free(endpoint->api_key_file);
    watched_file_free(endpoint->ca_file);
    secret_free(endpoint->api_key);
    free(endpoint->ca);
    free(endpoint->url);
}

struct fetch *endpoint_post(struct endpoint *endpoint, enum scheduler_route route,
                            const struct trace *trace, struct fetch_request request)
{
    const struct {
        const char *name, *value;
    } fields[] = {
        {"Content-Type", "application/json"}, {"Accept", "application/json"},
        {"X-API-Key", endpoint->api_key},     {"X-Request-Id", trace->request_id},
        {"traceparent", trace->parent},       {"tracestate", trace->state},
    };
    char *headers[ARRAY_LEN(fields) + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        if (slice_of(fields[i].value).len > 0) {
            headers[count++] = mem_format("%s: %s", fields[i].name, fields[i].value);
        }
    }
    AUTO_FREE char *url =
        mem_format("%s/api/v1/evaluate/%s", endpoint->url, scheduler_route_name(route));
    struct fetch_tls tls = {.ca = slice_of(endpoint->ca)};
    request.method = "POST";
    request.url = url;
    request.headers = (const char *const *)headers;
    request.tls = &tls;
    request.proxy_url = endpoint->proxy_url;
    struct fetch *fetch = fetch_start(endpoint->fetcher, &request);
    for (size_t i = 0; i < count; i++) {
        secret_free(headers[i]);
    }
    return fetch;
}
