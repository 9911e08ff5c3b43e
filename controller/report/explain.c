#include "report/explain.h"

#include "base/table.h"
#include "report/lineup.h"

static bool is_named(const char *wanted, const char *namespace, const char *name)
{
    return strcmp(wanted, strchr(wanted, '/') != NULL ? object_key(namespace, name).text : name) ==
           0;
}

static void add_fact(struct table *table, const char *label, const char *text)
{
    table_add(table, "%s", label);
    table_add(table, "%s", text);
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
        add_fact(table, "Clusters",
                 arena_format(arena, "%s, from %s", clusters_text(location->clusters, arena),
                              source_text(handle, location->source, arena)));
    } else if (handle->subjects.count > 0 && (location->incomplete || location->unreadable ||
                                              decision->reason == REASON_NO_CLUSTER)) {
        add_fact(table, "Clusters",
                 arena_format(arena, "none, from %s", subjects_text(handle, arena)));
    }
    if (location->source == SOURCE_STATUS && handle->record.source > SOURCE_STATUS) {
        add_fact(table, "",
                 arena_format(arena, "cached there from %s",
                              source_text(handle, handle->record.source, arena)));
    }
    if (location->stale) {
        add_fact(table, "", "status.placements is out of date");
    }
}

static void add_ranking(struct table *table, const struct pass *pass, const struct pass_pool *pool,
                        const struct decision *decision)
{
    const struct ranking_row *row = decision->row;
    struct arena *arena = &table->arena;
    if (decide_needs_ranking(decision) && pool->failure != NULL) {
        add_fact(table, "Ranking", pool->failure);
    }
    if (row == NULL) {
        return;
    }
    if (decision->reason != REASON_RANKED && decision->reason != REASON_SMALL_CHANGE) {
        add_fact(table, "Ranking",
                 arena_format(arena, "%s is excluded: %s", row->name,
                              row->reason != NULL ? row->reason : "no reason given"));
        return;
    }
    add_fact(table, "Ranking",
             arena_format(arena, "%s scores %s among %s", row->name, number_format(row->score).text,
                          pass->settings.scope == SCOPE_FLEET
                              ? "the clusters of all pools"
                              : clusters_text(pool->clusters, arena)));
    if (decision->record.step > 0) {
        add_fact(table, "Spread",
                 arena_format(arena, "step %zu on its cluster; each after the first takes off %s",
                              decision->record.step, number_format(pass->settings.spread).text));
    }
    if (pass->settings.pool_bias) {
        add_fact(table, "Pool bias", score_text(pool->pool->score).text);
    }
}

static void add_neighbour(struct table *table, const char *label, const struct place *place,
                          const struct place *neighbour)
{
    const char *name = neighbour->decision->handle->name;
    enum tier tier = line_deciding_tier(&place->entry, &neighbour->entry);
    add_fact(table, label,
             tier == TIER_NONE ? arena_format(&table->arena, "%s, tied in every tier", name)
                               : arena_format(&table->arena, "%s, by tier %d (%s)", name, (int)tier,
                                              line_tier_text(tier)));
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
        add_fact(table, "In line", why_not_in_line(decision->handle, stock->fleet->time));
    } else {
        size_t position = (size_t)(place - line.places) + 1;
        add_fact(table, "In line",
                 arena_format(arena, "%zu of %zu after a pass; %zu now", position, line.count,
                              place->before));
        if (position > 1) {
            add_neighbour(table, "Behind", place, place - 1);
        }
        if (position < line.count) {
            add_neighbour(table, "Ahead of", place, place + 1);
        }
        if (line.next != line.places[0].decision) {
            add_fact(table, "Next claim", lineup_describe(line.next, pool->pool, arena));
        }
    }
    if (line.assumed) {
        add_fact(table, "Assumed", LINEUP_ASSUMPTION);
    }
}

static void explain(struct buf *out, const struct fleet *fleet, const struct pass *pass,
                    const struct pass_pool *pool, const struct decision *decision)
{
    const struct handle *handle = decision->handle;
    struct table table = {.align = "ll"};
    add_fact(&table, "Handle", object_key(handle->namespace, handle->name).text);
    add_fact(&table, "Pool", handle->pool.name != NULL ? handle->pool.name : "none");
    add_location(&table, decision);
    add_ranking(&table, pass, pool, decision);
    add_fact(&table, "Score",
             arena_format(&table.arena, "%s after a pass; %s now", score_text(decision->score).text,
                          score_text(handle->score).text));
    add_fact(&table, "Action",
             arena_format(&table.arena, "%s (%s)", action_name(decision->action),
                          reason_text(decision->reason)));
    struct decision undo = decide_undo(handle);
    if (undo.action == ACTION_PATCH) {
        add_fact(&table, "Undo gives", score_text(undo.score).text);
    }
    if (pool->pool != NULL) {
        struct stock stock = stock_of(fleet, pass, &table.arena);
        add_place(&table, &stock, pool, decision);
    }
    table_finish(&table, out);
}

bool explain_handle(struct buf *out, const struct fleet *fleet, const struct pass *pass,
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
        explain(out, fleet, pass, found_pool, found);
        return true;
    }
    for (size_t i = 0; i < fleet->rejects.count; i++) {
        const struct reject *reject = &fleet->rejects.items[i];
        if (reject->kind == KIND_HANDLE && is_named(handle, reject->namespace, reject->name)) {
            return FAIL(error, "handle %s is malformed: %s", handle, reject->cause);
        }
    }
    return FAIL(error, "there is no handle named %s", handle);
}
