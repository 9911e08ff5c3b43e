#include "kube/informer.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/process_metrics.h"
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
/* A watch that ends sooner than this has failed, since we ask for at least a second. */
#define WATCH_MIN (500 * MILLISECOND)
#define WATCHES_BETWEEN_LISTS 10

struct kube_informer {
    struct kube_client *client;
    struct kube_informer_options options;
    char *namespace, *name;
    struct kube_informer_state state;
    struct error failure;
    unsigned failures; /* since a watch last worked */
    nanos current_at;  /* when we last knew that we had missed nothing */
    struct random random;

    /* From "namespace/name" to resourceVersion. A list moves those that it meets to `known`. */
    struct map known, unconfirmed;
    nanos listed_at;
    bool is_routine_list; /* nothing had failed, so only differences are passed on */
    size_t differences;   /* that the routine list has found */
    char *version;        /* to watch from; NULL when a list is due */

    /* At most one of these is under way. */
    struct kube_list *list;
    struct kube_call *watch, *version_check;
    struct timer *timer; /* the watch's deadline, or else the next attempt */

    struct kube_stream stream;
    nanos watch_started;
    bool watch_had_events, watch_had_objects;
};

static void report_state(struct kube_informer *informer)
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
    nanos backoff = random_backoff(&informer->random, ++informer->failures,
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
    report_state(informer);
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
    const char *version = json_text(object, "metadata.resourceVersion");
    AUTO_FREE char *before_list = map_remove(&informer->unconfirmed, slice_of(key));
    free(map_put(&informer->known, slice_of(key), mem_text(version != NULL ? version : "")));
    if (informer->is_routine_list && before_list != NULL && text_equal(before_list, version)) {
        return;
    }
    informer->differences++;
    informer->options.on_object(informer->options.context, object);
}

