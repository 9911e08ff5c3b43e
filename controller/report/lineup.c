#include "report/lineup.h"

#include "base/mem.h"
#include "base/text.h"

/* Any claim matches all of a group equally well, so only its first handle can be the next. */
struct stock_group {
    const struct decision *first, *first_before;
};

static struct line_entry entry_of(const struct decision *decision, struct match match, bool before)
{
    struct score score = before ? decision->handle->score : decision->score;
    return (struct line_entry){decision->handle, match, score.present ? score.value : 0};
}

/* The first in line so far. */
struct leader {
    const struct decision *decision;
    struct line_entry entry;
};

static void challenge(struct leader *leader, const struct decision *decision, struct match match,
                      bool before)
{
    struct line_entry entry = entry_of(decision, match, before);
    if (leader->decision == NULL || line_compare(&entry, &leader->entry) < 0) {
        *leader = (struct leader){decision, entry};
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct handle *a = (*(const struct decision *const *)left)->handle;
    const struct handle *b = (*(const struct decision *const *)right)->handle;
    size_t count = a->resources.count;
    if (count != b->resources.count) {
        return count < b->resources.count ? -1 : 1;
    }
    int order = memcmp(a->resources.items, b->resources.items, count * sizeof(struct resource));
    return order != 0 ? order : strcmp(a->namespace, b->namespace);
}

struct stock stock_of(const struct inventory *inventory, const struct pass *pass,
                      struct arena *arena)
{
    AUTO_FREE const struct decision **all = mem_array(map_count(&inventory->handles), sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            if (line_admits(pool->decisions[j].handle, inventory->time)) {
                all[count++] = &pool->decisions[j];
            }
        }
    }
    mem_sort(all, count, sizeof *all, compare_groups);

    struct stock stock = {inventory, arena_array(arena, count, sizeof *stock.groups), 0};
    for (size_t i = 0; i < count;) {
        struct leader after = {0};
        struct leader before = {0};
        for (size_t start = i; i < count && compare_groups(&all[start], &all[i]) == 0; i++) {
            challenge(&after, all[i], (struct match){0}, false);
            challenge(&before, all[i], (struct match){0}, true);
        }
        stock.groups[stock.count++] = (struct stock_group){after.decision, before.decision};
    }
    return stock;
}

/* Each Poolboy serves one namespace. */
static void find_next(struct lineup *line, const struct stock *stock, const char *namespace,
                      struct resources wanted)
{
    struct leader after = {0};
    struct leader before = {0};
    for (size_t i = 0; i < stock->count; i++) {
        const struct stock_group *group = &stock->groups[i];
        const struct handle *handle = group->first->handle;
        struct match match = match_resources(handle->resources, wanted, &stock->inventory->catalog);
        line->assumed = line->assumed || match.assumed;
        if (!match.refused && text_equal(handle->namespace, namespace)) {
            challenge(&after, group->first, match, false);
            challenge(&before, group->first_before, match, true);
        }
    }
    line->next = after.decision;
    line->next_before = before.decision;
}

struct lineup lineup_of(const struct stock *stock, const struct pass_pool *pool,
                        struct arena *arena)
{
    const struct inventory *inventory = stock->inventory;
    struct resources wanted = inventory_pool_resources(inventory, pool->pool);
    struct lineup line = {.places = arena_array(arena, pool->count, sizeof *line.places)};
    for (size_t i = 0; i < pool->count; i++) {
        const struct decision *decision = &pool->decisions[i];
        struct match match =
            match_resources(decision->handle->resources, wanted, &inventory->catalog);
        if (line_admits(decision->handle, inventory->time) && !match.refused) {
            line.places[line.count++] =
                (struct place){.entry = entry_of(decision, match, true), .decision = decision};
        }
    }
    mem_sort(line.places, line.count, sizeof *line.places, line_compare);
    line.next_before = line.count > 0 ? line.places[0].decision : NULL;
    for (size_t i = 0; i < line.count; i++) {
        struct place *place = &line.places[i];
        place->before = i + 1;
        place->entry = entry_of(place->decision, place->entry.match, false);
    }
    mem_sort(line.places, line.count, sizeof *line.places, line_compare);
    line.next = line.count > 0 ? line.places[0].decision : NULL;
    /* If we cannot tell what the pool makes, we cannot tell which other handles match it. */
    if (wanted.count > 0) {
        find_next(&line, stock, pool->pool->namespace, wanted);
    }
    return line;
}

const struct place *lineup_find(const struct lineup *line, const struct decision *decision)
{
    for (size_t i = 0; i < line->count; i++) {
        if (line->places[i].decision == decision) {
            return &line->places[i];
        }
    }
    return NULL;
}

const char *lineup_describe(const struct decision *decision, const struct pool *pool,
                            struct arena *arena)
{
    const struct handle *handle = decision->handle;
    const char *text = handle->name;
    if (handle->pool.name == NULL) {
        text = arena_format(arena, "%s (in no pool)", text);
    } else if (!text_equal(handle->pool.name, pool->name)) {
        text = arena_format(arena, "%s (of pool %s)", text, handle->pool.name);
    }
    struct clusters clusters = decision->location.clusters;
    return clusters.count > 0
               ? arena_format(arena, "%s on %s", text, clusters_text(clusters, "-", arena))
               : text;
}

const char *forecast_remark(const struct load_forecast *forecast)
{
    if (forecast->is_promoted) {
        return "first, so that the pool does not fill up with this cluster";
    }
    return forecast->is_past_limit ? "past a limit, so after all that are within theirs" : NULL;
}
