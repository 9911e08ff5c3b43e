#include "serve/station.h"

#include <malloc.h>
#include <utlist.h>

#include "base/mem.h"

/* How far down the list to look for a connection to evict. */
#define EVICTION_SEARCH_MAX 256
#define TRIM_INTERVAL (100 * MILLISECOND)

static void wake(void *owner)
{
    struct link *link = owner;
    if (link->awake_prev == NULL) {
        DL_APPEND2(link->station->awake, link, awake_prev, awake_next);
    }
}

static void remove_from_awake(struct link *link)
{
    if (link->awake_prev != NULL) {
        DL_DELETE2(link->station->awake, link, awake_prev, awake_next);
        link->awake_prev = NULL;
    }
}

/* A station that holds no more than its share leaves the shedding to those that do. */
static bool must_shed(const struct station *station, size_t target)
{
    return atomic_load(&station->all->buffered_bytes) > target &&
           station->held > target / station->all->count;
}

/* Bytes that wait for us count for little: many calls at once, or many watches, are no fault. */
static size_t blame(const struct link *link)
{
    return link->stalled + (link->held - link->stalled + 31) / 32;
}

/* glibc keeps what each thread frees for that thread, so each would keep the most it ever held. */
static void return_memory(struct station *station)
{
    nanos now = clock_now();
    if (now >= station->next_trim) {
        station->next_trim = now + TRIM_INTERVAL;
#ifdef __GLIBC__
        malloc_trim(0);
#endif
    }
}

/* Those most to blame go first, so a caller with ordinary requests is never the one to pay. */
static void shed(struct station *station)
{
    size_t budget = station->all->limits.buffered_bytes;
    size_t target =
        budget - budget / 16; /* below it, so that the next byte does not bring us back */
    while (must_shed(station, target)) {
        size_t most = 0;
        struct link *link = NULL;
        struct link *next = NULL;
        DL_FOREACH(station->links, link)
        {
            most = MAX(most, blame(link));
        }
        DL_FOREACH_SAFE(station->links, link, next)
        {
            if (blame(link) >= most - most / 4 && must_shed(station, target)) {
                http_connection_shed(link->http);
                link_settle(link);
            }
        }
        return_memory(station);
    }
}

static void on_asked_to_shed(struct letter *letter)
{
    struct station *station = CONTAINER_OF(letter, struct station, shed);
    atomic_store(&station->is_asked_to_shed, false);
    shed(station);
}

void station_weigh(struct link *link, size_t held)
{
    struct station *station = link->station;
    if (held == link->held) {
        return;
    }
    size_t change = held - link->held; /* it wraps for a fall, and wraps back when added */
    size_t total = atomic_fetch_add(&station->all->buffered_bytes, change) + change;
    station->is_over_budget |= held > link->held && total > station->all->limits.buffered_bytes;
    station->held += change;
    link->held = held;
}

void station_keep_to_budget(struct station *station)
{
    struct stations *all = station->all;
    if (!station->is_over_budget) {
        return;
    }
    shed(station);
    station->is_over_budget = false;
    if (atomic_load(&all->buffered_bytes) <= all->limits.buffered_bytes) {
        return;
    }
    for (size_t i = 0; i < all->count; i++) {
        struct station *other = all->items[i];
        if (other != station && !atomic_exchange(&other->is_asked_to_shed, true)) {
            mailbox_post(other->mailbox, &other->shed);
        }
    }
}

/* Answers given outside a read are sent here, with one write for each connection. */
static void before_poll(uv_prepare_t *prepare)
{
    struct station *station = prepare->data;
    station_keep_to_budget(station);
    while (station->awake != NULL) {
        struct link *link = station->awake;
        remove_from_awake(link);
        link_settle(link);
        station_keep_to_budget(station);
    }
}

struct station *station_new(struct stations *all, uv_loop_t *loop, struct mailbox *mailbox,
                            const struct http_handler *handler, void *context)
{
    struct station *station = mem_alloc(sizeof *station);
    station->all = all;
    station->loop = loop;
    station->mailbox = mailbox;
    station->shed.deliver = on_asked_to_shed;
    station->service = http_service_new(&(struct http_service_options){
        .handler = handler,
        .context = context,
        .request_timeout = all->limits.request_timeout,
        .idle_timeout = all->limits.idle_timeout,
        .burst_max = all->limits.buffered_bytes,
        .wake = wake,
    });
    uv_prepare_init(loop, &station->before_poll);
    station->before_poll.data = station;
    uv_prepare_start(&station->before_poll, before_poll);
    return station;
}

static void on_closed(uv_handle_t *prepare)
{
    free(prepare->data);
}

void station_free(struct station *station)
{
    station->drained = NULL;
    station_cut(station);
    http_service_free(station->service);
    uv_close((uv_handle_t *)&station->before_poll, on_closed);
}

bool station_evict(struct station *station)
{
    struct link *chosen = NULL;
    for (size_t i = 0; i < EVICTION_SEARCH_MAX && station->links != NULL; i++) {
        struct link *link = station->links;
        if (link->use < (chosen != NULL ? chosen->use : HTTP_USE_CALL)) {
            chosen = link;
        }
        if (link->use == HTTP_USE_NONE) {
            break;
        }
        /* Out of the way of the next search. */
        DL_DELETE(station->links, link);
        DL_APPEND(station->links, link);
    }
    if (chosen != NULL) {
        link_close(chosen);
    }
    return chosen != NULL;
}

static void on_arrival(struct letter *letter)
{
    struct link *link = CONTAINER_OF(letter, struct link, arrival);
    struct station *station = link->station;
    bool has_room =
        atomic_fetch_add(&station->all->connections, 1) < station->all->limits.connections;
    if (!has_room) {
        counter_add(http_service_hits(station->service, HTTP_LIMIT_CONNECTIONS), 1);
        has_room = station_evict(station);
    }
    if (!link_open(link)) {
        atomic_fetch_sub(&station->all->connections, 1);
        return;
    }
    DL_APPEND(station->links, link);
    if (has_room) {
        link_settle(link);
    } else {
        link_close(link);
    }
}

void station_give(struct station *station, int fd, struct tls_session *tls,
                  const struct http_peer *peer)
{
    struct link *link = mem_alloc(sizeof *link);
    link->arrival.deliver = on_arrival;
    link->station = station;
    link->fd = fd;
    link->tls = tls;
    link->peer = *peer;
    mailbox_post(station->mailbox, &link->arrival);
}

static void report_if_drained(struct station *station)
{
    if (station->drained != NULL && station->links == NULL) {
        mailbox_post(station->owner, station->drained);
        station->drained = NULL;
    }
}

void station_forget(struct link *link)
{
    struct station *station = link->station;
    station_weigh(link, 0);
    remove_from_awake(link);
    DL_DELETE(station->links, link);
    atomic_fetch_sub(&station->all->connections, 1);
    report_if_drained(station);
}

void station_drain(struct station *station, struct mailbox *owner, struct letter *drained)
{
    station->owner = owner;
    station->drained = drained;
    nanos now = clock_now();
    struct link *link = NULL;
    DL_FOREACH(station->links, link)
    {
        if (link->http != NULL) {
            http_connection_drain(link->http, now);
            wake(link);
        }
    }
    report_if_drained(station);
}

size_t station_cut(struct station *station)
{
    size_t count = 0;
    for (; station->links != NULL; count++) {
        link_close(station->links);
    }
    return count;
}
