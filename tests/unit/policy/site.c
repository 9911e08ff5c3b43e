#include "site.h"

#include "base/mem.h"
#include "base/number.h"
#include "ranking/candidate.h"

static cJSON *parse_quoted(const char *format, va_list args) PRINTF_LIKE(1, 0);
static cJSON *parse_quoted(const char *format, va_list args)
{
    AUTO_BUF struct buf text = {0};
    buf_vprintf(&text, format, args);
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '\'') {
            text.data[i] = '"';
        }
    }
    struct error error;
    cJSON *json = json_parse(buf_slice(&text), NULL, &error);
    if (json == NULL) {
        fail_msg("%s: %s", buf_text(&text), error.message);
    }
    return json;
}

cJSON *site_json(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cJSON *json = parse_quoted(format, args);
    va_end(args);
    return json;
}

/* RFC 7386. */
static void merge(cJSON *target, const cJSON *patch)
{
    JSON_EACH (change, patch) {
        cJSON *old = cJSON_GetObjectItemCaseSensitive(target, change->string);
        if (!cJSON_IsObject(change) || !cJSON_IsObject(old)) {
            cJSON_DeleteItemFromObjectCaseSensitive(target, change->string);
            old = NULL;
        }
        if (cJSON_IsObject(change)) {
            merge(old != NULL ? old : cJSON_AddObjectToObject(target, change->string), change);
        } else if (!cJSON_IsNull(change)) {
            cJSON_AddItemToObject(target, change->string, cJSON_Duplicate(change, true));
        }
    }
}

static void write_object(struct site *site, const char *name, const cJSON *patch)
{
    cJSON *object = cJSON_GetObjectItemCaseSensitive(site->objects, name);
    require(object != NULL);
    AUTO_JSON cJSON *spec = cJSON_Duplicate(json_get(object, "spec"), true);
    merge(object, patch);
    if (!cJSON_Compare(spec, json_get(object, "spec"), true)) {
        double generation = 0;
        json_number(object, "metadata.generation", &generation);
        AUTO_JSON cJSON *next = site_json("{'metadata':{'generation':%.0f}}", generation + 1);
        merge(object, next);
    }
}

void site_patch(struct site *site, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_JSON cJSON *patch = parse_quoted(format, args);
    va_end(args);
    write_object(site, name, patch);
}

static void create(struct site *site, enum object_kind kind, const char *name)
{
    cJSON_DeleteItemFromObjectCaseSensitive(site->objects, name);
    nanos created = (nanos)json_count(site->objects) * SECOND;
    cJSON_AddItemToObject(site->objects, name,
                          site_json("{'kind':%d,'spec':{},'metadata':{'namespace':'ns','name':'%s',"
                                    "'generation':1,'creationTimestamp':'%s'}}",
                                    (int)kind, name, clock_format(created, 0).text));
}

struct site site_new(void)
{
    struct site site = {
        .objects = cJSON_CreateObject(), .settings.min_change = 5, .crash_after = NO_CRASH};
    site.now = site.observed = 100 * HOUR;
    site_pool(&site, "lab");
    return site;
}

static void forget_pass(struct site *site)
{
    pass_free(&site->pass);
    inventory_free(&site->inventory);
    buf_free(&site->asked);
    site->writes = site->spec_writes = 0;
}

void site_free(struct site *site)
{
    forget_pass(site);
    cJSON_Delete(site->objects);
}

void site_pool(struct site *site, const char *name)
{
    create(site, KIND_POOL, name);
}

/* Sets a list in the status, with each of `names` between `before` and `after`. */
static void set_list(struct site *site, const char *handle, const char *field, const char *names,
                     const char *before, const char *after)
{
    AUTO_BUF struct buf list = {0};
    for (struct slice rest = slice_of(names); rest.len > 0;) {
        struct slice name = slice_split(&rest, ',');
        buf_printf(&list, "%s%.*s%s%s", before, SLICE_ARGS(name), after, rest.len > 0 ? "," : "");
    }
    site_patch(site, handle, "{'status':{'%s':[%s]}}", field, buf_text(&list));
}

