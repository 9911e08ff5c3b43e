/*
 * A watch is one message that goes back and forth, so one thread owns it at a time. The main thread
 * keeps it until the fleet changes, and sends it to its worker with the update. The worker sends it
 * back once the caller can take another, so a slow reader skips to the latest fleet.
 */
#include "fleet/watchers.h"

#include "api/call.h"
#include "base/mem.h"
#include "fleet/listing.h"
#include "fleet/placements.h"
#include "io/timer.h"
#include "ranking/wire.h"

/* Changes within this time go out as one. */
#define SEND_INTERVAL (100 * MILLISECOND)
/* A first message waits this long for the scheduler, and then goes with the drains and figures. */
#define FIRST_RANKING_WAIT SECOND
/* Time alone changes what Place would take, as a booking draws near. */
#define ENCODING_AGE_MAX (10 * SECOND)

struct watch {
    struct message message;
    struct fleet_watchers *watchers;
    struct message_queue *main_queue, *worker_queue;
    nanos started;
    uint64_t version; /* of the last update; 0 before the first */
    /* The update, on its way to the worker. */
    struct buf head;
    struct shared_field *clusters;
    LIST_ENTRY(watch) link;
    _Atomic bool has_ended;
    /* The worker's own. */
    struct call *call;
    bool awaits_reader;
};

struct encoding {
    struct shared_field *field; /* or NULL */
    uint64_t version;
    nanos made_at;
};

/* The clusters of one table, in its order. A placement changes only those that it is on. */
struct rows {
    struct shared_item **items;
    uint64_t *digests; /* of the promises that each was made with */
    size_t count;
    uint64_t table_version;
    nanos made_at;
};

struct fleet_watchers {
    struct fleet *fleet;
    struct timer *timer;
    LIST_HEAD(, watch) idle; /* those that the main thread has */
    _Atomic size_t count;
    struct encoding clusters, placements;
    struct rows rows;
};

/* Drops an encoding that is out of date. If true, the caller sets a new `field`. */
static bool renew(struct encoding *encoding, struct fleet *fleet)
{
    nanos now = clock_now();
    ledger_advance(fleet_ledger(fleet), clock_wall());
    if (encoding->version == fleet_version(fleet) && now < encoding->made_at + ENCODING_AGE_MAX) {
        return false;
    }
    shared_field_release(encoding->field);
    *encoding = (struct encoding){NULL, fleet_version(fleet), now};
    return true;
}

static void free_items(struct shared_item **items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        shared_item_release(items[i]);
    }
    free(items);
}

static void free_rows(struct rows *rows)
{
    free_items(rows->items, rows->count);
    free(rows->digests);
}

static void update_rows(struct rows *rows, struct fleet *fleet)
{
    struct placement_inputs inputs = fleet_placement_inputs(fleet);
    size_t count = inputs.table->count;
    uint64_t table_version = fleet_version(fleet) - ledger_version(fleet_ledger(fleet));
    if (rows->table_version != table_version || clock_now() >= rows->made_at + ENCODING_AGE_MAX) {
        free_rows(rows);
        *rows = (struct rows){mem_array(count, sizeof(void *)), mem_array(count, sizeof(uint64_t)),
                              count, table_version, clock_now()};
    }
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < count; i++) {
        const struct fleet_cluster *row = &inputs.table->clusters[i];
        uint64_t digest = listing_promises_digest(fleet_ledger(fleet), row->name, inputs.now);
        if (rows->items[i] == NULL || rows->digests[i] != digest) {
            shared_item_release(rows->items[i]);
            rows->items[i] = shared_item_new(&listing_cluster(fleet, &inputs, row, &arena)->base);
            rows->digests[i] = digest;
        }
    }
}

static struct shared_field *encoded_clusters(struct fleet_watchers *watchers)
{
    struct rows *rows = &watchers->rows;
    if (renew(&watchers->clusters, watchers->fleet)) {
        update_rows(rows, watchers->fleet);
        watchers->clusters.made_at = rows->made_at;
        watchers->clusters.field = shared_field_new(
            &scoring__v1__list_clusters_response__descriptor, "clusters", rows->items, rows->count);
    }
    return watchers->clusters.field;
}

static void list(struct fleet *fleet, struct unary_call *call)
{
    /* At shutdown, a call that waited can outlast the watchers. */
    if (call->has_ended) {
        unary_fail(call, failure_of(FAILURE_TIMEOUT, "the caller has gone"));
        return;
    }
    unary_respond_shared(call, &listing_head(fleet_table(fleet), &call->arena)->base,
                         encoded_clusters(call->context));
}

void handle_list_clusters(void *context, struct unary_call *call)
{
    struct fleet_watchers *watchers = context;
    fleet_await(watchers->fleet, list, call);
}

