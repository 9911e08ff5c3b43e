#include "report/explain.h"

#include "base/table.h"
#include "policy/load_model.h"
#include "report/lineup.h"

static bool is_named(const char *wanted, const char *namespace, const char *name)
{
    return strcmp(wanted, strchr(wanted, '/') != NULL ? object_key(namespace, name).text : name) ==
           0;
}

static PRINTF_LIKE(3, 4) void add_fact(struct table *table, const char *label, const char *format,
                                       ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    table_add(table, "%s", label);
    table_add(table, "%s", buf_text(&text));
}

static const char *subjects_text(const struct handle *handle, struct arena *arena)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < handle->subjects.count; i++) {
        const struct reference *subject = &handle->subjects.items[i];
        buf_printf(&text, "%s%s/%s", i > 0 ? ", " : "", subject->namespace, subject->name);
    }
    return arena_format(arena, "AnarchySubject %s", buf_text(&text));
}

static const char *source_text(const struct handle *handle, enum placement_source source,
                               struct arena *arena)
{
    if (source == SOURCE_SUBJECTS) {
        return subjects_text(handle, arena);
    }
    return source == SOURCE_STATUS ? "status.placements" : "status.summary.provision_data";
}

static void add_location(struct table *table, const struct decision *decision)
{
    const struct location *location = &decision->location;
    const struct handle *handle = decision->handle;
    struct arena *arena = &table->arena;
    if (location->source != SOURCE_NONE) {
        add_fact(table, "Clusters", "%s, from %s", clusters_text(location->clusters, "-", arena),
                 source_text(handle, location->source, arena));
    } else if (handle->subjects.count > 0 && (location->incomplete || location->unreadable ||
                                              decision->reason == REASON_NO_CLUSTER)) {
        add_fact(table, "Clusters", "none, from %s", subjects_text(handle, arena));
    }
    if (location->source == SOURCE_STATUS && handle->record.source > SOURCE_STATUS) {
        add_fact(table, "", "cached there from %s",
                 source_text(handle, handle->record.source, arena));
    }
    if (location->stale) {
        add_fact(table, "", "status.placements is out of date");
    }
}

static const char *claim_text(const struct claim_size *claim, struct arena *arena)
{
    static const char *const sources[] = {
        [CLAIM_FROM_ANNOTATION] = "from the pool's annotation",
        [CLAIM_FROM_FLAG] = "from --claim-size",
        [CLAIM_ESTIMATED] = "estimated",
        [CLAIM_FROM_SCORES] = "estimated from the range of the scores",
    };
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < claim->size.count; i++) {
        const struct work_amount *item = &claim->size.items[i];
        bool in_gibibytes = item->amount >= (double)(1024 * MIB);
        buf_printf(&text, "%s=%.4g%s, ", item->resource,
                   in_gibibytes ? item->amount / (double)(1024 * MIB) : item->amount,
                   in_gibibytes ? "Gi" : "");
    }
    return arena_format(arena, "%s%s", buf_text(&text), sources[claim->source]);
}

static void add_term(struct table *table, const char *label, char sign, double load,
                     const char *meaning)
{
    add_fact(table, label, "%c %6.2f  %s", sign, load, meaning);
}

/* The sum behind a handle's place in line under --policy balanced. */
static void add_forecast(struct table *table, const char *cluster,
                         const struct load_forecast *forecast)
{
    struct arena *arena = &table->arena;
    add_fact(table, "Claim size", "%s", claim_text(forecast->claim, arena));
    if (forecast->claim->problem != NULL) {
        add_fact(table, "", "%s", forecast->claim->problem);
    }
    const char *start = NULL;
    if (forecast->claim->source == CLAIM_FROM_SCORES) {
        start = "estimated from the score, since no cluster has figures";
    } else if (forecast->cluster->is_borrowed) {
        start = arena_format(
            arena, "percent in use on the fullest cluster, since %s has no figures", cluster);
    } else {
        start = arena_format(arena, "percent of %s is in use", cluster);
    }
    const struct cluster_load *load = forecast->cluster;
    struct projection figures = {.cluster = load->reserved.cluster};
    double measured = 100 * projection_load(&figures, forecast->claim->size, 0);
    double reserved = 100 * projection_load(&load->reserved, forecast->claim->size, 0);
    double pending = load_after(load, forecast->claim, 0);
    add_term(table, "Load", ' ', measured, start);
    if (reserved > measured) {
        add_term(table, "", '+', reserved - measured, "reserved by Place");
    }
    add_term(table, "", '+', pending - reserved,
             arena_format(arena, "for binds that do not show yet: %.3g", load->binds));
    add_term(table, "", '+', forecast->projected - pending,
             arena_format(arena, "for this handle, and %zu ahead of it on %s", forecast->step - 1,
                          cluster));
    add_term(table, "", '=', forecast->projected, "once it is bound; the lowest goes first");
    if (forecast_remark(forecast) != NULL) {
        add_fact(table, "But", "%s", forecast_remark(forecast));
    }
}

