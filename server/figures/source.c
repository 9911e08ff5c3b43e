#include "figures/source.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "figures/measurements.h"
#include "figures/poller.h"
#include "io/timer.h"
#include "io/watched_file.h"

/* How long after a file is loaded callers wait for figures that are still missing. */
#define FIRST_POLL_WAIT (3 * SECOND)
/* How long a new process with no figures keeps callers away, by not being ready. */
#define BLIND_WAIT (2 * MINUTE)
/* Many servers' polls end at about the same time, and are announced together. */
#define ANNOUNCE_DELAY (500 * MILLISECOND)
#define LOG_SPACING (10 * SECOND)

struct server {
    struct figures_source *source;
    const struct prometheus_settings *settings;
    struct server_status *status;
    struct poller *poller;
    char *logged; /* the trouble that was last logged; or NULL */
    nanos logged_at;
};

/* What one version of the file says. */
struct loaded_file {
    struct arena arena;
    struct capacity_file file;
    const char *checksum;
    nanos modified; /* by clock_wall() */
    nanos loaded;   /* by clock_now() */
    /* One of each for each of the file's servers. */
    struct server *servers;
    struct server_status *statuses;
    size_t unheard;
};

struct figures_source {
    struct figures_options options;
    uv_loop_t *loop;
    struct fetcher *fetcher;
    struct watched_file *watched;
    struct loaded_file loaded;
    char *rejection; /* why the file on disk is not in force; or NULL */
    struct measurements measurements;
    nanos started; /* by clock_now() */

    struct arena arena; /* holds `figures` */
    struct figures figures;
    struct timer *expiry_timer, *announce_timer;
};

static void log_exclusions(const struct figures *before, const struct figures *figures)
{
    for (size_t i = 0; figures->outage == NULL && i < figures->capacity.count; i++) {
        const struct capacity_cluster *cluster = &figures->capacity.clusters[i];
        const struct capacity_cluster *former =
            before->outage == NULL ? capacity_find(&before->capacity, cluster->name) : NULL;
        if (cluster->exclusion != CAPACITY_ELIGIBLE && cluster->exclusion != CAPACITY_MAINTENANCE &&
            (former == NULL || former->exclusion != cluster->exclusion)) {
            log_warn("a cluster's figures exclude it", LOG_TEXT("cluster", cluster->name),
                     LOG_TEXT("reason", cluster->reason));
        }
    }
}

static void announce(void *context)
{
    struct figures_source *source = context;
    const struct loaded_file *loaded = &source->loaded;
    /* Listeners may look at the former figures until they have been told. */
    struct arena former_arena = source->arena;
    const struct figures former = source->figures;
    source->arena = (struct arena){0};

    nanos wait_left = loaded->loaded + FIRST_POLL_WAIT - clock_now();
    nanos blind_left = source->started + BLIND_WAIT - clock_now();
    const struct join_inputs inputs = {.file = &loaded->file,
                                       .modified = loaded->modified,
                                       .rejection = source->rejection,
                                       .servers = loaded->statuses,
                                       .measurements = &source->measurements,
                                       .may_wait = wait_left > 0 && loaded->unheard > 0,
                                       .may_be_blind = former.is_blind && blind_left > 0,
                                       .wall = clock_wall()};
    struct figures *figures = &source->figures;
    *figures = figures_join(&inputs, &source->arena);
    figures->queries_ok = former.queries_ok;
    figures->queries_failed = former.queries_failed;
    log_exclusions(&former, figures);

    nanos delay = figures->next_change - inputs.wall;
    delay = figures->is_blind ? MIN(delay, blind_left) : delay;
    timer_start(source->expiry_timer, figures->is_waiting ? MIN(delay, wait_left) : delay);
    timer_stop(source->announce_timer);
    if (source->watched != NULL) {
        source->options.changed(source->options.context);
    }
    arena_free(&former_arena);
}

static void log_trouble(struct server *server, nanos now)
{
    const char *trouble = server->status->trouble;
    /* A failure's text can differ at each try, as when it says how long the try took. */
    bool is_too_soon =
        trouble != NULL && server->logged != NULL && now - server->logged_at < LOG_SPACING;
    if (text_equal(trouble, server->logged) || is_too_soon) {
        return;
    }
    if (trouble == NULL) {
        log_info("Prometheus answers again", LOG_TEXT("server", server->settings->name));
    } else {
        log_warn(server->status->state == SERVER_FAILING ? "a Prometheus poll failed"
                                                         : "Prometheus sent a warning",
                 LOG_TEXT("server", server->settings->name), LOG_TEXT("error", trouble));
    }
    free(server->logged);
    server->logged = mem_text(trouble);
    server->logged_at = now;
}

static void on_poll(void *context, const struct poll_outcome *outcome)
{
    struct server *server = context;
    struct server_status *status = server->status;
    struct figures_source *source = server->source;
    const struct poll *poll = outcome->poll;
    bool ends_first_polls = status->state == SERVER_UNHEARD && --source->loaded.unheard == 0;
    status->state = poll != NULL ? SERVER_ANSWERING : SERVER_FAILING;
    free(status->trouble);
    status->trouble = mem_text(poll != NULL ? poll->warning : outcome->failure);
    log_trouble(server, clock_now());

    /* A poll ends at its first failure. One whose token cannot be read counts as one query. */
    source->figures.queries_ok += poll != NULL ? outcome->queries : MAX(outcome->queries, 1) - 1;
    source->figures.queries_failed += poll != NULL ? 0 : 1;
    if (poll != NULL) {
        status->answered = poll->started;
        measurements_update(&source->measurements, &source->loaded.file, poll);
    } else if (server->settings->cluster != NULL) {
        /* A hub's failure says nothing against any one of its clusters. */
        measurements_miss(&source->measurements, server->settings->cluster);
    }
    if (source->loaded.file.server_count == 1 || ends_first_polls) {
        announce(source);
    } else if (!timer_is_running(source->announce_timer)) {
        timer_start(source->announce_timer, ANNOUNCE_DELAY);
    }
}

