#include "fleet/drain_records.h"

#include <stdlib.h>

#include "ranking/candidate_set.h"

#define PRIORITY_DRAIN 2
#define PRIORITY_INVALIDATION 1

struct fleet_drain drain_of_record(const struct record *record, struct arena *arena)
{
    const cJSON *value = record_value(record, arena);
    return (struct fleet_drain){.cluster = arena_text(arena, record->head.key),
                                .reason = json_text(value, "reason"),
                                .by = json_text(value, "by"),
                                .since = record_time(value, "since"),
                                .until = record->head.ends};
}

static bool has_room(const struct records *records, const struct record *added, nanos now)
{
    size_t count = 1;
    size_t bytes = added->line.len;
    MAP_EACH (entry, records_of(records, KIND_DRAIN)) {
        const struct record *record = entry.value;
        if (record_is_live(record, now) && strcmp(entry.key, added->head.key) != 0) {
            count++;
            bytes += record->line.len;
        }
    }
    return count <= DRAINS_MAX && bytes <= DRAINS_BYTES_MAX;
}

/* When the latest record of this kind was written; or 0. */
static nanos latest_of(const struct records *records, const char *kind)
{
    nanos latest = 0;
    MAP_EACH (entry, records_of(records, kind)) {
        latest = MAX(latest, ((const struct record *)entry.value)->head.written);
    }
    return latest;
}

static nanos after_all(const struct records *records, const char *kind, nanos now)
{
    return MAX(now - now % MILLISECOND, latest_of(records, kind) + MILLISECOND);
}

nanos drains_version(const struct records *records)
{
    return latest_of(records, KIND_DRAIN);
}

bool drain_start(struct records *records, const struct fleet_drain *drain, nanos now)
{
    AUTO_ARENA struct arena arena = {0};
    const struct record *old = records_get(records, KIND_DRAIN, drain->cluster);
    nanos since = record_is_live(old, now) ? drain_of_record(old, &arena).since : 0;

    cJSON *value = cJSON_CreateObject();
    cJSON_AddStringToObject(value, "reason", drain->reason);
    cJSON_AddStringToObject(value, "by", drain->by);
    record_add_time(value, "since", since != 0 ? since : drain->since);
    struct record_head head = {
        .kind = KIND_DRAIN,
        .key = drain->cluster,
        .written = after_all(records, KIND_DRAIN, now),
        .ends = drain->until,
        .priority = PRIORITY_DRAIN,
    };
    struct record *record = record_new(head, value);
    if (!has_room(records, record, now)) {
        free(record);
        return false;
    }
    records_merge(records, record);
    return true;
}

bool drain_end(struct records *records, const char *cluster, nanos now)
{
    bool was_live = record_is_live(records_get(records, KIND_DRAIN, cluster), now);
    struct record_head head = {
        .kind = KIND_DRAIN, .key = cluster, .written = after_all(records, KIND_DRAIN, now)};
    records_merge(records, record_new(head, NULL));
    return was_live;
}

struct record *invalidation_new(const struct records *records, const char *cluster, nanos lifetime,
                                nanos now)
{
    const struct map *others = records_of(records, KIND_INVALIDATION);
    bool is_named = cluster != NULL && (map_count(others) < INVALIDATIONS_MAX ||
                                        map_get(others, slice_of(cluster)) != NULL);
    struct record_head head = {.kind = KIND_INVALIDATION,
                               .key = is_named ? cluster : "",
                               .written = after_all(records, KIND_INVALIDATION, now),
                               .priority = PRIORITY_INVALIDATION};
    head.ends = head.written + lifetime;
    return record_new(head, cJSON_CreateObject());
}

static nanos written(const struct records *records, const char *cluster)
{
    const struct record *record = records_get(records, KIND_INVALIDATION, cluster);
    return record != NULL ? record->head.written : 0;
}

nanos invalidation_latest(const struct records *records, struct slice set_key)
{
    nanos latest = written(records, "");
    for (struct candidate candidate; candidate_set_next(&set_key, &candidate);) {
        nanos named = written(records, candidate.name);
        latest = MAX(latest, named);
    }
    return latest;
}
