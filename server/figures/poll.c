#include "figures/poll.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"

#define WORDS_MAX 240
#define QUERIES_MAX (1 + FACT_COUNT * FACT_SOURCES_MAX + CAPACITY_RESOURCES_MAX * QUERY_KIND_COUNT)

/* Only a cluster that has nodes needs the other facts. */
static bool lacks_fact(const struct cluster_samples *samples, enum fact fact)
{
    return samples->facts[fact].count == 0 &&
           (fact == FACT_ALLOCATABLE || samples->facts[FACT_ALLOCATABLE].count > 0);
}

/* A source costs nothing while every cluster has a better one. */
static bool is_fact_needed(const struct poll *poll, enum fact fact)
{
    MAP_EACH (cursor, &poll->clusters) {
        if (lacks_fact(cursor.value, fact)) {
            return true;
        }
    }
    return fact == FACT_ALLOCATABLE;
}

static void skip_needless_queries(struct poll *poll)
{
    while (poll->query->subject == SUBJECT_FACT &&
           !is_fact_needed(poll, (enum fact)poll->query->group)) {
        poll->query++;
    }
}

/*
 * The timestamp query goes first, so that a scrape during the poll makes the figures seem older
 * than they are, never newer. Then come the sources of each fact, and the kinds of each resource.
 */
struct poll poll_start(const struct prometheus_settings *settings, nanos wall)
{
    struct poll poll = {.settings = settings, .started = wall};
    struct poll_query *end = arena_array(&poll.arena, QUERIES_MAX + 1, sizeof *end);
    poll.query = end;
    if (settings->timestamp_query != NULL) {
        *end++ = (struct poll_query){.name = "timestampQuery", .text = settings->timestamp_query};
    }
    for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
        const struct fact_sources *sources = &settings->facts[fact];
        const char *name = arena_format(&poll.arena, "nodes.%s", fact_names[fact]);
        for (size_t i = 0; i < sources->count; i++) {
            *end++ = (struct poll_query){name, sources->items[i].text, SUBJECT_FACT, fact, i};
        }
    }
    for (size_t r = 0; r < settings->resource_count; r++) {
        const struct resource_queries *own = &settings->resources[r];
        for (enum query_kind kind = 0; kind < QUERY_KIND_COUNT; kind++) {
            if (own->texts[kind] != NULL) {
                *end++ = (struct poll_query){
                    arena_format(&poll.arena, "%s.%s", own->resource, query_kind_names[kind]),
                    own->texts[kind], SUBJECT_RESOURCE, r, kind};
            }
        }
    }
    skip_needless_queries(&poll);
    return poll;
}

void poll_free(struct poll *poll)
{
    map_free(&poll->clusters, free);
    map_free(&poll->warned, NULL);
    arena_free(&poll->arena);
    *poll = (struct poll){0};
}

/* The cluster that a series is about, or NULL if it is none of this server's. */
static const char *cluster_of(const struct prometheus_settings *settings, const char *label)
{
    if (settings->cluster == NULL) {
        return label != NULL && strlen(label) <= CANDIDATE_NAME_MAX ? label : NULL;
    }
    return label == NULL || text_equal(label, settings->cluster) ? settings->cluster : NULL;
}

static int compare_series(const void *left, const void *right)
{
    const struct query_series *a = left;
    const struct query_series *b = right;
    int order = text_compare(a->cluster, b->cluster);
    order = order != 0 ? order : text_compare(a->node, b->node);
    order = order != 0 ? order : text_compare(a->shape, b->shape);
    return order != 0 ? order : text_compare(a->name, b->name);
}

double fact_amount(struct fact_series series, const char *resource)
{
    for (size_t i = 0; i < series.count; i++) {
        const struct query_series *at = &series.items[i];
        if (at->name != NULL && work_same_resource(at->name, resource) && !isnan(at->value)) {
            return at->value;
        }
    }
    return NAN;
}

/* Takes all that the answer has for one cluster. */
static void add_series(struct poll_query at, struct cluster_samples *samples,
                       const struct query_series *series, size_t count)
{
    if (at.subject == SUBJECT_FACT) {
        struct fact_series found = {series, count, at.member};
        bool needs_both = at.group == FACT_ALLOCATABLE || at.group == FACT_REQUESTED;
        if (lacks_fact(samples, (enum fact)at.group) &&
            (!needs_both || !isnan(fact_amount(found, "cpu") + fact_amount(found, "memory")))) {
            samples->facts[at.group] = found;
        }
        return;
    }
    struct sample *sample =
        at.subject == SUBJECT_TIME ? &samples->timestamp : &samples->resources[at.group][at.member];
    sample->value = series->value;
    sample->state = count > 1              ? SAMPLE_REPEATED
                    : isnan(series->value) ? SAMPLE_NOT_AN_AMOUNT
                                           : SAMPLE_GOOD;
}