void site_handle(struct site *site, const char *name, const char *clusters)
{
    create(site, KIND_HANDLE, name);
    site_patch(site, name,
               "{'spec':{'resourcePool':{'name':'lab'}},'status':{'healthy':true,'ready':true}}");
    if (clusters != NULL) {
        set_list(site, name, "placements", clusters, "{'clusterName':'", "'}");
    }
}

void site_subject(struct site *site, const char *name, const char *job_vars)
{
    create(site, KIND_SUBJECT, name);
    site_patch(site, name, "{'spec':{'vars':{'job_vars':%s}}}", job_vars);
}

void site_run(struct site *site, const char *handle, const char *subjects)
{
    set_list(site, handle, "resources", subjects, "{'reference':{'kind':'AnarchySubject','name':'",
             "'}}");
}

void site_bind(struct site *site, const char *name)
{
    site_patch(site, name,
               "{'spec':{'resourceClaim':{'name':'claim'}},'metadata':{'managedFields':"
               "[{'time':'%s','fieldsV1':{'f:spec':{'f:resourceClaim':{}}}}]}}",
               clock_format(site->now, 0).text);
}

static void read_objects(struct site *site)
{
    forget_pass(site);
    JSON_EACH (object, site->objects) {
        double kind = 0;
        require(json_number(object, "kind", &kind));
        inventory_add(&site->inventory, (enum object_kind)(int)kind, object);
    }
}

const struct ranking *site_rank(struct clusters clusters, const char *scores, struct arena *arena)
{
    struct ranking *ranking = arena_alloc(arena, sizeof *ranking);
    ranking->ranked.items = arena_array(arena, clusters.count, sizeof(struct ranking_row));
    ranking->excluded.items = arena_array(arena, clusters.count, sizeof(struct ranking_row));
    for (size_t i = 0; i < clusters.count; i++) {
        struct slice value = {0};
        for (struct slice rest = slice_of(scores); rest.len > 0 && value.len == 0;) {
            struct slice entry = slice_split(&rest, ' ');
            struct slice name = slice_split(&entry, '=');
            value = slice_is(name, clusters.items[i]) || slice_is(name, "*") ? entry : value;
        }
        struct ranking_row row = {.name = clusters.items[i], .has_score = value.len > 0};
        if (value.len == 0) {
            ranking->excluded.items[ranking->excluded.count++] = row;
        } else if (number_parse(arena_copy(arena, value), &row.score)) {
            ranking->ranked.items[ranking->ranked.count++] = row;
        }
    }
    return ranking;
}

static void write_decision(struct site *site, const struct decision *decision)
{
    struct patches patches = patches_of(decision);
    for (size_t i = 0; i < patches.count && site->writes < site->crash_after; i++) {
        AUTO_BUF struct buf fields = {0};
        bool is_status = patches.items[i] == PATCH_STATUS;
        AUTO_JSON cJSON *patch =
            is_status ? patch_of_status(decision) : patch_of_spec(decision->score);
        json_write(&fields, patch);
        site_patch(site, decision->handle->name, "{'%s':%s}", is_status ? "status" : "spec",
                   buf_text(&fields));
        site->writes++;
        site->spec_writes += is_status ? 0 : 1;
    }
}

static struct set_answer answer(void *context, struct clusters set)
{
    struct site *site = context;
    assert_in_range(set.count, 1, CANDIDATES_MAX);
    for (size_t i = 0; i < set.count; i++) {
        buf_printf(&site->asked, "%s%c", set.items[i], i + 1 < set.count ? ',' : '|');
    }
    return (struct set_answer){
        .ranking = site->scores != NULL ? site_rank(set, site->scores, &site->pass.arena) : NULL};
}

