/* `evacuate`: lists the unbound handles on a drained cluster, and with --yes deletes them. */
#include "base/escape.h"
#include "base/program.h"
#include "base/table.h"
#include "base/text.h"
#include "commands/commands.h"
#include "commands/evacuation.h"
#include "commands/load.h"
#include "commands/progress.h"
#include "engine/engine.h"
#include "engine/resources.h"

#define TICK (50 * MILLISECOND)
#define LIST_WAIT (5 * MINUTE)
/* With no deletion for this long, the refills are taken to be stuck. */
#define PROVISIONING_MAX (2 * HOUR)

struct job {
    struct context *context;
    const char *cluster;
    const struct map *subjects;
    struct engine *engine; /* it stays inactive, and only keeps its inventory current */
    struct map left;       /* the keys of the listed handles that are still to go, in order */
    size_t deleted;
    nanos deleted_at, refilling_at; /* when each was last seen to happen */
    struct progress progress;
};

static bool is_drained(struct context *context, const char *cluster, struct error *error)
{
    struct scoring_call *call = scoring_list_clusters(proxy_link_client(context->env.link),
                                                      score_timeout_ms(&context->env));
    const struct scoring_result *result = scoring_wait(call);
    bool found = false;
    error_set(error, "%s is not in the proxy's fleet, so it is not drained; see scorectl clusters",
              cluster);
    if (result->fleet == NULL) {
        error_set(error, "cannot tell whether %s is drained: %s; %s", cluster,
                  result->error.message, proxy_link_advice(context->env.link, &result->error));
    }
    for (size_t i = 0; result->fleet != NULL && i < result->fleet->cluster_count; i++) {
        if (text_equal(result->fleet->clusters[i]->name, cluster)) {
            found = result->fleet->clusters[i]->drain != NULL;
            error_set(error, "%s is not drained; run scorectl drain first", cluster);
        }
    }
    scoring_call_free(call);
    return found;
}

/* Scoring passes over a handle that is unhealthy or has no pool, but it is on a cluster too. */
static enum subject_need need_if_unscored(const struct handle *handle, const struct pool *pool)
{
    bool is_placed = handle->cached.count > 0 || handle->provisioned.count > 0;
    return !handle->bound && !is_placed && location_need(handle, pool) == SUBJECTS_UNUSED
               ? SUBJECTS_NEEDED
               : SUBJECTS_UNUSED;
}

static bool survey(struct context *context, const char *cluster, struct inventory *inventory,
                   struct evacuation *found, struct error *error)
{
    if (!load_inventory(context, inventory, error)) {
        return false;
    }
    load_subjects(context, inventory, need_if_unscored);
    *found = evacuation_of(inventory, cluster, &inventory->arena);
    return true;
}

static void print_handles(const struct evacuation *found)
{
    static const char *const fates[] = {
        [FATE_REPLACED] = "yes",
        [FATE_SURPLUS] = "no: its pool is above minAvailable, as after a ResourcePoolScaling",
        [FATE_NO_POOL] = "no: it has no pool",
        [FATE_IGNORED] = "it stays: it or its pool has Poolboy's ignore label",
        [FATE_UNKNOWN_POOL] = "it stays: its pool is missing or malformed",
    };
    static const char *const headings[] = {"HANDLE", "POOL", "READY", "POOLBOY REPLACES IT"};
    struct table table = {.align = "llll"};
    for (size_t i = 0; found->count > 0 && i < ARRAY_LEN(headings); i++) {
        table_add(&table, "%s", headings[i]);
    }
    for (const struct evacuee *item = found->items; item < found->items + found->count; item++) {
        table_add(&table, "%s", item->handle->key);
        table_add(&table, "%s", item->pool != NULL ? item->pool->name : "-");
        table_add(&table, "%s", item->handle->ready == CONDITION_TRUE ? "yes" : "no");
        table_add(&table, "%s", fates[item->fate]);
    }
    AUTO_BUF struct buf out = {0};
    table_finish(&table, &out);
    program_print(buf_slice(&out));
}

