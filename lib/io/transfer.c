#include "io/transfer.h"

#include <errno.h>

#include "base/mem.h"
#include "base/program.h"

#define HTTP_OK 200
#define RETRY_AFTER_MAX_SECONDS 86400

#define SET(transfer, option, value)                                                               \
    note(transfer, curl_easy_setopt((transfer)->easy, option, value))

static void note(struct transfer *transfer, CURLcode result)
{
    if (transfer->setup == CURLE_OK) {
        transfer->setup = result;
    }
}

static int status_of(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct slice part = {data, size * count};
    if (transfer->cancelled) {
        return CURL_WRITEFUNC_ERROR;
    }
    if (transfer->on_data != NULL && status_of(transfer) == HTTP_OK) {
        transfer->on_data(transfer->context, part);
        return part.len;
    }
    if (part.len > transfer->max_body - transfer->body.len) {
        transfer->too_large = true;
        return CURL_WRITEFUNC_ERROR;
    }
    buf_add_slice(&transfer->body, part);
    return part.len;
}

static void set_pem(struct transfer *transfer, CURLoption option, struct slice pem)
{
    if (pem.len > 0) {
        struct curl_blob blob = {(void *)pem.data, pem.len, CURL_BLOB_COPY};
        SET(transfer, option, &blob);
    }
}

/* libcurl verifies the URL's host, so the name goes there. CONNECT_TO and Host keep the real one.
 */
static void set_server_name(struct transfer *transfer, const char *url, const char *name)
{
    CURLU *parts = mem_check(curl_url());
    char *host = NULL;
    char *port = NULL;
    char *renamed = NULL;
    AUTO_FREE char *new_host = mem_format(strchr(name, ':') != NULL ? "[%s]" : "%s", name);
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_set(parts, CURLUPART_HOST, new_host, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_URL, &renamed, 0) == CURLUE_OK) {
        AUTO_FREE char *rule = mem_format("::%s:", host);
        transfer->connect_to = mem_check(curl_slist_append(NULL, rule));
        SET(transfer, CURLOPT_CONNECT_TO, transfer->connect_to);
        SET(transfer, CURLOPT_URL, renamed);
        bool has_port = curl_url_get(parts, CURLUPART_PORT, &port, 0) == CURLUE_OK;
        AUTO_FREE char *header =
            mem_format("Host: %s%s%s", host, has_port ? ":" : "", has_port ? port : "");
        transfer->headers = mem_check(curl_slist_append(transfer->headers, header));
    } else {
        note(transfer, CURLE_URL_MALFORMAT);
    }
    curl_free(host);
    curl_free(port);
    curl_free(renamed);
    curl_url_cleanup(parts);
}

static void set_tls(struct transfer *transfer, const char *url, const struct fetch_tls *tls)
{
    if (tls->ca.len > 0) {
        SET(transfer, CURLOPT_CAINFO, NULL);
        SET(transfer, CURLOPT_CAPATH, NULL);
    }
    set_pem(transfer, CURLOPT_CAINFO_BLOB, tls->ca);
    set_pem(transfer, CURLOPT_SSLCERT_BLOB, tls->certificate);
    set_pem(transfer, CURLOPT_SSLKEY_BLOB, tls->key);
    if (tls->insecure) {
        SET(transfer, CURLOPT_SSL_VERIFYPEER, 0L);
        SET(transfer, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (tls->server_name != NULL) {
        set_server_name(transfer, url, tls->server_name);
    }
}

static void set_message(struct transfer *transfer, const struct fetch_request *request)
{
    /* An empty Expect saves the round trip that libcurl would add before a large body. */
    transfer->headers = mem_check(curl_slist_append(NULL, "Expect:"));
    for (size_t i = 0; request->headers != NULL && request->headers[i] != NULL; i++) {
        if (strpbrk(request->headers[i], "\r\n") != NULL) {
            note(transfer, CURLE_BAD_FUNCTION_ARGUMENT);
        }
        transfer->headers = mem_check(curl_slist_append(transfer->headers, request->headers[i]));
    }
    SET(transfer, CURLOPT_HTTPHEADER, transfer->headers);
    /* Kubernetes records what comes before the slash as the manager of the fields that we write. */
    AUTO_FREE char *agent = mem_format("%s/%s", program_invocation_short_name, program_version());
    SET(transfer, CURLOPT_USERAGENT, agent);

    if (request->method != NULL && strcmp(request->method, "GET") != 0) {
        SET(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        SET(transfer, CURLOPT_COPYPOSTFIELDS, request->body.len > 0 ? request->body.data : "");
        SET(transfer, CURLOPT_CUSTOMREQUEST, request->method);
    }
    if (request->gzip) {
        SET(transfer, CURLOPT_ACCEPT_ENCODING, "gzip");
    }
}

void transfer_open(struct transfer *transfer, const struct fetch_request *request)
{
    *transfer = (struct transfer){.easy = mem_check(curl_easy_init()),
                                  .deadline = clock_now() + request->timeout,
                                  .max_body = request->max_body,
                                  .on_data = request->on_data,
                                  .context = request->context};
    SET(transfer, CURLOPT_ERRORBUFFER, transfer->failure);
    SET(transfer, CURLOPT_WRITEFUNCTION, on_body);
    SET(transfer, CURLOPT_WRITEDATA, transfer);
    SET(transfer, CURLOPT_URL, request->url);
    SET(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
    SET(transfer, CURLOPT_PROXY, request->proxy_url != NULL ? request->proxy_url : "");
    SET(transfer, CURLOPT_NOPROXY, "");
    /* With a connection each, a call that has gone silent cannot take the others with it. */
    SET(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(transfer, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    SET(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
    SET(transfer, CURLOPT_NOSIGNAL, 1L);
    /* Without this, giving up on a slow name lookup blocks until its thread ends. */
    SET(transfer, CURLOPT_QUICK_EXIT, 1L);
    set_message(transfer, request);
    if (request->tls != NULL) {
        set_tls(transfer, request->url, request->tls);
    }
}

/* libcurl's timeout starts only now, so check ours: a paused process must not send a late call. */
CURLcode transfer_begin(struct transfer *transfer)
{
    nanos left = transfer->deadline - clock_now();
    if (left <= 0) {
        return CURLE_OPERATION_TIMEDOUT;
    }
    SET(transfer, CURLOPT_TIMEOUT_MS, (long)(left / MILLISECOND + 1));
    return transfer->setup;
}

struct fetch_response transfer_response(struct transfer *transfer, CURLcode result)
{
    struct fetch_response response = {.status = status_of(transfer)};
    if (transfer->too_large) {
        response.outcome = FETCH_TOO_LARGE;
        response.failure = "the answer is past the limit on its size";
    } else if (result != CURLE_OK) {
        response.outcome = result == CURLE_OPERATION_TIMEDOUT ? FETCH_TIMED_OUT : FETCH_FAILED;
        response.failure =
            transfer->failure[0] != '\0' ? transfer->failure : curl_easy_strerror(result);
    } else {
        curl_off_t seconds = 0;
        curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
        response.body = buf_slice(&transfer->body);
        response.retry_after = MIN(MAX(seconds, 0), RETRY_AFTER_MAX_SECONDS) * SECOND;
    }
    return response;
}

void transfer_close(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->easy);
    for (struct curl_slist *header = transfer->headers; header != NULL; header = header->next) {
        explicit_bzero(header->data, strlen(header->data));
    }
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->connect_to);
    buf_free(&transfer->body);
}
