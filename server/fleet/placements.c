#include "fleet/placements.h"

#include "base/mem.h"
#include "base/metrics.h"
#include "fleet/reserve.h"
#include "ranking/proto_json.h"

/* The most series of each metric. Callers beyond it can only come from a store that was edited. */
#define SERIES_MAX 2000

Scoring__V1__ClusterCount **placements_seats(struct cluster_counts seats, struct arena *arena)
{
    Scoring__V1__ClusterCount **list = arena_array(arena, seats.count, sizeof(void *));
    for (size_t i = 0; i < seats.count; i++) {
        list[i] = proto_new(&scoring__v1__cluster_count__descriptor, arena);
        list[i]->name = proto_text(seats.items[i].cluster);
        list[i]->count = (uint32_t)seats.items[i].count;
    }
    return list;
}

static Scoring__V1__Placement *placement_message(const struct reservation *live,
                                                 const struct placement_inputs *inputs,
                                                 struct arena *arena)
{
    Scoring__V1__Placement *message = proto_new(&scoring__v1__placement__descriptor, arena);
    message->id = proto_text(live->id);
    message->cluster = proto_text(reservation_cluster(live));
    message->owner = proto_text(live->owner);
    message->request_id = proto_text(live->request_id);
    message->n_resources = live->size.count;
    message->resources = arena_array(arena, live->size.count, sizeof(void *));
    for (size_t i = 0; i < live->size.count; i++) {
        message->resources[i] =
            proto_new(&scoring__v1__placement__resources_entry__descriptor, arena);
        message->resources[i]->key = proto_text(live->size.items[i].resource);
        message->resources[i]->value = live->size.items[i].amount;
    }
    message->expires_at = proto_timestamp(live->expires_at, arena);
    message->start = proto_timestamp(live->start, arena);
    message->count = (uint32_t)live->count;
    if (live->request != NULL) {
        message->n_clusters = live->seats.count;
        message->clusters = placements_seats(live->seats, arena);
    }
    message->booking = proto_text(live->booking);
    message->pool = proto_text(live->pool);
    message->fit_error = proto_text(reserve_why_unfit(inputs, live, arena));
    return message;
}

static int by_expiry(const void *left, const void *right)
{
    const struct reservation *a = *(const struct reservation *const *)left;
    const struct reservation *b = *(const struct reservation *const *)right;
    return a->expires_at != b->expires_at ? (a->expires_at > b->expires_at ? 1 : -1)
                                          : strcmp(a->id, b->id);
}

Scoring__V1__ListPlacementsResponse *placements_listing(struct fleet *fleet, struct arena *arena)
{
    struct placement_inputs inputs = fleet_placement_inputs(fleet);
    const struct reservation **live = ledger_list(fleet_ledger(fleet), arena);
    Scoring__V1__ListPlacementsResponse *listing =
        proto_new(&scoring__v1__list_placements_response__descriptor, arena);
    listing->n_placements = ledger_counts(fleet_ledger(fleet))->reservations;
    listing->placements = arena_array(arena, listing->n_placements, sizeof(void *));
    mem_sort(live, listing->n_placements, sizeof(void *), by_expiry);
    for (size_t i = 0; live[i] != NULL; i++) {
        listing->placements[i] = placement_message(live[i], &inputs, arena);
    }
    return listing;
}

static void write_shares(struct buf *out, struct fleet *fleet, const char *name, const char *help,
                         struct work_size (*total_on)(struct ledger *ledger, const char *cluster))
{
    struct metric metric = metrics_start_gauge(out, name, help);
    const struct capacity *capacity = fleet_capacity(fleet);
    size_t series = 0;
    for (size_t i = 0; capacity != NULL && i < capacity->count; i++) {
        const struct capacity_cluster *cluster = &capacity->clusters[i];
        struct work_size total = total_on(fleet_ledger(fleet), cluster->name);
        for (size_t j = 0; j < cluster->resource_count; j++) {
            const struct capacity_resource *resource = &cluster->resources[j];
            if (resource->capacity > 0 && series++ < SERIES_MAX) {
                metrics_value(out, &metric,
                              LABELS({"cluster", cluster->name}, {"resource", resource->name}),
                              work_size_amount(total, resource->name) / resource->capacity);
            }
        }
    }
}

static size_t count_unfit(struct fleet *fleet)
{
    AUTO_ARENA struct arena arena = {0};
    struct placement_inputs inputs = fleet_placement_inputs(fleet);
    size_t count = 0;
    for (const struct reservation **live = ledger_list(fleet_ledger(fleet), &arena); *live != NULL;
         live++) {
        AUTO_ARENA struct arena scratch = {0};
        count += reserve_why_unfit(&inputs, *live, &scratch) != NULL;
    }
    return count;
}

void placements_write_metrics(struct buf *out, struct fleet *fleet)
{
    metrics_gauge(out, "scoring_proxy_bookings_unfit",
                  "Bookings that have yet to start, and no longer fit.",
                  (double)count_unfit(fleet));
    const struct ledger_counts *counts = ledger_counts(fleet_ledger(fleet));
    metrics_gauge(out, "scoring_proxy_bookings", "Placements in force with a count or a start.",
                  (double)counts->bookings);
    metrics_gauge(out, "scoring_proxy_reports",
                  "Controllers whose report of Poolboy's commitments is in force.",
                  (double)map_count(ledger_reports(fleet_ledger(fleet))));
    struct metric metric = metrics_start_gauge(
        out, "scoring_proxy_reservations",
        "Reservations in force on all replicas, by the name of the key that placed them.");
    size_t series = 0;
    MAP_EACH (owner, &counts->owners) {
        if (series++ < SERIES_MAX) {
            metrics_value(out, &metric, LABELS({"caller", owner.key}),
                          (double)*(const size_t *)owner.value);
        }
    }
    write_shares(out, fleet, "scoring_proxy_cluster_reserved",
                 "The share of a cluster's resource that Place has reserved, from 0 to 1.",
                 ledger_reserved);
    write_shares(out, fleet, "scoring_proxy_cluster_committed",
                 "The share of a cluster's resource that Poolboy has promised and the figures do "
                 "not show, from 0 to 1.",
                 ledger_committed);
}