static void unload(struct loaded_file *loaded)
{
    for (size_t i = 0; i < loaded->file.server_count; i++) {
        poller_free(loaded->servers[i].poller);
        free(loaded->servers[i].logged);
        free(loaded->statuses[i].trouble);
    }
    arena_free(&loaded->arena);
}

static bool add_servers(struct figures_source *source, struct loaded_file *loaded,
                        struct error *error)
{
    size_t count = loaded->file.server_count;
    loaded->unheard = count;
    loaded->servers = arena_array(&loaded->arena, count, sizeof *loaded->servers);
    loaded->statuses = arena_array(&loaded->arena, count, sizeof *loaded->statuses);
    for (size_t i = 0; i < count; i++) {
        struct server *server = &loaded->servers[i];
        *server = (struct server){
            .source = source, .settings = loaded->file.servers[i], .status = &loaded->statuses[i]};
        struct poller_options options = {source->loop,         source->fetcher, server->settings,
                                         source->options.path, on_poll,         server};
        server->poller = poller_new(&options, error);
        if (server->poller == NULL) {
            return false;
        }
    }
    return true;
}

static nanos modified_at(const char *path)
{
    struct stat status;
    nanos wall = clock_wall();
    if (stat(path, &status) != 0 || status.st_mtim.tv_sec > wall / SECOND) {
        return wall;
    }
    return MAX(status.st_mtim.tv_sec, 1) * SECOND;
}

static bool load(void *context, const struct slice *texts, struct error *error)
{
    struct figures_source *source = context;
    struct loaded_file loaded = {.modified = modified_at(source->options.path),
                                 .loaded = clock_now()};
    if (!capacity_parse(texts[0], &loaded.arena, &loaded.file, error) ||
        !add_servers(source, &loaded, error)) {
        unload(&loaded);
        return false;
    }
    loaded.checksum = arena_format(&loaded.arena, "%016" PRIx64,
                                   hash_keyed((const uint64_t[2]){0}, texts[0].data, texts[0].len));
    struct loaded_file former = source->loaded;
    source->loaded = loaded;
    free(source->rejection);
    source->rejection = NULL;
    measurements_prune(&source->measurements, &loaded.file);
    announce(source);
    unload(&former);
    return true;
}

static void on_rejected(void *context, const char *cause)
{
    struct figures_source *source = context;
    free(source->rejection);
    source->rejection = mem_text(cause);
    announce(source);
}

static void on_touched(void *context)
{
    struct figures_source *source = context;
    source->loaded.modified = modified_at(source->options.path);
    announce(source);
}

struct figures_source *figures_source_new(uv_loop_t *loop, const struct figures_options *options,
                                          struct error *error)
{
    struct figures_source *source = mem_alloc(sizeof *source);
    source->options = *options;
    source->loop = loop;
    source->started = clock_now();
    source->figures.is_blind = true;
    source->fetcher = fetcher_new(loop);
    source->expiry_timer = timer_new(loop, announce, source);
    source->announce_timer = timer_new(loop, announce, source);
    struct watched_file_options file = {.paths = {options->path},
                                        .limit = CAPACITY_FILE_MAX,
                                        .load = load,
                                        .context = source,
                                        .rejected = on_rejected,
                                        .touched = on_touched};
    source->watched = watched_file_new(loop, &file, error);
    if (source->watched == NULL) {
        error_wrap(error, "--capacity-file");
        figures_source_free(source);
        return NULL;
    }
    return source;
}

void figures_source_free(struct figures_source *source)
{
    if (source == NULL) {
        return;
    }
    watched_file_free(source->watched);
    unload(&source->loaded);
    fetcher_free(source->fetcher);
    timer_free(source->expiry_timer);
    timer_free(source->announce_timer);
    measurements_free(&source->measurements);
    arena_free(&source->arena);
    free(source->rejection);
    free(source);
}

const struct figures *figures_current(const struct figures_source *source)
{
    return &source->figures;
}

cJSON *figures_source_export(const struct figures_source *source)
{
    const struct loaded_file *loaded = &source->loaded;
    cJSON *stored = cJSON_CreateObject();
    cJSON_AddStringToObject(stored, "file_checksum", loaded->checksum);
    cJSON_AddStringToObject(stored, "file_time", clock_format(loaded->modified, 0).text);
    cJSON_AddItemToObject(stored, "clusters",
                          measurements_export(&source->measurements, &loaded->file, clock_wall()));
    return stored;
}

void figures_source_import(struct figures_source *source, const cJSON *stored)
{
    struct loaded_file *loaded = &source->loaded;
    /* The kubelet gives each new pod the same file with a new time. */
    const char *time = json_text(stored, "file_time");
    nanos modified = 0;
    if (text_equal(json_text(stored, "file_checksum"), loaded->checksum) && time != NULL &&
        clock_parse(time, &modified) && modified > 0) {
        loaded->modified = MIN(loaded->modified, modified);
    }
    measurements_import(&source->measurements, &loaded->file, json_get(stored, "clusters"),
                        clock_wall());
    announce(source);
}
