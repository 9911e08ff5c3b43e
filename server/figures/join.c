#include "figures/join.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "figures/measurements.h"
#include "load/nodes.h"

struct join {
    const struct join_inputs *inputs;
    const struct prometheus_settings *hub; /* or NULL */
    struct arena *arena;
    struct figures figures;
    /* The main servers are the hub; or with no hub, all of them. */
    bool is_main_down;
    bool can_serve; /* some server has answered, or stored figures are within maxAge */
    /* Some cluster's figures have expired only because no poll has come in time. */
    bool is_overdue, is_overdue_on_main;
};

static void survey_servers(struct join *join)
{
    const struct capacity_file *file = join->inputs->file;
    /* One cluster's own server is no outage, unless that is the only cluster. */
    join->is_main_down = join->hub != NULL || file->server_count > 1 || file->count == 1;
    join->can_serve = file->server_count == 0;
    for (size_t i = 0; i < file->server_count; i++) {
        const struct prometheus_settings *settings = file->servers[i];
        const struct server_status *server = &join->inputs->servers[i];
        /* A server that is slow has not failed yet, but must count as down before figures expire.
         */
        nanos patience = MIN(2 * settings->interval, (settings->interval + settings->max_age) / 2);
        bool is_up =
            server->state == SERVER_ANSWERING && join->inputs->wall - server->answered <= patience;
        join->is_main_down &= !is_up || (join->hub != NULL && settings != join->hub);
        join->can_serve |= server->answered != 0;
        join->figures.failing_servers += server->state == SERVER_FAILING ? 1 : 0;
    }
}

/* The first cause stands. */
static void exclude(struct capacity_cluster *cluster, enum capacity_exclusion cause,
                    const char *reason)
{
    if (cluster->exclusion == CAPACITY_ELIGIBLE) {
        cluster->exclusion = cause;
        cluster->reason = reason;
    }
}

/* The file's figures come before Prometheus's. */
static struct capacity_resource fill(struct capacity_resource resource,
                                     const struct capacity_cluster *figures,
                                     const struct capacity_cluster *raise)
{
    const struct capacity_resource *found = capacity_find_resource(figures, resource.name);
    const struct capacity_resource *partial = capacity_find_resource(raise, resource.name);
    if (found == NULL) {
        return resource;
    }
    double used = found->used;
    if (partial != NULL) {
        /* Lost series take some of the capacity with them, so the share counts, too. */
        double scale = partial->capacity > 0 ? fmax(found->capacity / partial->capacity, 1) : 1;
        used = fmax(used, partial->used * scale);
    }
    resource.capacity = isnan(resource.capacity) ? found->capacity : resource.capacity;
    resource.queued = isnan(resource.used) ? found->queued : 0;
    resource.used = isnan(resource.used) ? used : resource.used;
    return resource;
}

/* Fills what the file leaves out. Says whether the cluster's load depends on Prometheus. */
static bool fill_resources(struct capacity_cluster *cluster, const struct capacity_cluster *written,
                           const struct verdict *verdict, struct arena *arena)
{
    const struct nodes *nodes = verdict->figures->nodes;
    cluster->resources = arena_array(arena, CAPACITY_RESOURCES_MAX, sizeof *cluster->resources);
    cluster->resource_count = 0;
    bool is_live = false;
    bool has_written_load = false;
    for (size_t i = 0; i < written->resource_count; i++) {
        const struct capacity_resource *given = &written->resources[i];
        struct capacity_resource resource = fill(*given, verdict->figures, verdict->raise);
        bool is_essential = capacity_is_essential(resource.name);
        bool is_written = !isnan(given->capacity) && !isnan(given->used);
        has_written_load |= is_written;
        is_live |= !is_written && (is_essential || resource.capacity > 0);
        bool is_known = !isnan(resource.capacity) || !isnan(resource.used);
        bool has_any =
            resource.capacity > 0 || resource.used > 0 || !isnan(given->capacity) ||
            (nodes != NULL && nodes_find_resource(nodes, resource.name) < nodes->resource_count);
        if (is_essential ? is_known : has_any) {
            cluster->resources[cluster->resource_count++] = resource;
        }
    }
    return is_live || !has_written_load;
}

/* Adds what only the presets know. Nodes tell nothing about a use that is written in the file. */
static void add_facts(struct capacity_cluster *cluster, const struct capacity_cluster *written,
                      const struct verdict *verdict, struct arena *arena)
{
    const struct capacity_cluster *figures = verdict->figures;
    bool has_written_use = false;
    for (size_t i = 0; i < figures->resource_count; i++) {
        const char *name = figures->resources[i].name;
        const struct capacity_resource *given = capacity_find_resource(written, name);
        if (given != NULL) {
            has_written_use |= capacity_is_essential(name) && !isnan(given->used);
        } else if (cluster->resource_count < CAPACITY_RESOURCES_MAX) {
            struct capacity_resource device = capacity_unmeasured(arena_text(arena, name));
            device.is_optional = true;
            cluster->resources[cluster->resource_count++] = fill(device, figures, verdict->raise);
        }
    }
    /* A resource begins with its name. */
    mem_sort(cluster->resources, cluster->resource_count, sizeof *cluster->resources,
             text_compare_pointers);
    cluster->observed = figures->observed;
    cluster->nodes = has_written_use ? NULL : nodes_copy(figures->nodes, arena);
    cluster->lacks = name_list_copy(figures->lacks, arena);
}

