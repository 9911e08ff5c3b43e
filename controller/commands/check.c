/* `check`: tries everything that the controller depends on, and changes nothing. */
#include "base/escape.h"
#include "base/mem.h"
#include "base/program.h"
#include "base/text.h"
#include "commands/commands.h"
#include "commands/load.h"
#include "engine/fleet_watcher.h"
#include "engine/resources.h"
#include "lease/lease.h"
#include "load/capacity.h"
#include "policy/outlook.h"
#include "policy/policy.h"

struct check {
    struct context *context;
    struct arena arena;
    size_t problems;
    struct inventory inventory; /* its handles, once `has_handles` */
    bool has_handles;
};

/* `problem` is NULL when all is well. */
static void report(struct check *check, const char *what, const char *problem, const char *fix)
{
    AUTO_BUF struct buf out = {0};
    buf_add_text(&out, problem == NULL ? "ok    " : "FAIL  ");
    escape_terminal(&out, slice_of(what));
    if (problem != NULL) {
        check->problems++;
        buf_add_text(&out, ": ");
        escape_terminal(&out, slice_of(problem));
        buf_add_text(&out, "\n      fix: ");
        escape_terminal(&out, slice_of(fix));
    }
    buf_add_char(&out, '\n');
    program_print(buf_slice(&out));
}

/* Advice that is no failure. */
static void note(const char *text)
{
    AUTO_BUF struct buf out = {0};
    buf_add_text(&out, "note  ");
    escape_terminal(&out, slice_of(text));
    buf_add_char(&out, '\n');
    program_print(buf_slice(&out));
}

static const char *group_of(struct check *check, struct kube_resource resource)
{
    struct slice version = slice_of(resource.api_version);
    return arena_copy(&check->arena, slice_split(&version, '/'));
}

static struct reply discover(struct check *check, const char *api_version)
{
    return context_call(check->context, (struct kube_request){.resource = {api_version, NULL}});
}

static bool check_server(struct check *check)
{
    struct reply reply = discover(check, "v1");
    AUTO_JSON cJSON *document = reply.object;
    report(check,
           arena_format(&check->arena, "API server %s",
                        kube_client_server(check->context->env.client)),
           document == NULL ? reply.failure.message : NULL,
           "correct the address and the credentials in --kubeconfig, or the pod's service account");
    return document != NULL;
}

static bool lists(const cJSON *document, const char *name)
{
    JSON_EACH (resource, json_get(document, "resources")) {
        if (text_equal(json_text(resource, "name"), name)) {
            return true;
        }
    }
    return false;
}

static void check_crd(struct check *check, struct kube_resource resource, const char *owner,
                      bool with_status)
{
    struct reply reply = discover(check, resource.api_version);
    AUTO_JSON cJSON *document = reply.object;
    struct arena *arena = &check->arena;
    const char *problem = NULL;
    if (document == NULL && reply.status != 404) {
        problem = reply.failure.message;
    } else if (!lists(document, resource.plural)) {
        problem = "missing";
    } else if (with_status && !lists(document, arena_format(arena, "%s/status", resource.plural))) {
        problem = "it has no status subresource";
    }
    report(check, arena_format(arena, "CRD %s.%s", resource.plural, group_of(check, resource)),
           problem, arena_format(arena, "install the CRDs of %s", owner));
}

struct access {
    struct kube_resource resource;
    const char *subresource; /* or NULL */
    const char *namespace;   /* NULL for all */
    const char *name;        /* NULL for any */
};

static void add_optional(cJSON *object, const char *key, const char *value)
{
    if (value != NULL) {
        cJSON_AddStringToObject(object, key, value);
    }
}

/* NULL if it is allowed. Any user may ask this about itself. */
static const char *why_denied(struct check *check, const struct access *access, const char *verb)
{
    static const struct kube_resource reviews = {"authorization.k8s.io/v1",
                                                 "selfsubjectaccessreviews"};
    AUTO_JSON cJSON *review = cJSON_CreateObject();
    cJSON_AddStringToObject(review, "apiVersion", reviews.api_version);
    cJSON_AddStringToObject(review, "kind", "SelfSubjectAccessReview");
    cJSON *asked =
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(review, "spec"), "resourceAttributes");
    cJSON_AddStringToObject(asked, "verb", verb);
    cJSON_AddStringToObject(asked, "group", group_of(check, access->resource));
    cJSON_AddStringToObject(asked, "resource", access->resource.plural);
    add_optional(asked, "subresource", access->subresource);
    add_optional(asked, "namespace", access->namespace);
    add_optional(asked, "name", access->name);

    struct reply reply = context_call(
        check->context,
        (struct kube_request){.verb = KUBE_CREATE, .resource = reviews, .body = review});
    AUTO_JSON cJSON *answer = reply.object;
    if (answer == NULL) {
        return arena_format(&check->arena, "cannot tell: %s", reply.failure.message);
    }
    bool allowed = false;
    return json_bool(answer, "status.allowed", &allowed) && allowed ? NULL : "not allowed";
}

