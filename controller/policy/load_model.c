#include "policy/load_model.h"

#include <math.h>

/* The simulator chose these numbers. bench/placement.py judges them on other seeds. */

/* A bind shows in the figures gradually, over one of these times. */
static const nanos lags[LOAD_LAG_COUNT] = {5 * MINUTE, 0, LOAD_LAG_MAX};

/* In points of load. Jitter of half a point can move two clusters 2 points apart. */
#define TOLERANCE 2.05
/* The next handle matters most, and more so while claims are coming. */
#define FIRST_TOLERANCE_WHEN_BUSY 0.5
#define REST_TOLERANCE 2.0
/* Only the peak matters. So a load that is over NEAR_PEAK tolerances below the fullest cluster's
 * counts its differences at FAR_WEIGHT. */
#define NEAR_PEAK 2.0
#define FAR_WEIGHT 0.4

/* A claim of unknown size is taken to need this share of the average cluster. */
#define ESTIMATED_SHARE 0.018
/* That errs high, which suits a burst. A single claim is likelier to be this much of it. */
#define LIGHT_CLAIM 0.4

/* With only scores: their least range, and a claim and the tolerance as shares of the range. */
#define RANGE_MIN 10.0
#define CLAIM_SHARE_OF_RANGE 0.3
#define TOLERANCE_SHARE_OF_RANGE 0.15
/* A run of this many claims counts half; a shorter one less, and a longer one more. */
#define HALF_RUN 8.0
/* Added to each cluster's bound handles, so that a few say little about its size. */
#define PRIOR_HANDLES 5.0

struct annotated_size {
    const char *text;
    struct claim_size claim;
    struct annotated_size *next;
};

struct load_model {
    struct arena *arena;
    const struct ranking_index *ranking;
    struct cluster_load *clusters; /* by position in `ranking`; zeroed if excluded */
    struct claim_size fallback;    /* for a pool with no annotation */
    struct annotated_size *annotated;
    double tolerance;
    double fullest; /* the highest measured load, in percent */
    bool has_binds;
    size_t ranked;  /* clusters */
    size_t settled; /* the sum of theirs */
};

static bool has_figures(const struct cluster_view *cluster)
{
    bool has = false;
    for (size_t i = 0; cluster != NULL && i < cluster->figures.resource_count; i++) {
        has = has || capacity_resource_counts(&cluster->figures.resources[i]);
    }
    return has;
}

/* The fullest ranked cluster that has figures; or NULL. */
static const struct cluster_view *find_fullest(const struct fleet_view *fleet,
                                               const struct ranking_index *ranking)
{
    const struct cluster_view *fullest = NULL;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct cluster_view *cluster = fleet_view_find(fleet, ranking->items[i].row->name);
        if (!ranking->items[i].excluded && has_figures(cluster) &&
            (fullest == NULL ||
             capacity_load(&cluster->figures) > capacity_load(&fullest->figures))) {
            fullest = cluster;
        }
    }
    return fullest;
}

static void start_cluster(struct cluster_load *load, const struct capacity_cluster *figures,
                          const double *reserved, nanos observed)
{
    load->observed = observed;
    load->reserved.cluster = figures;
    for (size_t i = 0; reserved != NULL && i < figures->resource_count; i++) {
        load->reserved.pending[i] = reserved[i];
    }
    for (size_t lag = 0; lag < LOAD_LAG_COUNT; lag++) {
        load->pending[lag] = load->reserved;
    }
}

