#include "engine/writer.h"

#include "base/mem.h"
#include "base/text.h"
#include "engine/limiter.h"
#include "engine/resources.h"
#include "io/timer.h"
#include "policy/patch.h"

#define IN_FLIGHT_MAX 8
#define CALL_TIMEOUT (10 * SECOND)
#define THROTTLED_MAX 10
#define GUARD_INTERVAL (100 * MILLISECOND)

/* In the order that they are served. */
enum line {
    LINE_BEGUN,
    LINE_NO_SCORE,
    LINE_NOT_OURS,
    LINE_RESCORE,
    LINE_STATUS_ONLY,
    LINES
};

/* A patch that waits. As text, its fields are a tenth the size of a tree. */
struct step {
    bool status;
    char *fields; /* NULL if there is no such step */
};

struct write {
    struct writer *writer;
    char *key;
    char *version;        /* that the next patch requires */
    struct step steps[2]; /* the next comes first */
    bool keeps_record;
    char *cluster;
    struct score from, to;
    bool changed_score, overtaken;
    unsigned throttled;
    int refusal; /* the status that made us read the handle again */
    enum line line;
    struct kube_call *call; /* NULL while it is in its line */
};

struct writer {
    struct writer_options options;
    struct map writes;
    struct map lines[LINES]; /* a map keeps its order */
    size_t in_flight;
    struct limiter limiter;
    struct timer *timer;
};

static void free_write(void *pointer)
{
    struct write *write = pointer;
    kube_call_cancel(write->call);
    free(write->key);
    free(write->version);
    free(write->steps[0].fields);
    free(write->steps[1].fields);
    free(write->cluster);
    free(write);
}

static void replace_text(char **field, char *text)
{
    free(*field);
    *field = text;
}

static void join_line(struct write *write, enum line line)
{
    write->line = line;
    map_put(&write->writer->lines[line], slice_of(write->key), write);
}

static void leave_line(struct write *write)
{
    map_remove(&write->writer->lines[write->line], slice_of(write->key));
}

/* The store's handle, if it is the one that the next patch is for. */
static const struct handle *expected_handle(const struct write *write)
{
    const struct handle *handle = store_handle(write->writer->options.store, write->key);
    return handle != NULL && text_equal(handle->resource_version, write->version) ? handle : NULL;
}

static void finish(struct write *write, enum write_outcome outcome, const char *failure)
{
    const struct writer_options *options = &write->writer->options;
    struct write_report report = {
        .key = write->key,
        .outcome = outcome,
        .failure = failure,
        .overtaken = write->overtaken || expected_handle(write) == NULL,
        .changed_score = write->changed_score,
        .from = write->from,
        .to = write->to,
        .cluster = write->cluster,
    };
    map_remove(&write->writer->writes, slice_of(write->key));
    options->on_report(options->context, &report);
    free_write(write);
}

/* If the watch was quicker, the store already has this state or a later one. */
static void pass_on(const struct write *write, struct handle *fresh, bool ours)
{
    const struct writer_options *options = &write->writer->options;
    if (expected_handle(write) != NULL) {
        options->on_handle(options->context, write->key, fresh, ours);
    } else {
        free(fresh);
    }
}

static void end_call(struct write *write, const struct kube_response *response)
{
    struct writer *writer = write->writer;
    write->call = NULL;
    writer->in_flight--;
    if (response->status == 429 || response->retry_after > 0) {
        limiter_hold(&writer->limiter, response->retry_after, clock_now());
    }
    timer_start(writer->timer, 0);
}

static void start_call(struct write *write, const struct handle *handle,
                       struct kube_request request)
{
    request.resource = HANDLE_RESOURCE;
    request.namespace = handle->namespace;
    request.name = handle->name;
    request.timeout = CALL_TIMEOUT;
    request.context = write;
    write->writer->in_flight++;
    write->call = kube_call_start(write->writer->options.client, &request);
}

