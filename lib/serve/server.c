#include "serve/server.h"

#include <sys/resource.h>

#include "base/log.h"
#include "base/mem.h"
#include "io/timer.h"
#include "serve/listener.h"
#include "serve/station.h"

/* Descriptors that callers may not take: for the loops, files, and the calls that we make. */
#define DESCRIPTORS_KEPT 512
#define DESCRIPTORS_WANTED 65536

static const struct server_limits default_limits = {
    .connections = 16384,
    .buffered_bytes = 24 * MIB,
    .request_timeout = 10 * SECOND,
    .idle_timeout = 5 * MINUTE,
};

/* The letters between a server and one of its stations. */
struct post {
    struct server *server;
    struct station *station;
    struct letter drain, drained, cut, evict;
    atomic_bool is_evicting;
};

struct server {
    struct stations stations;
    struct post *posts;
    struct mailbox *mailbox;
    struct listener *listener; /* NULL once it drains */
    struct tls *tls;           /* or NULL */
    uint16_t port;
    uint64_t accepted;
    size_t still_draining;
    struct timer *drain_timer;
    void (*done)(void *context);
    void *done_context;
};

/* The soft limit is often 1024 only for the sake of select(), which nothing here uses. */
static size_t descriptors_for_callers(size_t wanted)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return wanted;
    }
    struct rlimit raised = limit;
    raised.rlim_cur = MIN(limit.rlim_max, MAX(wanted + DESCRIPTORS_KEPT, DESCRIPTORS_WANTED));
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) {
        limit = raised;
    }
    return MIN(wanted, limit.rlim_cur - MIN(limit.rlim_cur / 2, DESCRIPTORS_KEPT));
}

static struct server_limits settle_limits(const struct server_limits *asked)
{
    const struct server_limits *usual = &default_limits;
    return (struct server_limits){
        .connections = descriptors_for_callers(asked->connections > 0 ? asked->connections
                                                                      : usual->connections),
        .buffered_bytes = asked->buffered_bytes > 0 ? asked->buffered_bytes : usual->buffered_bytes,
        .request_timeout =
            asked->request_timeout > 0 ? asked->request_timeout : usual->request_timeout,
        .idle_timeout = asked->idle_timeout > 0 ? asked->idle_timeout : usual->idle_timeout,
    };
}

static void on_connection(void *context, int fd, const struct http_peer *peer)
{
    struct server *server = context;
    struct station *station = server->stations.items[server->accepted++ % server->stations.count];
    station_give(station, fd, server->tls != NULL ? tls_accept(server->tls) : NULL, peer);
}

static void on_exhausted(void *context)
{
    struct server *server = context;
    for (size_t i = 0; i < server->stations.count; i++) {
        struct post *post = &server->posts[i];
        if (!atomic_exchange(&post->is_evicting, true)) {
            mailbox_post(post->station->mailbox, &post->evict);
        }
    }
}

/* These three run on the station's loop. */

static void on_evict(struct letter *letter)
{
    struct post *post = CONTAINER_OF(letter, struct post, evict);
    atomic_store(&post->is_evicting, false);
    if (station_evict(post->station)) {
        counter_add(http_service_hits(post->station->service, HTTP_LIMIT_CONNECTIONS), 1);
    }
}

static void on_drain(struct letter *letter)
{
    struct post *post = CONTAINER_OF(letter, struct post, drain);
    station_drain(post->station, post->server->mailbox, &post->drained);
}

static void on_cut(struct letter *letter)
{
    struct station *station = CONTAINER_OF(letter, struct post, cut)->station;
    size_t count = station_cut(station);
    if (count > 0) {
        log_warn("cut the connections that did not drain in time",
                 LOG_TEXT("name", station->all->name), LOG_INT("connections", count));
    }
}

static void on_drained(struct letter *letter)
{
    struct server *server = CONTAINER_OF(letter, struct post, drained)->server;
    /* By the timer, because `done` may free the server, and more letters may follow this one. */
    if (--server->still_draining == 0) {
        timer_start(server->drain_timer, 0);
    }
}

static void on_drain_timer(void *context)
{
    struct server *server = context;
    if (server->still_draining == 0) {
        server->done(server->done_context);
        return;
    }
    for (size_t i = 0; i < server->stations.count; i++) {
        mailbox_post(server->posts[i].station->mailbox, &server->posts[i].cut);
    }
}

