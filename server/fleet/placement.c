#include "fleet/placement.h"

#include <assert.h>
#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "fleet/report.h"

#define SMALLEST_AMOUNT 0.0005 /* that rounds to a millicore */

/* A cluster that is being judged. */
struct option {
    struct placement_row row;
    struct room_fit fit;
    nanos moment;         /* of `fit`, if that is when a booking starts */
    bool is_booked;       /* the request's booking has seats here */
    bool is_stale;        /* its figures were missing from the last poll */
    size_t label_matches; /* of the preferred labels */
    double copies;        /* for most_copies, and otherwise 0 */
    size_t taken;         /* of the count. The row describes the next one */
};

struct judge {
    const struct placement_inputs *inputs;
    const struct placement_request *request;
    struct promise work;
    struct arena *arena;
    bool is_in_doubt;
};

nanos placement_end(const struct placement_request *request, nanos now)
{
    nanos hold = placement_hold(request);
    nanos end = (request->start != 0 ? request->start : now) + MAX(hold, request->lifetime);
    if (request->lifetime != 0 || request->start != 0) {
        return MAX(end, request->booking_end);
    }
    /* By default a seat ends with its booking, or it could be refused for the next one's sake. */
    return MAX(end, request->booking != NULL ? request->booking_end : now + PLACE_LIFETIME_DEFAULT);
}

static void free_timeline(void *timeline)
{
    timeline_free(timeline);
    free(timeline);
}

void placement_cache_clear(struct placement_cache *cache)
{
    map_free(&cache->clusters, free_timeline);
}

static struct timeline *find_timeline(const struct placement_inputs *inputs,
                                      const struct fleet_cluster *cluster,
                                      struct timeline_inputs *known)
{
    *known = (struct timeline_inputs){
        cluster->figures, inputs->promised(inputs->context, cluster->name), inputs->now};
    return map_get_or_add(&inputs->cache->clusters, slice_of(cluster->name),
                          sizeof(struct timeline));
}

static struct judge make_judge(const struct placement_inputs *inputs,
                               const struct placement_request *request, const char *id,
                               struct arena *arena)
{
    struct promise work = {.id = id,
                           .size = request->size,
                           .count = MAX(request->count, 1),
                           .parts = request->parts,
                           .tolerations = request->tolerations,
                           .start = request->start,
                           .end = placement_end(request, inputs->now)};
    return (struct judge){inputs, request, work, arena, false};
}

static const char *const *find_name(struct name_list sorted, const char *name)
{
    return sorted.count > 0
               ? bsearch(&name, sorted.items, sorted.count, sizeof name, text_compare_pointers)
               : NULL;
}

static size_t count_on(struct cluster_counts counts, const char *cluster)
{
    for (size_t i = 0; i < counts.count; i++) {
        if (strcmp(counts.items[i].cluster, cluster) == 0) {
            return counts.items[i].count;
        }
    }
    return 0;
}

static bool has_label(const struct capacity_cluster *figures, const struct capacity_label *label)
{
    const char *value = capacity_find_label(figures, label->name);
    return value != NULL && strcmp(value, label->value) == 0;
}

static const struct capacity_label *find_missing_label(const struct capacity_cluster *figures,
                                                       struct label_list required)
{
    for (size_t i = 0; i < required.count; i++) {
        if (!has_label(figures, &required.items[i])) {
            return &required.items[i];
        }
    }
    return NULL;
}

bool placement_allows(const struct placement_request *request, const struct fleet_cluster *cluster)
{
    return (request->candidates.count == 0 || find_name(request->candidates, cluster->name)) &&
           find_name(request->exclude, cluster->name) == NULL &&
           (cluster->figures == NULL || !find_missing_label(cluster->figures, request->required));
}

/* A cluster with no node for ordinary work may still have some for work that tolerates them. */
static bool has_only_other_nodes(const struct capacity_cluster *figures)
{
    return figures != NULL && figures->nodes != NULL && figures->exclusion == CAPACITY_NONE_LEFT;
}

static bool is_excluded(const struct fleet_cluster *cluster, nanos start)
{
    if (cluster->drain != NULL) {
        return cluster->drain->until == 0 || cluster->drain->until > start;
    }
    return cluster->eligibility == FLEET_EXCLUDED &&
           !(has_only_other_nodes(cluster->figures) &&
             strcmp(cluster->reason, cluster->figures->reason) == 0);
}