static void on_reread(void *context, const struct kube_response *response)
{
    struct write *write = context;
    end_call(write, response);
    if (response->failure != NULL && response->status != 404) {
        finish(write, WRITE_FAILED, response->failure);
        return;
    }
    struct error error;
    struct handle *fresh = response->failure == NULL ? handle_read(response->object, &error) : NULL;
    if (write->refusal == 404 && fresh != NULL &&
        text_equal(fresh->resource_version, write->version)) {
        free(fresh);
        finish(write, WRITE_FAILED, "the ResourceHandle CRD has no status subresource");
        return;
    }
    pass_on(write, fresh, false);
    finish(write, WRITE_STALE, NULL);
}

/* An API server silently drops the fields that a CRD's schema does not allow. */
static const char *why_not_stored(const struct write *write, const struct handle *stored)
{
    if (write->steps[0].status) {
        return write->keeps_record && stored->record.state == RECORD_ABSENT
                   ? "the API server dropped status.scoring, which the CRD must allow"
                   : NULL;
    }
    return score_equal(stored->score, write->to)
               ? NULL
               : "the API server did not keep spec.preferenceScore, which the CRD must allow";
}

static void take_reply(struct write *write, const cJSON *object)
{
    struct error error;
    struct handle *stored = handle_read(object, &error);
    if (stored == NULL) {
        finish(write, WRITE_FAILED, error.message);
        return;
    }
    const char *failure = why_not_stored(write, stored);
    char *version = mem_text(stored->resource_version);
    pass_on(write, stored, true);
    replace_text(&write->version, version);
    write->changed_score |= failure == NULL && !write->steps[0].status;
    free(write->steps[0].fields);
    write->steps[0] = write->steps[1];
    write->steps[1].fields = NULL;
    if (failure != NULL) {
        finish(write, WRITE_FAILED, failure);
    } else if (write->steps[0].fields != NULL) {
        join_line(write, LINE_BEGUN);
    } else {
        finish(write, WRITE_DONE, NULL);
    }
}

static enum call_result classify(const struct kube_response *response)
{
    if (response->failure == NULL) {
        return CALL_SUCCESS;
    }
    if (response->status == 409 || response->status == 404) {
        return CALL_CONFLICT;
    }
    return response->status == 429 ? CALL_THROTTLED : CALL_ERROR;
}

static void on_patched(void *context, const struct kube_response *response)
{
    struct write *write = context;
    end_call(write, response);
    enum call_result result = classify(response);
    write->writer->options.stats->api_writes[result]++;
    const struct handle *handle = expected_handle(write);
    if (result == CALL_SUCCESS) {
        take_reply(write, response->object);
    } else if (result == CALL_CONFLICT && handle != NULL) {
        write->refusal = response->status;
        start_call(write, handle, (struct kube_request){.verb = KUBE_GET, .on_done = on_reread});
    } else if (result == CALL_CONFLICT) {
        finish(write, WRITE_STALE, NULL);
    } else if (result == CALL_THROTTLED && ++write->throttled <= THROTTLED_MAX) {
        join_line(write, write->line);
    } else {
        finish(write, WRITE_FAILED, response->failure);
    }
}

static void send_patch(struct write *write, const struct handle *handle)
{
    struct error error;
    const struct step *step = &write->steps[0];
    cJSON *fields = json_parse(slice_of(step->fields), NULL, &error);
    if (fields == NULL) {
        finish(write, WRITE_FAILED, error.message);
        return;
    }
    AUTO_JSON cJSON *body = cJSON_CreateObject();
    /* With no version the patch would be unconditional; with one that no object has, it fails. */
    cJSON_AddStringToObject(cJSON_AddObjectToObject(body, "metadata"), "resourceVersion",
                            text_equal(write->version, "") ? "unknown" : write->version);
    cJSON_AddItemToObject(body, step->status ? "status" : "spec", fields);
    start_call(write, handle,
               (struct kube_request){
                   .verb = KUBE_PATCH,
                   .subresource = step->status ? "status" : NULL,
                   .query = "fieldManager=scoring-controller",
                   .body = body,
                   .on_done = on_patched,
               });
}

static struct write *first_in_line(const struct writer *writer)
{
    for (size_t line = 0; line < LINES; line++) {
        MAP_EACH (first, &writer->lines[line]) {
            return first.value;
        }
    }
    return NULL;
}

