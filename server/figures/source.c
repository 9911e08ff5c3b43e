#include "figures/source.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "figures/poller.h"
#include "figures/stored.h"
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
    const char *name; /* for people */
    struct poller *poller;
    bool has_polled, is_failing;
    nanos answered; /* by clock_wall(), when the last good poll began; or 0 */
    char *trouble;  /* the last poll's failure or warning; or NULL */
    char *logged;   /* the trouble that was last logged; or NULL */
    nanos logged_at;
};

/* What one version of the file says. */
struct loaded_file {
    struct arena arena;
    struct capacity_file file;
    const char *checksum;
    nanos modified;         /* by clock_wall() */
    nanos loaded;           /* by clock_now() */
    struct server *servers; /* a hub comes first */
    size_t server_count;
};

struct figures_source {
    struct figures_options options;
    uv_loop_t *loop;
    struct fetcher *fetcher;
    struct watched_file *watched;
    struct loaded_file loaded;
    char *rejection; /* why the file on disk is not in force; or NULL */
    struct measurements measurements;
    bool has_hub_answered; /* this process, or the one whose figures it stored */
    bool has_stored_figures;
    nanos started; /* by clock_now() */

    struct arena arena; /* holds `figures` */
    struct figures figures;
    struct timer *expiry_timer, *announce_timer;
    void (*wait_ended)(void *context);
    void *wait_context;
};

/* A server that is slow has not failed yet, but must count as down before figures expire. */
static bool is_down(const struct server *server, nanos wall)
{
    const struct prometheus_settings *settings = server->settings;
    nanos patience = MIN(2 * settings->interval, (settings->interval + settings->max_age) / 2);
    return server->is_failing || server->answered == 0 || wall - server->answered > patience;
}

/* One cluster's own server is no outage, unless that is the only cluster. */
static bool is_all_down(const struct loaded_file *loaded, nanos wall)
{
    if (loaded->file.unlisted.prometheus != NULL) {
        return is_down(&loaded->servers[0], wall);
    }
    for (size_t i = 0; i < loaded->server_count; i++) {
        if (!is_down(&loaded->servers[i], wall)) {
            return false;
        }
    }
    return loaded->server_count > 1 || loaded->file.count == 1;
}

static bool have_all_polled(const struct loaded_file *loaded)
{
    for (size_t i = 0; i < loaded->server_count; i++) {
        if (!loaded->servers[i].has_polled) {
            return false;
        }
    }
    return true;
}

/* An outage spares the clusters that have a server beside the hub, or figures in the file. */
static void mark_outage(const struct capacity_file *file, struct capacity *capacity)
{
    const struct prometheus_settings *hub = file->unlisted.prometheus;
    for (size_t i = 0; i < capacity->count; i++) {
        struct capacity_cluster *cluster = &capacity->clusters[i];
        const struct capacity_entry *entry = capacity_file_find(file, cluster->name);
        cluster->is_in_outage = cluster->is_live && cluster->exclusion != CAPACITY_MAINTENANCE &&
                                (hub == NULL || entry == NULL || entry->prometheus == hub);
    }
}

static void find_outage(const struct figures_source *source, const struct joined_figures *joined,
                        nanos now, nanos wall, struct figures *figures, struct arena *arena)
{
    const struct loaded_file *loaded = &source->loaded;
    bool has_hub = loaded->file.unlisted.prometheus != NULL;
    figures->lacks_hub = has_hub && !source->has_hub_answered;
    /* Stored figures lack nodes, so they too are worth a short wait. */
    bool wants_poll = figures->lacks_hub || joined->overdue > 0 ||
                      (source->has_stored_figures && figures->is_blind);
    bool is_missed = figures->lacks_hub || (has_hub ? joined->overdue_on_hub : joined->overdue) > 0;
    figures->is_waiting =
        wants_poll && now - loaded->loaded < FIRST_POLL_WAIT && !have_all_polled(loaded);
    if (figures->is_waiting) {
        figures->outage = "waiting for Prometheus's first answer";
    } else if (is_missed && is_all_down(loaded, wall)) {
        const struct server *server = &loaded->servers[0];
        figures->outage = arena_format(arena, "%s: %s", server->name,
                                       server->is_failing ? server->trouble : "no answer in time");
        mark_outage(&loaded->file, &figures->capacity);
    }
}

static bool can_serve(const struct figures_source *source, nanos now)
{
    const struct figures *figures = &source->figures;
    bool has_figures = source->loaded.server_count == 0 || now - source->started >= BLIND_WAIT;
    for (size_t i = 0; i < source->loaded.server_count; i++) {
        has_figures = has_figures || source->loaded.servers[i].answered != 0;
    }
    for (size_t i = 0; i < figures->capacity.count; i++) {
        const struct capacity_cluster *cluster = &figures->capacity.clusters[i];
        has_figures = has_figures || (cluster->is_live && cluster->exclusion == CAPACITY_ELIGIBLE);
    }
    return has_figures && !figures->is_waiting;
}

