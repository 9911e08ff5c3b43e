#include "model/objects.h"

#include "base/mem.h"
#include "base/text.h"
#include "model/lab.h"
#include "model/record.h"
#include "model/template.h"

#define SANDBOX_CLUSTER "sandbox_openshift_cluster"
#define IGNORE_LABEL "poolboy.gpte.redhat.com/ignore"
#define CLAIM_SIZE_ANNOTATION "scoring-proxy/claim-size"

/* Poolboy looks for a provider in its own namespace, whatever the reference says. */
static struct resources read_resources(struct reader *reader, const cJSON *object,
                                       const char *namespace)
{
    const cJSON *list = reader_list(reader, object, "spec.resources", MODEL_LIST_MAX);
    struct resource *items = reader_alloc(reader, json_count(list), sizeof *items);
    size_t count = 0;
    /* Hashing cannot fail or change the size, so the measuring run leaves it out. */
    if (reader->block != NULL) {
        JSON_EACH (entry, list) {
            items[count++] = (struct resource){
                .provider = provider_id(namespace, json_text(entry, "provider.name")),
                .name = template_hash(json_get(entry, "name")),
                .template = template_hash(json_get(entry, "template")),
            };
        }
    }
    return (struct resources){items, count};
}

static uint64_t read_provider(const cJSON *object)
{
    const cJSON *provider = json_at(object, "spec.provider");
    return provider != NULL ? template_hash(provider) : 0;
}

static const char *copy_key(struct reader *reader, struct reference self)
{
    struct object_key key = object_key(self.namespace, self.name);
    size_t size = strlen(key.text) + 1;
    return memcpy(reader_alloc(reader, size, 1), key.text, size);
}

static bool has_ignore_label(const cJSON *object)
{
    return json_get(json_at(object, "metadata.labels"), IGNORE_LABEL) != NULL;
}

/* A name that is only shown, so an odd one reads as absent and leaves its handle scored. */
static const char *read_shown_name(struct reader *reader, const cJSON *parent, const char *key)
{
    const char *text = json_text(parent, key);
    return text != NULL && strlen(text) <= MODEL_NAME_MAX ? reader_name(reader, parent, key) : NULL;
}

/* poolboy-scoring skips an entry whose name or cluster is empty or not a string, and so do we. */
static bool has_text(const cJSON *entry, const char *key)
{
    return slice_of(json_text(entry, key)).len > 0;
}

static struct placements read_cached(struct reader *reader, const cJSON *object)
{
    const cJSON *list = reader_list(reader, object, "status.placements", MODEL_LIST_MAX);
    struct placement *items = reader_alloc(reader, json_count(list), sizeof *items);
    size_t count = 0;
    JSON_EACH (entry, list) {
        if (!cJSON_IsObject(entry)) {
            reader_fail(reader, "an entry of status.placements is not an object");
        }
        if (has_text(entry, "clusterName")) {
            items[count].cluster = reader_name(reader, entry, "clusterName");
            items[count].name = read_shown_name(reader, entry, "name");
            items[count++].namespace = read_shown_name(reader, entry, "namespace");
        }
    }
    return (struct placements){items, count};
}

/* Returns how many it put in `placement`: 0 or 1. */
static size_t read_sandbox(struct reader *reader, const cJSON *variables,
                           struct placement *placement)
{
    if (!has_text(variables, SANDBOX_CLUSTER)) {
        return 0;
    }
    placement->cluster = reader_name(reader, variables, SANDBOX_CLUSTER);
    placement->name = read_shown_name(reader, variables, "sandbox_openshift_name");
    placement->namespace = read_shown_name(reader, variables, "sandbox_openshift_namespace");
    return 1;
}

static struct placements read_provisioned(struct reader *reader, const cJSON *object)
{
    const cJSON *data = json_at(object, "status.summary.provision_data");
    if (json_get(data, SANDBOX_CLUSTER) == NULL) {
        return (struct placements){0};
    }
    struct placement *placement = reader_alloc(reader, 1, sizeof *placement);
    return (struct placements){placement, read_sandbox(reader, data, placement)};
}

static bool is_subject(const cJSON *reference)
{
    struct slice version = slice_of(json_text(reference, "apiVersion"));
    return text_equal(json_text(reference, "kind"), "AnarchySubject") &&
           (version.len == 0 || slice_skip(&version, "anarchy.gpte.redhat.com/"));
}