static void print_totals(const struct evacuation *found, const char *cluster)
{
    AUTO_BUF struct buf name = {0};
    escape_terminal(&name, slice_of(cluster));
    AUTO_BUF struct buf out = {0};
    buf_printf(&out, "Unbound handles on %s: %zu.\nBound handles, which remain: %zu.",
               buf_text(&name), found->count, found->bound);
    if (found->bound > found->endless) {
        buf_printf(&out, " The last ends at %s.", clock_format(found->bound_until, 0).text);
    }
    if (found->endless > 0) {
        buf_printf(&out, " With no end: %zu.", found->endless);
    }
    buf_add_char(&out, '\n');
    if (found->count > 0) {
        buf_printf(&out,
                   "A replacement can land on %s again, unless its provisioning asks Place or "
                   "something else steers it.\n",
                   buf_text(&name));
    }
    program_print(buf_slice(&out));
}

static void print_outcome(struct job *job, const char *outcome, const char *key, const char *why)
{
    AUTO_BUF struct buf out = {0};
    buf_printf(&out, "%s ", outcome);
    escape_terminal(&out, slice_of(key));
    buf_printf(&out, "%s\n", why);
    progress_end(&job->progress);
    program_print(buf_slice(&out));
}

/* So that the pool's next count of ready handles is not from before our call. */
static bool await_change(struct job *job, const char *key, const char *version, struct error *error)
{
    nanos end = clock_now() + job->context->settings->engine.retry_interval;
    const struct handle *handle = NULL;
    while ((handle = inventory_handle(engine_inventory(job->engine), key)) != NULL &&
           text_equal(handle->resource_version, version)) {
        if (clock_now() >= end) {
            return FAIL(error,
                        "the watch does not show what became of %s, so ready handles cannot be "
                        "counted; run evacuate again",
                        key);
        }
        context_sleep(job->context, MILLISECOND);
    }
    return true;
}

/* The precondition makes the API server refuse if the handle has been bound since we saw it. */
static bool delete_handle(struct job *job, const char *key, const struct handle *handle,
                          struct error *error)
{
    AUTO_JSON cJSON *options = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(options, "preconditions"), "resourceVersion",
                            handle->resource_version);
    struct reply reply = context_call(job->context, (struct kube_request){
                                                        .verb = KUBE_DELETE,
                                                        .resource = HANDLE_RESOURCE,
                                                        .namespace = handle->namespace,
                                                        .name = handle->name,
                                                        .body = options,
                                                    });
    AUTO_JSON cJSON *answer = reply.object;
    if (answer == NULL && reply.status != 409 && reply.status != 404) {
        return FAIL(error, "cannot delete %s: %s", key, reply.failure.message);
    }
    if (answer != NULL) {
        job->deleted++;
        print_outcome(job, "deleted", key, "");
    }
    bool is_seen =
        await_change(job, key, json_text(options, "preconditions.resourceVersion"), error);
    if (answer != NULL) {
        job->deleted_at = job->refilling_at = clock_now();
        map_remove(&job->left, slice_of(key));
    }
    return is_seen;
}

/* Deletes the handle if its turn has come, and drops it if it is no longer to be deleted. */
static bool visit(struct job *job, const char *key, bool *may_come, struct error *error)
{
    const struct inventory *inventory = engine_inventory(job->engine);
    const struct handle *handle = inventory_handle(inventory, key);
    const struct pool_group *group = handle != NULL ? inventory_group(inventory, handle) : NULL;
    if (handle == NULL || !evacuation_covers(handle, job->subjects, job->cluster) ||
        evacuation_spares(handle, group->pool)) {
        if (handle != NULL && handle->bound) {
            print_outcome(job, "kept", key, ": it was bound meanwhile");
        }
        map_remove(&job->left, slice_of(key));
        return true;
    }
    enum turn turn = evacuation_turn(handle, group, clock_wall());
    job->refilling_at = turn == TURN_REFILLING ? clock_now() : job->refilling_at;
    *may_come |= turn != TURN_NEVER;
    /* It can take hours, in which the drain may end. The loop does not run during this call. */
    return turn != TURN_NOW || (is_drained(job->context, job->cluster, error) &&
                                delete_handle(job, key, handle, error));
}

