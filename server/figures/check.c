#include "figures/check.h"

#include <math.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/program.h"
#include "base/table.h"
#include "base/units.h"
#include "capacity/presets.h"
#include "figures/measurements.h"
#include "figures/poller.h"
#include "io/loop.h"

#define ACM_FIX                                                                                    \
    "on an ACM hub, the token needs `get` on namespaces, and access to each managed cluster"

struct check {
    const char *path;
    struct arena arena;
    struct capacity_file file;
    struct measurements measurements;
    uv_loop_t loop;
    struct fetcher *fetcher;
    size_t pending; /* trials */
    struct buf out;
};

/* One poll of a server, with the file's settings or with another preset. */
struct trial {
    struct check *check;
    const struct prometheus_settings *settings;
    bool is_of_file;
    struct poller *poller;
    bool has_ended, has_answered;
    size_t measured, unmeasured; /* clusters */
};

/* Other people's text is in most lines. */
static void say(struct check *check, const char *mark, const char *text)
{
    buf_printf(&check->out, "%-6s", mark);
    escape_terminal(&check->out, slice_of(text));
    buf_add_char(&check->out, '\n');
}

static const char *fix_for(const struct poll_outcome *outcome)
{
    if (outcome->queries == 0) {
        return "mend that file; a relative path starts from the capacity file's folder";
    }
    switch (outcome->status) {
    case 0:
        return "check url and the network; a private CA needs caFile, and mutual TLS needs "
               "certFile and keyFile";
    case 200:
        return "check url, clusterLabel and the tenant in headers or params; " ACM_FIX;
    case 400:
    case 422:
        return "mend the query, or raise the server's limit that it names";
    case 401:
    case 403:
        return "set tokenFile or basicAuth, and for Mimir the header X-Scope-OrgID; " ACM_FIX;
    case 429:
        return "lengthen the interval, or raise the server's rate limit";
    default:
        return outcome->status >= 500 ? "the server is failing; see its log"
                                      : "url must end just before /api/v1/query, with no redirect";
    }
}

static void report_server(const struct trial *trial, const struct poll_outcome *outcome)
{
    struct check *check = trial->check;
    const struct prometheus_settings *settings = trial->settings;
    struct arena *arena = &check->arena;
    const struct poll *poll = outcome->poll;
    if (poll == NULL) {
        say(check, "FAIL", arena_format(arena, "%s: %s", settings->access.url, outcome->failure));
        say(check, "", arena_format(arena, "fix: %s", fix_for(outcome)));
        return;
    }
    say(check, "ok",
        arena_format(arena, "%s answered %zu queries", settings->access.url, outcome->queries));
    if (poll->warning != NULL) {
        say(check, "note", arena_format(arena, "it may have left series out: %s", poll->warning));
    }
    if (poll->clock_lag > POLL_CLOCK_LAG_USUAL) {
        say(check, "note",
            arena_format(arena, "its clock is %s behind this one; set both by NTP",
                         units_format_duration(poll->clock_lag).text));
    }
    if (trial->measured + trial->unmeasured == 0) {
        say(check, "FAIL", "it has only clusters that ignoreClusters leaves out");
        say(check, "", "fix: " ACM_FIX);
    }
    struct table table = {.align = "ll", .indent = "      "};
    for (enum fact fact = 0; fact < FACT_EXPORTER_DOWN; fact++) {
        size_t users[FACT_SOURCES_MAX] = {0};
        size_t left = map_count(&poll->clusters);
        MAP_EACH (cursor, &poll->clusters) {
            struct fact_series found = ((const struct cluster_samples *)cursor.value)->facts[fact];
            users[found.source] += found.count > 0 ? 1 : 0;
        }
        for (size_t i = 0; i < settings->facts[fact].count && left > 0; left -= users[i++]) {
            table_add(&table, "%s", settings->facts[fact].items[i].series);
            table_add(&table, "found for %zu of %zu clusters", users[i], left);
        }
    }
    table_finish(&table, &check->out);
}

/* Another preset is judged by CPU and memory, which the file may not have asked for. */
static void count_clusters(struct trial *trial, const struct poll *poll)
{
    struct capacity_resource wanted[] = {{.name = "cpu", .capacity = NAN, .used = NAN},
                                         {.name = "memory", .capacity = NAN, .used = NAN}};
    const struct capacity_cluster blank = {.resources = wanted,
                                           .resource_count = ARRAY_LEN(wanted)};
    MAP_EACH (cursor, &poll->clusters) {
        const struct capacity_entry *entry = capacity_file_entry(&trial->check->file, cursor.key);
        if (entry != NULL) {
            struct error gap;
            struct reading *reading =
                reading_take(poll, cursor.key, trial->is_of_file ? &entry->cluster : &blank, &gap);
            *(reading != NULL ? &trial->measured : &trial->unmeasured) += 1;
            reading_free(reading);
        }
    }
}

static void on_poll(void *context, const struct poll_outcome *outcome)
{
    struct trial *trial = context;
    struct check *check = trial->check;
    const struct poll *poll = outcome->poll;
    if (trial->has_ended) {
        return;
    }
    trial->has_ended = true;
    trial->has_answered = outcome->status == 200;
    if (poll != NULL) {
        count_clusters(trial, poll);
    }
    if (trial->is_of_file) {
        report_server(trial, outcome);
    }
    if (trial->is_of_file && poll != NULL) {
        measurements_update(&check->measurements, &check->file, poll);
    }
    if (--check->pending == 0) {
        uv_stop(&check->loop);
    }
}

