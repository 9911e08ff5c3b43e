#include "commands/leader_check.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/text.h"
#include "lease/lease.h"

static bool read_lease(struct context *context, const char *namespace, cJSON **lease,
                       struct error *error)
{
    const char *name = context->settings->lease_name;
    struct reply reply = context_call(
        context,
        (struct kube_request){.resource = lease_resource, .namespace = namespace, .name = name});
    *lease = reply.object;
    return *lease != NULL || reply.status == 404 ||
           FAIL(error,
                "cannot read the Lease %s/%s to see whether a controller is running (name its "
                "namespace with --leader-election-namespace, or pass --leader-election=false): %s",
                namespace, name, reply.failure.message);
}

/*
 * A Lease that looks expired may be held by a controller whose clock is behind ours, so it is
 * watched for long enough to see a renewal.
 */
static bool is_free(struct context *context, const char *namespace, const cJSON *lease,
                    struct error *error)
{
    struct lease_record first = lease_record_read(lease);
    struct lease_record last = first;
    bool expired = first.renewed_wall < clock_wall() - first.duration_seconds * SECOND;
    if (first.holder[0] != '\0' && expired) {
        uv_sleep((unsigned)(2 * context->settings->lease_timings.retry_period / MILLISECOND));
        AUTO_JSON cJSON *again = NULL;
        if (!read_lease(context, namespace, &again, error)) {
            return false;
        }
        last = lease_record_read(again);
    }
    if (last.holder[0] == '\0' || (expired && lease_record_equal(&first, &last))) {
        return true;
    }
    return FAIL(error,
                "a running controller (%s) holds the Lease %s/%s; stop it first, or if it "
                "serves other pools, pass --leader-election=false",
                last.holder, namespace, context->settings->lease_name);
}

/* A person's context is seldom the controller's namespace, but a person may often list them all. */
static bool is_free_elsewhere(struct context *context, bool found_here, struct error *error)
{
    const char *name = context->settings->lease_name;
    AUTO_BUF struct buf query = {0};
    buf_add_text(&query, "fieldSelector=metadata.name%3D");
    escape_url(&query, slice_of(name));
    struct reply reply = context_call(
        context, (struct kube_request){.resource = lease_resource, .query = buf_text(&query)});
    AUTO_JSON cJSON *list = reply.object;
    if (list == NULL && reply.status != 403) {
        return FAIL(error, "cannot look for the Lease %s in other namespaces: %s", name,
                    reply.failure.message);
    }
    if (list == NULL && !found_here) {
        log_info("found no Lease, so taking it that no controller runs",
                 LOG_TEXT("namespace", context_lease_namespace(context)), LOG_TEXT("name", name));
    }
    JSON_EACH (lease, json_get(list, "items")) {
        const char *namespace = json_text(lease, "metadata.namespace");
        if (namespace != NULL && !text_equal(namespace, context_lease_namespace(context)) &&
            !is_free(context, namespace, lease, error)) {
            return false;
        }
    }
    return true;
}

bool leader_check(struct context *context, struct error *error)
{
    const char *namespace = context_lease_namespace(context);
    AUTO_JSON cJSON *lease = NULL;
    if (!read_lease(context, namespace, &lease, error)) {
        return false;
    }
    /* One in the context's namespace may be left over from a trial. */
    bool is_certain = lease != NULL && context->settings->lease_namespace != NULL;
    return is_free(context, namespace, lease, error) &&
           (is_certain || is_free_elsewhere(context, lease != NULL, error));
}