static bool check_verb(struct check *check, struct access access, const char *verb)
{
    struct arena *arena = &check->arena;
    const char *resource =
        access.subresource == NULL
            ? access.resource.plural
            : arena_format(arena, "%s/%s", access.resource.plural, access.subresource);
    const char *where = access.namespace == NULL
                            ? "all namespaces"
                            : arena_format(arena, "namespace %s", access.namespace);
    const char *problem = why_denied(check, &access, verb);
    report(check, arena_format(arena, "%s %s in %s", verb, resource, where), problem,
           arena_format(arena, "add {apiGroups: [%s], resources: [%s], verbs: [%s]} to our %s",
                        group_of(check, access.resource), resource, verb,
                        access.namespace == NULL ? "ClusterRole" : "role there"));
    return problem == NULL;
}

/* Several checks need the handles, and many are slow to list. */
static bool need_handles(struct check *check, struct error *error)
{
    if (!check->has_handles) {
        inventory_free(&check->inventory);
        check->has_handles = load_kind(check->context, KIND_HANDLE, &check->inventory, error);
    }
    return check->has_handles;
}

/* Roles in just the namespaces that handles point to are as good as a ClusterRole. */
static void check_subjects(struct check *check)
{
    struct access access = {.resource = SUBJECT_RESOURCE};
    struct map namespaces = {0};
    struct error unused;
    if (why_denied(check, &access, "get") != NULL && need_handles(check, &unused)) {
        MAP_EACH (entry, &check->inventory.handles) {
            const struct handle *handle = entry.value;
            bool is_read = !handle->bound || location_need(handle, NULL) != SUBJECTS_UNUSED;
            for (size_t i = 0; is_read && i < handle->subjects.count; i++) {
                map_put(&namespaces, slice_of(handle->subjects.items[i].namespace), &namespaces);
            }
        }
    }
    if (map_count(&namespaces) == 0) {
        check_verb(check, access, "get");
    }
    MAP_EACH (namespace, &namespaces) {
        access.namespace = namespace.key;
        check_verb(check, access, "get");
    }
    map_free(&namespaces, NULL);
}

/* A review is the same for a namespace that does not exist, so this asks for a dry run. */
static void check_lease(struct check *check, const char *namespace, const char *name)
{
    AUTO_JSON cJSON *lease = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(lease, "metadata"), "name", name);
    struct reply reply = context_call(check->context, (struct kube_request){
                                                          .verb = KUBE_CREATE,
                                                          .resource = lease_resource,
                                                          .namespace = namespace,
                                                          .query = "dryRun=All",
                                                          .body = lease,
                                                      });
    AUTO_JSON cJSON *created = reply.object;
    report(check, arena_format(&check->arena, "Lease %s/%s", namespace, name),
           created != NULL || reply.status == 409 ? NULL : reply.failure.message,
           "correct --leader-election-namespace or --leader-election-id");
}

static void check_verbs(struct check *check)
{
    const struct settings *settings = check->context->settings;
    struct access pools = {.resource = POOL_RESOURCE, .namespace = settings->engine.namespace};
    check_verb(check, pools, "list");
    check_verb(check, pools, "watch");

    struct access handles = {.resource = HANDLE_RESOURCE, .namespace = settings->engine.namespace};
    check_verb(check, handles, "get");
    check_verb(check, handles, "list");
    check_verb(check, handles, "watch");
    check_verb(check, handles, "patch");
    handles.subresource = "status";
    check_verb(check, handles, "patch");

    check_subjects(check);

    if (settings->election) {
        struct access lease = {.resource = lease_resource,
                               .namespace = context_lease_namespace(check->context)};
        if (check_verb(check, lease, "create")) {
            check_lease(check, lease.namespace, settings->lease_name);
        }
        lease.name = settings->lease_name;
        check_verb(check, lease, "get");
        check_verb(check, lease, "update");
    }
}

