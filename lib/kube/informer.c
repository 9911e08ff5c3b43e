#include "kube/informer.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/random.h"
#include "base/text.h"
#include "io/timer.h"
#include "kube/list.h"
#include "kube/request.h"
#include "kube/stream.h"

#define FIRST_BACKOFF (250 * MILLISECOND)
#define MAX_BACKOFF (10 * SECOND)
#define RETRY_AFTER_MAX MINUTE
/* How long past its timeout a watch may stay open, at least and at most. */
#define GRACE_MIN (3 * SECOND)
#define GRACE_MAX (10 * SECOND)
/* The server ends no sound watch this soon, since it is asked for at least a second. */
#define WATCH_MIN (500 * MILLISECOND)

struct kube_informer {
    struct kube_client *client;
    struct kube_informer_options options;
    char *namespace;
    struct kube_informer_state state;
    struct error failure;
    unsigned setbacks; /* since a watch last worked */
    nanos current_at;  /* when we last knew that we had missed nothing */
    struct random random;

    /* "namespace/name" of each object. A list moves those that it meets back to `known`. */
    struct map known, unconfirmed;
    char *version; /* to watch from; NULL when a list is due */

    /* At most one of these is under way. */
    struct kube_list *list;
    struct kube_call *watch;
    struct timer *timer; /* the watch's deadline, or else the next attempt */

    struct kube_stream stream;
    nanos watch_started;
    bool watch_spoke;
    int error_status; /* of an ERROR event in this watch; or 0 */
    nanos error_retry_after;
    struct error error_event;
};

static void report(struct kube_informer *informer)
{
    if (informer->options.on_state != NULL) {
        informer->options.on_state(informer->options.context, &informer->state);
    }
}

static void set_version(struct kube_informer *informer, const char *version)
{
    free(informer->version);
    informer->version = mem_text(version);
}

/* Returns whether it was broken until now. */
static bool mark_current(struct kube_informer *informer)
{
    bool was_broken = informer->state.failure != NULL;
    informer->current_at = clock_now();
    informer->state = (struct kube_informer_state){.synced = true};
    if (was_broken) {
        log_info("following Kubernetes again",
                 LOG_TEXT("resource", informer->options.resource.plural));
    }
    return was_broken;
}

static void try_later(struct kube_informer *informer, nanos retry_after)
{
    nanos backoff = random_backoff(&informer->random, ++informer->setbacks,
                                   informer->options.first_backoff, informer->options.max_backoff);
    timer_start(informer->timer, MAX(backoff, MIN(retry_after, RETRY_AFTER_MAX)));
}

static void mark_broken(struct kube_informer *informer, int status, const char *failure)
{
    enum log_level level = informer->state.failure == NULL || informer->state.status != status
                               ? LOG_LEVEL_WARN
                               : LOG_LEVEL_DEBUG;
    LOG_AT(level, "cannot follow Kubernetes; trying again",
           LOG_TEXT("resource", informer->options.resource.plural), LOG_TEXT("error", failure),
           {0});
    error_set(&informer->failure, "%s", failure);
    informer->state.failure = informer->failure.message;
    informer->state.broken_since = informer->current_at;
    informer->state.status = status;
    report(informer);
}

static const char *namespace_of(const cJSON *object)
{
    const char *namespace = json_text(object, "metadata.namespace");
    return namespace != NULL ? namespace : "";
}

static char *key_of(const cJSON *object)
{
    return mem_format("%s/%s", namespace_of(object), json_text(object, "metadata.name"));
}

static void on_object(void *context, const cJSON *object)
{
    struct kube_informer *informer = context;
    AUTO_FREE char *key = key_of(object);
    map_remove(&informer->unconfirmed, slice_of(key));
    map_put(&informer->known, slice_of(key), informer);
    informer->options.on_object(informer->options.context, object);
}

static void on_deleted(struct kube_informer *informer, const cJSON *object)
{
    AUTO_FREE char *key = key_of(object);
    if (map_remove(&informer->known, slice_of(key)) != NULL) {
        informer->options.on_removed(informer->options.context, namespace_of(object),
                                     json_text(object, "metadata.name"), object);
    }
}