static void apply_trust(struct join *join, struct capacity_cluster *cluster, enum trust trust,
                        const struct evidence *evidence, const struct prometheus_settings *settings)
{
    struct arena *arena = join->arena;
    const char *cause = evidence->gap != NULL ? evidence->gap : "Prometheus is not answering";
    bool is_on_main = join->hub == NULL || settings == join->hub;
    cluster->is_in_outage =
        join->is_main_down && is_on_main && cluster->exclusion != CAPACITY_MAINTENANCE;
    switch (trust) {
    case TRUST_CURRENT:
        break;
    case TRUST_HELD:
        cluster->doubt = arena_format(arena, "held at its last whole figures: %s", evidence->doubt);
        break;
    case TRUST_PARTIAL:
        cluster->doubt = arena_text(arena, evidence->doubt);
        break;
    case TRUST_STALE:
        cluster->doubt = arena_format(arena, "no current figures: %s", cause);
        cluster->is_stale = true;
        break;
    case TRUST_EXPIRED:
        join->is_overdue |= evidence->gap == NULL;
        join->is_overdue_on_main |= evidence->gap == NULL && is_on_main;
        exclude(cluster, CAPACITY_NO_FIGURES,
                cluster->observed == 0
                    ? arena_format(arena, "no figures: %s", cause)
                    : arena_format(arena, "figures are older than %s: %s",
                                   units_format_duration(settings->max_age).text, cause));
        return;
    }
    join->can_serve = true;
    join->figures.next_change =
        MIN(join->figures.next_change, cluster->observed + settings->max_age);
}

static void check_room(struct capacity_cluster *cluster, struct arena *arena)
{
    bool has_load = false;
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const struct capacity_resource *resource = &cluster->resources[i];
        if (resource->is_optional) {
            continue;
        }
        has_load = has_load || capacity_resource_counts(resource);
        if (resource->capacity == 0 && capacity_is_essential(resource->name)) {
            exclude(cluster, CAPACITY_NONE_LEFT,
                    arena_format(arena, "no capacity left: %s is 0", resource->name));
        } else if (capacity_is_essential(resource->name) && !capacity_resource_counts(resource)) {
            exclude(cluster, CAPACITY_NO_FIGURES,
                    arena_format(arena, "no figures: its %s has not been measured yet",
                                 resource->name));
        } else if (resource->capacity > 0 &&
                   resource->used > resource->capacity * CAPACITY_OVERCOMMIT_MAX) {
            exclude(cluster, CAPACITY_NONE_LEFT,
                    arena_format(arena, "%s.used is over %d times the capacity; check the units",
                                 resource->name, CAPACITY_OVERCOMMIT_MAX));
        }
    }
    if (!has_load) {
        exclude(cluster, CAPACITY_NO_FIGURES,
                "no figures: no resource has both a use and a capacity above 0");
    }
}

static void join_cluster(struct join *join, const char *name, const struct capacity_entry *entry)
{
    static const struct measurement none;
    const struct join_inputs *inputs = join->inputs;
    const struct measurement *measurement =
        map_get(&inputs->measurements->clusters, slice_of(name));
    measurement = measurement != NULL ? measurement : &none;
    struct capacity *capacity = &join->figures.capacity;
    struct capacity_cluster *cluster = &capacity->clusters[capacity->count++];
    *cluster = entry->cluster;
    cluster->name = name;
    cluster->observed = inputs->modified;
    if (entry->prometheus != NULL) {
        const struct evidence *evidence = &measurement->evidence;
        struct verdict verdict = trust_judge(evidence, entry->prometheus->max_age, inputs->wall);
        cluster->is_live = fill_resources(cluster, &entry->cluster, &verdict, join->arena);
        if (cluster->is_live) {
            add_facts(cluster, &entry->cluster, &verdict, join->arena);
            apply_trust(join, cluster, verdict.trust, evidence, entry->prometheus);
        }
    }
    check_room(cluster, join->arena);
    join->figures.lacks_hub &= !measurement->is_from_hub;
}