bool figures_can_rank(const struct figures *figures, const char *cluster)
{
    if (figures->outage == NULL) {
        return true;
    }
    const struct capacity_cluster *known = capacity_find(&figures->capacity, cluster);
    return !figures->is_waiting && !(known != NULL ? known->is_in_outage : figures->lacks_hub);
}

static void start_sentence(struct buf *problem)
{
    buf_add_text(problem, problem->len > 0 ? "; " : "");
}

static void describe_servers(const struct loaded_file *loaded, struct figures *figures,
                             struct buf *problem)
{
    size_t troubled = 0;
    for (size_t i = 0; i < loaded->server_count; i++) {
        const struct server *server = &loaded->servers[i];
        figures->failing_servers += server->is_failing ? 1 : 0;
        if (server->trouble != NULL && troubled++ == 0) {
            start_sentence(problem);
            buf_printf(problem, "%s: %s", server->name, server->trouble);
        }
    }
    if (troubled == 0 && figures->outage != NULL && !figures->is_waiting) {
        start_sentence(problem);
        buf_add_text(problem, figures->outage);
    }
    if (troubled > 1) {
        buf_printf(problem, " (and trouble with %zu more servers)", troubled - 1);
    }
}

/* An old file is counted, but is no problem: figures that are kept by hand stay in use. */
static void describe_old_clusters(nanos wall, struct figures *figures, struct buf *problem)
{
    size_t missing = 0;
    for (size_t i = 0; i < figures->capacity.count; i++) {
        const struct capacity_cluster *cluster = &figures->capacity.clusters[i];
        bool is_missing = cluster->exclusion == CAPACITY_NO_FIGURES;
        bool is_old = cluster->exclusion == CAPACITY_ELIGIBLE && !cluster->is_live &&
                      wall - cluster->observed >= CAPACITY_FIGURES_OLD;
        figures->old_clusters += is_missing || is_old ? 1 : 0;
        if (is_missing && missing++ == 0) {
            start_sentence(problem);
            buf_printf(problem, "cluster %s: %s", cluster->name, cluster->reason);
        }
    }
    if (figures->capacity.count == 0 && problem->len == 0) {
        buf_add_text(problem, "Prometheus has only clusters that ignoreClusters leaves out");
    }
    if (missing > 1) {
        buf_printf(problem, " (and %zu more with old figures or none)", missing - 1);
    }
}

static void describe(const struct figures_source *source, nanos wall, struct figures *figures,
                     struct arena *arena)
{
    AUTO_BUF struct buf problem = {0};
    if (source->rejection != NULL) {
        buf_printf(&problem,
                   "the capacity file was rejected, so its last good version is in use: %s",
                   source->rejection);
    }
    describe_servers(&source->loaded, figures, &problem);
    if (!figures->is_waiting) {
        describe_old_clusters(wall, figures, &problem);
    }
    figures->problem = problem.len > 0 ? arena_text(arena, buf_text(&problem)) : NULL;
}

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

/* Wakes when the mere passing of time next changes the figures. */
static void set_expiry_timer(struct figures_source *source, nanos next_expiry, nanos now,
                             nanos wall)
{
    nanos file_left = source->loaded.modified + CAPACITY_FIGURES_OLD - wall;
    nanos delay = file_left > 0 ? file_left : CAPACITY_FIGURES_OLD;
    if (next_expiry != 0) {
        delay = MIN(delay, next_expiry - wall);
    }
    if (source->figures.is_waiting) {
        delay = MIN(delay, source->loaded.loaded + FIRST_POLL_WAIT - now);
    }
    if (source->figures.is_blind && now < source->started + BLIND_WAIT) {
        delay = MIN(delay, source->started + BLIND_WAIT - now);
    }
    timer_start(source->expiry_timer, delay);
}

static void announce(void *context)
{
    struct figures_source *source = context;
    const struct loaded_file *loaded = &source->loaded;
    nanos now = clock_now();
    nanos wall = clock_wall();
    /* Listeners may look at the former figures until they have been told. */
    struct arena former_arena = source->arena;
    const struct figures former = source->figures;
    struct arena *arena = &source->arena;
    *arena = (struct arena){0};

    struct joined_figures joined =
        measurements_join(&source->measurements, &loaded->file, loaded->modified, wall, arena);
    source->figures = (struct figures){.capacity = joined.capacity,
                                       .is_blind = former.is_blind,
                                       .is_file_rejected = source->rejection != NULL,
                                       .servers = loaded->server_count,
                                       .queries_ok = former.queries_ok,
                                       .queries_failed = former.queries_failed};
    find_outage(source, &joined, now, wall, &source->figures, arena);
    source->figures.is_blind = former.is_blind && !can_serve(source, now);
    describe(source, wall, &source->figures, arena);
    log_exclusions(&former, &source->figures);
    timer_stop(source->announce_timer);
    set_expiry_timer(source, joined.next_expiry, now, wall);

    if (former.is_waiting && !source->figures.is_waiting && source->wait_ended != NULL) {
        source->wait_ended(source->wait_context);
    }
    if (source->watched != NULL) {
        source->options.changed(source->options.context);
    }
    arena_free(&former_arena);
}