static void drop_vanished(struct kube_informer *informer)
{
    MAP_EACH (entry, &informer->unconfirmed) {
        struct slice name = slice_of(entry.key);
        struct slice front = slice_split(&name, '/');
        AUTO_FREE char *namespace = mem_copy(front.data, front.len);
        informer->options.on_removed(informer->options.context, namespace,
                                     entry.key + front.len + 1, NULL);
    }
    map_free(&informer->unconfirmed, NULL);
}

static void on_listed(void *context, const struct kube_list_result *result)
{
    struct kube_informer *informer = context;
    informer->list = NULL;
    if (result->failure != NULL) {
        try_later(informer, result->retry_after);
        mark_broken(informer, result->status, result->failure);
        return;
    }
    drop_vanished(informer);
    set_version(informer, result->resource_version);
    timer_start(informer->timer, 0);
    mark_current(informer);
    report(informer);
}

static void start_list(struct kube_informer *informer)
{
    MAP_EACH (entry, &informer->known) {
        map_put(&informer->unconfirmed, slice_of(entry.key), informer);
        map_remove(&informer->known, slice_of(entry.key));
    }
    struct kube_list_options options = {
        .resource = informer->options.resource,
        .namespace = informer->namespace,
        .page_size = informer->options.page_size,
        /* A watch from the newer snapshot would miss changes to the earlier pages. */
        .one_snapshot = true,
        .on_object = on_object,
        .on_done = on_listed,
        .context = informer,
    };
    informer->list = kube_list_start(informer->client, &options);
}

static void watch_works(struct kube_informer *informer)
{
    informer->setbacks = 0;
    if (mark_current(informer)) {
        report(informer);
    }
}

static void on_error_event(struct kube_informer *informer, const cJSON *status)
{
    double code = 0;
    bool has_code = json_number(status, "code", &code) && code >= 400 && code < 600;
    informer->error_status = has_code ? (int)code : 500;
    informer->error_retry_after = kube_status_retry_after(status);
    kube_status_describe(&informer->error_event, informer->error_status, status);
}

static void on_event(void *context, const cJSON *event, const char *failure)
{
    struct kube_informer *informer = context;
    const char *type = json_text(event, "type");
    const cJSON *object = json_get(event, "object");
    bool named = json_text(object, "metadata.name") != NULL;
    if (informer->error_status != 0) {
        return;
    }
    if (text_equal(type, "ERROR")) {
        on_error_event(informer, object);
        return;
    }
    if (named && (text_equal(type, "ADDED") || text_equal(type, "MODIFIED"))) {
        on_object(informer, object);
    } else if (named && text_equal(type, "DELETED")) {
        on_deleted(informer, object);
    } else if (!text_equal(type, "BOOKMARK")) {
        log_warn("skipped an unreadable event",
                 LOG_TEXT("resource", informer->options.resource.plural),
                 LOG_TEXT("error", failure != NULL ? failure : "it has no known type, or no name"));
        return;
    }
    const char *version = json_text(object, "metadata.resourceVersion");
    if (!text_equal(version, "")) {
        set_version(informer, version);
    }
    informer->watch_spoke = true;
    watch_works(informer);
}

/* Whether a watch that failed with `status` can go on from where it was. */
static bool can_resume(const struct kube_informer *informer, int status)
{
    if (status == 0) {
        /* A server that stayed away may come back from a backup, and never reach our version. */
        return informer->state.failure == NULL;
    }
    return status == 401 || status == 403 || status == 429 || status == 502 || status == 503;
}

static void watch_failed(struct kube_informer *informer, int status, const char *failure,
                         nanos retry_after)
{
    kube_call_cancel(informer->watch);
    informer->watch = NULL;
    if (!can_resume(informer, status)) {
        set_version(informer, NULL);
    }
    try_later(informer, retry_after);
    if (status == 410) {
        log_debug("watch expired; listing again",
                  LOG_TEXT("resource", informer->options.resource.plural));
    } else {
        mark_broken(informer, status, failure);
    }
}

