#include "figures/poller.h"

#include "base/escape.h"
#include "base/mem.h"
#include "figures/credentials.h"
#include "io/timer.h"

#define RETRY_DELAY (5 * SECOND)
#define RETRY_AFTER_MAX (15 * MINUTE)
/* A query may take as long as the interval, within these bounds. */
#define TIMEOUT_MIN (5 * SECOND)
#define TIMEOUT_MAX MINUTE

struct poller {
    struct poller_options options;
    char *url;
    struct timer *timer; /* NULL once freed */
    uv_work_t work;
    bool is_reading; /* while it is, the next three belong to the thread pool */
    struct prometheus_credentials credentials;
    bool has_credentials;
    struct error error;
    struct poll poll;
    nanos started; /* by clock_now() */
    nanos backoff; /* 0 after a good poll */
    size_t queries;
    struct fetch *fetch;
};

/* A slow server still gets a rest between polls, and a failing one is soon asked less than usual.
 */
static nanos next_delay(struct poller *poller, bool has_failed, nanos retry_after)
{
    const struct prometheus_settings *settings = poller->options.settings;
    nanos interval = settings->interval;
    if (!has_failed) {
        poller->backoff = 0;
        return MAX(poller->started + interval - clock_now(), interval / 4);
    }
    poller->backoff = MIN(MAX(2 * poller->backoff, MIN(interval, RETRY_DELAY)), 2 * interval);
    return MAX(poller->backoff, MIN(retry_after, RETRY_AFTER_MAX));
}

/* `response` is the last one, or NULL. */
static void finish(struct poller *poller, const char *failure,
                   const struct fetch_response *response)
{
    struct poll_outcome outcome = {.poll = failure == NULL ? &poller->poll : NULL,
                                   .failure = failure,
                                   .status = response != NULL ? response->status : 0,
                                   .queries = poller->queries};
    poller->options.done(poller->options.context, &outcome);
    poll_free(&poller->poll);
    prometheus_credentials_forget(&poller->credentials);
    timer_start(poller->timer,
                next_delay(poller, failure != NULL, response != NULL ? response->retry_after : 0));
}

static void on_answer(void *context, const struct fetch_response *response);

/* Indentation would double the length of the URL, and fronts often refuse one of over 8 KiB. */
static void add_query(struct buf *url, const struct prometheus_settings *settings, const char *text)
{
    AUTO_BUF struct buf expanded = {0};
    prometheus_expand_query(&expanded, settings, text);
    for (struct slice rest = buf_slice(&expanded); rest.len > 0;) {
        escape_url(url, slice_trim(slice_split_line(&rest)));
        buf_add_text(url, rest.len > 0 ? "%0A" : "");
    }
}

static void send_query(struct poller *poller)
{
    const struct prometheus_settings *settings = poller->options.settings;
    const struct prometheus_access *access = &settings->access;
    const struct prometheus_credentials *credentials = &poller->credentials;
    /* A GET, because a front that checks Kubernetes roles takes a POST for a write. */
    AUTO_BUF struct buf url = {0};
    buf_printf(&url, "%s/api/v1/query?query=", poller->url);
    add_query(&url, settings, poll_query(&poller->poll).text);
    for (size_t i = 0; i < access->params.count; i++) {
        buf_printf(&url, "&%s", access->params.items[i]);
    }
    const char *headers[PROMETHEUS_HEADERS_MAX + 3] = {"Accept: application/json"};
    for (size_t i = 0; i < access->headers.count; i++) {
        headers[1 + i] = access->headers.items[i];
    }
    headers[1 + access->headers.count] = credentials->authorization;

    poller->queries++;
    poller->fetch = fetch_start(
        poller->options.fetcher,
        &(struct fetch_request){
            .url = buf_text(&url),
            .headers = headers,
            .tls = &(struct fetch_tls){.ca = buf_slice(&credentials->texts[ACCESS_CA]),
                                       .certificate =
                                           buf_slice(&credentials->texts[ACCESS_CERTIFICATE]),
                                       .key = buf_slice(&credentials->texts[ACCESS_KEY])},
            .timeout = MIN(MAX(settings->interval, TIMEOUT_MIN), TIMEOUT_MAX),
            .max_body = QUERY_RESULT_BYTES_MAX,
            .gzip = true,
            .on_done = on_answer,
            .context = poller});
}

/* A front's error page, or its warning, may echo the request. */
static bool take_answer(struct poller *poller, const struct fetch_response *response,
                        struct error *error)
{
    if (response->outcome != FETCH_ANSWERED) {
        return FAIL(error, "%s", response->failure);
    }
    struct poll *poll = &poller->poll;
    bool had_warning = poll->warning != NULL;
    bool is_good = poll_add_answer(poll, response->status, response->body, error);
    if ((is_good && (had_warning || poll->warning == NULL)) ||
        !prometheus_credentials_quoted(&poller->credentials, &poll->settings->access,
                                       response->body)) {
        return is_good;
    }
    poll->warning = "a warning that is not shown because it quotes a secret";
    return is_good ||
           FAIL(error, "HTTP %d, with an answer that is not shown because it quotes a secret",
                response->status);
}

static void on_answer(void *context, const struct fetch_response *response)
{
    struct poller *poller = context;
    poller->fetch = NULL;
    struct poll_query query = poll_query(&poller->poll);
    struct error error;
    if (!take_answer(poller, response, &error)) {
        error_wrap(&error, "query %s", query.name);
        finish(poller, error.message, response);
    } else if (poll_query(&poller->poll).text == NULL) {
        finish(poller, NULL, response);
    } else {
        send_query(poller);
    }
}

static void destroy(struct poller *poller)
{
    prometheus_credentials_free(&poller->credentials);
    free(poller->url);
    free(poller);
}

static void on_work(uv_work_t *work)
{
    struct poller *poller = work->data;
    poller->has_credentials = prometheus_credentials_read(&poller->credentials, &poller->error);
}

static void after_work(uv_work_t *work, int status)
{
    (void)status;
    struct poller *poller = work->data;
    poller->is_reading = false;
    if (poller->timer == NULL) {
        destroy(poller);
    } else if (!poller->has_credentials) {
        finish(poller, poller->error.message, NULL);
    } else {
        poller->poll = poll_start(poller->options.settings, clock_wall());
        send_query(poller);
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

struct poller *poller_new(const struct poller_options *options, struct error *error)
{
    char *url = fetch_base_url(options->settings->access.url, error);
    if (url == NULL) {
        error_wrap(error, "url");
        return NULL;
    }
    struct poller *poller = mem_alloc(sizeof *poller);
    poller->options = *options;
    poller->url = url;
    poller->credentials =
        prometheus_credentials_new(&options->settings->access, options->capacity_path);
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