/* An API server silently drops a field that the CRD does not allow. A dry run shows that. */
static void check_field(struct check *check, const struct handle *handle, const char *subresource,
                        const char *field, const char *patch)
{
    struct error unused;
    AUTO_JSON cJSON *body = json_parse(slice_of(patch), NULL, &unused);
    struct reply reply = context_call(check->context, (struct kube_request){
                                                          .verb = KUBE_PATCH,
                                                          .resource = HANDLE_RESOURCE,
                                                          .namespace = handle->namespace,
                                                          .name = handle->name,
                                                          .subresource = subresource,
                                                          .query = "dryRun=All",
                                                          .body = body,
                                                      });
    AUTO_JSON cJSON *patched = reply.object;
    double kept;
    const char *dropped = json_number(patched, field, &kept) ? NULL : "the API server drops it";
    report(check, arena_format(&check->arena, "field %s", field),
           patched == NULL ? reply.failure.message : dropped,
           "upgrade Poolboy's CRD of resourcehandles, or allow the field in its schema");
}

static void check_handles(struct check *check)
{
    const char *namespace = check->context->settings->engine.namespace;
    struct error error;
    if (!need_handles(check, &error)) {
        report(check, "handles", error.message, "try again, and see the API server's log");
    } else if (namespace != NULL) {
        report(check, arena_format(&check->arena, "namespace %s", namespace),
               map_count(&check->inventory.handles) == 0 ? "it has no handles" : NULL,
               "correct --namespace, unless its pools are still to come");
    }
    MAP_EACH (entry, &check->inventory.handles) {
        const struct handle *handle = entry.value;
        if (!handle->bound && !handle->deleting) {
            check_field(check, handle, NULL, "spec.preferenceScore",
                        "{\"spec\":{\"preferenceScore\":0.5}}");
            check_field(check, handle, "status", "status.scoring.version",
                        "{\"status\":{\"scoring\":{\"version\":1}}}");
            break;
        }
    }
}

static bool check_call(struct check *check, const char *what, struct scoring_call *call,
                       bool may_be_rejected)
{
    const struct scoring_error *failure = &scoring_wait(call)->error;
    bool passed = failure->code == SCORING_OK ||
                  (may_be_rejected && failure->code == SCORING_INVALID_ARGUMENT &&
                   failure->cause == SCORING_CAUSE_PROXY);
    report(check, what, passed ? NULL : failure->message,
           passed ? NULL : proxy_link_advice(check->context->env.link, failure));
    scoring_call_free(call);
    return passed;
}

static bool has_size(const struct scoring_cluster *cluster)
{
    bool found = false;
    for (size_t i = 0; i < cluster->resource_count; i++) {
        found |= cluster->resources[i]->has_capacity && cluster->resources[i]->has_used;
    }
    return found;
}

static void check_figures(struct check *check, const struct scoring_fleet *fleet)
{
    size_t problems = check->problems;
    size_t sized = 0;
    size_t old = 0;
    const char *unsized = NULL;
    if (fleet->capacity_error[0] != '\0') {
        report(check, "capacity file", fleet->capacity_error,
               "correct the proxy's --capacity-file, or the Prometheus that it names");
    }
    for (size_t i = 0; i < fleet->cluster_count; i++) {
        const struct scoring_cluster *cluster = fleet->clusters[i];
        if (cluster->figures_error[0] != '\0') {
            report(check, arena_format(&check->arena, "figures of %s", cluster->name),
                   cluster->figures_error,
                   "bring its figures in the file or Prometheus up to date");
        } else if (has_size(cluster)) {
            sized++;
            old += clock_wall() - cluster->observed_at_ns >= CAPACITY_FIGURES_OLD ? 1 : 0;
        } else if (cluster->has_score) {
            unsized = cluster->name;
        }
    }
    if (check->problems > problems) {
        return;
    }
    if (sized > old) {
        report(check,
               arena_format(&check->arena, "clusters with current figures: %zu", sized - old), NULL,
               NULL);
    }
    if (old > 0) {
        note(arena_format(
            &check->arena,
            "clusters with figures that are too old, at over a day: %zu. They stay in use; "
            "bring the capacity file up to date, or give it a prometheus section",
            old));
    }
    if (policy_of(&check->context->settings->policy)->goes_by_fleet &&
        (sized == 0 || unsized != NULL)) {
        note(arena_format(
            &check->arena,
            "the proxy knows no size for %s, so --policy balanced can only interleave "
            "the clusters. With sizes and load from a --capacity-file, which can stand "
            "beside --scheduler-url, it would fill each cluster by the room that it has",
            sized == 0 ? "any cluster" : unsized));
    }
}