/* Why the cluster is out whatever the work's size; or NULL. */
static const char *why_closed(struct judge *judge, const struct fleet_cluster *cluster)
{
    const struct capacity_cluster *figures = cluster->figures;
    if (find_name(judge->request->exclude, cluster->name) != NULL) {
        return "the request excludes it";
    }
    if (is_excluded(cluster, judge->work.start)) {
        return cluster->reason;
    }
    if (figures == NULL) {
        return "the capacity file gives no size for it";
    }
    const struct capacity_label *missing = find_missing_label(figures, judge->request->required);
    if (missing != NULL) {
        return arena_format(judge->arena, "it lacks the label %s=%s", missing->name,
                            missing->value);
    }
    if (figures->exclusion != CAPACITY_ELIGIBLE && !has_only_other_nodes(figures)) {
        judge->is_in_doubt |=
            judge->inputs->table->has_outage && figures->exclusion == CAPACITY_NO_FIGURES;
        return figures->reason;
    }
    if (cluster->eligibility == FLEET_UNRANKED) {
        judge->is_in_doubt = true;
        return "the scheduler has not ranked it";
    }
    return NULL;
}

static const char *why_over_limit(struct projection_fit fit, struct arena *arena)
{
    /* Rounded up, so that it never reads as equal to the limit. */
    long percent = lround(ceil(MIN(100 * fit.load, 1e9) - 1e-9));
    /* Printing a double for each cluster is slow, and most limits are whole. */
    if (fit.limit == floor(fit.limit)) {
        return arena_format(arena, "%s would reach %ld%%, over its limit of %ld%%", fit.resource,
                            percent, lround(fit.limit));
    }
    return arena_format(arena, "%s would reach %ld%%, over its limit of %g%%", fit.resource,
                        percent, fit.limit);
}

static const char *why_no_room(const struct room_fit *fit, const struct capacity_cluster *figures,
                               size_t parts, struct arena *arena)
{
    if (fit->totals.verdict == PROJECTION_OVER_LIMIT) {
        return why_over_limit(fit->totals, arena);
    }
    if (fit->slots == 0 && has_only_other_nodes(figures)) {
        return figures->reason;
    }
    if (fit->totals.verdict == PROJECTION_LACKS) {
        return arena_format(arena, "it has no %s, or no figures for it", fit->totals.resource);
    }
    if (fit->slots < 1) {
        return "no node that the work may use has a free pod slot";
    }
    return parts > 1 ? "its nodes do not have room for all of the parts"
                     : "no node has room for the work";
}

static const char *at_moment(const char *reason, nanos moment, struct arena *arena)
{
    return moment == 0 ? reason
                       : arena_format(arena, "%s, with what is booked for %s", reason,
                                      clock_format(moment, 0).text);
}

/* Sets the option's fit, and its reason if none of the work fits. */
static void judge_cluster(struct judge *judge, const struct fleet_cluster *cluster,
                          struct option *option)
{
    option->row.cluster = cluster->name;
    option->row.reason = why_closed(judge, cluster);
    if (option->row.reason != NULL) {
        return;
    }
    struct timeline_inputs known;
    struct timeline *timeline = find_timeline(judge->inputs, cluster, &known);
    bool counts_all = judge->request->strategy == PLACEMENT_MOST_COPIES;
    option->fit =
        timeline_fit(timeline, &known, &judge->work, counts_all, &option->moment, judge->arena);
    if (option->fit.copies < 1) {
        const char *why =
            why_no_room(&option->fit, cluster->figures, judge->work.parts, judge->arena);
        option->row.reason = at_moment(why, option->moment, judge->arena);
    }
}

/* Has the row describe the next one of the work that the cluster would take. */
static void look_ahead(struct option *option, const struct placement_request *request)
{
    const struct room_fit *fit = &option->fit;
    double taken = (double)option->taken;
    if (request->pool != NULL) {
        double waiting = (double)count_on(request->waiting, option->row.cluster);
        option->row.load = projection_refill_load(&fit->all, request->claim, waiting + taken);
    } else {
        option->row.load = projection_load(&fit->all, request->size, taken + 1);
    }
    option->row.fits_node = isinf(fit->node_copies)    ? PLACEMENT_NODES_UNKNOWN
                            : fit->node_copies > taken ? PLACEMENT_FITS_NODE
                                                       : PLACEMENT_FITS_NO_NODE;
    if (request->strategy == PLACEMENT_MOST_COPIES) {
        /* What counts only in the order is on no node, so it is taken off the end. */
        double unsure = fit->totals.copies - projection_fit(&fit->all, request->size).copies;
        option->copies = MIN(fit->copies, fit->node_copies) - unsure - taken;
    }
}

