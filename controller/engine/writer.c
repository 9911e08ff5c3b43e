#include "engine/writer.h"

#include <assert.h>

#include "base/hash.h"
#include "base/limiter.h"
#include "base/mem.h"
#include "base/text.h"
#include "engine/call_slots.h"
#include "engine/resources.h"
#include "engine/write_queue.h"
#include "io/timer.h"
#include "model/objects.h"
#include "policy/patch.h"

/* Timers fire late. Without leave to catch up by this much, a high rate would never be reached. */
#define TIMER_SLACK (10 * MILLISECOND)

#define CALL_TIMEOUT (10 * SECOND)
#define THROTTLED_MAX 10
/* How often may_write is asked again after it said no. */
#define RECHECK_INTERVAL (100 * MILLISECOND)

struct write {
    struct queued queued;
    struct writer *writer;
    char *versions[WRITE_VERSIONS_MAX];
    char *status;    /* the fields of its status patch, as text, which is far smaller than a tree */
    uint64_t digest; /* of the decision that they came from */
    struct patches patches;
    uint8_t stored; /* the patches that are done; the next requires versions[stored] */
    uint8_t throttled;
    bool keeps_record, has_failed, is_superseded;
    char *cluster; /* the one that decided the score; or NULL */
    struct score from, to;
    nanos submitted_at, sent_at;
    struct kube_call *call; /* NULL while it is in the queue */
    char key[];
};

struct writer {
    struct environment *env;
    enum log_level change_level;
    write_listener *on_report;
    void *context;
    struct map writes; /* oldest first */
    struct write_queue queue;
    struct call_slots slots;
    size_t failing_in_flight;
    struct limiter limiter;
    nanos write_interval;
    struct timer *timer;
    size_t changed;
};

static void free_write(void *pointer)
{
    struct write *write = pointer;
    kube_call_cancel(write->call);
    for (size_t i = 0; i < WRITE_VERSIONS_MAX; i++) {
        free(write->versions[i]);
    }
    free(write->status);
    free(write->cluster);
    free(write);
}

static void enqueue(struct write *write, enum write_class class)
{
    assert(write->call == NULL);
    write_queue_add(&write->writer->queue, &write->queued, class);
}

static void log_change(struct writer *writer, const char *key, struct score from, struct score to,
                       const char *cluster)
{
    writer->changed++;
    LOG_AT(writer->change_level,
           writer->env->settings.dry_run ? "would change a score" : "changed a score",
           LOG_TEXT("handle", key), LOG_TEXT("from", score_text(from).text),
           LOG_TEXT("to", score_text(to).text), LOG_TEXT("cluster", cluster), {0});
}

static void finish(struct write *write, enum write_outcome outcome, const char *failure, int status)
{
    struct write_report report = {
        .key = write->key,
        .outcome = outcome,
        .failure = failure,
        .status = status,
        .versions = write->versions,
        .version_count = write->stored + 1U,
        .score = write->to,
        .is_superseded = write->is_superseded,
        .submitted_at = write->submitted_at,
    };
    map_remove(&write->writer->writes, slice_of(write->key));
    write->writer->on_report(write->writer->context, &report);
    free_write(write);
}

/* An API server silently drops the fields that a CRD's schema does not allow. */
static const char *why_not_kept(const struct write *write, bool status, const struct handle *stored)
{
    if (status) {
        return write->keeps_record && stored->record.state == RECORD_ABSENT
                   ? "the API server dropped status.scoring, which the CRD must allow"
                   : NULL;
    }
    return score_equal(stored->score, write->to)
               ? NULL
               : "the API server did not keep spec.preferenceScore, which the CRD must allow";
}

