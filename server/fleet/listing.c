#include "fleet/listing.h"

#include <math.h>

#include "base/hash.h"
#include "load/nodes.h"
#include "ranking/proto_json.h"

#define NODE_NAMES_SHOWN 3

static void add_labels(Scoring__V1__Cluster *cluster, const struct capacity_cluster *figures,
                       struct arena *arena)
{
    cluster->n_labels = figures->label_count;
    cluster->labels = arena_array(arena, figures->label_count, sizeof(void *));
    for (size_t i = 0; i < figures->label_count; i++) {
        cluster->labels[i] = proto_new(&scoring__v1__cluster__labels_entry__descriptor, arena);
        cluster->labels[i]->key = proto_text(figures->labels[i].name);
        cluster->labels[i]->value = proto_text(figures->labels[i].value);
    }
}

static Scoring__V1__ClusterResource *resource_message(const struct capacity_resource *figures,
                                                      struct work_size reserved,
                                                      struct work_size committed,
                                                      struct arena *arena)
{
    Scoring__V1__ClusterResource *resource =
        proto_new(&scoring__v1__cluster_resource__descriptor, arena);
    if (isfinite(figures->capacity)) {
        resource->optional_capacity_case =
            SCORING__V1__CLUSTER_RESOURCE__OPTIONAL_CAPACITY_CAPACITY;
        resource->capacity = figures->capacity;
    }
    if (isfinite(figures->used)) {
        resource->optional_used_case = SCORING__V1__CLUSTER_RESOURCE__OPTIONAL_USED_USED;
        resource->used = figures->used;
    }
    resource->reserved = work_size_amount(reserved, figures->name);
    resource->committed = work_size_amount(committed, figures->name);
    resource->limit = figures->limit;
    resource->optional = figures->is_optional;
    return resource;
}

static void add_resources(Scoring__V1__Cluster *cluster, const struct capacity_cluster *figures,
                          struct ledger *ledger, struct arena *arena)
{
    struct work_size reserved = ledger_reserved(ledger, figures->name);
    struct work_size committed = ledger_committed(ledger, figures->name);
    cluster->n_resources = figures->resource_count;
    cluster->resources = arena_array(arena, figures->resource_count, sizeof(void *));
    for (size_t i = 0; i < figures->resource_count; i++) {
        cluster->resources[i] =
            proto_new(&scoring__v1__cluster__resources_entry__descriptor, arena);
        cluster->resources[i]->key = proto_text(figures->resources[i].name);
        cluster->resources[i]->value =
            resource_message(&figures->resources[i], reserved, committed, arena);
    }
}

Scoring__V1__ClusterNodes *listing_nodes(const struct nodes *nodes, struct arena *arena)
{
    Scoring__V1__ClusterNodes *message = proto_new(&scoring__v1__cluster_nodes__descriptor, arena);
    message->left_out = arena_array(arena, nodes->count, sizeof(void *));
    struct map groups = {0}; /* by reason */
    for (size_t i = 0; i < nodes->count; i++) {
        const char *reason = node_why_left_out(&nodes->items[i], arena);
        if (reason == NULL) {
            message->usable++;
            continue;
        }
        Scoring__V1__LeftOutNodes *group = map_get(&groups, slice_of(reason));
        if (group == NULL) {
            group = proto_new(&scoring__v1__left_out_nodes__descriptor, arena);
            group->reason = proto_text(reason);
            group->names = arena_array(arena, NODE_NAMES_SHOWN, sizeof(void *));
            message->left_out[message->n_left_out++] = group;
            map_put(&groups, slice_of(reason), group);
        }
        if (group->count++ < NODE_NAMES_SHOWN) {
            group->names[group->n_names++] = proto_text(nodes->items[i].name);
        }
    }
    map_free(&groups, NULL);
    return message;
}

Scoring__V1__ClusterDrain *listing_drain(const struct fleet_drain *drain, struct arena *arena)
{
    Scoring__V1__ClusterDrain *message = proto_new(&scoring__v1__cluster_drain__descriptor, arena);
    message->reason = proto_text(drain->reason);
    message->by = proto_text(drain->by);
    message->since = proto_timestamp(drain->since, arena);
    message->until = proto_timestamp(drain->until, arena);
    return message;
}