static void find_outage(struct join *join)
{
    const struct join_inputs *inputs = join->inputs;
    struct figures *figures = &join->figures;
    /* Stored figures lack nodes, so a new process waits even if it has those. */
    bool wants_poll = figures->lacks_hub || join->is_overdue || inputs->may_be_blind;
    figures->is_waiting = wants_poll && inputs->may_wait;
    if (figures->is_waiting) {
        figures->outage = "waiting for Prometheus's first answer";
    } else if (join->is_main_down && (figures->lacks_hub || join->is_overdue_on_main)) {
        const struct server_status *first = &inputs->servers[0];
        figures->outage =
            arena_format(join->arena, "%s: %s", inputs->file->servers[0]->name,
                         first->state == SERVER_FAILING ? first->trouble : "no answer in time");
    }
    figures->is_blind = inputs->may_be_blind && (figures->is_waiting || !join->can_serve);
}

static void describe_servers(const struct join *join, struct buf *problem)
{
    const struct join_inputs *inputs = join->inputs;
    size_t troubled = 0;
    for (size_t i = 0; i < inputs->file->server_count; i++) {
        const char *trouble = inputs->servers[i].trouble;
        if (trouble != NULL && troubled++ == 0) {
            buf_printf(problem, "; %s: %s", inputs->file->servers[i]->name, trouble);
        }
    }
    if (troubled > 1) {
        buf_printf(problem, " (and trouble with %zu more servers)", troubled - 1);
    } else if (troubled == 0 && join->figures.outage != NULL && !join->figures.is_waiting) {
        buf_printf(problem, "; %s", join->figures.outage);
    }
}

/* An old file is counted, but is no problem: figures that are kept by hand stay in use. */
static void describe_clusters(struct join *join, struct buf *problem)
{
    struct figures *figures = &join->figures;
    size_t missing = 0;
    for (size_t i = 0; i < figures->capacity.count; i++) {
        const struct capacity_cluster *cluster = &figures->capacity.clusters[i];
        bool is_eligible = cluster->exclusion == CAPACITY_ELIGIBLE;
        bool is_old = join->inputs->wall - cluster->observed >= CAPACITY_FIGURES_OLD;
        figures->old_clusters += is_eligible && !cluster->is_live && is_old ? 1 : 0;
        if (cluster->exclusion == CAPACITY_NO_FIGURES && missing++ == 0) {
            buf_printf(problem, "; cluster %s: %s", cluster->name, cluster->reason);
        }
    }
    figures->old_clusters += missing;
    if (missing > 1) {
        buf_printf(problem, " (and %zu more with old figures or none)", missing - 1);
    } else if (figures->capacity.count == 0 && problem->len == 0) {
        buf_add_text(problem, "; Prometheus has only clusters that ignoreClusters leaves out");
    }
}

struct figures figures_join(const struct join_inputs *inputs, struct arena *arena)
{
    const struct capacity_file *file = inputs->file;
    const struct map *measured = &inputs->measurements->clusters;
    bool is_file_old = inputs->wall - inputs->modified >= CAPACITY_FIGURES_OLD;
    struct join join = {.inputs = inputs, .hub = file->unlisted.prometheus, .arena = arena};
    join.figures = (struct figures){.lacks_hub = join.hub != NULL,
                                    .next_change = (is_file_old ? inputs->wall : inputs->modified) +
                                                   CAPACITY_FIGURES_OLD,
                                    .is_file_rejected = inputs->rejection != NULL};
    survey_servers(&join);

    struct capacity *capacity = &join.figures.capacity;
    capacity->clusters =
        arena_array(arena, file->count + map_count(measured), sizeof *capacity->clusters);
    for (size_t i = 0; i < file->count; i++) {
        join_cluster(&join, file->entries[i].cluster.name, &file->entries[i]);
    }
    MAP_EACH (cursor, measured) {
        if (capacity_file_find(file, cursor.key) == NULL) {
            join_cluster(&join, arena_text(arena, cursor.key), &file->unlisted);
        }
    }
    /* A cluster begins with its name. */
    mem_sort(capacity->clusters, capacity->count, sizeof *capacity->clusters,
             text_compare_pointers);

    find_outage(&join);
    /* Each problem has a separator before it. */
    AUTO_BUF struct buf problem = {0};
    if (inputs->rejection != NULL) {
        buf_printf(&problem,
                   "; the capacity file was rejected, so its last good version is in use: %s",
                   inputs->rejection);
    }
    describe_servers(&join, &problem);
    if (!join.figures.is_waiting) {
        describe_clusters(&join, &problem);
    }
    join.figures.problem = problem.len > 0 ? arena_text(arena, buf_text(&problem) + 2) : NULL;
    return join.figures;
}

bool figures_can_rank(const struct figures *figures, const char *cluster)
{
    if (figures->outage == NULL) {
        return true;
    }
    const struct capacity_cluster *known = capacity_find(&figures->capacity, cluster);
    return !figures->is_waiting && !(known != NULL ? known->is_in_outage : figures->lacks_hub);
}