static void log_trouble(struct server *server, nanos now)
{
    /* A failure's text can differ at each try, as when it says how long the try took. */
    bool is_too_soon =
        server->trouble != NULL && server->logged != NULL && now - server->logged_at < LOG_SPACING;
    if (text_equal(server->trouble, server->logged) || is_too_soon) {
        return;
    }
    if (server->trouble == NULL) {
        log_info("Prometheus answers again", LOG_TEXT("server", server->name));
    } else {
        log_warn(server->is_failing ? "a Prometheus poll failed" : "Prometheus sent a warning",
                 LOG_TEXT("server", server->name), LOG_TEXT("error", server->trouble));
    }
    free(server->logged);
    server->logged = mem_text(server->trouble);
    server->logged_at = now;
}

static void on_poll(void *context, const struct poll_outcome *outcome)
{
    struct server *server = context;
    struct figures_source *source = server->source;
    const struct poll *poll = outcome->poll;
    bool is_first = !server->has_polled;
    server->has_polled = true;
    server->is_failing = poll == NULL;
    free(server->trouble);
    server->trouble = mem_text(poll != NULL ? poll->warning : outcome->failure);
    log_trouble(server, clock_now());

    /* A poll ends at its first failure. One whose token cannot be read counts as one query. */
    source->figures.queries_ok += poll != NULL ? outcome->queries : MAX(outcome->queries, 1) - 1;
    source->figures.queries_failed += poll != NULL ? 0 : 1;
    if (poll != NULL) {
        server->answered = poll->started;
        source->has_hub_answered = source->has_hub_answered || server->settings->cluster == NULL;
        measurements_update(&source->measurements, &source->loaded.file, poll);
    } else if (server->settings->cluster != NULL) {
        /* A hub's failure says nothing against any one of its clusters. */
        measurements_miss(&source->measurements, server->settings->cluster);
    }
    if (source->loaded.server_count == 1 || (is_first && have_all_polled(&source->loaded))) {
        announce(source);
    } else if (!timer_is_running(source->announce_timer)) {
        timer_start(source->announce_timer, ANNOUNCE_DELAY);
    }
}

static void unload(struct loaded_file *loaded)
{
    for (size_t i = 0; i < loaded->server_count; i++) {
        poller_free(loaded->servers[i].poller);
        free(loaded->servers[i].trouble);
        free(loaded->servers[i].logged);
    }
    arena_free(&loaded->arena);
}

static bool add_server(struct figures_source *source, struct loaded_file *loaded,
                       const struct prometheus_settings *settings, struct error *error)
{
    struct server *server = &loaded->servers[loaded->server_count++];
    server->source = source;
    server->settings = settings;
    server->name = settings->cluster != NULL
                       ? arena_format(&loaded->arena, "Prometheus of %s", settings->cluster)
                       : "Prometheus";
    server->poller = poller_new(&(struct poller_options){.loop = source->loop,
                                                         .fetcher = source->fetcher,
                                                         .settings = settings,
                                                         .capacity_path = source->options.path,
                                                         .done = on_poll,
                                                         .context = server},
                                error);
    return server->poller != NULL || FAIL_WRAP(error, "%s", server->name);
}

static bool add_servers(struct figures_source *source, struct loaded_file *loaded,
                        struct error *error)
{
    const struct capacity_file *file = &loaded->file;
    loaded->servers = arena_array(&loaded->arena, file->server_count, sizeof *loaded->servers);
    for (size_t i = 0; i < file->server_count; i++) {
        if (!add_server(source, loaded, file->servers[i], error)) {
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
    source->has_hub_answered = source->has_hub_answered && loaded.file.unlisted.prometheus != NULL;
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
                          stored_write(&source->measurements, &loaded->file, clock_wall()));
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
    stored_read(&source->measurements, &loaded->file, json_get(stored, "clusters"), clock_wall());
    MAP_EACH (cursor, &source->measurements.clusters) {
        const struct measurement *measurement = cursor.value;
        source->has_stored_figures = true;
        source->has_hub_answered = source->has_hub_answered || measurement->is_from_hub;
    }
    announce(source);
}

void figures_on_wait_ended(struct figures_source *source, void (*ended)(void *context),
                           void *context)
{
    source->wait_ended = ended;
    source->wait_context = context;
}
