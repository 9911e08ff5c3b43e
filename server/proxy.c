#include "proxy.h"

#include <stdlib.h>

#include "admin/admin.h"
#include "api/keyring.h"
#include "base/log.h"
#include "base/process_metrics.h"
#include "base/program.h"
#include "disruption/extender.h"
#include "disruption/routes.h"
#include "fleet/drain_routes.h"
#include "fleet/drain_set.h"
#include "fleet/place.h"
#include "fleet/placements.h"
#include "fleet/sharing.h"
#include "fleet/watchers.h"
#include "io/loop.h"
#include "io/watched_file.h"
#include "scheduler/builtin.h"
#include "serve/probes.h"

/* How long past --shutdown-timeout a stuck thread may delay the exit. */
#define EXIT_TIMEOUT (10 * SECOND)

struct proxy {
    const struct settings *settings;
    uv_loop_t loop;
    struct stop_signals *signals;
    struct workers *workers;
    struct scheduler *builtin; /* the broker's, if it ranks; or NULL */
    struct figures_source *figures;
    struct broker *broker;
    struct fleet *fleet;
    struct fleet_watchers *fleet_watchers;
    struct state *state;
    struct drain_set *drains;
    struct sharing *sharing;
    struct api *api;
    struct watched_file *keys_file, *overrides_file;
    struct tls *tls;
    struct server *server;
    struct probes *admin;
    struct disruption *disruption;
    struct extender *extender;
    size_t stopping; /* servers that are shutting down, and still have calls in flight */
};

static bool has_remote_scheduler(const struct proxy *proxy)
{
    return proxy->settings->remote.endpoint.url != NULL;
}

static bool load_keys(void *context, const struct slice *texts, struct error *error)
{
    struct proxy *proxy = context;
    return api_load_keys(proxy->api, texts[0], error);
}

static void update_readiness(void *context)
{
    struct proxy *proxy = context;
    bool is_blind = !has_remote_scheduler(proxy) && proxy->figures != NULL &&
                    figures_current(proxy->figures)->is_blind;
    enum api_readiness readiness = is_blind ? API_AWAITS_FIGURES : API_READY;
    bool has_drains = sync_has_read(state_sync(proxy->state, DOCUMENT_DRAINS));
    api_set_readiness(proxy->api, has_drains ? readiness : API_AWAITS_DRAINS);
}

static void on_figures_changed(void *context)
{
    struct proxy *proxy = context;
    fleet_set_figures(proxy->fleet, figures_current(proxy->figures));
    sharing_store_figures(proxy->sharing, false);
    update_readiness(proxy);
    /* The built-in scheduler costs nothing to ask, so its answers follow the figures at once. */
    if (proxy->builtin != NULL) {
        builtin_figures_changed(proxy->builtin);
        broker_refresh(proxy->broker);
    }
}

static bool open_figures(struct proxy *proxy, struct error *error)
{
    struct figures_options options = {proxy->settings->capacity_file, on_figures_changed, proxy};
    if (options.path == NULL) {
        return true;
    }
    proxy->figures = figures_source_new(&proxy->loop, &options, error);
    if (proxy->figures != NULL) {
        on_figures_changed(proxy);
    }
    return proxy->figures != NULL;
}

static bool open_scheduler(struct proxy *proxy, struct error *error)
{
    if (has_remote_scheduler(proxy)) {
        struct scheduler *remote = remote_new(&proxy->loop, &proxy->settings->remote, error);
        if (remote == NULL) {
            return false;
        }
        broker_use(proxy->broker, remote);
    } else if (proxy->figures != NULL) {
        proxy->builtin = builtin_new(proxy->figures);
        broker_use(proxy->broker, proxy->builtin);
    }
    return true;
}

static bool watch_file(struct proxy *proxy, const char *flag, struct watched_file_options options,
                       struct watched_file **watched, struct error *error)
{
    if (options.paths[0] == NULL) {
        return true;
    }
    *watched = watched_file_new(&proxy->loop, &options, error);
    return *watched != NULL || FAIL_WRAP(error, "%s", flag);
}

static bool load_tls(struct proxy *proxy, struct error *error)
{
    const struct server_tls *files = &proxy->settings->tls;
    if (files->certificate == NULL) {
        return true;
    }
    proxy->tls = tls_new(&proxy->loop, files, error);
    return proxy->tls != NULL || FAIL_WRAP(error, "--tls-cert, --tls-key%s",
                                           files->client_ca != NULL ? ", --tls-client-ca" : "");
}