/* Closed clusters count too, so that closing one moves no other's handles. */
static struct work_size estimate_claim(const struct fleet_view *fleet, struct arena *arena)
{
    struct work_amount *amounts = arena_array(arena, CAPACITY_RESOURCES_MAX, sizeof *amounts);
    double holders[CAPACITY_RESOURCES_MAX] = {0};
    size_t count = 0;
    for (size_t i = 0; i < fleet->count; i++) {
        const struct capacity_cluster *cluster = &fleet->clusters[i].figures;
        for (size_t j = 0; j < cluster->resource_count; j++) {
            const struct capacity_resource *resource = &cluster->resources[j];
            size_t at = 0;
            while (at < count && strcmp(amounts[at].resource, resource->name) != 0) {
                at++;
            }
            if (at < CAPACITY_RESOURCES_MAX && capacity_resource_counts(resource)) {
                count = MAX(count, at + 1);
                amounts[at].resource = resource->name;
                amounts[at].amount += resource->capacity;
                holders[at]++;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        amounts[i].amount *= ESTIMATED_SHARE / holders[i];
    }
    return (struct work_size){amounts, count};
}

/* Whether it adds to the load of some ranked cluster. If not, every claim would look free. */
static bool is_felt(const struct load_model *model, struct work_size size)
{
    for (size_t i = 0; i < model->ranking->count; i++) {
        const struct capacity_cluster *cluster = model->clusters[i].reserved.cluster;
        for (size_t j = 0; cluster != NULL && j < cluster->resource_count; j++) {
            const struct capacity_resource *resource = &cluster->resources[j];
            if (capacity_resource_counts(resource) && work_size_amount(size, resource->name) > 0) {
                return true;
            }
        }
    }
    return false;
}

/* The size in `text`; or the model's fallback, with the reason. */
static struct claim_size read_claim(const struct load_model *model, const char *text,
                                    enum claim_source source)
{
    struct claim_size claim = {.source = source};
    struct error error;
    if (work_size_parse(text, model->arena, &claim.size, &error) &&
        (is_felt(model, claim.size) || FAIL(&error, "no cluster has figures for its resources"))) {
        return claim;
    }
    claim = model->fallback;
    claim.problem = arena_format(
        model->arena, "%s is not used: %s",
        source == CLAIM_FROM_FLAG ? "--claim-size" : "the annotation scoring-proxy/claim-size",
        error.message);
    return claim;
}

static void start_from_figures(struct load_model *model, const struct fleet_view *fleet,
                               const struct cluster_view *fullest, nanos wall)
{
    for (size_t i = 0; i < model->ranking->count; i++) {
        if (model->ranking->items[i].excluded) {
            continue;
        }
        const struct cluster_view *own = fleet_view_find(fleet, model->ranking->items[i].row->name);
        const struct cluster_view *source = has_figures(own) ? own : fullest;
        nanos observed = source->figures.observed;
        model->clusters[i].is_borrowed = source != own;
        start_cluster(&model->clusters[i], &source->figures, source->reserved,
                      observed != 0 ? observed : wall);
    }
    model->fallback =
        (struct claim_size){.size = estimate_claim(fleet, model->arena), .source = CLAIM_ESTIMATED};
    model->tolerance = TOLERANCE;
    model->fullest = 100 * capacity_load(&fullest->figures);
}

static void start_from_scores(struct load_model *model, nanos wall)
{
    double best = -INFINITY;
    double worst = INFINITY;
    for (size_t i = 0; i < model->ranking->count; i++) {
        if (model->ranking->items[i].excluded) {
            continue;
        }
        double score = model->ranking->items[i].row->score;
        best = fmax(best, score);
        worst = fmin(worst, score);
        struct capacity_cluster *figures = arena_alloc(model->arena, sizeof *figures);
        figures->resources = arena_alloc(model->arena, sizeof *figures->resources);
        figures->resources[0] = (struct capacity_resource){
            .name = "points", .capacity = 100, .used = 100 - score, .limit = 100};
        figures->resource_count = 1;
        start_cluster(&model->clusters[i], figures, NULL, wall);
    }
    double range = fmax(best - worst, RANGE_MIN);
    struct work_amount *amount = arena_alloc(model->arena, sizeof *amount);
    *amount = (struct work_amount){"points", CLAIM_SHARE_OF_RANGE * range};
    model->fallback = (struct claim_size){.size = {amount, 1}, .source = CLAIM_FROM_SCORES};
    model->fullest = 100 - worst;
    model->tolerance = fmax(TOLERANCE, TOLERANCE_SHARE_OF_RANGE * range);
}

struct load_model *load_model_new(const struct policy_settings *settings,
                                  const struct fleet_view *fleet,
                                  const struct ranking_index *ranking, nanos wall,
                                  struct arena *arena)
{
    struct load_model *model = arena_alloc(arena, sizeof *model);
    model->arena = arena;
    model->ranking = ranking;
    model->clusters = arena_array(arena, ranking->count, sizeof *model->clusters);
    for (size_t i = 0; i < ranking->count; i++) {
        model->clusters[i].row = ranking->items[i].row;
        model->ranked += ranking->items[i].excluded ? 0 : 1;
    }
    const struct cluster_view *fullest = find_fullest(fleet, ranking);
    if (fullest == NULL) {
        start_from_scores(model, wall);
        return model;
    }
    start_from_figures(model, fleet, fullest, wall);
    if (settings->claim_size != NULL) {
        model->fallback = read_claim(model, settings->claim_size, CLAIM_FROM_FLAG);
    }
    return model;
}

const struct claim_size *load_model_claim(struct load_model *model, const struct pool *pool)
{
    if (pool == NULL || pool->claim_size == NULL || model->fallback.source == CLAIM_FROM_SCORES) {
        return &model->fallback;
    }
    struct annotated_size *known = model->annotated;
    while (known != NULL && strcmp(known->text, pool->claim_size) != 0) {
        known = known->next;
    }
    if (known == NULL) {
        known = arena_alloc(model->arena, sizeof *known);
        *known = (struct annotated_size){pool->claim_size,
                                         read_claim(model, pool->claim_size, CLAIM_FROM_ANNOTATION),
                                         model->annotated};
        model->annotated = known;
    }
    return &known->claim;
}

static struct cluster_load *find_cluster(const struct load_model *model, const char *cluster)
{
    const struct indexed_row *entry = ranking_index_find(model->ranking, cluster);
    return entry != NULL && !entry->excluded ? &model->clusters[entry - model->ranking->items]
                                             : NULL;
}

const struct cluster_load *load_model_find(const struct load_model *model, const char *cluster)
{
    return find_cluster(model, cluster);
}

/* The share of a bind's load that figures measured `age` after it do not show. */
static double unseen_share(nanos age, nanos lag)
{
    /* Kubernetes rounds a bind's time down to the second. */
    return age < SECOND ? 1 : age >= lag ? 0 : 1 - (double)age / (double)lag;
}

static void add_bind(struct load_model *model, struct cluster_load *cluster,
                     const struct pool *pool, nanos bound_at)
{
    nanos age = cluster->observed - bound_at;
    if (age >= LOAD_LAG_MAX) {
        cluster->settled++;
        model->settled++;
        return;
    }
    const struct claim_size *claim = load_model_claim(model, pool);
    for (size_t lag = 0; lag < LOAD_LAG_COUNT; lag++) {
        /* The guess with no lag is the one that counts binds for least. */
        bool is_light = lags[lag] == 0 && claim->source == CLAIM_ESTIMATED;
        double share = unseen_share(age, lags[lag]) * (is_light ? LIGHT_CLAIM : 1);
        projection_add(&cluster->pending[lag], claim->size, share);
        cluster->binds[lag] += share;
    }
    model->has_binds = true;
}

void load_model_add_binds(struct load_model *model, const struct pool *pool,
                          const struct decision *decisions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct handle *handle = decisions[i].handle;
        if (!handle->bound || handle->deleting) {
            continue;
        }
        struct clusters clusters = location_of_bound(handle, model->arena);
        for (size_t j = 0; j < clusters.count; j++) {
            struct cluster_load *cluster = find_cluster(model, clusters.items[j]);
            if (cluster != NULL) {
                add_bind(model, cluster, pool, handle->bound_at);
            }
        }
    }
}

size_t load_model_lags(const struct load_model *model)
{
    return model->has_binds ? LOAD_LAG_COUNT : 1;
}

struct tolerance load_model_tolerance(const struct load_model *model)
{
    return (struct tolerance){.first = model->tolerance *
                                       (model->has_binds ? FIRST_TOLERANCE_WHEN_BUSY : 1),
                              .rest = model->tolerance * REST_TOLERANCE};
}

double load_model_weigh(const struct load_model *model, double load)
{
    double knee = model->fullest - NEAR_PEAK * model->tolerance;
    return load >= knee ? load : knee - FAR_WEIGHT * (knee - load);
}

/*
 * With only scores, a few claims follow the ranking and a long run of them takes turns among the
 * clusters. A cluster that already holds more bound handles than the others is taken to be larger.
 */
static double claims_felt(const struct load_model *model, const struct cluster_load *cluster,
                          double claims)
{
    double average = (double)model->settled / (double)model->ranked;
    double size = ((double)cluster->settled + PRIOR_HANDLES) / (average + PRIOR_HANDLES);
    return claims * claims / (claims + HALF_RUN) / size;
}

double load_model_after(const struct load_model *model, const struct cluster_load *cluster,
                        const struct claim_size *claim, size_t step, size_t lag)
{
    double claims = (double)step;
    if (claim->source == CLAIM_FROM_SCORES) {
        claims = claims_felt(model, cluster, cluster->binds[lag] + claims);
        return 100 * projection_load(&cluster->reserved, claim->size, claims);
    }
    if (claim->source == CLAIM_ESTIMATED && step > 0) {
        claims -= 1 - LIGHT_CLAIM;
    }
    return 100 * projection_load(&cluster->pending[lag], claim->size, claims);
}

struct load_forecast load_model_forecast(const struct load_model *model,
                                         const struct cluster_load *cluster,
                                         const struct claim_size *claim, size_t step, size_t lag)
{
    return (struct load_forecast){
        .claim = claim,
        .is_borrowed = cluster->is_borrowed,
        .measured = 100 * capacity_load(cluster->reserved.cluster),
        .reserved = 100 * projection_load(&cluster->reserved, claim->size, 0),
        .pending = load_model_after(model, cluster, claim, 0, lag),
        .projected = load_model_after(model, cluster, claim, step, lag),
        .binds = cluster->binds[lag],
        .step = step,
    };
}