static void add_stations(struct server *server, uv_loop_t *loop,
                         const struct server_options *options)
{
    struct workers *workers = options->workers;
    struct stations *all = &server->stations;
    all->name = options->name;
    all->limits = settle_limits(&options->limits);
    all->count = workers != NULL ? workers_count(workers) : 1;
    all->items = mem_array(all->count, sizeof *all->items);
    server->posts = mem_array(all->count, sizeof *server->posts);
    for (size_t i = 0; i < all->count; i++) {
        all->items[i] = station_new(all, workers != NULL ? workers_loop(workers, i) : loop,
                                    workers != NULL ? workers_mailbox(workers, i) : server->mailbox,
                                    options->handler, options->contexts[i]);
        struct post *post = &server->posts[i];
        post->server = server;
        post->station = all->items[i];
        post->drain.deliver = on_drain;
        post->drained.deliver = on_drained;
        post->cut.deliver = on_cut;
        post->evict.deliver = on_evict;
    }
}

struct server *server_new(uv_loop_t *loop, const struct server_options *options,
                          struct error *error)
{
    struct server *server = mem_alloc(sizeof *server);
    server->mailbox = mailbox_new(loop);
    server->drain_timer = timer_new(loop, on_drain_timer, server);
    add_stations(server, loop, options);
    server->tls = options->tls;
    struct listener_options listening = {
        .name = options->name,
        .address = &options->address,
        .on_connection = on_connection,
        .on_exhausted = on_exhausted,
        .context = server,
    };
    server->listener = listener_new(loop, &listening, error);
    if (server->listener == NULL) {
        server_free(server);
        return NULL;
    }
    server->port = listener_port(server->listener);
    return server;
}

uint16_t server_port(const struct server *server)
{
    return server->port;
}

void server_drain(struct server *server, nanos grace, void (*done)(void *context), void *context)
{
    if (server->listener == NULL) {
        return;
    }
    listener_accept_waiting(server->listener);
    listener_free(server->listener);
    server->listener = NULL;
    server->done = done;
    server->done_context = context;
    server->still_draining = server->stations.count;
    timer_start(server->drain_timer, grace);
    for (size_t i = 0; i < server->stations.count; i++) {
        mailbox_post(server->posts[i].station->mailbox, &server->posts[i].drain);
    }
}

void server_free(struct server *server)
{
    if (server == NULL) {
        return;
    }
    listener_free(server->listener);
    mailbox_free(server->mailbox);
    for (size_t i = 0; i < server->stations.count; i++) {
        station_free(server->stations.items[i]);
    }
    timer_free(server->drain_timer);
    free(server->stations.items);
    free(server->posts);
    free(server);
}

enum figure {
    FIGURE_OPEN,
    FIGURE_ACCEPTED,
    FIGURE_BUFFERED,
    FIGURE_LIMIT_HITS,
    FIGURE_COUNT
};

static void write_limit_hits(struct buf *out, const struct metric *metric,
                             const struct stations *all)
{
    for (enum http_limit limit = 0; limit < HTTP_LIMIT_COUNT; limit++) {
        uint64_t hits = 0;
        for (size_t i = 0; i < all->count; i++) {
            hits += counter_get(http_service_hits(all->items[i]->service, limit));
        }
        metrics_value(out, metric,
                      LABELS({"listener", all->name}, {"limit", http_limit_name(limit)}),
                      (double)hits);
    }
}

static void write_figure(struct buf *out, const struct metric *metric, enum figure figure,
                         const struct server *server)
{
    const struct stations *all = &server->stations;
    if (figure == FIGURE_LIMIT_HITS) {
        write_limit_hits(out, metric, all);
        return;
    }
    const uint64_t values[] = {
        [FIGURE_OPEN] = atomic_load(&all->connections),
        [FIGURE_ACCEPTED] = server->accepted,
        [FIGURE_BUFFERED] = atomic_load(&all->buffered_bytes),
    };
    metrics_value(out, metric, LABELS({"listener", all->name}), (double)values[figure]);
}

void server_write_metrics(struct buf *out, const char *prefix, struct server *const *servers,
                          size_t count)
{
    static const struct metric suffixes[FIGURE_COUNT] = {
        {.name = "open_connections", .type = METRIC_GAUGE, .help = "Connections that are open."},
        {.name = "connections_total", .type = METRIC_COUNTER, .help = "Connections accepted."},
        {.name = "buffered_bytes",
         .type = METRIC_GAUGE,
         .help = "Memory held for unfinished requests and unsent answers."},
        {.name = "limit_hits_total",
         .type = METRIC_COUNTER,
         .help = "Requests refused and connections closed, by the limit or rule that they broke."},
    };
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        AUTO_FREE char *name = mem_format("%s_%s", prefix, suffixes[figure].name);
        struct metric metric = suffixes[figure];
        metric.name = name;
        metrics_header(out, &metric);
        for (size_t i = 0; i < count; i++) {
            if (servers[i] != NULL) {
                write_figure(out, &metric, figure, servers[i]);
            }
        }
    }
}
