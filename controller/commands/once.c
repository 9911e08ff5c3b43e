/*
 * `--once` and `undo`: read the objects once, decide, and write. They have no watch, so after a
 * patch meets a conflict they read that pool's handles again.
 */
#include "base/escape.h"
#include "base/mem.h"
#include "base/program.h"
#include "base/text.h"
#include "commands/commands.h"
#include "commands/decide.h"
#include "commands/load.h"
#include "commands/progress.h"
#include "engine/resources.h"
#include "engine/writer.h"
#include "lease/lease.h"

/* The command must end, so it gives up on a handle that never holds still. */
#define ATTEMPTS_MAX 5

struct job {
    struct context *context;
    bool undoes;
    struct inventory inventory;
    struct writer *writer;
    struct progress progress;
    unsigned attempt;     /* from 1 */
    struct map redo;      /* the keys of the pools that had a conflict */
    struct map failed;    /* the keys of the handles that we gave up on */
    struct map not_found; /* of those whose patch got 404, to the version that it was for */
    size_t failed_pools;
};

/* Neither command competes for the Lease, so each first makes sure that nobody holds it. */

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

/* Fails if a live controller holds the Lease, or if it cannot be read. It may wait some seconds. */
static bool no_controller_runs(struct context *context, struct error *error)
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

/* Writing */

static void give_up(struct job *job, const char *key, const char *failure)
{
    log_error("cannot patch a handle", LOG_TEXT("handle", key), LOG_TEXT("error", failure));
    map_put(&job->failed, slice_of(key), job);
}

static void on_report(void *context, const struct write_report *report)
{
    struct job *job = context;
    if (report->outcome == WRITE_FAILED) {
        give_up(job, report->key, report->failure);
    } else if (report->outcome == WRITE_CONFLICT && job->attempt == ATTEMPTS_MAX) {
        give_up(job, report->key, "it keeps changing");
    } else if (report->outcome == WRITE_CONFLICT) {
        const struct handle *handle = inventory_handle(&job->inventory, report->key);
        map_put(&job->redo, slice_of(handle_pool_key(handle).text), job);
        if (report->status == 404) {
            const char *version = report->versions[report->version_count - 1];
            free(map_put(&job->not_found, slice_of(report->key), mem_text(version)));
        }
    }
}

static bool is_to_redo(const struct job *job, const struct handle *handle)
{
    return map_get(&job->redo, slice_of(handle_pool_key(handle).text)) != NULL;
}

static void submit(struct job *job, const struct decision *decision)
{
    if ((job->attempt == 1 || is_to_redo(job, decision->handle)) &&
        map_get(&job->failed, slice_of(decision->handle->key)) == NULL) {
        writer_submit(job->writer, decision, false);
    }
}

static void submit_scores(struct job *job)
{
    AUTO_DECIDED struct decided decided = {0};
    decide_inventory(job->context, &job->inventory, &decided);
    job->failed_pools = MAX(job->failed_pools, decided.failed_pools);
    for (size_t i = 0; i < decided.pass.pools.count; i++) {
        const struct pass_pool *pool = &decided.pass.pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            submit(job, &pool->decisions[j]);
        }
    }
}

static void submit_undos(struct job *job)
{
    MAP_EACH (entry, &job->inventory.handles) {
        struct decision decision = decide_undo(entry.value);
        submit(job, &decision);
    }
}

static bool is_written(void *subject)
{
    struct job *job = subject;
    progress_show(&job->progress, "patching handles: %zu changed, %zu to go",
                  writer_changed(job->writer), writer_pending(job->writer));
    return writer_pending(job->writer) == 0;
}

static void read_again(struct job *job, const struct handle *handle)
{
    /* A copy, as the handle is about to be freed. */
    struct object_key key = object_key(handle->namespace, handle->name);
    struct reply reply = context_call(job->context, (struct kube_request){
                                                        .resource = HANDLE_RESOURCE,
                                                        .namespace = handle->namespace,
                                                        .name = handle->name,
                                                    });
    AUTO_JSON cJSON *object = reply.object;
    AUTO_FREE char *refused_version = map_remove(&job->not_found, slice_of(key.text));
    if (reply.status == 404) {
        free(inventory_swap_handle(&job->inventory, key.text, NULL));
    } else if (object == NULL) {
        give_up(job, key.text, reply.failure.message);
    } else if (refused_version != NULL &&
               text_equal(refused_version, json_text(object, "metadata.resourceVersion"))) {
        give_up(job, key.text, "the ResourceHandle CRD has no status subresource");
    } else {
        inventory_add(&job->inventory, KIND_HANDLE, object);
    }
}

static void write_all(struct job *job)
{
    for (job->attempt = 1; job->attempt == 1 || map_count(&job->redo) > 0; job->attempt++) {
        MAP_EACH (entry, &job->inventory.handles) {
            const struct handle *handle = entry.value;
            if (!handle->bound && is_to_redo(job, handle)) {
                read_again(job, handle);
            }
        }
        if (job->undoes) {
            submit_undos(job);
        } else {
            submit_scores(job);
        }
        map_free(&job->redo, NULL);
        context_wait(job->context, is_written, job);
    }
    progress_end(&job->progress);
}

int command_once(struct context *context, bool undoes)
{
    const struct engine_settings *settings = &context->settings->engine;
    struct job job = {.context = context, .undoes = undoes};
    struct error error;
    if ((settings_use_lease(context->settings) && !no_controller_runs(context, &error)) ||
        !(undoes ? load_kind(context, KIND_HANDLE, &job.inventory, &error)
                 : load_inventory(context, &job.inventory, &error))) {
        inventory_free(&job.inventory);
        return program_failure(&controller_program, "%s", error.message);
    }
    job.progress = progress_start();
    bool is_quiet = job.progress.enabled && !settings->dry_run;
    job.writer =
        writer_new(&context->env, is_quiet ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO, on_report, &job);
    write_all(&job);

    AUTO_BUF struct buf out = {0};
    buf_printf(&out, "scores %s%s: %zu of %zu handles\n", settings->dry_run ? "that would be " : "",
               undoes ? "put back" : "changed", writer_changed(job.writer),
               map_count(&job.inventory.handles));
    program_print(buf_slice(&out));
    size_t failed_writes = map_count(&job.failed);
    writer_free(job.writer);
    map_free(&job.failed, NULL);
    map_free(&job.not_found, free);
    inventory_free(&job.inventory);
    if (job.failed_pools > 0 || failed_writes > 0) {
        return program_failure(&controller_program,
                               "pools with no ranking: %zu; handles that could not be patched: %zu",
                               job.failed_pools, failed_writes);
    }
    return EXIT_SUCCESS;
}
