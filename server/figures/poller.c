#include "figures/poller.h"

#include "base/escape.h"
#include "base/mem.h"
#include "io/timer.h"

#define HTTP_TOO_MANY_REQUESTS 429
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
    struct credentials credentials;
    bool has_credentials;
    struct error error;
    struct poll poll;
    nanos started; /* by clock_now() */
    nanos backoff; /* 0 after a good poll */
    size_t queries;
    struct fetch *fetch;
};

/* A slow server still gets a rest, and a failing one is soon asked less often than usual. */
static nanos next_delay(struct poller *poller, bool has_failed,
                        const struct fetch_response *response)
{
    nanos interval = poller->options.settings->interval;
    if (!has_failed) {
        poller->backoff = 0;
        return MAX(poller->started + interval - clock_now(), interval / 4);
    }
    nanos least =
        response->status == HTTP_TOO_MANY_REQUESTS ? interval : MIN(interval, RETRY_DELAY);
    poller->backoff = MIN(MAX(2 * poller->backoff, least), 2 * interval);
    return MAX(poller->backoff, MIN(response->retry_after, RETRY_AFTER_MAX));
}

/* `response` is the last one; zeroed if there was none. */
static void finish(struct poller *poller, const char *failure,
                   const struct fetch_response *response)
{
    struct poll_outcome outcome = {.poll = failure == NULL ? &poller->poll : NULL,
                                   .failure = failure,
                                   .status = response->status,
                                   .queries = poller->queries};
    poller->options.done(poller->options.context, &outcome);
    poll_free(&poller->poll);
    credentials_forget(&poller->credentials);
    timer_start(poller->timer, next_delay(poller, failure != NULL, response));
}

static void on_answer(void *context, const struct fetch_response *response);

/* Indentation would double the length of the URL, and fronts often refuse one of over 8 KiB. */
static void add_query(struct buf *url, const struct prometheus_settings *settings, const char *text)
{
    for (struct slice rest = slice_of(text); rest.len > 0;) {
        for (struct slice line = slice_trim(slice_split_line(&rest)); line.len > 0;) {
            bool is_label = slice_skip(&line, "$clusterLabel");
            escape_url(url, is_label ? slice_of(settings->cluster_label) : slice_take(&line, 1));
        }
        buf_add_text(url, rest.len > 0 ? "%0A" : "");
    }
}

static void send_query(struct poller *poller)
{
    const struct prometheus_settings *settings = poller->options.settings;
    const struct prometheus_access *access = &settings->access;
    const struct credentials *credentials = &poller->credentials;
    /* A GET, because a front that checks Kubernetes roles takes a POST for a write. */
    AUTO_BUF struct buf url = {0};
    buf_printf(&url, "%s/api/v1/query?query=", poller->url);
    add_query(&url, settings, poller->poll.query->text);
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

static void on_answer(void *context, const struct fetch_response *response)
{
    struct poller *poller = context;
    poller->fetch = NULL;
    const char *name = poller->poll.query->name;
    struct error error;
    bool is_taken = response->outcome == FETCH_ANSWERED
                        ? poll_add_answer(&poller->poll, response->status, response->body, &error)
                        : FAIL(&error, "%s", response->failure);
    if (!is_taken) {
        error_wrap(&error, "query %s", name);
        finish(poller, error.message, response);
    } else if (poller->poll.query->text == NULL) {
        finish(poller, NULL, response);
    } else {
        send_query(poller);
    }
}

static void destroy(struct poller *poller)
{
    credentials_free(&poller->credentials);
    free(poller->url);
    free(poller);
}

static void on_work(uv_work_t *work)
{
    struct poller *poller = work->data;
    poller->has_credentials = credentials_read(&poller->credentials, &poller->error);
}

static void after_work(uv_work_t *work, int status)
{
    (void)status;
    struct poller *poller = work->data;
    poller->is_reading = false;
    if (poller->timer == NULL) {
        destroy(poller);
    } else if (!poller->has_credentials) {
        finish(poller, poller->error.message, &(struct fetch_response){0});
    } else {
        poller->poll = poll_start(poller->options.settings, clock_wall());
        poller->poll.credentials = &poller->credentials;
        send_query(poller);
    }
}

static void start_poll(void *context)
{
    struct poller *poller = context;
    poller->started = clock_now();
    poller->queries = 0;
    poller->is_reading = true;
    uv_queue_work(poller->options.loop, &poller->work, on_work, after_work);
}

struct poller *poller_new(const struct poller_options *options, struct error *error)
{
    char *url = fetch_base_url(options->settings->access.url, error);
    if (url == NULL) {
        error_wrap(error, "%s: url", options->settings->name);
        return NULL;
    }
    struct poller *poller = mem_alloc(sizeof *poller);
    *poller = (struct poller){
        .options = *options,
        .url = url,
        .work.data = poller,
        .credentials = credentials_new(&options->settings->access, options->capacity_path)};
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