/* Without this, many small pools would all refill on the emptiest cluster, and later flood it. */
static void add_other_pools(struct option *option, const struct report *report, const char *own)
{
    const struct report_pool *own_pool = map_get(&report->pools, slice_of(own));
    const struct report_waiting *waiting = map_get(&report->waiting, slice_of(option->row.cluster));
    for (; waiting != NULL; waiting = waiting->next) {
        if (waiting->pool != own_pool) {
            projection_add(&option->fit.all, waiting->pool->claim, (double)waiting->count);
        }
    }
}

static void weigh(struct option *option, const struct fleet_cluster *cluster,
                  const struct placement_request *request)
{
    option->is_booked = count_on(request->seats, cluster->name) > 0;
    option->is_stale = cluster->figures->is_stale;
    for (size_t i = 0; i < request->preferred.count; i++) {
        option->label_matches += has_label(cluster->figures, &request->preferred.items[i]) ? 1 : 0;
    }
    if (request->reports != NULL) {
        MAP_EACH (entry, request->reports) {
            add_other_pools(option, entry.value, request->pool);
        }
    }
    look_ahead(option, request);
}

static int compare_options(const void *left, const void *right)
{
    const struct option *a = *(struct option *const *)left;
    const struct option *b = *(struct option *const *)right;
    if ((a->row.reason == NULL) != (b->row.reason == NULL)) {
        return a->row.reason == NULL ? -1 : 1;
    }
    if (a->is_booked != b->is_booked) {
        return a->is_booked ? -1 : 1;
    }
    if (a->is_stale != b->is_stale) {
        return a->is_stale ? 1 : -1;
    }
    bool is_split = a->row.fits_node == PLACEMENT_FITS_NO_NODE;
    if (is_split != (b->row.fits_node == PLACEMENT_FITS_NO_NODE)) {
        return is_split ? 1 : -1;
    }
    if (a->label_matches != b->label_matches) {
        return a->label_matches > b->label_matches ? -1 : 1;
    }
    if (a->copies != b->copies) {
        return a->copies > b->copies ? -1 : 1;
    }
    if (a->row.load != b->row.load) {
        return a->row.load < b->row.load ? -1 : 1;
    }
    return strcmp(a->row.cluster, b->row.cluster);
}

/* Gives each one of the count to the cluster that is then best. They must all fit. */
static void deal(struct placement *placement, struct option **options, const struct judge *judge)
{
    for (size_t dealt = 0; dealt < judge->work.count; dealt++) {
        struct option **best = NULL;
        for (struct option **next = options; next < options + placement->fitting; next++) {
            if ((double)(*next)->taken < (*next)->fit.copies &&
                (best == NULL || compare_options(next, best) < 0)) {
                best = next;
            }
        }
        assert(best != NULL);
        placement->fits_node = MAX(placement->fits_node, (*best)->row.fits_node);
        (*best)->taken++;
        look_ahead(*best, judge->request);
    }
    struct cluster_count *seats =
        arena_array(judge->arena, MIN(placement->fitting, judge->work.count), sizeof *seats);
    placement->seats.items = seats;
    for (size_t i = 0; i < placement->fitting; i++) {
        if (options[i]->taken > 0) {
            seats[placement->seats.count++] =
                (struct cluster_count){options[i]->row.cluster, options[i]->taken};
        }
    }
}

/* A seat that has to move is taken from where most are left. */
static const char *choose_seat(struct cluster_counts seats, const struct option *chosen)
{
    const struct cluster_count *most = NULL;
    for (size_t i = 0; !chosen->is_booked && i < seats.count; i++) {
        most = most == NULL || seats.items[i].count > most->count ? &seats.items[i] : most;
    }
    return most != NULL ? most->cluster : chosen->row.cluster;
}

/* Fills `options` with one for each cluster that the request could mean, and counts them. */
static size_t judge_fleet(struct judge *judge, struct option **options)
{
    const struct fleet_table *table = judge->inputs->table;
    struct name_list named = judge->request->candidates;
    bool *is_known = arena_array(judge->arena, named.count, sizeof *is_known);
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++) {
        const char *const *candidate = find_name(named, table->clusters[i].name);
        if (candidate != NULL) {
            is_known[candidate - named.items] = true;
        } else if (named.count > 0) {
            continue;
        }
        struct option *option = options[count++] = arena_alloc(judge->arena, sizeof *option);
        judge_cluster(judge, &table->clusters[i], option);
        if (option->row.reason == NULL) {
            weigh(option, &table->clusters[i], judge->request);
        }
    }
    for (size_t i = 0; i < named.count; i++) {
        if (!is_known[i]) {
            struct option *option = options[count++] = arena_alloc(judge->arena, sizeof *option);
            option->row.cluster = named.items[i];
            option->row.reason = "the proxy does not know it";
        }
    }
    return count;
}

