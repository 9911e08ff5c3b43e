#include "figures/reading.h"

#include <math.h>

#include "base/mem.h"
#include "figures/node_facts.h"

struct reader {
    const struct prometheus_settings *settings;
    const struct cluster_samples *samples;
    bool is_scraped;         /* the poll has some series for it, so an absent one may mean 0 */
    struct node_facts facts; /* zeroed if the cluster has no nodes */
    struct reading *reading;
    struct error *gap;
};

struct reading *reading_new(void)
{
    struct reading *reading = mem_alloc(sizeof *reading);
    reading->figures.resources =
        arena_array(&reading->arena, CAPACITY_RESOURCES_MAX, sizeof(struct capacity_resource));
    return reading;
}

void reading_free(struct reading *reading)
{
    if (reading != NULL) {
        arena_free(&reading->arena);
        free(reading);
    }
}

static const char *const faults[] = {
    [SAMPLE_ABSENT] = "has no series for it",
    [SAMPLE_NOT_AN_AMOUNT] = "gives NaN, an infinity or a negative number",
    [SAMPLE_REPEATED] = "gives several series for it, where one is needed",
};

/* One resource's figures, by kind; NAN if not known. */
struct amounts {
    double values[QUERY_KIND_COUNT];
    double queued;
};

static struct amounts from_facts(const struct reader *reader, const char *resource)
{
    const struct node_facts *facts = &reader->facts;
    size_t r = facts->nodes != NULL ? nodes_find_resource(facts->nodes, resource) : 0;
    if (facts->nodes != NULL && r < facts->nodes->resource_count) {
        const struct nodes_total *total = &facts->totals[r];
        return (struct amounts){{total->capacity, total->requested, facts->real_use[r]},
                                total->queued};
    }
    bool has_none = facts->nodes != NULL && prometheus_facts_cover(reader->settings, resource);
    return (struct amounts){{NAN, has_none ? 0 : NAN, NAN}, 0};
}

/* Puts the answer to the user's own query, if there is one, in place of the facts. */
static bool apply_query(const struct reader *reader, const char *resource, enum query_kind kind,
                        bool is_needed, struct amounts *amounts)
{
    const struct resource_queries *queries = prometheus_queries_for(reader->settings, resource);
    if (queries == NULL || queries->texts[kind] == NULL) {
        return true;
    }
    const struct sample *sample =
        &reader->samples->resources[queries - reader->settings->resources][kind];
    bool is_none = sample->state == SAMPLE_ABSENT && !capacity_is_essential(resource) &&
                   (kind == QUERY_CAPACITY || reader->is_scraped);
    amounts->values[kind] = sample->state == SAMPLE_GOOD ? sample->value : is_none ? 0 : NAN;
    amounts->queued = kind == QUERY_USED ? 0 : amounts->queued;
    return !is_needed || !isnan(amounts->values[kind]) ||
           FAIL(reader->gap, "query %s.%s %s", resource, query_kind_names[kind],
                faults[sample->state]);
}

static bool say_unknown(const struct reader *reader, const char *resource, enum query_kind kind)
{
    enum fact fact = reader->facts.nodes == NULL ? FACT_ALLOCATABLE : FACT_REQUESTED;
    const struct fact_sources *sources = &reader->settings->facts[fact];
    if (sources->count > 0 && capacity_is_essential(resource)) {
        return FAIL(reader->gap, "it has no series of %s%s", sources->items[0].series,
                    sources->count > 1 ? ", nor of any that could stand in" : "");
    }
    return FAIL(reader->gap, "neither the file nor a query gives %s.%s", resource,
                query_kind_names[kind]);
}

/* A figure that the file gives is not needed, and nor is the use of what the cluster lacks. */
static bool add_resource(const struct reader *reader, const struct capacity_resource *written)
{
    const char *name = written->name;
    struct amounts amounts = from_facts(reader, name);
    if (!apply_query(reader, name, QUERY_CAPACITY, isnan(written->capacity), &amounts)) {
        return false;
    }
    double measured = amounts.values[QUERY_CAPACITY];
    double capacity = isnan(written->capacity) ? measured : written->capacity;
    if (isnan(capacity) && capacity_is_essential(name)) {
        return say_unknown(reader, name, QUERY_CAPACITY);
    }
    bool needs_use = isnan(written->used) && capacity > 0;
    if (!apply_query(reader, name, QUERY_USED, needs_use, &amounts) ||
        !apply_query(reader, name, QUERY_UTILIZATION, needs_use, &amounts)) {
        return false;
    }
    /* Real use is a share of what is there now, which the file's capacity may be far above. */
    double real = amounts.values[QUERY_UTILIZATION] * (isnan(measured) ? capacity : measured);
    double requested = amounts.values[QUERY_USED];
    bool lacks_requests = isnan(requested) && prometheus_facts_cover(reader->settings, name);
    double used = lacks_requests ? NAN : fmax(requested, real); /* fmax passes over a NAN */
    /* A device whose use the facts do not give, as on an ACM hub, must not close the cluster. */
    if (needs_use && isnan(used) && (capacity_is_essential(name) || !lacks_requests)) {
        return say_unknown(reader, name, QUERY_USED);
    }
    struct capacity_cluster *figures = &reader->reading->figures;
    if (figures->resource_count < CAPACITY_RESOURCES_MAX &&
        !(written->is_optional && isnan(used))) {
        figures->resources[figures->resource_count++] = (struct capacity_resource){
            .name = arena_text(&reader->reading->arena, name),
            .capacity = measured,
            .used = used,
            .queued = fmax(used - fmax(requested - amounts.queued, real), 0)};
    }
    return true;
}