static bool wrong_label(const struct prometheus_settings *settings, const char *label,
                        struct error *error)
{
    if (settings->cluster != NULL) {
        return FAIL(error,
                    "its series have %s=\"%.60s\", not this cluster's name; rename the "
                    "cluster, or set clusterLabel to a label that they lack",
                    settings->cluster_label, label);
    }
    return FAIL(
        error,
        "no series has a cluster's name in the label \"%s\"; set clusterLabel, or if the "
        "server is one cluster's own, move the prometheus section into that cluster's entry",
        settings->cluster_label);
}

static bool add_result(struct poll *poll, struct query_result *result, struct error *error)
{
    const struct prometheus_settings *settings = poll->settings;
    bool is_fact = poll->query->subject == SUBJECT_FACT;
    const char *first_label = result->count > 0 ? result->series[0].cluster : NULL;
    struct query_series *series = result->series;
    size_t count = 0;
    for (size_t i = 0; i < result->count; i++) {
        series[count] = series[i];
        series[count].cluster = cluster_of(settings, series[i].cluster);
        count += series[count].cluster != NULL ? 1 : 0;
    }
    /* A server with a cluster's own address may be a hub that lacks that cluster's GPUs. */
    bool may_be_others = map_count(&poll->clusters) > 0 && (settings->cluster != NULL || is_fact);
    if (result->count > 0 && count == 0 && !may_be_others) {
        return wrong_label(settings, first_label, error);
    }
    mem_sort(series, count, sizeof *series, compare_series);
    bool finds_clusters = !is_fact || poll->query->group == FACT_ALLOCATABLE;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && text_equal(series[end].cluster, series[first].cluster)) {
            end++;
        }
        struct slice name = slice_of(series[first].cluster);
        struct cluster_samples *samples =
            finds_clusters ? map_get_or_add(&poll->clusters, name, sizeof *samples)
                           : map_get(&poll->clusters, name);
        if (map_count(&poll->clusters) > POLL_CLUSTERS_MAX) {
            return FAIL(error, "the answers name over %d clusters", POLL_CLUSTERS_MAX);
        }
        if (samples != NULL) {
            add_series(*poll->query, samples, &series[first], end - first);
        }
    }
    return true;
}

/* Thanos quotes the labels of a store that failed, as in {cluster="east", replica="0"}. */
static enum poll_loss note_warned_clusters(struct poll *poll, const char *warning)
{
    enum poll_loss loss = LOSS_UNNAMED;
    for (struct slice rest = slice_of(warning); rest.len > 0;) {
        bool starts_label = strchr("{ ,", slice_take(&rest, 1).data[0]) != NULL;
        if (starts_label && slice_skip(&rest, poll->settings->cluster_label) &&
            slice_skip(&rest, "=\"")) {
            map_put(&poll->warned, slice_split(&rest, '"'), poll);
            /* The series of a cluster's own server need not have its name. */
            loss = poll->settings->cluster == NULL ? LOSS_NAMED : LOSS_UNNAMED;
        }
    }
    return loss;
}

/* The start of the server's words, as valid UTF-8 on one line. A front may echo the request. */
static const char *quote(struct poll *poll, struct slice words)
{
    if (poll->credentials != NULL &&
        credentials_are_quoted(poll->credentials, &poll->settings->access, words)) {
        return "its words are not shown, because it quotes a secret";
    }
    words = slice_trim(words);
    words.len = text_valid_len((struct slice){words.data, MIN(words.len, WORDS_MAX)});
    char *copy = arena_copy(&poll->arena, words);
    for (char *byte = copy; *byte != '\0'; byte++) {
        *byte = (char)MAX((unsigned char)*byte, ' ');
    }
    return copy;
}

static void note_loss(struct poll *poll, enum poll_loss loss, const char *words)
{
    poll->loss = MAX(poll->loss, loss);
    if (poll->warning == NULL) {
        poll->warning = arena_format(&poll->arena, "query %s: %s", poll->query->name,
                                     quote(poll, slice_of(words)));
    }
}

bool poll_warns_of(const struct poll *poll, const char *cluster)
{
    return poll->loss > LOSS_NAMED || map_get(&poll->warned, slice_of(cluster)) != NULL;
}

bool poll_add_answer(struct poll *poll, int status, struct slice body, struct error *error)
{
    struct query_result result = {0};
    if (!query_result_parse(status, body, poll->settings->cluster_label, &poll->arena, &result,
                            error)) {
        return FAIL(error, "%s%s%s", error->message, result.refusal.len > 0 ? ": " : "",
                    quote(poll, result.refusal));
    }
    if (poll->query->subject == SUBJECT_TIME && result.time > 0) {
        poll->clock_lag = llround(fmax(clock_seconds(poll->started) - result.time, 0)) * SECOND;
    }
    if (!add_result(poll, &result, error)) {
        return false;
    }
    for (size_t i = 0; i < result.warnings.count; i++) {
        const char *warning = result.warnings.items[i];
        note_loss(poll, note_warned_clusters(poll, warning), warning);
    }
    if (result.is_partial) {
        note_loss(poll, LOSS_SCATTERED, "the answer is marked as partial");
    }
    poll->query++;
    skip_needless_queries(poll);
    return poll->query->text != NULL || map_count(&poll->clusters) > 0 ||
           FAIL(error, "no series, and none from any other query");
}