static void pump(void *context)
{
    struct writer *writer = context;
    struct write *write = NULL;
    while (writer->in_flight < IN_FLIGHT_MAX && (write = first_in_line(writer)) != NULL) {
        const struct handle *handle = expected_handle(write);
        if (handle == NULL) {
            leave_line(write);
            finish(write, WRITE_STALE, NULL);
            continue;
        }
        nanos delay = limiter_delay(&writer->limiter, clock_now());
        if (delay > 0 || !writer->options.may_write(writer->options.context)) {
            timer_start(writer->timer, delay > 0 ? delay : GUARD_INTERVAL);
            return;
        }
        limiter_spend(&writer->limiter, clock_now());
        leave_line(write);
        send_patch(write, handle);
    }
}

struct writer *writer_new(const struct writer_options *options)
{
    struct writer *writer = mem_alloc(sizeof *writer);
    writer->options = *options;
    writer->limiter = limiter_make(options->rate);
    writer->timer = timer_new(kube_client_loop(options->client), pump, writer);
    return writer;
}

void writer_free(struct writer *writer)
{
    if (writer == NULL) {
        return;
    }
    for (size_t line = 0; line < LINES; line++) {
        map_free(&writer->lines[line], NULL);
    }
    map_free(&writer->writes, free_write);
    timer_free(writer->timer);
    free(writer);
}

static enum line line_of(const struct decision *decision)
{
    if (decision->action != ACTION_PATCH) {
        return LINE_STATUS_ONLY;
    }
    if (!decision->handle->score.present) {
        return LINE_NO_SCORE;
    }
    return decision->handle->record.score.present ? LINE_RESCORE : LINE_NOT_OURS;
}

static void fill(struct write *write, const struct decision *decision,
                 const struct patches *patches)
{
    replace_text(&write->steps[1].fields, NULL);
    for (size_t i = 0; i < patches->count; i++) {
        AUTO_BUF struct buf text = {0};
        json_write(&text, patches->items[i].fields);
        write->steps[i].status = patches->items[i].status;
        replace_text(&write->steps[i].fields, mem_text(buf_text(&text)));
    }
    replace_text(&write->version, mem_text(decision->handle->resource_version));
    replace_text(&write->cluster, mem_text(decision->row != NULL ? decision->row->name : NULL));
    write->keeps_record = decision->record.state == RECORD_PRESENT;
    write->from = decision->handle->score;
    write->to = decision->score;
}

static void place(struct writer *writer, struct write *write, const char *key,
                  const struct decision *decision, const struct patches *patches)
{
    if (write == NULL) {
        write = mem_alloc(sizeof *write);
        write->writer = writer;
        write->key = mem_text(key);
        map_put(&writer->writes, slice_of(key), write);
        join_line(write, line_of(decision));
    } else if (write->line != line_of(decision)) {
        leave_line(write);
        join_line(write, line_of(decision));
    }
    fill(write, decision, patches);
    if (!timer_is_running(writer->timer)) {
        timer_start(writer->timer, 0);
    }
}

bool writer_submit(struct writer *writer, const struct decision *decision)
{
    struct object_key key = store_handle_key(decision->handle);
    struct write *write = map_get(&writer->writes, slice_of(key.text));
    if (write != NULL && (write->call != NULL || write->line == LINE_BEGUN)) {
        write->overtaken |= !score_equal(write->to, decision->score);
        return true;
    }
    const struct handle *current = store_handle(writer->options.store, key.text);
    if (current != NULL && current != decision->handle) {
        return score_equal(current->score, decision->score);
    }
    struct patches patches = patches_of(decision);
    if (current != NULL && patches.count > 0) {
        place(writer, write, key.text, decision, &patches);
    } else if (write != NULL) {
        leave_line(write);
        free_write(map_remove(&writer->writes, slice_of(key.text)));
    }
    patches_free(&patches);
    return true;
}

bool writer_holds(const struct writer *writer, const char *key)
{
    return map_get(&writer->writes, slice_of(key)) != NULL;
}

bool writer_expects_change(const struct writer *writer, const char *key)
{
    const struct write *write = map_get(&writer->writes, slice_of(key));
    return write != NULL && write->call != NULL && expected_handle(write) != NULL;
}

size_t writer_pending(const struct writer *writer)
{
    return map_count(&writer->writes);
}
