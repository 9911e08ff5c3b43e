#include "report/plan.h"

#include <math.h>

#include "base/escape.h"
#include "base/mem.h"
#include "base/table.h"
#include "model/record.h"
#include "policy/outlook.h"
#include "report/lineup.h"

#define BOLD "1"
#define DIM "2"
#define GREEN "32"

/* Adds text that may be anyone's. */
static void add_line(struct buf *out, const char *text)
{
    escape_terminal(out, slice_of(text));
    buf_add_char(out, '\n');
}

static void add_header(struct table *table, bool color)
{
    static const char *const titles[] = {"LINE",    "WAS",   "HANDLE", "CLUSTERS",
                                         "CURRENT", "SCORE", "ACTION", "REASON"};
    for (size_t i = 0; i < ARRAY_LEN(titles); i++) {
        table_add(table, "%s", titles[i]);
        table_style(table, color ? BOLD : NULL);
    }
}

static void add_decision(struct table *table, const struct decision *decision, bool color)
{
    const char *style = decision->action == ACTION_PATCH ? GREEN : DIM;
    table_add(table, "%s", decision->handle->name);
    table_add(table, "%s", clusters_text(decision->location.clusters, "-", &table->arena));
    table_add(table, "%s", score_text(decision->handle->score).text);
    table_add(table, "%s", score_text(decision->score).text);
    table_add(table, "%s", action_name(decision->action));
    table_style(table, color ? style : NULL);
    if (decision->forecast != NULL) {
        const char *remark = forecast_remark(decision->forecast);
        table_add(table, "%s; load would be %.1f%s%s", reason_text(decision->reason),
                  decision->forecast->projected, remark != NULL ? "; " : "",
                  remark != NULL ? remark : "");
    } else {
        table_add(table, "%s", reason_text(decision->reason));
    }
}

static void add_next_claim(struct buf *out, const struct lineup *line, const struct pool *pool,
                           struct arena *arena)
{
    if (line->next == NULL) {
        buf_add_text(out, "  No handle matches the next claim, so Poolboy would make one.\n");
    } else {
        const char *before = line->next == line->next_before
                                 ? "as before"
                                 : arena_format(arena, "in place of %s",
                                                lineup_describe(line->next_before, pool, arena));
        add_line(out, arena_format(arena, "  The next claim gets %s, %s.",
                                   lineup_describe(line->next, pool, arena), before));
    }
    if (line->assumed) {
        buf_add_text(out, "  Assumed: " LINEUP_ASSUMPTION ".\n");
    }
}

static void add_handles(struct buf *out, const struct pass_pool *pool, const struct lineup *line,
                        bool color)
{
    AUTO_FREE bool *in_line = mem_array(pool->count, sizeof *in_line);
    struct table table = {.align = "rrllrrll", .indent = "  "};
    add_header(&table, color);
    for (size_t i = 0; i < line->count; i++) {
        table_add(&table, "%zu", i + 1);
        table_add(&table, "%zu", line->places[i].before);
        add_decision(&table, line->places[i].decision, color);
        in_line[line->places[i].decision - pool->decisions] = true;
    }
    for (size_t i = 0; i < pool->count; i++) {
        if (!in_line[i]) {
            table_add(&table, "-");
            table_add(&table, "-");
            add_decision(&table, &pool->decisions[i], color);
        }
    }
    table_finish(&table, out);
}

static void add_warnings(struct buf *out, const struct pass_pool *pool, struct arena *arena)
{
    bool has_patch = false;
    const char *problem = NULL;
    for (size_t i = 0; i < pool->count; i++) {
        const struct decision *decision = &pool->decisions[i];
        has_patch = has_patch || decision->action == ACTION_PATCH;
        problem = decision->forecast != NULL ? decision->forecast->claim->problem : problem;
    }
    if (pool->failure != NULL) {
        buf_printf(out, "  No %sscore changes: %s.\n", has_patch ? "other " : "", pool->failure);
    }
    if (problem != NULL) {
        add_line(out, arena_format(arena, "  Warning: %s.", problem));
    }
}

static void add_pool(struct buf *out, const struct stock *stock, const struct pass_pool *pool,
                     const struct pool_outlook *outlook, bool color)
{
    AUTO_ARENA struct arena arena = {0};
    add_line(out, arena_format(&arena, "Pool %s/%s", pool->pool->namespace, pool->pool->name));
    add_warnings(out, pool, &arena);
    struct lineup line = lineup_of(stock, pool, &arena);
    if (pool->count > 0) {
        add_handles(out, pool, &line, color);
    } else {
        buf_add_text(out, "  It has no handles.\n");
    }
    add_next_claim(out, &line, pool->pool, &arena);
    if (outlook->exposure != NULL) {
        add_line(out,
                 arena_format(&arena, "  Warning: %s.", outlook_exposure_text(outlook, &arena)));
    }
    buf_add_char(out, '\n');
}

