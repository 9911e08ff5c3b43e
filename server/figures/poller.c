#include "figures/poller.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/secret.h"
#include "figures/query_result.h"
#include "io/timer.h"

#define CA_FILE_MAX (4 * MIB)
#define RETRY_DELAY (5 * SECOND)
/* A query may take as long as the interval, within these bounds. */
#define TIMEOUT_MIN (5 * SECOND)
#define TIMEOUT_MAX MINUTE

struct credentials {
    char *token_path, *ca_path; /* or NULL */
    char *token;
    struct buf ca;
    bool are_read;
    struct error error;
};

struct poller {
    struct poller_options options;
    char *url;
    struct timer *timer; /* NULL once freed */
    uv_work_t work;
    bool is_reading; /* while it is, `credentials` belongs to the thread pool */
    struct credentials credentials;
    struct poll poll;
    nanos started; /* by clock_now() */
    size_t queries;
    struct fetch *fetch;
};

static void forget_credentials(struct credentials *credentials)
{
    secret_free(credentials->token);
    credentials->token = NULL;
    buf_free(&credentials->ca);
}

static bool read_credentials(struct credentials *credentials)
{
    struct error *error = &credentials->error;
    if (credentials->token_path != NULL) {
        credentials->token = secret_read(credentials->token_path, error);
        if (credentials->token == NULL) {
            return FAIL_WRAP(error, "tokenFile");
        }
    }
    if (credentials->ca_path == NULL) {
        return true;
    }
    if (!file_read_text(credentials->ca_path, CA_FILE_MAX, &credentials->ca, error)) {
        return FAIL_WRAP(error, "caFile");
    }
    /* With no CA, the system's authorities would be trusted. */
    return credentials->ca.len > 0 || FAIL(error, "caFile: %s is empty", credentials->ca_path);
}

static void finish(struct poller *poller, const char *failure)
{
    nanos interval = poller->options.settings->interval;
    poller->options.done(poller->options.context, failure == NULL ? &poller->poll : NULL, failure,
                         poller->queries);
    poll_free(&poller->poll);
    forget_credentials(&poller->credentials);
    /* A slow server still gets a rest between polls. */
    timer_start(poller->timer, failure != NULL
                                   ? MIN(interval, RETRY_DELAY)
                                   : MAX(poller->started + interval - clock_now(), interval / 4));
}

static void on_answer(void *context, const struct fetch_response *response);

static void send_next_query(struct poller *poller)
{
    const struct prometheus_settings *settings = poller->options.settings;
    struct poll_query query = poll_query(&poller->poll);
    if (query.text == NULL) {
        finish(poller, NULL);
        return;
    }
    AUTO_BUF struct buf text = {0};
    prometheus_expand_query(&text, settings, query.text);
    /* A GET, because a front that checks Kubernetes roles takes a POST for a write. */
    AUTO_BUF struct buf url = {0};
    buf_printf(&url, "%s/api/v1/query?query=", poller->url);
    escape_url(&url, buf_slice(&text));

    const char *token = poller->credentials.token;
    char *authorization = token != NULL ? mem_format("Authorization: Bearer %s", token) : NULL;
    poller->queries++;
    poller->fetch = fetch_start(
        poller->options.fetcher,
        &(struct fetch_request){
            .url = buf_text(&url),
            .headers = (const char *const[]){"Accept: application/json", authorization, NULL},
            .tls = &(struct fetch_tls){.ca = buf_slice(&poller->credentials.ca)},
            .timeout = MIN(MAX(settings->interval, TIMEOUT_MIN), TIMEOUT_MAX),
            .max_body = QUERY_RESULT_BYTES_MAX,
            .gzip = true,
            .on_done = on_answer,
            .context = poller});
    secret_free(authorization);
}

static bool take_answer(struct poller *poller, const struct fetch_response *response,
                        struct error *error)
{
    if (response->outcome != FETCH_ANSWERED) {
        return FAIL(error, "%s", response->failure);
    }
    if (poll_add_answer(&poller->poll, response->status, response->body, error)) {
        return true;
    }
    /* A front's error page may echo the request's headers. */
    const char *token = poller->credentials.token;
    if (token != NULL && response->body.len > 0 &&
        memmem(response->body.data, response->body.len, token, strlen(token)) != NULL) {
        error_set(error, "HTTP %d, with an answer that is not shown because it quotes the token",
                  response->status);
    }
    return false;
}

static void on_answer(void *context, const struct fetch_response *response)
{
    struct poller *poller = context;
    poller->fetch = NULL;
    struct poll_query query = poll_query(&poller->poll);
    struct error error;
    if (take_answer(poller, response, &error)) {
        send_next_query(poller);
    } else {
        error_wrap(&error, "query %s", query.name);
        finish(poller, error.message);
    }
}

static void destroy(struct poller *poller)
{
    forget_credentials(&poller->credentials);
    free(poller->credentials.token_path);
    free(poller->credentials.ca_path);
    free(poller->url);
    free(poller);
}

static void on_work(uv_work_t *work)
{
    struct poller *poller = work->data;
    poller->credentials.are_read = read_credentials(&poller->credentials);
}

static void after_work(uv_work_t *work, int status)
{
    (void)status;
    struct poller *poller = work->data;
    poller->is_reading = false;
    if (poller->timer == NULL) {
        destroy(poller);
    } else if (!poller->credentials.are_read) {
        finish(poller, poller->credentials.error.message);
    } else {
        poller->poll = poll_start(poller->options.settings, clock_wall());
        send_next_query(poller);
    }
}

static void start_poll(void *context)
{
    struct poller *poller = context;
    poller->started = clock_now();
    poller->queries = 0;
    poller->is_reading = true;
    poller->work.data = poller;
    uv_queue_work(poller->options.loop, &poller->work, on_work, after_work);
}

static char *path_from(const char *folder, const char *path)
{
    return path == NULL || path[0] == '/' ? mem_text(path) : mem_format("%s/%s", folder, path);
}

struct poller *poller_new(const struct poller_options *options, struct error *error)
{
    char *url = fetch_base_url(options->settings->url, error);
    if (url == NULL) {
        error_wrap(error, "url");
        return NULL;
    }
    struct poller *poller = mem_alloc(sizeof *poller);
    poller->options = *options;
    poller->url = url;
    poller->credentials.token_path = path_from(options->folder, options->settings->token_file);
    poller->credentials.ca_path = path_from(options->folder, options->settings->ca_file);
    poller->timer = timer_new(options->loop, start_poll, poller);
    timer_start(poller->timer, 0);
    return poller;
}

void poller_free(struct poller *poller)
{
    if (poller == NULL) {
        return;
    }
    fetch_cancel(poller->fetch);
    poll_free(&poller->poll);
    timer_free(poller->timer);
    poller->timer = NULL;
    if (!poller->is_reading) {
        destroy(poller);
    }
}
