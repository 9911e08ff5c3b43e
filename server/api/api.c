#include "api/api.h"

#include <assert.h>
#include <stdio.h>

#include "api/routes.h"
#include "api/worker.h"
#include "base/log.h"
#include "base/mem.h"

/* Shared out among the workers' request caches. */
#define REQUEST_CACHE_BYTES (4 * MIB)

struct keyring_message {
    struct message message;
    struct api_worker *worker;
    struct keyring *keyring;
};

static struct caller *caller_named(struct api *api, struct slice name)
{
    struct caller *caller = map_get(&api->callers, name);
    if (caller != NULL) {
        return caller;
    }
    caller = mem_alloc(sizeof *caller);
    snprintf(caller->name, sizeof caller->name, "%.*s", SLICE_ARGS(name));
    map_put(&api->callers, name, caller);
    /* Once the statistics are full, further names are counted as the first, "anonymous". */
    if (api->caller_count < STATS_CALLERS_MAX) {
        caller->index = api->caller_count++;
        api->caller_names[caller->index] = caller->name;
    }
    return caller;
}

static void add_routes(struct api *api, const struct route *routes, void *context)
{
    for (const struct route *route = routes; route->name != NULL; route++) {
        assert(api->route_count + 1 < STATS_ROUTES_MAX);
        struct slice path = {route->path, strcspn(route->path, "{")};
        api->routes[api->route_count++] = (struct served_route){route, path, context};
    }
}

struct api *api_new(const struct api_options *options)
{
    static const struct route unknown = {.name = "unknown"};
    struct api *api = mem_alloc(sizeof *api);
    api->broker = options->broker;
    api->main_queue = workers_main_message_queue(options->workers);
    api->access_log = options->access_log;
    api->anonymous = caller_named(api, SLICE("anonymous"));
    add_routes(api, api_routes, NULL);
    for (const struct route_table *table = options->tables; table->routes != NULL; table++) {
        add_routes(api, table->routes, table->context);
    }
    api->routes[api->route_count].route = &unknown;

    api->worker_count = workers_count(options->workers);
    for (size_t i = 0; i < api->worker_count; i++) {
        struct api_worker *worker = mem_alloc(sizeof *worker);
        worker->api = api;
        worker->queue = workers_message_queue(options->workers, i);
        worker->json_request_cache.limit = worker->proto_request_cache.limit =
            REQUEST_CACHE_BYTES / 2 / api->worker_count;
        api->workers[i] = worker;
    }
    return api;
}

void *const *api_contexts(const struct api *api)
{
    return api->workers;
}

void api_free(struct api *api)
{
    if (api == NULL) {
        return;
    }
    for (size_t i = 0; i < api->worker_count; i++) {
        struct api_worker *worker = api->workers[i];
        keyring_release(worker->keyring);
        buf_free(&worker->scratch);
        request_cache_free(&worker->json_request_cache);
        request_cache_free(&worker->proto_request_cache);
        stats_free(&worker->stats);
        free(worker);
    }
    map_free(&api->callers, free);
    free(api);
}

static void swap_keyring(struct message *message)
{
    struct keyring_message *swap = CONTAINER_OF(message, struct keyring_message, message);
    keyring_release(swap->worker->keyring);
    swap->worker->keyring = swap->keyring;
    dispatch_end_revoked(swap->worker);
    free(swap);
}

bool api_load_keys(struct api *api, struct slice text, struct error *error)
{
    struct keyring *keyring = keyring_parse(text, error);
    if (keyring == NULL) {
        return false;
    }
    for (size_t i = 0; i < keyring->count; i++) {
        keyring->items[i].caller = caller_named(api, slice_of(keyring->items[i].name));
    }
    for (size_t i = 0; i < api->worker_count; i++) {
        struct api_worker *worker = api->workers[i];
        if (api->has_keys) {
            struct keyring_message *swap = mem_alloc(sizeof *swap);
            *swap =
                (struct keyring_message){{.deliver = swap_keyring}, worker, keyring_hold(keyring)};
            message_queue_post(worker->queue, &swap->message);
        } else {
            /* Not by message, which a first request could overtake. */
            worker->keyring = keyring_hold(keyring);
        }
    }
    api->has_keys = true;
    log_info("keys loaded", LOG_INT("count", keyring->count));
    keyring_release(keyring);
    return true;
}

void api_set_readiness(struct api *api, enum api_readiness readiness)
{
    api->readiness = readiness;
}

const char *api_why_unready(const struct api *api)
{
    static const char *const causes[] = {
        [API_AWAITS_FIGURES] = "waiting for the first figures",
        [API_AWAITS_DRAINS] = "the drains have not been read from the state's store yet",
    };
    return api->is_shutting_down ? "shutting down" : causes[api->readiness];
}

void api_start_shutdown(struct api *api)
{
    api->is_shutting_down = true;
}

bool api_is_shutting_down(const struct api *api)
{
    return api->is_shutting_down;
}
