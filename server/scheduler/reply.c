#include "scheduler/reply.h"

#include "ranking/ranking_json.h"

static void fail(struct checked_reply *checked, enum scheduler_outcome outcome,
                 struct failure failure)
{
    checked->outcome = outcome;
    checked->reply.failure = failure;
}

static bool read_answer(struct checked_reply *checked, enum scheduler_route route,
                        struct slice body, struct error *error)
{
    checked->tree = ranking_json_parse(body, error);
    if (checked->tree == NULL) {
        return FAIL_WRAP(error, "not valid JSON");
    }
    checked->reply.json = json_embeddable(body);
    if (route == SCHEDULER_CONTROLLERS) {
        return true;
    }
    checked->reply.ranking = &checked->ranking;
    return ranking_json_read(checked->tree, &checked->arena, &checked->ranking, error);
}

/* The scheduler's own words help the caller to correct the request. */
static struct failure rejection(enum failure_kind kind, const char *complaint,
                                const struct fetch_response *response, const char *api_key)
{
    struct error ignored;
    AUTO_JSON cJSON *tree = ranking_json_parse(response->body, &ignored);
    const cJSON *list = json_get(tree, "detail");
    const char *detail =
        cJSON_IsArray(list) ? json_text(json_first(list), "msg") : json_text(tree, "detail");
    if (detail == NULL || (api_key != NULL && strstr(detail, api_key) != NULL)) {
        return failure_of(kind, "the scheduler %s (HTTP %d)", complaint, response->status);
    }
    return failure_of(kind, "the scheduler %s: %s", complaint, detail);
}

static struct failure refused_key(int status, const char *api_key)
{
    if (api_key != NULL) {
        return failure_of(FAILURE_SCHEDULER, "the scheduler refuses the proxy's key (HTTP %d)",
                          status);
    }
    return failure_of(FAILURE_SCHEDULER,
                      "the scheduler wants a key (HTTP %d), and the proxy has none: set "
                      "--scheduler-api-key-file or CLUSTER_SCHEDULER_API_KEY",
                      status);
}

static struct failure other_status(const struct fetch_response *response)
{
    nanos pause = MIN(response->retry_after, BREAKER_RETRY_AFTER_MAX);
    AUTO_BUF struct buf more = {0};
    if (pause > 0) {
        buf_printf(&more, ", and asks for a pause of %.0f s", clock_seconds(pause));
    } else if (response->status == 404) {
        buf_add_text(&more, "; --scheduler-url must be its base URL, without /api/v1");
    }
    struct failure failure = failure_of(FAILURE_SCHEDULER, "the scheduler answered HTTP %d%s",
                                        response->status, buf_text(&more));
    failure.retry_after = pause;
    return failure;
}

static void check_status(struct checked_reply *checked, enum scheduler_route route,
                         const struct fetch_response *response, const char *api_key)
{
    int status = response->status;
    struct error error;
    if (status == 200) {
        if (!read_answer(checked, route, response->body, &error)) {
            fail(checked, SCHEDULER_MALFORMED,
                 failure_of(FAILURE_SCHEDULER, "the scheduler's answer is malformed: %s",
                            error.message));
        }
    } else if (status == 400 || status == 422) {
        fail(checked, SCHEDULER_REJECTED,
             rejection(FAILURE_INVALID, "finds the request invalid", response, api_key));
    } else if (status == 404 && route == SCHEDULER_CONTROLLERS) {
        fail(checked, SCHEDULER_REJECTED,
             rejection(FAILURE_NO_ROUTE, "found nothing", response, api_key));
    } else if (status == 401 || status == 403) {
        fail(checked, SCHEDULER_UNAUTHORIZED, refused_key(status, api_key));
    } else {
        fail(checked, SCHEDULER_ERROR, other_status(response));
        checked->is_overloaded = status == 429 || status == 503;
    }
}

void reply_check(struct checked_reply *checked, enum scheduler_route route,
                 const struct fetch_response *response, const char *api_key)
{
    *checked = (struct checked_reply){.outcome = SCHEDULER_OK};
    switch (response->outcome) {
    case FETCH_ANSWERED:
        check_status(checked, route, response, api_key);
        break;
    case FETCH_FAILED:
        fail(checked, SCHEDULER_UNREACHABLE,
             failure_of(FAILURE_SCHEDULER, "cannot reach the scheduler: %s", response->failure));
        break;
    case FETCH_TIMED_OUT:
        fail(checked, SCHEDULER_TIMEOUT,
             failure_of(FAILURE_TIMEOUT, "the scheduler did not answer in time"));
        break;
    case FETCH_TOO_LARGE:
        fail(checked, SCHEDULER_MALFORMED,
             failure_of(FAILURE_SCHEDULER, "the scheduler's answer is larger than %zu MiB",
                        REPLY_SIZE_MAX / MIB));
        break;
    }
}

void reply_free(struct checked_reply *checked)
{
    cJSON_Delete(checked->tree);
    arena_free(&checked->arena);
}
