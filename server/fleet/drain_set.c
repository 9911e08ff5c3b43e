#include "fleet/drain_set.h"

#include "base/log.h"
#include "base/mem.h"
#include "fleet/drain_records.h"
#include "fleet/nearest.h"
#include "io/timer.h"

/* The wall clock can be set, so a timer is not trusted for longer than this. */
#define END_CHECK_INTERVAL (10 * SECOND)
#define NAME_CHECK_INTERVAL SECOND
#define NAME_WARNINGS_MAX 20

static void publish(const struct drain_set *set)
{
    struct arena arena = {0};
    size_t most = map_count(&set->commanded) + map_count(&set->overrides->clusters);
    struct fleet_drain *list = arena_array(&arena, most, sizeof *list);
    size_t count = 0;
    MAP_EACH (entry, &set->commanded) {
        list[count++] = drain_of_record(entry.value, &arena);
    }
    MAP_EACH (entry, &set->overrides->clusters) {
        if (map_get(&set->commanded, slice_of(entry.key)) == NULL) {
            list[count++] = (struct fleet_drain){.cluster = arena_text(&arena, entry.key)};
        }
    }
    struct drains *drains = drains_new();
    for (size_t i = 0; i < count; i++) {
        drains_add(drains, list[i].cluster, list[i].reason);
    }
    broker_set_drains(set->broker, drains);
    fleet_set_drains(set->fleet, list, count, arena);
}

static void log_start(const struct record *record)
{
    AUTO_ARENA struct arena arena = {0};
    struct fleet_drain drain = drain_of_record(record, &arena);
    log_info("a cluster is drained", LOG_TEXT("cluster", drain.cluster), LOG_TEXT("by", drain.by),
             LOG_TEXT("reason", drain.reason),
             LOG_TEXT("until", drain.until != 0 ? clock_format(drain.until, 0).text : "undrained"));
}

static void update(void *context)
{
    struct drain_set *set = context;
    const struct records *records = sync_records(set->sync);
    nanos now = clock_wall();
    bool has_changed = false;
    MAP_EACH (entry, &set->commanded) {
        if (!record_is_live(records_get(records, KIND_DRAIN, entry.key), now)) {
            log_info("a drain has ended", LOG_TEXT("cluster", entry.key),
                     LOG_TEXT("cause", record_is_live(entry.value, now) ? "undrain" : "time"));
            free(map_remove(&set->commanded, slice_of(entry.key)));
            has_changed = true;
        }
    }
    nanos wait = END_CHECK_INTERVAL;
    MAP_EACH (entry, records_of(records, KIND_DRAIN)) {
        const struct record *record = entry.value;
        struct slice cluster = slice_of(entry.key);
        if (!record_is_live(record, now) || cluster.len == 0 || cluster.len > CANDIDATE_NAME_MAX) {
            continue;
        }
        const struct record *old = map_get(&set->commanded, cluster);
        if (old == NULL || !slice_equal(old->line, record->line)) {
            log_start(record);
            free(map_put(&set->commanded, cluster, record_copy(record)));
            has_changed = true;
        }
        wait = record->head.ends != 0 ? MIN(wait, record->head.ends - now) : wait;
    }
    if (map_count(&set->commanded) > 0) {
        timer_start(set->end_timer, wait);
    }
    if (has_changed) {
        publish(set);
    }
}

void drain_set_known_names(const struct drain_set *set, struct map *names)
{
    const struct fleet_table *table = fleet_table(set->fleet);
    for (size_t i = 0; i < table->count; i++) {
        const struct fleet_cluster *cluster = &table->clusters[i];
        if (!cluster->is_unknown) {
            map_put(names, slice_of(cluster->name), names);
        }
    }
}

/* A new proxy may know no cluster yet, and then cannot tell a wrong name from a right one. */
static void check_override_names(void *context)
{
    struct drain_set *set = context;
    struct map known = {0};
    drain_set_known_names(set, &known);
    if (map_count(&known) == 0) {
        timer_start(set->name_timer, NAME_CHECK_INTERVAL);
        return;
    }
    size_t warnings = 0;
    MAP_EACH (entry, &set->overrides->clusters) {
        if (map_get(&known, slice_of(entry.key)) == NULL && warnings++ < NAME_WARNINGS_MAX) {
            log_warn("the overrides file drains an unknown cluster", LOG_TEXT("cluster", entry.key),
                     LOG_TEXT("nearest", nearest_name(&known, entry.key)));
        }
    }
    map_free(&known, NULL);
}

bool drain_set_load_overrides(void *context, const struct slice *texts, struct error *error)
{
    struct drain_set *set = context;
    struct drains *overrides = drains_parse(texts[0], error);
    if (overrides == NULL) {
        return false;
    }
    drains_release(set->overrides);
    set->overrides = overrides;
    publish(set);

    AUTO_BUF struct buf names = {0};
    MAP_EACH (cluster, &overrides->clusters) {
        buf_printf(&names, "%s%s", names.len > 0 ? "," : "", cluster.key);
    }
    log_info("overrides loaded", LOG_INT("drained", map_count(&overrides->clusters)),
             LOG_TEXT("clusters", buf_text(&names)));
    if (names.len > 0) {
        timer_start(set->name_timer, 0);
    } else {
        timer_stop(set->name_timer);
    }
    return true;
}

struct drain_set *drain_set_new(uv_loop_t *loop, struct broker *broker, struct fleet *fleet)
{
    struct drain_set *set = mem_alloc(sizeof *set);
    *set =
        (struct drain_set){broker, fleet, .sync = state_sync(fleet_state(fleet), DOCUMENT_DRAINS)};
    sync_listen(set->sync, &(struct sync_listener){.on_merged = update, .context = set});
    set->overrides = drains_new();
    set->end_timer = timer_new(loop, update, set);
    set->name_timer = timer_new(loop, check_override_names, set);
    return set;
}

void drain_set_free(struct drain_set *set)
{
    if (set != NULL) {
        timer_free(set->end_timer);
        timer_free(set->name_timer);
        drains_release(set->overrides);
        map_free(&set->commanded, free);
        free(set);
    }
}