static void on_watch_data(void *context, struct slice data)
{
    struct kube_informer *informer = context;
    kube_stream_feed(&informer->stream, data);
    if (informer->error_status != 0) {
        watch_failed(informer, informer->error_status, informer->error_event.message,
                     informer->error_retry_after);
    }
}

static void on_watch_done(void *context, const struct kube_response *response)
{
    struct kube_informer *informer = context;
    informer->watch = NULL;
    bool brief = clock_now() - informer->watch_started < WATCH_MIN;
    if (response->failure != NULL) {
        /* A quiet watch that is cut was sound until then, as far as anyone can tell. */
        if (informer->state.failure == NULL && response->status == 0) {
            informer->current_at = clock_now();
        }
        watch_failed(informer, response->status, response->failure, response->retry_after);
    } else if (brief && !informer->watch_spoke) {
        watch_failed(informer, 0, "the API server ended the watch at once", 0);
    } else {
        timer_start(informer->timer, brief ? informer->options.first_backoff : 0);
        watch_works(informer);
    }
}

static void start_watch(struct kube_informer *informer)
{
    /* A sound watch may say nothing until it ends, so after a failure we ask for a short one. */
    nanos length =
        informer->state.failure != NULL ? SECOND : kube_client_watch_timeout(informer->client);
    nanos deadline =
        length + MIN(MAX(kube_client_watch_timeout(informer->client) / 4, GRACE_MIN), GRACE_MAX);
    AUTO_BUF struct buf query = {0};
    buf_printf(&query, "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=",
               (int)(length / SECOND));
    escape_url(&query, slice_of(informer->version));

    kube_stream_reset(&informer->stream);
    informer->watch_started = clock_now();
    informer->watch_spoke = false;
    informer->error_status = 0;
    struct kube_request request = {
        .resource = informer->options.resource,
        .namespace = informer->namespace,
        .query = buf_text(&query),
        .timeout = deadline + MINUTE, /* our own timer comes first */
        .on_data = on_watch_data,
        .on_done = on_watch_done,
        .context = informer,
    };
    informer->watch = kube_call_start(informer->client, &request);
    timer_start(informer->timer, deadline);
}

static void on_timer(void *context)
{
    struct kube_informer *informer = context;
    if (informer->watch != NULL) {
        watch_failed(informer, 0, "the watch went silent", 0);
    } else if (informer->version == NULL) {
        start_list(informer);
    } else {
        start_watch(informer);
    }
}

struct kube_informer *kube_informer_new(struct kube_client *client,
                                        const struct kube_informer_options *options)
{
    struct kube_informer *informer = mem_alloc(sizeof *informer);
    informer->client = client;
    informer->options = *options;
    if (options->first_backoff == 0) {
        informer->options.first_backoff = FIRST_BACKOFF;
    }
    if (options->max_backoff == 0) {
        informer->options.max_backoff = MAX_BACKOFF;
    }
    informer->namespace = mem_text(options->namespace);
    informer->current_at = clock_now();
    informer->random = random_from_system();
    informer->stream =
        (struct kube_stream){.kind = KUBE_STREAM_WATCH, .on_value = on_event, .context = informer};
    informer->timer = timer_new(kube_client_loop(client), on_timer, informer);
    start_list(informer);
    return informer;
}

void kube_informer_free(struct kube_informer *informer)
{
    if (informer == NULL) {
        return;
    }
    kube_list_cancel(informer->list);
    kube_call_cancel(informer->watch);
    timer_free(informer->timer);
    kube_stream_reset(&informer->stream);
    map_free(&informer->known, NULL);
    map_free(&informer->unconfirmed, NULL);
    free(informer->version);
    free(informer->namespace);
    free(informer);
}

const struct kube_informer_state *kube_informer_state(const struct kube_informer *informer)
{
    return &informer->state;
}