static void take_reply(struct write *write, const struct kube_response *response)
{
    struct error error;
    AUTO_FREE struct handle *stored = handle_read(response->object, &error);
    if (stored == NULL) {
        finish(write, WRITE_FAILED, error.message, response->status);
        return;
    }
    bool status = write->patches.items[write->stored] == PATCH_STATUS;
    write->versions[++write->stored] = mem_text(stored->resource_version);
    const char *failure = why_not_kept(write, status, stored);
    if (failure == NULL && !status) {
        stats_score_patch(&write->writer->env->stats, write->cluster);
        log_change(write->writer, write->key, write->from, write->to, write->cluster);
    }
    if (failure == NULL && write->stored < write->patches.count) {
        enqueue(write, WRITE_SECOND_PATCH);
    } else {
        finish(write, failure == NULL ? WRITE_DONE : WRITE_FAILED, failure, response->status);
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
    struct writer *writer = write->writer;
    write->call = NULL;
    call_slots_release(&writer->slots, write->sent_at);
    writer->failing_in_flight -= write->has_failed;
    timer_start(writer->timer, 0);

    enum call_result result = classify(response);
    writer->env->stats.api_writes[result]++;
    /* A handle that keeps failing has its own back-off, and must not keep pausing the others. */
    if (!write->has_failed && (result == CALL_THROTTLED || response->retry_after > 0)) {
        limiter_hold(&writer->limiter, response->retry_after, clock_now());
    }
    if (result == CALL_SUCCESS) {
        take_reply(write, response);
    } else if (result == CALL_THROTTLED && !write->has_failed &&
               ++write->throttled <= THROTTLED_MAX) {
        enqueue(write, write->queued.class);
    } else {
        finish(write, result == CALL_CONFLICT ? WRITE_CONFLICT : WRITE_FAILED, response->failure,
               response->status);
    }
}

static void send_patch(struct write *write, nanos now)
{
    struct writer *writer = write->writer;
    bool status = write->patches.items[write->stored] == PATCH_STATUS;
    const char *version = write->versions[write->stored];
    assert(write->call == NULL && write->stored < write->patches.count);
    struct error error;
    cJSON *fields =
        status ? json_parse(slice_of(write->status), NULL, &error) : patch_of_spec(write->to);
    if (fields == NULL) {
        finish(write, WRITE_FAILED, error.message, 0);
        return;
    }
    AUTO_JSON cJSON *body = cJSON_CreateObject();
    /* With no version the patch would be unconditional; with one that no object has, it fails. */
    cJSON_AddStringToObject(cJSON_AddObjectToObject(body, "metadata"), "resourceVersion",
                            text_equal(version, "") ? "unknown" : version);
    cJSON_AddItemToObject(body, status ? "status" : "spec", fields);

    struct slice name = slice_of(write->key);
    struct slice namespace = slice_split(&name, '/');
    AUTO_FREE char *namespace_text = mem_copy(namespace.data, namespace.len);
    struct kube_request request = {
        .verb = KUBE_PATCH,
        .resource = HANDLE_RESOURCE,
        .namespace = namespace_text,
        .name = name.data,
        .subresource = status ? "status" : NULL,
        .query = "fieldManager=scoring-controller",
        .body = body,
        .timeout = CALL_TIMEOUT,
        .on_done = on_patched,
        .context = write,
    };
    call_slots_take(&writer->slots, now);
    writer->failing_in_flight += write->has_failed;
    write->sent_at = now;
    write->call = kube_call_start(writer->env->client, &request);
}

static void send_patches(void *context)
{
    struct writer *writer = context;
    const struct environment *env = writer->env;
    struct write *write = NULL;
    while ((write = write_queue_next(&writer->queue, writer->failing_in_flight)) != NULL) {
        nanos now = clock_now();
        nanos delay =
            MAX(limiter_delay(&writer->limiter, now),
                call_slots_delay(&writer->slots, write->queued.class <= WRITE_WITHDRAWAL, now));
        if (delay > 0 || (env->may_write != NULL && !env->may_write(env->owner))) {
            timer_start(writer->timer, delay > 0 ? delay : RECHECK_INTERVAL);
            return;
        }
        limiter_spend(&writer->limiter, writer->write_interval, TIMER_SLACK, now);
        write_queue_take(&writer->queue, &write->queued);
        send_patch(write, now);
    }
}

struct writer *writer_new(struct environment *env, enum log_level change_level,
                          write_listener *on_report, void *context)
{
    struct writer *writer = mem_alloc(sizeof *writer);
    *writer = (struct writer){
        .env = env, .change_level = change_level, .on_report = on_report, .context = context};
    writer->write_interval = (nanos)((double)SECOND / env->settings.write_rate);
    writer->timer = timer_new(&env->loop, send_patches, writer);
    return writer;
}

void writer_free(struct writer *writer)
{
    map_free(&writer->writes, free_write);
    timer_free(writer->timer);
    free(writer);
}

static void replace_text(char **field, const char *text)
{
    free(*field);
    *field = mem_text(text);
}

static const char *deciding_cluster(const struct decision *decision)
{
    return decision->row != NULL ? decision->row->name : NULL;
}

static uint64_t digest_text(uint64_t digest, const char *text)
{
    struct slice bytes = slice_of(text != NULL ? text : "");
    return hash_keyed((uint64_t[]){digest, text != NULL}, bytes.data, bytes.len);
}

/* Covers all that shapes a write. The rest of the record follows from the handle and the score. */
static uint64_t digest_of(const struct decision *decision)
{
    const struct record *record = &decision->record;
    const double numbers[] = {decision->score.present, decision->score.value,
                              record->state,           record->source,
                              (double)record->serial,  record->is_past_limit,
                              record->is_promoted,     (double)record->clusters.count};
    uint64_t digest = hash_bytes(numbers, sizeof numbers);
    digest = digest_text(digest, decision->handle->resource_version);
    digest = digest_text(digest, deciding_cluster(decision));
    for (size_t i = 0; i < record->clusters.count; i++) {
        digest = digest_text(digest, record->clusters.items[i]);
    }
    for (size_t i = 0; i < decision->placements.count; i++) {
        const struct placement *at = &decision->placements.items[i];
        digest =
            digest_text(digest_text(digest_text(digest, at->cluster), at->name), at->namespace);
    }
    return digest;
}

/* A backlog is submitted again by every pass, and mostly unchanged. */
static void fill(struct write *write, const struct decision *decision)
{
    uint64_t digest = digest_of(decision);
    if (write->patches.count > 0 && write->digest == digest) {
        return;
    }
    write->digest = digest;
    write->patches = patches_of(decision);
    if (decision->write_status) {
        AUTO_JSON cJSON *fields = patch_of_status(decision);
        AUTO_BUF struct buf text = {0};
        json_write(&text, fields);
        replace_text(&write->status, buf_text(&text));
    }
    replace_text(&write->versions[0], decision->handle->resource_version);
    replace_text(&write->cluster, deciding_cluster(decision));
    write->keeps_record = decision->record.state == RECORD_PRESENT;
    write->from = decision->handle->score;
    write->to = decision->score;
}

static bool has_begun(const struct write *write)
{
    return write != NULL && (write->call != NULL || write->stored > 0);
}

static void cancel(struct write *write)
{
    if (write != NULL && !has_begun(write)) {
        write_queue_remove(&write->writer->queue, &write->queued);
        free_write(map_remove(&write->writer->writes, slice_of(write->key)));
    }
}

void writer_submit(struct writer *writer, const struct decision *decision, bool has_failed)
{
    const char *key = decision->handle->key;
    if (writer->env->settings.dry_run) {
        if (decision->action == ACTION_PATCH) {
            log_change(writer, key, decision->handle->score, decision->score,
                       deciding_cluster(decision));
        }
        return;
    }
    struct write *write = map_get(&writer->writes, slice_of(key));
    if (has_begun(write)) {
        write->is_superseded |= !score_equal(write->to, decision->score);
        return;
    }
    if (!decision_writes(decision)) {
        cancel(write);
        return;
    }
    enum write_class class = write_class_of(decision, has_failed);
    if (write == NULL) {
        write = mem_alloc(sizeof *write + strlen(key) + 1);
        write->writer = writer;
        write->submitted_at = clock_now();
        memcpy(write->key, key, strlen(key) + 1);
        map_put(&writer->writes, slice_of(key), write);
        enqueue(write, class);
    } else if (write->queued.class != class) {
        write_queue_remove(&writer->queue, &write->queued);
        enqueue(write, class);
    }
    write->has_failed = has_failed;
    fill(write, decision);
    if (!timer_is_running(writer->timer)) {
        timer_start(writer->timer, 0);
    }
}

void writer_cancel(struct writer *writer, const char *key)
{
    cancel(map_get(&writer->writes, slice_of(key)));
}

bool writer_holds(const struct writer *writer, const char *key)
{
    return map_get(&writer->writes, slice_of(key)) != NULL;
}

bool writer_has_begun(const struct writer *writer, const char *key)
{
    return has_begun(map_get(&writer->writes, slice_of(key)));
}

size_t writer_pending(const struct writer *writer)
{
    return map_count(&writer->writes);
}

size_t writer_changed(const struct writer *writer)
{
    return writer->changed;
}

nanos writer_oldest(const struct writer *writer)
{
    MAP_EACH (first, &writer->writes) {
        return ((const struct write *)first.value)->submitted_at;
    }
    return 0;
}