void handle_list_placements(void *context, struct unary_call *call)
{
    static const Scoring__V1__ListPlacementsResponse head =
        SCORING__V1__LIST_PLACEMENTS_RESPONSE__INIT;
    struct fleet_watchers *watchers = context;
    if (renew(&watchers->placements, watchers->fleet)) {
        const Scoring__V1__ListPlacementsResponse *all =
            placements_listing(watchers->fleet, &call->arena);
        struct shared_item **items = mem_array(all->n_placements, sizeof(void *));
        for (size_t i = 0; i < all->n_placements; i++) {
            items[i] = shared_item_new(&all->placements[i]->base);
        }
        watchers->placements.field =
            shared_field_new(head.base.descriptor, "placements", items, all->n_placements);
        free_items(items, all->n_placements);
    }
    unary_respond_shared(call, &head.base, watchers->placements.field);
}

static void on_update(struct message *message);

/* An idle watch leaves the list if it has ended, or if there is news for it. */
static void serve_idle(struct fleet_watchers *watchers, struct watch *watch)
{
    if (watch->has_ended) {
        LIST_REMOVE(watch, link);
        free(watch);
        return;
    }
    bool is_ranked = fleet_refresh(watchers->fleet);
    if (watch->version == fleet_version(watchers->fleet) ||
        (watch->version == 0 && !is_ranked && clock_now() < watch->started + FIRST_RANKING_WAIT)) {
        return;
    }
    /* A WatchClustersResponse has the fields of a ListClustersResponse. */
    AUTO_ARENA struct arena arena = {0};
    wire_add_packed(&watch->head, &listing_head(fleet_table(watchers->fleet), &arena)->base);
    watch->clusters = shared_field_hold(encoded_clusters(watchers));
    watch->version = fleet_version(watchers->fleet);
    watch->message.deliver = on_update;
    LIST_REMOVE(watch, link);
    message_queue_post(watch->worker_queue, &watch->message);
}

static void send_updates(void *context)
{
    struct fleet_watchers *watchers = context;
    for (struct watch *watch = LIST_FIRST(&watchers->idle), *next; watch != NULL; watch = next) {
        next = LIST_NEXT(watch, link);
        serve_idle(watchers, watch);
    }
    if (!LIST_EMPTY(&watchers->idle)) {
        timer_start(watchers->timer, SEND_INTERVAL);
    }
}

static void on_idle(struct message *message)
{
    struct watch *watch = CONTAINER_OF(message, struct watch, message);
    struct fleet_watchers *watchers = watch->watchers;
    LIST_INSERT_HEAD(&watchers->idle, watch, link);
    if (watch->version == 0) {
        serve_idle(watchers, watch);
    }
    if (!timer_is_running(watchers->timer)) {
        timer_start(watchers->timer, SEND_INTERVAL);
    }
}

static void ask_for_update(struct call *call)
{
    struct watch *watch = call->pending;
    if (watch->awaits_reader && grpc_can_send(call->exchange)) {
        watch->awaits_reader = false;
        watch->message.deliver = on_idle;
        message_queue_post(watch->main_queue, &watch->message);
    }
}

static void on_update(struct message *message)
{
    struct watch *watch = CONTAINER_OF(message, struct watch, message);
    if (!watch->has_ended) {
        grpc_send_shared(watch->call->exchange, buf_slice(&watch->head),
                         shared_field_packed(watch->clusters));
    }
    buf_free(&watch->head);
    shared_field_release(watch->clusters);
    if (watch->has_ended) {
        free(watch);
    } else {
        watch->awaits_reader = true;
        ask_for_update(watch->call);
    }
}

static void end_watch(struct call *call)
{
    struct watch *watch = call->pending;
    watch->watchers->count--;
    if (watch->awaits_reader) {
        free(watch);
    } else {
        watch->has_ended = true;
    }
}

void serve_watch_clusters(struct call *call, struct slice body)
{
    AUTO_ARENA struct arena arena = {0};
    if (call_unpack(call, &scoring__v1__watch_clusters_request__descriptor, body, &arena) == NULL) {
        return;
    }
    struct fleet_watchers *watchers = call->context;
    if (++watchers->count > FLEET_WATCHERS_MAX) {
        watchers->count--;
        call_refuse(call, FAILURE_OVER_LIMIT, "the proxy has too many watchers of the clusters");
        return;
    }
    struct watch *watch = mem_alloc(sizeof *watch);
    *watch = (struct watch){.watchers = watchers,
                            .main_queue = call->worker->api->main_queue,
                            .worker_queue = call->worker->queue,
                            .started = clock_now(),
                            .call = call,
                            .awaits_reader = true};
    call->pending = watch;
    call->release = end_watch;
    call->resume = ask_for_update;
    ask_for_update(call);
}

struct fleet_watchers *fleet_watchers_new(uv_loop_t *loop, struct fleet *fleet)
{
    struct fleet_watchers *watchers = mem_alloc(sizeof *watchers);
    watchers->fleet = fleet;
    watchers->timer = timer_new(loop, send_updates, watchers);
    return watchers;
}

size_t fleet_watchers_count(const struct fleet_watchers *watchers)
{
    return watchers->count;
}

void fleet_watchers_free(struct fleet_watchers *watchers)
{
    if (watchers != NULL) {
        /* Every call has ended, so this only frees them. */
        send_updates(watchers);
        timer_free(watchers->timer);
        shared_field_release(watchers->clusters.field);
        shared_field_release(watchers->placements.field);
        free_rows(&watchers->rows);
        free(watchers);
    }
}
