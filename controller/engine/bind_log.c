#include "engine/bind_log.h"

#include "base/log.h"
#include "base/mem.h"
#include "engine/resources.h"
#include "model/line.h"

#define EVENT_TIMEOUT (10 * SECOND)
/* After a 403, so that a role without the right fills no audit log, and a new one needs no restart.
 */
#define FORBIDDEN_PAUSE (10 * MINUTE)

struct event_call {
    struct bind_log *log;
    struct kube_call *call; /* NULL while it is not in use */
};

struct bind_log {
    struct kube_client *client;
    struct event_call calls[EVENTS_IN_FLIGHT_MAX];
    nanos paused_until;
    bool is_failing;
};

const struct handle *bind_runner_up(const struct handle *bound, const struct pool_group *group,
                                    nanos wall)
{
    struct line_entry best = {0};
    for (size_t i = 0; i < group->handles.count; i++) {
        const struct handle *handle = group->handles.items[i];
        struct line_entry next = {handle,
                                  match_resources(handle->resources, bound->resources, NULL),
                                  handle->score.value};
        if (line_admits(handle, wall) && !next.match.refused &&
            (best.handle == NULL || line_compare(&next, &best) < 0)) {
            best = next;
        }
    }
    return best.handle;
}

static void on_created(void *context, const struct kube_response *response)
{
    struct event_call *event = context;
    struct bind_log *log = event->log;
    event->call = NULL;
    if (response->status == 403) {
        log->paused_until = clock_now() + FORBIDDEN_PAUSE;
    }
    if (response->failure != NULL && !log->is_failing) {
        LOG_AT(response->status == 403 ? LOG_LEVEL_INFO : LOG_LEVEL_WARN,
               "cannot create Events, so binds show only in this log",
               LOG_TEXT("error", response->failure), {0});
    }
    log->is_failing = response->failure != NULL;
}

static cJSON *event_json(const struct bind *bind, const char *message)
{
    const struct handle *handle = bind->handle;
    struct clock_text now = clock_format(clock_wall(), 0);
    AUTO_FREE char *prefix = mem_format("%.200s-bound-", handle->name);
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(event, "metadata"), "generateName", prefix);
    cJSON *object = cJSON_AddObjectToObject(event, "involvedObject");
    cJSON_AddStringToObject(object, "apiVersion", POOLBOY_API);
    cJSON_AddStringToObject(object, "kind", "ResourceHandle");
    cJSON_AddStringToObject(object, "namespace", handle->namespace);
    cJSON_AddStringToObject(object, "name", handle->name);
    cJSON_AddStringToObject(object, "uid", bind->uid != NULL ? bind->uid : "");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(event, "source"), "component",
                            "scoring-controller");
    cJSON_AddStringToObject(event, "type", bind->drained != NULL ? "Warning" : "Normal");
    cJSON_AddStringToObject(event, "reason", "Bound");
    cJSON_AddStringToObject(event, "message", message);
    cJSON_AddStringToObject(event, "firstTimestamp", now.text);
    cJSON_AddStringToObject(event, "lastTimestamp", now.text);
    cJSON_AddNumberToObject(event, "count", 1);
    return event;
}

static void create_event(struct bind_log *log, const struct bind *bind, const char *message)
{
    struct event_call *event = log->calls;
    while (event < log->calls + EVENTS_IN_FLIGHT_MAX && event->call != NULL) {
        event++;
    }
    if (log->client == NULL || clock_now() < log->paused_until ||
        event == log->calls + EVENTS_IN_FLIGHT_MAX) {
        return;
    }
    AUTO_JSON cJSON *body = event_json(bind, message);
    event->log = log;
    event->call = kube_call_start(log->client, &(struct kube_request){
                                                   .verb = KUBE_CREATE,
                                                   .resource = EVENT_RESOURCE,
                                                   .namespace = bind->handle->namespace,
                                                   .body = body,
                                                   .timeout = EVENT_TIMEOUT,
                                                   .on_done = on_created,
                                                   .context = event,
                                               });
}

void bind_log_add(struct bind_log *log, const struct bind *bind)
{
    AUTO_ARENA struct arena arena = {0};
    const struct handle *handle = bind->handle;
    const struct handle *next = bind->runner_up;
    struct object_key claim_key = object_key(handle->claim.namespace, handle->claim.name);
    const char *claim = handle->claim.name != NULL ? claim_key.text : "none";
    const char *cluster = clusters_text(bind->clusters, "none", &arena);
    const char *score = arena_text(&arena, score_text(handle->score).text);
    const char *runner_up = next != NULL ? next->key : "none";
    const char *next_cluster = clusters_text(bind->runner_up_clusters, "none", &arena);
    const char *next_score =
        next != NULL ? arena_text(&arena, score_text(next->score).text) : "none";
    const char *age = bind->ranking_age >= 0
                          ? arena_format(&arena, "%.0fs", clock_seconds(bind->ranking_age))
                          : "none";
    log_info("a handle was bound", LOG_TEXT("handle", handle->key), LOG_TEXT("claim", claim),
             LOG_TEXT("cluster", cluster), LOG_TEXT("score", score),
             LOG_TEXT("runner_up", runner_up), LOG_TEXT("runner_up_cluster", next_cluster),
             LOG_TEXT("runner_up_score", next_score), LOG_TEXT("ranking_age", age));
    if (bind->drained != NULL) {
        log_warn("a claim got a handle on a drained cluster; evacuate deletes those that wait",
                 LOG_TEXT("handle", handle->key), LOG_TEXT("cluster", bind->drained));
    }
    create_event(
        log, bind,
        arena_format(&arena,
                     "Bound to claim %s: cluster %s%s, score %s. Runner-up: %s, cluster %s, "
                     "score %s. Ranking age: %s.",
                     claim, cluster, bind->drained != NULL ? " (drained)" : "", score, runner_up,
                     next_cluster, next_score, age));
}

struct bind_log *bind_log_new(struct kube_client *client)
{
    struct bind_log *log = mem_alloc(sizeof *log);
    log->client = client;
    return log;
}

void bind_log_free(struct bind_log *log)
{
    for (size_t i = 0; log != NULL && i < EVENTS_IN_FLIGHT_MAX; i++) {
        kube_call_cancel(log->calls[i].call);
    }
    free(log);
}