static struct fleet_view read_view(const struct site *site, struct arena *arena)
{
    struct slice rest = slice_of(site->view);
    struct fleet_view view = {.clusters = arena_array(arena, rest.len, sizeof *view.clusters),
                              .scored_at = site->observed};
    while (rest.len > 0) {
        struct slice entry = slice_split(&rest, ' ');
        struct cluster_view *cluster = &view.clusters[view.count++];
        cluster->name = arena_copy(arena, slice_split(&entry, '='));
        struct slice score = slice_split(&entry, ':');
        cluster->is_drained = slice_is(score, "drained");
        cluster->is_closed = cluster->is_drained || slice_is(score, "closed");
        cluster->has_score = number_parse(arena_copy(arena, score), &cluster->score);
        struct capacity_resource *resources = arena_array(arena, 2, sizeof *resources);
        cluster->figures =
            (struct capacity_cluster){.resources = resources, .observed = site->observed};
        for (size_t i = 0; i < 2 && entry.len > 0; i++) {
            struct slice figures = slice_split(&entry, '+');
            struct capacity_resource *next = &resources[cluster->figures.resource_count++];
            *next = (struct capacity_resource){.name = i == 0 ? "cpu" : "gpu",
                                               .limit = CAPACITY_NO_LIMIT};
            require(number_parse(arena_copy(arena, slice_split(&figures, '/')), &next->used));
            require(number_parse(arena_copy(arena, slice_split(&figures, '<')), &next->capacity));
            require(figures.len == 0 || number_parse(arena_copy(arena, figures), &next->limit));
        }
    }
    fleet_view_sort(&view);
    return view;
}

size_t site_pass(struct site *site, const char *scores)
{
    read_objects(site);
    site->pass = (struct pass){.settings = site->settings, .resync = !site->between_resyncs};
    site->pass.fleet = read_view(site, &site->pass.arena);
    site->pass.wall = site->now;
    inventory_fill_pass(&site->inventory, &site->pass);
    site->scores = scores;
    site->pass.rank = answer;
    site->pass.context = site;
    pass_decide(&site->pass);
    for (size_t i = 0; i < site->pass.pools.count; i++) {
        for (size_t j = 0; j < site->pass.pools.items[i].count; j++) {
            write_decision(site, &site->pass.pools.items[i].decisions[j]);
        }
    }
    return site->writes;
}

size_t site_undo(struct site *site)
{
    read_objects(site);
    MAP_EACH (entry, &site->inventory.handles) {
        struct decision decision = decide_undo(entry.value);
        write_decision(site, &decision);
    }
    return site->writes;
}

double site_score(const struct site *site, const char *name)
{
    double score = NO_SCORE;
    require(json_get(site->objects, name) != NULL);
    json_number(json_get(site->objects, name), "spec.preferenceScore", &score);
    return score;
}

const struct decision *site_decision(const struct site *site, const char *name)
{
    const struct decision *found = NULL;
    for (size_t i = 0; i < site->pass.pools.count; i++) {
        const struct pass_pool *pool = &site->pass.pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            found =
                strcmp(pool->decisions[j].handle->name, name) == 0 ? &pool->decisions[j] : found;
        }
    }
    require(found != NULL);
    return found;
}

void site_expect(const struct site *site, const char *name, const char *path, const char *json)
{
    AUTO_JSON cJSON *expected = site_json("%s", json);
    const cJSON *actual = json_at(json_get(site->objects, name), path);
    if (actual != NULL ? !cJSON_Compare(actual, expected, true) : !cJSON_IsNull(expected)) {
        AUTO_BUF struct buf text = {0};
        json_write(&text, json_get(site->objects, name));
        fail_msg("%s is not %s in %s", path, json, buf_text(&text));
    }
}

void site_expect_score(const struct site *site, const char *name, double score, int line)
{
    if (site_score(site, name) != score) {
        fail_msg("line %d: %s has %.17g, not %.17g", line, name, site_score(site, name), score);
    }
}
