#include "figures/poll.h"

#include <math.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/text.h"
#include "figures/query_result.h"

/*
 * Step 0 is the timestamp query. It goes first so that a scrape during the poll makes the figures
 * seem older than they are, never newer. Then come the kinds of each resource.
 */
static size_t resource_of(size_t step)
{
    return (step - 1) / QUERY_KIND_COUNT;
}

static size_t kind_of(size_t step)
{
    return (step - 1) % QUERY_KIND_COUNT;
}

static bool is_finished(const struct poll *poll)
{
    return poll->step > poll->settings->resource_count * QUERY_KIND_COUNT;
}

struct poll_query poll_query(const struct poll *poll)
{
    if (poll->step == 0) {
        return (struct poll_query){"timestampQuery", poll->settings->timestamp_query};
    }
    struct poll_query query = {0};
    if (!is_finished(poll)) {
        const struct resource_queries *queries =
            &poll->settings->resources[resource_of(poll->step)];
        query.text = queries->texts[kind_of(poll->step)];
        (void)snprintf(query.name, sizeof query.name, "%s.%s", queries->resource,
                       query_kind_names[kind_of(poll->step)]);
    }
    return query;
}

static void skip_missing_queries(struct poll *poll)
{
    while (!is_finished(poll) && poll_query(poll).text == NULL) {
        poll->step++;
    }
}

struct poll poll_start(const struct prometheus_settings *settings, nanos wall)
{
    struct poll poll = {.settings = settings, .started = wall};
    skip_missing_queries(&poll);
    return poll;
}

void poll_free(struct poll *poll)
{
    map_free(&poll->clusters, free);
    free(poll->warning);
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

static void add_sample(struct poll *poll, const char *cluster, double value)
{
    struct cluster_samples *samples =
        map_get_or_add(&poll->clusters, slice_of(cluster), sizeof *samples);
    struct sample *sample = poll->step == 0
                                ? &samples->timestamp
                                : &samples->resources[resource_of(poll->step)][kind_of(poll->step)];
    sample->value = value;
    sample->state = sample->state != SAMPLE_ABSENT ? SAMPLE_REPEATED
                    : isnan(value)                 ? SAMPLE_NOT_AN_AMOUNT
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

bool poll_add_answer(struct poll *poll, int status, struct slice body, struct error *error)
{
    const struct prometheus_settings *settings = poll->settings;
    AUTO_ARENA struct arena arena = {0};
    struct query_result result = {0};
    if (!query_result_parse(status, body, settings->cluster_label, &arena, &result, error)) {
        return false;
    }
    size_t added = 0;
    for (size_t i = 0; i < result.count; i++) {
        const char *cluster = cluster_of(settings, result.series[i].cluster);
        if (cluster != NULL) {
            add_sample(poll, cluster, result.series[i].value);
            added++;
        }
    }
    /* A server with a cluster's own address may be a hub that lacks that cluster's GPUs. */
    if (result.count > 0 && added == 0 &&
        (settings->cluster == NULL || map_count(&poll->clusters) == 0)) {
        return wrong_label(settings, result.series[0].cluster, error);
    }
    if (map_count(&poll->clusters) > QUERY_RESULT_SERIES_MAX) {
        return FAIL(error, "the answers name over %d clusters", QUERY_RESULT_SERIES_MAX);
    }
    if (result.warning != NULL && poll->warning == NULL) {
        poll->warning = mem_format("query %s: %s", poll_query(poll).name, result.warning);
    }
    poll->step++;
    skip_missing_queries(poll);
    return !is_finished(poll) || map_count(&poll->clusters) > 0 ||
           FAIL(error, "no series, and none from any other query");
}