static void check_exposure(struct check *check, const struct scoring_fleet *fleet)
{
    struct error error;
    if (!load_kind(check->context, KIND_POOL, &check->inventory, &error)) {
        report(check, "pools", error.message, "try again, and see the API server's log");
        return;
    }
    load_subjects(check->context, &check->inventory, location_need);
    AUTO_PASS struct pass pass = {
        .settings = check->context->settings->policy,
        .fleet = fleet_view_of(fleet, &check->arena),
        .wall = clock_wall(),
    };
    inventory_fill_pass(&check->inventory, &pass);
    struct outlook outlook = outlook_of(&pass, &pass.arena);
    for (const struct pool_outlook *pool = outlook.pools; pool < outlook.pools + outlook.pool_count;
         pool++) {
        if (pool->exposure != NULL) {
            note(arena_format(&pass.arena, "pool %s/%s: %s", pool->pool->namespace,
                              pool->pool->name, outlook_exposure_text(pool, &pass.arena)));
        }
    }
}

/* The proxy judges the key before the report, so one that it must refuse changes nothing. */
static void check_report(struct check *check, struct scoring_client *client, uint32_t timeout)
{
    Scoring__V1__ReportRequest probe = SCORING__V1__REPORT_REQUEST__INIT;
    probe.lifetime = arena_text(&check->arena, "check");
    struct scoring_call *call = report_start(client, &probe, timeout);
    const struct scoring_error *failure = &scoring_wait(call)->error;
    if (failure->code != SCORING_INVALID_ARGUMENT) {
        note(arena_format(&check->arena,
                          "the proxy takes no report from us (%s), so Place will not count "
                          "handles. Upgrade it, and give us a key that does not end in read",
                          failure->message));
    }
    scoring_call_free(call);
}

static void check_fleet(struct check *check, struct scoring_client *client, uint32_t timeout)
{
    struct scoring_call *call = scoring_list_clusters(client, timeout);
    const struct scoring_result *result = scoring_wait(call);
    if (result->fleet != NULL) {
        check_figures(check, result->fleet);
        if (check->problems == 0) {
            check_exposure(check, result->fleet);
        }
    } else {
        report(check, "fleet", result->error.message,
               proxy_link_advice(check->context->env.link, &result->error));
    }
    scoring_call_free(call);
}

static void check_proxy(struct check *check)
{
    const struct settings *settings = check->context->settings;
    struct scoring_client *client = proxy_link_client(check->context->env.link);
    uint32_t timeout = score_timeout_ms(&check->context->env);
    const char *proxy = arena_format(&check->arena, "proxy %s", settings->proxy.url);
    /* Each needs more than the one before: no key, our key, and the proxy's scheduler. */
    if (check_call(check, proxy, scoring_check_health(client, NULL, timeout), false) &&
        check_call(check, "key", scoring_list_rankings(client, NULL, 1, NULL, timeout), false)) {
        /* A scheduler that rejects our made-up cluster has still been reached. */
        struct scoring_candidate probe = {.name = "scoring-controller-check"};
        check_call(check, "scheduler", scoring_evaluate(client, &probe, 1, timeout), true);
        check_report(check, client, timeout);
        check_fleet(check, client, timeout);
    }
}

int command_check(struct context *context)
{
    struct check check = {.context = context};
    if (check_server(&check)) {
        check_crd(&check, POOL_RESOURCE, "Poolboy", false);
        check_crd(&check, HANDLE_RESOURCE, "Poolboy", true);
        check_crd(&check, SUBJECT_RESOURCE, "Anarchy", false);
        check_verbs(&check);
    }
    if (check.problems == 0) {
        check_handles(&check);
    }
    check_proxy(&check);
    inventory_free(&check.inventory);
    arena_free(&check.arena);
    return check.problems == 0
               ? EXIT_SUCCESS
               : program_failure(&controller_program, "checks that failed: %zu", check.problems);
}
