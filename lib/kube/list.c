#include "kube/list.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "io/timer.h"
#include "kube/request.h"
#include "kube/stream.h"

#define DEFAULT_PAGE_SIZE 250
#define PAGE_TIMEOUT MINUTE
/* For each page. */
#define RETRIES_MAX 5
#define RETRY_WAIT_MAX (10 * SECOND)

struct kube_list {
    struct kube_client *client;
    struct kube_list_options options;
    char *namespace, *name;
    char *token; /* of the next page; NULL for the first */
    unsigned retries;
    struct kube_stream stream;
    struct kube_call *call;
    struct timer *timer;
};

void kube_list_cancel(struct kube_list *list)
{
    if (list == NULL) {
        return;
    }
    kube_call_cancel(list->call);
    timer_free(list->timer);
    kube_stream_reset(&list->stream);
    free(list->namespace);
    free(list->name);
    free(list->token);
    free(list);
}

static void finish(struct kube_list *list, const struct kube_list_result *result)
{
    struct kube_list_options options = list->options;
    kube_list_cancel(list);
    options.on_done(options.context, result);
}

static void on_item(void *context, const cJSON *item, const char *failure)
{
    struct kube_list *list = context;
    if (json_text(item, "metadata.name") != NULL) {
        list->options.on_object(list->options.context, item);
        return;
    }
    log_warn("skipped an unreadable object", LOG_TEXT("resource", list->options.resource.plural),
             LOG_TEXT("error", failure != NULL ? failure : "it has no name"));
}

static void on_data(void *context, struct slice data)
{
    struct kube_list *list = context;
    kube_stream_feed(&list->stream, data);
}

static void continue_at(struct kube_list *list, const char *token)
{
    free(list->token);
    list->token = mem_text(token);
    timer_start(list->timer, 0);
}

static void on_failure(struct kube_list *list, const struct kube_response *response)
{
    /* With a 410, the server offers a token for the same place in its newest snapshot. */
    const char *fresh_token = json_text(response->object, "metadata.continue");
    bool may_retry = list->retries++ < RETRIES_MAX;
    if (may_retry && response->status == 429 && response->retry_after <= RETRY_WAIT_MAX) {
        timer_start(list->timer, response->retry_after > 0 ? response->retry_after : SECOND);
    } else if (may_retry && response->status == 410 && !text_equal(fresh_token, "") &&
               !list->options.one_snapshot) {
        continue_at(list, fresh_token);
    } else {
        finish(list, &(struct kube_list_result){.failure = response->failure,
                                                .status = response->status,
                                                .retry_after = response->retry_after});
    }
}

/* A 200 that is not a list must not pass for an empty one: every object would seem deleted. */
static bool check_page(const struct kube_list *list, const cJSON *page, struct error *error)
{
    const cJSON *items = cJSON_GetObjectItemCaseSensitive(page, "items");
    if (!cJSON_IsArray(items) && !cJSON_IsNull(items)) {
        return FAIL(error, "it has no items");
    }
    if (text_equal(json_text(page, "metadata.resourceVersion"), "")) {
        return FAIL(error, "it has no resourceVersion");
    }
    if (list->token != NULL && text_equal(json_text(page, "metadata.continue"), list->token)) {
        return FAIL(error, "it repeats its continue token");
    }
    return true;
}

static void on_page(void *context, const struct kube_response *response)
{
    struct kube_list *list = context;
    list->call = NULL;
    if (response->failure != NULL) {
        on_failure(list, response);
        return;
    }
    struct error error;
    AUTO_JSON cJSON *page = kube_stream_envelope(&list->stream, &error);
    const char *token = json_text(page, "metadata.continue");
    if (page == NULL || !check_page(list, page, &error)) {
        error_wrap(&error, "cannot read the API server's list");
        finish(list, &(struct kube_list_result){.failure = error.message});
    } else if (text_equal(token, "")) {
        const char *version = json_text(page, "metadata.resourceVersion");
        finish(list, &(struct kube_list_result){.resource_version = version});
    } else {
        list->retries = 0;
        continue_at(list, token);
    }
}

static void ask_for_page(void *context)
{
    struct kube_list *list = context;
    /* No resourceVersion: "0" would ignore the limit, and could go back in time. */
    AUTO_BUF struct buf query = {0};
    buf_printf(&query, "limit=%zu", OR_DEFAULT(list->options.page_size, DEFAULT_PAGE_SIZE));
    if (list->token != NULL) {
        buf_add_text(&query, "&continue=");
        escape_url(&query, slice_of(list->token));
    }
    kube_query_add_name(&query, list->name);
    kube_stream_reset(&list->stream);
    struct kube_request request = {
        .resource = list->options.resource,
        .namespace = list->namespace,
        .query = buf_text(&query),
        .timeout = PAGE_TIMEOUT,
        .on_data = on_data,
        .on_done = on_page,
        .context = list,
    };
    list->call = kube_call_start(list->client, &request);
}

struct kube_list *kube_list_start(struct kube_client *client,
                                  const struct kube_list_options *options)
{
    struct kube_list *list = mem_alloc(sizeof *list);
    list->client = client;
    list->options = *options;
    list->namespace = mem_text(options->namespace);
    list->name = mem_text(options->name);
    list->stream =
        (struct kube_stream){.kind = KUBE_STREAM_LIST, .on_value = on_item, .context = list};
    list->timer = timer_new(kube_client_loop(client), ask_for_page, list);
    ask_for_page(list);
    return list;
}