struct placement placement_decide(const struct placement_inputs *inputs,
                                  const struct placement_request *request, struct arena *arena)
{
    struct judge judge = make_judge(inputs, request, request->booking, arena);
    struct option **options =
        arena_array(arena, inputs->table->count + request->candidates.count, sizeof(void *));
    struct placement placement = {.count = judge_fleet(&judge, options)};
    placement.is_in_doubt = judge.is_in_doubt;
    mem_sort(options, placement.count, sizeof(void *), compare_options);

    placement.rows = arena_array(arena, placement.count, sizeof *placement.rows);
    double most = 0;
    for (size_t i = 0; i < placement.count; i++) {
        placement.rows[i] = options[i]->row;
        placement.fitting += options[i]->row.reason == NULL ? 1 : 0;
        most += options[i]->fit.copies;
    }
    if (most >= (double)judge.work.count) {
        deal(&placement, options, &judge);
        placement.seat_from = choose_seat(request->seats, options[0]);
        return placement;
    }
    placement.most = (size_t)most;
    for (size_t i = 0; i < placement.fitting; i++) {
        const char *why = arena_format(arena, "it has room for %.0f", options[i]->fit.copies);
        placement.rows[i].reason = at_moment(why, options[i]->moment, arena);
    }
    placement.fitting = 0;
    return placement;
}

static const char *why_unfit(struct judge *judge, struct cluster_count seats)
{
    const struct fleet_table *table = judge->inputs->table;
    const struct fleet_cluster *cluster = fleet_table_find(table, seats.cluster);
    if (cluster == NULL) {
        return table->has_outage
                   ? NULL
                   : arena_format(judge->arena, "%s has left the fleet", seats.cluster);
    }
    struct option option = {0};
    judge->work.count = seats.count;
    judge->is_in_doubt = false;
    judge_cluster(judge, cluster, &option);
    if (judge->is_in_doubt || option.fit.copies >= (double)seats.count) {
        return NULL;
    }
    if (option.row.reason != NULL) {
        return arena_format(judge->arena, "%s: %s", cluster->name, option.row.reason);
    }
    const char *why = arena_format(judge->arena, "%s has room for %.0f of its %zu seats",
                                   cluster->name, option.fit.copies, seats.count);
    return at_moment(why, option.moment, judge->arena);
}

const char *placement_why_unfit(const struct placement_inputs *inputs,
                                const struct placement_request *request, const char *id,
                                struct cluster_counts seats, nanos end, struct arena *arena)
{
    struct judge judge = make_judge(inputs, request, id, arena);
    judge.work.end = end;
    const char *why = NULL;
    for (size_t i = 0; why == NULL && i < seats.count; i++) {
        why = why_unfit(&judge, seats.items[i]);
    }
    return why;
}

const char *placement_why_not_longer(const struct placement_inputs *inputs,
                                     const struct placement_request *request, const char *id,
                                     struct cluster_counts seats, nanos old_end, nanos new_end,
                                     struct arena *arena)
{
    struct judge judge = make_judge(inputs, request, id, arena);
    judge.work.start = old_end;
    judge.work.end = new_end;
    const char *why = NULL;
    for (size_t i = 0; why == NULL && new_end > old_end && i < seats.count; i++) {
        struct promise_list promised = inputs->promised(inputs->context, seats.items[i].cluster);
        if (timeline_meets_booking(promised, &judge.work)) {
            why = why_unfit(&judge, seats.items[i]);
        }
    }
    return why;
}

struct placement_room placement_room_of(const struct placement_inputs *inputs,
                                        const struct fleet_cluster *cluster, struct arena *arena)
{
    static const struct placement_request anything = {.parts = 1, .lifetime = 1, .hold = 1};
    struct judge judge = make_judge(inputs, &anything, NULL, arena);
    struct option option = {0};
    judge_cluster(&judge, cluster, &option);
    if (option.row.reason != NULL) {
        return (struct placement_room){.refusal = option.row.reason};
    }
    struct timeline_inputs known;
    struct timeline *timeline = find_timeline(inputs, cluster, &known);
    struct work_size largest = room_largest(timeline_room(timeline, &known), arena);
    for (size_t i = 0; i < largest.count; i++) {
        if (largest.items[i].amount < SMALLEST_AMOUNT) {
            return (struct placement_room){
                .refusal = arena_format(arena, "it has no %s to spare", largest.items[i].resource)};
        }
    }
    return (struct placement_room){.largest = largest};
}