/* All at once, so that many silent servers cost one timeout. */
static bool run_trials(struct check *check, struct trial *trials, size_t count, struct error *error)
{
    for (check->pending = 0; check->pending < count; check->pending++) {
        struct trial *trial = &trials[check->pending];
        trial->check = check;
        trial->poller =
            poller_new(&(struct poller_options){&check->loop, check->fetcher, trial->settings,
                                                check->path, on_poll, trial},
                       error);
        if (trial->poller == NULL) {
            break;
        }
    }
    bool have_started = check->pending == count;
    if (have_started && count > 0) {
        uv_run(&check->loop, UV_RUN_DEFAULT);
    }
    for (size_t i = 0; i < count; i++) {
        poller_free(trials[i].poller);
    }
    return have_started;
}

static void suggest_preset(struct check *check, const struct trial *own)
{
    struct trial trials[PRESET_COUNT] = {0};
    struct error error;
    for (size_t i = 0; i < PRESET_COUNT; i++) {
        struct prometheus_settings *settings = arena_alloc(&check->arena, sizeof *settings);
        *settings = *own->settings;
        trials[i].settings = settings;
        if (!prometheus_use_preset(settings, preset_name(i), &check->arena, &error)) {
            return;
        }
    }
    if (!run_trials(check, trials, PRESET_COUNT, &error)) {
        return;
    }
    const struct trial *best = &trials[0];
    for (const struct trial *trial = trials; trial < trials + PRESET_COUNT; trial++) {
        best = trial->measured > best->measured ? trial : best;
    }
    if (best->measured > own->measured) {
        say(check, "",
            arena_format(
                &check->arena,
                "fix: use `preset: %s` for %s; it has figures for %zu clusters there, not %zu",
                preset_name((size_t)(best - trials)), own->settings->access.url, best->measured,
                own->measured));
    }
}

/* Returns whether it can be ranked. */
static bool report_cluster(struct check *check, const struct capacity_cluster *cluster)
{
    static const char *const fixes[] = {
        [CAPACITY_NONE_LEFT] = "it needs a node that is Ready, and neither cordoned nor tainted",
        [CAPACITY_NO_FIGURES] = "mend what collects its series, write its figures in the file, or "
                                "add it to ignoreClusters",
    };
    struct arena *arena = &check->arena;
    bool is_ranked = cluster->exclusion == CAPACITY_ELIGIBLE;
    if (is_ranked) {
        say(check, "ok",
            arena_format(arena, "cluster %s is at %.0f%%, by its %s", cluster->name,
                         100 * capacity_load(cluster),
                         cluster->nodes != NULL ? "nodes" : "totals"));
    } else {
        say(check, fixes[cluster->exclusion] != NULL ? "FAIL" : "note",
            arena_format(arena, "cluster %s: %s", cluster->name, cluster->reason));
    }
    for (size_t i = 0; i < cluster->lacks.count; i++) {
        say(check, "", arena_format(arena, "it lacks %s", cluster->lacks.items[i]));
    }
    if (fixes[cluster->exclusion] != NULL) {
        say(check, "", arena_format(arena, "fix: %s", fixes[cluster->exclusion]));
    }
    return is_ranked;
}

static int run(struct check *check, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    if (!file_read_text(check->path, CAPACITY_FILE_MAX, &text, error)) {
        return EXIT_USAGE;
    }
    if (!capacity_parse(buf_slice(&text), &check->arena, &check->file, error)) {
        error_wrap(error, "%s", check->path);
        return EXIT_USAGE;
    }
    size_t count = check->file.server_count;
    struct trial *trials = arena_array(&check->arena, count, sizeof *trials);
    for (size_t i = 0; i < count; i++) {
        trials[i] = (struct trial){.settings = check->file.servers[i], .is_of_file = true};
    }
    if (!run_trials(check, trials, count, error)) {
        return EXIT_USAGE;
    }
    struct capacity capacity =
        measurements_join(&check->measurements, &check->file, 1, clock_wall(), &check->arena)
            .capacity;
    size_t ranked = 0;
    for (size_t i = 0; i < capacity.count; i++) {
        ranked += report_cluster(check, &capacity.clusters[i]) ? 1 : 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (trials[i].has_answered && (trials[i].measured == 0 || trials[i].unmeasured > 0)) {
            suggest_preset(check, &trials[i]);
        }
    }
    if (ranked == 0) {
        error_set(error, "no cluster can be ranked");
    }
    return ranked > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int figures_check(const char *capacity_path, struct error *error)
{
    struct check check = {.path = capacity_path};
    if (!loop_open(&check.loop, error)) {
        return EXIT_FAILURE;
    }
    check.fetcher = fetcher_new(&check.loop);
    int status = run(&check, error);
    program_print(buf_slice(&check.out));
    buf_free(&check.out);
    fetcher_free(check.fetcher);
    loop_close(&check.loop);
    measurements_free(&check.measurements);
    arena_free(&check.arena);
    return status;
}