Scoring__V1__Cluster *listing_cluster(struct fleet *fleet, const struct placement_inputs *inputs,
                                      const struct fleet_cluster *row, struct arena *arena)
{
    struct placement_room room = listing_room(fleet, inputs, row, arena);
    Scoring__V1__Cluster *cluster = proto_new(&scoring__v1__cluster__descriptor, arena);
    cluster->name = proto_text(row->name);
    if (row->eligibility == FLEET_ELIGIBLE) {
        cluster->optional_score_case = SCORING__V1__CLUSTER__OPTIONAL_SCORE_SCORE;
        cluster->score = row->score;
    }
    if (row->eligibility != FLEET_UNRANKED) {
        cluster->optional_eligible_case = SCORING__V1__CLUSTER__OPTIONAL_ELIGIBLE_ELIGIBLE;
        cluster->eligible = row->eligibility == FLEET_ELIGIBLE;
    }
    cluster->ineligibility_reason = proto_text(row->reason);
    cluster->figures_error = proto_text(fleet_figures_error(row));
    if (row->figures != NULL) {
        cluster->observed_at = proto_timestamp(row->figures->observed, arena);
        add_labels(cluster, row->figures, arena);
        cluster->figures_warning = proto_text(row->figures->doubt);
        cluster->figures_stale = row->figures->is_stale;
        cluster->n_missing_series = row->figures->lacks.count;
        cluster->missing_series = (char **)row->figures->lacks.items;
        cluster->nodes =
            row->figures->nodes != NULL ? listing_nodes(row->figures->nodes, arena) : NULL;
        add_resources(cluster, row->figures, fleet_ledger(fleet), arena);
    }
    cluster->drain = row->drain != NULL ? listing_drain(row->drain, arena) : NULL;
    cluster->placement_error = proto_text(room.refusal);
    cluster->n_largest_work = room.largest.count;
    cluster->largest_work = arena_array(arena, room.largest.count, sizeof(void *));
    for (size_t i = 0; i < room.largest.count; i++) {
        cluster->largest_work[i] =
            proto_new(&scoring__v1__cluster__largest_work_entry__descriptor, arena);
        cluster->largest_work[i]->key = proto_text(room.largest.items[i].resource);
        cluster->largest_work[i]->value = room.largest.items[i].amount;
    }
    return cluster;
}

struct placement_room listing_room(struct fleet *fleet, const struct placement_inputs *inputs,
                                   const struct fleet_cluster *row, struct arena *arena)
{
    return fleet_capacity(fleet) != NULL ? placement_room_of(inputs, row, arena)
                                         : (struct placement_room){0};
}

uint64_t listing_promises_digest(struct ledger *ledger, const char *cluster, nanos now)
{
    uint64_t digest = 0;
    struct promise_list promises = ledger_promised(ledger, cluster);
    for (size_t i = 0; i < promises.count; i++) {
        const uint64_t key[2] = {digest, promises.items[i]->start <= now};
        digest = hash_keyed(key, &promises.items[i]->serial, sizeof(uint64_t));
    }
    /* A promise leaves this total while its handle is reported as waiting. */
    struct work_size reserved = ledger_reserved(ledger, cluster);
    for (size_t i = 0; i < reserved.count; i++) {
        digest = hash_keyed((uint64_t[2]){digest}, &reserved.items[i].amount, sizeof(double));
    }
    return digest;
}

Scoring__V1__ListClustersResponse *listing_head(const struct fleet_table *table,
                                                struct arena *arena)
{
    Scoring__V1__ListClustersResponse *listing =
        proto_new(&scoring__v1__list_clusters_response__descriptor, arena);
    if (table->ranked_at != 0) {
        listing->cache = proto_new(&scoring__v1__cache_info__descriptor, arena);
        listing->cache->state = table->is_stale ? SCORING__V1__CACHE_STATE__CACHE_STATE_STALE
                                                : SCORING__V1__CACHE_STATE__CACHE_STATE_HIT;
        listing->cache->fetched_at = proto_timestamp(table->ranked_at, arena);
        listing->cache->age_seconds = (uint32_t)(table->ranking_age / SECOND);
    }
    listing->ranking_error = proto_text(table->ranking_error);
    listing->capacity_error = proto_text(table->capacity_error);
    return listing;
}