static bool add_resources(const struct reader *reader, const struct capacity_cluster *written)
{
    for (size_t i = 0; i < written->resource_count; i++) {
        if (!add_resource(reader, &written->resources[i])) {
            return false;
        }
    }
    const struct nodes *nodes = reader->facts.nodes;
    for (size_t r = 0; nodes != NULL && r < nodes->resource_count; r++) {
        struct capacity_resource device = capacity_unmeasured(nodes->resources[r]);
        device.is_optional = true;
        if (strcmp(device.name, NODES_SLOTS) != 0 &&
            capacity_find_resource(written, device.name) == NULL &&
            !add_resource(reader, &device)) {
            return false;
        }
    }
    return true;
}

/* A healthy cluster may have no series for taints, and has none for an exporter that is down. */
static void note_facts(const struct reader *reader)
{
    struct reading *reading = reader->reading;
    const char *lacks[FACT_COUNT * FACT_SOURCES_MAX];
    size_t count = 0;
    for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
        const struct fact_sources *sources = &reader->settings->facts[fact];
        struct fact_series found = reader->samples->facts[fact];
        size_t passed = found.count > 0 ? found.source : sources->count;
        for (size_t i = 0; i < passed && fact != FACT_TAINTS && fact != FACT_EXPORTER_DOWN; i++) {
            lacks[count++] = sources->items[i].series;
        }
        for (size_t i = 0; i < found.count; i++) {
            bool counts_pods = fact == FACT_PODS || found.items[i].shape != NULL;
            reading->extent += 1 + (counts_pods ? fmax(found.items[i].value, 0) : 0);
        }
    }
    reading->figures.lacks = name_list_copy((struct name_list){lacks, count}, &reading->arena);
    reading->figures.nodes = reader->facts.has_requests_by_node ? reader->facts.nodes : NULL;

    for (size_t i = 0; i < reader->settings->resource_count; i++) {
        const struct resource_queries *queries = &reader->settings->resources[i];
        for (size_t kind = 0; kind < QUERY_KIND_COUNT; kind++) {
            reading->extent = queries->texts[kind] != NULL ? 0 : reading->extent;
        }
        if (capacity_is_essential(queries->resource) &&
            (queries->texts[QUERY_CAPACITY] != NULL || queries->texts[QUERY_USED] != NULL)) {
            reading->figures.nodes = NULL;
        }
    }
}

static bool read_time(const struct reader *reader, nanos started)
{
    const struct sample *timestamp = &reader->samples->timestamp;
    nanos *observed = &reader->reading->figures.observed;
    *observed = started;
    if (reader->settings->timestamp_query == NULL) {
        return true;
    }
    if (timestamp->state != SAMPLE_GOOD) {
        return FAIL(reader->gap, "query timestampQuery %s", faults[timestamp->state]);
    }
    if (timestamp->value < clock_seconds(started)) {
        *observed = MAX(llround(timestamp->value * 1000) * MILLISECOND, 1);
    }
    return true;
}

struct reading *reading_take(const struct poll *poll, const char *cluster,
                             const struct capacity_cluster *written, struct error *gap)
{
    static const struct cluster_samples no_samples;
    const struct cluster_samples *samples = map_get(&poll->clusters, slice_of(cluster));
    struct reader reader = {.settings = poll->settings,
                            .samples = samples != NULL ? samples : &no_samples,
                            .is_scraped = samples != NULL,
                            .gap = gap};
    const struct fact_series *facts = reader.samples->facts;
    if (facts[FACT_EXPORTER_DOWN].count > 0) {
        error_set(gap, "a target or a shard of its kube-state-metrics is down");
        return NULL;
    }
    reader.reading = reading_new();
    if (facts[FACT_ALLOCATABLE].count > 0) {
        reader.facts = node_facts_read(facts, written, &reader.reading->arena);
        note_facts(&reader);
    }
    if (!add_resources(&reader, written) || !read_time(&reader, poll->started)) {
        reading_free(reader.reading);
        return NULL;
    }
    return reader.reading;
}