static struct references read_subjects(struct reader *reader, const cJSON *object,
                                       const char *namespace)
{
    const cJSON *list = reader_list(reader, object, "status.resources", MODEL_LIST_MAX);
    struct reference *items = reader_alloc(reader, json_count(list), sizeof *items);
    size_t count = 0;
    JSON_EACH (entry, list) {
        const cJSON *reference = json_get(entry, "reference");
        if (is_subject(reference) && has_text(reference, "name")) {
            items[count++] =
                reader_reference(reader, reference, "a reference in status.resources", namespace);
        }
    }
    return (struct references){items, count};
}

static nanos read_created(struct reader *reader, const cJSON *object)
{
    const cJSON *time = json_at(object, "metadata.creationTimestamp");
    nanos created = 0;
    if (time != NULL && !(cJSON_IsString(time) && clock_parse(time->valuestring, &created))) {
        reader_fail(reader, "metadata.creationTimestamp is not a time");
    }
    return created;
}

/* 0 if it is absent or odd. */
static nanos optional_time(const cJSON *parent, const char *path)
{
    const char *text = json_text(parent, path);
    nanos time = 0;
    return text != NULL && clock_parse(text, &time) ? time : 0;
}

/* The last write by whoever first set the field at `path`, so no earlier than that; or 0. */
static nanos read_written_at(const cJSON *object, const char *path)
{
    nanos earliest = 0;
    JSON_EACH (manager, json_at(object, "metadata.managedFields")) {
        if (json_at(manager, path) != NULL) {
            nanos time = optional_time(manager, "time");
            earliest = earliest == 0 || (time != 0 && time < earliest) ? time : earliest;
        }
    }
    return earliest;
}

static void read_lab(const cJSON *object, struct handle *handle)
{
    handle->state = lab_state_of(json_text(object, "status.summary.state"), handle->ready);
    nanos bound_at = read_written_at(object, "fieldsV1.f:spec.f:resourceClaim");
    handle->started_at = bound_at != 0 ? bound_at : handle->created;
    if (handle->state == LAB_RUNNING) {
        nanos changed_at = read_written_at(object, "fieldsV1.f:status.f:summary.f:state");
        handle->started_at = MAX(handle->started_at, changed_at);
    }
    JSON_EACH (entry, json_at(object, "spec.resources")) {
        nanos stop = optional_time(entry, "template.spec.vars.action_schedule.stop");
        handle->stops_at = MAX(handle->stops_at, stop);
    }
    handle->is_provisioned = json_first(json_at(object, "status.summary.provision_data")) != NULL;
}

/*
 * Poolboy binds by the health of the entries of status.resources. status.healthy is its summary of
 * them, so it counts only in a handle written by hand, whose entries say nothing.
 */
static enum condition read_health(struct reader *reader, const cJSON *object)
{
    bool unhealthy = reader_condition(reader, object, "status.healthy") == CONDITION_FALSE;
    bool waiting = false;
    JSON_EACH (entry, json_at(object, "status.resources")) {
        bool healthy = false;
        if (!json_bool(entry, "healthy", &healthy)) {
            waiting = waiting || json_get(entry, "waitingFor") != NULL;
        } else if (healthy) {
            unhealthy = false;
        } else {
            return CONDITION_FALSE;
        }
    }
    if (unhealthy) {
        return CONDITION_FALSE;
    }
    return waiting ? CONDITION_UNKNOWN : CONDITION_TRUE;
}

static void fill_handle(struct reader *reader, const cJSON *object, void *result)
{
    struct handle *handle = result;
    struct reference self =
        reader_reference(reader, json_get(object, "metadata"), "metadata", NULL);
    handle->namespace = self.namespace;
    handle->name = self.name;
    handle->key = copy_key(reader, self);
    handle->resource_version = reader_name(reader, object, "metadata.resourceVersion");
    handle->generation = reader_whole(reader, object, "metadata.generation");
    handle->created = read_created(reader, object);
    handle->deleting = json_at(object, "metadata.deletionTimestamp") != NULL;
    handle->ignored = has_ignore_label(object);

    const cJSON *claim = json_get(reader_object(reader, object, "spec"), "resourceClaim");
    if (claim != NULL) {
        handle->bound = true;
        handle->claim.namespace = read_shown_name(reader, claim, "namespace");
        handle->claim.name = read_shown_name(reader, claim, "name");
    }
    const cJSON *pool = reader_object(reader, object, "spec.resourcePool");
    if (has_text(pool, "name")) {
        handle->pool = reader_reference(reader, pool, "spec.resourcePool", self.namespace);
    }
    handle->score = reader_score(reader, object, "spec.preferenceScore");
    handle->expires = optional_time(object, "spec.lifespan.end");
    handle->provider = read_provider(object);
    handle->resources = read_resources(reader, object, self.namespace);

    const cJSON *status = reader_object(reader, object, "status");
    handle->healthy = read_health(reader, object);
    handle->ready = reader_condition(reader, object, "status.ready");
    if (status != NULL) {
        handle->cached = read_cached(reader, object);
        handle->provisioned = read_provisioned(reader, object);
        handle->subjects = read_subjects(reader, object, self.namespace);
        handle->record = record_read(reader, object);
    }
    if (handle->bound) {
        read_lab(object, handle);
    }
}

