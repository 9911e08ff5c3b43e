#include "policy/model.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/text.h"
#include "policy/record.h"

#define SANDBOX_CLUSTER "sandbox_openshift_cluster"

/* The same for any order of an object's members. */
static uint64_t hash_value(const cJSON *value)
{
    if (value == NULL) {
        return 0;
    }
    if (cJSON_IsString(value)) {
        return hash_bytes(value->valuestring, strlen(value->valuestring));
    }
    if (cJSON_IsNumber(value)) {
        return hash_bytes(&value->valuedouble, sizeof value->valuedouble);
    }
    uint64_t sum = cJSON_IsTrue(value) ? 1 : 0;
    uint64_t position = 0;
    JSON_EACH (child, value) {
        const char *key = child->string;
        uint64_t pair[] = {key != NULL ? hash_bytes(key, strlen(key)) : position++,
                           hash_value(child)};
        sum += hash_bytes(pair, sizeof pair);
    }
    return sum;
}

static struct resources read_resources(struct reader *reader, const cJSON *object)
{
    const cJSON *list = reader_list(reader, object, "spec.resources", MODEL_LIST_MAX);
    struct resource *items = reader_alloc(reader, json_count(list), sizeof *items);
    size_t count = 0;
    /* Hashing cannot fail or change the size, so the measuring run leaves it out. */
    if (reader->block != NULL) {
        JSON_EACH (entry, list) {
            items[count++] = (struct resource){
                .provider = hash_value(json_at(entry, "provider.name")),
                .name = hash_value(json_get(entry, "name")),
                .template = hash_value(json_get(entry, "template")),
            };
        }
    }
    return (struct resources){items, count};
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
        const char *cluster =
            reader_name_of(reader, json_get(entry, "clusterName"), "a placement's clusterName");
        if (cluster != NULL) {
            items[count].cluster = cluster;
            items[count].name =
                reader_name_of(reader, json_get(entry, "name"), "a placement's name");
            items[count].namespace =
                reader_name_of(reader, json_get(entry, "namespace"), "a placement's namespace");
            count++;
        }
    }
    return (struct placements){items, count};
}

/* These only label a sandbox, so an odd one is no reason to leave its handle unscored. */
static const char *read_label(struct reader *reader, const cJSON *variables, const char *key)
{
    const char *text = json_text(variables, key);
    return slice_of(text).len <= MODEL_NAME_MAX && text != NULL
               ? reader_name(reader, variables, key)
               : NULL;
}

/* Returns how many it put in `placement`: 0 or 1. */
static size_t read_sandbox(struct reader *reader, const cJSON *variables,
                           struct placement *placement)
{
    const char *cluster = reader_name(reader, variables, SANDBOX_CLUSTER);
    if (cluster == NULL) {
        return 0;
    }
    placement->cluster = cluster;
    placement->name = read_label(reader, variables, "sandbox_openshift_name");
    placement->namespace = read_label(reader, variables, "sandbox_openshift_namespace");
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
        if (is_subject(reference)) {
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

static void fill_handle(struct reader *reader, const cJSON *object, void *result)
{
    struct handle *handle = result;
    struct reference self =
        reader_reference(reader, json_get(object, "metadata"), "metadata", NULL);
    handle->namespace = self.namespace;
    handle->name = self.name;
    handle->resource_version = reader_name(reader, object, "metadata.resourceVersion");
    handle->generation = reader_whole(reader, object, "metadata.generation");
    handle->created = read_created(reader, object);
    handle->deleting = json_at(object, "metadata.deletionTimestamp") != NULL;

    handle->bound = json_get(reader_object(reader, object, "spec"), "resourceClaim") != NULL;
    const cJSON *pool = reader_object(reader, object, "spec.resourcePool");
    if (pool != NULL) {
        handle->pool = reader_reference(reader, pool, "spec.resourcePool", self.namespace);
    }
    handle->score = reader_score(reader, object, "spec.preferenceScore");
    handle->resources = read_resources(reader, object);

    const cJSON *status = reader_object(reader, object, "status");
    handle->healthy = reader_condition(reader, object, "status.healthy");
    handle->ready = reader_condition(reader, object, "status.ready");
    if (status != NULL) {
        handle->cached = read_cached(reader, object);
        handle->provisioned = read_provisioned(reader, object);
        handle->subjects = read_subjects(reader, object, self.namespace);
        handle->record = record_read(reader, object);
    }
}

static void fill_pool(struct reader *reader, const cJSON *object, void *result)
{
    struct pool *pool = result;
    struct reference self =
        reader_reference(reader, json_get(object, "metadata"), "metadata", NULL);
    pool->namespace = self.namespace;
    pool->name = self.name;
    pool->score = reader_score(reader, object, "spec.preferenceScore");
    pool->resources = read_resources(reader, object);

    /* Only the simulator uses it, so an odd value must not stop the pool from being scored. */
    double wanted = 0;
    if (json_number(object, "spec.minAvailable", &wanted) && wanted > 0) {
        pool->min_available = (size_t)MIN(wanted, INT32_MAX);
    }

    const cJSON *list = reader_list(reader, object, "status.resourceHandles", SIZE_MAX);
    const char **unhealthy = reader_alloc(reader, json_count(list), sizeof *unhealthy);
    const char **listed = reader_alloc(reader, json_count(list), sizeof *listed);
    JSON_EACH (entry, list) {
        const char *name = reader_name(reader, entry, "name");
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

struct subject *subject_absent(enum subject_state state)
{
    struct subject *subject = mem_alloc(sizeof *subject);
    subject->state = state;
    return subject;
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    return count > 0 && bsearch(&name, names, count, sizeof *names, text_compare_pointers) != NULL;
}

bool pool_lists(const struct pool *pool, const struct handle *handle)
{
    return text_equal(pool->namespace, handle->namespace) &&
           is_among(handle->name, pool->listed, pool->listed_count);
}

bool handle_is_unhealthy(const struct handle *handle, const struct pool *pool)
{
    return handle->healthy == CONDITION_FALSE ||
           (pool != NULL && is_among(handle->name, pool->unhealthy, pool->unhealthy_count));
}

struct object_key object_key(const char *namespace, const char *name)
{
    struct object_key key;
    snprintf(key.text, sizeof key.text, "%s/%s", namespace != NULL ? namespace : "",
             name != NULL ? name : "");
    return key;
}