static bool open_fleet(struct proxy *proxy, struct error *error)
{
    const struct settings *settings = proxy->settings;
    struct state_options state = {settings->state, settings->listen, &settings->kube};
    proxy->state = state_new(&proxy->loop, &state, error);
    if (proxy->state == NULL) {
        return FAIL_WRAP(error, "--state");
    }
    struct fleet_options fleet = {proxy->broker, workers_main_message_queue(proxy->workers),
                                  &settings->cache, proxy->state, has_remote_scheduler(proxy)};
    proxy->fleet = fleet_new(&proxy->loop, &fleet);
    proxy->fleet_watchers = fleet_watchers_new(&proxy->loop, proxy->fleet);
    struct sharing_options sharing = {
        .state = proxy->state,
        .broker = proxy->broker,
        .fleet = proxy->fleet,
        .ranking_lifetime = settings->cache.ttl + settings->cache.stale_if_error,
    };
    proxy->sharing = sharing_new(&sharing);
    proxy->drains = drain_set_new(&proxy->loop, proxy->broker, proxy->fleet);
    return true;
}

/* Each failure here is a wrong setting, and exits 2. */
static bool configure(struct proxy *proxy, struct error *error)
{
    const struct settings *settings = proxy->settings;
    struct message_queue *queue = workers_main_message_queue(proxy->workers);
    proxy->broker = broker_new(&proxy->loop, queue, &settings->cache);
    if (!open_fleet(proxy, error)) {
        return false;
    }
    if (settings->disruption.config != NULL) {
        proxy->disruption =
            disruption_new(&proxy->loop, &settings->disruption, &settings->kube, error);
        if (proxy->disruption == NULL) {
            return false;
        }
    }
    const struct route_table tables[] = {{place_routes, proxy->fleet},
                                         {cluster_routes, proxy->fleet_watchers},
                                         {drain_routes, proxy->drains},
                                         {sharing_routes, proxy->sharing},
                                         {disruption_routes, disruption_store(proxy->disruption)},
                                         {0}};
    proxy->api = api_new(&(struct api_options){.workers = proxy->workers,
                                               .broker = proxy->broker,
                                               .tables = tables,
                                               .access_log = settings->access_log});
    update_readiness(proxy);
    sync_listen(state_sync(proxy->state, DOCUMENT_DRAINS),
                &(struct sync_listener){.on_merged = update_readiness, .context = proxy});
    struct watched_file_options keys = {.paths = {settings->api_keys_file},
                                        .limit = KEYRING_FILE_MAX,
                                        .load = load_keys,
                                        .context = proxy};
    struct watched_file_options overrides = {.paths = {settings->overrides_file},
                                             .limit = DRAIN_FILE_MAX,
                                             .load = drain_set_load_overrides,
                                             .context = proxy->drains};
    return open_figures(proxy, error) && open_scheduler(proxy, error) && load_tls(proxy, error) &&
           watch_file(proxy, "--api-keys-file", keys, &proxy->keys_file, error) &&
           watch_file(proxy, "--overrides-file", overrides, &proxy->overrides_file, error);
}

static const char *why_unhealthy(void *context)
{
    const struct proxy *proxy = context;
    bool is_stuck = workers_stuck(proxy->workers) > 0 || extender_is_stuck(proxy->extender);
    return is_stuck ? "a worker is stuck" : NULL;
}

static const char *why_unready(void *context)
{
    struct proxy *proxy = context;
    const char *why = api_why_unready(proxy->api);
    return why != NULL ? why : why_unhealthy(proxy);
}

static struct admin_sources sources_of(const struct proxy *proxy)
{
    return (struct admin_sources){proxy->api, proxy->broker, proxy->fleet, proxy->figures};
}

static void write_metrics(void *context, struct buf *out)
{
    struct proxy *proxy = context;
    struct admin_sources sources = sources_of(proxy);
    admin_write_metrics(out, &sources);
    metrics_gauge(out, "scoring_proxy_cluster_watchers", "Open WatchClusters streams.",
                  (double)fleet_watchers_count(proxy->fleet_watchers));
    placements_write_metrics(out, proxy->fleet);
    state_write_metrics(proxy->state, out);
    struct server *servers[] = {proxy->server, extender_server(proxy->extender)};
    server_write_metrics(out, "scoring_proxy", servers, ARRAY_LEN(servers));
    process_metrics_write(out, "scoring_proxy", NULL);
    if (proxy->disruption != NULL) {
        budget_store_write_metrics(disruption_store(proxy->disruption), clock_now(), out);
    }
    if (proxy->extender != NULL) {
        extender_write_metrics(proxy->extender, out);
    }
}

static void write_page(void *context, struct buf *out)
{
    struct proxy *proxy = context;
    /* Whoever looks at the page wants scores. A remote scheduler's come by its next refresh. */
    fleet_refresh(proxy->fleet);
    struct admin_sources sources = sources_of(proxy);
    admin_write_page(out, &sources);
}

static bool open_server(struct proxy *proxy, struct error *error)
{
    const struct settings *settings = proxy->settings;
    struct server_options options = {.name = "api",
                                     .tls = proxy->tls,
                                     .limits = settings->limits,
                                     .handler = &api_handler,
                                     .workers = proxy->workers,
                                     .contexts = api_contexts(proxy->api)};
    if (address_parse(settings->listen, &options.address, error)) {
        proxy->server = server_new(&proxy->loop, &options, error);
    }
    return proxy->server != NULL || FAIL_WRAP(error, "--listen");
}

