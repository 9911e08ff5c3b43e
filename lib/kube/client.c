#include "kube/client.h"

#include <utlist.h>

#include "base/mem.h"
#include "base/secret.h"
#include "io/fetch.h"
#include "io/timer.h"
#include "kube/credentials.h"
#include "kube/request.h"
#include "kube/stream.h"

#define DEFAULT_TIMEOUT (30 * SECOND)

struct kube_client {
    uv_loop_t *loop;
    struct fetcher *fetcher;
    struct kube_access access;
    struct kube_credentials credentials;
    nanos watch_timeout;
    struct kube_call *calls;
};

struct kube_call {
    struct kube_client *client;
    struct kube_call *prev, *next;
    enum kube_verb verb;
    struct buf url, body;
    nanos deadline;
    void (*on_data)(void *context, struct slice data);
    void (*on_done)(void *context, const struct kube_response *response);
    void *context;

    struct fetch *fetch;
    bool awaits_credentials;
    uint64_t generation; /* of the credentials that it was sent with */
    bool retried;
    /* While there is no fetch, this ends the call with `failure`. */
    struct timer *timer;
    struct error failure;
};

void kube_call_cancel(struct kube_call *call)
{
    if (call == NULL) {
        return;
    }
    DL_DELETE(call->client->calls, call);
    fetch_cancel(call->fetch);
    timer_free(call->timer);
    buf_free(&call->url);
    buf_free(&call->body);
    free(call);
}

static void finish(struct kube_call *call, const struct kube_response *response)
{
    void (*on_done)(void *, const struct kube_response *) = call->on_done;
    void *context = call->context;
    kube_call_cancel(call);
    on_done(context, response);
}

static void on_timer(void *context)
{
    struct kube_call *call = context;
    struct error failure = call->failure;
    finish(call, &(struct kube_response){.failure = failure.message});
}

static void fail_after(struct kube_call *call, nanos delay, const char *failure)
{
    error_set(&call->failure, "%s", failure);
    timer_start(call->timer, MAX(delay, 0));
}

static void on_fetch_data(void *context, struct slice data)
{
    struct kube_call *call = context;
    call->on_data(call->context, data);
}

static void attempt(struct kube_call *call);

static void on_answer(struct kube_call *call, const struct fetch_response *answer)
{
    struct error error;
    struct kube_response response = {.status = answer->status};
    bool streamed = call->on_data != NULL && answer->status == 200;
    AUTO_JSON cJSON *object = streamed ? NULL : kube_json_parse(answer->body, &error);
    response.object = object;
    if (answer->status < 200 || answer->status > 299 || (call->on_data != NULL && !streamed)) {
        kube_status_describe(&error, answer->status, object);
        response.failure = error.message;
        response.retry_after = MAX(answer->retry_after, kube_status_retry_after(object));
    } else if (object == NULL && !streamed) {
        error_wrap(&error, "cannot read the API server's answer");
        response = (struct kube_response){.failure = error.message};
    }
    finish(call, &response);
}

static void on_fetch_done(void *context, const struct fetch_response *answer)
{
    struct kube_call *call = context;
    call->fetch = NULL;
    if (answer->outcome != FETCH_ANSWERED) {
        struct error error;
        error_set(&error, "no answer from %s: %s", call->client->access.server, answer->failure);
        finish(call, &(struct kube_response){.failure = error.message});
    } else if (answer->status == 401 && !call->retried &&
               kube_credentials_refused(&call->client->credentials, call->generation)) {
        call->retried = true;
        attempt(call);
    } else {
        on_answer(call, answer);
    }
}