static void add_ranking(struct table *table, const struct pass *pass, const struct pass_pool *pool,
                        const struct decision *decision)
{
    const struct ranking_row *row = decision->row;
    struct arena *arena = &table->arena;
    if (decide_needs_ranking(decision) && pool->failure != NULL) {
        add_fact(table, "Ranking", "%s", pool->failure);
    }
    if (row == NULL) {
        return;
    }
    if (!decision_is_ranked(decision)) {
        add_fact(table, "Ranking", "%s is excluded: %s", row->name,
                 row->reason != NULL ? row->reason : "no reason given");
        return;
    }
    const char *set = pass->settings.scope == SCOPE_FLEET
                          ? "the clusters of all pools"
                          : clusters_text(pool->clusters, "-", arena);
    add_fact(table, "Ranking", "%s scores %s among %s", row->name, number_format(row->score).text,
             decision->forecast != NULL ? "the whole fleet" : set);
    if (decision->forecast != NULL) {
        add_forecast(table, row->name, decision->forecast);
    }
    if (pass->settings.pool_bias) {
        add_fact(table, "Pool bias", "%s", score_text(pool->pool->score).text);
    }
}

static void add_neighbour(struct table *table, const char *label, const struct place *place,
                          const struct place *neighbour)
{
    const char *name = neighbour->decision->handle->name;
    enum tier tier = line_deciding_tier(&place->entry, &neighbour->entry);
    if (tier == TIER_NONE) {
        add_fact(table, label, "%s, tied in every tier", name);
    } else {
        add_fact(table, label, "%s, by tier %d (%s)", name, (int)tier, line_tier_text(tier));
    }
}

static const char *why_not_in_line(const struct handle *handle, nanos now)
{
    if (line_admits(handle, now)) {
        return "no; it does not match a claim for what its pool makes";
    }
    return line_admits(handle, INT64_MIN)
               ? "no; Poolboy would not bind it so near its lifespan's end"
               : "no; Poolboy would not bind it";
}

static void add_place(struct table *table, const struct stock *stock, const struct pass_pool *pool,
                      const struct decision *decision)
{
    struct arena *arena = &table->arena;
    struct lineup line = lineup_of(stock, pool, arena);
    const struct place *place = lineup_find(&line, decision);
    if (place == NULL) {
        add_fact(table, "In line", "%s", why_not_in_line(decision->handle, stock->inventory->time));
    } else {
        size_t position = (size_t)(place - line.places) + 1;
        add_fact(table, "In line", "%zu of %zu after a pass; %zu now", position, line.count,
                 place->before);
        if (position > 1) {
            add_neighbour(table, "Behind", place, place - 1);
        }
        if (position < line.count) {
            add_neighbour(table, "Ahead of", place, place + 1);
        }
        if (line.next != line.places[0].decision) {
            add_fact(table, "Next claim", "%s", lineup_describe(line.next, pool->pool, arena));
        }
    }
    if (line.assumed) {
        add_fact(table, "Assumed", LINEUP_ASSUMPTION);
    }
}

/* A bound handle is never written, so it still holds the score that it was bound with. */
static void add_bind(struct table *table, const struct decision *decision)
{
    const struct handle *handle = decision->handle;
    struct arena *arena = &table->arena;
    add_fact(table, "Claim", "%s",
             handle->claim.name != NULL
                 ? object_key(handle->claim.namespace, handle->claim.name).text
                 : "unnamed");
    add_fact(table, "Clusters", "%s", clusters_text(decision->bound_on, "unknown", arena));
    bool is_ours = handle->record.state == RECORD_PRESENT && handle->score.present &&
                   score_equal(handle->score, handle->record.score);
    add_fact(table, "Score", "%s when it was bound%s", score_text(handle->score).text,
             is_ours || !handle->score.present ? "" : ", not set by us");
}

static void explain(struct buf *out, const struct inventory *inventory, const struct pass *pass,
                    const struct pass_pool *pool, const struct decision *decision)
{
    const struct handle *handle = decision->handle;
    struct table table = {.align = "ll"};
    add_fact(&table, "Handle", "%s", handle->key);
    add_fact(&table, "Pool", "%s", handle->pool.name != NULL ? handle->pool.name : "none");
    if (handle->bound) {
        add_bind(&table, decision);
    } else {
        add_location(&table, decision);
        add_ranking(&table, pass, pool, decision);
        add_fact(&table, "Score", "%s after a pass; %s now", score_text(decision->score).text,
                 score_text(handle->score).text);
    }
    add_fact(&table, "Action", "%s (%s)", action_name(decision->action),
             reason_text(decision->reason));
    struct decision undo = decide_undo(handle);
    if (undo.action == ACTION_PATCH) {
        add_fact(&table, "Undo gives", "%s", score_text(undo.score).text);
    }
    if (pool->pool != NULL) {
        struct stock stock = stock_of(inventory, pass, &table.arena);
        add_place(&table, &stock, pool, decision);
    }
    table_finish(&table, out);
}

bool explain_handle(struct buf *out, const struct inventory *inventory, const struct pass *pass,
                    const char *handle, struct error *error)
{
    const struct pass_pool *found_pool = NULL;
    const struct decision *found = NULL;
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            const struct handle *candidate = pool->decisions[j].handle;
            if (!is_named(handle, candidate->namespace, candidate->name)) {
                continue;
            }
            if (found != NULL) {
                return FAIL(error, "both %s and %s have a handle named %s; give NAMESPACE/NAME",
                            found->handle->namespace, candidate->namespace, handle);
            }
            found_pool = pool;
            found = &pool->decisions[j];
        }
    }
    if (found != NULL) {
        explain(out, inventory, pass, found_pool, found);
        return true;
    }
    for (size_t i = 0; i < inventory->rejects.count; i++) {
        const struct reject *reject = &inventory->rejects.items[i];
        if (reject->kind == KIND_HANDLE && is_named(handle, reject->namespace, reject->name)) {
            return FAIL(error, "handle %s is malformed: %s", handle, reject->cause);
        }
    }
    return FAIL(error, "there is no handle named %s", handle);
}