void plan_table(struct buf *out, const struct inventory *inventory, const struct pass *pass,
                bool color)
{
    AUTO_ARENA struct arena arena = {0};
    struct stock stock = stock_of(inventory, pass, &arena);
    const struct pool_outlook *outlook = outlook_of(pass, &arena).pools;
    size_t actions[ACTION_PATCH + 1] = {0};
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        if (pool->pool != NULL) {
            add_pool(out, &stock, pool, outlook++, color);
        } else {
            buf_printf(out, "Handles in no known pool: %zu\n\n", pool->count);
        }
        for (size_t j = 0; j < pool->count; j++) {
            actions[pool->decisions[j].action]++;
        }
    }
    for (size_t i = 0; i < inventory->rejects.count; i++) {
        const struct reject *reject = &inventory->rejects.items[i];
        add_line(out, arena_format(&arena, "Malformed %s %s/%s: %s", object_kind_name(reject->kind),
                                   reject->namespace, reject->name, reject->cause));
        actions[ACTION_SKIP] += reject->kind == KIND_HANDLE ? 1 : 0;
    }
    buf_printf(out, "%zu to patch, %zu to keep, %zu to skip.\n", actions[ACTION_PATCH],
               actions[ACTION_KEEP], actions[ACTION_SKIP]);
}

static void add_row(cJSON *rows, const struct decision *decision, const char *reason)
{
    const struct handle *handle = decision->handle;
    cJSON *row = json_add_object(rows);
    cJSON_AddStringToObject(row, "namespace", handle->namespace);
    cJSON_AddStringToObject(row, "name", handle->name);
    cJSON_AddItemToObject(row, "pool",
                          handle->pool.name != NULL ? cJSON_CreateString(handle->pool.name)
                                                    : cJSON_CreateNull());
    cJSON *clusters = cJSON_AddArrayToObject(row, "clusters");
    for (size_t i = 0; i < decision->location.clusters.count; i++) {
        cJSON_AddItemToArray(clusters, cJSON_CreateString(decision->location.clusters.items[i]));
    }
    cJSON_AddItemToObject(row, "current", score_json(handle->score));
    cJSON_AddItemToObject(row, "score", score_json(decision->score));
    cJSON_AddStringToObject(row, "action", action_name(decision->action));
    cJSON_AddStringToObject(row, "reason", reason);
    if (decision->forecast != NULL) {
        cJSON_AddNumberToObject(row, "projectedLoad",
                                round(decision->forecast->projected * 100) / 100);
    }
}

static void add_exposure(cJSON *row, const struct holding *holding)
{
    cJSON *exposure = cJSON_AddObjectToObject(row, "exposure");
    cJSON_AddStringToObject(exposure, "cluster", holding->cluster);
    cJSON_AddStringToObject(exposure, "resource", holding->strain.resource);
    cJSON_AddNumberToObject(exposure, "load", round(holding->strain.load * 100) / 100);
    cJSON_AddNumberToObject(exposure, "limit", holding->strain.limit);
    cJSON_AddNumberToObject(exposure, "handles", (double)holding->count);
    cJSON_AddNumberToObject(exposure, "excessHandles", (double)holding->excess);
}

static void add_pool_rows(cJSON *rows, const struct inventory *inventory, const struct pass *pass)
{
    AUTO_ARENA struct arena arena = {0};
    struct stock stock = stock_of(inventory, pass, &arena);
    struct outlook outlook = outlook_of(pass, &arena);
    for (size_t i = 0; i < pass->pools.count && pass->pools.items[i].pool != NULL; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        struct lineup line = lineup_of(&stock, pool, &arena);
        cJSON *row = json_add_object(rows);
        cJSON_AddStringToObject(row, "namespace", pool->pool->namespace);
        cJSON_AddStringToObject(row, "name", pool->pool->name);
        cJSON_AddItemToObject(row, "next",
                              line.next != NULL ? cJSON_CreateString(line.next->handle->name)
                                                : cJSON_CreateNull());
        if (line.assumed) {
            cJSON_AddStringToObject(row, "assumed", LINEUP_ASSUMPTION);
        }
        if (outlook.pools[i].exposure != NULL) {
            add_exposure(row, outlook.pools[i].exposure);
        }
    }
}

void plan_json(struct buf *out, const struct inventory *inventory, const struct pass *pass)
{
    AUTO_JSON cJSON *plan = cJSON_CreateObject();
    cJSON *rows = cJSON_AddArrayToObject(plan, "handles");
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            add_row(rows, &pool->decisions[j], reason_text(pool->decisions[j].reason));
        }
    }
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < inventory->rejects.count; i++) {
        const struct reject *reject = &inventory->rejects.items[i];
        if (reject->kind == KIND_HANDLE) {
            struct handle handle = {.namespace = reject->namespace, .name = reject->name};
            add_row(rows, &(struct decision){.handle = &handle, .action = ACTION_SKIP},
                    arena_format(&arena, "malformed: %s", reject->cause));
        }
    }
    add_pool_rows(cJSON_AddArrayToObject(plan, "pools"), inventory, pass);
    json_write_pretty(out, plan);
}