static void send_call(struct kube_call *call)
{
    static const struct {
        const char *method, *content_type;
    } verbs[] = {
        [KUBE_GET] = {NULL, NULL},
        [KUBE_CREATE] = {"POST", "Content-Type: application/json"},
        [KUBE_UPDATE] = {"PUT", "Content-Type: application/json"},
        [KUBE_PATCH] = {"PATCH", "Content-Type: application/merge-patch+json"},
        [KUBE_DELETE] = {"DELETE", "Content-Type: application/json"},
    };
    struct kube_client *client = call->client;
    struct kube_access *access = &client->access;

    AUTO_FREE const char **headers = mem_array(access->impersonation.count + 4, sizeof *headers);
    size_t count = 0;
    headers[count++] = "Accept: application/json";
    if (verbs[call->verb].content_type != NULL) {
        headers[count++] = verbs[call->verb].content_type;
    }
    char *authorization = NULL;
    if (access->token.text.len > 0) {
        authorization = mem_format("Authorization: Bearer %s", buf_text(&access->token.text));
        headers[count++] = authorization;
    }
    for (size_t i = 0; i < access->impersonation.count; i++) {
        headers[count++] = access->impersonation.items[i];
    }

    struct fetch_tls tls = {
        .ca = buf_slice(&access->ca.text),
        .certificate = buf_slice(&access->certificate.text),
        .key = buf_slice(&access->key.text),
        .server_name = access->server_name,
        .insecure = access->insecure,
    };
    struct fetch_request request = {
        .method = verbs[call->verb].method,
        .url = buf_text(&call->url),
        .headers = headers,
        .body = buf_slice(&call->body),
        .tls = &tls,
        .proxy_url = access->proxy_url,
        .timeout = call->deadline - clock_now(),
        .max_body = KUBE_OBJECT_MAX,
        .gzip = !access->no_compression,
        .on_data = call->on_data != NULL ? on_fetch_data : NULL,
        .on_done = on_fetch_done,
        .context = call,
    };
    call->generation = client->credentials.generation;
    call->fetch = fetch_start(client->fetcher, &request);
    secret_free(authorization);
}

static void attempt(struct kube_call *call)
{
    if (kube_credentials_prepare(&call->client->credentials)) {
        send_call(call);
    } else {
        call->awaits_credentials = true;
        fail_after(call, call->deadline - clock_now(), "timed out waiting for the exec plugin");
    }
}

static void on_renewed(void *context, const char *failure)
{
    struct kube_client *client = context;
    for (struct kube_call *call = client->calls; call != NULL; call = call->next) {
        if (!call->awaits_credentials) {
            continue;
        }
        call->awaits_credentials = false;
        if (failure != NULL) {
            fail_after(call, 0, failure);
        } else {
            timer_stop(call->timer);
            send_call(call);
        }
    }
}

struct kube_call *kube_call_start(struct kube_client *client, const struct kube_request *request)
{
    struct kube_call *call = mem_alloc(sizeof *call);
    call->client = client;
    call->verb = request->verb;
    call->deadline = clock_now() + (request->timeout > 0 ? request->timeout : DEFAULT_TIMEOUT);
    call->on_data = request->on_data;
    call->on_done = request->on_done;
    call->context = request->context;
    call->timer = timer_new(client->loop, on_timer, call);
    DL_APPEND(client->calls, call);
    if (request->body != NULL) {
        json_write(&call->body, request->body);
    }
    buf_add_text(&call->url, client->access.server);
    struct error error;
    if (kube_request_path(&call->url, request, &error)) {
        attempt(call);
    } else {
        fail_after(call, 0, error.message);
    }
    return call;
}

struct kube_client *kube_client_new(uv_loop_t *loop, const struct kube_options *options,
                                    struct error *error)
{
    struct kube_client *client = mem_alloc(sizeof *client);
    if (!kube_access_load(&client->access, options, error)) {
        kube_client_free(client);
        return NULL;
    }
    client->loop = loop;
    client->fetcher = fetcher_new(loop);
    client->credentials = (struct kube_credentials){
        .loop = loop, .access = &client->access, .on_renewed = on_renewed, .context = client};
    client->watch_timeout = options->watch_timeout;
    return client;
}

void kube_client_free(struct kube_client *client)
{
    if (client == NULL) {
        return;
    }
    for (struct kube_call *call = client->calls, *next = NULL; call != NULL; call = next) {
        next = call->next;
        kube_call_cancel(call);
    }
    kube_credentials_stop(&client->credentials);
    fetcher_free(client->fetcher);
    kube_access_free(&client->access);
    free(client);
}

const char *kube_client_namespace(const struct kube_client *client)
{
    return client->access.namespace;
}

const char *kube_client_server(const struct kube_client *client)
{
    return client->access.server;
}

uv_loop_t *kube_client_loop(const struct kube_client *client)
{
    return client->loop;
}

nanos kube_client_watch_timeout(const struct kube_client *client)
{
    return client->watch_timeout;
}