static bool open_admin(struct proxy *proxy, struct error *error)
{
    const struct settings *settings = proxy->settings;
    if (settings->admin_listen == NULL) {
        return true;
    }
    struct probes_options options = {.name = "admin",
                                     .why_unhealthy = why_unhealthy,
                                     .why_unready = why_unready,
                                     .write_metrics = write_metrics,
                                     .write_page = write_page,
                                     .username = settings->metrics_username,
                                     .password = settings->metrics_password,
                                     .context = proxy};
    if (address_parse(settings->admin_listen, &options.address, error)) {
        proxy->admin = probes_new(&proxy->loop, &options, error);
    }
    return proxy->admin != NULL || FAIL_WRAP(error, "--admin-listen");
}

static bool open_extender(struct proxy *proxy, struct error *error)
{
    const struct settings *settings = proxy->settings;
    if (settings->extender_listen == NULL) {
        return true;
    }
    struct extender_options options = {.address = settings->extender_listen,
                                       .limits = &settings->limits,
                                       .store = disruption_store(proxy->disruption),
                                       .state = settings->state,
                                       .kube = &settings->kube};
    proxy->extender = extender_new(&proxy->loop, &options, error);
    return proxy->extender != NULL || FAIL_WRAP(error, "--extender-listen");
}

static void on_stopped(void *context)
{
    struct proxy *proxy = context;
    if (--proxy->stopping == 0) {
        uv_stop(&proxy->loop);
    }
}

static void shut_down_server(struct proxy *proxy, struct server *server)
{
    if (server != NULL) {
        proxy->stopping++;
        server_shutdown(server, proxy->settings->shutdown_timeout, on_stopped, proxy);
    }
}

static void on_stop_signal(void *context)
{
    struct proxy *proxy = context;
    if (!api_is_shutting_down(proxy->api)) {
        log_info("shutting down");
        program_exit_after(proxy->settings->shutdown_timeout + EXIT_TIMEOUT);
        api_start_shutdown(proxy->api);
        shut_down_server(proxy, proxy->server);
        shut_down_server(proxy, extender_server(proxy->extender));
    }
}

static int serve(struct proxy *proxy, struct error *error)
{
    size_t count = proxy->settings->workers;
    proxy->workers = workers_new(&proxy->loop, count > 0 ? count : workers_default_count(), error);
    if (proxy->workers == NULL) {
        return EXIT_FAILURE;
    }
    if (!configure(proxy, error)) {
        return EXIT_USAGE;
    }
    if (proxy->settings->command == PROXY_CHECK) {
        return EXIT_SUCCESS;
    }
    state_flush(proxy->state);
    if (proxy->figures != NULL) {
        sharing_restore_figures(proxy->sharing, proxy->figures);
    }
    if (api_is_shutting_down(proxy->api)) {
        return EXIT_SUCCESS;
    }
    if (!open_server(proxy, error) || !open_admin(proxy, error) || !open_extender(proxy, error) ||
        !workers_start(proxy->workers, error)) {
        return EXIT_FAILURE;
    }
    log_info("serving", LOG_TEXT("version", program_version()),
             LOG_TEXT("scheduler", broker_health(proxy->broker)->kind),
             LOG_INT("workers", workers_count(proxy->workers)));
    uv_run(&proxy->loop, UV_RUN_DEFAULT);
    sharing_store_figures(proxy->sharing, true);
    state_flush(proxy->state);
    workers_stop(proxy->workers);
    return EXIT_SUCCESS;
}

int proxy_run(const struct settings *settings, struct error *error)
{
    struct proxy proxy = {.settings = settings};
    if (!loop_open(&proxy.loop, error)) {
        return EXIT_FAILURE;
    }
    proxy.signals = stop_signals_new(&proxy.loop, on_stop_signal, &proxy);
    int status = serve(&proxy, error);

    probes_free(proxy.admin);
    server_free(proxy.server);
    extender_free(proxy.extender);
    disruption_free(proxy.disruption);
    tls_free(proxy.tls);
    watched_file_free(proxy.keys_file);
    watched_file_free(proxy.overrides_file);
    fleet_watchers_free(proxy.fleet_watchers);
    fleet_stop(proxy.fleet);
    broker_stop(proxy.broker);
    state_stop(proxy.state);
    /* This delivers the last messages, which still need the API and the broker. */
    workers_free(proxy.workers);
    api_free(proxy.api);
    free(proxy.sharing);
    drain_set_free(proxy.drains);
    state_free(proxy.state);
    fleet_free(proxy.fleet);
    broker_free(proxy.broker);
    figures_source_free(proxy.figures);
    stop_signals_free(proxy.signals);
    loop_close(&proxy.loop);
    return status;
}