static bool delete_in_turn(struct job *job, struct error *error)
{
    nanos patience = job->context->settings->engine.retry_interval;
    for (nanos end = clock_now() + LIST_WAIT;
         engine_why_unready(job->engine) != NULL && clock_now() < end;) {
        context_sleep(job->context, TICK);
    }
    job->deleted_at = job->refilling_at = clock_now();
    for (bool may_come = true; may_come && clock_now() - job->refilling_at < patience &&
                               clock_now() - job->deleted_at < PROVISIONING_MAX;) {
        may_come = false;
        MAP_EACH (entry, &job->left) {
            if (!engine_is_watching(job->engine)) {
                may_come = true;
            } else if (!visit(job, entry.key, &may_come, error)) {
                return false;
            }
        }
        progress_show(&job->progress, "waiting for refills: %zu deleted, %zu to go", job->deleted,
                      map_count(&job->left));
        context_sleep(job->context, TICK);
    }
    if (map_count(&job->left) > 0 && !engine_is_watching(job->engine)) {
        return FAIL(error, "cannot watch pools and handles, so ready handles cannot be counted");
    }
    MAP_EACH (entry, &job->left) {
        print_outcome(job, "kept", entry.key,
                      ": its pool has too few ready handles; raise its minAvailable, or see why "
                      "no refill gets ready");
    }
    return true;
}

/* Only the handles that were listed, since their replacements could land here without end. */
static bool delete_listed(struct context *context, const char *cluster,
                          const struct inventory *inventory, const struct evacuation *found,
                          struct error *error)
{
    struct job job = {
        .context = context,
        .cluster = cluster,
        .subjects = &inventory->subjects,
        .engine = engine_new(&context->env),
        .progress = progress_start(),
    };
    for (size_t i = 0; i < found->count; i++) {
        map_put(&job.left, slice_of(found->items[i].handle->key), &job);
    }
    bool ended = delete_in_turn(&job, error);
    progress_end(&job.progress);
    map_free(&job.left, NULL);
    engine_free(job.engine);
    return ended;
}

int command_evacuate(struct context *context, const char *cluster)
{
    bool deletes = context->settings->yes && !context->settings->engine.dry_run;
    struct error error;
    struct evacuation found;
    AUTO_INVENTORY struct inventory before = {0};
    AUTO_INVENTORY struct inventory after = {0};
    if (!is_drained(context, cluster, &error) ||
        !survey(context, cluster, &before, &found, &error)) {
        return program_failure(&controller_program, "%s", error.message);
    }
    print_handles(&found);
    print_totals(&found, cluster);
    if (found.count > 0 && !deletes) {
        program_print(SLICE("Nothing was deleted. To delete the unbound handles, add --yes.\n"));
    } else if (found.count > 0) {
        if (!delete_listed(context, cluster, &before, &found, &error) ||
            !survey(context, cluster, &after, &found, &error)) {
            return program_failure(&controller_program, "%s", error.message);
        }
        print_totals(&found, cluster);
    }
    if (found.unknown > 0) {
        return program_failure(
            &controller_program,
            "handles that may be on %s, as they or their subjects cannot be read: %zu", cluster,
            found.unknown);
    }
    return deletes && found.count > 0
               ? program_failure(&controller_program, "unbound handles that remain on %s: %zu",
                                 cluster, found.count)
               : EXIT_SUCCESS;
}