static void on_deleted(struct kube_informer *informer, const cJSON *object)
{
    AUTO_FREE char *key = key_of(object);
    AUTO_FREE char *version = map_remove(&informer->known, slice_of(key));
    if (version != NULL) {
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
    informer->differences += map_count(&informer->unconfirmed);
    map_free(&informer->unconfirmed, free);
}

static void on_listed(void *context, const struct kube_list_result *result)
{
    struct kube_informer *informer = context;
    bool was_routine = informer->is_routine_list;
    informer->is_routine_list = false;
    informer->list = NULL;
    if (result->failure != NULL) {
        try_later(informer, result->retry_after);
        mark_broken(informer, result->status, result->failure);
        return;
    }
    drop_vanished(informer);
    set_version(informer, result->resource_version);
    timer_start(informer->timer, 0);
    informer->listed_at = clock_now();
    mark_current(informer);
    if (!was_routine) {
        report_state(informer);
    } else if (informer->differences > 0 && !informer->watch_had_objects) {
        /* After a busy watch, they are more likely changes made since it ended. */
        process_metric_add(PROCESS_KUBE_BLIND_WATCHES, 1);
        log_warn("a list showed changes that the watch had missed",
                 LOG_TEXT("resource", informer->options.resource.plural),
                 LOG_INT("changes", informer->differences));
    }
}

static void start_list(struct kube_informer *informer)
{
    informer->is_routine_list = informer->version != NULL;
    informer->differences = 0;
    set_version(informer, NULL);
    MAP_EACH (entry, &informer->known) {
        map_put(&informer->unconfirmed, slice_of(entry.key), entry.value);
        map_remove(&informer->known, slice_of(entry.key));
    }
    struct kube_list_options options = {
        .resource = informer->options.resource,
        .namespace = informer->namespace,
        .name = informer->name,
        /* A watch from the newer snapshot would miss changes to the earlier pages. */
        .one_snapshot = true,
        .on_object = on_object,
        .on_done = on_listed,
        .context = informer,
    };
    informer->list = kube_list_start(informer->client, &options);
}

static void mark_watch_healthy(struct kube_informer *informer)
{
    informer->failures = 0;
    if (mark_current(informer)) {
        report_state(informer);
    }
}

/* Whether a watch that failed with `status` can go on from where it was. */
static bool can_resume(const struct kube_informer *informer, int status)
{
    if (status == 0 || status == 502 || status == 503) {
        /* A server that stays away may be restored from a backup, and then our version means
         * nothing. */
        return informer->state.failure == NULL;
    }
    return status == 401 || status == 403 || status == 429;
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

static void on_error_event(struct kube_informer *informer, const cJSON *object)
{
    double code = 0;
    int status = json_number(object, "code", &code) && code >= 400 && code < 600 ? (int)code : 500;
    struct error error;
    kube_status_describe(&error, status, object);
    watch_failed(informer, status, error.message, kube_status_retry_after(object));
}

/* Versions that are not numbers cannot be compared, and never count as earlier. */
static bool has_rolled_back(const struct kube_informer *informer, const char *version)
{
    uint64_t ours;
    uint64_t theirs;
    return slice_to_uint(slice_of(informer->version), UINT64_MAX, &ours) &&
           slice_to_uint(slice_of(version), UINT64_MAX, &theirs) && theirs < ours;
}

static void on_event(void *context, const cJSON *event, const char *failure)
{
    struct kube_informer *informer = context;
    const char *type = json_text(event, "type");
    const cJSON *object = json_get(event, "object");
    bool named = json_text(object, "metadata.name") != NULL;
    const char *version = json_text(object, "metadata.resourceVersion");
    /* Nothing counts after an ERROR event, which ends the watch. A bookmark from before our
     * version must not hide a rollback from the version check. */
    if (informer->watch == NULL ||
        (text_equal(type, "BOOKMARK") && has_rolled_back(informer, version))) {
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
    if (!text_equal(version, "")) {
        set_version(informer, version);
    }
    informer->watch_had_events = true;
    informer->watch_had_objects |= named;
    mark_watch_healthy(informer);
}

static void on_watch_data(void *context, struct slice data)
{
    struct kube_informer *informer = context;
    kube_stream_feed(&informer->stream, data);
}

static void on_version_checked(void *context, const struct kube_response *response)
{
    struct kube_informer *informer = context;
    informer->version_check = NULL;
    if (response->failure != NULL) {
        watch_failed(informer, response->status, response->failure, response->retry_after);
    } else if (has_rolled_back(informer, json_text(response->object, "metadata.resourceVersion"))) {
        process_metric_add(PROCESS_KUBE_ROLLBACKS, 1);
        set_version(informer, NULL);
        watch_failed(informer, 0, "its data went back to an earlier version, as after a restore",
                     0);
    } else {
        timer_start(informer->timer, 0);
        mark_watch_healthy(informer);
    }
}

/* A watch from a version that the server has not reached looks just like a quiet one. */
static void check_version(struct kube_informer *informer)
{
    AUTO_BUF struct buf query = {0};
    buf_add_text(&query, "limit=1");
    kube_query_add_name(&query, informer->name);
    struct kube_request request = {
        .resource = informer->options.resource,
        .namespace = informer->namespace,
        .query = buf_text(&query),
        .timeout = GRACE_MAX,
        .on_done = on_version_checked,
        .context = informer,
    };
    timer_stop(informer->timer);
    informer->version_check = kube_call_start(informer->client, &request);
}

static void on_watch_done(void *context, const struct kube_response *response)
{
    struct kube_informer *informer = context;
    informer->watch = NULL;
    bool brief = clock_now() - informer->watch_started < WATCH_MIN;
    if (response->failure != NULL) {
        /* A quiet watch that loses its connection counts as current until that moment. */
        if (informer->state.failure == NULL && response->status == 0) {
            informer->current_at = clock_now();
        }
        watch_failed(informer, response->status, response->failure, response->retry_after);
    } else if (brief && !informer->watch_had_events) {
        watch_failed(informer, 0, "the API server ended the watch at once", 0);
    } else if (!informer->watch_had_events) {
        check_version(informer);
    } else {
        timer_start(informer->timer, brief ? informer->options.first_backoff : 0);
        mark_watch_healthy(informer);
    }
}

static void start_watch(struct kube_informer *informer)
{
    /* After a failure, ask for a short watch: a quiet one shows that it works only by ending. */
    nanos length =
        informer->state.failure != NULL ? SECOND : kube_client_watch_timeout(informer->client);
    nanos deadline =
        length + MIN(MAX(kube_client_watch_timeout(informer->client) / 4, GRACE_MIN), GRACE_MAX);
    AUTO_BUF struct buf query = {0};
    buf_printf(&query, "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=",
               (int)(length / SECOND));
    escape_url(&query, slice_of(informer->version));
    kube_query_add_name(&query, informer->name);

    kube_stream_reset(&informer->stream);
    informer->watch_started = clock_now();
    informer->watch_had_events = false;
    informer->watch_had_objects = false;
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

static bool is_routine_list_due(const struct kube_informer *informer)
{
    nanos interval = WATCHES_BETWEEN_LISTS * kube_client_watch_timeout(informer->client);
    return informer->state.failure == NULL && clock_now() - informer->listed_at >= interval;
}

static void on_timer(void *context)
{
    struct kube_informer *informer = context;
    if (informer->watch != NULL) {
        watch_failed(informer, 0, "the watch went silent", 0);
    } else if (informer->version == NULL || is_routine_list_due(informer)) {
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
    informer->options.first_backoff = OR_DEFAULT(options->first_backoff, FIRST_BACKOFF);
    informer->options.max_backoff = OR_DEFAULT(options->max_backoff, MAX_BACKOFF);
    informer->namespace = mem_text(options->namespace);
    informer->name = mem_text(options->name);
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
    kube_call_cancel(informer->version_check);
    timer_free(informer->timer);
    kube_stream_reset(&informer->stream);
    map_free(&informer->known, free);
    map_free(&informer->unconfirmed, free);
    free(informer->version);
    free(informer->namespace);
    free(informer->name);
    free(informer);
}

const struct kube_informer_state *kube_informer_state(const struct kube_informer *informer)
{
    return &informer->state;
}