/* One that is too long is kept as a text that is no size either, so that it is reported. */
static const char *read_claim_size(struct reader *reader, const cJSON *object)
{
    const cJSON *annotations = json_at(object, "metadata.annotations");
    if (slice_of(json_text(annotations, CLAIM_SIZE_ANNOTATION)).len > MODEL_NAME_MAX) {
        return "(too long)";
    }
    return read_shown_name(reader, annotations, CLAIM_SIZE_ANNOTATION);
}

static void fill_pool(struct reader *reader, const cJSON *object, void *result)
{
    struct pool *pool = result;
    struct reference self =
        reader_reference(reader, json_get(object, "metadata"), "metadata", NULL);
    pool->namespace = self.namespace;
    pool->name = self.name;
    pool->key = copy_key(reader, self);
    pool->score = reader_score(reader, object, "spec.preferenceScore");
    pool->ignored = has_ignore_label(object);
    pool->claim_size = read_claim_size(reader, object);
    pool->provider = read_provider(object);
    pool->resources = read_resources(reader, object, self.namespace);

    /* Scoring does not use it, so an odd value must not stop the pool from being scored. */
    double wanted = 0;
    if (json_number(object, "spec.minAvailable", &wanted) && wanted > 0) {
        pool->min_available = (size_t)MIN(wanted, INT32_MAX);
    }

    const cJSON *list = reader_list(reader, object, "status.resourceHandles", SIZE_MAX);
    const char **unhealthy = reader_alloc(reader, json_count(list), sizeof *unhealthy);
    const char **listed = reader_alloc(reader, json_count(list), sizeof *listed);
    JSON_EACH (entry, list) {
        const char *name = read_shown_name(reader, entry, "name");
        listed[pool->listed_count++] = name;
        if (reader_condition(reader, entry, "healthy") == CONDITION_FALSE) {
            unhealthy[pool->unhealthy_count++] = name;
        }
    }
    if (!reader->failed) {
        mem_sort(unhealthy, pool->unhealthy_count, sizeof *unhealthy, text_compare_pointers);
        mem_sort(listed, pool->listed_count, sizeof *listed, text_compare_pointers);
    }
    pool->listed = listed;
    pool->unhealthy = unhealthy;
}

static void fill_subject(struct reader *reader, const cJSON *object, void *result)
{
    const cJSON *variables = reader_object(reader, object, "spec.vars.job_vars");
    size_t most = 1;
    JSON_EACH (nested, variables) {
        most += json_get(nested, SANDBOX_CLUSTER) != NULL ? 1 : 0;
    }
    struct placement *items = reader_alloc(reader, most, sizeof *items);
    size_t count = read_sandbox(reader, variables, &items[0]);
    JSON_EACH (nested, variables) {
        if (json_get(nested, SANDBOX_CLUSTER) != NULL) {
            count += read_sandbox(reader, nested, &items[count]);
        }
    }
    if (count > MODEL_LIST_MAX) {
        reader_fail(reader, "it has more than %d sandboxes", MODEL_LIST_MAX);
    }
    *(struct subject *)result = (struct subject){SUBJECT_FOUND, {items, count}};
}

struct handle *handle_read(const cJSON *object, struct error *error)
{
    return reader_run(object, sizeof(struct handle), fill_handle, error);
}

struct pool *pool_read(const cJSON *object, struct error *error)
{
    return reader_run(object, sizeof(struct pool), fill_pool, error);
}

struct subject *subject_read(const cJSON *object, struct error *error)
{
    return reader_run(object, sizeof(struct subject), fill_subject, error);
}

struct object_key object_key_of(const cJSON *object)
{
    return object_key(json_text(object, "metadata.namespace"), json_text(object, "metadata.name"));
}
